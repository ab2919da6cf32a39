"""Where the rows of a JSON file lie, if it is not one object a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.phrases import option
from loaders.core.spelling import quote
from loaders.core.splits import role_of
from loaders.detect.cells import is_sentence
from loaders.detect.foreign import is_one_object
from loaders.detect.headers import is_column_name
from loaders.detect.samples import first_lines, once, sampled
from loaders.formats.json_array import JsonArray
from loaders.formats.json_document import (
    PARENT,
    JsonArrayItems,
    JsonArrays,
    JsonGrouped,
    JsonKeyed,
    JsonLineItems,
    JsonNested,
    JsonSplits,
)
from loaders.formats.json_lines import JsonLines
from loaders.formats.json_scanner import Scanner
from loaders.formats.rows import SAMPLE_ROWS, Format, Table
from loaders.io.access import plain_name
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.text import head, text_blocks

#: The lists of SQuAD, whose row is a question.
_INNER_LISTS = ("paragraphs", "qas")
_ROW_LISTS = (
    "data dataset rows records items examples instances samples entries questions documents sentences"
)
_JUDGED_KEYS = 20
_KEYED_TEXT = re.compile(r'[0-9]": ?"')
#: The brackets before the first object, and that object's key for a speaker.
_FIRST_TURN = re.compile(r'([\[\s]*)\{(?:"(?:[^"\\]|\\.)*+"|[^{}"])*?"(role|from)"\s*:')


def json_table(path: Path, encoding: str | None) -> JsonLines | None:
    start = "".join(first_lines(path, encoding, 4096)).lstrip()
    suffix = Path(plain_name(path)).suffix.lower()
    if start.startswith("{"):
        return once(_document, path, encoding, suffix)
    if not start.startswith("["):
        return None
    if speaker := _FIRST_TURN.match("".join(lines := first_lines(path, encoding))):
        name = "messages" if speaker[2] == "role" else "conversations"
        if speaker[1].count("[") == 2:
            return JsonArray(sampled(path), encoding, lists=name)
        if (suffix == ".jsonl" and len(lines) == 1) or once(_are_lines, path, encoding):
            return JsonLines(sampled(path), encoding, lists=name)
    if suffix == ".json" and re.match(r"\[\s*\[", start) and (inner := once(_array_rows, path, encoding)):
        return inner
    if re.match(r'\[\s*(\[\s*)?"', start) and (texts := _lists_of_texts(path, encoding)):
        return texts
    if (
        suffix == ".json"
        and re.match(r'\[\s*\[\s*["0-9]', start)
        and _are_table_rows(_first_items(path, encoding))
    ):
        return JsonArrays(sampled(path), encoding)
    opening = r'\[\s*([{"\[]|\]\s*$)' if suffix == ".json" else r'\[\s*\{\s*"'
    return JsonArray(sampled(path), encoding) if re.match(opening, start) else None


def _lists_of_texts(path: Path, encoding: str | None) -> JsonLines | None:
    """Rows that are lists of sentences, such as dialogues. Lists of one length could be a table's rows."""
    form = JsonLines if once(_are_lines, path, encoding) else JsonArray
    table = form(sampled(path), encoding, lists="texts")
    with suppress(DataError):
        lists = [row for row in table.sample().get("texts", ()) if isinstance(row, list)]
        texts = [text for row in lists for text in row]
        if len(set(map(len, lists))) > 1 and all(isinstance(text, str) for text in texts):
            return table if 2 * sum(map(is_sentence, texts)) > len(texts) else None
    return None


def _first_items(path: Path, encoding: str | None) -> list[Any]:
    file = sampled(path)
    return _items(Scanner(text_blocks(file, encoding, sample=True), file.name))


def _items(scanner: Scanner) -> list[Any]:
    """The first of the array that the scanner stands before."""
    items: list[Any] = []
    with suppress(DataError, ValueError, RecursionError):
        items.extend(json.loads(scanner.item()) for _ in islice(scanner.entries("[]"), SAMPLE_ROWS))
    return items


def _are_table_rows(items: Sequence[Any]) -> bool:
    """Arrays of one length, with a text among their few values."""
    if not items or not all(isinstance(item, list) and len(item) == len(items[0]) for item in items):
        return False
    return len(items[0]) <= _JUDGED_KEYS and any(isinstance(value, str) for value in items[0])


def _splits_table(path: Path, encoding: str | None, key: str) -> JsonSplits | None:
    """For an object of splits whose rows are no objects. Those under `key` tell what they are."""
    file = sampled(path)
    scanner = Scanner(text_blocks(file, encoding, sample=True), file.name)
    for _ in scanner.entries("{}"):
        if scanner.key()[0] == key:
            break
        scanner.item()
    items = _items(scanner)
    if _are_table_rows(items) or all(isinstance(item, str) and " " in item for item in items[:1]):
        return JsonSplits(file, encoding, key="split")
    texts = [text for item in items if isinstance(item, list) for text in item]
    are_texts = texts and all(isinstance(text, str) for text in texts)
    return JsonSplits(file, encoding, key="split", lists="texts") if are_texts else None


