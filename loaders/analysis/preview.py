"""How data was understood: a file's first lines, the rows made of them, and what was detected."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from loaders.analysis.examples import listing
from loaders.analysis.findings import Context, number_name
from loaders.core import Corpus, DataError, Dataset
from loaders.core.holdout import home_split
from loaders.core.spelling import shorten, visible
from loaders.core.values import convert, hints
from loaders.detect.table import first_table
from loaders.detect.table_content import types_of
from loaders.formats.columnar import Columnar
from loaders.formats.delimited import Delimited
from loaders.formats.file_table import FileTable
from loaders.formats.joined import Joined
from loaders.formats.keyed import Keyed
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import ColumnType, Format, Table
from loaders.formats.turn_rows import table_of
from loaders.io.access import file_in, folder_of, restrict_to
from loaders.io.files import StoredFile
from loaders.io.listing import Listing
from loaders.io.streams import first_bytes
from loaders.io.text import head
from loaders.kinds.registry import KINDS
from loaders.kinds.source import source_of
from loaders.loading import locate

_LINES, _ROWS, _FILES, _COLUMNS = 12, 5, 3, 40
_CHARACTERS = 400
_BINARY_MARKS = ("PAR1", "ARROW1")


@dataclass(frozen=True)
class Preview:
    #: By file: its first lines, cut short and made visible. A binary file has none.
    lines: Mapping[str, list[str]] = field(default_factory=dict)
    #: The first rows as they were read or, if reading failed, the cells of the table.
    rows: Context | None = None
    #: The lines or records among `rows` that were rejected.
    rejected: frozenset[int] = frozenset()
    form: Format | None = None
    columns: Mapping[str, ColumnType] = field(default_factory=dict)
    #: The value that each option has in effect, given or detected, as far as it is known.
    in_use: Mapping[str, Any] = field(default_factory=dict)


def of_dataset(dataset: Dataset, split: str, kind: str | None, within: Path | None) -> Preview:
    """For the split's first file. `kind` is the one named, if any."""
    corpus = dataset.rows[home_split(dataset, split)]
    if (file := next(iter(corpus.origin.files), None)) is None:
        return Preview(in_use={"kind": dataset.kind})
    if source_of(dataset).spec.split_by and len(corpus):
        file = corpus.place(0)[0]
    at = corpus.origin.files.index(file)
    sides = {side: names[at] for side, names in corpus.origin.field_files.items()}
    with restrict_to(within):
        form = next(form for form in source_of(dataset).spec.formats if form.file.name == file)
        files = {each.name: each.path for each in form.files}
        found, lines = _of_format(form), _first_lines(files, dataset.options)
        rows, rejected = _first_rows(dataset, corpus, at)
    given = form.own_names.values() if KINDS[dataset.kind].reads_one_column else corpus.fields
    roles = source_of(dataset).spec.columns
    columns = tuple(n for n in given if n in found.columns and roles.get(n, "field") == "field") or None
    in_use = {"kind": dataset.kind, "columns": columns, "files": dataset.files}
    in_use["label"] = next(
        (n for n, role in source_of(dataset).spec.columns.items() if role == "label"), None
    )
    if by := source_of(dataset).spec.split_by:
        in_use["split_column"] = by.column
    in_use |= {"source": file, **sides} if sides else {}
    return replace(found, lines=lines, rows=rows, rejected=rejected, in_use={**in_use, **found.in_use})


def of_failure(
    error: Exception, path: Path, kind: str | None, options: Mapping[str, Any], within: Path | None
) -> Preview:
    """As much as can be shown of data that did not open: the file at fault, or else its first."""
    found = _of_fault(error, path, kind, options, within)
    # The files may be recognised although an option cannot be used, as with a mistyped tokenizer.
    for fault in options:
        with suppress(ValueError, OSError):
            others = {name: value for name, value in options.items() if name != fault}
            recognised = locate(path, kind, review=False, within=within, **others).kind.name
            return replace(found, in_use={"kind": recognised, **found.in_use})
    return found


def _of_fault(
    error: Exception, path: Path, kind: str | None, options: Mapping[str, Any], within: Path | None
) -> Preview:
    found = Preview()
    with suppress(ValueError, OSError), restrict_to(within):
        blamed = [file_in(folder_of(path), error.file)] if isinstance(error, DataError) and error.file else []
        file = next(filter(Path.is_file, blamed), None)
        found = _of_format(_format(path, kind, options, within, file))
        if file := file or (found.form.file.path if found.form else None) or _first_file(path):
            return replace(found, lines=_first_lines({file.name: file}, options))
    return found


