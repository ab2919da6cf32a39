"""Translations in markup: TMX, and the `<seg>` files of IWSLT and WMT. Rows are numbered in their order."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import Texts
from loaders.formats.markup_copy import copy_markup
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import (
    SAMPLE_ROWS,
    Corrections,
    Edits,
    Namer,
    RejectedFile,
    Rows,
    Table,
    Targets,
    refusing,
    require_columns,
)
from loaders.formats.segments import Collector, Unit, feed_sgml, feed_xml
from loaders.io.text import head, text_blocks

_CHUNK_ROWS = 20_000
_NOT_IN_SEGMENT = re.compile("[\0-\x08\n-\x1f\ud800-\udfff\ufffe\uffff]")


class Units(NamedTuple):
    name: str
    first_row: int
    units: list[Unit]
    size: int


class Markup(Table):
    """The first two columns are the source and the target."""

    @abstractmethod
    def units(self, name: Namer) -> Iterator[Unit]: ...

    def sample(self) -> dict[str, list[Any]]:
        units = list(islice(self.units(lambda path: path.name), SAMPLE_ROWS))
        return {key: [unit.get(key, "") for unit in units] for each in units for key in each}

    def chunks(self, name: Namer) -> Iterator[Units]:
        units, first_row = self.units(name), 1
        while some := list(islice(units, _CHUNK_ROWS)):
            yield Units(name(self.path), first_row, some, sum(len(text) for u in some for text in u.values()))
            first_row += len(some)

    def parse(self, chunk: Units) -> Rows:
        texts = pa.array(["\t".join(unit.values()) for unit in chunk.units], TEXT)
        rows = Rows(chunk.name, np.arange(len(texts)) + chunk.first_row, texts)
        keys = {n: str(each.column) for n, each in self.select.items()} if self.select else None
        keys = keys or {key: key for unit in chunk.units for key in unit}
        rows.columns = {n: pa.array([u.get(key, "") for u in chunk.units], TEXT) for n, key in keys.items()}
        return rows

    def numbers(self, chunk: Units) -> range:
        return range(chunk.first_row, chunk.first_row + len(chunk.units))

    def texts(self, chunk: Units, numbers: Iterable[int]) -> dict[int, Texts]:
        units = {number: chunk.units[number - chunk.first_row] for number in numbers}
        return {n: {name: unit[key] for name, key in self._keys(unit).items()} for n, unit in units.items()}

    def corrected(self, chunk: Units, corrections: Corrections) -> Units:
        units = list(chunk.units)
        for number, texts in corrections.items():
            keys = self._keys(unit := units[number - chunk.first_row])
            with refusing(chunk.name, number):
                require_columns(texts, keys)
                if found := _NOT_IN_SEGMENT.search("".join(texts.values())):
                    raise ValueError(
                        f"A segment cannot hold a line break or control character: U+{ord(found[0]):04X}."
                    )
            units[number - chunk.first_row] = unit | {keys[n]: text.strip() for n, text in texts.items()}
        return chunk._replace(units=units)

    def _keys(self, unit: Unit) -> dict[str, str]:
        """The unit's key for each column that it has."""
        wanted = {name: str(each.column) for name, each in (self.select or {}).items()}
        return {name: key for name, key in (wanted or {key: key for key in unit}).items() if key in unit}


class Xml(Markup):
    """A column for each language, from one file.

    In TMX the header's `srclang` comes first. In WMT's `<src>` and `<ref>`, the first reference counts.
    """

    @classmethod
    def recognise(cls, path: Path, options: ColumnOptions, named: bool) -> Self | None:
        found = re.search(r"<tmx[\s>]|<src\s.*<seg[\s>]", _start(path, options.encoding))
        return cls(path, options.encoding) if found else None

    def units(self, name: Namer) -> Iterator[Unit]:
        return Collector(name(self.path)).units(_blocks(self.path, name, self.encoding), feed_xml)

    def copy(self, name: Namer, edits: Edits, targets: Targets) -> None:
        keys = {column: str(each.column) for column, each in (self.select or {}).items()}
        own = {n: texts and {keys.get(c, c): text for c, text in texts.items()} for n, texts in edits.items()}
        copy_markup(self.path, _encoding(self.path, self.encoding), targets(self.path), own, sgml=False)


@dataclass(frozen=True, kw_only=True)
class Segments(Markup):
    """A file for each side. WMT's are SGML, with bare `&` and `<`, so HTML's parser reads them."""

    target: Path

    @property
    def column_files(self) -> Mapping[str, Path]:
        return {"target": self.target}

    def units(self, name: Namer) -> Iterator[Unit]:
        sides = (
            Collector(name(path)).units(_blocks(path, name, self.encoding), feed_sgml)
            for path in (self.path, self.target)
        )
        pairs = enumerate(zip_longest(*sides, fillvalue=Unit()), 1)
        for number, (source, target) in pairs:
            if source.keys() != target.keys():
                own, other = (
                    f"the id {key!r}" if (key := next(iter(u), None)) is not None else "none"
                    for u in (source, target)
                )
                cause = f"Segment {number:,} has {own} here, but {other} in {name(self.target)}."
                error = RejectedFile(
                    f"{cause} Fix the files.", name(self.path), number, "line-count-mismatch"
                )
                error.rows = max((last for last, _ in pairs), default=number)
                raise error
            yield dict(zip(("source", "target"), (*source.values(), *target.values()), strict=True))

    def copy(self, name: Namer, edits: Edits, targets: Targets) -> None:
        for side, path in (("source", self.path), ("target", self.target)):
            own = {n: t and {"": t[side]} for n, t in edits.items() if t is None or side in t}
            copy_markup(path, _encoding(path, self.encoding), targets(path), own, sgml=True)


def has_segments(path: Path, encoding: str | None) -> bool:
    """Whether the file is one side of `Segments`."""
    return re.search(r"<seg[\s>]", _start(path, encoding), re.IGNORECASE) is not None


def _start(path: Path, encoding: str | None) -> str:
    """The beginning of a file, if that is markup."""
    marked = "".join(head(path, encoding, 1024)).lstrip().startswith("<")
    return " ".join(head(path, encoding)) if marked else ""


def _blocks(path: Path, name: Namer, encoding: str | None) -> Iterator[str]:
    return text_blocks(path, name(path), _encoding(path, encoding))


def _encoding(path: Path, encoding: str | None) -> str | None:
    declared = re.match(r"""<\?xml[^>]*encoding=["']([\w-]+)""", _start(path, encoding))
    return encoding or (declared[1] if declared else None)
