"""A table that names the texts beside it. It gives their columns, or only lists their titles and years."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loaders.core import DataError, Question
from loaders.core.spelling import count_of, listed
from loaders.core.splits import is_held_out
from loaders.detect.cells import are_mostly_sentences, column_shape
from loaders.detect.class_files import FOLDER_NAME, locate_classes
from loaders.detect.columns import as_cell, name_words
from loaders.detect.containers import is_binary, open_table, open_tables
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role
from loaders.detect.labels import either, find_label
from loaders.detect.layout import Layout
from loaders.detect.samples import evenly
from loaders.detect.sniffing import evidence
from loaders.detect.splits import named_split
from loaders.detect.spread import texts_in, walk_folders
from loaders.detect.tables import layout_of
from loaders.formats.delimited import Delimited
from loaders.formats.file_table import CONTENT, SPLIT, FileNames, FileTable
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Sample, Table
from loaders.io.access import file_in, plain_name
from loaders.io.files import StoredFile
from loaders.io.listing import Listing
from loaders.kinds.table.options import NONE, Options

#: A column of any other name could be the texts' label, their split or their summary.
_ABOUT = frozenset(
    ["id", "title", "year", "date", "url", "link", "license", "licence", "size", "words", "lines", "pages"]
)
_OF_FILES = frozenset(["file", "filename", "fname", "path", "filepath", "doc", "document", "docid"])
#: Of a table that ends like a text.
_OF_TABLE = re.compile(
    r"(.*[-_])?(labels?|annotations?|meta(data)?|truth|index)\.(txt|tab|dat)", re.IGNORECASE
)
_OF_OUTPUT = re.compile("submission|prediction", re.IGNORECASE)
_LARGEST_TABLE = 1 << 28
_SEVERAL, _MANY, _MOST_TABLES, _MOST_FOLDERS = 3, 100, 20, 1000


class _Naming(NamedTuple):
    table: Table
    by: str
    #: For each row that has a file, its name.
    names: list[str]
    #: The folders that only have copies of those files.
    copies: set[str]


def locate_file_tables(listing: Listing, options: Options) -> Layout | None:
    """Tables in which one column surely names a text for each row, and others say more of it."""
    if not listing.is_folder or options.rows or options.length or options.label == FOLDER_NAME:
        return None
    if options.columns and CONTENT not in map(str.lower, options.columns):
        return None
    if not (candidates := _possible_tables(listing)):
        return None
    texts = _possible_texts(listing, candidates)
    if len(texts) < _SEVERAL:
        return None
    index, found = FileNames(texts), dict[Path, _Naming]()
    for file in candidates:
        with suppress(DataError):  # It is then asked about, as any other file.
            if naming := _naming(file, index, listing, options):
                found[file] = naming
    # A test set may have nothing but names.
    if all(_only_lists(each.table.sample(), [each.by], options.column_names) for each in found.values()):
        return None
    uses = Counter(name for each in found.values() for name in each.names)
    shapes = set(map(_shape, uses))
    unnamed = [n for n in texts if n not in uses and _shape(n) in shapes and texts[n] not in found]
    if len(uses) < min(len(unnamed), _MANY) or any(is_binary(texts[n]) for n in evenly(list(uses), _SEVERAL)):
        return None
    tables = {file: _joined(each, texts, uses, options) for file, each in found.items()}
    first = next(iter(tables.values()))
    is_unlabelled = not options.label and not any(find_label(first.sample(), first, options, {}, True))
    if is_unlabelled and len(shapes) > 1 and locate_classes(listing, options):
        return None
    layout = layout_of(listing, {file: each.table for file, each in found.items()}, options)
    copies = sorted({folder for each in found.values() for folder in each.copies} - {f for f, _ in shapes})
    notes = [f"The column {CONTENT} is the content of the file that the column {first.by} names."]
    if unnamed:
        notes.append(f"Not read, since no row names them: {count_of(len(unnamed), 'file')}.")
    if copies:
        notes.append(f"The files in {listed(copies)} that the rows name too are copies, and are not read.")
    variants = (*map(texts.__getitem__, unnamed), *(file_in(listing.root, folder) for folder in copies))
    questions = (*layout.questions, *(_ask_about_label(first) if is_unlabelled else ()))
    return replace(
        layout, confident=True, formats=tables, notes=tuple(notes), variants=variants, questions=questions
    )


def _ask_about_label(table: FileTable) -> Iterator[Question]:
    """Without a header, no name says which column it is."""
    if isinstance(table.main, Delimited) and not table.main.dialect.header:
        sample = table.main.sample()
        if tags := [name for name, cells in sample.items() if 2 * len(set(cells)) <= len(cells)]:
            answers = [{"label": name} for name in (*tags, NONE)]
            text = f"The table has no header. Is column {either(tags)} the label?"
            yield Question(text, answers, "choose-columns", table.file.name)


def _possible_tables(listing: Listing) -> list[Path]:
    """At the top or one folder down. Many files of one ending are no such tables, but the examples."""
    folders = [listing.path, *listing.folders()[:_MOST_TABLES]]
    groups = [listing.files()] if listing.patterns else map(listing.files, folders)
    tables: list[Path] = []
    for files in groups:
        endings = Counter(file.suffix for file in files)
        tables += [
            file
            for file in files
            if _OF_TABLE.fullmatch(file.name)
            or (endings[file.suffix] <= _MOST_TABLES and file_role(file) in ("columns", "structured"))
        ][:_MOST_TABLES]
    tables = [file for file in tables if not _OF_OUTPUT.search(file.name)]
    return [file for file in tables if size_of([file]) <= _LARGEST_TABLE][:_MOST_TABLES]


def _possible_texts(listing: Listing, tables: Collection[Path]) -> dict[str, Path]:
    """By name. If `files` chooses only tables, their texts may lie anywhere."""
    chosen = {file for file in listing.files() if file_role(file) == "text"} if listing.patterns else set()
    folders = islice(walk_folders(listing, listing.path), _MOST_FOLDERS)
    texts = [file for folder, _ in folders for file in texts_in(listing, folder, False)]
    if not chosen <= set(tables) or len(chosen) >= _SEVERAL:
        texts = [file for file in texts if file in chosen]
    return {listing.name(file): file for file in texts}


def _naming(file: Path, index: FileNames, listing: Listing, options: Options) -> _Naming | None:
    """None if two columns name different files, and neither is the likelier."""
    table = open_table(file, options)
    # One sheet of several has a name of its own, and choosing it takes a further step.
    if table is None or table.file.name != listing.name(file) or not _naming_columns(table.sample(), index):
        return None
    if isinstance(table, Delimited) and options.header is None:
        table = open_table(file, replace(options, header=_has_header(table, index))) or table
    if CONTENT in map(str.lower, sample := table.sample()):
        return None
    judged = (_by_column(table, column, sample, index, listing) for column in _naming_columns(sample, index))
    found = list(filter(None, judged))
    ranks = [(not _are_numbers(sample[n.by]), not _OF_FILES.isdisjoint(name_words(n.by))) for n in found]
    best = [own for own, rank in zip(found, ranks, strict=True) if rank == max(ranks)]
    return best[0] if best and all(own.names == best[0].names for own in best) else None


def _naming_columns(sample: Sample, index: FileNames) -> list[str]:
    """Those that are worth reading whole. A label such as 1 may also be the name of a file."""
    named = {name: {cell for cell in cells if index.find(cell)} for name, cells in sample.items()}
    return [name for name, own in named.items() if len(own) >= _SEVERAL or (own and not _are_numbers([*own]))]


def _has_header(table: Delimited, index: FileNames) -> bool:
    """A first row names a file, or else has a value that comes again, as a label does."""
    first = table.dialect.header or table.first_rows[0]
    is_repeated = (
        cell and own.count(cell) > 1 for cell, own in zip(first, table.sample().values(), strict=False)
    )
    if any(index.find(cell) for cell in first):
        return False
    return evidence(table.dialect).verdict != "row" and not any(is_repeated)


def _by_column(table: Table, by: str, sample: Sample, index: FileNames, listing: Listing) -> _Naming | None:
    """Any numbers may be those of files by chance, and a table of sentences may only cite its sources."""
    cells = [as_cell(cell) for _, own in table.column(by) for cell in own.to_pylist()]
    matches = {cell: index.find(cell) for cell in cells}
    count, found = len(matches), {cell: names for cell, names in matches.items() if names}
    has_sentences = any(_has_sentences(own) for name, own in sample.items() if name != by)
    is_key, are_numbers = 2 * count > len(cells), _are_numbers(list(found))
    if are_numbers:
        is_named = not {*_OF_FILES, "id", "name"}.isdisjoint(name_words(by))
        is_sure = is_key and 10 * len(found) >= (5 if is_named else 10) * count
    elif has_sentences:
        is_sure = is_key and 2 * len(found) >= count
    else:
        is_sure = (is_key and 2 * len(found) >= count) or len(found) >= _MANY // 10
    if not is_sure or len(found) < _SEVERAL or not (chosen := _one_each(found, table, listing)):
        return None
    files, copies = chosen
    return _Naming(table, by, [files[cell] for cell in cells if cell in files], copies)


def _one_each(
    found: Mapping[str, list[str]], table: Table, listing: Listing
) -> tuple[dict[str, str], set[str]] | None:
    """Each cell's file, and the folders of copies. None if a cell may mean either of two texts."""
    split, files, copies = named_split(plain_name(table.file.path)), dict[str, str](), dict[str, str]()
    sizes = Counter(_shape(name) for names in found.values() for name in names)
    for cell, names in found.items():
        own = [name for name in names if split and _folder_split(name) == split] or names
        files[cell], *others = sorted(own, key=lambda name: -sizes[_shape(name)])
        copies |= dict.fromkeys(others, files[cell])
    for pair in evenly(list(copies.items()), _MANY):
        one, other = (StoredFile.named(listing.root, name) for name in pair)
        if one.size != other.size or one.read(0, 1 << 16) != other.read(0, 1 << 16):
            return None
    return files, set(map(posixpath.dirname, copies))


