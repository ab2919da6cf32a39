"""The chosen columns of tables to fields."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, DataError, Dataset, Field, Vocab
from loaders.core.arrays import TEXT
from loaders.corpora.kind import Layout
from loaders.corpora.table.columns import ColumnType, as_ids, as_numbers, as_text
from loaders.corpora.table.formats import Format, table_format
from loaders.corpora.table.json_lines import JsonLines
from loaders.corpora.table.layout import Choice, choose, column_types
from loaders.corpora.table.manifests import length_field, length_note, meta_columns
from loaders.corpora.table.options import Options
from loaders.corpora.vocabs import attach_to_ids, split_note, training_vocab, with_vocab
from loaders.io.lines import report_invisible
from loaders.io.merge import ReadContext
from loaders.io.part import Part, Sieve
from loaders.tokenizers import open_tokenizer
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.vocabs import Specials

_SPECIALS = Specials(pad="<pad>", unk="<unk>", first=("<pad>", "<unk>"))


@dataclass(frozen=True)
class _Parser:
    """Turns one chunk of one file into a part."""

    form: Format | None
    choice: Choice
    meta: Mapping[str, str]
    tokenizer: Tokenizer

    def __call__(self, chunk: Any) -> Part:
        assert self.form is not None
        wanted: dict[str, ColumnType] = dict.fromkeys(self.meta.values(), "other")
        wanted |= self.choice.fields
        wanted |= dict.fromkeys(self.choice.numbers, "number")
        sieve, columns = self.form.columns(chunk, wanted)
        meta = {role: columns[name].cast(TEXT) for role, name in self.meta.items()}
        return sieve.part(self.fields(columns, sieve), meta)

    def fields(self, columns: Mapping[str, pa.Array], sieve: Sieve) -> dict[str, Field]:
        fields = {}
        if (length := self.choice.length) is not None:
            rate = self.choice.rate
            rates = None if rate is None else as_numbers(columns[rate], sieve, rate)
            fields[self.choice.length_field] = length_field(
                length, as_numbers(columns[length], sieve, length), rates
            )
        for name, kind in self.choice.fields.items():
            if kind == "ids":
                fields[name] = as_ids(columns[name], sieve, name)
            else:
                texts = as_text(columns[name])
                report_invisible(sieve, texts)
                fields[name] = self.tokenizer.encode(texts)
        return fields

    def empty(self) -> dict[str, Field]:
        columns = dict.fromkeys([*self.choice.fields, *self.choice.numbers], pa.array([], TEXT))
        return self.fields(columns, Sieve("", np.zeros(0, np.int64)))


def read(layout: Layout, options: Options, context: ReadContext) -> Dataset:
    tokenizer = open_tokenizer(layout.extras.get("tokenizer", options.tokenizer))
    if (vocab := tokenizer.vocab()) is not None:
        file = context.name(layout.extras["tokenizer"])
        vocab = replace(vocab, origin=f"from {file}", file=file)
    types = {file: column_types(file, options.encoding) for files in layout.splits.values() for file in files}
    first = next((file for file in types if types[file]), layout.files[0])
    choice = choose(types[first], options, context.name(first))
    parser = _Parser(None, choice, {}, tokenizer)
    splits = {
        split: context.merge(split, _parts(files, types, parser, options, context), parser.empty())
        for split, files in layout.splits.items()
    }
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


def _parts(
    files: Sequence[Path],
    types: Mapping[Path, Mapping[str, ColumnType]],
    parser: _Parser,
    options: Options,
    context: ReadContext,
) -> Iterator[Part]:
    choice = parser.choice
    for file in files:
        form, name = table_format(file, options.encoding, True), context.name(file)
        if form is None or not types[file]:
            continue  # An empty file.
        for column in (*choice.fields, *choice.numbers):
            if column not in types[file] or types[file][column] == "other":
                raise DataError(
                    f"This file has no usable column {column!r}, as the first has.",
                    name,
                    code="choose-columns",
                )
        own = replace(parser, form=form, meta={} if choice.length is None else meta_columns(types[file]))
        slow = isinstance(form, JsonLines) or parser.tokenizer.slow
        yield from context.parts(own, form.chunks(name), [file], processes=slow)


def _with_ids(corpus: Corpus, name: str, vocab: Vocab | None, context: ReadContext) -> Corpus:
    """Labels often mark ignored steps with -100. Such a column is no text, and gets no vocabulary."""
    masked = corpus.fields[name].row_totals(lambda values: values == -100).any()
    return corpus if masked else attach_to_ids(corpus, {name: vocab}, context)
