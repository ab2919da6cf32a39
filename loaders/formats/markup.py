"""Translations in markup: TMX, and the `<seg>` files of IWSLT and WMT. Rows are numbered in their order."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.finding import Texts
from loaders.formats.markup_copy import copy_markup
from loaders.formats.rows import (
    SAMPLE_ROWS,
    Corrections,
    Edits,
    RejectedFile,
    Rows,
    Table,
    Targets,
    refusing,
    require_columns,
)
from loaders.formats.segments import Collector, Tagged, Unit, feed_sgml, feed_xml
from loaders.io.files import File
from loaders.io.text import text_blocks

_CHUNK_ROWS = 20_000
_REGION = re.compile("[-_].*")
_NOT_IN_SEGMENT = re.compile("[\0-\x08\n-\x1f\ud800-\udfff\ufffe\uffff]")


class Units(NamedTuple):
    name: str
    first_row: int
    units: list[Unit]
    size: int


def _columns(units: Iterator[Unit]) -> dict[str, list[Any]]:
    first = list(islice(units, SAMPLE_ROWS))
    return {key: [unit.get(key, "") for unit in first] for each in first for key in each}


class Markup(Table):
    """The first two columns are the source and the target."""

    @abstractmethod
    def units(self) -> Iterator[Unit]: ...

    def sample(self) -> dict[str, list[Any]]:
        return _columns(self.units())

    def chunks(self) -> Iterator[Units]:
        units, first_row = self.units(), 1
        while some := list(islice(units, _CHUNK_ROWS)):
            yield Units(self.file.name, first_row, some, sum(len(text) for u in some for text in u.values()))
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

    def refuse_loss(self, chunk: Units, corrections: Corrections) -> None:
        for number, texts in self.texts(chunk, corrections).items():
            if any(isinstance(texts.get(name), Tagged) for name in corrections[number]):
                cause = (
                    "A correction would lose this segment's inline tags. Exclude the row, or edit the file."
                )
                raise DataError(cause, chunk.name, number, "unwritable")

    def _keys(self, unit: Unit) -> dict[str, str]:
        """The unit's key for each column that it has."""
        wanted = {name: str(each.column) for name, each in (self.select or {}).items()}
        return {name: key for name, key in (wanted or {key: key for key in unit}).items() if key in unit}


class Xml(Markup):
    """A column for each language, from one file.

    In TMX the header's `srclang` comes first, or English if that is `*all*`.
    In WMT's `<src>` and `<ref>`, the first reference counts.
    """

    def units(self) -> Iterator[Unit]:
        return Collector(self.file.name).units(text_blocks(self.file, self.encoding), feed_xml)

    def sample(self) -> dict[str, list[Any]]:
        """The source language comes first, also where the first unit lacks it or adds a region."""
        collector = Collector(self.file.name)
        columns = _columns(collector.units(text_blocks(self.file, self.encoding, sample=True), feed_xml))
        source = "en" if collector.source == "*all*" else collector.source
        language = _REGION.sub("", source)
        order = sorted(columns, key=lambda key: (key != source, _REGION.sub("", key) != language))
        return {key: columns[key] for key in order}

    def copy(self, edits: Edits, targets: Targets) -> None:
        keys = {column: str(each.column) for column, each in (self.select or {}).items()}
        own = {n: texts and {keys.get(c, c): text for c, text in texts.items()} for n, texts in edits.items()}
        copy_markup(self.file, self.encoding, targets(self.file), own, sgml=False)


@dataclass(frozen=True, kw_only=True)
class Segments(Markup):
    """A file for each side. WMT's are SGML, with bare `&` and `<`, so HTML's parser reads them."""

    target: File

    @property
    def column_files(self) -> Mapping[str, File]:
        return {"target": self.target}

    def units(self) -> Iterator[Unit]:
        sides = (
            Collector(file.name).units(text_blocks(file, self.encoding), feed_sgml)
            for file in (self.file, self.target)
        )
        pairs = enumerate(zip_longest(*sides, fillvalue=Unit()), 1)
        for number, (source, target) in pairs:
            if source.keys() != target.keys():
                own, other = (
                    f"the id {key!r}" if (key := next(iter(u), None)) is not None else "none"
                    for u in (source, target)
                )
                cause = f"Segment {number:,} has {own} here, but {other} in {self.target.name}."
                error = RejectedFile(f"{cause} Fix the files.", self.file.name, number, "line-count-mismatch")
                error.rows = max((last for last, _ in pairs), default=number)
                raise error
            yield dict(zip(("source", "target"), (*source.values(), *target.values()), strict=True))

    def copy(self, edits: Edits, targets: Targets) -> None:
        for side, file in (("source", self.file), ("target", self.target)):
            own = {n: t and {"": t[side]} for n, t in edits.items() if t is None or side in t}
            copy_markup(file, self.encoding, targets(file), own, sgml=True)
