"""Decisions of formats 1 to 3, which know a row by how its file spells it, and by its tokens.

They are matched like any other, by those hashes. The next change to their review gives them today's names.
Early decisions of format 4 have today's names, but the checksum of only their own split.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.arrays import HashArray, is_among
from loaders.core.decisions import Decision, FormerName, RowName
from loaders.core.field import hash_bytes
from loaders.formats.columnar import Columnar
from loaders.formats.rows import Selected
from loaders.kinds.manifests import LENGTH_UNITS, RATE_COLUMNS, meta_columns, plain_column, unit_of
from loaders.kinds.registry import kind_of
from loaders.kinds.source import source_of
from loaders.kinds.utterances import audio
from loaders.review.keys import Hashes, id_column
from loaders.review.rows import NONE, PREVIEW, RowIndex


class Checksums:
    """What a review's other decisions tell of the splits, for one that has no `RowName.splits`.

    A checksum counts only if it is from a time when that decision's row was still in its split.
    A later one may include the row, rewritten.
    """

    def __init__(self, decisions: Sequence[Decision]) -> None:
        names = [(d.row, d.date) for d in decisions if isinstance(d.row, RowName) and d.row.columns]
        self._complete = {name.splits for name, _ in names if name.splits}
        self._dated = {(date, name.delivery[1]) for name, date in names if date and not name.splits}
        self._known: dict[tuple[str, int], tuple[int, ...]] = {}

    def name_of(self, d: Decision) -> RowName:
        assert isinstance(d.row, RowName)
        if d.row.splits:
            return d.row
        own = d.row.delivery[1]
        if (d.date, own) not in self._known:
            earlier = {checksum for date, checksum in self._dated if date <= d.date}
            alongside = (splits for splits in self._complete if own in splits)
            self._known[d.date, own] = tuple(sorted(earlier.union(*alongside)))
        return d.row._replace(splits=self._known[d.date, own])


def as_current(
    index: RowIndex, decisions: Sequence[Decision], files: Mapping[str, str]
) -> tuple[Hashes, list[RowName], list[int]]:
    """The rows' hashes as those formats had them, each decision's name in such hashes, and its row if sure.

    `files` gives the one that stands for each decision's.
    """
    olds = [d.row for d in decisions if isinstance(d.row, FormerName)]
    homes = [index.files.get(files[d.file], NONE) for d in decisions]
    by_source = [(old.source, old.source_copy, old.source_copies) for old in olds]
    pins = _in_their_files(index, index.sources, homes, by_source)
    if NONE in pins:
        for sources in _as_tables(index):
            pins = _first_found(pins, _in_their_files(index, sources, homes, by_source))
    spelled = _present(index.sources, (value for old in olds for value in (old.source, old.neighbour)))
    edited = [pin == NONE and old.source not in spelled for pin, old in zip(pins, olds, strict=True)]
    tokens, nothing = token_hashes(index) if any(edited) else None, np.zeros(len(index), np.uint64)
    if tokens is not None:
        by_tokens = [(0 if old.source else old.content, old.copy, old.copies) for old in olds]
        pins = _first_found(pins, _in_their_files(index, tokens, homes, by_tokens))
    has_ids, is_aligned = id_column(index.dataset) is not None, kind_of(index.dataset).is_aligned
    names, letters = [], {}
    for at, (d, old) in enumerate(zip(decisions, olds, strict=True)):
        # If only this row has changed, one with its tokens may have another id. And what the tokens do not
        # show, such as a tone, may be the very thing that a correction was for.
        is_alone = old.neighbour in spelled
        by_tokens_too = (
            edited[at] and not (is_alone and has_ids) and not (d.changes and (is_alone or is_aligned))
        )
        count = max(old.split_copies, old.copies - old.source_copies + old.split_copies)
        copies, copy = (old.split_copies, count, count), old.copy if edited[at] else old.source_copy
        names.append(
            RowName(old.source, 0, old.content if by_tokens_too else 0, *old.around, copies=copies, copy=copy)
        )
        if by_tokens_too and pins[at] == NONE and old.letters and not d.changes:
            letters[at] = files[d.file], d.line
    if tokens is not None and letters:
        known = _present(tokens, (olds[at].content for at in letters))
        places = list(letters.values())
        for at, row, text in zip(letters, index.find(places).tolist(), index.texts(places), strict=True):
            if olds[at].content not in known and olds[at].letters == hash_bytes(
                "".join(text.split()).encode()
            ):
                pins[at] = row
    return (
        Hashes(index.keys, index.sources, nothing, nothing if tokens is None else tokens, nothing),
        names,
        pins,
    )


def token_hashes(index: RowIndex) -> HashArray:
    """`FormerName.content` of each row."""
    sound = [corpus.hashes for corpus in index.rows.values()]
    return index.with_rejected(sound, list(map(index.words, index.errors))).view(np.uint64)


def takes_copies(d: Decision, file: str) -> bool:
    """Whether a further copy of its row in this file is surely one that the reviewer had not seen."""
    return not isinstance(d.row, FormerName) or bool(d.row.source and (d.row.neighbour or file == d.file))


def was_accepted(d: Decision, warning: Finding, acceptances: Collection[str]) -> bool:
    """Whether a lapse was settled when it was only a warning. `acceptances` say how their messages began."""
    return isinstance(d.row, FormerName) and any(
        begun == warning.message[:PREVIEW] or (begun.startswith("The review has") and d.file[:30] in begun)
        for begun in acceptances
    )


def _present(hashes: HashArray, sought: Iterable[int]) -> set[int]:
    return set(hashes[is_among(hashes, np.fromiter(sought, np.uint64))].tolist()) - {0}


def _first_found(rows: Sequence[int], others: Sequence[int]) -> list[int]:
    return [other if row == NONE else row for row, other in zip(rows, others, strict=True)]


def _in_their_files(
    index: RowIndex, hashes: HashArray, files: Sequence[int], names: Sequence[tuple[int, int, int]]
) -> list[int]:
    """The numbered copy of each hash, if its file has as many as it had."""
    rows = np.flatnonzero(is_among(hashes, np.array([name[0] for name in names], np.uint64)))
    rows = rows[index.keys[rows].argsort()]
    copies = defaultdict[tuple[int, int], list[int]](list)
    for row, (file, _), value in zip(rows.tolist(), index.places(rows), hashes[rows].tolist(), strict=True):
        copies[index.files[file], value].append(row)
    return [
        own[copy - 1] if value and 1 <= copy <= count == len(own := copies.get((file, value), [])) else NONE
        for file, (value, copy, count) in zip(files, names, strict=True)
    ]


def _as_tables(index: RowIndex) -> Iterator[HashArray]:
    """A row of Parquet or Arrow was known by the columns that were read. Speech and chats were tables."""
    dataset: Dataset = index.dataset
    source = source_of(dataset)
    spec = source.spec
    if not all(isinstance(form, Columnar) for form in spec.formats):
        return
    fields = [name for name, role in spec.columns.items() if role == "field"]
    ways: Iterable[Sequence[str]] = ()
    if all(map(audio, dataset.rows.values())):
        ways = _manifest_columns(spec.columns, fields)
    elif any(isinstance(form, Columnar) and form.nested for form in spec.formats):
        ways = dict.fromkeys([tuple(fields), *combinations(fields, 2)])
    for names in ways:
        hashes = np.zeros(len(index), np.uint64)
        with source.formats() as formats:
            for file in filter(index.files.__contains__, formats):
                form, span = formats[file], index.rows_of(file)
                assert isinstance(form, Columnar)
                select = {name: Selected(name, "other") for name in names if name in form.sample()}
                if not select:
                    continue
                narrow = replace(form, select=select, known=None, nested=False)
                every = np.concatenate(
                    [hashes[:0], *(narrow.parse(chunk).hashes() for chunk in narrow.chunks())]
                )
                hashes[span] = every[[line - 1 for _, line in index.places(np.arange(len(index))[span])]]
        yield hashes


def _manifest_columns(columns: Collection[str], fields: Collection[str]) -> Iterator[list[str]]:
    """Its length with what names the utterance; or, without a length, its transcript."""
    plain = {plain_column(name): name for name in columns}
    if length := next((plain[name] for name in LENGTH_UNITS if name in plain), None):
        rates = [name for name in RATE_COLUMNS if name in columns and unit_of(length) == "samples"]
        yield [*meta_columns(columns).values(), length, *rates[:1]]
    else:
        yield from ([name] for name in fields)
