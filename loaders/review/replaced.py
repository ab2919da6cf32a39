"""Cells that still hold a text which the reviewer has replaced by hand, as to redact it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.arrays import IntArray
from loaders.core.field import hash_bytes
from loaders.core.finding import WHOLE_ROW, Place
from loaders.core.spelling import listed, quote
from loaders.formats.values import Block
from loaders.io.tasks import Runner
from loaders.kinds.correcting import corrections_stamp, for_reader
from loaders.kinds.pairs import sides_of
from loaders.kinds.registry import KINDS
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows, source_rows
from loaders.review.keys import read_columns
from loaders.review.mending import has_number_or_address, is_respelled, is_retranslated, letters
from loaders.review.rows import RowIndex
from loaders.review.substrings import Substrings

UNCORRECTED = "uncorrected-copy"

_SHORTEST, _SHORTEST_NUMBER = 20, 8  # bytes of a text that is sought in other rows
_SHORTEST_PASSAGE, _SHORTEST_CELL = 10, 4  # bytes of letters and digits, for a row's own columns
_ALIKE = 0.6
_SPACES = re.compile(r"[\0- ]+")


@dataclass(frozen=True)
class Replaced:
    """One text of a corrected row, before and after, with single spaces between its words."""

    place: Place
    old: str
    new: str
    #: If it was a wrong translation, the pair's other side. The old text is wrong only beside that.
    beside: str = ""


def uncorrected_copies(dataset: Dataset, runner: Runner) -> Sequence[Finding]:
    """One error for a row, in any split. Its `pattern` names the columns.

    It has a `field` only if the model gets one of them.
    """
    if not (places := _corrected_by_hand(dataset)):
        return ()
    source, sides = source_of(dataset), sides_of(dataset)

    def search(_: object) -> tuple[Finding, ...]:
        return tuple(_copies(dataset, _replaced_texts(dataset, places, sides), runner))

    chosen = hash_bytes(ascii((places, sides)).encode())
    stamp = f"{source.stamp}-{corrections_stamp(dataset.corrections)}-{chosen}"
    return source.keep("copies of replaced texts", stamp, search)


def _corrected_by_hand(dataset: Dataset) -> list[Place]:
    """Without a kind's own remedies: a copy of such a text has that finding too, or is sound."""
    if not dataset.corrections:
        return []
    remedies = KINDS[dataset.kind].remedies
    return [
        place
        for d, place in dataset.decisions
        if place
        and place in dataset.corrections
        and d.changes
        and not (d.code and set(d.code.split()) <= set(remedies))
    ]


def _replaced_texts(dataset: Dataset, places: Sequence[Place], sides: Sequence[str]) -> list[Replaced]:
    """Without those that were only mended."""
    source, found = source_of(dataset), []
    names = {name for place in places for name in dataset.corrections[place]}
    for place, olds in SourceRows(source).texts(places, {*names, *sides}).items():
        news = dataset.corrections[place]
        own_names = source.by_name[place[0]].own_names
        unchanged = [_spaced(olds.get(side, "")) for side in sides if side not in news]
        for name in news:
            if name == WHOLE_ROW or source.spec.columns.get(own_names.get(name, name)) == "label":
                continue
            old, new = _spaced(olds.get(name, "")), _spaced(news[name])
            if _is_kept(old, news.values()) or is_respelled(old, new):
                continue
            other_side = unchanged[0] if name in sides and unchanged else ""
            was_mistranslated = bool(other_side) and is_retranslated(old, new, other_side)
            found.append(Replaced(place, old, new, other_side if was_mistranslated else ""))
    return found


def _is_kept(old: str, news: Iterable[str]) -> bool:
    """Nothing is taken out by adding words, mending characters or swapping two sides."""
    spellings, kept = [old], list(map(letters, news))
    if not old.isascii():
        from ftfy import fix_encoding

        spellings.append(fix_encoding(old))
    return any(letters(each) in text for each in spellings for text in kept)


def _copies(dataset: Dataset, replaced: Sequence[Replaced], runner: Runner) -> Iterator[Finding]:
    if not replaced:
        return
    index, source = RowIndex(dataset), source_of(dataset)
    by_place = defaultdict[Place, list[Replaced]](list)
    for each in replaced:
        by_place[each.place].append(each)
    telling = [each for each in replaced if _is_telling(each.old)]
    texts = sorted({each.old for each in telling})
    sought = Substrings(texts)
    places = [*dataset.corrections, *_places_with(dataset, texts, runner)]
    for block in source_rows(dataset).blocks(places):
        read = read_columns(dataset, source.by_name[block.file])
        suspects = set(_lines_with(sought, block).tolist())
        columns = {name: column.to_pylist() for name, column in block.columns.items()}
        for at, line in enumerate(block.lines.tolist()):
            place, held = (block.file, line), dict[str, Place]()
            cells = {column: _spaced(values[at] or "") for column, values in columns.items()}
            served = {c for c in cells if any(f"{c}.".startswith(f"{name}.") for name in read)}
            for column, cell in cells.items():
                if any(_repeats(cell, each, column in served) for each in by_place.get(place, ())):
                    held[column] = place
                elif line in suspects and (first := _first_in(cell, cells.values(), telling, place)):
                    held[column] = first
            if held and place not in index.rejected:
                finding = _finding(index, place, held, [column for column in held if column in served])
                attributes = _attributes_with(index, place, [cells[column] for column in held])
                yield replace(finding, columns=(*held, *attributes))


