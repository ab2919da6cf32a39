"""The sheets of an Excel workbook as CSV, so that each is read just as that CSV would be."""

from __future__ import annotations

import codecs
import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from loaders.core import DataError
from loaders.core.arrays import IntArray
from loaders.core.spelling import listed, quote
from loaders.io.access import workbook_parts
from loaders.io.files import File
from loaders.io.limits import max_inflated_bytes, size_text
from loaders.io.stores import StoreFault

_MAX_ROWS = 1 << 20  # Excel's own limit.
#: Excel writes a control character, such as a CR, as `_x000D_`.
_ESCAPED = re.compile("_x(00[01][0-9A-F])_")


def is_workbook(file: File, start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04") and workbook_parts(file.name) is not None


def is_sheet(file: File) -> bool:
    """As `is_workbook`. A file with another name is not opened."""
    if workbook_parts(file.name) is None:
        return False
    with file.open() as stream:
        return is_workbook(file, stream.read(4))


def sheets_of(file: File) -> Mapping[str, bytes]:
    """Those that have a filled cell, in order. Each is UTF-8 with a BOM, which Excel needs to open it."""
    found = _converted(_Version(file.version, file))
    if isinstance(found, DataError):
        raise DataError(found.finding.message, file.name, code=found.code)
    return found


def sheet_text(file: File) -> bytes:
    """Of the sheet that the file's name gives, or else of the first."""
    sheets, (_, sheet) = sheets_of(file), workbook_parts(file.name) or ("", None)
    if sheet is not None and sheet not in sheets:
        cause = (
            f"The workbook has no filled sheet {quote(sheet)}. It has {listed(list(sheets), 12) or 'none'}."
        )
        raise DataError(cause, file.name, code="not-found", choices={"sheet": list(sheets)})
    return next(iter(sheets.values()), b"") if sheet is None else sheets[sheet]


def row_numbers(file: File) -> IntArray:
    """For each line of `sheet_text`, the number that Excel shows beside its row."""
    octets = np.frombuffer(sheet_text(file), np.uint8)
    quotes, breaks = np.flatnonzero(octets == ord('"')), np.flatnonzero(octets == ord("\n"))
    ends_row = quotes.searchsorted(breaks) % 2 == 0
    return np.cumsum(np.append(True, ends_row[:-1]), dtype=np.int64)


@dataclass(frozen=True)
class _Version:
    version: str
    file: File = field(compare=False)


@lru_cache(maxsize=16)
def _converted(key: _Version) -> dict[str, bytes] | DataError:
    """Parsing is slow, and a workbook cannot be sampled. So the result is held, also if it is a fault."""
    import openpyxl

    limit = max_inflated_bytes(key.file.size)
    with key.file.open() as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            # zipfile never inflates a member past the size that it declares.
            _refuse_size(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()), limit)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets: dict[str, bytes] = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs write wrong ones.
                text = _as_csv(sheet.iter_rows(values_only=True), limit, sum(map(len, sheets.values())))
                if text:
                    sheets[sheet.title] = codecs.BOM_UTF8 + text
        except DataError as error:
            return error.with_traceback(None)
        except StoreFault:
            raise
        except Exception as error:  # openpyxl lets through whatever zipfile and its parsers raise.
            cause = f"The workbook is damaged: {quote(str(error), 200)}. Save it again, or as CSV."
            return DataError(cause, code="corrupt-record")
    return sheets


def _refuse_size(size: int, limit: int) -> None:
    if size > limit:
        cause = f"The workbook inflates past its limit of {size_text(limit)}. Save it as CSV."
        raise DataError(cause, code="too-large")


def _as_csv(rows: Iterable[Sequence[Any]], limit: int, size: int) -> bytes:
    """Without the empty columns at either side, and the empty rows at the end. `size` is spent already."""
    filled: dict[int, list[str]] = {}
    for number, row in enumerate(rows):
        if number >= _MAX_ROWS:
            raise DataError(f"A sheet has more rows than the limit of {_MAX_ROWS:,}.", code="too-large")
        # A row takes room as far as its last cell, filled or not.
        size += 8 * len(row)
        if row.count(None) < len(row):
            cells = ["" if value is None else _spelled(value) for value in row]
            size += sum(map(len, cells))
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                filled[number] = cells
        _refuse_size(size, limit)
    if not filled:
        return b""
    margin = min(next(at for at, cell in enumerate(cells) if cell) for cells in filled.values())
    width, count = max(map(len, filled.values())), max(filled) + 1
    _refuse_size(size + count * width, limit)
    padded = ((filled.get(number, []) + [""] * width)[margin:width] for number in range(count))
    csv.writer(text := io.StringIO()).writerows(padded)
    return text.getvalue().encode(errors="replace")


def _spelled(value: Any) -> str:
    """A number is its value, whatever its format shows. A date is as in ISO 8601."""
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value) if "_x00" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).removesuffix(".0")
