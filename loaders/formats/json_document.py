"""JSON whose rows lie under keys, or in lists inside its items."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from loaders.core import DataError
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.json_array import Item, JsonInParts, as_row, with_plain_breaks
from loaders.formats.json_lines import parse_object
from loaders.formats.json_scanner import Scanner
from loaders.formats.objects import respelled, with_texts
from loaders.formats.rows import Edits, refusing
from loaders.io.limits import MAX_LINE_BYTES, max_inflated_bytes, size_text

#: An item, and those around it from the outermost on.
Chain = list[Any]

#: Stands for the outermost list where that has no name.
PARENT = "parent"

#: A list of plain values that is no longer than this describes the file, as keywords do.
FEW_VALUES = 50


@dataclass(frozen=True, kw_only=True)
class JsonNested(JsonInParts):
    """`path` leads from list to list, as `data`, `paragraphs` and `qas` do in SQuAD.

    A row is an item of the last list, with the columns of the items around it. Where an inner item has a
    column of the same name, the outer one's is named after its list: `paragraphs_id`.

    Subclasses find the outermost items elsewhere than in one list, and may make columns of their keys.
    """

    path: tuple[str, ...]
    #: Keys that some rows have of their own. A row that lacks one does not get the outer item's in its place.
    inner_keys: tuple[str, ...] | None = None

    @property
    def under(self) -> str | None:
        """The key of the file's object under which the rows lie. None if they fill the file."""
        return self.path[0]

    @property
    def key_columns(self) -> tuple[str, ...]:
        """The columns for the keys above an item, from the outermost on."""
        return ()

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        return super().items(scanner)

    def items(self, scanner: Scanner) -> Iterator[Item]:
        if self.under is None:
            yield from self.outermost(scanner)
            return
        found, size = False, 0
        for _ in scanner.entries("{}"):
            key, spelled = scanner.key()
            scanner.keep(spelled)
            if key == self.under and not found:
                found = True
                yield from self.outermost(scanner)
                continue
            size += len(spelled) + self._pass_over(scanner, key)
            if size > MAX_LINE_BYTES:
                raise scanner.error(f"Over {size_text(MAX_LINE_BYTES)} lie beside the rows.", "too-large")
        if not found:
            raise scanner.error(f"It has no key {quote(self.path[0])}.")

    def rows_in(self, item: Item) -> Iterator[str | None]:
        if len(self.path) == 1:
            yield self._object(item)
            return
        for chain in chains_of(self._parsed(item), self.path[1:]):
            yield json.dumps(self._row(chain), ensure_ascii=False) if self._is_row(chain) else None

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        written = super().write_row(row, texts, quoted)
        old, new = json.loads(row), json.loads(written)
        for column in self.key_columns:
            renamed = f"{self.path[0]}_{column}"
            name = renamed if len(self.path) > 1 and renamed in old else column
            if new.get(name) != old.get(name):
                raise ValueError(f"{name} is a key above the row in its file, and cannot be corrected.")
        return written

    def edited(self, item: Item, first: int, edits: Edits) -> tuple[list[str], int]:
        """A correction of an outer column is for its row alone, which then gets an outer item of its own."""
        if len(self.path) == 1:
            if not (texts := edits.get(first, {})):
                return [] if texts is None else [item.text], 1
            with refusing(self.file.name, first):
                new = json.loads(self.write_row(self._object(item), with_plain_breaks(texts), False))
            return [self._spelled(item, new)], 1
        kept, number = list[tuple[Chain, Chain]](), first
        for chain in chains_of(self._parsed(item), self.path[1:]):
            texts = edits.get(number, {}) if self._is_row(chain) else {}
            if texts is not None:
                with refusing(self.file.name, number):
                    kept.append((chain, self._corrected(chain, texts) if texts else chain))
            number += self._is_row(chain)
        if not any(row in edits for row in range(first, number)):
            return [item.text], number - first
        items = [self._spelled(item, new) for new in _nested(kept, self.path[1:])]
        if item.key and len(items) > 1:
            cause = (
                f"The rows {first} to {number - 1} share their outer columns under one key. "
                "Correct such a column alike in all of them, or in none."
            )
            raise DataError(cause, self.file.name, first, "unwritable")
        return items, number - first

    def innermost(self, item: Item) -> list[dict[str, Any]]:
        """The objects of the last list that lie in one item of the first."""
        chains = chains_of(self._parsed(item), self.path[1:])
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
            if item[0] in "[{" or count >= FEW_VALUES:
                cause = f"It has lists under {quote(self.path[0])} and {quote(key)}. Save each as a file."
                raise scanner.error(cause, "unsupported-format")
        return size

    def _object(self, item: Item) -> str:
        """The item with the keys above it as columns."""
        row, keys = _as_object(item.text, self.lists), filter(None, (item.group, item.key))
        for name, spelled in reversed(list(zip(self.key_columns, keys, strict=True))):
            row = _with_key(name, spelled, row)
        return row

    def _spelled(self, item: Item, new: Any) -> str:
        """The reverse of `_object`, for what that has become."""
        if not isinstance(new, dict):
            return item.text
        added = set(self.key_columns) - set(json.loads(_as_object(item.text, self.lists)))
        own = {name: value for name, value in new.items() if name not in added}
        if item.text.startswith("["):
            return respelled(item.text, own[self.lists] if self.lists else list(own.values()))
        return respelled(
            item.text, own["text"] if item.text.startswith('"') and list(own) == ["text"] else own
        )

    def _parsed(self, item: Item) -> Any:
        row = self._object(item)
        try:
            return parse_object(row) if row.startswith(("{", "[")) else json.loads(row)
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
class _Outermost(JsonNested):
    """Where the file itself holds the outermost items, `path` begins with `PARENT`."""

    path: tuple[str, ...] = (PARENT,)

    @property
    def under(self) -> str | None:
        return None if self.path[0] == PARENT else self.path[0]


