"""The chosen columns of tables to fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from loaders.core import Corpus, DataError, Dataset, Vocab
from loaders.core.arrays import TEXT
from loaders.corpora.context import Encoded, ReadContext, Sources
from loaders.corpora.kind import Layout
from loaders.corpora.table.layout import Choice, choose, column_types
from loaders.corpora.table.manifests import length_field, length_note, meta_columns
from loaders.corpora.table.options import Options
from loaders.corpora.vocabs import attach_to_ids, split_note, training_vocab, with_vocab
from loaders.formats.columns import as_numbers, as_text
from loaders.formats.lines import report_invisible
from loaders.formats.rows import ColumnType, Format, Rows, Selected
from loaders.tokenizers import open_tokenizer
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.ids import as_ids
from loaders.tokenizers.vocabs import Specials

_SPECIALS = Specials(pad="<pad>", unk="<unk>", first=("<pad>", "<unk>"))


def read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    tokenizer = open_tokenizer(layout.extras.get("tokenizer", options.tokenizer))
    if (vocab := tokenizer.vocab()) is not None:
        file = context.name(layout.extras["tokenizer"])
        vocab = replace(vocab, origin=f"from {file}", file=file)
    types = {form.path: column_types(form) for formats in sources.values() for form in formats}
    first = next((file for file in types if types[file]), layout.files[0])
    choice = choose(types.get(first, {}), options, context.name(first))
    selected = {
        split: [_select(form, types[form.path], choice, context) for form in formats if types[form.path]]
        for split, formats in sources.items()
    }
    splits = context.read(selected, partial(_encode, choice, tokenizer), tokenizer.slow)
    if choice.length is not None:
        context.notes.append(length_note(choice.length, choice.rate))
    for name, kind in choice.fields.items():
        if kind == "ids":
            context.notes.append(f"The column {name} holds token ids.")
            splits = {s: _with_ids(corpus, name, vocab, context) for s, corpus in splits.items()}
        else:
            words = training_vocab(splits, name, _SPECIALS) if vocab is None else vocab
            context.notes.append(split_note(f"column {name}", tokenizer, words))
            splits = with_vocab(splits, name, words)
    return Dataset("table", splits)


def _select(form: Format, types: Mapping[str, ColumnType], choice: Choice, context: ReadContext) -> Format:
    wanted = {**choice.fields, **dict.fromkeys(choice.numbers, "number")}
    for column in wanted:
        if types.get(column, "other") == "other":
            cause = f"This file has no usable column {column!r}, as the first has."
            raise DataError(cause, context.name(form.path), code="choose-columns")
    usable = [name for name in types if types[name] != "other" and choice.length is not None]
    kinds: dict[str, Any] = dict.fromkeys(meta_columns(usable).values(), "other") | wanted
    return replace(form, select={name: Selected(name, kind) for name, kind in kinds.items()})


def _encode(choice: Choice, tokenizer: Tokenizer, rows: Rows) -> Encoded:
    columns, fields, meta = rows.columns, {}, {}
    if choice.length is not None:
        meta = {role: columns[name].cast(TEXT) for role, name in meta_columns(columns).items()}
        rates = None if choice.rate is None else as_numbers(columns[choice.rate], rows, choice.rate)
        numbers = as_numbers(columns[choice.length], rows, choice.length)
        fields[choice.length_field] = length_field(choice.length, numbers, rates)
    for name, kind in choice.fields.items():
        if kind == "ids":
            fields[name] = as_ids(columns[name], rows, name)
        else:
            texts = as_text(columns[name])
            report_invisible(rows, texts)
            fields[name] = tokenizer.encode(texts)
    return fields, meta


def _with_ids(corpus: Corpus, name: str, vocab: Vocab | None, context: ReadContext) -> Corpus:
    """Labels often mark ignored steps with -100. Such a column is no text, and gets no vocabulary."""
    masked = corpus.fields[name].row_totals(lambda values: values == -100).any()
    return corpus if masked else attach_to_ids(corpus, {name: vocab}, context)