def _joined(
    naming: _Naming, texts: Mapping[str, Path], uses: Mapping[str, int], options: Options
) -> FileTable:
    names = list(dict.fromkeys(naming.names))
    splits = {posixpath.dirname(name): split for name in names if (split := _folder_split(name))}
    is_implied = set(splits.values()) == {named_split(plain_name(naming.table.file.path))}
    has_splits = is_implied or SPLIT in map(str.lower, naming.table.sample())
    return FileTable(
        naming.table.file,
        options.encoding,
        main=naming.table,
        by=naming.by,
        contents=tuple(StoredFile(texts[name], name) for name in names),
        shared=tuple(name for name in names if uses[name] > 1),
        folder_splits={} if has_splits else splits,
    )


def _folder_split(name: str) -> str | None:
    return next(filter(None, map(named_split, reversed(name.split("/")[:-1]))), None)


def _shape(name: str) -> tuple[str, str]:
    """A file's folder and ending."""
    return posixpath.dirname(name), posixpath.splitext(name)[1]


def _are_numbers(cells: Sequence[object]) -> bool:
    return all(as_cell(cell).strip().isdigit() for cell in cells if cell)


def _has_sentences(cells: Sequence[object]) -> bool:
    return are_mostly_sentences(list(map(as_cell, cells)))


