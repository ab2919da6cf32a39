"""Text files as chunks of whole lines in UTF-8, ready to hand to tasks.

Only LF ends a line, and a CR before it is dropped. A file with CRs and no LF at all is split on CR, and one
whose LFs all lie in quoted cells is split on both.
The encoding is the BOM's, else the option's, else UTF-8. Compression is known by the first bytes.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from loaders.core import DataError
from loaders.core.phrases import option
from loaders.io.files import File
from loaders.io.foreign import refuse_foreign
from loaders.io.limits import MAX_LINE_BYTES, MIB, size_text
from loaders.io.quotes import row_breaks
from loaders.io.streams import Compression, compression_of, first_bytes, open_stream, refuse_bomb

CHUNK_BYTES = 8 * MIB
#: Those that are offered when a file is not UTF-8. Any that Python knows can be named.
ENCODINGS = ("gb18030", "big5", "shift_jis", "euc-kr", "cp1252", "latin-1", "utf-16-le")
ENCODING_ADVICE = (
    "Name its encoding, with "
    + option("encoding", '"gb18030"')
    + ' for Chinese (GBK), or "cp1252" for Western European text.'
)

# UTF-32's marks come first, since one of them begins with UTF-16's.
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class TextChunk:
    """Whole lines of one file."""

    file: File
    first_line: int
    size: int
    #: Where the chunk begins in the file, if the file holds these very bytes.
    offset: int | None
    held: bytes | None
    #: Whether quotes in it are CSV quoting.
    quoted: bool = False
    #: If it is several whole files: the number of lines of each, by name.
    parts: Mapping[str, int] | None = None
    #: If rows were corrected: the number of each line.
    numbers: Sequence[int] | None = None
    #: If its lines are the items of lists: how many lists had none, and so have no line.
    empty_lists: int = 0

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def data(self) -> bytes:
        if self.held is not None:
            return self.held
        with self.file.open() as stream:
            stream.seek(self.offset or 0)
            data = stream.read(self.size)
        if len(data) != self.size:
            raise DataError("The file changed while it was being read. Run again.", self.name)
        return data

    def __getstate__(self) -> dict[str, Any]:
        # Another process gets the byte range and reads it itself.
        return vars(self if self.offset is None else replace(self, held=None))


class TextForm(NamedTuple):
    compression: Compression
    bom: bytes
    codec: str


def text_form(file: File, encoding: str | None) -> TextForm:
    """How a file's text is stored."""
    compression, first = _beginning(file, 4096)
    codec, start = _codec(first, file.name, encoding)
    return TextForm(compression, first[:start], codec)


def text_chunks(
    file: File,
    encoding: str | None = None,
    *,
    size: int | None = None,
    quoted_between: str | None = None,
    quote: str = '"',
    sample: bool = False,
) -> Iterator[TextChunk]:
    """Cut a file into chunks of about `size` bytes.

    Given the delimiter that cells are `quoted_between`, no cut is inside a quoted cell.
    For a `sample`, which ends early, the file is not first searched for a decompression bomb.
    """
    compression, bom, codec = text_form(file, encoding)
    start = len(bom)
    if not sample:
        refuse_bomb(file, compression)
    offset = start if codec == "utf-8" and not compression else None
    line, rest, old_mac = 1, b"", False
    with open_stream(file, compression) as stream:
        stream.read(start)
        # A read takes memory for all that it asks for, which is most of the time that a small file costs.
        step = size or CHUNK_BYTES
        step = step if compression else min(step, max(4096, file.size))
        blocks = iter(partial(stream.read, step), b"")
        for block in chain(
            blocks if codec == "utf-8" else map(str.encode, _decoded(blocks, file.name, codec)), [b""]
        ):
            data = rest + (block.replace(b"\r", b"\n") if old_mac else block)
            last = not stream.peek(1)
            undecided = line == 1 and not old_mac and (last or len(data) > MAX_LINE_BYTES or b"\n" in data)
            is_cr = undecided and b"\r" in data and b"\r\n" not in data
            if is_cr and has_cr_rows(data.decode("latin-1")):
                data, old_mac, offset = data.replace(b"\r", b"\n"), True, None
            if len(data) > MAX_LINE_BYTES and not 0 <= data.find(b"\n") <= MAX_LINE_BYTES:
                cause = f"This line is longer than the limit of {size_text(MAX_LINE_BYTES)}. Break it up."
                raise DataError(cause, file.name, line, "too-large")
            cut = len(data) if last else _last_break(data, quoted_between, quote)
            data, rest = data[:cut], data[cut:]
            if data:
                yield TextChunk(file, line, cut, offset, data)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
                offset = None if offset is None else offset + cut


