"""`diff`: open two deliveries alike, and pair their rows."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Dataset
from loaders.core.arrays import IntArray
from loaders.core.spelling import count_of, listed, visible
from loaders.diff.columns import sides_of, split_names, with_shared_columns
from loaders.diff.delivery import ID, Delivery, read_delivery, without_source
from loaders.diff.pairing import NONE, Pairing, Side
from loaders.diff.result import SORTS, Changes, Diff
from loaders.io.access import file_in
from loaders.io.tasks import Progress, Runner
from loaders.loading import load
from loaders.review.matching import Matcher

Given = Dataset | str | os.PathLike[str]
#: Opens a delivery as the given kind, or as whichever it is.
Opener = Callable[[str | None], Dataset]


def diff(
    old: Given,
    new: Given,
    kind: str | None = None,
    *,
    cache: bool = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Diff:
    """What changed between two deliveries of a corpus, each a `Dataset` or a path.

    Their own rows are compared, rejected ones too, and not what their reviews leave. A path is opened with
    `kind` and `options`. The other keywords are as for `load`.
    """
    where: dict[str, Any] = {"cache": cache, "workers": workers, "scheduler": scheduler, "progress": progress}

    def opened(given: Given, other: str | None) -> Dataset:
        return given if isinstance(given, Dataset) else load(given, kind or other, "skip", **where, **options)

    old, new = open_alike(partial(opened, old), partial(opened, new))
    runner = Runner(workers, scheduler, progress)
    before, now = (read_delivery(dataset, runner) for dataset in (old, new))
    notes = [*_unread("old", before), *_unread("new", now), *_other_files(before, now)]
    if before.stale or now.stale or bool(before.encoded) != bool(now.encoded):
        before, now = without_source(before), without_source(now)
        notes.append("Rows are compared by their tokens, so spacing and other columns do not count.")
    before, now, more = with_shared_columns(before, now)

    renamed = split_names(before.split_names, now.split_names)
    old_names: dict[str, str | None] = dict.fromkeys(now.split_names)
    old_names.update({name: was for was, name in renamed.items()})
    numbers = np.array([list(old_names).index(name) for name in renamed.values()], np.int64)
    sides = sides_of(before, now, (numbers[before.splits], now.splits))
    partners = Pairing(sides[0], sides[1], runner).run()
    _pair_corrected(old, new, before, now, partners)
    rows = _changes(before, now, sides, partners)
    return Diff(old, new, rows, ID in now.columns, (*notes, *more), old_names, partners, runner)


def open_alike(old: Opener, new: Opener) -> tuple[Dataset, Dataset]:
    """Both as one kind, if they can be: pairs are translation in a TSV, but a table in Parquet."""
    first, second = old(None), new(None)
    if first.kind != second.kind:
        for kind in (first.kind, second.kind):
            with suppress(ValueError):
                pair = (first, new(kind)) if kind == first.kind else (old(kind), second)
                if len({(each.kind, *next(iter(each.values())).fields) for each in pair}) == 1:
                    return pair
    return first, second


def _pair_corrected(old: Dataset, new: Dataset, before: Delivery, now: Delivery, partners: IntArray) -> None:
    """A row that now has its correction's text is the same row, however unlike it has become."""
    rows = before.find(places := list(old.corrections))
    if not (lone := [at for at, row in enumerate(rows) if row != NONE and partners[row] == NONE]):
        return
    hashes = Matcher(replace(old, uncorrected=None)).sources([places[at] for at in lone])
    twins, taken = Matcher(new).twins(hashes, "source"), set(partners.tolist())
    for row, value in zip(rows[lone], hashes, strict=True):
        copies = [(file, line) for file, lines in twins.get(value, {}).items() for line in lines]
        partners[row] = next((each for each in now.find(copies).tolist() if each not in taken), NONE)
        taken.add(partners[row])


def _unread(word: str, delivery: Delivery) -> Iterator[str]:
    if delivery.stale:
        yield f"The files of the {word} delivery have changed since it was loaded."
    for at, (split, corpus) in enumerate(delivery.dataset.rows.items()):
        known = np.count_nonzero((delivery.splits == at) & (delivery.indices < 0))
        if (lost := sum(corpus.ledger.rejected.values()) - int(known)) > 0:
            rows = f"{count_of(lost, 'row')} of {visible(split)}"
            yield f"In the {word} delivery, {rows} cannot be read at all, and so count as absent. Check it."


def _other_files(old: Delivery, new: Delivery) -> Iterator[str]:
    """Such as a vocabulary or a knowledge base."""
    names = sorted(set(old.dataset.files) & set(new.dataset.files) - {*old.files, *new.files})
    with suppress(OSError):
        paths = {name: [file_in(each.dataset.root, name) for each in (old, new)] for name in names}
        if differing := [name for name, (a, b) in paths.items() if not filecmp.cmp(a, b, shallow=False)]:
            yield f"Beside the files of rows, these differ too: {listed(differing)}."


def _changes(before: Delivery, now: Delivery, sides: list[Side], partners: IntArray) -> Changes:
    added = np.flatnonzero(~np.isin(np.arange(len(now)), partners))
    old = np.concatenate([np.arange(len(before)), np.full(len(added), NONE)])
    new = np.concatenate([partners, added])
    paired = np.flatnonzero((old != NONE) & (new != NONE))
    differing = {name: np.zeros(len(old), np.int8) for name in sides[0].hashes}
    for name, differs in differing.items():
        differs[paired] = sides[0].hashes[name][paired] != sides[1].hashes[name][new[paired]]
    sorts = np.where(old == NONE, SORTS.index("added"), np.where(new == NONE, SORTS.index("removed"), NONE))
    sorts[sum(differing.values()) > 0] = SORTS.index("changed")
    sorts[paired[sides[0].splits[paired] != sides[1].splits[new[paired]]]] = SORTS.index("moved")

    # A removed row stands after the last row before it that stayed.
    stayed = np.maximum.accumulate(np.where((new != NONE) & (sorts != SORTS.index("moved")), old, NONE))
    places = np.where(new == NONE, np.append(partners, NONE)[stayed], new)
    splits = np.where(new == NONE, np.append(sides[0].splits, NONE)[old], np.append(now.splits, NONE)[new])
    shown = np.flatnonzero(sorts != NONE)
    shown = shown[np.lexsort((new[shown] == NONE, places[shown], splits[shown]))]
    deliveries = _keeping(before, old[shown]), _keeping(now, new[shown])
    return Changes(deliveries, np.column_stack([old, new]), sorts, differing).take(shown)


def _keeping(delivery: Delivery, rows: IntArray) -> Delivery:
    """Without the text of all other rows, which is most of its memory."""
    kept = np.zeros(len(delivery) + 1, bool)
    kept[rows] = True
    picked = pa.array(np.arange(len(delivery)), mask=~kept[:-1])
    return replace(delivery, columns={name: each.take(picked) for name, each in delivery.columns.items()})
