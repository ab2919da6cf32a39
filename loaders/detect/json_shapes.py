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

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.detect.cells import are_mostly_sentences
from loaders.detect.foreign import holds_one_object, is_one_object
from loaders.detect.json_objects import (
    are_table_rows,
    could_be_columns,
    dialogue_column,
    lists_objects,
    object_table,
    wrapped_table,
)
from loaders.detect.json_outline import JUDGED_KEYS, outline, scanner_of
from loaders.detect.samples import json_start, once, sampled
from loaders.detect.turn_rows import find_turn_columns
from loaders.detect.xml_tables import with_row_element, xml_notes
from loaders.formats.json_array import JsonArray
from loaders.formats.json_columns import JsonColumns
from loaders.formats.json_document import (
    PARENT,
    JsonArrayItems,
    JsonArrays,
    JsonLineItems,
    JsonNested,
    JsonSplits,
)
from loaders.formats.json_lines import JsonLines
from loaders.formats.json_object import JsonObject
from loaders.formats.json_scanner import BANNER, Scanner
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import SAMPLE_ROWS, Format, Table
from loaders.formats.xml_rows import XmlRows
from loaders.io.access import plain_name
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.text import head, text_blocks
from loaders.kinds.chat.turns import DIALOGUES, LISTS
from loaders.kinds.spec import Spec

#: The name of an array that holds nothing but rows, inside the file's.
_INNER_ARRAY = "items"
#: The first value of a file is judged only if it ends within this many blocks.
_JUDGED_BLOCKS = 2
_JOINT = re.compile(r'\}\s*\{"')
#: An object whose first key could be an id with its row.
_OPENS_ROW = re.compile(r'\[?\s*\{\s*"[^"]+"\s*:\s*[\[{"]')
_KEYED_TEXT = re.compile(r'[0-9]": ?"')
#: The brackets before the first object, and that object's key for a speaker.
_FIRST_TURN = re.compile(r'([\[\s]*)\{(?:"(?:[^"\\]|\\.)*+"|[^{}"])*?"(role|from)"\s*:')


def json_table(path: Path, encoding: str | None, columns: Sequence[str] = ()) -> JsonLines | None:
    """`columns` are those that the user has named."""
    start = "".join(json_start(path, encoding, 4096)).lstrip()
    suffix = Path(plain_name(path)).suffix.lower()
    if _OPENS_ROW.match(start) and (wrapped := once(wrapped_table, path, encoding)):
        return wrapped
    if start.startswith("{"):
        table = once(_of_objects, path, encoding, suffix)
        if isinstance(table, JsonSplits) and set(columns) & set(could_be_columns(table)):
            return JsonColumns(table.file, encoding, orient="list")
        return table
    if not start.startswith("["):
        return None
    if speaker := _FIRST_TURN.match("".join(lines := json_start(path, encoding))):
        name = "messages" if speaker[2] == "role" else "conversations"
        if speaker[1].count("[") == 2:
            return JsonArray(sampled(path), encoding, lists=name)
        if (suffix == ".jsonl" and len(lines) == 1) or once(_are_lines, path, encoding):
            return JsonLines(sampled(path), encoding, lists=name)
    if re.match(r"\[\s*[\[{]", start) and (arrays := once(_arrays_of_objects, path, encoding)):
        return arrays
    if suffix == ".json" and re.match(r"\[\s*\[", start) and (inner := once(_array_rows, path, encoding)):
        return inner
    if re.match(r'\[\s*(\[\s*)?"', start) and (texts := _lists_of_texts(path, encoding)):
        return texts
    if (
        suffix == ".json"
        and re.match(r'\[\s*\[\s*["0-9]', start)
        and are_table_rows(_first_items(JsonArray(sampled(path), encoding)))
    ):
        return JsonArrays(sampled(path), encoding)
    opening = r'\[\s*([{"\[]|\]\s*$)' if suffix == ".json" else r'\[\s*\{\s*"'
    return JsonArray(sampled(path), encoding) if re.match(opening, start) else None


def object_row(path: Path, options: ColumnOptions, named: bool) -> JsonObject | None:
    """A file that is one object as one row, for a user who has `named` its kind or columns, or set `rows`."""
    encoding = options.encoding
    if not holds_one_object(path, encoding) or once(_are_lines, path, encoding):
        return None
    whole = JsonObject(sampled(path), encoding)
    if (table := json_table(path, encoding, options.column_names)) is None:
        # On one line it is JSON Lines too, whose broken rows can be corrected.
        lines = list(filter(str.strip, json_start(path, encoding)))
        return None if named and len(lines) == 1 and lines[0].rstrip().endswith("}") else whole
    return whole if isinstance(table, JsonNested) and table.under and _means_whole(table, options) else None


