"""JSON whose rows lie under their ids, or in lists inside its objects."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from loaders.core import DataError
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import quote
from loaders.formats.json_array import JsonArray, as_row, with_plain_breaks
from loaders.formats.json_lines import parse_object
from loaders.formats.json_scanner import Scanner
from loaders.formats.objects import respelled, with_texts
from loaders.formats.rows import Edits, refusing
from loaders.io.limits import MAX_LINE_BYTES, max_inflated_bytes, size_text
from loaders.io.text import text_blocks

#: An item, and those around it from the outermost on.
Chain = list[Any]

#: Stands for the outermost list where that has no name.
PARENT = "parent"

#: A list of plain values that is no longer than this describes the file, as keywords do.
_FEW_VALUES = 50


class _InDocument(JsonArray):
    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        if WHOLE_ROW in texts:
            raise ValueError("This row lies in parts in its file. Correct its columns, or exclude it.")
        return super().rewritten(old, texts, quoted)


class JsonArrays(_InDocument):
    """`[["Come in.", "Herein."]]`. An array's values are the columns of its row, numbered from 1."""

    def rows_in(self, key: str, item: str) -> Iterator[str]:
        yield _as_object(item, None)

    def edited(self, key: str, item: str, first: int, edits: Edits) -> tuple[list[str], int]:
        if not (texts := edits.get(first, {})) or not item.startswith("["):
            return super().edited(key, item, first, edits)
        with refusing(self.file.name, first):
            new = json.loads(self.write_row(_as_object(item, None), with_plain_breaks(texts), False))
        return [respelled(item, list(new.values()))], 1


@dataclass(frozen=True, kw_only=True)
class JsonKeyed(_InDocument):
    """`{"u1": {"words": "COME IN"}}`. Each key is the column `key` of its row."""

    key: str

    def items(self, scanner: Scanner) -> Iterator[tuple[str, str]]:
        for _ in scanner.entries("{}"):
            yield scanner.key()[1], scanner.item()

    def rows_in(self, key: str, item: str) -> Iterator[str]:
        yield _with_key(self.key, key, self._object(item))

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        new = super().write_row(row, texts, quoted)
        if json.loads(new)[self.key] != json.loads(row)[self.key]:
            raise ValueError(f"{self.key} is the row's key in its file, and cannot be corrected.")
        return new

    def edited(self, key: str, item: str, first: int, edits: Edits) -> tuple[list[str], int]:
        if not (texts := edits.get(first, {})):
            return [] if texts is None else [item], 1
        return [self._corrected_item(item, next(self.rows_in(key, item)), first, texts, (self.key,))], 1

    def _corrected_item(self, item: str, row: str, number: int, texts: Texts, keys: Sequence[str]) -> str:
        """The item's `row` has the columns `keys` too, which the file holds above it."""
        with refusing(self.file.name, number):
            new = json.loads(self.write_row(row, with_plain_breaks(texts), False))
        for name in set(keys) - set(json.loads(self._object(item))):
            del new[name]
        if item.startswith("["):
            return respelled(item, new[self.lists] if self.lists else list(new.values()))
        return respelled(item, new["text"] if item.startswith('"') and list(new) == ["text"] else new)

    def _object(self, item: str) -> str:
        return as_row(item)


@dataclass(frozen=True, kw_only=True)
class JsonSplits(JsonKeyed):
    """`{"train": [...], "test": [...]}`. The name of each row's list is its column `key`."""

    def _object(self, item: str) -> str:
        return _as_object(item, self.lists)

    def items(self, scanner: Scanner) -> Iterator[tuple[str, str]]:
        for _ in scanner.entries("{}"):
            spelled = scanner.key()[1]
            scanner.keep(spelled)
            if scanner.peek() != "[":
                scanner.keep(scanner.item())
                continue
            for _ in scanner.entries("[]"):
                yield spelled, scanner.item()

    def _pieces(self, edits: Edits) -> Iterator[str]:
        """In each list, the first item that stays takes the place of the first."""
        scanner = Scanner(text_blocks(self.file, self.encoding), self.file.name)
        opening, current = "", None
        for number, (key, item) in enumerate(self.items(scanner), 1):
            before = scanner.passed()
            if key != current:
                opening, current = opening + before, key
            for kept in self.edited(key, item, number, edits)[0]:
                yield (opening or before) + kept
                opening = ""
        scanner.finish()
        yield opening + scanner.passed()


