"""Giving rows the names that a decision keeps. It reads only those rows, their twins and their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from loaders.core import Corpus
from loaders.core.arrays import HashArray, IntArray, combined, is_among
from loaders.core.decisions import Decision, RowName
from loaders.core.field import hash_bytes, hash_tokens
from loaders.core.finding import WHOLE_ROW, Place
from loaders.formats.values import Block
from loaders.io.tasks import collector_paused
from loaders.kinds.correcting import for_reader
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows, column_of, source_rows
from loaders.review.keys import cell_hashes, hash_chosen, hashes_at, read_columns
from loaders.review.match import Groups
from loaders.review.rows import NONE, RowIndex, find_sorted


class Deliveries(dict[str, tuple[int, int]]):
    """`RowName.delivery` by file, worked out when it is first asked for."""

    def __init__(self, index: RowIndex) -> None:
        self._index, self._sums = index, dict[tuple[str, ...], int]()

    def __missing__(self, file: str) -> tuple[int, int]:
        index, splits = self._index, self._index.homes[file]
        if splits not in self._sums:
            self._sums[splits] = sum(map(index.checksum, splits)) % 2**64
        own = index.rows_of(file)
        lines = index.keys[own].astype("<u4")
        digest = hash_bytes(index.sources[own].data) ^ hash_bytes(lines.data)
        self[file] = digest, self._sums[splits]
        return self[file]


@collector_paused()
def named(index: RowIndex, decisions: Sequence[tuple[Decision, Place]]) -> list[Decision]:
    """The decisions, each with the name and the first words of the row at its place."""
    index, found = index.delivered, dict[int, Decision]()
    formats = source_of(index.dataset).by_name
    rows = index.find([place for _, place in decisions])
    read = {file: read_columns(index.dataset, formats[file]) for file in {file for _, (file, _) in decisions}}
    # Decisions on equal rows are matched together, so they all count the columns that any of them corrects.
    corrected = defaultdict[int, set[str]](set)
    for (d, _), source in zip(decisions, index.sources[rows].tolist(), strict=True):
        if d.changes:
            corrected[source].update(
                column_of(name, index.dataset) for name, _ in d.changes if name != WHOLE_ROW
            )
    groups = defaultdict[tuple[str, tuple[str, ...]], list[int]](list)
    for at, ((_, place), source) in enumerate(zip(decisions, index.sources[rows].tolist(), strict=True)):
        columns = read[place[0]]
        if source in corrected:
            columns += tuple(
                sorted(n for n in corrected[source] if not any(f"{n}.".startswith(f"{c}.") for c in columns))
            )
        groups[index.split_at(place), columns].append(at)
    deliveries, partners = Deliveries(index), {file: index.partner(file) for file in read}
    checksums = tuple(sorted(map(index.checksum, index.spans)))
    for (split, columns), own in groups.items():
        names = _names(index, split, rows[own], columns)
        changes = _changes(
            index, {decisions[at][1]: decisions[at][0] for at in own if decisions[at][0].changes}, columns
        )
        for at, name, text in zip(own, names, index.previews(rows[own]), strict=True):
            d, (file, line) = decisions[at]
            was, becomes = changes[file, line] if d.changes else (0, 0)
            row = RowName._make((*name, was, becomes, columns, deliveries[file], checksums))
            found[at] = d._replace(file=file, line=line, row=row, text=text, partner=partners[file])
    return [found[at] for at in range(len(decisions))]


def twins(index: RowIndex, split: str, rows: IntArray) -> IntArray:
    """These rows of a split, and all others that may have their values: those with the same tokens."""
    span, corpus = index.spans[split], index.rows[split]
    indices, own = index.indices[span], index.indices[rows]
    sound = np.flatnonzero(indices != NONE) if len(indices) > len(corpus) else indices
    alike = sound[_same_tokens(corpus, own[own != NONE])]
    if NONE in own:
        spelled = is_among(index.sources[span], index.sources[rows[own == NONE]])
        alike = np.union1d(alike, np.flatnonzero(spelled))
    return np.asarray(alike + span.start)


def old_texts(block: Block, changed: Sequence[str]) -> HashArray:
    """`RowName.was` of each row, for a correction of these columns."""
    return hash_chosen(cell_hashes(block), sorted(changed), len(block.lines))


def _same_tokens(corpus: Corpus, rows: IntArray) -> IntArray:
    """Lengths rule out most rows, and cost no pass over the tokens."""
    found = np.arange(len(corpus))
    for field in corpus.fields.values():
        lengths = field.lengths if len(found) == len(corpus) else field.lengths[found]
        found = found[np.isin(lengths, field.lengths[rows])]
    for field in corpus.fields.values():
        if field.is_tokens and len(found) > len(rows):
            hashes = hash_tokens(field.take(found), None)
            found = found[is_among(hashes, hashes[found.searchsorted(rows)])]
    return found


def _names(index: RowIndex, split: str, rows: IntArray, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """Each row's `RowName`, up to `copy`."""
    span, alike = index.spans[split], twins(index, split, rows)
    around = np.concatenate([rows - 1, rows + 1])
    read = np.union1d(alike, around[(span.start <= around) & (around < span.stop)])
    hashes = hashes_at(index, read, columns, source_rows(index.dataset))
    own, others = hashes.take(read.searchsorted(rows)), hashes.take(read.searchsorted(alike))
    before, after = (find_sorted(read, rows + step) for step in (-1, 1))
    chosen, ids = (np.append(each, np.uint64(0)) for each in (hashes.chosen, hashes.ids))
    neighbours = chosen[before], chosen[after], ids[np.where(after == NONE, before, after)]
    levels = [(each.values, combined(each.ids, each.chosen), each.chosen) for each in (others, own)]
    copies = [Groups(every).find(sought)[1].tolist() for every, sought in zip(*levels, strict=True)]
    groups, numbers = Groups(others.chosen), np.zeros(len(alike), np.int64)
    numbers[groups.order] = groups.ranks + 1
    parts = (
        own.values,
        own.ids,
        own.chosen,
        *neighbours,
        index.sources[rows],
        own.spaced * (own.spaced != own.chosen),
    )
    lists = [part.tolist() for part in parts]
    return list(
        zip(*lists, zip(*copies, strict=True), numbers[alike.searchsorted(rows)].tolist(), strict=True)
    )


def _changes(
    index: RowIndex, made: Mapping[Place, Decision], columns: Sequence[str]
) -> dict[Place, tuple[int, int]]:
    """`was` and `becomes` of each correction."""
    if not made:
        return {}
    source, was = source_of(index.dataset), dict[Place, int]()
    groups = defaultdict[tuple[str, ...], list[Place]](list)
    for place, d in made.items():
        groups[tuple(column_of(name, index.dataset) for name, _ in d.changes)].append(place)
    for changed, places in groups.items():
        for block in SourceRows(source).blocks(places):
            hashes = old_texts(block, changed).tolist()
            was |= {(block.file, line): each for line, each in zip(block.lines.tolist(), hashes, strict=True)}
    texts = {place: for_reader(source.by_name[place[0]], dict(d.changes)) for place, d in made.items()}
    becomes = hashes_at(index, index.find(list(made)), columns, SourceRows(source, texts)).chosen.tolist()
    return {place: (was.get(place, 0), each) for place, each in zip(made, becomes, strict=True)}