def _only_lists(sample: Sample, naming: Collection[str], chosen: Collection[str] = ()) -> bool:
    """Whether it has nothing but the files' names, ids, addresses and the like, and none is `chosen`."""
    others = [name for name in sample if name not in naming]
    return not chosen and all(
        name_words(name)[-1] in _ABOUT or column_shape(list(map(as_cell, sample[name]))) == "path"
        for name in others
    )


def index_of(texts: Sequence[Path], listing: Listing, options: ColumnOptions) -> Path | None:
    """The table with a row for each of the `texts`, which shows that they are the parts of one corpus."""
    if listing.patterns or not listing.is_folder or len(texts) < _SEVERAL:
        return None
    tables = [file for file in listing.files() if file_role(file) == "columns"]
    if len(tables) != 1 or size_of(tables) >= size_of(texts):
        return None
    if any(named_split(file.name) or is_held_out(file.stem) for file in (*texts, *tables)):
        return None
    spellings = [sorted(file.name for file in texts), sorted(file.stem for file in texts)]
    with suppress(DataError):  # It is then asked about, as any other file.
        sample = next(open_tables(tables, options)).sample()
        naming = [name for name, values in sample.items() if sorted(map(as_cell, values)) in spellings]
        if naming and _only_lists(sample, naming):
            return tables[0]
    return None
