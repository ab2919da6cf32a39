"""A JSON array of rows, read an item at a time. Each becomes a line of JSON Lines, numbered from 1."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from loaders.core import DataError
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.json_lines import JsonLines, parse_object
from loaders.formats.rows import Edits, Targets
from loaders.io import text
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text
from loaders.io.rewriting import write_like

_FILLED = re.compile(r"[^ \t\r\n]")
_BARE = '{"text": '
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


class JsonArray(JsonLines):
    """An item that is a string is the column `text`."""

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[text.TextChunk]:
        lines, first, count = bytearray(), 1, 0
        for count, item in enumerate(
            _Scanner(text.text_blocks(self.file, self.encoding, sample), self.file.name), 1
        ):
            lines += _as_row(item).replace("\n", " ").replace("\r", " ").encode() + b"\n"
            if len(lines) >= (size or text.CHUNK_BYTES):
                yield text.TextChunk(self.file, first, len(lines), None, bytes(lines))
                lines, first = bytearray(), count + 1
        if lines:
            yield text.TextChunk(self.file, first, len(lines), None, bytes(lines))

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """A line holds any text, but an array only JSON."""
        whole = re.sub("[\r\n]", " ", texts.get(WHOLE_ROW, "")).strip()
        if WHOLE_ROW in texts:
            parse_object(whole)
        return super().rewritten(old, {**texts, WHOLE_ROW: whole} if whole else texts, quoted)

    def copy(self, edits: Edits, targets: Targets) -> None:
        write_like(self.file, self.encoding, targets(self.file), self._pieces(edits))

    def _pieces(self, edits: Edits) -> Iterator[str]:
        """The first item that stays takes the place of the first."""
        scanner, opening = _Scanner(text.text_blocks(self.file, self.encoding), self.file.name), None
        for number, item in enumerate(scanner, 1):
            opening = scanner.passed if number == 1 else opening
            if (texts := edits.get(number, {})) is None:
                continue
            if WHOLE_ROW in texts:
                item = self.rewritten("", texts, False)
            elif texts:
                row = self.write_row(
                    _as_row(item), {k: t.replace("\r\n", "\n") for k, t in texts.items()}, False
                )
                bare = item.startswith('"') and list(json.loads(row)) == ["text"]
                item = row.removeprefix(_BARE)[:-1] if bare else row
            yield (opening or scanner.passed) + item
            opening = None
        yield (opening or "").rstrip() + scanner.passed


def _as_row(item: str) -> str:
    return f"{_BARE}{item}}}" if item.startswith('"') else item


class _Scanner:
    """Gives the text of each item, and holds little more than one of them."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._lines_before = "", 0, 0
        #: What stands before the item that was last given; at the end, what follows the last.
        self.passed = ""

    def __iter__(self) -> Iterator[str]:
        self._peek()
        self._pass(self._at + 1)
        while self._peek() != "]":
            yield self._item()
            self.passed = ""
            if (mark := self._peek()) not in (",", "]"):
                raise self._error(
                    "A comma or the closing bracket is missing." if mark else "It is cut short."
                )
            self._pass(self._at + (mark == ","))
        self._pass(self._at + 1)
        if self._peek():
            raise self._error("More follows after the array has closed.")

    def _pass(self, stop: int) -> None:
        self.passed += self._text[self._at : stop]
        self._at = stop

    def _peek(self) -> str:
        """The next character that is no space; empty at the end."""
        while True:
            found = _FILLED.search(self._text, self._at)
            self._pass(found.start() if found else len(self._text))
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
