"""Lines that begin with a key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from loaders.core.arrays import to_numpy
from loaders.formats.delimited import Cells, Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.lines import drop_blank
from loaders.formats.rows import Rows
from loaders.io.files import File
from loaders.io.text import TextChunk, head, text_chunks


class Keyed(Delimited):
    """Cells between spaces, of which the last takes the rest of the line: `u1 COME IN`."""

    @classmethod
    def naming(cls, file: File, encoding: str | None, *names: str) -> Self:
        """The last cell may be absent."""
        dialect = Dialect(" ", columns=len(names), header=names)
        return cls(file, encoding, dialect=dialect, expected=" and ".join(names), least=len(names) - 1)

    def sample(self) -> dict[str, list[Any]]:
        rows = [
            re.split("[ \t]+", line.strip(), maxsplit=self.least) for line in head(self.file, self.encoding)
        ]
        return {name: [row[at] for row in rows if at < len(row)] for name, at in self.places().items()}

    def chunks(self) -> Iterator[TextChunk]:
        """Quotes are never quoting."""
        return text_chunks(self.file, self.encoding)

    def split_row(self, row: str, quoted: bool) -> list[str]:
        return re.split("[ \t]+", row.strip(" \t"), maxsplit=self.least)

    def join_row(self, old: str, cells: Sequence[str]) -> str:
        return ("\t" if re.match(r"\S+\t", old) else " ").join(cells)

    def cells(self, rows: Rows, chunk: TextChunk) -> Cells:
        drop_blank(rows)
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows.text), max_splits=self.least)
        return Cells(lists.flatten(), to_numpy(pc.list_value_length(lists)).astype(np.int64))
