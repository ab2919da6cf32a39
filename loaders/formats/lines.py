"""Text as rows of lines, with bad bytes and invisible characters reported."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Finding
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, is_empty, matches, positions
from loaders.core.finding import Texts, raise_first_error
from loaders.core.spelling import quote
from loaders.formats.line_rows import LineFormat
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, require_columns
from loaders.io.files import File
from loaders.io.text import ENCODING_ADVICE, TextChunk, encoding_error, head, text_chunks

# No-break spaces are left out: good typography is full of them.
_INVISIBLE = np.array(
    [
        *range(0x80, 0xA0),
        0xAD,
        *range(0x200B, 0x2010),
        *range(0x2028, 0x202F),
        *range(0x2060, 0x2065),
        *range(0x2066, 0x206A),
        0xFEFF,
    ]
)
_CODE = "invisible-character"
_JOINERS = (0x200C, 0x200D)
_PATTERN = r"[\x00-\x08\x0e-\x1f\x7f" + "".join(chr(c) for c in _INVISIBLE if c not in _JOINERS) + "]"
_NAMES = {"\r": "carriage return", "\x85": "next line", "\ufeff": "byte order mark"}


class Lines(LineFormat, Table):
    """Plain text: the one column `text` holds each line without its end."""

    joins = True

    def sample(self) -> dict[str, list[Any]]:
        return {"text": head(self.file, self.encoding)[:SAMPLE_ROWS]}

    def chunks(self) -> Iterator[TextChunk]:
        return text_chunks(self.file, self.encoding)

    def parse(self, chunk: TextChunk) -> Rows:
        return split_lines(chunk)

    def values(self, chunk: TextChunk) -> Rows:
        rows = split_lines(chunk)
        drop_blank(rows)
        return rows

    def read_row(self, row: str, quoted: bool) -> Texts:
        return {"text": row}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, ["text"])
        return texts["text"]


def split_lines(chunk: TextChunk) -> Rows:
    """A line that is not UTF-8 is rejected. If many are, the whole file is in another encoding."""
    data = chunk.data
    octets = np.frombuffer(data, np.uint8)
    controls = np.flatnonzero(octets < 32)
    ends = controls[octets[controls] == 10] + 1
    offsets = np.concatenate([[0], ends, [len(data)] * (data[-1:] != b"\n")]).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    text, bad = _as_text(pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers), chunk)
    numbers = np.arange(len(text)) + chunk.first_line if chunk.numbers is None else np.array(chunk.numbers)
    rows = Rows(chunk.name, numbers, pc.ascii_rtrim(text, "\r\n"))
    if chunk.parts:
        rows.files, counts = list(chunk.parts), np.array(list(chunk.parts.values()))
        rows.file_ids, rows.numbers = np.repeat(np.arange(len(counts)), counts), positions(counts) + 1
    rows.reject(bad, "bad-encoding", "This line is not valid UTF-8. " + ENCODING_ADVICE)
    found = _invisible_at(data, octets, controls)
    marked, firsts = np.unique(np.searchsorted(offsets, found, side="right") - 1, return_index=True)
    for row, at in zip(marked.tolist(), found[firsts].tolist(), strict=True):
        if rows.alive[row]:
            line, position = rows.text[row].as_py(), len(data[offsets[row] : at].decode())
            if position < len(line):
                # A position counts in the first of the lines that share a number.
                follows = chunk.numbers is not None and row > 0 and numbers[row] == numbers[row - 1]
                _warn(rows, row, line, position, placed=not follows)
    return rows


def drop_blank(rows: Rows) -> None:
    rows.drop(is_blank(rows.text), "blank line")


def is_blank(texts: pa.Array, padding: str = "") -> BoolArray:
    """Which texts are nothing but whitespace and the characters of `padding`."""
    marks = " \t\v\f\r" + padding
    return is_empty(pc.ascii_ltrim(texts, marks) if _has_edge(texts, marks, False) else texts)


def trimmed(texts: pa.Array, marks: str) -> pa.Array:
    """Copied only if there is something to trim."""
    needed = _has_edge(texts, marks, False) or _has_edge(texts, marks, True)
    return pc.ascii_trim(texts, marks) if needed else texts


def _has_edge(texts: pa.Array, marks: str, last: bool) -> bool:
    """Whether some text may begin, or end, with one of `marks`."""
    octets, offsets = _buffers(texts)
    edges = offsets[1:] - 1 if last else offsets[:-1]
    return len(octets) > 0 and bool(np.isin(octets.take(edges, mode="clip"), list(marks.encode())).any())


def _buffers(texts: pa.Array) -> tuple[Array, IntArray]:
    """The texts' bytes, and where each begins among them."""
    if not len(texts := texts.cast(TEXT)):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, places, data = texts.buffers()
    offsets = np.frombuffer(places, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def report_invisible(rows: Rows, texts: pa.Array) -> None:
    """For text that a file does not hold as it is, but escaped or in a binary format."""
    if not _may_hold_invisible(_buffers(texts)[0]):
        return
    reported = {(finding.file, finding.line) for finding in rows.findings}
    for row in np.flatnonzero(matches(texts, _PATTERN) & rows.alive).tolist():
        text = texts[row].as_py()
        if rows.place(row) not in reported and (match := re.search(_PATTERN, text)):
            _warn(rows, row, text, match.start())


def keep_invisible_in(rows: Rows, read: Callable[[int], Any]) -> None:
    """Take back the warnings of `split_lines` whose character is not in what is `read` of a sound row."""
    if not (lines := [finding.line or 0 for finding in rows.findings if finding.code == _CODE]):
        return
    sound = {rows.place(r): r for r in np.flatnonzero(rows.alive & np.isin(rows.numbers, lines)).tolist()}

    def is_unread(finding: Finding) -> bool:
        row = sound.get((finding.file or "", finding.line or 0))
        if finding.code != _CODE or row is None or finding.position is None:
            return False
        mark = rows.text[row].as_py()[finding.position : finding.position + 1]
        return not _holds(read(row), mark)

    rows.findings[:] = [finding for finding in rows.findings if not is_unread(finding)]


def keep_invisible_in_columns(rows: Rows, whole: pa.Array) -> None:
    """Take back the warnings of `split_lines` on sound rows whose selected cells have no such character.

    `whole` has all the cells of each row, which shows how many lines it takes.
    """
    if not (lines := [finding.line or 0 for finding in rows.findings if finding.code == _CODE]):
        return
    clean, sound = set(), np.flatnonzero(rows.alive)
    for marked in np.flatnonzero(np.isin(rows.numbers, lines)).tolist():
        if not (before := int(np.searchsorted(sound, marked, side="right"))):
            continue
        row = int(sound[before - 1])
        cells = "\t".join(column[row].as_py() for column in rows.columns.values())
        is_inside = marked - row <= whole[row].as_py().count("\n")
        if is_inside and not _may_hold_invisible(np.frombuffer(f"{cells}\n".encode(), np.uint8)):
            clean.add(rows.place(marked))
    rows.findings[:] = [f for f in rows.findings if f.code != _CODE or (f.file, f.line) not in clean]


def _holds(value: Any, mark: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(item, mark) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and mark in value


def _may_hold_invisible(octets: Array) -> bool:
    """Far quicker than the regular expression."""
    if not len(octets) or (octets.min() >= 32 and octets.max() < 127):
        return False
    controls = np.flatnonzero(octets < 32)
    return len(_invisible_at(octets.tobytes(), octets, controls)) > 0


def _warn(rows: Rows, row: int, text: str, position: int, placed: bool = True) -> None:
    mark = text[position]
    name = _NAMES.get(mark) or unicodedata.name(mark, "control character").lower()
    around = quote(text[:position][-15:].rpartition("\t")[2] + text[position:][:16].partition("\t")[0])
    message = f"An invisible U+{ord(mark):04X} ({name}) stands in {around}."
    rows.warn(row, _CODE, message, position if placed else None)


def read_lines(file: File, encoding: str | None = None) -> list[str]:
    """All lines of a small file, such as a vocabulary. A line that is not valid text is an error."""
    texts: list[str] = []
    for chunk in text_chunks(file, encoding):
        lines = split_lines(chunk)
        raise_first_error(lines.findings)
        texts += lines.text.to_pylist()
    return texts


def _as_text(lines: pa.Array, chunk: TextChunk) -> tuple[pa.Array, BoolArray]:
    try:
        return lines.cast(TEXT), np.zeros(len(lines), bool)
    except pa.ArrowInvalid:
        pass
    raw = lines.to_pylist()
    decoded = [line.decode(errors="replace") for line in raw]
    bad = np.array([text.encode() != line for text, line in zip(decoded, raw, strict=True)])
    count, valid = int(bad.sum()), sum(not line.isascii() for line in raw) - int(bad.sum())
    # Some GBK is valid UTF-8 by chance, and would be misread.
    if count >= valid and (count >= 3 or valid or bad.all()) and chunk.numbers is None:
        raise encoding_error("The file is not UTF-8.", chunk.name, chunk.first_line + int(bad.argmax()))
    return pa.array(decoded, TEXT), bad


def _invisible_at(data: bytes, octets: Array, controls: IntArray) -> IntArray:
    """The byte offsets of invisible characters, in order. Far quicker than a regular expression."""
    found = [controls[~np.isin(octets[controls], (9, 10))]]
    following = octets.take(found[0] + 1, mode="clip")
    found[0] = found[0][(octets[found[0]] != 13) | (following != 10)]
    if b"\x7f" in data:
        found.append(np.flatnonzero(octets == 127))
    if not data.isascii():
        leads = np.flatnonzero((octets == 0xC2) | (octets == 0xE2) | (octets == 0xEF))
        first, second, third = (octets.take(leads + step, mode="clip").astype(np.int32) for step in range(3))
        codes = np.where(first == 0xC2, second, (first & 15) << 12 | (second & 63) << 6 | third & 63)
        # Joiners are spelling in Persian, Indic scripts and emoji, but never after ASCII.
        needed = np.isin(codes, _JOINERS) & (octets.take(leads - 1, mode="clip") > 127)
        found.append(leads[np.isin(codes, _INVISIBLE) & ~needed])
    return np.sort(np.concatenate(found))
