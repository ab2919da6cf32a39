"""A JSON array of rows, read an item at a time. Each becomes a line of JSON Lines, numbered from 1."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from loaders.core import DataError
from loaders.formats.json_lines import JsonLines
from loaders.formats.options import ColumnOptions
from loaders.io import text
from loaders.io.access import plain_name
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text

_FILLED = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


class JsonArray(JsonLines):
    """An item that is a string is the column `text`."""

    @classmethod
    def recognise(cls, path: Path, options: ColumnOptions, named: bool) -> Self | None:
        is_json = plain_name(path).lower().endswith(".json")
        start = "".join(text.head(path, options.encoding, 4096))
        opening = r'\s*\[\s*([{"\[]|\]\s*$)' if is_json else r'\s*\[\s*\{\s*"'
        return cls(path, options.encoding) if re.match(opening, start) else None

    def like(self, path: Path) -> Self | None:
        return None

    def _chunks(self, name: str, size: int | None) -> Iterator[text.TextChunk]:
        lines, first, count = bytearray(), 1, 0
        for count, item in enumerate(_Scanner(text.text_blocks(self.path, name, self.encoding), name), 1):
            row = f'{{"text": {item}}}' if item.startswith('"') else item
            lines += row.replace("\n", " ").replace("\r", " ").encode() + b"\n"
            if len(lines) >= (size or text.CHUNK_BYTES):
                yield text.TextChunk(self.path, name, first, len(lines), None, bytes(lines))
                lines, first = bytearray(), count + 1
        if lines:
            yield text.TextChunk(self.path, name, first, len(lines), None, bytes(lines))


class _Scanner:
    """Gives the text of each item, and holds little more than one of them."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._lines_before = "", 0, 0

    def __iter__(self) -> Iterator[str]:
        self._peek()
        self._at += 1
        while self._peek() != "]":
            yield self._item()
            if (mark := self._peek()) not in (",", "]"):
                raise self._error(
                    "A comma or the closing bracket is missing." if mark else "It is cut short."
                )
            self._at += mark == ","
        self._at += 1
        if self._peek():
            raise self._error("More follows after the array has closed.")

    def _peek(self) -> str:
        """The next character that is no space; empty at the end."""
        while True:
            found = _FILLED.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if found or not self._more():
                return found[0] if found else ""

    def _item(self) -> str:
        while True:
            try:
                start, self._at = self._at, _DECODER.raw_decode(self._text, self._at)[1]
                return self._text[start : self._at]
            except RecursionError:
                raise self._error(
                    f"An item is nested deeper than the limit of {MAX_NESTING} levels."
                ) from None
            except json.JSONDecodeError as error:
                # Only a fault at the end of what has been read may be mended by reading on.
                unfinished = error.pos >= len(self._text) - 8 or error.msg.startswith("Unterminated")
                if unfinished and len(self._text) - self._at > MAX_LINE_BYTES:
                    cause = f"An item is longer than the limit of {size_text(MAX_LINE_BYTES)}."
                    raise self._error(cause, "too-large") from None
                if not (unfinished and self._more()):
                    self._at = error.pos
                    raise self._error(f"{error.msg.removesuffix(' at')}.") from None

    def _more(self) -> bool:
        if block := next(self._blocks, ""):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _error(self, cause: str, code: str = "malformed-row") -> DataError:
        line = self._lines_before + self._text.count("\n", 0, self._at) + 1
        return DataError(f"The JSON array cannot be read. {cause}", self._name, line, code)