def can_have_item_rows(table: Format) -> bool:
    """Whether the option `rows` can lead into the lists of this file's objects."""
    is_plain = type(table) in (JsonLines, JsonArray) and getattr(table, "lists", None) is None
    return is_plain or isinstance(table, JsonNested)


def rows_option(table: Format, key: str) -> str:
    """The value of `rows` that makes a row of each item in the table's list `key`."""
    return ".".join((*table.path[1:], key)) if isinstance(table, JsonNested) else key


def with_item_rows(table: Table, rows: str) -> Table:
    """The table as the option `rows` has it, if it can be so read. `require_item_rows` refuses any other."""
    if not can_have_item_rows(table):
        return table
    keys = tuple(rows.split("."))
    if isinstance(table, JsonNested):
        keys = keys[1:] if keys[0] == table.path[0] else keys
        nested = replace(table, path=(table.path[0], *keys))
    else:
        form = JsonArrayItems if isinstance(table, JsonArray) else JsonLineItems
        nested = form(table.file, table.encoding, path=(PARENT, *keys))
    # A file without the list, such as a test set without its references, stays as it is.
    if (inner_keys := once(_inner_keys, nested)) == ():
        return table
    return nested if nested == table else replace(nested, inner_keys=inner_keys)


def require_item_rows(formats: Sequence[Format], rows: str | None) -> None:
    """The option is never passed over."""
    if not rows or not formats:
        return
    if any(isinstance(f, JsonNested) and f".{'.'.join(f.path)}".endswith(f".{rows}") for f in formats):
        return
    if can_have_item_rows(formats[0]):
        cause = option("rows") + f" must name a list of objects, but no row has one under {quote(rows)}."
    else:
        cause = (
            "rows reads only the lists in JSON Lines, in a JSON array or in an object's one list of rows. "
            "Save the rows as JSON Lines, or leave rows out."
        )
    raise DataError(cause, formats[0].file.name, code="choose-rows")


def _inner_keys(table: JsonNested) -> tuple[str, ...] | None:
    """The keys of the first innermost items, however far into the file. None if a fault comes before any."""
    scanner = Scanner(text_blocks(table.file, table.encoding, sample=True), table.file.name)
    found: list[dict[str, Any]] = []
    try:
        for _, item in table.items(scanner):
            scanner.passed()
            found += table.innermost(item)
            if len(found) >= SAMPLE_ROWS:
                break
    except DataError:
        if not found:
            return None  # Reading says what is wrong with it.
    return tuple(dict.fromkeys(key for item in found for key in item))


def _array_rows(path: Path, encoding: str | None) -> JsonArrayItems | None:
    """For arrays such as [passage, questions, id], where just one value is a list of objects."""
    file = sampled(path)
    scanner = Scanner(text_blocks(file, encoding, sample=True), file.name)
    with suppress(DataError, ValueError, RecursionError):
        for _ in scanner.entries("[]"):
            scanner.peek()
            values = json.loads(scanner.item())
            places = [str(at) for at, value in enumerate(values, 1) if _lists_objects(value)]
            return JsonArrayItems(file, encoding, path=(PARENT, *places)) if len(places) == 1 else None
    return None


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def shape_notes(formats: Sequence[Format]) -> Iterator[str]:
    for key in dict.fromkeys(form.key for form in formats if isinstance(form, JsonSplits)):
        yield f"Each item of a list is a row, with the list's name in {key}. Any other keys are not read."
    for path in dict.fromkeys(
        form.path for form in formats if isinstance(form, JsonArrayItems | JsonLineItems)
    ):
        yield (
            f"Each item of {'.'.join(path[1:])} is a row, with the columns around it. "
            "An empty list is counted as dropped. A row's number counts these items, not lines."
        )
    for path in dict.fromkeys(form.path for form in formats if type(form) is JsonNested):
        around = ", with the columns of the items around it" if len(path) > 1 else ""
        yield f"Each item of {'.'.join(path)} is a row{around}. Any keys beside {path[0]} are not read."


def split_keys(path: Path, encoding: str | None) -> tuple[str, ...]:
    """The keys of an object's lists, if all hold rows and several are named as splits. No sample can tell."""
    return once(_split_keys, path, encoding)


def _split_keys(path: Path, encoding: str | None) -> tuple[str, ...]:
    file, keys = sampled(path), list[str]()
    scanner = Scanner(text_blocks(file, encoding), file.name)
    try:
        for _ in scanner.entries("{}"):
            key = scanner.key()[0]
            if scanner.peek() != "[":
                scanner.item()
                continue
            keys.append(key)
            for _ in scanner.entries("[]"):
                if not scanner.item().startswith(("{", "[", '"')):
                    return ()
                scanner.passed()
    except DataError:
        pass  # Reading says what is wrong with it.
    return tuple(keys) if sum(role_of(key) is not None for key in keys) > 1 else ()


