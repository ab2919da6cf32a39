"""The members of a tar, where they lie. A name is only ever a label: nothing is unpacked.

`tarfile` takes a damaged header, or a cut between two members, for the archive's end.
"""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from loaders.io.limits import MIB

BLOCK = tarfile.BLOCKSIZE

#: `damage` stands for all that cannot be read from its `head` on, and is the last.
MemberType = Literal["file", "folder", "link", "special", "damage"]

_MOST_EXTENDED_BYTES = MIB
_SIZE, _CHECKSUM = slice(124, 136), slice(148, 156)
_EXTENDED = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE, tarfile.SOLARIS_XHDTYPE)
_TYPES: dict[bytes, MemberType] = {
    **dict.fromkeys([tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.CONTTYPE], "file"),
    **dict.fromkeys([tarfile.DIRTYPE, tarfile.XGLTYPE], "folder"),
    **dict.fromkeys([tarfile.LNKTYPE, tarfile.SYMTYPE], "link"),
}


class Member(NamedTuple):
    name: str
    type: MemberType
    #: Where its headers begin, and where its bytes do.
    head: int
    start: int
    size: int
    #: Why what follows cannot be read, for `damage`.
    cause: str = ""

    @property
    def end(self) -> int:
        return self.start + _padded(self.size)


def members_of(stream: io.BufferedReader, total: int) -> Iterator[Member]:
    """When one is given, the stream stands at its bytes. Archives that were joined are read as one."""
    at = head = 0
    extended: dict[bytes, bytes] = {}
    is_closed = False

    def damage(cause: str, name: str = "") -> Member:
        return Member(name, "damage", head, head, 0, cause)

    while at < total:
        stream.seek(at)
        if not (block := stream.read(BLOCK)).strip(b"\0") and at == head:
            at = head = at + BLOCK
            is_closed = True
            continue
        try:
            info = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
            size = int(extended.get(b"size", info.size))
            if size < 0 or (info.type in _EXTENDED and size > _MOST_EXTENDED_BYTES):
                raise ValueError(size)
            if info.type in _EXTENDED and at + BLOCK + size <= total:
                extended |= _extension(info.type, stream.read(size))
        except (tarfile.HeaderError, ValueError):
            what = "cut short" if len(block) < BLOCK else "damaged"
            yield damage(f"The tar is {what} at byte {at:,}, and nothing after that can be read.")
            return
        name = extended[b"path"].decode(errors="replace") if b"path" in extended else info.name
        name, kind, is_closed = name.removeprefix("./"), _TYPES.get(info.type, "special"), False
        if info.isdir() or kind == "link":
            size = 0
        if at + BLOCK + size > total:
            cause = f"The tar is cut short at byte {total:,}, inside a member. Any later samples are lost."
            yield damage(cause, "" if info.type in _EXTENDED else name)
            return
        start, at = at + BLOCK, at + BLOCK + _padded(size)
        if info.type not in _EXTENDED:
            is_sparse = any(key.startswith(b"GNU.sparse") for key in extended)
            yield Member(name, "special" if is_sparse else kind, head, start, size)
            head, extended = at, {}
    if not is_closed:
        yield damage(
            f"The tar is cut short at byte {total:,}: it has no end mark. Any later samples are lost."
        )


def copy_member(source: io.BufferedReader, member: Member, out: BinaryIO, data: bytes | None = None) -> None:
    """With its own headers, and its own bytes unless `data` takes their place."""
    source.seek(member.head)
    headers = source.read(member.start - member.head)
    if data is not None:
        out.write(headers[:-BLOCK] + _resized(headers[-BLOCK:], len(data)) + data)
    else:
        out.write(headers)
        for done in range(0, member.size, MIB):
            out.write(source.read(min(MIB, member.size - done)))
    out.write(bytes(-out.tell() % BLOCK))


def close_tar(out: BinaryIO) -> None:
    out.write(bytes(2 * BLOCK))
    out.write(bytes(-out.tell() % tarfile.RECORDSIZE))


def _padded(size: int) -> int:
    return size + -size % BLOCK


def _extension(kind: bytes, data: bytes) -> dict[bytes, bytes]:
    """What a header of GNU or of PAX says of the next member. A PAX record is `length key=value` and LF."""
    if kind == tarfile.GNUTYPE_LONGNAME:
        return {b"path": data.partition(b"\0")[0]}
    records, at = {}, 0
    while kind != tarfile.GNUTYPE_LONGLINK and at < len(data) and data[at]:
        space = data.index(b" ", at)
        if (end := at + int(data[at:space])) <= space:
            raise ValueError("a record has no length")
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        records[key], at = value, end
    return records


def _resized(header: bytes, size: int) -> bytes:
    block = bytearray(header)
    block[_SIZE], block[_CHECKSUM] = b"%011o\0" % size, b" " * 8
    block[_CHECKSUM] = b"%06o\0 " % sum(block)
    return bytes(block)
