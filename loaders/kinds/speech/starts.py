"""Segments that do not say where in their recording they start."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Finding
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, offsets_of, to_numpy
from loaders.kinds.context import rejected
from loaders.kinds.speech.stretches import BLANK, OMITTED, STATED

_CODE = "missing-offset"
_MESSAGE = "The segment has no start, but others of its recording have one. Give its offset in seconds."


def without_unplaced(splits: Mapping[str, Corpus], root: Path, findings: list[Finding]) -> dict[str, Corpus]:
    """Reject the rows that would be read from second 0 only for want of a start."""
    kept, corpora = dict(splits), list(splits.values())
    masks = np.split(_unplaced(corpora, root), offsets_of(np.array(list(map(len, corpora))))[1:-1])
    for (split, corpus), mask in zip(splits.items(), masks, strict=True):
        if errors := rejected(corpus, mask, _CODE, _MESSAGE):
            findings += errors
            kept[split] = replace(corpus.take(~mask), ledger=corpus.ledger.reject(len(errors), _CODE))
    return kept


def _unplaced(corpora: list[Corpus], root: Path) -> BoolArray:
    """A blank start is never 0 in a recording that is cut into segments.

    A row without the key is different: NeMo leaves out an offset of 0, and that of a whole file. It is
    unplaced only if it has a length, and another segment of its channel states a start of 0.
    """
    cells = _column(corpora, "start_cell", OMITTED)
    stated = cells == STATED
    if stated.all() or not stated.any():
        return np.zeros(len(cells), bool)
    # fairseq's talk.wav:16000:8000 has its start in its path.
    lacking = ~stated & np.isnan(_column(corpora, "first", np.nan))
    recordings = _recordings(corpora, root)
    is_cut = np.isin(recordings, recordings[stated])
    has_length = ~np.isnan(_column(corpora, "seconds", np.nan))
    tracks = (recordings.astype(np.int64) << 32) + _column(corpora, "channel", 0)
    is_zero_taken = np.isin(tracks, tracks[stated & (_column(corpora, "offset", 0) == 0)])
    unplaced: BoolArray = lacking & is_cut & ((cells == BLANK) | (has_length & is_zero_taken))
    return unplaced


def _column(corpora: list[Corpus], name: str, usual: float) -> Array:
    parts = (
        to_numpy(corpus.attributes[name].fill_null(usual))
        if name in corpus.attributes
        else np.full(len(corpus), usual)
        for corpus in corpora
    )
    return np.concatenate(list(parts))


def _recordings(corpora: list[Corpus], root: Path) -> IntArray:
    """A number for each row's file. a.wav, ./a.wav and its full path are one."""
    paths = pa.concat_arrays([corpus.attributes["path"] for corpus in corpora]).dictionary_encode()
    full = [os.path.normpath(os.path.join(str(root), path)) for path in paths.dictionary.to_pylist()]  # noqa: PTH118 - It is many times quicker.
    return to_numpy(pa.array(full, TEXT).dictionary_encode().indices.take(paths.indices))
