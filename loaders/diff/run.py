"""`diff`: open two deliveries alike, and pair their rows."""

from __future__ import annotations

import filecmp
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import IntArray, is_among
from loaders.core.spelling import count_of, listed, visible
from loaders.diff.columns import row_keys, split_names, with_shared_columns
from loaders.diff.delivery import ID, Delivery, container_of, read_delivery, without_source
from loaders.diff.edits import pair_edited
from loaders.diff.result import SORTS, Changes, Diff
from loaders.io.access import file_in
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Progress, Runner, release_memory
from loaders.kinds.source import Source
from loaders.loading import load
from loaders.review.match import Pairing, match
from loaders.review.rows import NONE, RowIndex

Given = Dataset | str | os.PathLike[str]
#: Opens a delivery as the given kind, or as whichever it is.
Opener = Callable[[str | None], Dataset]


@store_faults_as_errors()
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
    release_memory()
    runner = Runner(workers, scheduler, progress)
    across = container_of(old) != container_of(new)
    before, now = (read_delivery(dataset, across, runner) for dataset in (old, new))
    notes = [*_unread("old", before), *_unread("new", now), *_other_files(before, now)]
    if before.stale or now.stale or bool(before.encoded) != bool(now.encoded):
        before, now = without_source(before), without_source(now)
        notes.append("Rows are compared by their tokens, so spacing and other columns do not count.")
    before, now, more = with_shared_columns(before, now)

    renamed = split_names(before.split_names, now.split_names)
    old_names: dict[str, str | None] = dict.fromkeys(now.split_names)
    old_names.update({name: was for was, name in renamed.items()})
    numbers = np.array([list(old_names).index(name) for name in renamed.values()], np.int32)
    sources = (each.source for each in (old, new) if isinstance(each.source, Source))
    apart = {each.spec.split_by.column for each in sources if each.spec.split_by}
    pairing = Pairing(
        row_keys(before, old, numbers[before.index.splits], apart),
        row_keys(now, new, now.index.splits, apart),
    )
    release_memory()
    partners = match(*pairing.sides)
    pairing.link(np.flatnonzero(partners != NONE), partners[partners != NONE])
    _pair_corrected(old, before, now, pairing)
    before, now = (each.holding(_unsettled(pairing, at)) for at, each in enumerate((before, now)))
    pair_edited(pairing, (before, now), runner)
    rows, partners = _changes(before, now, pairing), pairing.partners[0]
    return Diff(old, new, rows, ID in now.columns, (*notes, *more), old_names, partners, runner)


def open_alike(old: Opener, new: Opener) -> tuple[Dataset, Dataset]:
    """Both as one kind, if they can be: pairs are translation in a TSV, but a table in Parquet."""
    first = old(None)
    release_memory()
    second = new(None)
    if first.kind != second.kind:
        for kind in (first.kind, second.kind):
            with suppress(ValueError):
                pair = (first, new(kind)) if kind == first.kind else (old(kind), second)
                if len({(each.kind, *next(iter(each.values())).fields) for each in pair}) == 1:
                    return pair
    return first, second


def _pair_corrected(old: Dataset, before: Delivery, now: Delivery, pairing: Pairing) -> None:
    """A row that now has its correction's text is the same row, however unlike it has become."""
    excluded = {place for d, place in old.decisions if d.action == "exclude"}
    if not (places := [place for place in old.corrections if place not in excluded]):
        return
    corrected, free = RowIndex(old), pairing.free(1)
    rows, hashes = (
        before.index.find(places),
        np.append(corrected.sources, np.uint64(0))[corrected.find(places)],
    )
    copies = defaultdict[int, list[int]](list)
    for row in free[is_among(now.index.sources[free], hashes)][::-1].tolist():
        copies[int(now.index.sources[row])].append(row)
    for row, value in zip(rows.tolist(), hashes.tolist(), strict=True):
        if row != NONE and pairing.partners[0][row] == NONE and copies[value]:
            pairing.link(np.array([row]), np.array([copies[value].pop()]))


def _unsettled(pairing: Pairing, at: int) -> IntArray:
    """The rows of one side that are not the same, and in the same split, on the other."""
    own, other, partners = pairing.sides[at], pairing.sides[1 - at], pairing.partners[at]
    if not len(other):
        return np.arange(len(own))
    return np.flatnonzero(
        (partners == NONE) | (own.values != other.values[partners]) | (own.splits != other.splits[partners])
    )


def _unread(word: str, delivery: Delivery) -> Iterator[str]:
    if delivery.stale:
        yield f"The files of the {word} delivery have changed since it was loaded."
    for at, (split, corpus) in enumerate(delivery.dataset.rows.items()):
        known = np.count_nonzero((delivery.index.splits == at) & (delivery.index.indices == NONE))
        if (lost := sum(corpus.ledger.rejected.values()) - int(known)) > 0:
            rows = f"{count_of(lost, 'row')} of {visible(split)}"
            yield f"In the {word} delivery, {rows} cannot be read at all, and so count as absent. Check it."


def _other_files(old: Delivery, new: Delivery) -> Iterator[str]:
    """Such as a vocabulary or a knowledge base."""
    names = sorted(set(old.dataset.files) & set(new.dataset.files) - {*old.index.files, *new.index.files})
    with suppress(OSError):
        paths = {name: [file_in(each.dataset.root, name) for each in (old, new)] for name in names}
        if differing := [name for name, (a, b) in paths.items() if not filecmp.cmp(a, b, shallow=False)]:
            yield f"Beside the files of rows, these differ too: {listed(differing)}."


def _changes(before: Delivery, now: Delivery, pairing: Pairing) -> Changes:
    (first, second), partners, added = pairing.sides, pairing.partners[0], pairing.free(1)
    old = np.concatenate([before.held, np.full(len(added), NONE)])
    new = np.concatenate([partners[before.held], added])
    paired = np.flatnonzero((old != NONE) & (new != NONE))
    differing = {name: np.zeros(len(old), np.int8) for name in before.columns if name != ID}
    for name, differs in differing.items():
        differs[paired] = before.columns[name].hashes[old[paired]] != now.columns[name].hashes[new[paired]]
    sorts = np.where(old == NONE, SORTS.index("added"), np.where(new == NONE, SORTS.index("removed"), NONE))
    sorts[sum(differing.values()) > 0] = SORTS.index("changed")
    moved = paired[first.splits[old[paired]] != second.splits[new[paired]]]
    sorts[moved] = SORTS.index("moved")

    # A removed row stands after the last row before it that stayed.
    stayed = np.delete(
        np.arange(len(before)), old[(old != NONE) & ((new == NONE) | (sorts == SORTS.index("moved")))]
    )
    last = np.append(stayed, NONE)[stayed.searchsorted(old) - 1]
    places = np.where(new == NONE, np.append(partners, NONE)[last], new)
    splits = np.where(new == NONE, np.append(first.splits, NONE)[old], np.append(second.splits, NONE)[new])
    shown = np.flatnonzero(sorts != NONE)
    shown = shown[np.lexsort((new[shown] == NONE, places[shown], splits[shown]))]
    return Changes(
        (_without_hashes(before), _without_hashes(now)), np.column_stack([old, new]), sorts, differing
    ).take(shown)


def _without_hashes(delivery: Delivery) -> Delivery:
    """They have done their work, and are most of its memory."""
    return replace(delivery, columns={}, numbers=None)