@dataclass(frozen=True, kw_only=True)
class JsonGrouped(JsonKeyed):
    """`{"studio": {"u1": {"words": "COME IN"}}}`. Each outer key is the column `group` of its rows."""

    group: str

    def _lines(self, sample: bool) -> Iterator[str]:
        scanner = Scanner(text_blocks(self.file, self.encoding, sample), self.file.name)
        for group, key, item in self._grouped_items(scanner):
            scanner.passed()
            yield _with_key(self.group, group, _with_key(self.key, key, as_row(item)))
        scanner.finish()

    def _grouped_items(self, scanner: Scanner) -> Iterator[tuple[str, str, str]]:
        for _ in scanner.entries("{}"):
            scanner.keep(group := scanner.key()[1])
            for key, item in self.items(scanner):
                yield group, key, item

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        new = super().write_row(row, texts, quoted)
        if json.loads(new)[self.group] != json.loads(row)[self.group]:
            raise ValueError(f"{self.group} is a key above the row in its file, and cannot be corrected.")
        return new

    def _pieces(self, edits: Edits) -> Iterator[str]:
        """In each group, the first row that stays takes the place of the first."""
        scanner = Scanner(text_blocks(self.file, self.encoding), self.file.name)
        opening, current = "", None
        for number, (group, key, item) in enumerate(self._grouped_items(scanner), 1):
            before = scanner.passed()
            if group != current:
                opening, current = opening + before, group
            if texts := edits.get(number, {}):
                row = _with_key(self.group, group, _with_key(self.key, key, as_row(item)))
                item = self._corrected_item(item, row, number, texts, (self.group, self.key))
            if texts is not None:
                yield (opening or before) + key + item
                opening = ""
        scanner.finish()
        yield opening + scanner.passed()


@dataclass(frozen=True, kw_only=True)
class JsonNested(_InDocument):
    """`path` leads from list to list, as `data`, `paragraphs` and `qas` do in SQuAD.

    A row is an item of the last list, with the columns of the items around it. Where an inner item has a
    column of the same name, the outer one's is named after its list: `paragraphs_id`.
    """

    path: tuple[str, ...]
    #: Keys that some rows have of their own. A row that lacks one does not get the outer item's in its place.
    inner_keys: tuple[str, ...] | None = None

    def items(self, scanner: Scanner) -> Iterator[tuple[str, str]]:
        found, size = False, 0
        for _ in scanner.entries("{}"):
            key, spelled = scanner.key()
            scanner.keep(spelled)
            if key == self.path[0] and not found:
                found = True
                yield from super().items(scanner)
                continue
            size += len(spelled) + self._pass_over(scanner, key)
            if size > MAX_LINE_BYTES:
                raise scanner.error(f"Over {size_text(MAX_LINE_BYTES)} lie beside the rows.", "too-large")
        if not found:
            raise scanner.error(f"It has no key {quote(self.path[0])}.")

    def rows_in(self, key: str, item: str) -> Iterator[str | None]:
        if len(self.path) == 1:
            yield as_row(item)
            return
        for chain in _chains(self._parsed(item), self.path[1:]):
            yield json.dumps(self._row(chain), ensure_ascii=False) if self._is_row(chain) else None

    def edited(self, key: str, item: str, first: int, edits: Edits) -> tuple[list[str], int]:
        """A correction of an outer column is for its row alone, which then gets an outer item of its own."""
        if len(self.path) == 1:
            return super().edited(key, item, first, edits)
        kept, number = list[tuple[Chain, Chain]](), first
        for chain in _chains(self._parsed(item), self.path[1:]):
            texts = edits.get(number, {}) if self._is_row(chain) else {}
            if texts is not None:
                with refusing(self.file.name, number):
                    kept.append((chain, self._corrected(chain, texts) if texts else chain))
            number += self._is_row(chain)
        if not any(row in edits for row in range(first, number)):
            return [item], number - first
        items = _nested(kept, self.path[1:])
        if item.startswith("["):
            items = (list(new.values()) for new in items)
        return [respelled(item, new) for new in items], number - first

    def innermost(self, item: str) -> list[dict[str, Any]]:
        """The objects of the last list that lie in one item of the first."""
        chains = _chains(self._parsed(item), self.path[1:])
        return [c[-1] for c in chains if len(c) == len(self.path) and isinstance(c[-1], dict)]

    def _lines(self, sample: bool) -> Iterator[str | None]:
        """Each row repeats the items around it, so the rows can be far larger than the file."""
        size, limit = 0, max_inflated_bytes(self.file.size)
        for line in super()._lines(sample):
            if (size := size + len(line or "")) > limit:
                cause = f"Its rows come to over {size_text(limit)}, the limit for a file of its size."
                raise DataError(cause, self.file.name, code="too-large")
            yield line

    def _pass_over(self, scanner: Scanner, key: str) -> int:
        """Keep a value that describes the file, and give its size. Further rows are never passed over."""
        if scanner.peek() != "[":
            scanner.keep(item := scanner.item())
            return len(item)
        size = 0
        for count, _ in enumerate(scanner.entries("[]")):
            scanner.keep(item := scanner.item())
            size += len(item)
            if item[0] in "[{" or count >= _FEW_VALUES:
                cause = f"It has lists under {quote(self.path[0])} and {quote(key)}. Save each as a file."
                raise scanner.error(cause, "unsupported-format")
        return size

    def _parsed(self, item: str) -> Any:
        """The values of an array are numbered from 1, as columns without a header are."""
        try:
            if item.startswith("["):
                return {str(at): value for at, value in enumerate(parse_object(item, "")[""], 1)}
            return parse_object(item) if item.startswith("{") else json.loads(item)
        except (ValueError, RecursionError) as error:
            raise DataError(str(error), self.file.name, code="malformed-row") from None

    def _is_row(self, chain: Chain) -> bool:
        """A paragraph with an empty list of questions is none."""
        last = chain[-1]
        return (
            len(chain) == len(self.path)
            or not isinstance(last, dict)
            or last.get(self.path[len(chain)]) != []
        )

    def _places(self, chain: Chain) -> dict[str, tuple[int, str]]:
        """Each column's item, by its depth, and its key there."""
        places: dict[str, tuple[int, str]] = {}
        for depth, item in enumerate(chain):
            for key in item:
                if depth + 1 == len(chain) or key != self.path[depth + 1]:
                    hidden = any(key in inner for inner in chain[depth + 1 :]) or (
                        depth + 1 < len(self.path) and key in (self.inner_keys or ())
                    )
                    places[f"{self.path[depth]}_{key}" if hidden else key] = depth, key
        return places

    def _row(self, chain: Chain) -> Any:
        if not isinstance(chain[-1], dict):
            return chain[-1]
        return {name: chain[depth][key] for name, (depth, key) in self._places(chain).items()}

    def _corrected(self, chain: Chain, texts: Texts) -> Chain:
        new, places = list(map(dict, chain)), self._places(chain)
        for name, value in with_texts(self._row(chain), self.select, with_plain_breaks(texts)).items():
            depth, key = places.get(name, (-1, name))
            new[depth][key] = value
        return new