def _are_lines(path: Path, encoding: str | None) -> bool:
    """Whether the first line is a whole value, and others follow it."""
    lines = list(filter(str.strip, first_lines(path, encoding)))
    if len(lines) == 1:
        lines = list(filter(str.strip, head(sampled(path), encoding, MAX_LINE_BYTES)))
    with suppress(ValueError, RecursionError):
        return len(lines) > 1 and json.loads(lines[0]) is not None
    return False


def _document(path: Path, encoding: str | None, suffix: str) -> JsonLines | None:
    lines = [line.strip() for line in first_lines(path, encoding)[:100]]
    first = next(filter(None, lines), "")
    # The sample may end inside a long first line.
    is_long = suffix == ".json" and len(lines) == 1 and len(first) > 10_000
    is_keyed = suffix == ".json" and len(_KEYED_TEXT.findall(first)) >= _JUDGED_KEYS
    if not (is_long or is_keyed or is_one_object(suffix, first, lines)) or _are_lines(path, encoding):
        return None
    file, members = sampled(path), dict[str, Any]()
    scanner = Scanner(text_blocks(file, encoding, sample=True), file.name)
    with suppress(DataError, ValueError, RecursionError):
        for _ in islice(scanner.entries("{}"), _JUDGED_KEYS):
            key = scanner.key()[0]
            if scanner.peek() != "[":
                members[key] = json.loads(scanner.item())
                continue
            members[key] = []
            for at, _ in enumerate(scanner.entries("[]")):
                if at == 0 and scanner.peek() != "{" and role_of(key) and split_keys(path, encoding):
                    return _splits_table(path, encoding, key)
                if scanner.peek() == "{":
                    if role_of(key) and split_keys(path, encoding):
                        is_taken = "split" in json.loads(scanner.item())
                        return JsonSplits(file, encoding, key="data_split" if is_taken else "split")
                    table = _nested(JsonNested(file, encoding, path=(key,)), scanner)
                    # Reports and settings have lists of objects too, among other keys.
                    is_named = key.lower() in _ROW_LISTS.split() or role_of(key) or len(members) == 1
                    return table if table and is_named and _has_one_list(table) else None
                scanner.item()
    if _are_rows(members):
        return JsonKeyed(file, encoding, key=_key_column(members))
    if len(members) == _JUDGED_KEYS and all(_is_keyed_sentence(*each) for each in members.items()):
        return JsonKeyed(file, encoding, key="id")
    if not all(isinstance(group, dict) and all(map(_has_digit, group)) for group in members.values()):
        return None
    rows = {f"{name} {key}": row for name, group in members.items() for key, row in group.items()}
    if not _are_rows(rows):
        return None
    group = "split" if any(map(role_of, members)) else "group"
    is_taken = any(group in row for row in rows.values())
    return JsonGrouped(file, encoding, key=_key_column(rows), group=f"data_{group}" if is_taken else group)


def _key_column(rows: dict[str, Any]) -> str:
    return "key" if any("id" in row for row in rows.values()) else "id"


def _nested(table: JsonNested, scanner: Scanner) -> JsonNested | None:
    """`scanner` stands before the first item."""
    try:
        item = json.loads(scanner.item())
    except DataError:
        return table  # Reading says what is wrong with it.
    if item.keys() & {"role", "from"} and item.keys() & {"content", "value"}:
        return None  # The file is one chat, and its turns are no rows.
    if isinstance(paragraphs := item.get(_INNER_LISTS[0]), list) and (
        not paragraphs or (isinstance(paragraphs[0], dict) and _INNER_LISTS[1] in paragraphs[0])
    ):
        return replace(table, path=(*table.path, *_INNER_LISTS))
    return replace(table, path=(*table.path, "qas")) if isinstance(item.get("qas"), list) else table


def _has_one_list(table: JsonNested) -> bool:
    """As far as the sample goes. Reading refuses a later one."""
    try:
        table.sample()
    except DataError as error:
        return error.code != "unsupported-format"
    return True


def _are_rows(members: dict[str, Any]) -> bool:
    """Objects that are alike, with columns inside them. pandas writes the reverse: ids inside columns."""
    rows = list(members.values())
    if not rows or not all(isinstance(row, dict) and row for row in rows):
        return False
    shared = set(rows[0]).intersection(*rows)
    columns = [name for name in shared if not _has_digit(name)]
    if 2 * len(shared) < len(rows[0]) or not any(isinstance(rows[0][name], str | list) for name in columns):
        return False
    if all(map(_has_digit, members)):
        return True
    return any(map(is_column_name, columns)) and not all(map(is_column_name, members))


def _is_keyed_sentence(key: str, value: Any) -> bool:
    return _has_digit(key) and " " not in key and isinstance(value, str) and is_sentence(value)


def _has_digit(key: str) -> bool:
    return any(map(str.isdigit, key))
