"""Whether a copy reads as the reviewed dataset does.

Headers, quoting and columns are told from a file's rows, so a file with other rows may be read another way.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, HashArray, mix
from loaders.core.field import hash_texts
from loaders.core.spelling import listed
from loaders.io.tasks import Runner
from loaders.kinds.fields import spelled_fields
from loaders.loading import locate


def differences(dataset: Dataset, copy: Path, options: Mapping[str, Any], runner: Runner) -> Iterator[str]:
    """In sentences. The copy is opened with `options`."""
    try:
        opened = locate(copy, dataset.kind, review=False, **options).load("skip", False, runner)
    except ValueError as error:
        yield f"The copy does not open as its source does. {error}"
        return
    kept = {
        split: corpus.take(np.delete(np.arange(len(corpus)), dataset.excluded.get(split, [])))
        for split, corpus in dataset.rows.items()
    }
    ours, theirs = ({s: c for s, c in each.items() if len(c)} for each in (kept, opened.rows))
    if list(ours) != list(theirs):
        yield f"The copy opens with the splits {listed(list(theirs)) or 'empty'}, not {listed(list(ours))}."
    for old, new in zip(ours.values(), theirs.values(), strict=True) if len(ours) == len(theirs) else ():
        shared = min(len(old), len(new))
        row = int(np.append(_hashes(old)[:shared] != _hashes(new)[:shared], True).argmax())
        if row < max(len(old), len(new)):
            yield (
                "Opened with the same options, the copy is read differently from {}:{} on, since what is "
                "guessed of a file depends on its rows. Name its header, delimiter, columns or tokenizer."
            ).format(*new.place(min(row, len(new) - 1)))


def _hashes(corpus: Corpus) -> HashArray:
    """Of the source's rows and their tokens, but not of ids: a built vocabulary is built afresh."""
    assert corpus.origin.hashes is not None
    hashes = corpus.origin.hashes
    for name in spelled_fields(corpus):
        hashes = mix(hashes * np.uint64(3) + corpus.fields[name].hashes)
    if corpus.label is None or not corpus.classes:
        return corpus.with_label_hashes(hashes)
    # By name, since a class that has lost its last row is no class of the copy.
    names = np.append(hash_texts(pa.array(corpus.classes, TEXT)), np.uint64(0))
    return mix(hashes * np.uint64(3) + names[np.where(corpus.unlabelled, -1, corpus.label)])