def _first_file(path: Path) -> Path | None:
    return next(filter(Path.is_file, Listing(path).files()), None)


def _format(
    path: Path, kind: str | None, options: Mapping[str, Any], within: Path | None, file: Path | None
) -> Format | None:
    """How `file`, or else the first file, is written. If no kind takes it, how it would be as a table."""
    with suppress(ValueError, OSError):
        formats = locate(path, kind, review=False, within=within, **options).spec.formats
        return next((form for form in formats if form.file.path == file), next(iter(formats), None))
    with suppress(ValueError, OSError):
        own = ColumnOptions(**{n: convert(options.get(n), hint) for n, hint in hints(ColumnOptions).items()})
        has_columns = kind not in KINDS or "delimiter" in hints(KINDS[kind].options)
        table = first_table(file or path, own) if has_columns else None
        # Any text is a table of one column.
        return table if not isinstance(table, Delimited) or table.dialect.columns > 1 else None
    return None


def _of_format(form: Format | None) -> Preview:
    form = form and table_of(form)
    found, main = Preview(form=form), form.main if isinstance(form, Joined | FileTable) else form
    if isinstance(main, Delimited) and not isinstance(main, Keyed):
        # Some layouts name their columns by convention, in no line of the file.
        header = bool(main.dialect.header and main.dialect.skip)
        found = replace(found, in_use={"header": header, "delimiter": main.dialect.delimiter})
    if not isinstance(form, Table) or isinstance(form, Lines):
        return found
    with suppress(ValueError, OSError):
        whole = (replace(form, select=None) if isinstance(form, Columnar) else form).sample()
        types, sample = types_of(whole), dict(islice(whole.items(), _COLUMNS))
        cells = islice(zip_longest(*sample.values(), fillvalue=""), _ROWS)
        rows = {at: tuple(shorten(str(c), _CHARACTERS) for c in row) for at, row in enumerate(cells, 1)}
        names = list(types)
        sides = {
            side: names[column] if isinstance(column, int) else column
            for side, (column, *_) in (form.select or {}).items()
            if side in ("source", "target") and (isinstance(column, str) or column < len(names))
        }
        table = Context(tuple(sample), rows, "row") if rows else None
        return Preview(rows=table, form=form, columns=types, in_use={**found.in_use, **sides})
    return found


def _first_lines(files: Mapping[str, Path], options: Mapping[str, Any]) -> dict[str, list[str]]:
    shown, count = {}, _LINES // min(len(files), _FILES) - (len(files) > 1)
    for name, path in islice(files.items(), _FILES):
        lines: list[str] = []
        with suppress(ValueError, OSError):
            # `head` gives nothing for a file that is refused by its first bytes, but that may be text too.
            lines = (
                head(file := StoredFile(path, name), options.get("encoding"))
                or first_bytes(file, 4096).decode().splitlines()
            )
        if lines and (lines[0].startswith(_BINARY_MARKS) or any("\0" in line for line in lines[:count])):
            lines = []
        shown[name] = [
            "\t".join(map(visible, line[:_CHARACTERS].split("\t"))) + "…" * (len(line) > _CHARACTERS)
            for line in lines[:count]
        ]
    return shown


def _first_rows(dataset: Dataset, corpus: Corpus, at: int) -> tuple[Context | None, frozenset[int]]:
    """The first rows of the corpus's file number `at`, rejected ones among them."""
    file, picked = corpus.origin.files[at], np.flatnonzero(corpus.origin.file_ids == at)[:_ROWS]
    frame = listing(corpus, picked).drop(columns=["#", "file:line"])
    lengths = list(frame.select_dtypes("number"))
    texts = frame.drop(columns=lengths).iloc[:, :_COLUMNS]
    rows = {
        int(corpus.origin.lines[row]): (
            *(shorten(text, _CHARACTERS) for text in texts.iloc[place]),
            ", ".join(map(str, frame[lengths].iloc[place])),
        )
        for place, row in enumerate(picked)
    }
    own = (f for f in dataset.findings if f.file == file and f.split in (None, corpus.split))
    faults = (f for f in own if f.severity == "error" and f.text is not None)
    rejected = {f.line: ("Left out: " + f.message,) for f in islice(faults, _ROWS) if f.line}
    first = dict(sorted({**rejected, **rows}.items())[:_ROWS])
    units = ", ".join(dict.fromkeys(column.unit for column in corpus.fields.values()))
    table = Context((*texts, units), first, number_name(dataset, file)) if first else None
    return table, frozenset(rejected.keys() - rows.keys())
