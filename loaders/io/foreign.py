"""Files that are no corpus as they are, known by their first bytes."""

from __future__ import annotations

import re

from loaders.core import DataError

_UNPACK = "Unpack it, and open the folder"
_MARKS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself. Fetch that with: git lfs pull",
    rb"PK\x03\x04": "a zip archive, or a spreadsheet not named .xlsx. Unpack it, or save it as CSV",
    rb".{257}ustar[\0 ]": f"a tar archive. {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a": f"a 7z or RAR archive. {_UNPACK}",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted spreadsheet. Save it as .xlsx without a password, or as CSV",
    rb"\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh[1-9]1AY": "compressed twice, or is not text. Decompress it",
    rb"\x04\x22\x4d\x18": "compressed with LZ4. Decompress it, or use gzip, zstd, bzip2 or xz",
    rb"SQLite format 3\0": "an SQLite database. Export a table as CSV",
    rb"\x93NUMPY|\x89HDF|\x80[\x02-\x05]": "NumPy, HDF5 or a pickle. Load it for Corpus.from_sequences",
    rb"%PDF-[12]\.|\{\\rtf": "a PDF or RTF document. Save its text as a plain file",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
}
_PATTERN = re.compile(b"|".join(b"(%s)" % mark for mark in _MARKS), re.DOTALL)


def unsupported(what: str, name: str) -> DataError:
    return DataError("The file is " + what + ".", name, code="unsupported-format")


def refuse_foreign(start: bytes, name: str) -> None:
    if match := _PATTERN.match(start):
        raise unsupported(list(_MARKS.values())[(match.lastindex or 1) - 1], name)