def _attributes_with(index: RowIndex, place: Place, cells: Sequence[str]) -> list[str]:
    """Those of a row that hold one of its cells. A reader has its own names for them, such as `speaker`."""
    if (row := index.row(place)) is None:
        return []
    values = {name: column[row[1]].as_py() for name, column in index.rows[row[0]].attributes.items()}
    return [name for name, value in values.items() if any(cell in _spaced(str(value)) for cell in cells)]


def _is_telling(text: str) -> bool:
    """Whether another row would not hold it by chance."""
    if len(text.encode(errors="replace")) >= _SHORTEST:
        return True
    return len(text.replace(" ", "")) >= _SHORTEST_NUMBER and has_number_or_address(text)


def _repeats(cell: str, replaced: Replaced, is_read: bool) -> bool:
    """Whether a cell of the corrected row itself holds the old text, or a passage that was taken out."""
    from rapidfuzz.distance import Indel

    old, new, own = replaced.old, replaced.new, letters(cell)
    if is_read:
        # A translation that was a copy of its source is written anew, and the source is as it should be.
        is_rewritten = 2 * len(new) >= len(old) and Indel.normalized_similarity(old, new) < _ALIKE
        if cell == new or (cell == old and is_rewritten):
            return False
    if own == letters(old):
        return len(own.encode()) >= _SHORTEST_CELL
    passages = [old]
    if not is_read:
        words = old.split()
        edits = Indel.opcodes(words, new.split())
        passages += ["".join(words[each.src_start : each.src_end]) for each in edits if each.tag != "equal"]
    return any(
        len(passage.encode()) >= _SHORTEST_PASSAGE and passage in own and passage not in letters(new)
        for passage in map(letters, passages)
    )


def _first_in(cell: str, row: Collection[str], replaced: Iterable[Replaced], own: Place) -> Place | None:
    """Where the first of these texts that a cell of `row` holds was replaced, if that is another row."""
    for each in replaced:
        if each.place != own and _holds(cell, each.old):
            # A sentence that was left untranslated is sound where it stands on one side only.
            needed = 2 if each.beside == each.old else 1
            if not each.beside or sum(_holds(other, each.beside) for other in row) >= needed:
                return each.place
    return None


def _holds(cell: str, text: str) -> bool:
    """By whole words: "room 12" does not hold "room 1"."""
    return text in cell and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])", cell))


def _spaced(text: str) -> str:
    return _SPACES.sub(" ", text).strip(" ")


def _lines_with(sought: Substrings, block: Block) -> IntArray:
    found = np.zeros(len(block.lines), bool)
    for column in block.columns.values():
        found |= sought.may_be_in(column)
    return block.lines[found]


def _places_in(sought: Substrings, block: Block) -> list[Place]:
    return [(block.file, line) for line in _lines_with(sought, block).tolist()]


def _places_with(dataset: Dataset, texts: Sequence[str], runner: Runner) -> list[Place]:
    """Of the rows as they were delivered. The cache keeps them until other texts are sought."""
    if not texts:
        return []
    source = source_of(dataset)
    files = list(source.by_name)

    def search(_: object) -> IntArray:
        parts = SourceRows(source).scan(
            partial(_places_in, Substrings(texts)), runner, "Looking for replaced texts"
        )
        numbers = {file: at for at, file in enumerate(files)}
        return np.array([(numbers[file], line) for part in parts for file, line in part], np.int64).ravel()

    stamp = f"{source.stamp}-{hash_bytes(ascii((files, texts)).encode())}"
    found = source.keep("rows with replaced texts", stamp, search)
    return [(files[at], line) for at, line in found.reshape(-1, 2).tolist()]


def _finding(index: RowIndex, place: Place, held: Mapping[str, Place], served: Sequence[str]) -> Finding:
    """`held` gives, for each column, the row in which its text was replaced."""
    first = next(iter(held.values()))
    where = "in this row" if first == place else "at {}:{}".format(*first)
    columns = listed([quote(name) for name in held])
    message = f"This row still holds, in {columns}, a text that the review replaces {where}."
    finding = Finding(UNCORRECTED, "error", message, index.split_at(place), *place)
    if row := index.row(place):
        corpus = index.rows[row[0]]
        names = for_reader(source_of(index.dataset).by_name[place[0]], dict.fromkeys(served, ""))
        field = next((name for name in names if name in corpus.fields), [*corpus.fields][-1])
        finding = corpus.finding(row[1], UNCORRECTED, "error", message, field=field if served else None)
    return replace(finding, pattern=columns, twins=None if first == place else [first])
