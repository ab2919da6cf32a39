"""Transcripts to labels, and what they say of their audio to columns for the cache. No audio is touched."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset
from loaders.core.arrays import is_empty
from loaders.corpora.context import Encoded, ReadContext, Sources, file_name
from loaders.corpora.grouping import choose_files, patterns_of
from loaders.corpora.kind import Layout, as_opened
from loaders.corpora.shards import judged
from loaders.corpora.speech import lhotse
from loaders.corpora.speech.layout import LIBRISPEECH
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.stretches import (
    MAX_SECONDS,
    TIMING,
    Sample,
    Stretches,
    choose_columns,
    from_columns,
    unsupported,
)
from loaders.corpora.transcripts import label_files, untranscribed
from loaders.corpora.vocabs import (
    open_vocab,
    refuse_cap,
    reject_unknown,
    split_note,
    text_vocab,
    with_vocab,
)
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import JsonLines
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Format, Rows, Selected, Table
from loaders.io.access import plain_name
from loaders.tokenizers.base import Characters, Tokenizer, Whitespace

Reader = Callable[[Rows], Stretches]

#: How the alphabets of ESPnet, WeNet and wav2vec spell a space.
_SPACES = ("<space>", "▁", "|")


def read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    """The corpora have only `labels` yet. Their `meta` holds the stretches, for `clips.attach`."""
    selected, reader = _select(sources, layout, options, context.root)
    # fairseq's letters and phones stand between spaces.
    is_spaced = _label_suffix(layout, options) not in (None, ".wrd")
    tokenizer = layout.tokenizers.get("tokenizer", Whitespace() if is_spaced else Characters()).verbatim()
    splits = context.read(selected, partial(_encode, reader, tokenizer), tokenizer.slow)
    for split, corpus in splits.items():
        context.findings.extend(untranscribed(selected[split], corpus, context))
    return Dataset("speech", _labelled(splits, tokenizer, layout, options, context))


def formats(sources: Sources, layout: Layout, options: Options, root: Path) -> Iterable[Format]:
    return as_opened(_select(sources, layout, options, root)[0], layout, options, root)


def too_long(seconds: float) -> str:
    return f"It lasts {seconds:,.0f} s, but the limit is {MAX_SECONDS:,} s. Cut it, or list seconds."


def _labelled(
    splits: dict[str, Corpus], tokenizer: Tokenizer, layout: Layout, options: Options, context: ReadContext
) -> dict[str, Corpus]:
    if options.vocab:
        vocab = open_vocab(layout.extras["vocab"], context, options)
        vocab = replace(vocab, style=next(iter(splits.values())).fields["labels"].style)
        refuse_cap(options.vocab_size, vocab)
        if " " not in vocab and (space := next((token for token in _SPACES if token in vocab), None)):
            vocab = replace(vocab, aliases={**vocab.aliases, " ": vocab[space]})
        context.notes.append(split_note("transcript", tokenizer, vocab))
    else:
        vocab = text_vocab(splits, "labels", tokenizer, options.vocab_size, context, "transcript")
    context.notes.append(f"The CTC blank is {len(vocab):,}, the id after the last.")
    return {s: reject_unknown(c, "labels", context) for s, c in with_vocab(splits, "labels", vocab).items()}


def _select(sources: Sources, layout: Layout, options: Options, root: Path) -> tuple[Sources, Reader]:
    """Choose the columns by the tables' samples, and select them in every file that has rows."""
    tables = {form.path: form for formats in sources.values() for form in formats if isinstance(form, Table)}
    if layout.form == LIBRISPEECH:
        select = {name: Selected(name) for name in ("id", "text")}
        return _with(sources, tables, select=select), partial(from_columns, {n: n for n in select}, ".flac")
    samples = {f: s for f, s in judged(list(tables), lambda file: _sample(tables[file], root)).items() if s}
    if not samples:
        raise DataError("The table is empty.", file_name(root, layout.files[0]))
    tables = {file: tables[file] for file in samples}
    (first, sample), name = next(iter(samples.items())), file_name(root, next(iter(samples)))
    if layout.form == "Lhotse":
        select = {
            column: Selected(column, "text" if column == "text" else "other") for column in lhotse.SUPERVISION
        }
        return _with(sources, tables, select=select), lhotse.from_supervisions
    if _are_cuts(sample) and isinstance(tables[first], JsonLines):
        select = {column: Selected(column, "other") for column in ("id", "supervisions.text")}
        return _with(sources, tables, select=select, nested=True), lhotse.from_cuts
    sparse = all(isinstance(table, JsonLines) for table in tables.values())
    every = _together(samples.values())
    transcript = None if _label_suffix(layout, options) == f".{options.transcript}" else options.transcript
    columns = choose_columns(every, transcript, name, sparse)
    if layout.form == "Kaldi" and (mute := [file for file in samples if "audio" not in samples[file]]):
        raise _no_audio("There is no wav.scp beside this", file_name(root, mute[0]))
    if not {"audio", "id"} & set(columns):
        raise _no_audio("No column holds audio paths", name)
    _refuse_unlike(samples, columns, root)
    select = {c: Selected(c, "text" if role in ("audio", "text") else "other") for role, c in columns.items()}
    own = {file: {c: s for c, s in select.items() if sparse or c in each} for file, each in samples.items()}
    selected = {
        split: [replace(form, select=own[form.path]) for form in formats if form.path in own]
        for split, formats in sources.items()
    }
    return selected, partial(from_columns, columns, ".wav")


