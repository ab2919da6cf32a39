"""A sheet is read as its CSV, in which a cell can take several lines. Its rows keep Excel's numbers."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.io.files import File
from loaders.io.text import TextChunk, text_chunks
from loaders.io.workbooks import row_numbers


class SheetChunk(TextChunk):
    """Each line bears the number of its row. `first_line` counts the lines of the CSV."""


def sheet_chunks(file: File) -> Iterator[SheetChunk]:
    numbers = row_numbers(file)
    for chunk in text_chunks(file, quoted_between=","):
        own = numbers[chunk.first_line - 1 :][: chunk.data.count(b"\n")].tolist()
        yield SheetChunk(file, chunk.first_line, chunk.size, None, chunk.data, quoted=True, numbers=own)
