"""Lines of text that are marked with a key: an id, as in `u1:Come in.`, or a label."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, to_numpy
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import drop_blank, split_lines
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, require_columns
from loaders.io.text import TextChunk, head, text_chunks

Marking = Literal[
    "festival",
    "quotes",
    "fasttext",
    "brackets",
    "verse",
    "colon",
    "equals",
    "dash",
    "bar",
    "space",
    "number",
    "trn",
    "ending",
    "last",
]


class _Spelling(NamedTuple):
    #: Both Python and Arrow must read it alike, so it has no class such as \s or \w.
    pattern: str
    example: str


_SPELLINGS: dict[Marking, _Spelling] = {
    "festival": _Spelling(r'\( *(?P<key>[^ \t"]+) +"(?P<text>.*)" *\)', '( key "text" )'),
    "quotes": _Spelling(r'"(?P<key>[^"]+)" +"(?P<text>.*)"', '"key" "text"'),
    "fasttext": _Spelling(r"__label__(?P<key>[^ \t,]+)(?: ?,)?[ \t]*(?P<text>.*)", "__label__key text"),
    "brackets": _Spelling(r"[\[<(](?P<key>[^ \t\])>]+)[\])>]:? *(?P<text>.*)", "[key] text"),
    "verse": _Spelling(r"(?P<key>(?:[0-9] ?)?[^ \t0-9]* ?[0-9]+:[0-9]+)[ \t]+(?P<text>.*)", "Book 1:1 text"),
    "colon": _Spelling(r"(?P<key>[^ \t:：]+) ?[:：] *(?P<text>.*)", "key:text"),
    "equals": _Spelling(r"(?P<key>[^ \t=]+) ?= *(?P<text>.*)", "key=text"),
    "dash": _Spelling(r"(?P<key>[^ \t]+) [-–—] +(?P<text>.*)", "key - text"),
    "bar": _Spelling(r"(?P<key>[^ \t|]+) ?\| *(?P<text>.*)", "key|text"),
    "space": _Spelling(r"(?P<key>[^ \t]+)(?:[ \t]+|$)(?P<text>.*)", "key text"),
    "number": _Spelling(r"(?P<key>[0-9]+)[.)、．）] *(?P<text>.*)", "1.text"),
    "trn": _Spelling(r"(?P<text>.*[^ ]|) *\((?P<key>[^ \t()]+)\)", "text (key)"),
    "ending": _Spelling(r"(?P<text>.*[^ ]) *[@#] *(?P<key>[^ \t@#]+)", "text@key"),
    "last": _Spelling(r"(?P<text>.*[^ \t]) +(?P<key>-?[0-9])", "text 1"),
}
MARKINGS = tuple(_SPELLINGS)
_SPACE = " \t\r"


def match_line(line: str, marking: Marking) -> re.Match[str] | None:
    """With the groups `key` and `text`."""
    return re.fullmatch(_SPELLINGS[marking].pattern, line.strip(_SPACE))


@dataclass(frozen=True, kw_only=True)
class Marked(LineFormat, Table):
    """The first of `names` is the key's. With more than two, `delimiter` parts the text into the others."""

    marking: Marking
    names: tuple[str, ...]
    delimiter: str | None = None

    joins = True

    def sample(self) -> dict[str, list[Any]]:
        rows = list(filter(None, map(self._cells, head(self.file, self.encoding))))[:SAMPLE_ROWS]
        return {name: [row[name] for row in rows] for name in self.names}

    def chunks(self) -> Iterator[TextChunk]:
        return text_chunks(self.file, self.encoding)

    def parse(self, chunk: TextChunk) -> Rows:
        rows = split_lines(chunk)
        drop_blank(rows)
        columns = self.columns_of(rows)
        rows.columns = {name: columns[own] for name, own in self._selected.items()}
        return rows

    def columns_of(self, rows: Rows) -> dict[str, pa.Array]:
        """Lines that are written otherwise are rejected."""
        pattern, example = _SPELLINGS[self.marking]
        found = pc.extract_regex(pc.ascii_trim(rows.text, _SPACE), f"^(?:{pattern})$")
        rows.reject(to_numpy(found.is_null()), "malformed-row", f"Expected a line such as {example}.")
        key, text = (pc.struct_field(found, name).cast(TEXT).fill_null("") for name in ("key", "text"))
        if self.marking == "festival":
            text = pc.replace_substring_regex(text, r'\\(["\\])', r"\1")
        elif self.marking == "fasttext":
            is_multiple = to_numpy(pc.match_substring(text, "__label__"))
            rows.reject(is_multiple, "malformed-row", "This line has several labels, and a row has one.")
        cells, count = [text], len(self.names) - 1
        if self.delimiter:
            lists = pc.split_pattern(text, self.delimiter)
            counts = to_numpy(pc.list_value_length(lists))
            rows.reject(
                counts != count,
                "malformed-row",
                lambda row: f"Expected {count} cells between {self.delimiter!r}, but found {counts[row]}.",
            )
            padded = pc.list_slice(lists, 0, count, return_fixed_size_list=True)
            cells = [pc.list_element(padded, at).fill_null("") for at in range(count)]
        trimmed = (pc.ascii_trim(cell, _SPACE) for cell in cells)
        return dict(zip(self.names, [key, *trimmed], strict=True))

    def read_row(self, row: str, quoted: bool) -> Texts:
        if (cells := self._cells(row)) is None:
            return {WHOLE_ROW: row}
        return {name: cells[own] for name, own in self._selected.items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        new = (self._cells(row) or {}) | {self._selected[n]: text.strip(_SPACE) for n, text in texts.items()}
        key, *cells = new.values()
        text = (self.delimiter or "").join(cells)
        if self.marking == "festival":
            text = re.sub(r'["\\]', r"\\\g<0>", text)
        indent, written = row[: len(row) - len(row.lstrip(_SPACE))], row.strip(_SPACE)
        for group, value in (("text", text), ("key", key)):
            if found := match_line(written, self.marking):
                start, stop = found.span(group)
                gap = " " if value and start == found.end("key") == len(written) else ""
                written = written[:start] + gap + value + written[stop:]
        if "\n" not in written and self._cells(written) != new:
            raise ValueError("The text would be read back as another, the way that this file is laid out.")
        return indent + written

    @property
    def _selected(self) -> dict[str, str]:
        return self.selected_among(self.names)

    def _cells(self, line: str) -> dict[str, str] | None:
        """As `columns_of` has them for one line. None if that rejects it."""
        if not (found := match_line(line, self.marking)):
            return None
        text = re.sub(r'\\(["\\])', r"\1", found["text"]) if self.marking == "festival" else found["text"]
        cells = text.split(self.delimiter) if self.delimiter else [text]
        if len(cells) != len(self.names) - 1 or (self.marking == "fasttext" and "__label__" in text):
            return None
        return dict(zip(self.names, [found["key"], *(cell.strip(_SPACE) for cell in cells)], strict=True))
