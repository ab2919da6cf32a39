"""Text with a file for each row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import Texts
from loaders.formats.blocks import rows_of_runs
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import is_blank, split_lines
from loaders.formats.rows import RejectedFile, Rows, Table, require_columns
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import TextChunk, head, text_chunks


@dataclass(frozen=True, kw_only=True)
class Document(LineFormat, Table):
    """The whole file is the column `text` of one row. A copy without that row is an empty file."""

    #: Further columns, with their values.
    constants: Mapping[str, str] = field(default_factory=dict)

    joins = True

    def sample(self) -> dict[str, list[Any]]:
        text = "\n".join(head(self.file, self.encoding))
        return {"text": [text], **{name: [value] for name, value in self.constants.items()}}

    def chunks(self) -> Iterator[TextChunk]:
        chunks = text_chunks(self.file, self.encoding, size=MAX_LINE_BYTES)
        first = next(chunks, None)
        if next(chunks, None):
            cause = f"This document is over the limit of {size_text(MAX_LINE_BYTES)}. Break it up."
            error = RejectedFile(cause, self.file.name, 1, "too-large")
            error.rows = 1
            raise error
        if first:
            yield first

    def parse(self, chunk: TextChunk) -> Rows:
        lines = split_lines(chunk)
        starts = [0, *(np.flatnonzero(np.diff(lines.file_ids)) + 1).tolist(), len(lines)]
        rows = rows_of_runs(lines, [range(*ends) for ends in pairwise(starts)])
        rows.drop(is_blank(rows.text, "\n"), "blank file")
        constants = {n: pa.repeat(pa.scalar(value, TEXT), len(rows)) for n, value in self.constants.items()}
        columns = {"text": rows.text, **constants}
        rows.columns = {name: columns[own] for name, own in self.own_names.items()} or columns
        return rows

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        return len(lines)

    def read_row(self, row: str, quoted: bool) -> Texts:
        return {"text": row}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, ["text"])
        return texts["text"]
