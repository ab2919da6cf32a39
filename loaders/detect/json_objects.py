"""Where the rows lie in a file that is one JSON object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.languages import words_of
from loaders.core.splits import role_of
from loaders.detect.cells import column_shape, is_sentence
from loaders.detect.headers import SIDE_WORDS, is_column_name
from loaders.detect.json_outline import JUDGED_KEYS, Items, Members, names_rows, outline, wrapped_members
from loaders.detect.samples import once, sampled
from loaders.detect.speakers import SPEAKER_KEYS, speakers_of
from loaders.formats.columns import is_prose
from loaders.formats.json_array import JsonArray
from loaders.formats.json_columns import JsonColumns
from loaders.formats.json_document import (
    FEW_VALUES,
    PARENT,
    JsonGrouped,
    JsonKeyed,
    JsonNested,
    JsonSplits,
    JsonWrapped,
    as_items,
)
from loaders.formats.json_scanner import Scanner
from loaders.io.files import File
from loaders.io.text import text_blocks
from loaders.kinds.chat.exchanges import exchange_of

#: The lists of SQuAD, whose row is a question.
_INNER_LISTS = ("paragraphs", "qas")
_TALK = ("dial", "conv", "chat", "session")
#: More lists of sentences than this are classes, even if they are equally long.
_MOST_TEXT_COLUMNS = 6
#: Fewer keys than this are ids only if they have digits.
_FEW_IDS = 5
_JUDGED_CHARACTERS = 1 << 21


def object_table(path: Path, encoding: str | None) -> JsonArray | None:
    file, members = sampled(path), once(outline, path, encoding, True)
    lists = {key: value for key, value in members.items() if isinstance(value, Items) and value}
    for key, items in lists.items():
        if role_of(key) and split_keys(path, encoding):
            return _splits(file, encoding, items)
        if isinstance(items[-1], dict) and names_rows(key):
            return _one_list(JsonNested(file, encoding, path=(key,)), items[-1])
    if {"columns", "data"} <= set(lists) and set(members) <= {"columns", "index", "data"}:
        index = _index_column(lists["columns"]) if "index" in members else None
        return JsonColumns(file, encoding, orient="split", index=index)
    for under, inner in _holders(members):
        if table := _under_keys(file, encoding, inner, under):
            return table
    if columns := _columns(file, encoding, members):
        return columns
    # Reports and settings have lists of objects too, after other keys.
    first = next(iter(members), "")
    if first in lists and isinstance(lists[first][0], dict):
        return _one_list(JsonNested(file, encoding, path=(first,)), lists[first][0])
    return None


def wrapped_table(path: Path, encoding: str | None) -> JsonWrapped | None:
    """Objects that each have one key, the id of a row. They are judged as one object of those keys is."""
    file = sampled(path)
    scanner = Scanner(_first_blocks(file, encoding), file.name)
    try:
        in_array = scanner.peek() == "["
    except DataError:
        return None
    members = wrapped_members(scanner)
    if members.total < 2 - in_array or 4 * len(members) < 3 * members.total:
        return None
    if any(role_of(key) and not _has_digit(key) for key in members):
        return None
    if len(members) < _FEW_IDS and not all(map(_has_digit, members)):
        return None
    keyed = _under_keys(file, encoding, members, PARENT)
    if keyed is None or type(keyed) is not JsonKeyed:
        return None
    return JsonWrapped(file, encoding, lists=keyed.lists, key=keyed.key, in_array=in_array)


def _first_blocks(file: File, encoding: str | None) -> Iterator[str]:
    size = 0
    for block in text_blocks(file, encoding, sample=True):
        yield block
        if (size := size + len(block)) >= _JUDGED_CHARACTERS:
            return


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


def are_table_rows(items: Sequence[Any]) -> bool:
    """Arrays of one length, with a text among their few values."""
    if not items or not all(isinstance(item, list) and len(item) == len(items[0]) for item in items):
        return False
    return len(items[0]) <= JUDGED_KEYS and any(isinstance(value, str) for value in items[0])


def lists_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def dialogue_column(lists: Sequence[Sequence[Any]], with_exchanges: bool) -> str | None:
    """The name for lists of objects, if each is a dialogue. A chat is known by that name."""
    if max(map(len, lists)) < 2:
        return None
    if with_exchanges and all(exchange_of(item) for items in lists for item in items):
        return "conversation"
    speakers = speakers_of(lists)
    if speakers is None or speakers.name_key not in SPEAKER_KEYS.split()[:-1]:
        return None
    names = [[str(turn.get(speakers.name_key)) for turn in turns] for turns in lists]
    # In a dialogue, speakers change and come again.
    takes_turns = any(1 < len(set(each)) < len(each) for each in names)
    if speakers.name_key in ("role", "from") and speakers.text_key in ("content", "value"):
        return "messages" if speakers.name_key == "role" else "conversations"
    return "dialogue" if takes_turns or all(len(set(each)) == 2 for each in names) else None


def could_be_columns(table: JsonSplits) -> list[str]:
    """The keys of lists of sentences, if they are few and equally long: classes, or a table's columns."""
    if table.key != "label" or table.under:
        return []
    members = once(outline, table.file.path, table.encoding, True)
    return list(members) if len(members) <= _MOST_TEXT_COLUMNS and _are_even(members, Items) else []


