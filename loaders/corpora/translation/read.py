"""Every translation format to the fields `source` and `target`, each ending in EOS."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import DecodeError

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.corpora.kind import Layout
from loaders.corpora.translation.encoding import Side
from loaders.corpora.translation.layout import SIDES, Pairs, sniff_pairs
from loaders.corpora.translation.options import Options
from loaders.corpora.translation.read_parallel import read_parallel
from loaders.corpora.vocabs import attach_to_ids, open_vocab, reject_unknown
from loaders.io.delimited import require_columns, split_cells
from loaders.io.lines import Lines
from loaders.io.merge import ReadContext
from loaders.io.part import Part, Sieve
from loaders.io.protos import Example
from loaders.io.text import TextChunk, head
from loaders.io.tfrecord import RecordChunk, payloads, record_chunks
from loaders.tokenizers.fields import as_ids, split_ids

_KEYS = {"source": "inputs", "target": "targets"}


def read(layout: Layout, options: Options, context: ReadContext) -> Dataset:
    vocabs = {
        side: open_vocab(layout.extras[side], context, options.encoding) if side in layout.extras else None
        for side in SIDES
    }
    if layout.form in ("ids", "records"):
        splits = {
            split: attach_to_ids(_read_ids(layout.form, split, files, options, context), vocabs, context)
            for split, files in layout.splits.items()
        }
        for side, vocab in vocabs.items():
            known = (
                f"decoded with {vocab.file}"
                if vocab
                else f"shown bare. Set {side}_vocab to read them as text"
            )
            context.notes.append(f"The {side} ids are {known}.")
        return Dataset("translation", splits)
    encoders = {
        side: Side.choose(vocabs[side], getattr(options, f"{side}_tokenizer"), _sample(layout, at, options))
        for at, side in enumerate(SIDES)
    }
    for file in layout.unpaired:
        message = "No file holds the other side of this one, so it was not read."
        context.findings.append(Finding("unpaired-file", "warning", message, file=context.name(file)))
    read_split = read_parallel if layout.form == "parallel" else _read_pairs
    splits = {
        s: read_split(s, files, encoders, options.encoding, context) for s, files in layout.splits.items()
    }
    for side in SIDES:
        splits = encoders[side].bind(splits, side, context)
    return Dataset("translation", {split: _sound(corpus, context) for split, corpus in splits.items()})


def _sound(corpus: Corpus, context: ReadContext) -> Corpus:
    for side in SIDES:
        corpus = context.reject(
            corpus, corpus.lengths(side) == 0, "empty-side", f"The {side} is empty.", side
        )
        corpus = reject_unknown(corpus, side, context)
    return corpus


def _sample(layout: Layout, side: int, options: Options) -> list[str]:
    """The first sentences of one side."""
    if layout.form == "parallel":
        return head(next(iter(layout.splits.values()))[side], options.encoding)
    pairs = sniff_pairs(layout.files[0], options.encoding)
    return [row[pairs.columns[side]] for row in pairs.rows if pairs.columns[side] < len(row)]


def _read_pairs(
    split: str,
    files: Sequence[Path],
    encoders: dict[str, Side],
    encoding: str | None,
    context: ReadContext,
) -> Corpus:
    empty = {side: encoder.encode(pa.array([], pa.large_string())) for side, encoder in encoders.items()}
    return context.merge(split, _column_parts(files, encoders, encoding, context), empty)


def _read_ids(form: str, split: str, files: Sequence[Path], options: Options, context: ReadContext) -> Corpus:
    if form == "ids":
        parts = _column_parts(files, None, options.encoding, context)
    else:
        chunks = (chunk for path in files for chunk in record_chunks(path, context.name(path)))
        parts = context.parts(_parse_records, chunks, files)
    return context.merge(split, parts, dict.fromkeys(SIDES, Field.from_sequences([])))


def _column_parts(
    files: Sequence[Path], encoders: dict[str, Side] | None, encoding: str | None, context: ReadContext
) -> Iterator[Part]:
    forms = {path: sniff_pairs(path, encoding) for path in files}
    dialects = {path: form.dialect for path, form in forms.items()}
    for path, form in forms.items():
        if form.dialect.header is not None:
            context.notes.append(f"Line {form.dialect.skip} of {context.name(path)} is taken for a header.")
        if form.dialect.columns > 2:
            source, target = (at + 1 for at in form.columns)
            context.notes.append(f"The source is column {source}, and the target column {target}.")
    parse = partial(_parse_columns, {path: replace(form, rows=[]) for path, form in forms.items()}, encoders)
    slow = any(encoder.tokenizer.slow for encoder in (encoders or {}).values())
    quoted = any(dialect.quoted for dialect in dialects.values())
    return context.text_parts(parse, files, encoding, quoted=quoted, processes=slow)


def _parse_columns(forms: dict[Path, Pairs], encoders: dict[str, Side] | None, chunk: TextChunk) -> Part:
    dialect = forms[chunk.path].dialect
    lines = Lines(chunk)
    cells = split_cells(lines, dialect)
    columns = dict(zip(SIDES, forms[chunk.path].columns, strict=True))
    require_columns(lines, cells, dialect, max(columns.values()) + 1, "a source and a target")
    if encoders is None:
        fields = {side: split_ids(cells.column(at), lines, f"the {side}") for side, at in columns.items()}
    else:
        fields = {
            side: encoders[side].encode(pc.ascii_trim_whitespace(cells.column(at)))
            for side, at in columns.items()
        }
    return _without_empty(lines, fields)


def _parse_records(chunk: RecordChunk) -> Part:
    sieve, records = payloads(chunk)
    values: dict[str, list[int]] = {side: [] for side in SIDES}
    lengths = {side: np.zeros(len(records), np.int64) for side in SIDES}
    for row, payload in enumerate(records):
        try:
            features = {} if payload is None else Example.FromString(payload).features.feature
        except DecodeError:
            features = {}
        if not all(key in features and features[key].HasField("int64_list") for key in _KEYS.values()):
            sieve.reject_row(
                row, "malformed-row", "Expected an Example with the int64 lists inputs and targets."
            )
            continue
        for side, key in _KEYS.items():
            ids = features[key].int64_list.value[:]
            values[side] += ids
            lengths[side][row] = len(ids)
    fields = {side: Field.from_lengths(as_ids(values[side]), lengths[side]) for side in SIDES}
    return _without_empty(sieve, fields)


def _without_empty(sieve: Sieve, fields: dict[str, Field]) -> Part:
    for side, field in fields.items():
        sieve.reject(field.lengths == 0, "empty-side", f"The {side} is empty.")
    return sieve.part(fields)
