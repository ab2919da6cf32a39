"""Chunks of text for formats whose rows take several lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from loaders.core import DataError
from loaders.io.files import File
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import TextChunk, text_chunks


def chunks_of_rows(
    file: File, encoding: str | None, end_of: Callable[[bytes], int], row: str
) -> Iterator[TextChunk]:
    """Each ends with a whole row. `end_of` says where the last in some lines ends, and `row` names one."""
    held: TextChunk | None = None
    for chunk in text_chunks(file, encoding):
        if held is None:
            held = chunk
            continue
        data = held.data
        cut = end_of(data)
        line = held.first_line + data.count(b"\n", 0, cut)
        if len(data) - cut > MAX_LINE_BYTES:
            cause = f"A {row} is over {size_text(MAX_LINE_BYTES)}. End each with a blank line."
            raise DataError(cause, file.name, line, "too-large")
        if cut:
            yield replace(held, size=cut, held=data[:cut])
        rest, offset = data[cut:] + chunk.data, None if held.offset is None else held.offset + cut
        held = TextChunk(file, line, len(rest), offset, rest)
    if held:
        yield held