def _means_whole(table: JsonNested, options: ColumnOptions) -> bool:
    """Whether the options ask for the object around the table's rows."""
    wanted = {name.partition(".")[0] for name in ([options.rows] if options.rows else options.column_names)}
    with suppress(DataError):
        if not wanted:
            # A chat is asked for, and the rows would be the turns of just one.
            is_chat = hasattr(options, "turn_columns") and not options.turn_columns
            is_talk = is_chat and table.path[-1].lower() in (*LISTS, *DIALOGUES)
            return is_talk and find_turn_columns(table) is None
        if options.rows and table.under in wanted:
            return False
        inner = {name.partition(".")[0] for name in table.sample()}
        return not wanted <= inner and wanted <= set(once(outline, table.file.path, table.encoding, False))
    return False


def _lists_of_texts(path: Path, encoding: str | None) -> JsonLines | None:
    """Rows that are lists of sentences, such as dialogues. Lists of one length could be a table's rows."""
    form = JsonLines if once(_are_lines, path, encoding) else JsonArray
    table = form(sampled(path), encoding, lists="texts")
    with suppress(DataError):
        lists = [row for row in table.sample().get("texts", ()) if isinstance(row, list)]
        texts = [text for row in lists for text in row]
        if len(set(map(len, lists))) > 1 and all(isinstance(text, str) for text in texts):
            return table if are_mostly_sentences(texts) else None
    return None


def _first_items(table: JsonArray) -> list[Any]:
    values: list[Any] = []
    with suppress(DataError, ValueError, RecursionError):
        items = table.items(scanner_of(table.file.path, table.encoding))
        values.extend(json.loads(item.text) for item in islice(items, SAMPLE_ROWS))
    return values


def _arrays_of_objects(path: Path, encoding: str | None) -> JsonLines | None:
    """In an array, or one on each line. Each is a dialogue, or else its objects are rows."""
    file, start = sampled(path), "".join(json_start(path, encoding, 4096))
    are_lines = once(_are_lines, path, encoding)
    if not are_lines and not re.match(r'\s*\[\s*\[\s*(\{\s*"|\])', start):
        return None
    table = JsonLineItems(file, encoding) if are_lines else JsonArrayItems(file, encoding)
    arrays = [array for array in _first_items(table) if array != []]
    if not arrays or 10 * sum(map(lists_objects, arrays)) < 9 * len(arrays):
        return None
    if column := dialogue_column(list(filter(lists_objects, arrays)), with_exchanges=True):
        return (JsonLines if are_lines else JsonArray)(file, encoding, lists=column)
    return replace(table, lists=_INNER_ARRAY, path=(PARENT, _INNER_ARRAY))


def can_have_item_rows(table: Format) -> bool:
    """Whether the option `rows` can lead into the lists of this file's objects."""
    return type(table) in (JsonLines, JsonArray) or isinstance(table, JsonNested)


def rows_option(table: Format, key: str) -> str:
    """The value of `rows` that makes a row of each item in the table's list `key`."""
    return ".".join((*table.path[len(_stem(table)) :], key)) if isinstance(table, JsonNested) else key


def _stem(table: JsonNested) -> tuple[str, ...]:
    """The beginning of its path, which `rows` need not name."""
    if isinstance(table, XmlRows):
        return ()
    return table.path[:2] if table.lists == _INNER_ARRAY else table.path[:1]


def with_item_rows(table: Table, rows: str) -> Table:
    """The table as the option `rows` has it, if it can be so read. `require_item_rows` refuses any other."""
    if not (isinstance(table, JsonLines) and can_have_item_rows(table)):
        return table
    if isinstance(table, XmlRows):
        return with_row_element(table, rows, getattr(table, "members", [table.file]))
    keys = tuple(rows.split("."))
    if isinstance(table, JsonNested):
        keys = keys[1:] if keys[0] == table.path[0] else keys
        nested = replace(table, path=(*_stem(table), *keys))
    else:
        form = JsonArrayItems if isinstance(table, JsonArray) else JsonLineItems
        nested = form(table.file, table.encoding, lists=table.lists, path=(PARENT, *keys))
    # A file without the list, such as a test set without its references, stays as it is.
    if (inner_keys := once(_inner_keys, nested)) == ():
        return table
    return nested if nested == table else replace(nested, inner_keys=inner_keys)


def require_item_rows(formats: Sequence[Format], rows: str | None) -> None:
    """The option is never passed over."""
    if not rows or not formats:
        return
    if any(isinstance(f, XmlRows) and f.chosen for f in formats):
        return
    if any(isinstance(f, JsonNested) and f".{'.'.join(f.path)}".endswith(f".{rows}") for f in formats):
        return
    if isinstance(formats[0], XmlRows):
        cause = option("rows") + f" must name an element, but there is no {quote(rows)}."
    elif can_have_item_rows(formats[0]):
        cause = option("rows") + f" must name a list of objects, but no row has one under {quote(rows)}."
    else:
        cause = (
            "rows reads only XML, and the lists in JSON that is written row by row. "
            "Save the rows as JSON Lines, or leave rows out."
        )
    raise DataError(cause, formats[0].file.name, code="choose-rows")


