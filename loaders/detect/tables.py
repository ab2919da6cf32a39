"""Finding the tables at a path, for the kinds that take any container."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loaders.core import DataError
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.detect.columns import common, could_be_data
from loaders.detect.containers import dialect_questions, header_question, is_binary, is_plain_xml, open_table
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role, without_aids
from loaders.detect.layout import Layout
from loaders.detect.object_files import object_layout, object_tables
from loaders.detect.pairing import transcript_names
from loaders.detect.samples import filter_files, judge_shards, sampled
from loaders.detect.sniffing import evidence
from loaders.detect.splits import folder_split, group_splits, named_split, split_of
from loaders.detect.xml_tables import read_alike
from loaders.formats.delimited import Delimited
from loaders.formats.json_document import JsonNested
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Sample, Table
from loaders.formats.xml_rows import XmlRows
from loaders.io.access import plain_name
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.listing import Listing
from loaders.io.shards import families, grouped
from loaders.io.streams import first_bytes


def find_tables(
    listing: Listing, options: ColumnOptions, named: bool, wanted: Callable[[Table], bool]
) -> dict[Path, Table]:
    """The `wanted` tables. If there are none and the kind is `named`, whatever can be read as one."""
    if objects := object_tables(listing, options, named):
        return {file: table for file, table in objects.items() if named or wanted(table)}
    path = listing.path
    chosen = listing.patterns or not listing.is_folder
    if chosen:
        # A pattern such as data/train means what was saved there last.
        named_files = {path, *(listing.root / pattern for pattern in listing.patterns or ())}
        current = set(_current(file for file in listing.files() if file not in named_files))
        files = [file for file in listing.files() if file in named_files or file in current]
    else:
        files = _current(listing.files()) or _current(listing.files(depth=1))
    files = without_aids(files, listing)

    def evident(file: Path) -> Table | None:
        table = open_table(file, options)
        if named and isinstance(table, JsonNested):
            table = open_table(file, options, True)  # The user may mean the object around its rows.
        return table if table and wanted(table) else None

    def tables_among(files: Sequence[Path]) -> dict[Path, Table]:
        markup = xml_tables(files, listing, options, named)
        found = _tables([file for file in files if file not in markup], evident)
        found |= {file: table for file, table in markup.items() if table and wanted(table)}
        return {file: found[file] for file in files if file in found}

    tables = tables_among(files)
    if not tables and not chosen and (path / "data").is_dir():
        # Saved splits outrank a loose file beside them, such as the one that they were made from.
        is_saved = (path / "data" / "dataset_dict.json").is_file()
        loose = [] if is_saved else _current(listing.files(path / "data"))
        deep = [] if loose else _current(listing.files(path / "data", depth=1))
        tables = tables_among(loose or [file for file in deep if file.parent.name != "data"])
    if not tables and named:
        tables = _tables(files, lambda file: open_table(file, options, True))
    # A Lhotse folder describes the same audio three times over.
    return {file: table for file, table in tables.items() if "cuts" in words_of(file.name)} or tables


def xml_tables(
    files: Sequence[Path], listing: Listing, options: ColumnOptions, named: bool
) -> dict[Path, Table | None]:
    """Those of the files that are XML, each with its table if it is to be read as one."""
    if options.delimiter or options.lines_per_row:
        return {}
    markup = filter_files(files, lambda file: is_plain_xml(file, options.encoding))
    tables: dict[Path, Table | None] = dict.fromkeys(markup)
    is_chosen = bool(listing.patterns) or not listing.is_folder
    if markup and (is_chosen or not _lies_beside(markup, [file for file in files if file not in tables])):
        tables.update(read_alike(markup, options.encoding, named or is_chosen, options.rows))
    return tables


def _lies_beside(markup: Sequence[Path], others: Sequence[Path]) -> bool:
    """Whether XML may be only settings or a source, beside files that are larger or alone in being splits."""
    others = [file for file in others if file_role(file) != "aid" and not is_binary(file)]
    is_split, has_splits = (any(named_split(file.name) for file in own) for own in (markup, others))
    return not is_split and (has_splits or size_of(others) > size_of(markup))


def of_one_corpus(tables: dict[Path, Table], listing: Listing, options: ColumnOptions) -> dict[Path, Table]:
    """Without those that lack the main table's data. A split's only file stays, for its fault to be told."""
    if listing.patterns or len({table.file for table in tables.values()}) < 2:
        return tables

    def sample_of(file: Path) -> Sample:
        table = tables[file]
        with suppress(DataError):
            return {} if isinstance(table, Delimited) and not table.dialect.header else common(table.sample())
        return {}

    def split(file: Path) -> str | None:
        return named_split(split_of(file, file.parts[len(listing.path.parts) : -1]))

    samples = judge_shards(list(tables), sample_of)
    main = samples[max(tables, key=lambda f: (split(f) == "train", bool(split(f)), f.stat().st_size))]
    wanted = {n.lower() for n in options.column_names or (n for n in main if could_be_data(n, main[n]))}
    alike = {f for f, sample in samples.items() if not sample or wanted <= {name.lower() for name in sample}}
    served = {None, *map(split, alike)}
    return (
        {f: table for f, table in tables.items() if f in alike or split(f) not in served} if alike else tables
    )


def layout_of(listing: Listing, tables: dict[Path, Table], options: ColumnOptions) -> Layout:
    if layout := object_layout(tables, listing):
        return layout
    path = listing.path
    distinct = list({table.file: table for table in tables.values()}.values())
    questions = [question for table in distinct for question in dialect_questions(table)]
    first = distinct[0]
    if isinstance(first, Delimited) and is_open(first, options) and not _is_spreadsheet(first):
        questions.append(header_question(first.first_rows[0], first.file.name, first.dialect.skip + 1, True))
    if (path / "dataset_dict.json").is_file():
        splits = grouped((folder_split(file, path) or file.stem, file) for file in tables)
    else:
        splits = group_splits(tables, path)
    saved = _saved_shards(first.file.path.parent) is not None
    return Layout(
        splits,
        confident=saved,
        questions=tuple(questions[:1]),
        complete=saved,
        formats=shared_formats(tables),
    )


def shared_formats(tables: Mapping[Path, Table]) -> Mapping[Path, Table]:
    """For `Layout.formats`. XML files were judged together, so they are not opened again one by one."""
    return tables if any(isinstance(table, XmlRows) for table in tables.values()) else {}


def _saved_shards(folder: Path) -> set[str] | None:
    """The files of the latest `save_to_disk` into a folder. It leaves those of an earlier one."""
    if (state := folder / "state.json").is_file():
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            entries = json.loads(first_bytes(sampled(state), MAX_LINE_BYTES))["_data_files"]
            return {entry["filename"] for entry in entries}
    return None


def _current(files: Iterable[Path]) -> list[Path]:
    files = [file for file in files if file_role(file) != "aid"]
    saved = {folder: _saved_shards(folder) for folder in {f.parent for f in files if f.suffix == ".arrow"}}
    for folder, names in saved.items():
        if lost := sorted(name for name in names or () if not (folder / name).is_file()):
            cause = f"This lists {listed(lost)}, which is missing. Fetch the folder again."
            raise DataError(cause, sampled(folder / "state.json").name, code="not-found")
    return [file for file in files if (names := saved.get(file.parent)) is None or file.name in names]


def _tables(files: Sequence[Path], judge: Callable[[Path], Table | None]) -> dict[Path, Table]:
    """Beside a table with named columns, bare ones are a list of labels or the like, or the only splits."""
    found = {file: table for file, table in judge_shards(files, judge).items() if table}
    bare = {
        file for file, table in found.items() if isinstance(table, Delimited) and not table.dialect.header
    }
    splits = {file: table for file, table in found.items() if named_split(file.name)}
    if splits and set(splits) <= bare < set(found):
        return splits
    training = {file for file in splits if named_split(file.name) == "train"}
    if training and training <= bare < set(found):
        endings = {file.suffix for file in training}
        return {file: table for file, table in splits.items() if file.suffix in endings}
    first = next(iter(found), None)
    # The shards of a file that was cut up have its header only in the first.
    kept = set(next((f for f in families(map(str, found)) if str(first) in f and first not in bare), ()))
    return {file: table for file, table in found.items() if file not in bare or str(file) in kept} or found


def is_open(table: Delimited, options: ColumnOptions) -> bool:
    """Whether the first row could be a header for all that is known. A table is expected to have one."""
    numbered = any(map(str.isdigit, options.column_names))
    wide = table.dialect.columns > 1 or _is_spreadsheet(table, 1)
    return evidence(table.dialect).verdict == "open" and wide and not numbered and not transcript_names(table)


def _is_spreadsheet(table: Delimited, columns: int = 2) -> bool:
    return table.dialect.columns >= columns and ".csv" in plain_name(table.file.name).lower().replace(
        ".tsv", ".csv"
    )
