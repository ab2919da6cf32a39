"""A sample of a JSON object: its first keys, each with the beginning of its value."""

from __future__ import annotations

import json
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.spelling import count_of, listed, quote
from loaders.core.splits import role_of
from loaders.detect.samples import once, sampled
from loaders.formats.json_scanner import Scanner
from loaders.io.text import text_blocks

JUDGED_KEYS = 20
_ROW_LISTS = (
    "data dataset rows records items example examples instances samples entries questions documents sentences"
)
_NAMED_KEYS = 8


class Items(list[Any]):
    """The first items of an array."""

    total = 0


class Members(dict[str, Any]):
    """The first members of an object."""

    total = 0


def names_rows(key: str) -> bool:
    return key.lower() in _ROW_LISTS.split() or role_of(key) is not None


def scanner_of(path: Path, encoding: str | None) -> Scanner:
    file = sampled(path)
    return Scanner(text_blocks(file, encoding, sample=True), file.name)


def outline(path: Path, encoding: str | None, to_rows: bool) -> Members:
    """As far as the file is sound. With `to_rows`, it ends in a list of objects that is named as rows are."""
    members, scanner = Members(), scanner_of(path, encoding)
    with suppress(DataError, ValueError, RecursionError):
        for _ in islice(scanner.entries("{}"), JUDGED_KEYS):
            key = scanner.key()[0]
            members.total += 1
            if scanner.peek() == "{":
                members[key] = Members()
                _add_members(members[key], scanner)
            elif not _add_value(members, key, scanner, to_rows and names_rows(key)):
                break
    return members


def wrapped_members(scanner: Scanner) -> Members:
    """The keys of the first objects, in an array or one after another. Empty unless each has just one."""
    members = Members()
    with suppress(DataError, ValueError, RecursionError):
        objects = scanner.entries("[]") if scanner.peek() == "[" else iter(scanner.peek, "")
        for _ in islice(objects, JUDGED_KEYS):
            for count, _ in enumerate(scanner.entries("{}")):
                if count:
                    return Members()
                _add_value(members, scanner.key()[0], scanner)
                members.total += 1
            if members.total > 2 * len(members):
                return Members()  # The key comes again and again, so it is a column.
    return members


def _add_members(members: Members, scanner: Scanner) -> None:
    for _ in scanner.entries("{}"):
        key = scanner.key()[0]
        members.total += 1
        if members.total <= JUDGED_KEYS:
            _add_value(members, key, scanner)
        elif scanner.peek() == "[":
            _add_value(Members(), key, scanner)
        else:
            scanner.item()
        scanner.passed()


def _add_value(members: Members, key: str, scanner: Scanner, to_object: bool = False) -> bool:
    """Whether the value was read to its end. With `to_object`, a list is left after its first object."""
    if scanner.peek() != "[":
        members[key] = json.loads(scanner.item())
        return True
    members[key] = items = Items()
    for _ in scanner.entries("[]"):
        items.total += 1
        if to_object and scanner.peek() == "{":
            items.append({})  # If the object is broken, reading says how.
            items[-1] = json.loads(scanner.item())
            return False
        if items.total <= JUDGED_KEYS:
            items.append(json.loads(scanner.item()))
        else:
            scanner.item()
        scanner.passed()
    return True


def described_keys(path: Path, encoding: str | None) -> str:
    """For a message. Empty if the file is no JSON object, or has no sound key."""
    members = once(outline, path, encoding, False)
    return listed([_described(key, value) for key, value in members.items()], _NAMED_KEYS) if members else ""


def _described(key: str, value: Any) -> str:
    if isinstance(value, Members):
        return f"{quote(key)} (an object with {count_of(value.total, 'key')})"
    if not isinstance(value, Items):
        return quote(key)
    nouns = {dict: "object", list: "list", str: "text", int: "number", float: "number"}
    kinds = {nouns.get(type(item), "value") for item in value}
    return f"{quote(key)} (a list of {count_of(value.total, kinds.pop() if len(kinds) == 1 else 'value')})"
