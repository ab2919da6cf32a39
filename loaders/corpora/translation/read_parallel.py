"""Line-parallel text: each side is read on its own, then the two are paired by line number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Finding, Ledger, Origin
from loaders.core.arrays import IntArray, to_numpy
from loaders.corpora.translation.drift import mismatch
from loaders.corpora.translation.encoding import Side
from loaders.io.lines import Lines
from loaders.io.merge import ReadContext
from loaders.io.part import Part
from loaders.io.text import TextChunk

_BAD = -1  # In place of a line's size: it is not valid text.


def read_parallel(
    split: str,
    files: Sequence[Path],
    encoders: dict[str, Side],
    encoding: str | None,
    context: ReadContext,
) -> Corpus:
    """`files` lists source and target files in turn. Files of unequal line count are never paired."""
    paths = {"source": files[0::2], "target": files[1::2]}
    names = {side: tuple(map(context.name, paths[side])) for side in paths}
    sides = {side: _read_side(split, paths[side], encoders[side], encoding, context) for side in paths}
    rows: dict[str, list[IntArray]] = {side: [] for side in paths}
    rejected: Counter[str] = Counter()
    read = 0
    for source_name, target_name in zip(names["source"], names["target"], strict=True):
        source_rows, source = _lines_of(sides["source"], source_name)
        target_rows, target = _lines_of(sides["target"], target_name)
        count = min(len(source), len(target))
        read += max(len(source), len(target))
        # Blank lines at the end of one file shift nothing.
        if source[count:].any() or target[count:].any():
            line, message = mismatch(source_name, source.clip(0), target_name, target.clip(0))
            context.findings.append(
                Finding("line-count-mismatch", "error", message, split, source_name, line)
            )
            rejected["line-count-mismatch"] += max(len(source), len(target))
            count = 0
        source, target = source[:count], target[:count]
        bad = (source == _BAD) | (target == _BAD)
        rejected["bad-encoding"] += int(bad.sum())
        sound = np.flatnonzero(~bad & ((source > 0) | (target > 0)))
        rows["source"].append(source_rows[sound])
        rows["target"].append(target_rows[sound])
    counts = [len(kept) for kept in rows["source"]]
    taken = {side: sides[side].take(np.concatenate(rows[side])) for side in paths}
    file_ids = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    origin = Origin(names["source"], file_ids, taken["source"].origin.lines, {"target": names["target"]})
    ledger = Ledger(read, read - rejected.total(), dict(+rejected))
    ledger = ledger.drop(ledger.used - sum(counts), "blank line")
    return Corpus({side: taken[side].fields["text"] for side in paths}, origin, ledger, split=split)


def _read_side(
    split: str, files: Sequence[Path], encoder: Side, encoding: str | None, context: ReadContext
) -> Corpus:
    files = list(dict.fromkeys(files))
    parts = context.text_parts(partial(_parse, encoder), files, encoding, processes=encoder.tokenizer.slow)
    return context.merge(split, parts, {"text": encoder.encode(pa.array([], pa.large_string()))})


def _parse(encoder: Side, chunk: TextChunk) -> Part:
    """Every line is kept, even a bad one, so that line numbers pair up."""
    lines = Lines(chunk)
    field = encoder.encode(pc.ascii_trim_whitespace(lines.text))
    sizes = pc.if_else(field.lengths > 0, pc.binary_length(lines.text), 0)
    meta = {"size": pc.if_else(lines.alive, sizes, _BAD).cast("int32")}
    part = Part(chunk.name, len(lines), lines.numbers, {"text": field}, meta)
    return replace(part, findings=tuple(lines.findings))


def _lines_of(side: Corpus, name: str) -> tuple[IntArray, IntArray]:
    """The rows that came from one file, and their sizes in bytes."""
    if name not in side.origin.files:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    rows = np.flatnonzero(side.origin.file_ids == side.origin.files.index(name))
    return rows, to_numpy(side.meta["size"])[rows]
