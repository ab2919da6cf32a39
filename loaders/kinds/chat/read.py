"""Conversations to the fields `input_ids` and `labels`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, DataError, Dataset, Field, Finding
from loaders.core.arrays import TEXT, Array
from loaders.core.field import IGNORED, hash_bytes
from loaders.core.spelling import quote
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Rows
from loaders.io.files import File, file_name, local_path
from loaders.io.store import ArrayWriter, extended
from loaders.kinds.chat.answers import Marks, Span, render_with_answers
from loaders.kinds.chat.budget import Budget
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.template import PLAIN, Template, TemplateError
from loaders.kinds.chat.turns import Chat, arranged, faults, is_marked_bad, out_of_order, to_chat
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import any_of, tokenizer_of
from loaders.kinds.vocabs import reject_unknown, text_vocab, with_vocab
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.config import read_config
from loaders.tokenizers.offsets import token_mask
from loaders.tokenizers.pretrained import Pretrained
from loaders.tokenizers.vocabs import Specials

_EOS = "<eos>"
_BLOCK = 1 << 18
_SPECIALS = Specials(pad="<pad>", unk="<unk>", eos=_EOS, first=("<pad>", "<unk>", _EOS))
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_BRACKETED = re.compile(r"<[^<>\s]+>|\[[^][\s]+\]")


@dataclass(frozen=True)
class _Encoder:
    tokenizer: Tokenizer
    template: Template
    marks: Marks
    #: The special tokens that the template writes.
    specials: re.Pattern[str] | None
    all_loss: bool
    columns: tuple[str, ...] | None


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    tokenizer = tokenizer_of("input_ids", spec, context).verbatim()
    template = _template(tokenizer, spec.aids.get("template"), options, context)
    try:
        marks = Marks.of(template)
    except TemplateError as error:
        cause = f"The chat template fails on a plain conversation: {quote(str(error), 200)}"
        raise DataError(cause, template.name, code="bad-template") from None
    own, named = tokenizer.vocab(), [token for token in template.tokens.values() if token in marks.sample]
    specials = any_of(t for t in (*_BRACKETED.findall(marks.sample), *named) if own is not None and t in own)
    encoder = _Encoder(tokenizer, template, marks, specials, options.loss == "all", options.columns)
    splits = context.read(spec.splits, partial(_encode, encoder), slow=True)
    vocab = text_vocab(splits, "input_ids", tokenizer, options.vocab_size, context, "chat", _SPECIALS)
    rules = ascii((vocab.rules, dict(template.sources), sorted(template.tokens.items())))
    vocab = replace(vocab, rules=f"{hash_bytes(rules.encode()):016x}")
    context.notes.append(
        "Loss falls on " + ("every token." if encoder.all_loss else "the assistant's turns.")
    )
    context.findings.extend(_remarks(encoder, splits))
    bound = with_vocab(splits, "input_ids", vocab)
    return Dataset(
        "chat", {s: _with_labels(reject_unknown(c, "input_ids", context), context) for s, c in bound.items()}
    )


def _template(tokenizer: Tokenizer, file: File | None, options: Options, context: ReadContext) -> Template:
    sources: Mapping[str, str] = {}
    tokens: Mapping[str, str] = {"eos_token": _EOS}
    name = "the option template"
    if isinstance(tokenizer, Pretrained):
        sources, tokens = tokenizer.config.templates, tokenizer.config.tokens
        name = tokenizer.repository or file_name(
            context.root, tokenizer.configs[-1] if sources else tokenizer.path
        )
    if file:
        sources, name = read_config([local_path(file)]).templates, file.name
    elif options.template:
        sources, name = {"default": options.template}, "the option template"
    elif not sources:
        lack = (
            f"{name} has no chat template" if isinstance(tokenizer, Pretrained) else "No tokenizer is given"
        )
        context.notes.append(f"{lack}, so a plain template stands in. Name the model's own before you train.")
        end = tokens.get("eos_token", "") if isinstance(tokenizer, Pretrained) else f"\n{_EOS}"
        return Template({"default": PLAIN}, {**tokens, "end_mark": end}, "the plain template")
    if "default" not in sources:
        raise DataError(
            "This holds no default chat template. Name one with template.", name, code="bad-template"
        )
    context.notes.append(f"The chat template is that of {name}.")
    return Template(sources, tokens, name)


def _encode(encoder: _Encoder, rows: Rows) -> Encoded:
    objects = pa.table(dict(rows.columns)).to_pylist() if rows.objects is None else rows.objects
    texts, turns, has_tools = [""] * len(rows), [""] * len(rows), np.zeros(len(rows), bool)
    answers: list[list[Span]] = [[] for _ in texts]
    template, marked_bad = replace(encoder.template, budget=Budget()), np.zeros(len(rows), bool)
    for row in np.flatnonzero(rows.alive).tolist():
        try:
            if is_marked_bad(objects[row] or {}, encoder.columns):
                marked_bad[row] = True
                continue
            chat = to_chat(arranged(objects[row] or {}, encoder.columns))
            written = _as_json(chat.messages)
            (written + _as_json(chat.tools) if chat.tools else written).encode()
        except UnicodeEncodeError:
            rows.reject_row(
                row, "malformed-row", "A turn holds half of a surrogate pair, which is no character."
            )
            continue
        except (ValueError, TypeError) as error:
            rows.reject_row(row, "malformed-row", str(error))
            continue
        try:
            texts[row], answers[row] = render_with_answers(template, encoder.marks, chat)
        except DataError as error:
            cause = "{} It stopped at {}:{}.".format(error.finding.message, *rows.place(row))
            raise DataError(cause, error.file, error.line, error.code) from None
        except TemplateError as error:
            refusal, disorder = (
                f"The chat template refuses this: {quote(str(error), 200)}",
                out_of_order(chat),
            )
            rows.reject_row(
                row, "role-order" if disorder else "template-error", f"{disorder or ''} {refusal}".strip()
            )
            continue
        turns[row], has_tools[row] = written, chat.tools is not None
        for code, message in (*faults(chat), *_faults_of_rendering(encoder, chat, texts[row])):
            rows.warn(row, code, message)
    rows.drop(marked_bad, "answer marked bad")
    rendered = pa.array(texts, TEXT)
    report_invisible(rows, rendered)
    field = replace(encoder.tokenizer.encode(rendered), raw=rendered)
    loss = (
        np.ones(field.lengths.sum(), bool)
        if encoder.all_loss
        else token_mask(encoder.tokenizer, field, texts, answers)
    )
    fields = {"input_ids": field, "_loss": Field.from_lengths(loss, field.lengths)}
    return fields, {"messages": pa.array(turns, TEXT), "_tools": pa.array(has_tools)}


def _faults_of_rendering(encoder: _Encoder, chat: Chat, text: str) -> Iterator[tuple[str, str]]:
    contents = list(enumerate((message.get("content", "") for message in chat.messages), 1))
    for number, content in contents if encoder.specials else ():
        if encoder.specials and (found := encoder.specials.search(content)):
            yield (
                "doubled-special-token",
                f"Turn {number} already holds {quote(found[0])}, which the template adds.",
            )
            break
    for (number, content), message in zip(contents, chat.messages, strict=True):
        if content in text and "tool_calls" not in message:
            continue
        # Templates trim turns, drop the reasoning at their start, and write a tool's as JSON.
        end = content.rstrip().rpartition("\n")[2].lstrip()[-20:].rpartition(">")[2].lstrip()
        parts = [end, *filter(None, map(_called, message.get("tool_calls") or ()))]
        if any(part not in text and _as_json(part)[1:-1] not in text for part in parts):
            what = "the tool call of turn" if end in text else "turn"
            yield (
                "unrendered-turn",
                f"The template leaves out {what} {number}, of the role {quote(message['role'])}.",
            )
            break


def _called(call: Any) -> str | None:
    with suppress(LookupError, TypeError, AttributeError):
        return str(call.get("function", call)["name"])
    return None


def _remarks(encoder: _Encoder, splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    """On the template as a whole."""
    template, source = encoder.template, "".join(encoder.template.sources.values())
    with_tools = sum(
        corpus.attributes["_tools"].true_count for corpus in splits.values() if corpus.attributes
    )
    if with_tools and not re.search(r"\btools\b", source):
        message = f"{with_tools:,} of the chats list tools, but the template never writes them."
        yield Finding("unrendered-tools", "warning", message)
    if not encoder.marks.last_end:
        yield Finding("missing-eos", "warning", f"In {template.name}, an answer has no end mark.")
    if "strftime_now" in source:
        message = (
            "The template writes today's date, so the ids depend on the day that the data is first read."
        )
        yield Finding("dated-template", "warning", message)


def _with_labels(corpus: Corpus, context: ReadContext) -> Corpus:
    """The labels lie value for value as the inputs do, so a correction only adds its own to the end."""
    inputs, loss = corpus.fields["input_ids"], corpus.fields["_loss"]
    ids, values, mask = inputs.model_ids, inputs.values, loss.values
    assert ids is not None
    assert isinstance(values, np.ndarray)
    assert isinstance(mask, np.ndarray)

    def of_values(start: int, stop: int) -> Array:
        return np.where(mask[start:stop], ids[values[start:stop]], IGNORED)

    earlier = context.correcting and context.correcting.uncorrected.rows[corpus.split or ""].fields
    if earlier and np.array_equal(before := np.asarray(earlier["input_ids"].model_ids), ids[: len(before)]):
        kept = np.asarray(earlier["labels"].values)
        stored = extended(kept, of_values(len(kept), len(values)))
    else:
        with closing(ArrayWriter(context.store, np.zeros(0, np.int32))) as writer:
            for start in range(0, len(values), _BLOCK):
                writer.append(of_values(start, start + _BLOCK))
            stored = writer.finish()
    labels = Field(stored, inputs.starts, inputs.lengths, pad_value=IGNORED)
    meta = {"messages": corpus.attributes.get("messages", pa.array([], TEXT))}
    return replace(corpus, fields={"input_ids": inputs, "labels": labels}, attributes=meta)
