"""Judged answers to ids and labels, with loss on the last answer alone."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, offsets_of, spans, to_numpy
from loaders.core.sides import SIDES
from loaders.core.spelling import quote
from loaders.formats.rows import Rows
from loaders.kinds.chat.calls import Message
from loaders.kinds.chat.choices import Choices
from loaders.kinds.chat.encoder import SPECIALS, Encoder, Rendered, labels_of
from loaders.kinds.chat.judged import Answered, Judged
from loaders.kinds.chat.turns import Chat
from loaders.kinds.chat.unread import UnreadKeys, keep_invisible_in_chats, known_keys
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.conversations import SIDE
from loaders.kinds.spec import Spec
from loaders.kinds.vocabs import reject_unknown, text_vocab, with_vocab

_CLASSES = ("false", "true")


def read(spec: Spec, context: ReadContext) -> Dataset:
    judged: Choices = spec.choices
    encoder, size = Encoder.of(spec, context), spec.options.vocab_size
    splits = context.read(spec.splits, partial(_encode, encoder, judged, known_keys(spec)), slow=True)
    first, *others = names = [f"{prefix}input_ids" for prefix in _prefixes(judged)]
    vocab = encoder.pinned(
        text_vocab(splits, first, encoder.tokenizer, size, context, "chat", SPECIALS, others)
    )
    context.notes.append("Loss falls on the last answer" + (" of each side." if judged.sides else "."))
    lacking = sum(corpus.attributes["_tools"].true_count for corpus in splits.values() if corpus.attributes)
    context.findings.extend(encoder.remarks(lacking))
    for name in names:
        splits = {s: reject_unknown(c, name, context) for s, c in with_vocab(splits, name, vocab).items()}
    return Dataset("preference", {s: _with_labels(c, judged, context) for s, c in splits.items()})


def _prefixes(judged: Judged) -> list[str]:
    return [f"{side}_" for side in SIDES] if judged.sides else [""]


def _encode(encoder: Encoder, judged: Choices, known: Collection[str], rows: Rows) -> Encoded:
    objects = pa.table(dict(rows.columns)).to_pylist() if rows.objects is None else rows.objects
    prefixes, good = _prefixes(judged), np.zeros(len(rows), bool)
    sides: list[list[Chat | None]] = [[None] * len(rows) for _ in prefixes]
    for row in np.flatnonzero(rows.alive).tolist():
        try:
            good[row] = judged.is_good(objects[row] or {})
            answered = judged.chats(objects[row] or {}, judged.speakers)
            starts = _answer_starts(answered)
        except (ValueError, TypeError) as error:
            rows.reject_row(row, "malformed-row", str(error))
            continue
        for side, (chat, _), start in zip(sides, answered, starts, strict=True):
            side[row] = _with_loss_from(chat, start)
        if (shared := _shared_turns([each.chat for each in answered])) < max(starts):
            message = f"The two sides differ from turn {shared + 1} on, which is before their last answers."
            rows.warn(row, "different-prompts", message)
    UnreadKeys(None, judged, judged.speakers).report(rows, objects, known)
    keep_invisible_in_chats(rows, *sides)
    if judged.sides:
        rendered = _encode_pairs(encoder, rows, sides)
        attributes = {"messages": _pair_messages(rows, sides)}
        attributes["_tools"] = pc.or_(*(each.lacks_tools for each in rendered))
    else:
        rendered = [encoder.encode(rows, sides[0])]
        attributes = {"messages": rendered[0].messages, "_tools": rendered[0].lacks_tools}
        attributes["_good"] = pa.array(good)
    fields: dict[str, Field] = {}
    for prefix, each in zip(prefixes, rendered, strict=True):
        fields |= {f"{prefix}input_ids": each.input_ids, f"_{prefix}loss": _to_the_end(each.loss)}
    return fields, attributes


def _shared_turns(chats: Sequence[Chat]) -> int:
    """How many first turns they all have. Each keeps its last to itself."""
    most = min(len(chat.messages) for chat in chats) - 1
    return next((at for at in range(most) if chats[0].messages[at] != chats[-1].messages[at]), most)


def _answer_starts(answered: Sequence[Answered]) -> list[int]:
    """Where each last answer begins. With its calls of tools it may be several turns."""
    shared, starts = _shared_turns([each.chat for each in answered]), []
    for side, (chat, count) in zip(SIDES, answered, strict=False):
        roles = [message["role"] for message in chat.messages]
        if roles[-1] != "assistant":
            what = f"The {side} side" if len(answered) > 1 else "The conversation"
            raise ValueError(f"{what} should end in an answer, but its last role is {quote(roles[-1])}.")
        asked = max((at + 1 for at, role in enumerate(roles) if role == "user"), default=0)
        starts.append(max(asked, shared if count is None else len(roles) - count))
    return starts


def _with_loss_from(chat: Chat, start: int) -> Chat:
    earlier = [{**m, "weight": 0} if m["role"] == "assistant" else m for m in chat.messages[:start]]
    return chat._replace(messages=[*earlier, *chat.messages[start:]])


def _encode_pairs(encoder: Encoder, rows: Rows, sides: Sequence[Sequence[Chat | None]]) -> list[Rendered]:
    """A fault of the prompt is reported once, and one of a single side names that."""
    rendered, found = [], list[list[Finding]]()
    for chats in sides:
        before = len(rows.findings)
        rendered.append(encoder.encode(rows, chats))
        found.append(rows.findings[before:])
        del rows.findings[before:]
    both = set(found[0]) & set(found[1])
    rows.findings += [finding for finding in found[0] if finding in both]
    for side, own in zip(SIDES, found, strict=True):
        rows.findings += [
            replace(f, message=f.message + f" This is on the {side} side.") for f in own if f not in both
        ]
    return rendered


def _pair_messages(rows: Rows, sides: Sequence[Sequence[Chat | None]]) -> pa.Array:
    """For each row as JSON: the turns that both sides share, and then each side's own."""
    texts = [""] * len(rows)
    for row in np.flatnonzero(rows.alive).tolist():
        chats = [chat for side in sides if (chat := side[row]) is not None]
        shared = _shared_turns(chats)
        messages: list[Message] = chats[0].messages[:shared]
        for side, chat in zip(SIDES, chats, strict=True):
            messages += [{**message, SIDE: side} for message in chat.messages[shared:]]
        texts[row] = json.dumps(messages, ensure_ascii=False, default=str)
    return pa.array(texts, TEXT)


