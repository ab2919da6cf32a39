"""Conversations to ids and labels, for every kind that is made of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, DataError, Field, Finding, Vocab
from loaders.core.arrays import TEXT, Array
from loaders.core.field import IGNORED, hash_bytes
from loaders.core.phrases import option, the_option
from loaders.core.spelling import listed, quote
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Rows
from loaders.io.files import File, file_name
from loaders.io.store import ArrayWriter, extended
from loaders.kinds.chat.answers import Span, UnsureMask
from loaders.kinds.chat.budget import Budget
from loaders.kinds.chat.faults import faults, out_of_order
from loaders.kinds.chat.marks import Marks
from loaders.kinds.chat.rendering import Renderer, Rendering
from loaders.kinds.chat.template import PLAIN, Template, TemplateError
from loaders.kinds.chat.texts import Text
from loaders.kinds.chat.turns import Chat
from loaders.kinds.context import ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import any_of, tokenizer_of
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.config import read_config
from loaders.tokenizers.offsets import token_mask
from loaders.tokenizers.pretrained import Pretrained
from loaders.tokenizers.vocabs import Specials

_EOS = "<eos>"
_BLOCK = 1 << 18
SPECIALS = Specials(pad="<pad>", unk="<unk>", eos=_EOS, first=("<pad>", "<unk>", _EOS))
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_BRACKETED = re.compile(r"<[^<>\s]+>|\[[^][\s]+\]")


class Rendered(NamedTuple):
    """A value for each row of a chunk. A row without a chat, or one that was rejected, is empty."""

    input_ids: Field
    #: Whether each of those carries loss. `labels_of` makes labels of it once there is a vocabulary.
    loss: Field
    #: The turns as JSON, for a person.
    messages: pa.Array
    #: Whether the chat lists tools that the template leaves out.
    lacks_tools: pa.Array


@dataclass(frozen=True)
class Encoder:
    tokenizer: Tokenizer
    template: Template
    marks: Marks
    #: The special tokens that the template writes.
    specials: re.Pattern[str] | None
    all_loss: bool
    #: Today, if the template writes the date. Files that were read on another day are then read again.
    day: str = ""

    @classmethod
    def of(cls, spec: Spec, context: ReadContext, all_loss: bool = False) -> Encoder:
        """By the options `tokenizer` and `template`. The spec splits by the field `input_ids`."""
        tokenizer = tokenizer_of("input_ids", spec, context).verbatim()
        template = _template(tokenizer, spec.aids.get("template"), spec.options.template, context)
        try:
            marks = Marks.of(template)
        except TemplateError as error:
            cause = f"The chat template fails on a plain conversation: {quote(str(error), 200)}"
            raise DataError(cause, template.name, code="bad-template") from None
        own, named = tokenizer.vocab(), [token for token in template.tokens.values() if token in marks.sample]
        specials = any_of(
            t for t in (*_BRACKETED.findall(marks.sample), *named) if own is not None and t in own
        )
        day = str(date.today()) if "strftime_now" in "".join(template.sources.values()) else ""
        return cls(tokenizer, template, marks, specials, all_loss, day)

    def encode(self, rows: Rows, chats: Sequence[Chat | None]) -> Rendered:
        """One for each of the `rows`, on which faults are reported. A turn of `weight` 0 has no loss."""
        texts, turns, lacks_tools = [""] * len(rows), [""] * len(rows), np.zeros(len(rows), bool)
        answers: list[list[Span]] = [[] for _ in texts]
        renderer = Renderer(replace(self.template, budget=Budget()), self.marks)
        names_tools = re.search(r"\btools\b", "".join(self.template.sources.values())) is not None
        for row, chat in enumerate(chats):
            if chat is None or not rows.alive[row]:
                continue
            try:
                written = _as_json(chat.messages)
                (
                    written + _as_json([chat.tools, chat.settings])
                    if chat.tools or chat.settings
                    else written
                ).encode()
                rendering = renderer.render(chat, masked=not self.all_loss)
            except UnicodeEncodeError:
                rows.reject_row(
                    row, "malformed-row", "A turn holds half of a surrogate pair, which is no character."
                )
            except DataError as error:
                cause = error.finding.message + " It stopped at {}:{}.".format(*rows.place(row))
                raise DataError(cause, error.file, error.line, error.code) from None
            except UnsureMask as error:
                rows.reject_row(
                    row, "unsure-mask", f"Under this chat template the loss cannot be placed: {error}."
                )
            except TemplateError as error:
                refusal, disorder = (
                    f"The chat template refuses this: {quote(str(error), 200)}",
                    out_of_order(chat),
                )
                rows.reject_row(
                    row, "role-order" if disorder else "template-error", f"{disorder or ''} {refusal}".strip()
                )
            else:
                texts[row], answers[row], turns[row] = rendering.text, rendering.spans, written
                writes_tools = names_tools if rendering.writes_tools is None else rendering.writes_tools
                lacks_tools[row] = chat.tools is not None and not writes_tools
                for code, message in (*faults(chat), *_faults_of_rendering(self, chat, rendering)):
                    rows.warn(row, code, message)
        rendered = pa.array(texts, TEXT)
        report_invisible(rows, rendered)
        field = replace(self.tokenizer.encode(rendered), raw=rendered)
        loss = (
            np.ones(field.lengths.sum(), bool)
            if self.all_loss
            else token_mask(self.tokenizer, field, texts, answers)
        )
        return Rendered(
            field, Field.from_lengths(loss, field.lengths), pa.array(turns, TEXT), pa.array(lacks_tools)
        )

    def pinned(self, vocab: Vocab) -> Vocab:
        """With the template among its `rules`, so that a recipe notices another."""
        rules = ascii((vocab.rules, dict(self.template.sources), sorted(self.template.tokens.items())))
        return replace(vocab, rules=f"{hash_bytes(rules.encode()):016x}")

    def remarks(self, lacking_tools: int) -> Iterator[Finding]:
        """On the template as a whole, given how many chats `lacks_tools`."""
        if lacking_tools:
            message = f"{lacking_tools:,} of the chats list tools, but the template never writes them."
            yield Finding("unrendered-tools", "warning", message)
        if not self.marks.last_end:
            yield Finding("missing-eos", "warning", f"In {self.template.name}, an answer has no end mark.")
        elif (stops := self._stops()) and not any(stop in self.marks.last_end for stop in stops):
            message = (
                f"An answer ends in {quote(self.marks.last_end.strip())}, but the model stops only at"
                f" {listed(list(map(quote, stops)))}, so it will not learn to stop. Make the end mark its"
                " eos_token, or use a template that ends an answer in EOS."
            )
            yield Finding("end-mark-not-eos", "warning", message)
        if self.day:
            message = (
                "The template writes today's date, so the ids depend on the day that the data is first read."
            )
            yield Finding("dated-template", "warning", message)

    def _stops(self) -> list[str]:
        """The tokens at which the model's generation ends, as far as its files tell."""
        if not isinstance(self.tokenizer, Pretrained):
            return []
        tokens, stops = self.tokenizer.vocab().token_table, self.tokenizer.config.stops
        ids = (stop for stop in stops if isinstance(stop, int) and stop < len(tokens))
        return sorted(
            {*(stop for stop in stops if isinstance(stop, str)), *(tokens[at].as_py() for at in ids)}
        )


