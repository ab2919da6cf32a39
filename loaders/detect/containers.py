"""Which format a file of columns is in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.spelling import quote
from loaders.detect.apostrophes import shown_quote
from loaders.detect.captions import captioned_table
from loaders.detect.cells import column_shapes, is_unspaced
from loaders.detect.conll import conll_like, conll_notes, conll_table
from loaders.detect.file_roles import file_role
from loaders.detect.foreign import foreign_text
from loaders.detect.headers import Schema, could_name, is_column_name
from loaders.detect.json_shapes import json_table, object_row, with_item_rows
from loaders.detect.keys import find_keys
from loaders.detect.long_marks import long_mark
from loaders.detect.m2 import m2_table
from loaders.detect.records import record_table
from loaders.detect.samples import first_lines, json_start, once, once_per_table, sampled
from loaders.detect.sniffing import Sniffed, could_have_columns, evidence, sniff
from loaders.detect.tagged import tagged_table
from loaders.detect.xml_tables import root_of, xml_table
from loaders.formats.arrow import FILE_MARK, STREAM_MARK, Arrow
from loaders.formats.captioned import Captioned
from loaders.formats.conll import Conll
from loaders.formats.delimited import Delimited
from loaders.formats.elements import xml_encoding
from loaders.formats.json_lines import JsonLines
from loaders.formats.m2 import M2
from loaders.formats.marked import Marked
from loaders.formats.markup import Xml
from loaders.formats.options import BARS, ColumnOptions
from loaders.formats.parquet import Parquet
from loaders.formats.rows import SAMPLE_ROWS, Format, Table
from loaders.formats.tagged import TAGS, TOKENS, Tagged
from loaders.formats.tfrecord import is_tfrecord
from loaders.io.access import plain_name, workbook_parts
from loaders.io.streams import compression_of, first_bytes

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITERS = ("\t", BARS, "|", ";", ",")
_JUDGED_BYTES, _SAMPLE_BYTES, _QUOTING_BYTES = 4096, 1 << 16, 1 << 20
_GRID_ROWS = 10
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
#: Text in these holds NUL bytes.
_WIDE_CODECS = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def open_table(path: Path, options: ColumnOptions, named: bool = False) -> Table | None:
    """The file as a table, if it is one. With `named`, the user says so."""
    if options.lines_per_row:
        is_text = file_role(path) != "structured" and not is_binary(path)
        return record_table(path, options.encoding, options.lines_per_row) if is_text else None
    if options.rows and (elements := xml_table(path, options.encoding, True, options.rows)):
        return elements
    if (named or options.rows) and (whole := object_row(path, options, named)):
        table: Table | None = whole
    elif options.column_names:
        table = _open_table(path, options, named)
    else:
        # The kinds' other options have no say, so they share the answer.
        shared = ColumnOptions(encoding=options.encoding, header=options.header, delimiter=options.delimiter)
        if (key := (path, shared, named)) in (others := once_per_table(_no_tables)):
            return None
        if (table := once_per_table(_open_table, *key)) is None:
            others.add(key)
    return with_item_rows(table, options.rows) if table and options.rows else table


def _no_tables() -> set[tuple[Path, ColumnOptions, bool]]:
    """The files that were found to be none. Few tables are held, but texts may be thousands."""
    return set()


def _open_table(path: Path, options: ColumnOptions, named: bool) -> Table | None:
    encoding = options.encoding
    if table := _columnar(path) or _xml(path, encoding) or json_table(path, encoding, options.column_names):
        return table
    if not (options.delimiter or has_segments(path, encoding)) and (
        table := xml_table(path, encoding, named)
    ):
        return table
    by_line = options.delimiter or any(map(str.isdigit, options.column_names))
    if not (by_line or _json_lines(path, encoding)) and (table := _sentences(path, options)):
        return table
    table = _json_lines(path, encoding) or _marked(path, options, named) or _delimited(path, options, named)
    return None if table and not named and foreign_text(path, encoding) else table


def _sentences(path: Path, options: ColumnOptions) -> Table | None:
    """The formats of annotated sentences."""
    encoding = options.encoding
    if table := m2_table(path, encoding) or captioned_table(path, encoding):
        return table
    is_wanted = set(options.column_names) <= {TOKENS, TAGS} and not workbook_parts(path.name)
    tagged = tagged_table(path, encoding) if is_wanted else None
    return tagged or conll_table(path, encoding, getattr(options, "columns", None) or ())


def line_notes(formats: Sequence[Format]) -> Iterator[str]:
    """How lines became rows, where the file does not show it."""
    yield from conll_notes(formats)
    for annotator in sorted({form.annotator for form in formats if isinstance(form, M2)}):
        yield f"The target is the source with the edits of annotator {annotator}. Any others are not read."


def is_plain_text(path: Path, encoding: str | None) -> bool:
    """Whether the file is lines of text, and no other format."""
    if not first_lines(path, encoding) or foreign_text(path, encoding):
        return False
    return not open_table(path, ColumnOptions(encoding=encoding))


def is_binary(path: Path) -> bool:
    """Whether the file is in no binary format that is read, and is no text in any encoding."""
    file = sampled(path)
    try:
        start = first_bytes(file, _JUDGED_BYTES, compression_of(file, first_bytes(file, 16)))
        if b"\0" not in start or _columnar(path) or is_tfrecord(file):
            return False
    except DataError:
        return False  # It may be damaged data.
    if 20 * len(_CONTROL.findall(start)) < len(start):
        return False
    wide = (start.decode(codec, "replace").replace("\ufffd", "\0") for codec in _WIDE_CODECS)
    return not any(map(_is_legible, wide))


def _is_legible(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and 50 * sum(not mark.isprintable() for mark in "".join(words)) <= len(text) + 50


def open_tables(files: Iterable[Path], options: ColumnOptions) -> Iterator[Table]:
    """The tables of files that are known to be such, and mostly written alike. An empty file is none."""
    last = None
    for file in files:
        if table := (last and not options.rows and _like(last, file)) or open_table(file, options, True):
            yield (last := table)


def dialect_questions(table: Table) -> Iterator[Question]:
    if not isinstance(table, Delimited):
        return
    dialect, name = evidence(table.dialect), table.file.name
    if dialect.verdict == "likely header":
        yield header_question(dialect.header or (), name, dialect.skip, True)
    elif dialect.verdict == "likely row":
        yield header_question(table.first_rows[0], name, dialect.skip + 1, False)
    if dialect.spaced and dialect.delimiter in ",;|" and dialect.header is None:
        text = f"Does {quote(dialect.delimiter)} separate columns here, or are the lines whole sentences?"
        yield Question(text, [{"delimiter": dialect.delimiter}, {"kind": "lm"}], file=name, line=1)


def header_question(cells: Sequence[str], file: str, line: int, likely: bool) -> Question:
    answers = [{"header": str(value).lower()} for value in (likely, not likely)]
    return Question(
        f"Is {quote(', '.join(cells))} a header, or the first row?", answers, file=file, line=line
    )


def has_segments(path: Path, encoding: str | None) -> bool:
    """Whether the file is one side of `Segments`."""
    return re.search(r"<seg[\s>]", _markup_start(path, encoding), re.IGNORECASE) is not None


def markup_encoding(path: Path, encoding: str | None) -> str | None:
    return xml_encoding(sampled(path), encoding)


def is_plain_xml(path: Path, encoding: str | None) -> bool:
    """Whether the file is XML that could have a repeated element for a row, unlike TMX and <seg> files."""
    return bool(root_of(path, encoding)) and not (has_segments(path, encoding) or _xml(path, encoding))


def _columnar(path: Path) -> Table | None:
    start = first_bytes(file := sampled(path), 6)
    if start.startswith(b"PAR1") or path.suffix == ".parquet":
        return Parquet(file)
    marked = start.startswith((FILE_MARK, STREAM_MARK))
    return Arrow(file) if marked or path.suffix in (".arrow", ".feather") else None


def _xml(path: Path, encoding: str | None) -> Table | None:
    found = re.search(r"<tmx[\s>]|<src\s.*<seg[\s>]", _markup_start(path, encoding))
    return Xml(sampled(path), markup_encoding(path, encoding)) if found else None


def _markup_start(path: Path, encoding: str | None) -> str:
    """The beginning of a file, if that is markup."""
    marked = "".join(first_lines(path, encoding, 1024)).lstrip().startswith("<")
    return " ".join(first_lines(path, encoding)) if marked else ""


def _json_lines(path: Path, encoding: str | None) -> Table | None:
    if Path(plain_name(path)).suffix.lower() not in JSON_SUFFIXES:
        first = next((line.strip() for line in json_start(path, encoding, 4096) if line.strip()), "")
        if not first.startswith('{"'):
            return None
    return JsonLines(sampled(path), encoding)


def _marked(path: Path, options: ColumnOptions, named: bool) -> Table | None:
    """Keys that may belong to the text are taken off only if the user says that it is a table."""
    if options.delimiter or options.header is not None or any(map(str.isdigit, options.column_names)):
        return None
    if workbook_parts(path.name) or not (keys := once(find_keys, path, options.encoding)):
        return None
    # Where a delimiter follows the key, the file is a table like any other.
    if long_mark(first_lines(path, options.encoding)) and _delimited(path, options, False):
        return None
    first = next(filter(str.strip, first_lines(path, options.encoding)))
    if keys.are_sure and not re.match(r"\s*[^\s:：=|]+ ?[\t|]", first):
        return keys.table
    return keys.table if (keys.are_sure or named) and not _delimited(path, options, False) else None


def _delimited(path: Path, options: ColumnOptions, named: bool) -> Table | None:
    suffix, sample = Path(plain_name(path)).suffix.lower(), first_lines(path, options.encoding)
    if not any(map(str.strip, sample)):
        return None
    is_sheet = workbook_parts(path.name) is not None
    options = replace(options, delimiter=",") if is_sheet else options
    schema = Schema(_DELIMITERS, csv=suffix == ".csv").under(options)
    if not options.delimiter and (mark := long_mark(sample)):
        schema = replace(schema, delimiters=(mark,))
    tabular = suffix in (".csv", ".tsv")
    if not (tabular or named or options.delimiter or could_have_columns(sample, schema)):
        return None
    dialect = sniff(sample, schema)
    skip, first = next(((at, line.strip()) for at, line in enumerate(sample, 1) if line.strip()), (0, ""))
    if not (tabular or named or options.delimiter or _is_evident(dialect, sample)):
        return None
    if tabular and is_column_name(first.strip('"')) and options.header is not False:
        # With one column, nothing in a row is a delimiter.
        dialect = Sniffed("," if is_sheet else "\t", suffix == ".csv", 1, (first.strip('"'),), skip, fit=1.0)
    elif dialect.fit < 0.5 and not options.delimiter:
        # A file of one column has no delimiter to go by, but its name tells whether it quotes.
        dialect = sniff(sample, replace(schema, delimiters="," if schema.csv else "\t"))
        dialect = replace(dialect, columns=1)
    if dialect.columns > 1 and not is_sheet and _quote(path, options.encoding, dialect.delimiter) == "'":
        dialect = replace(dialect, quoted=True, quote="'")
    # Prose has commas, so nothing but the file's name or a header vouches for them.
    is_grid = tabular and dialect.columns > 3 and dialect.fit == 1 and len(sample) >= _GRID_ROWS
    is_spaced = dialect.spaced and len(dialect.delimiter) == 1 and not is_grid
    unsure = is_spaced or (dialect.delimiter == "," and not tabular)
    dialect = replace(dialect, spaced=unsure and not options.delimiter)
    return Delimited.of(sampled(path), options.encoding, dialect)


def _quote(path: Path, encoding: str | None, delimiter: str) -> str | None:
    """Where the first lines of a CSV file leave it open, more are read."""
    sample = first_lines(path, encoding)
    if (quote := shown_quote(sample, delimiter)) or delimiter not in ",;":
        return quote
    is_cut = 4 * sum(len(line) + 1 for line in sample) > _SAMPLE_BYTES
    return shown_quote(first_lines(path, encoding, _QUOTING_BYTES), delimiter) if is_cut else None


def _is_evident(dialect: Sniffed, sample: Sequence[str]) -> bool:
    """Whether a file whose name says nothing has columns. Prose has commas, and may be indented by TABs."""
    if dialect.fit < (0.5 if dialect.delimiter == "\t" else 0.9):
        return False
    rows = dialect.rows(sample[: dialect.skip + SAMPLE_ROWS])
    if dialect.delimiter == "\t" or len(dialect.delimiter) > 1:
        return 2 * sum(sum(map(bool, row)) > 1 for row in rows) >= len(rows)
    if dialect.spaced:
        return dialect.delimiter == ";" and len(rows) >= 5
    typed = set(column_shapes(rows, dialect.columns)) & {"number", "path", "key", "tag"}
    if dialect.delimiter != "," or dialect.verdict == "header" or (typed and len(rows) > 1):
        return True
    # Verse in a script without spaces has as many commas on each line too.
    return len(rows) >= 5 and not is_unspaced(sample)


def _like(table: Table, path: Path) -> Table | None:
    """The format of a sibling file, if a glance shows it to be this one."""
    if type(table) is JsonLines and table.lists is None:
        return replace(table, file=sampled(path)) if plain_name(path).endswith(".jsonl") else None
    if isinstance(table, Marked):
        # A file that is sorted by its label, or is short, says less by itself.
        keys = once(find_keys, path, table.encoding)
        is_alike = keys and (keys.table.marking, keys.table.delimiter) == (table.marking, table.delimiter)
        return replace(table, file=sampled(path)) if is_alike else None
    if isinstance(table, Tagged):
        # A short file says less by itself.
        items = " ".join(first_lines(path, table.encoding)[:5]).split()
        is_alike = bool(items) and all(table.mark in item for item in items)
        return replace(table, file=sampled(path)) if is_alike else None
    if isinstance(table, Captioned):
        is_alike = any(map(table.cells, first_lines(path, table.encoding)[:5]))
        return replace(table, file=sampled(path)) if is_alike else None
    if isinstance(table, Conll):
        return conll_like(table, path)
    if not isinstance(table, Delimited) or workbook_parts(path.name):
        return None
    dialect, sample = table.dialect, first_lines(path, table.encoding)
    first = dialect.split(sample[0]) if sample else []
    if dialect.header is not None:
        same = dialect.skip == 1 and tuple(first) == dialect.header
    else:
        same = not dialect.skip and len(first) == dialect.columns and not could_name(first)
    plain = dialect.delimiter in (",", ";") or not (dialect.quoted or any('"' in line for line in sample))
    if not (same and plain) or _quote(path, table.encoding, dialect.delimiter) not in (None, dialect.quote):
        return None
    return replace(table, file=sampled(path))
