"""Supervisions that do not lie within their cut."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.checks.recordings import meta_texts
from loaders.core import Corpus, Finding
from loaders.core.arrays import Array, IntArray, matches, to_numpy
from loaders.kinds.utterances import audio

_OVERRUN = 0.015  # in seconds: manifests round their times, and a cut's length may be known in whole frames
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$"


def check_supervisions(corpus: Corpus) -> Iterator[Finding]:
    """The manifest's own figures show it, so it needs no audio."""
    overruns = _overruns(corpus)
    for row in np.flatnonzero(overruns > _OVERRUN).tolist():
        message = f"The supervision runs {overruns[row]:.2f} s past the end of its cut or recording."
        yield corpus.finding(row, "duration-mismatch", "warning", message, pattern="past its cut")


def _overruns(corpus: Corpus) -> Array:
    """Reading notes them for speech. Cuts that list no recording are a table, and have them in `meta`."""
    if "overrun" in corpus.attributes:
        return to_numpy(corpus.attributes["overrun"].fill_null(0.0))
    overruns, field = np.zeros(len(corpus)), audio(corpus)
    if field is None or field.values is not None:
        return overruns
    starts, durations = (meta_texts(corpus, f"supervisions.{name}") for name in ("start", "duration"))
    if durations is None:
        return overruns
    rows, ends = _numbers(durations)
    if starts is not None and np.array_equal((begun := _numbers(starts))[0], rows):
        ends = ends + begun[1]
        np.fmax.at(overruns, rows, -begun[1])
    np.fmax.at(overruns, rows, ends - field.lengths[rows] * np.float64(field.seconds))
    return overruns


def _numbers(cells: pa.Array) -> tuple[IntArray, Array]:
    """The rows and the values of cells such as "3" and "[1, 5.5]". What is no number is NaN."""
    lists = pc.split_pattern(pc.utf8_trim(cells, "[]"), ", ")
    texts = pc.list_flatten(lists)
    numbers = pc.if_else(matches(texts, _NUMBER), texts, "nan").cast(pa.float64())
    return to_numpy(pc.list_parent_indices(lists)), to_numpy(numbers)
