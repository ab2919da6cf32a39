"""Conversations to the fields `input_ids` and `labels`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT
from loaders.formats.rows import Rows
from loaders.io.tasks import collector_paused
from loaders.kinds.chat.choices import Choices
from loaders.kinds.chat.encoder import SPECIALS, Encoder, labels_of
from loaders.kinds.chat.judged import Judged, is_called_bad
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.turns import Chat, arranged, to_chat
from loaders.kinds.chat.unread import UnreadKeys, keep_invisible_in_chats, known_keys
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.vocabs import reject_unknown, text_vocab, with_vocab


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    encoder = Encoder.of(spec, context, options.loss == "all")
    choices: Choices = spec.choices or Choices()
    judged = choices.judged or Judged.named(options.columns or ())
    keys = UnreadKeys(options.columns, judged, choices.speakers, choices.turns)
    splits = context.read(spec.splits, partial(_encode, encoder, keys, known_keys(spec)), slow=True)
    if judged:
        what = "chosen answers" if judged.sides else f"answers that {judged.verdict} marks as good"
        context.notes.append(f"Only the {what} are read. The kind preference reads the others too.")
    vocab = text_vocab(splits, "input_ids", encoder.tokenizer, options.vocab_size, context, "chat", SPECIALS)
    context.notes.append(
        "Loss falls on " + ("every token." if encoder.all_loss else "the assistant's turns.")
    )
    lacking = sum(corpus.attributes["_tools"].true_count for corpus in splits.values() if corpus.attributes)
    context.findings.extend(encoder.remarks(lacking))
    bound = with_vocab(splits, "input_ids", encoder.pinned(vocab))
    return Dataset(
        "chat", {s: _with_labels(reject_unknown(c, "input_ids", context), context) for s, c in bound.items()}
    )


@collector_paused()
def _encode(encoder: Encoder, keys: UnreadKeys, known: Collection[str], rows: Rows) -> Encoded:
    columns, judged, speakers = keys.columns, keys.judged, keys.speakers
    objects = pa.table(dict(rows.columns)).to_pylist() if rows.objects is None else rows.objects
    chats: list[Chat | None] = [None] * len(rows)
    marked_bad = np.zeros(len(rows), bool)
    for row in np.flatnonzero(rows.alive).tolist():
        try:
            if judged is None and not columns and is_called_bad(objects[row] or {}):
                marked_bad[row] = True
            elif judged is None:
                chats[row] = to_chat(arranged(objects[row] or {}, columns, keys.turns), speakers)
            elif judged.is_good(objects[row] or {}):
                chats[row] = judged.chats(objects[row] or {}, speakers)[0].chat
            else:
                marked_bad[row] = True
        except (ValueError, TypeError) as error:
            rows.reject_row(row, "malformed-row", str(error))
    rows.drop(marked_bad, "answer marked bad")
    keys.report(rows, objects, known)
    keep_invisible_in_chats(rows, chats)
    input_ids, loss, messages, lacks_tools = encoder.encode(rows, chats)
    return {"input_ids": input_ids, "_loss": loss}, {"messages": messages, "_tools": lacks_tools}


def _with_labels(corpus: Corpus, context: ReadContext) -> Corpus:
    fields = {
        "input_ids": corpus.fields["input_ids"],
        "labels": labels_of(corpus, corpus.fields["_loss"], context),
    }
    meta = {"messages": corpus.attributes.get("messages", pa.array([], TEXT))}
    return replace(corpus, fields=fields, attributes=meta)