def _inner_keys(table: JsonNested) -> tuple[str, ...] | None:
    """The keys of the first innermost items, however far into the file. None if a fault comes before any."""
    scanner = Scanner(text_blocks(table.file, table.encoding, sample=True), table.file.name)
    found: list[dict[str, Any]] = []
    try:
        for item in table.items(scanner):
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
    file, scanner = sampled(path), scanner_of(path, encoding)
    with suppress(DataError, ValueError, RecursionError):
        for _ in scanner.entries("[]"):
            scanner.peek()
            values = json.loads(scanner.item())
            places = [str(at) for at, value in enumerate(values, 1) if lists_objects(value)]
            return JsonArrayItems(file, encoding, path=(PARENT, *places)) if len(places) == 1 else None
    return None


def shape_notes(formats: Sequence[Format]) -> list[str]:
    tables = (form for form in formats if isinstance(form, JsonNested) and not isinstance(form, XmlRows))
    return [*dict.fromkeys(note for table in tables for note in _notes(table)), *xml_notes(formats)]


def _notes(table: JsonNested) -> Iterator[str]:
    if type(table) is JsonNested:
        around = ", with the columns of the items around it" if len(table.path) > 1 else ""
        keys = ".".join(table.path)
        yield f"Each item of {keys} is a row{around}. Any keys beside {table.under} are not read."
        return
    if table.under:
        yield f"The rows lie under {table.under}. Any keys beside it are not read."
    if isinstance(table, JsonSplits):
        what = "is a row, with" if len(table.path) == 1 else "has"
        yield f"Each item of a list {what} the list's name in {table.key}. Any other keys are not read."
    if len(table.path) > 1:
        keys = ".".join(table.path[len(_stem(table)) :])
        rows = (
            f"item of {keys} is a row, with the columns around it"
            if keys
            else "object of an inner array is a row"
        )
        yield (
            f"Each {rows}. An empty list is counted as dropped. A row's number counts these items, not lines."
        )


def ask_about_lists(spec: Spec) -> list[Question]:
    """Lists of sentences that are equally long could be classes or columns."""
    table = next(iter(spec.formats), None)
    if not isinstance(table, JsonSplits) or not isinstance(spec.options, ColumnOptions):
        return []
    if spec.options.column_names or not (keys := could_be_columns(table)):
        return []
    text = f"The lists {listed(keys, len(keys))} are equally long. Is each a class of texts, or a column?"
    classes = (
        {"columns": "text", "label": table.key} if "label" in spec.columns.values() else {"columns": "text"}
    )
    return [Question(text, [classes, {"columns": ",".join(keys)}], "choose-columns", table.file.name)]


def _are_lines(path: Path, encoding: str | None) -> bool:
    """Whether the first line is a whole value, and others follow it."""
    lines = list(filter(str.strip, json_start(path, encoding)))
    if len(lines) == 1:
        lines = list(filter(str.strip, head(sampled(path), encoding, MAX_LINE_BYTES, BANNER)))
    with suppress(ValueError, RecursionError):
        return len(lines) > 1 and json.loads(lines[0]) is not None
    return False


def _of_objects(path: Path, encoding: str | None, suffix: str) -> JsonLines | None:
    """For a file that begins with an object. None for JSON Lines, too."""
    lines = [line.strip() for line in json_start(path, encoding)[:100]]
    if _is_stream(path, encoding, suffix, list(filter(None, lines))):
        return JsonLineItems(sampled(path), encoding)
    first = next(filter(None, lines), "")
    # The sample may end inside a long first line.
    is_long = suffix == ".json" and len(lines) == 1 and len(first) > 10_000
    is_keyed = suffix == ".json" and len(_KEYED_TEXT.findall(first)) >= JUDGED_KEYS
    if not (is_long or is_keyed or is_one_object(suffix, first, lines)):
        return None
    return None if _are_lines(path, encoding) else object_table(path, encoding)


def _is_stream(path: Path, encoding: str | None, suffix: str, lines: Sequence[str]) -> bool:
    """Whether objects follow each other, but not one on each line."""
    if 2 * sum(line[0] + line[-1] == "{}" and not _JOINT.search(line) for line in lines) > len(lines):
        return False
    file, apart = sampled(path), list[bool]()
    scanner = Scanner(islice(text_blocks(file, encoding, sample=True), _JUDGED_BLOCKS), file.name)
    has_several = False
    with suppress(DataError):
        while scanner.peek() == "{" and len(apart) < JUDGED_KEYS:
            has_several = bool(apart)
            shares_line = has_several and "\n" not in scanner.passed()
            apart.append("\n" not in scanner.item() and not shares_line)
    return not all(apart) and (has_several or suffix in (".jsonl", ".ndjson"))
