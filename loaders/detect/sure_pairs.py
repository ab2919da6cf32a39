"""Sides without common tags that are surely pairs: their names give a direction, and their lines agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from glob import escape
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from loaders.core import Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.detect.comparing import (
    are_in_step,
    are_same_text,
    count_lines,
    have_other_words,
    lengths_agree,
    share_rows,
)
from loaders.detect.containers import is_plain_text, open_table
from loaders.detect.directions import Direction, direction_by_words
from loaders.detect.file_roles import file_role
from loaders.detect.foreign import foreign_text
from loaders.detect.layout import Layout
from loaders.detect.parallel import layout_of_pairs, matched_files
from loaders.detect.records import find_records
from loaders.detect.samples import first_lines
from loaders.detect.sides import holds_values
from loaders.detect.splits import named_split
from loaders.detect.variant_questions import name_languages
from loaders.formats.delimited import Delimited
from loaders.formats.options import ColumnOptions
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.shards import MANY

#: Fewer lines are often equal by chance.
_SEVERAL_LINES = 20
_MOST_FILES, _JUDGED_PAIRS, _OFFERED = 60, 5, 3
_MOST_TAGS, _USES_OF_TAG = 100, 5


class _Sides(NamedTuple):
    direction: Direction
    #: Each source with its target.
    pairs: list[tuple[Path, Path]]
    #: Sources without a target.
    lone: list[Path]


def sure_layout(listing: Listing, encoding: str | None) -> Layout | None:
    """In the folder itself, in the folders of its splits, or in each of its folders."""
    if not listing.is_folder:
        return None
    places = [listing.files()]
    folders = [] if listing.patterns else listing.folders()
    places += [listing.files(folder) for folder in folders if named_split(folder.name)][:_MOST_FILES]
    files = [file for place in places if len(place) <= _MOST_FILES for file in place]
    found = _by_names(files, encoding)
    sure = [sides for sides in found if _are_sure(sides, files, encoding)]
    if len(sure) == 1:
        return _with_secret_tests(sure[0], listing)
    if found or len(folders) < 2 or any(named_split(each.name) for each in (*places[0], *folders)):
        return None
    return _across_folders(folders, listing, encoding)


def _by_names(files: Sequence[Path], encoding: str | None) -> list[_Sides]:
    """For each two words that give a direction, the files whose names differ in just those."""
    alike: dict[tuple[Path, tuple[str, ...], tuple[str, ...]], dict[str, Path]] = {}
    for file in files:
        if file_role(file) not in ("text", "columns"):
            continue
        words = tuple(words_of(plain_name(file)))
        for at, word in enumerate(words):
            if not named_split(word):
                alike.setdefault((file.parent, words[:at], words[at + 1 :]), {})[word] = file
    directions: dict[frozenset[str], Direction | None] = {}
    for own in alike.values():
        for one, other in combinations(own, 2):
            if (both := frozenset((one, other))) not in directions:
                directions[both] = direction_by_words(one, other, own[one].name)
    found = []
    for direction in filter(None, directions.values()):
        source, target, _ = direction
        pairs = [(own[source], own[target]) for own in alike.values() if source in own and target in own]
        paired = {file for pair in pairs for file in pair}
        pairs = [pair for pair in pairs if not foreign_text(pair[0], encoding)]
        lone = [own[source] for own in alike.values() if source in own and own[source] not in paired]
        if pairs:
            found.append(_Sides(direction, pairs, lone))
    return found


def _are_sure(sides: _Sides, files: Sequence[Path], encoding: str | None) -> bool:
    """The largest pair is judged. Where another's lines are not equally many, reading says so."""
    source, target = max(sides.pairs, key=lambda pair: pair[0].stat().st_size)
    if not _look_paired([(source, target)], sides.direction, encoding):
        return False
    if not _have_equal_lines([(source, target)], encoding):
        return False
    paired = {file for pair in sides.pairs for file in pair}
    return not any(_has_third_side(pair[0], set(files) - paired, encoding) for pair in sides.pairs)


def _has_third_side(source: Path, others: set[Path], encoding: str | None) -> bool:
    """A further text of the same length may be another reference or language."""
    beside = [
        file
        for file in others
        if file.parent == source.parent and named_split(file.name) == named_split(source.name)
        if file_role(file) == "text" and is_plain_text(file, encoding) and not holds_values(file, encoding)
    ]
    count = count_lines(source, encoding) if beside else 0
    return any(count_lines(file, encoding, count) == count for file in beside)


def _have_equal_lines(pairs: Sequence[tuple[Path, Path]], encoding: str | None) -> bool:
    counts = [count_lines(source, encoding) for source, _ in pairs]
    theirs = (count_lines(target, encoding, count) for (_, target), count in zip(pairs, counts, strict=True))
    return sum(counts) >= _SEVERAL_LINES and counts == list(theirs)