@dataclass(frozen=True, kw_only=True)
class JsonArrayItems(JsonNested):
    """The outermost list is the file itself, so `path` begins with `PARENT`."""

    def items(self, scanner: Scanner) -> Iterator[tuple[str, str]]:
        return JsonArray.items(self, scanner)


@dataclass(frozen=True, kw_only=True)
class JsonLineItems(JsonNested):
    """The same for JSON Lines. A broken line stops the reading: nothing tells how many rows it had."""

    between = "\n"

    def items(self, scanner: Scanner) -> Iterator[tuple[str, str]]:
        while scanner.peek():
            yield "", scanner.item()


def _as_object(item: str, lists: str | None) -> str:
    """An array is the one column `lists`, or else its values are numbered from 1."""
    if not item.startswith("["):
        return as_row(item)
    if lists:
        return f"{{{json.dumps(lists)}: {item}}}"
    try:
        values = parse_object(item, "")[""]
    except ValueError:
        return item  # Parsing rejects it, and says why.
    return json.dumps({str(at): value for at, value in enumerate(values, 1)}, ensure_ascii=False)


def _with_key(name: str, spelled: str, row: str) -> str:
    """The row with a key, which is `spelled` with its colon, as its column `name`."""
    if not row.startswith("{"):
        return row
    comma = ", " if row[1:-1].strip() else ""
    return f"{{{json.dumps(name)}: {spelled.rpartition(':')[0]}{comma}{row[1:]}"


def _chains(item: Any, keys: Sequence[str]) -> Iterator[Chain]:
    """One for each innermost item. An item that has none inside it ends its chain."""
    inner = item.get(keys[0]) if keys and isinstance(item, dict) else None
    if isinstance(inner, list) and inner:
        yield from ([item, *chain] for each in inner for chain in _chains(each, keys[1:]))
    else:
        yield [item]


def _nested(chains: Iterable[tuple[Chain, Chain]], keys: Sequence[str]) -> Iterator[Any]:
    """The reverse of `_chains`, for pairs of an old chain and its new one."""
    for (_, item), group in groupby(chains, lambda pair: (id(pair[0][0]), pair[1][0])):
        inner = [(old[1:], new[1:]) for old, new in group]
        if inner[0][0]:
            yield {**item, keys[0]: list(_nested(inner, keys[1:]))}
        else:
            yield from [item] * len(inner)
