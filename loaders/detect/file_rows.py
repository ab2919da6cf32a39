"""Tables with a file for each text. Any other table is left to `detect.table`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations
from pathlib import Path

from loaders.core import Question
from loaders.core.languages import SOURCE_WORDS, TARGET_WORDS, UNSPACED
from loaders.core.spelling import listed
from loaders.detect import table
from loaders.detect.class_files import FILE_NAME, FOLDER_NAME, opposites_among
from loaders.detect.comparing import count_lines
from loaders.detect.containers import is_binary
from loaders.detect.file_index import locate_file_tables
from loaders.detect.file_questions import size_below
from loaders.detect.headers import SIDE_WORDS
from loaders.detect.layout import Layout, Resolved
from loaders.detect.object_files import Gathered, object_layout, object_tables
from loaders.detect.pairing import pairing
from loaders.detect.samples import evenly, first_lines, once, sampled
from loaders.detect.splits import named_split
from loaders.detect.spread import (
    SPREAD,
    Matched,
    by_column,
    by_ending,
    by_row,
    layout_of,
    match_files,
)
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Table
from loaders.formats.spread import ID
from loaders.io.listing import Listing
from loaders.io.text import TextChunk
from loaders.kinds.table.options import NONE, Options

_JUDGED_ROWS, _SAMPLED_ROWS = 20, 100
_MOSTLY = 0.8


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    """Folders whose files are numbered alike may also be classes. Then both readings are offered."""
    if objects := object_tables(listing, options, named):
        are_pairs = not named and all(map(pairing, objects.values()))
        return None if are_pairs else object_layout(objects, listing)
    rows = locate_rows(listing, options, named)
    if rows and rows.confident:
        return rows
    tables = table.locate(listing, options, named)
    if not (rows and tables):
        return tables or rows
    if tables.form != FOLDER_NAME:
        own = {*rows.files, *(file.path for form in rows.formats.values() for file in form.files)}
        return rows if own.issuperset(tables.files) else tables
    if not tables.questions:
        return tables
    of_classes, of_rows = tables.questions[0], rows.questions[0]
    text = f"{of_classes.text.partition('?')[0]}? {of_rows.text}"
    question = replace(of_classes, text=text, answers=[*of_classes.answers, *of_rows.answers])
    return replace(tables, questions=(question,))


def locate_rows(listing: Listing, options: Options, named: bool) -> Layout | None:
    """Texts with audio about them are a table only if the kind is `named`."""
    if options.label == FILE_NAME or object_tables(listing, options, named):
        return None
    layout = locate_file_tables(listing, options) or locate_columns(
        listing, options.encoding, options.column_names, options.label == FOLDER_NAME
    )
    return None if layout and not named and any(listing.audio()) else layout


def locate_pairs(listing: Listing, encoding: str | None, sides: Sequence[str]) -> Layout | None:
    """With these two columns, unless they are endings whose files pair line by line."""
    matched = once(match_files, listing, by_ending, False, encoding)
    if matched and _are_sides(matched, True, encoding):
        return None
    return locate_columns(listing, encoding, sides)


def locate_columns(
    listing: Listing, encoding: str | None, columns: Collection[str], in_folders: bool = False
) -> Layout | None:
    """If it has the `columns` that the user has named, and with `in_folders` a folder for each class."""
    for shape in (by_column, by_ending, by_row):
        if (matched := once(match_files, listing, shape, False, encoding)) is None:
            continue
        names = list(matched.names.values())
        if in_folders and not matched.has_folders:
            return None
        if not set(columns) <= {ID, FOLDER_NAME, *names}:
            continue
        is_chosen = not set(columns).isdisjoint(names)
        are_sides = not is_chosen and _are_sides(matched, shape is by_ending, encoding)
        if (are_sides and shape is not by_column) or (not is_chosen and opposites_among(names)):
            return None
        layout = layout_of(matched, listing, encoding)
        if not is_chosen and not listing.patterns and _is_outweighed(matched, layout, listing):
            return None
        if is_chosen or shape is not by_column or (not are_sides and _belong_together(matched, encoding)):
            return layout
        text = f"Are the files of one name in {listed(names)} the columns of one row?"
        question = Question(text, [{"columns": ",".join(names)}], "choose-columns", str(listing.path))
        return replace(layout, confident=False, complete=False, questions=(question,))
    return None


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    if layout.form != SPREAD:
        resolved = table.specify(layout, listing, options, named)
        return _with_folders_as_classes(resolved, layout, listing, options, named)
    spec, questions = table.specify(as_one_table(layout), listing, options, named)
    select, known = spec.formats[0].select, spec.formats[0].known
    splits = {
        split: tuple(replace(layout.formats[file], select=select, known=known) for file in files)
        for split, files in layout.splits.items()
    }
    aids = {role: sampled(file) for role, file in layout.extras.items() if role != "vocab"}
    return replace(spec, splits=splits, aids=aids), questions


def _with_folders_as_classes(
    resolved: Resolved, layout: Layout, listing: Listing, options: Options, named: bool
) -> Resolved:
    """Where files of one JSON object have a text and no label, their folders may be its classes."""
    (spec, questions), first = resolved, layout.formats.get(layout.files[0])
    if (
        not (isinstance(first, Gathered) and first.names_folder)
        or questions
        or options.label
        or options.columns
    ):
        return resolved
    if len(spec.choices.fields) > 1 or "label" in spec.columns.values():
        return resolved
    spec, questions = table.specify(layout, listing, replace(options, label=FOLDER_NAME), named)
    folders = list(dict.fromkeys(file.path.parent.name for file in first.members))
    if not opposites_among(folders):
        text = f"Are the folders {listed(folders)} the classes of their files?"
        answers = [{"label": FOLDER_NAME}, {"label": NONE}]
        questions = [Question(text, answers, "choose-columns", str(listing.path)), *questions]
    return replace(spec, options=options), questions


def as_one_table(layout: Layout) -> Layout:
    """Some rows of the first split as if they lay in one file, since one row tells little of its columns."""
    split, files = next(iter(layout.splits.items()))
    rows = tuple(layout.formats[file] for file in evenly(files, _SAMPLED_ROWS))
    return Layout({split: files[:1]}, formats={files[0]: _Gathered(rows[0].file, rows=rows)})


@dataclass(frozen=True, kw_only=True)
class _Gathered(JsonLines):
    rows: tuple[Table, ...]

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        data = b"".join(chunk.data for row in self.rows for chunk in row.chunks())
        yield TextChunk(self.file, 1, len(data), None, data)


def _pairs(matched: Matched) -> Iterator[Sequence[tuple[Path, Path]]]:
    """For each two of the first columns, their files in some rows."""
    for one, other in combinations(list(matched.texts.values())[:4], 2):
        yield [(one[row], other[row]) for row in evenly([row for row in one if row in other], _JUDGED_ROWS)]


def _are_sides(matched: Matched, are_endings: bool, encoding: str | None) -> bool:
    """Whether it is rather their lines that are pairs, as in 001.en and 001.de."""
    are_tagged = are_endings and set(matched.names.values()) <= SIDE_WORDS
    if are_tagged and len(matched.rows) < _JUDGED_ROWS:
        return True
    for pairs in _pairs(matched):
        counts = [(count_lines(one, encoding), count_lines(other, encoding)) for one, other in pairs]
        equal = [one for one, other in counts if one == other]
        if are_tagged and 2 * len(equal) >= len(counts):
            return True
        if len(equal) >= _MOSTLY * len(counts) and 2 * sum(count > 1 for count in equal) > len(equal):
            return True
    return False


def _belong_together(matched: Matched, encoding: str | None) -> bool:
    """Whether the folders are named as sides, or a text has more in common with its namesake than another."""
    names = set(matched.names.values())
    if names & SOURCE_WORDS and names & TARGET_WORDS:
        return True

    def likeness(one: set[str], other: set[str]) -> float:
        return len(one & other) / max(1, len(one | other))

    for pairs in _pairs(matched):
        words = [(_words(one, encoding), _words(other, encoding)) for one, other in pairs]
        closer = sum(
            likeness(one, own) > max(likeness(one, words[at - step][1]) for step in (1, 2))
            for at, (one, own) in enumerate(words if len(words) > 2 else ())
        )
        if words and closer >= _MOSTLY * len(words):
            return True
    return False


def _words(file: Path, encoding: str | None) -> set[str]:
    text = " ".join(first_lines(file, encoding)).lower()
    return set(UNSPACED.findall(text) or re.findall(r"\w+", text))


def _is_outweighed(matched: Matched, layout: Layout, listing: Listing) -> bool:
    """Whether these files only lie beside another corpus, which is larger or has splits."""
    depth, files = len(listing.path.parts), matched.files
    used = {file.parts[depth] for file in (*files, *layout.extras.values())}
    others = [each for each in (*listing.files(), *listing.folders()) if each.name not in used]
    if any(named_split(each.name) for each in others):
        return True
    left = sum(size_below(each, listing) for each in others if each.is_dir() or not is_binary(each))
    return all(total < left for total in accumulate(file.stat().st_size for file in files))
