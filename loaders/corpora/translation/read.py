"""Every translation format to the fields `source` and `target`, each ending in EOS."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.corpora.context import Encoded, ReadContext, Sources
from loaders.corpora.kind import Layout
from loaders.corpora.tokenizing import own_vocab
from loaders.corpora.translation.columns import SIDES
from loaders.corpora.translation.encoding import Side
from loaders.corpora.translation.options import Options
from loaders.corpora.vocabs import attach_to_ids, open_vocab, refuse_cap, reject_unknown
from loaders.formats.columns import as_text
from loaders.formats.delimited import Delimited
from loaders.formats.rows import Format, RejectedFile, Rows, Table
from loaders.io.text import head
from loaders.tokenizers.ids import as_ids, split_ids

_NOTED_FILES = 5


def read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    formats = [form for each in sources.values() for form in each]
    context.notes.extend(note for form in formats[:_NOTED_FILES] for note in _column_notes(form, context))
    given = {
        side: layout.tokenizers.get(f"{side}_tokenizer", layout.tokenizers.get("tokenizer")) for side in SIDES
    }
    has_text = layout.form not in ("ids", "records")
    vocabs = {side: own_vocab(given[side], context) for side in SIDES}
    for side in (side for side in SIDES if vocabs[side] is None and side in layout.extras):
        # A file that only lies beside the text gives way to the user's own choice.
        if options.vocab_size is None or getattr(options, f"{side}_vocab") or not has_text:
            vocabs[side] = open_vocab(layout.extras[side], context, options)
    refuse_cap(options.vocab_size, *vocabs.values(), built=has_text and None in vocabs.values())
    if not has_text:
        splits = context.read(sources, partial(_encode_ids, layout.form == "records"))
        for side, vocab in vocabs.items():
            bare = f"shown bare. Set {side}_vocab to read them as text"
            context.notes.append(f"The {side} ids are {f'decoded with {vocab.file}' if vocab else bare}.")
        return Dataset("translation", {s: attach_to_ids(c, vocabs, context) for s, c in splits.items()})
    for file in layout.unpaired:
        message = "No file holds the other side of this one, so it was not read."
        context.findings.append(Finding("unpaired-file", "warning", message, file=context.name(file)))
    sides = {
        name: Side.choose(vocabs[name], given[name], _sample(formats[0], name) if formats else [])
        for name in SIDES
    }
    encode = partial(_encode_parallel if layout.form == "parallel" else _encode_pairs, sides)
    splits = context.read(sources, encode, any(side.tokenizer.slow for side in sides.values()))
    for name in SIDES:
        splits = sides[name].bind(splits, name, options.vocab_size, context)
    return Dataset("translation", {split: _sound(corpus, context) for split, corpus in splits.items()})


def _column_notes(form: Format, context: ReadContext) -> Iterator[str]:
    if isinstance(form, Delimited) and form.select:
        if form.dialect.header is not None:
            yield f"Line {form.dialect.skip} of {context.name(form.path)} is taken for a header."
        if form.dialect.columns > 2:
            source, target = (int(each.column) + 1 for each in form.select.values())
            yield f"The source is column {source}, and the target column {target}."


def _sample(form: Format, side: str) -> list[str]:
    """The first sentences of one side."""
    if not isinstance(form, Table):
        return head(form.column_files.get(side, form.path), form.encoding)
    column = form.select[side].column if form.select else side
    if isinstance(form, Delimited):
        return [row[int(column)] for row in form.first_rows if int(column) < len(row)]
    with suppress(RejectedFile):
        return list(map(str, form.sample().get(str(column), ())))
    return []


def _encode_parallel(sides: dict[str, Side], rows: Rows) -> Encoded:
    """A pair with an empty side is rejected later: released vocabularies count its other side."""
    return {name: side.encode(rows.columns[name]) for name, side in sides.items()}, {}


def _encode_pairs(sides: dict[str, Side], rows: Rows) -> Encoded:
    texts = {name: pc.ascii_trim_whitespace(as_text(rows.columns[name])) for name in sides}
    return _without_empty(rows, {name: side.encode(texts[name]) for name, side in sides.items()})


def _encode_ids(listed: bool, rows: Rows) -> Encoded:
    convert = as_ids if listed else split_ids
    fields = {name: convert(rows.columns[name], rows, f"the {name}") for name in SIDES}
    return _without_empty(rows, {name: replace(field, end_marks=1) for name, field in fields.items()})


def _without_empty(rows: Rows, fields: dict[str, Field]) -> Encoded:
    for side, field in fields.items():
        rows.reject(field.lengths == 0, "empty-side", f"The {side} is empty.")
    return fields, {}


def _sound(corpus: Corpus, context: ReadContext) -> Corpus:
    for side in SIDES:
        corpus = context.reject(
            corpus, corpus.lengths(side) == 0, "empty-side", f"The {side} is empty.", side
        )
        corpus = reject_unknown(corpus, side, context)
    return corpus