def _splits(file: File, encoding: str | None, items: Sequence[Any]) -> JsonSplits | None:
    """The first `items` of a split tell what the rows are."""
    table = JsonSplits(file, encoding, key="split")
    if isinstance(items[0], dict):
        return replace(table, key=_unused("split", items[:1]))
    if are_table_rows(items) or (isinstance(items[0], str) and " " in items[0]):
        return table
    texts = [text for item in items if isinstance(item, list) for text in item]
    return replace(table, lists="texts") if texts and all(isinstance(text, str) for text in texts) else None


def _one_list(table: JsonNested, item: Mapping[str, Any]) -> JsonNested | None:
    """By its first `item`, and as far as the sample goes. Reading refuses a later list of rows."""
    if item.keys() & {"role", "from"} and item.keys() & {"content", "value"}:
        return None  # The file is one chat, and its turns are no rows.
    if (paragraphs := as_items(item.get(_INNER_LISTS[0]))) is not None and (
        not paragraphs or (isinstance(paragraphs[0], dict) and _INNER_LISTS[1] in paragraphs[0])
    ):
        table = replace(table, path=(*table.path, *_INNER_LISTS))
    elif as_items(item.get("qas")) is not None:
        table = replace(table, path=(*table.path, "qas"))
    try:
        table.sample()
    except DataError as error:
        return None if error.code == "unsupported-format" else table
    return table


def _holders(members: Members) -> list[tuple[str, Members]]:
    """The objects whose keys could lead to rows, the likelier first: the file's, and the one under a key."""
    objects = [key for key, value in members.items() if isinstance(value, Members)]
    named = [key for key in objects if names_rows(key)] or objects
    if len(named) != 1 or len(members) == JUDGED_KEYS or (key := named[0]) == PARENT:
        return [(PARENT, members)]
    if not all(_describes_file(value) for name, value in members.items() if name != key):
        return [(PARENT, members)]
    both = [(key, members[key]), (PARENT, members)]
    return both if names_rows(key) and not role_of(key) else both[::-1]


def _describes_file(value: Any) -> bool:
    if not isinstance(value, Items | Members):
        return True
    inner = value.values() if isinstance(value, Members) else value
    return value.total <= FEW_VALUES and not any(isinstance(each, list | dict) for each in inner)


def _under_keys(file: File, encoding: str | None, members: Members, under: str) -> JsonKeyed | None:
    """Rows under their ids, or groups of them under their names."""
    path = (under,)
    if _are_rows(members):
        return JsonKeyed(file, encoding, path=path, key=_id_column(members.values()))
    if len(members) == JUDGED_KEYS and _are_keyed_sentences(members):
        return JsonKeyed(file, encoding, path=path, key="id")
    group = "split" if any(map(role_of, members)) else "group"
    if not all(isinstance(each, dict) and all(map(_has_digit, each)) for each in members.values()):
        return _of_lists(JsonSplits(file, encoding, path=path, key=group), members)
    rows = {f"{name} {key}": row for name, each in members.items() for key, row in each.items()}
    if not _are_rows(rows):
        return None
    key, group = _id_column(rows.values()), _unused(group, rows.values())
    return JsonGrouped(file, encoding, path=path, key=key, group=group)


