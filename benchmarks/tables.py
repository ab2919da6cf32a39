"""A first open of a million rows, beside Arrow's own read, split and dictionary encoding."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

import loaders
from benchmarks.harness import Row, agree, best_time, duration
from benchmarks.texts import write_text
from loaders.io import cache

_ROWS, _TARGET = 1_000_000, 1.5


def run(scratch: Path, data: Path | None) -> list[Row]:
    texts = write_text(scratch / "tables" / "texts.txt", _ROWS).read_text(encoding="utf-8").splitlines()
    lines, plain, quoted = (scratch / "tables" / name for name in ("rows.jsonl", "plain.csv", "quoted.csv"))
    with lines.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": at, "text": text}) + "\n" for at, text in enumerate(texts))
    with_commas = [text.replace(" ", ", ", at % 2) for at, text in enumerate(texts)]
    for path, cells in ((plain, texts), (quoted, with_commas)):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(cells)])
    del texts, with_commas, cells
    return [
        _compare("JSON Lines", lines, pyarrow.json.read_json),
        _compare("CSV", plain, pyarrow.csv.read_csv),
        _compare("CSV, half of them quoted", quoted, pyarrow.csv.read_csv),
    ]


def _compare(what: str, file: Path, read: Callable[[Path], pa.Table]) -> Row:
    ours, theirs = list[float](), list[float]()
    for _ in range(3):
        cache.clear()
        seconds, dataset = best_time(partial(loaders.load, file), 1)
        ours.append(seconds)
        seconds, words = best_time(partial(_with_arrow, file, read), 1)
        theirs.append(seconds)
    (corpus,) = dataset.values()
    field = corpus.fields["text"]
    # Arrow numbers words by their first appearance.
    ids = np.concatenate([part.indices.to_numpy() for part in words.chunks])
    agree(np.array_equal(pc.dictionary_encode(pa.array(field.flat())).indices, ids), "token ids")
    ratio = min(ours) / min(theirs)
    return Row(
        f"First open of {_ROWS:,} rows of {what}",
        "Arrow's read, split and dictionary",
        duration(min(ours)),
        duration(min(theirs)),
        f"{ratio:.2f} times as long",
        f"{_TARGET:g} at most",
        ratio <= _TARGET,
    )


def _with_arrow(file: Path, read: Callable[[Path], pa.Table]) -> pa.ChunkedArray:
    return pc.dictionary_encode(pc.list_flatten(pc.ascii_split_whitespace(read(file)["text"])))