def text_blocks(file: File, encoding: str | None = None, sample: bool = False) -> Iterator[str]:
    """A file's text in blocks that end anywhere, for formats in which lines mean nothing."""
    compression, bom, codec = text_form(file, encoding)
    start = len(bom)
    if not sample:
        refuse_bomb(file, compression)
    with open_stream(file, compression) as stream:
        stream.read(start)
        yield from _decoded(iter(partial(stream.read, CHUNK_BYTES // 8), b""), file.name, codec)


def is_joinable(chunk: TextChunk) -> bool:
    """Whether the chunk is a small file whose encoding and quotes cannot affect another's lines."""
    if (
        chunk.first_line > 1
        or chunk.numbers is not None
        or chunk.empty_lists
        or chunk.size > CHUNK_BYTES // 32
        or (chunk.quoted and chunk.data.count(b'"') % 2)
    ):
        return False
    return chunk.data.isascii() or "\ufffd" not in chunk.data.decode(errors="replace")


def join_chunks(chunks: Sequence[TextChunk]) -> TextChunk:
    ended = [chunk.data.removesuffix(b"\n") + b"\n" for chunk in chunks]
    parts, data = {c.name: each.count(b"\n") for c, each in zip(chunks, ended, strict=True)}, b"".join(ended)
    return replace(chunks[0], size=len(data), offset=None, held=data, parts=parts)


def head(
    file: File, encoding: str | None = None, size: int = 1 << 16, below: re.Pattern[str] | None = None
) -> list[str]:
    """The first lines of a file, for telling its format. Never fails on bad text: reading reports that.

    What `below` matches at the start is left out.
    """
    data = _beginning(file, size)[1]
    try:
        codec, start = _codec(data, file.name, encoding)
        text = data[start:].decode(codec, "replace")
    except (DataError, UnicodeError):
        return []
    if below and (above := below.match(text)):
        text = text[above.end() :]
    lines = (text.replace("\r", "\n") if has_cr_rows(text) else text).split("\n")
    whole = lines[:-1] if len(lines) > 1 and (len(data) == size or not lines[-1]) else lines
    return [line.rstrip("\r") for line in whole]


def has_cr_rows(start: str) -> bool:
    """Whether rows end in CR alone. Then any LF lies in a quoted cell, as in old CSV from a Mac."""
    if "\r" not in start or "\r\n" in start:
        return False
    if "\n" not in start:
        return True
    outside = "".join(start.split('"')[::2])
    return "\r" in outside and "\n" not in outside


def require_text(file: File, encoding: str | None = None) -> None:
    """Raise the reason why a file cannot be read as text, if there is one at its start."""
    next(text_chunks(file, encoding, size=1 << 16, sample=True), None)


def refuse_damaged(file: File) -> None:
    """Raise if a file is compressed and cannot be inflated even as far as a sample goes."""
    with open_stream(file, compression_of(file, first_bytes(file, 16))) as stream:
        stream.read(1 << 16)


def encoding_error(cause: str, name: str, line: int) -> DataError:
    return DataError(cause, name, line, "bad-encoding", {"encoding": ENCODINGS}, advice=ENCODING_ADVICE)


def _beginning(file: File, size: int) -> tuple[Compression, bytes]:
    """How the file is compressed, and its first bytes once inflated."""
    first = first_bytes(file, size)
    compression = compression_of(file, first)
    return compression, first_bytes(file, size, compression) if compression else first


def _codec(start: bytes, name: str, encoding: str | None) -> tuple[str, int]:
    """The codec, and the size of the BOM. A BOM outranks the option, which serves all files of a corpus."""
    for mark, codec in _BOMS.items():
        if start.startswith(mark):
            return codec, len(mark)
    refuse_foreign(start, name)
    if encoding is None and (start.count(0) > max(1, len(start) // 20) or b"\n\0" in start):
        raise encoding_error("The file holds NUL bytes: it is binary, or text such as utf-16-le.", name, 1)
    try:
        b"\0\0\0\0".decode(encoding or "utf-8", "replace")
    except (LookupError, UnicodeError):
        raise ValueError(f"There is no text encoding {encoding!r}. Try utf-8 or gb18030.") from None
    return codecs.lookup(encoding or "utf-8").name.removesuffix("-sig"), 0


def _decoded(blocks: Iterator[bytes], name: str, codec: str) -> Iterator[str]:
    line = 1
    try:
        for text in codecs.iterdecode(blocks, codec):
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(codec, "replace").count("\n")
        raise encoding_error(f"The text is not valid {codec}.", name, line) from error


def _last_break(data: bytes, quoted_between: str | None, quote: str) -> int:
    """Just past the last line break: one outside quoted cells, if there is any."""
    if quoted_between and quote.encode() in data:
        outside = row_breaks(data, quoted_between, quote)
        if len(outside):
            return int(outside[-1]) + 1
        if len(data) <= MAX_LINE_BYTES:
            return 0
    return data.rfind(b"\n") + 1