class JsonArrayItems(_Outermost):
    """The outermost list is the file itself."""


class JsonArrays(JsonArrayItems):
    """`[["Come in.", "Herein."]]`. An array's values are the columns of its row, numbered from 1."""


class JsonLineItems(_Outermost):
    """One value after another, on any lines. A broken one stops the reading: nothing tells where it ends."""

    between = "\n"

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        while scanner.peek():
            yield Item(scanner.item())


@dataclass(frozen=True, kw_only=True)
class JsonKeyed(_Outermost):
    """`{"u1": {"words": "COME IN"}}`. Each key is the column `key` of its rows."""

    key: str

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (self.key,)

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        for _ in scanner.entries("{}"):
            key = scanner.key()[1]
            yield Item(scanner.item(), key)


@dataclass(frozen=True, kw_only=True)
class JsonWrapped(JsonKeyed):
    """`[{"u1": {"words": "COME IN"}}, {"u2": ...}]`. Each key has an object of its own around it."""

    #: Whether those objects lie in an array. Otherwise one follows another, as in JSON Lines.
    in_array: bool

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        for _ in scanner.entries("[]") if self.in_array else iter(scanner.peek, ""):
            yield from super().outermost(scanner)


class JsonSplits(JsonKeyed):
    """`{"train": [...], "test": [...]}`, or lists by other names. The name is the column `key`."""

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        for _ in scanner.entries("{}"):
            scanner.keep(group := scanner.key()[1])
            if scanner.peek() != "[":
                scanner.keep(scanner.item())
                continue
            for _ in scanner.entries("[]"):
                yield Item(scanner.item(), group=group)


@dataclass(frozen=True, kw_only=True)
class JsonGrouped(JsonKeyed):
    """`{"studio": {"u1": {"words": "COME IN"}}}`. Each outer key is the column `group` of its rows."""

    group: str

    @property
    def key_columns(self) -> tuple[str, ...]:
        return self.group, self.key

    def outermost(self, scanner: Scanner) -> Iterator[Item]:
        for _ in scanner.entries("{}"):
            scanner.keep(group := scanner.key()[1])
            for item in super().outermost(scanner):
                yield item._replace(group=group)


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


def as_items(value: Any) -> list[Any] | None:
    """A lone object is a list of one, as converters from XML write it."""
    if isinstance(value, dict) and value:
        return [value]
    return value if isinstance(value, list) else None


def chains_of(
    item: Any, keys: Sequence[str], items_of: Callable[[Any], list[Any] | None] = as_items
) -> Iterator[Chain]:
    """One for each innermost item. An item that has none inside it ends its chain."""
    inner = items_of(item.get(keys[0])) if keys and isinstance(item, dict) else None
    if inner:
        yield from ([item, *chain] for each in inner for chain in chains_of(each, keys[1:], items_of))
    else:
        yield [item]


def _nested(chains: Iterable[tuple[Chain, Chain]], keys: Sequence[str]) -> Iterator[Any]:
    """The reverse of `chains_of`, for pairs of an old chain and its new one."""
    for (_, item), group in groupby(chains, lambda pair: (id(pair[0][0]), pair[1][0])):
        inner = [(old[1:], new[1:]) for old, new in group]
        if inner[0][0]:
            items = list(_nested(inner, keys[1:]))
            is_lone = isinstance(item[keys[0]], dict) and len(items) == 1
            yield {**item, keys[0]: items[0] if is_lone else items}
        else:
            yield from [item] * len(inner)
