"""A file that is one JSON object, and so one row."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from loaders.core import DataError
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.json_array import Item
from loaders.formats.json_document import JsonArrayItems
from loaders.formats.json_scanner import Scanner
from loaders.formats.lines import split_lines
from loaders.formats.rows import Edits, Rows, Targets
from loaders.formats.samples import SampleChunk
from loaders.formats.spread import FOLDER_NAME
from loaders.io.text import TextChunk


@dataclass(frozen=True, kw_only=True)
class JsonObject(JsonArrayItems):
    """A longer `path` leads into its lists, whose items are then the rows. A fault costs only this file."""

    #: Whether the name of its folder is a column, as the subject in algebra/17.json is.
    names_folder: bool = False

    @property
    def is_one_row(self) -> bool:
        return len(self.path) == 1

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (FOLDER_NAME,) if self.names_folder else ()

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        if scanner.peek():
            folder = PurePosixPath(self.file.name).parent.name
            yield Item(scanner.item(), group=f"{json.dumps(folder)}:" if self.names_folder else "")

    def edited(self, item: Item, first: int, edits: Edits) -> tuple[list[str], int]:
        items, count = super().edited(item, first, edits)
        if len(items) > 1:
            cause = "The rows of this file share their outer columns. Correct such a column alike in all."
            raise DataError(cause, self.file.name, first, "unwritable")
        return items, count

    def parse(self, chunk: TextChunk) -> Rows:
        if not isinstance(chunk, SampleChunk):
            return super().parse(chunk)
        rows = split_lines(chunk)
        rows.reject_row(0, *chunk.faults[1])
        self._parse_by_row(rows)
        return rows

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        if WHOLE_ROW in texts:
            raise ValueError("Only the columns of this row can be corrected. Mend its file, or exclude it.")
        return super().rewritten(old, texts, quoted)

    def copy(self, edits: Edits, targets: Targets) -> None:
        if self.is_one_row and None in edits.values():
            return
        if isinstance(next(self.chunks()), SampleChunk):
            targets(self.file).write_bytes(b"")  # It is broken, so its one row can only be excluded.
        else:
            super().copy(edits, targets)

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        """A broken file is one rejected row, and a file without a row is a blank line."""
        try:
            chunks = list(super()._chunks(size, sample))
        except DataError as error:
            if sample:
                raise
            cause = f"On line {error.line}: " + error.cause if error.line else error.cause
            chunks = [
                SampleChunk(self.file, 1, 2, None, b"{\n", numbers=[1], faults={1: (error.code, cause)})
            ]
        yield from chunks or [TextChunk(self.file, 1, 1, None, b"\n")]