def _of_lists(table: JsonSplits, members: Members) -> JsonKeyed | None:
    """Each list is a dialogue under its id, or a group of rows, or the sentences of a class."""
    lists = {key: value for key, value in members.items() if isinstance(value, Items) and value}
    items = [item for each in lists.values() for item in each]
    if not lists or any(isinstance(value, dict) for value in members.values()):
        return None
    # Classes may be numbered too, but are few.
    are_ids = all(map(_has_digit, lists)) and (len(lists) == JUDGED_KEYS or not all(map(str.isdigit, lists)))
    keyed = JsonKeyed(table.file, table.encoding, path=table.path, key="id")
    only_lists = all(isinstance(value, Items) for value in members.values())
    # A lone list is no group, unless it lies deeper.
    are_groups = table.under or sum(isinstance(value, Items) for value in members.values()) > 1
    if are_ids and only_lists and all(each.total == 1 and lists_objects(each[0]) for each in lists.values()):
        # Each dialogue lies in a list of its own.
        column = dialogue_column(items, with_exchanges=False)
        return replace(keyed, lists=column) if column else None
    if lists_objects(items):
        if not _are_alike([each[0] for each in lists.values()]) or not (are_ids or is_prose(items)):
            return None
        # Questions with their answers are as often listed by chapter or year.
        is_talk = all(any(word in key.lower() for word in _TALK) for key in lists)
        with_exchanges = is_talk or (are_ids and not {"question", "instruction"} & set(items[0]))
        if (are_ids or are_groups) and (column := dialogue_column(list(lists.values()), with_exchanges)):
            return replace(keyed, lists=column) if only_lists else None
        if not are_groups or (_are_even(members, Items) and all(map(_is_heading, members))):
            return None
        return replace(table, key=_unused(table.key, items)) if is_prose(items) else None
    if not (are_groups and all(isinstance(item, str) for item in items) and _are_phrases(items)):
        return None
    if table.key == "split":
        return table
    are_even = _are_even(members, Items)
    if _name_columns(lists) or (are_even and any(column_shape(each) != "text" for each in lists.values())):
        return None
    if are_ids and only_lists and not (are_even and len(lists) <= _MOST_TEXT_COLUMNS):
        return replace(keyed, lists="texts")
    # Among other keys, short lists describe something, as its authors and keywords do.
    is_data = only_lists or any(each.total > FEW_VALUES for each in lists.values())
    return replace(table, key="label") if is_data else None


def _columns(file: File, encoding: str | None, members: Members) -> JsonColumns | None:
    cells = [list(each.values()) if isinstance(each, dict) else each for each in members.values()]
    is_named = "text" in members or (len(members) > 1 and all(map(is_column_name, members)))
    if any(map(role_of, members)) or not (is_named or is_prose(cells)):
        return None
    if _are_even(members, Items):
        if len(members) == JUDGED_KEYS and all(map(_has_digit, members)) and len(cells[0]) < JUDGED_KEYS:
            return None  # Many numbered keys with few values each are the ids of rows.
        # Lists of objects alone, such as images and annotations, need not be aligned.
        are_tables = all(map(lists_objects, cells)) and not is_named
        return None if are_tables else JsonColumns(file, encoding, orient="list")
    if not _are_even(members, Members):
        return None
    index, *others = map(set, members.values())
    if any(each != index for each in others) or not (is_named or all(map(_has_digit, index))):
        return None
    return JsonColumns(file, encoding, orient="columns", index=_index_column(members))


def _are_even(members: Members, form: type[Items] | type[Members]) -> bool:
    """Whether all values have this form, and one length that is not 0."""
    lengths = {value.total if isinstance(value, form) else 0 for value in members.values()}
    return len(lengths) == 1 and 0 not in lengths


def _name_columns(keys: Iterable[str]) -> bool:
    """A class among many may be called question, too."""
    headings = list(map(_is_heading, keys))
    return 2 * sum(headings) >= len(headings)


def _is_heading(key: str) -> bool:
    """`book_flight` is spelled as a column is, but so are the names of classes."""
    words = [word.rstrip("0123456789") for word in words_of(key)]
    return any(is_column_name(word) for word in words[-1:]) or (bool(words) and set(words) <= SIDE_WORDS)


def _are_phrases(texts: Sequence[str]) -> bool:
    return 3 * sum(" " in text.strip() or is_sentence(text) for text in texts) > len(texts)


def _are_alike(rows: Sequence[Mapping[str, Any]]) -> bool:
    return bool(rows[0]) and 2 * len(set(rows[0]).intersection(*rows)) > len(rows[0])


def _are_rows(members: Mapping[str, Any]) -> bool:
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


def _id_column(rows: Iterable[Mapping[str, Any]]) -> str:
    return "key" if any("id" in row for row in rows) else "id"


def _index_column(columns: Iterable[Any]) -> str:
    return "data_index" if "index" in columns else "index"


def _unused(name: str, rows: Iterable[Mapping[str, Any]]) -> str:
    return f"data_{name}" if any(name in row for row in rows) else name


def _are_keyed_sentences(members: Mapping[str, Any]) -> bool:
    are_keyed = all(_has_digit(key) and " " not in key and isinstance(v, str) for key, v in members.items())
    return are_keyed and 2 * sum(map(is_sentence, members.values())) > len(members)


def _has_digit(key: str) -> bool:
    return any(map(str.isdigit, key))
