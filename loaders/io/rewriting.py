"""Writing a file again as its source is written: with the same compression, BOM, encoding and line ends."""

from __future__ import annotations

import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loaders.io.files import File
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.streams import COMPRESSORS, Compression, open_stream
from loaders.io.text import CHUNK_BYTES, has_cr_rows, text_form

_BATCH_LINES = 4096


class Splice(NamedTuple):
    """`length` lines, from the line `first` on, become `text`, or are removed."""

    first: int
    length: int = 1
    text: str | None = None


@contextmanager
def byte_writer(path: Path, compression: Compression) -> Iterator[Callable[[bytes], object]]:
    """Writes a new file. Equal data gives equal bytes. A sheet is written as it is read, as CSV."""
    with path.open("xb") as file:
        if compression == "gzip":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed.write
        elif compression in COMPRESSORS:
            packer = COMPRESSORS[compression]()
            yield lambda data: file.write(packer.compress(data))
            file.write(packer.flush())
        else:
            yield file.write


def write_like(source: File, encoding: str | None, target: Path, pieces: Iterable[str]) -> None:
    compression, bom, codec = text_form(source, encoding)
    with byte_writer(target, compression) as write:
        write(bom)
        for piece in pieces:
            write(piece.encode(codec))


def copy_lines(source: File, encoding: str | None, target: Path, splices: Iterable[Splice]) -> None:
    """Copy a text file with `splices`, which are in order. Every other line keeps its bytes."""
    compression, bom, codec = text_form(source, encoding)
    # Latin-1 carries any bytes through: a bad one, or either of two spellings of a character.
    carrier = codec if codec.startswith(("utf-16", "utf-32")) else "latin-1"

    def opened(newline: str) -> io.TextIOWrapper:
        stream = open_stream(source, compression)
        stream.read(len(bom))
        return io.TextIOWrapper(stream, carrier, newline=newline)

    with opened("\n") as lines:
        top = lines.readline(MAX_LINE_BYTES)
        is_cr = has_cr_rows(top + lines.read(CHUNK_BYTES))
    usual = "\r" if is_cr else _end_of(top, "\n")
    with opened("" if is_cr else "\n") as lines, byte_writer(target, compression) as write:

        def keep(kept: Iterator[str]) -> None:
            while batch := "".join(islice(kept, _BATCH_LINES)):
                write(batch.encode(carrier))

        write(bom)
        line = 1
        for first, length, text in splices:
            keep(islice(lines, first - line))
            old, line = list(islice(lines, length)), first + length
            if text is not None:
                new = text.encode(codec).decode(carrier).split("\n")
                write("".join(map(str.__add__, new, _ends(old, new, usual))).encode(carrier))
        keep(lines)


def _ends(old: list[str], new: list[str], usual: str) -> list[str]:
    """An end for each new line of a row. A break in a cell that has not changed stays as it was."""
    bare = [line.rstrip("\r\n") for line in old]
    ends = [line[len(own) :] for line, own in zip(old, bare, strict=True)]
    if len(old) == len(new):
        return ends
    most = min(len(old), len(new)) - 1
    before = next((at for at in range(most) if bare[at] != new[at]), most)
    after = next((at for at in range(most - before) if bare[-1 - at] != new[-1 - at]), most - before) + 1
    inner = ends[before:-after][:1] or [_end_of(old[-1], usual)]
    return ends[:before] + inner * (len(new) - before - after) + ends[-after:]


def _end_of(line: str, otherwise: str) -> str:
    return "\r\n" if line.endswith("\r\n") else "\n" if line.endswith("\n") else otherwise