def _look_paired(pairs: Sequence[tuple[Path, Path]], direction: Direction, encoding: str | None) -> bool:
    """The less the names say, the more the lines must. An answer is not as long as its question."""
    if not all(_is_text(file, encoding) for file in pairs[0]):
        return False
    rows = [
        row for pair in pairs for row in zip(*(first_lines(file, encoding) for file in pair), strict=False)
    ]
    sources, targets = [row[0] for row in rows], [row[1] for row in rows]
    if _are_labels(sources) or _are_labels(targets):
        return False
    if direction.basis == "task":
        return not (are_in_step(sources, targets) and have_other_words(sources, targets))
    if not lengths_agree(sources, targets) or are_in_step(sources, targets):
        return False
    if direction.basis == "languages":
        return have_other_words(sources, targets)
    return not are_same_text(sources, targets)


def _is_text(file: Path, encoding: str | None) -> bool:
    """Gonito calls its lines .tsv, though they have no header."""
    if holds_values(file, encoding) or find_records(first_lines(file, encoding)):
        return False
    if not plain_name(file).lower().endswith(".tsv"):
        return is_plain_text(file, encoding)
    table = open_table(file, ColumnOptions(encoding=encoding))
    if not isinstance(table, Delimited):
        return False
    is_bare = table.dialect.columns == 1 and not table.dialect.header
    return is_bare or not {"in", "expected"}.isdisjoint(words_of(file.name))


def _are_labels(lines: Sequence[str]) -> bool:
    """Whether a few lines, or a few words such as tags, come again and again."""
    words = [word for line in lines for word in line.split()]
    distinct = len(set(words))
    return 4 * len(set(lines)) < len(lines) or distinct <= min(_MOST_TAGS, len(words) / _USES_OF_TAG)


def _with_secret_tests(sides: _Sides, listing: Listing) -> Layout:
    layout = layout_of_pairs(sides.pairs, sides.lone, listing)
    homes = {file.parent for file in layout.files}
    folders = {file.parent for file in layout.variants} - homes
    return replace(layout, variants=(*layout.variants, *folders))


def _across_folders(folders: Sequence[Path], listing: Listing, encoding: str | None) -> Layout | None:
    """Folders that each hold one pair. One whose files are named as splits is a corpus by itself."""
    places = (listing.files(folder) for folder in folders[:_JUDGED_PAIRS])
    found = (_by_names(files, encoding) for files in places if len(files) <= _MOST_FILES)
    # Beside source.txt and target.txt, notes.txt is no rewriting.
    lead = min(next(filter(None, found), ()), key=lambda own: own.direction.basis != "task", default=None)
    if lead is None or len(lead.pairs) > 1 or named_split(lead.pairs[0][0].name):
        return None
    names = [file.name for file in lead.pairs[0]]
    homes = [folder for folder in folders if any(file.name in names for file in listing.files(folder))]
    pairs = [(home / names[0], home / names[1]) for home in homes]
    judged = [pair for pair in pairs if all(file.is_file() for file in pair)][:_JUDGED_PAIRS]
    if 2 * len(homes) <= len(folders) or len(judged) < 2:
        return None
    if not _look_paired(judged, lead.direction, encoding) or not _have_equal_lines(judged, encoding):
        return None
    source, target = (f"*/{escape(name)}" for name in names)
    layout = layout_of_pairs(*matched_files(listing, [source], [target]), listing)
    layout = replace(layout, complete=True, is_chosen=True)
    if len(homes) == len(folders) and _are_chapters(homes, names, listing, encoding):
        return layout
    shown = listed([home.name for home in homes])
    text = f"The folders {shown} each hold {listed(names)}. Should all those pairs be read as one corpus?"
    answers = [{"source": source, "target": target}]
    answers += (
        {"source": listing.name(one), "target": listing.name(other)} for one, other in judged[:_OFFERED]
    )
    return replace(layout, questions=(Question(text, answers, "choose-files", str(listing.path)),))


def _are_chapters(
    homes: Sequence[Path], names: Sequence[str], listing: Listing, encoding: str | None
) -> bool:
    """Whether they are many, hold nothing else, and are neither languages nor copies of each other."""
    if len(homes) < MANY or name_languages([home.name for home in homes]):
        return False
    others = [file for home in homes for file in listing.files(home) if file.name not in names]
    if any(map(listing.folders, homes)) or any(file_role(f) != "aid" for f in (*others, *listing.files())):
        return False
    return not any(share_rows([home / name for home in homes], encoding, search=False) for name in names)