def _to_the_end(loss: Field) -> Field:
    """With loss also on what the template writes after the end mark, such as a line break.

    TRL scores all that follows the prompt, and a loss can be compared only over the same tokens.
    """
    mask, edges = loss.flat().copy(), offsets_of(loss.lengths)
    marked = np.append(-1, np.flatnonzero(mask))
    lasts = marked[marked.searchsorted(edges[1:]) - 1]
    has_loss = lasts >= edges[:-1]
    mask[spans(lasts[has_loss], (edges[1:] - lasts)[has_loss])] = True
    return Field.from_lengths(mask, loss.lengths)


def _with_labels(corpus: Corpus, judged: Judged, context: ReadContext) -> Corpus:
    fields = {}
    for prefix in _prefixes(judged):
        fields[f"{prefix}input_ids"] = corpus.fields[f"{prefix}input_ids"]
        fields[f"{prefix}labels"] = labels_of(corpus, corpus.fields[f"_{prefix}loss"], context, prefix)
    messages = corpus.attributes.get("messages", pa.array([], TEXT))
    done = replace(corpus, fields=fields, attributes={"messages": messages})
    if judged.sides:
        return done
    good = corpus.attributes.get("_good", pa.array([], pa.bool_()))
    return replace(done, label=to_numpy(good).astype(np.int64), classes=_CLASSES)