def labels_of(corpus: Corpus, loss: Field, context: ReadContext, prefix: str = "") -> Field:
    """Those of the field `input_ids` after `prefix`, which has its vocabulary.

    They lie value for value as the inputs do, so a correction only adds its own to the end.
    """
    inputs = corpus.fields[f"{prefix}input_ids"]
    ids, values, mask = inputs.model_ids, inputs.values, loss.values
    assert ids is not None
    assert isinstance(values, np.ndarray)
    assert isinstance(mask, np.ndarray)

    def of_values(start: int, stop: int) -> Array:
        return np.where(mask[start:stop], ids[values[start:stop]], IGNORED)

    earlier = context.correcting and context.correcting.uncorrected.rows[corpus.split or ""].fields
    if earlier and np.array_equal(
        before := np.asarray(earlier[f"{prefix}input_ids"].model_ids), ids[: len(before)]
    ):
        kept = np.asarray(earlier[f"{prefix}labels"].values)
        stored = extended(kept, of_values(len(kept), len(values)))
    else:
        with closing(ArrayWriter(context.store, np.zeros(0, np.int32))) as writer:
            for start in range(0, len(values), _BLOCK):
                writer.append(of_values(start, start + _BLOCK))
            stored = writer.finish()
    return Field(stored, inputs.starts, inputs.lengths, pad_value=IGNORED)


