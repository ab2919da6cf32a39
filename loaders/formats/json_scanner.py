"""Walking through a JSON file that may be far larger than memory. `json` parses each item."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from loaders.core import DataError
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text

#: Comment lines above the first value, such as a copyright notice. JSON itself has no comments.
BANNER = re.compile(r"(?:[ \t\r\n]*+(?:#|//)[^\r\n]*+(?:\r\n?|\n|\Z))++")

_FILLED = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


class Scanner:
    """Gives the text of one item at a time, and holds little more than that. A `BANNER` is passed."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._lines_before = "", 0, 0
        self._passed: list[str] = []
        self._has_begun = False

    def passed(self) -> str:
        """All that was not given as an item or a key, since this was last called."""
        passed, self._passed = "".join(self._passed), []
        return passed

    def entries(self, brackets: str) -> Iterator[None]:
        """Steps into an array or an object, and stops before each entry. The caller must take that."""
        opening, closing = brackets[0], brackets[1]
        if self.peek() != opening:
            raise self.error(f"A {opening} is missing.")
        self._pass(self._at + 1)
        while self.peek() != closing:
            yield
            if (mark := self.peek()) not in (",", closing):
                raise self.error("A comma or the closing bracket is missing." if mark else "It is cut short.")
            self._pass(self._at + (mark == ","))
        self._pass(self._at + 1)

    def key(self) -> tuple[str, str]:
        """An object's next key, and its text up to the value."""
        before, spelled = self.passed(), self.item()
        if not spelled.startswith('"') or self.peek() != ":":
            raise self.error("A key or its colon is missing.")
        self._pass(self._at + 1)
        self.peek()
        after, self._passed = self.passed(), [before]
        return json.loads(spelled), spelled + after

    def keep(self, text: str) -> None:
        """Count a key or an item among what was `passed`."""
        self._passed.append(text)

    def finish(self) -> None:
        if self.peek():
            raise self.error("More follows after it has closed.")

    def peek(self) -> str:
        """The next character that is no space; empty at the end."""
        if not self._has_begun:
            self._has_begun = True
            if self._more() and (banner := BANNER.match(self._text)):
                self._pass(banner.end())
        while True:
            found = _FILLED.search(self._text, self._at)
            self._pass(found.start() if found else len(self._text))
            if found or not self._more():
                return found[0] if found else ""

    def item(self) -> str:
        while True:
            try:
                stop = _DECODER.raw_decode(self._text, self._at)[1]
            except RecursionError:
                raise self.error(
                    f"An item is nested deeper than the limit of {MAX_NESTING} levels."
                ) from None
            except json.JSONDecodeError as error:
                # Only a fault at the end of what has been read may be mended by reading on.
                unfinished = error.pos >= len(self._text) - 8 or error.msg.startswith("Unterminated")
                if not (unfinished and self._read_on()):
                    self._at = error.pos
                    raise self.error(f"{error.msg.removesuffix(' at')}.") from None
            else:
                # A number may go on in the next block.
                if stop < len(self._text) - 2 or not self._read_on():
                    start, self._at = self._at, stop
                    return self._text[start:stop]

    def error(self, cause: str, code: str = "malformed-row") -> DataError:
        line = self._lines_before + self._text.count("\n", 0, self._at) + 1
        return DataError(f"The JSON cannot be read. {cause}", self._name, line, code)

    def _pass(self, stop: int) -> None:
        if stop > self._at:
            self._passed.append(self._text[self._at : stop])
            self._at = stop

    def _read_on(self) -> bool:
        if len(self._text) - self._at > MAX_LINE_BYTES:
            raise self.error(f"An item is longer than the limit of {size_text(MAX_LINE_BYTES)}.", "too-large")
        return self._more()

    def _more(self) -> bool:
        if block := next(self._blocks, ""):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)