def _together(samples: Iterable[Sample]) -> Sample:
    """Each column's values in the first file that has any."""
    every: dict[str, Sequence[Any]] = {}
    for sample in samples:
        every |= {column: values for column, values in sample.items() if not any(every.get(column, ()))}
    return every


def _no_audio(cause: str, file: str) -> DataError:
    message = f"{cause}, so it cannot be read as speech. Open it as kind=table."
    return DataError(message, file, None, "no-corpus")


def _refuse_unlike(samples: Mapping[Path, Sample], columns: Mapping[str, str], root: Path) -> None:
    """A file may lack a column such as offset, but must not have it under another name."""
    needed = [columns.get("audio") or columns["id"], columns["text"]]

    def fault(file: Path) -> str | None:
        if lacking := [column for column in needed if column not in samples[file]]:
            return f"has no column {lacking[0]}, as another file has"
        own = choose_columns(samples[file], columns["text"], file_name(root, file), False)
        unlike = (role for role in TIMING if role in own and own[role] != columns.get(role))
        return next((f"has {own[role]} where another file has {columns.get(role)}" for role in unlike), None)

    faults = judged(list(samples), fault)
    if unlike := [file for file in samples if faults[file]]:
        groups = filter(None, ([file for file in samples if not faults[file]], unlike))
        choices = [",".join(patterns_of(file_name(root, file) for file in group)) for group in groups]
        raise choose_files(f"{file_name(root, unlike[0])} {faults[unlike[0]]}.", root, choices)


def _label_suffix(layout: Layout, options: Options) -> str | None:
    """Which of fairseq's files of labels is read."""
    files = label_files(layout.files[0], options) if layout.form == "fairseq" else []
    return files[0].suffix.lower() if files else None


def _with(sources: Sources, tables: dict[Path, Table], **changes: object) -> Sources:
    return {
        split: [replace(form, **changes) for form in formats if form.path in tables]  # type: ignore[arg-type]
        for split, formats in sources.items()
    }


def _sample(table: Table, root: Path) -> Sample:
    if plain_name(table.path).endswith((".yaml", ".yml")):
        raise unsupported("A manifest in YAML", "Save it as JSON Lines.", file_name(root, table.path))
    if isinstance(table, Columnar) and (embedded := table.binary_columns()):
        what = f"Audio inside a {table.title} file, as in the column {embedded[0]},"
        raise unsupported(what, "Write it to files, and list their paths.", file_name(root, table.path))
    return table.sample()


def _are_cuts(sample: Sample) -> bool:
    return any(str(kind).endswith("Cut") for kind in sample.get("type", ())) or "supervisions.text" in sample


def _encode(reader: Reader, tokenizer: Tokenizer, rows: Rows) -> Encoded:
    found = reader(rows)
    rows.reject(is_empty(found.paths), "missing-audio", "The row names no audio.")
    rows.reject(found.seconds > MAX_SECONDS, "malformed-row", lambda row: too_long(found.seconds[row]))
    rows.reject(found.seconds <= 0, "empty-example", "The utterance lasts no time.")
    report_invisible(rows, found.texts)
    by_character = isinstance(tokenizer, Characters)
    # JSON keeps the spaces around a text, which other layouts lose. CTC would have to emit them.
    labels = tokenizer.encode(pc.ascii_trim_whitespace(found.texts) if by_character else found.texts)
    meta = {
        "audio": found.paths,
        "offset": pa.array(found.offsets),
        "seconds": pa.array(found.seconds),
        "channel": pa.array(np.asarray(found.channels, np.int32)),
        "whole": pa.array(found.whole),
    }
    unit = "characters" if by_character else labels.unit
    return {"labels": replace(labels, unit=unit)}, {**found.more, **meta}
