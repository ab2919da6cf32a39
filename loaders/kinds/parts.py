"""A split's files as parts, each with a key that changes with all that shapes its reading."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from loaders.formats.rows import Format
from loaders.io.files import File, version_of
from loaders.io.limits import MIB
from loaders.kinds.merging import Part
from loaders.tokenizers.base import Tokenizer

#: Files up to this size are parsed together, in runs of about the second. A slow encoder's runs are shorter.
_SMALL_BYTES, _RUN_BYTES = MIB // 4, MIB


class _OpaqueError(Exception):
    """A value whose content cannot be told, such as a closure."""


def own_files(form: Format) -> tuple[File, ...]:
    """Those that its chunks are cut from."""
    return (form.file, *form.column_files.values())


def stored_size(form: Format) -> int:
    return sum(file.size for file in own_files(form))


def parts_of(
    formats: Sequence[Format], encode: object, slow: bool, versions: Mapping[File, str]
) -> list[Part]:
    """`versions` has those of the files that are known already. The cache itself watches the code."""
    try:
        keys = list(_file_keys(formats, encode, dict(versions)))
    except _OpaqueError:
        keys = []
    sizes, parts = [stored_size(form) for form in formats], []
    for own in _runs(formats, sizes, _SMALL_BYTES if slow else _RUN_BYTES):
        parts.append(Part(_digest(keys[own]) if keys else "", own.start, formats[own], sum(sizes[own])))
    return parts


def files_key(formats: Sequence[Format]) -> str:
    """Changes with the files, and with how they are read. It is empty if that cannot be told."""
    try:
        return _digest(list(_file_keys(formats, None, {})))
    except _OpaqueError:
        return ""


def _runs(formats: Sequence[Format], sizes: Sequence[int], run_bytes: int) -> Iterator[slice]:
    """A small file's own name and size decide whether a run ends with it. So a new one moves no other end."""
    is_small = [form.joins and size <= _SMALL_BYTES for form, size in zip(formats, sizes, strict=True)]
    is_small.append(False)
    start = 0
    for at, form in enumerate(formats):
        draw = xxhash.xxh3_64_intdigest(ascii(form.file.name).encode()) % run_bytes
        if not (is_small[at] and is_small[at + 1]) or draw < sizes[at]:
            yield slice(start, at + 1)
            start = at + 1


def _file_keys(formats: Sequence[Format], encode: object, versions: dict[File, str]) -> Iterator[object]:
    encoder, last, shared = _digest(_plain(encode, versions)), None, ""
    for form in formats:
        if (manner := (type(form), form.manner)) != last:
            last, shared = manner, _digest((encoder, _plain(manner, versions)))
        yield shared, _plain(form.file, versions)


def _digest(plain: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(plain).encode())


def _plain(value: Any, versions: dict[File, str]) -> object:
    """All of a value's content, spelled alike in every process, as a pickle is not. A file is its version."""
    if hasattr(value, "open_arrow") and not isinstance(value, type):
        if value not in versions:
            versions[value] = value.version
        return value.name, versions[value]
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    if isinstance(value, bytes):
        return "bytes", xxhash.xxh3_128_hexdigest(value)
    if isinstance(value, Path) and value.is_file():
        return str(value), version_of(value)
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    if isinstance(value, pa.Array | np.ndarray):
        return "array", _digest(value.tolist())
    if isinstance(value, FunctionType | type) and "<" not in value.__qualname__:
        return value.__module__, value.__qualname__
    if isinstance(value, Set):
        return "set", sorted(ascii(_plain(item, versions)) for item in value)
    return _plain(type(value), versions), [_plain(member, versions) for member in _members(value)]


def _members(value: Any) -> Sequence[Any]:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, each.name) for each in fields(value) if each.compare]
    if isinstance(value, Tokenizer):
        return vars(value), value.files
    raise _OpaqueError
