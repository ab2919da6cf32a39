"""A JSON object that holds a table column by column, as pandas and Hugging Face's `to_dict` give it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from loaders.core import DataError
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.json_array import JsonInParts, with_plain_breaks
from loaders.formats.json_scanner import BANNER
from loaders.formats.objects import respelled
from loaders.formats.rows import SAMPLE_ROWS, Edits, refusing
from loaders.io.limits import MAX_NESTING, MAX_RECORD_BYTES, size_text
from loaders.io.text import text_blocks

Row = dict[str, Any]
#: A row's index, and its cells.
Entry = tuple[Any, Row]


@dataclass(frozen=True, kw_only=True)
class JsonColumns(JsonInParts):
    """A row's cells lie all over the file, so it is held in memory."""

    #: As pandas names them. `columns`: {"text": {"0": ...}}. `list`: {"text": [...]}.
    #: `split`: {"columns": ["text"], "index": [0], "data": [[...]]}.
    orient: Literal["columns", "list", "split"]
    #: The column for the index, if the file has one.
    index: str | None = None

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        written = super().write_row(row, texts, quoted)
        old, new = json.loads(row), json.loads(written)
        if self.index and new[self.index] != old[self.index]:
            raise ValueError(f"{self.index} is the row's key in its file, and cannot be corrected.")
        if added := [name for name in new if name not in old]:
            raise ValueError(f"The file has no column {quote(added[0])}.")
        return written

    def _lines(self, sample: bool) -> Iterator[str]:
        entries = self._entries(self._document()[1])
        return map(self._line, islice(entries, SAMPLE_ROWS if sample else None))

    def _pieces(self, edits: Edits) -> Iterator[str]:
        text, document = self._document()
        yield text[: (start := _below_banner(text))]
        kept: list[Entry] = []
        for number, (index, row) in enumerate(self._entries(document), 1):
            if texts := edits.get(number, {}):
                with refusing(self.file.name, number):
                    new = json.loads(
                        self.write_row(self._line((index, row)), with_plain_breaks(texts), False)
                    )
                row = {name: new[name] for name in row}
            if texts is not None:
                kept.append((index, row))
        yield respelled(text[start:], self._with_entries(document, kept))

    def _line(self, entry: Entry) -> str:
        index, row = entry
        return json.dumps({self.index: index, **row} if self.index else row, ensure_ascii=False)

    def _document(self) -> tuple[str, dict[str, Any]]:
        blocks, size = list[str](), 0
        for block in text_blocks(self.file, self.encoding):
            if (size := size + len(block)) > MAX_RECORD_BYTES:
                cause = (
                    f"JSON by columns may be at most {size_text(MAX_RECORD_BYTES)}. Save it as JSON Lines."
                )
                raise DataError(cause, self.file.name, code="too-large")
            blocks.append(block)
        start = _below_banner(text := "".join(blocks))
        try:
            document = json.loads(text[start:])
        except json.JSONDecodeError as error:
            line = text.count("\n", 0, start) + error.lineno
            raise self._error(f"{error.msg.removesuffix(' at')}.", line) from None
        except ValueError:
            raise self._error("A number has too many digits.") from None
        except RecursionError:
            raise self._error(f"A value is nested deeper than the limit of {MAX_NESTING} levels.") from None
        if not isinstance(document, dict):
            raise self._error("It is no object.")
        return text, document

    def _entries(self, document: dict[str, Any]) -> Iterator[Entry]:
        if self.orient == "split":
            return self._split_entries(document)
        wanted = dict if self.orient == "columns" else list
        for name, cells in document.items():
            if not isinstance(cells, wanted):
                raise self._error(f"{quote(name)} is no column, as the other keys are.")
        if self.orient == "columns":
            keys = dict.fromkeys(key for cells in document.values() for key in cells)
            return ((key, {name: cells.get(key) for name, cells in document.items()}) for key in keys)
        self._require_one_length(document)
        return enumerate(
            dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)
        )

    def _split_entries(self, document: dict[str, Any]) -> Iterator[Entry]:
        if not {"columns", "data"} <= set(document) or not all(
            isinstance(v, list) for v in document.values()
        ):
            raise self._error("It needs the lists columns and data, and no other key but index.")
        names, rows = list(map(str, document["columns"])), document["data"]
        if len(set(names)) < len(names):
            raise self._error(f"Two columns are named {quote(max(names, key=names.count))}.")
        self._require_one_length({key: value for key, value in document.items() if key != "columns"})
        for number, (index, row) in enumerate(zip(document.get("index", rows), rows, strict=True), 1):
            if not isinstance(row, list) or len(row) != len(names):
                raise self._error(f"A row of data is no list of {len(names)} values.", number)
            yield index if "index" in document else number - 1, dict(zip(names, row, strict=True))

    def _with_entries(self, document: dict[str, Any], entries: list[Entry]) -> dict[str, Any]:
        """The reverse of `_entries`."""
        if self.orient == "list":
            return {name: [row[name] for _, row in entries] for name in document}
        if self.orient == "columns":
            return {
                name: {key: row[name] for key, row in entries if key in cells or row[name] is not None}
                for name, cells in document.items()
            }
        new = {"index": [index for index, _ in entries], "data": [list(row.values()) for _, row in entries]}
        return {key: new.get(key, value) for key, value in document.items()}

    def _require_one_length(self, lists: dict[str, list[Any]]) -> None:
        names = {len(cells): name for name, cells in reversed(lists.items())}
        if len(names) > 1:
            short, long = min(names), max(names)
            raise self._error(
                f"{quote(names[long])} has {long:,} values, but {quote(names[short])} has {short:,}."
            )

    def _error(self, cause: str, line: int | None = None) -> DataError:
        return DataError(f"The JSON cannot be read. {cause}", self.file.name, line, "malformed-row")


def _below_banner(text: str) -> int:
    return banner.end() if (banner := BANNER.match(text)) else 0