def _template(tokenizer: Tokenizer, file: File | None, given: str | None, context: ReadContext) -> Template:
    sources: Mapping[str, str] = {}
    tokens: Mapping[str, str] = {"eos_token": _EOS}
    name = the_option("template")
    if isinstance(tokenizer, Pretrained):
        sources, tokens = tokenizer.config.templates, tokenizer.config.tokens
        holders = (each for each in reversed(tokenizer.configs) if "default" in read_config([each]).templates)
        name = tokenizer.repository or file_name(context.root, next(holders, tokenizer.path))
    if file:
        sources, name = read_config([file.path]).templates, file.name
    elif given:
        sources, name = {"default": given}, the_option("template")
    elif not sources:
        lack = (
            name + " has no chat template" if isinstance(tokenizer, Pretrained) else "No tokenizer is given"
        )
        context.notes.append(f"{lack}, so a plain template stands in. Name the model's own before you train.")
        end = tokens.get("eos_token", "") if isinstance(tokenizer, Pretrained) else f"\n{_EOS}"
        return Template({"default": PLAIN}, {**tokens, "end_mark": end}, "the plain template")
    if "default" not in sources:
        raise DataError(
            "This holds no default chat template. Name one with " + option("template") + ".",
            name,
            code="bad-template",
        )
    context.notes.append("The chat template is that of " + name + ".")
    return Template(sources, tokens, name)


def _faults_of_rendering(encoder: Encoder, chat: Chat, rendering: Rendering) -> Iterator[tuple[str, str]]:
    for number, message in enumerate(chat.messages if encoder.specials else (), 1):
        if encoder.specials and (found := encoder.specials.search(message.get("content", ""))):
            yield (
                "doubled-special-token",
                f"Turn {number} already holds {quote(found[0])}, which the template adds.",
            )
            break
    if not rendering.left_out:
        return
    # An empty turn has a finding of its own.
    lost = [t for t in rendering.left_out if t.part != "content" or chat.messages[t.turn]["content"].strip()]
    if turns := _numbers(text for text in lost if text.part == "reasoning"):
        yield "unrendered-reasoning", f"The template leaves out the reasoning of {turns}."
    calls = {text.turn for text in lost if text.part == "call"}
    parts = {
        "": (text for text in lost if text.part == "content"),
        "the tool call of ": (text for text in lost if text.part == "call"),
        "arguments of ": (text for text in lost if text.part == "argument" and text.turn not in calls),
    }
    if others := [words + turns for words, texts in parts.items() if (turns := _numbers(texts))]:
        first = next(text for text in lost if text.part != "reasoning")
        role = quote(chat.messages[first.turn]["role"])
        yield (
            "unrendered-turn",
            f"The template leaves out {listed(others)}. Turn {first.turn + 1} has the role {role}.",
        )


def _numbers(texts: Iterable[Text]) -> str:
    numbers = [str(turn + 1) for turn in dict.fromkeys(text.turn for text in texts)]
    return f"turn{'s' if numbers[1:] else ''} {listed(numbers)}" if numbers else ""
