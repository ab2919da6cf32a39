"""A JSON array of rows, read an item at a time. Each becomes a line of JSON Lines, numbered from 1."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.json_lines import JsonLines, parse_object
from loaders.formats.json_scanner import Scanner
from loaders.formats.rows import Edits, Targets
from loaders.io import text
from loaders.io.rewriting import write_like

_BARE = '{"text": '


class Item(NamedTuple):
    """An entry of an array or an object. Keys are as the file spells them, up to their value."""

    text: str
    key: str = ""
    #: The key of the array or object that holds it, where the file has several.
    group: str = ""


class JsonArray(JsonLines):
    """An item that is a string is the column `text`. Subclasses find their items elsewhere in the file."""

    #: What stands between two items that take the place of one.
    between: ClassVar[str] = ", "

    def items(self, scanner: Scanner) -> Iterator[Item]:
        for _ in scanner.entries("[]"):
            yield Item(scanner.item())

    def rows_in(self, item: Item) -> Iterator[str | None]:
        """None stands for an empty list, which gives no row."""
        yield as_row(item.text)

    def edited(self, item: Item, first: int, edits: Edits) -> tuple[list[str], int]:
        """The items that take this one's place, and how many rows it had. Its rows count from `first`."""
        if (texts := edits.get(first, {})) is None:
            return [], 1
        if WHOLE_ROW in texts:
            return [self.rewritten("", texts, False)], 1
        if not texts:
            return [item.text], 1
        row = self.write_row(as_row(item.text), with_plain_breaks(texts), False)
        bare = item.text.startswith('"') and list(json.loads(row)) == ["text"]
        return [row.removeprefix(_BARE)[:-1] if bare else row], 1

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """A line holds any text, but an array only JSON."""
        whole = re.sub("[\r\n]", " ", texts.get(WHOLE_ROW, "")).strip()
        if WHOLE_ROW in texts:
            parse_object(whole, self.lists)
        return super().rewritten(old, {**texts, WHOLE_ROW: whole} if whole else texts, quoted)

    def copy(self, edits: Edits, targets: Targets) -> None:
        write_like(self.file, self.encoding, targets(self.file), self._pieces(edits))

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[text.TextChunk]:
        lines, first, count, empty = bytearray(), 1, 0, 0
        for row in self._lines(sample):
            if row is None:
                empty += 1
                continue
            if len(lines) >= (size or text.CHUNK_BYTES):
                yield text.TextChunk(self.file, first, len(lines), None, bytes(lines), empty_lists=empty)
                lines, first, empty = bytearray(), count + 1, 0
            # Half of a surrogate pair can only stand in a string, where this spells it as JSON does.
            lines += row.replace("\n", " ").replace("\r", " ").encode(errors="backslashreplace") + b"\n"
            count += 1
        if lines:
            yield text.TextChunk(self.file, first, len(lines), None, bytes(lines), empty_lists=empty)

    def _lines(self, sample: bool) -> Iterator[str | None]:
        scanner = Scanner(text.text_blocks(self.file, self.encoding, sample), self.file.name)
        for item in self.items(scanner):
            scanner.passed()
            yield from self.rows_in(item)
        scanner.finish()

    def _pieces(self, edits: Edits) -> Iterator[str]:
        """In each group, the first item that stays takes the place of the first."""
        scanner = Scanner(text.text_blocks(self.file, self.encoding), self.file.name)
        opening, number, group, any_stays = "", 1, None, False
        for item in self.items(scanner):
            before = scanner.passed()
            if item.group != group:
                opening, group, any_stays = opening + before, item.group, False
            items, count = self.edited(item, number, edits)
            number += count
            if items:
                yield (before if any_stays else opening) + item.key + self.between.join(items)
                opening, any_stays = "", True
        scanner.finish()
        yield opening.rstrip() + scanner.passed()


class JsonInParts(JsonArray):
    """For files in which no one piece of text is a row."""

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        if WHOLE_ROW in texts:
            raise ValueError("This row lies in parts in its file. Correct its columns, or exclude it.")
        return super().rewritten(old, texts, quoted)


def as_row(item: str) -> str:
    return f"{_BARE}{item}}}" if item.startswith('"') else item


def with_plain_breaks(texts: Texts) -> Texts:
    return {name: each.replace("\r\n", "\n") for name, each in texts.items()}
