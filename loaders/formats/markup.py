"""Translations in markup: TMX, and the `<seg>` files of IWSLT and WMT. Rows are numbered in their order.

No parser here fetches anything, and a file that declares an entity is refused.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Self
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.finding import Texts
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import (
    SAMPLE_ROWS,
    Corrections,
    Namer,
    RejectedFile,
    Rows,
    Table,
    refusing,
    require_columns,
)
from loaders.io.foreign import unsupported
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text
from loaders.io.text import head, text_blocks

#: A row's texts, by language or side.
Unit = dict[str, str]

_CHUNK_ROWS = 20_000
# In TMX these hold the original document's formatting codes.
_CODES = {"bpt", "ept", "ph", "it", "ut"}
_NOT_IN_SEGMENT = re.compile("[\0-\x08\n-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = "XML that declares entities, which are never expanded. Write their text out"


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
        return _Collector(name(self.path)).units(_blocks(self.path, name, self.encoding), _feed_xml)


@dataclass(frozen=True, kw_only=True)
class Segments(Markup):
    """A file for each side. WMT's are SGML, with bare `&` and `<`, so HTML's parser reads them."""

    target: Path

    @property
    def column_files(self) -> Mapping[str, Path]:
        return {"target": self.target}

    def units(self, name: Namer) -> Iterator[Unit]:
        sides = (
            _Collector(name(path)).units(_blocks(path, name, self.encoding), _feed_sgml)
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


def has_segments(path: Path, encoding: str | None) -> bool:
    """Whether the file is one side of `Segments`."""
    return re.search(r"<seg[\s>]", _start(path, encoding), re.IGNORECASE) is not None


class _Collector:
    """Turns a parser's events into units. A segment outside `<tu>`, `<src>` and `<ref>` is one, by its id."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._done: list[Unit] = []
        self._open: dict[str, Unit] = {}
        self._source, self._language, self._id = "", "", ""
        self._text: list[str] | None = None
        self._in_code = self._size = 0
        self._by_id = False

    def units(self, blocks: Iterator[str], parser: Any) -> Iterator[Unit]:
        feed = parser(self)
        for block in blocks:
            self._size += len(block)
            feed(block, False)
            if self._size > MAX_LINE_BYTES:
                cause = f"No segment ends within the limit of {size_text(MAX_LINE_BYTES)}."
                raise DataError(cause, self.name, code="too-large")
            yield from self._done
            self._done = []
        feed("", True)
        if self._text is not None:
            raise DataError("The file is cut short inside a segment.", self.name, code="malformed-row")
        yield from self._done

    def start(self, tag: str, attributes: Mapping[str, str | None]) -> None:
        if tag == "seg":
            self._text, self._id = [], attributes.get("id") or ""
        elif self._text is not None:
            self._in_code += tag in _CODES
        elif tag == "header":
            self._source = (attributes.get("srclang") or "").lower()
        elif tag in ("tuv", "src", "ref"):
            self._language = (attributes.get("xml:lang") or attributes.get("lang") or tag).lower()
            self._by_id = tag != "tuv"
        elif tag == "hyp":
            self._language = tag

    def text(self, text: str) -> None:
        if self._text is not None and not self._in_code:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if tag == "seg" and self._text is not None:
            text, self._text, self._size = re.sub(r"\s*\n\s*", " ", "".join(self._text)).strip(), None, 0
            if not self._language:
                self._done.append({self._id: text})
            elif self._language != "hyp":
                self._open.setdefault(self._id * self._by_id, {}).setdefault(self._language, text)
        elif self._text is not None:
            self._in_code -= tag in _CODES and self._in_code > 0
        elif tag in ("tu", "doc"):
            units, self._open = self._open.values(), {}
            self._done += ({self._source: u[self._source]} | u if self._source in u else u for u in units)


def _feed_xml(collector: _Collector) -> Any:
    parser, depth = expat.ParserCreate("utf-8"), [0]

    def start(tag: str, attributes: dict[str, str]) -> None:
        depth[0] += 1
        if depth[0] > MAX_NESTING:
            cause = f"Elements are nested deeper than the limit of {MAX_NESTING} levels."
            raise DataError(cause, collector.name, parser.CurrentLineNumber, "too-large")
        collector.start(tag, attributes)

    def end(tag: str) -> None:
        depth[0] -= 1
        collector.end(tag)

    def refuse(*declaration: object) -> None:
        raise unsupported(_ENTITIES, collector.name)

    def feed(block: str, last: bool) -> None:
        try:
            parser.Parse(block, last)
        except expat.ExpatError as error:
            cause = f"The file is not well-formed XML: {expat.ErrorString(error.code)}."
            raise DataError(cause, collector.name, error.lineno, "malformed-row") from None

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = collector.text, True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    return feed


def _feed_sgml(collector: _Collector) -> Any:
    class Parser(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            collector.start(tag, dict(attrs))

        def handle_endtag(self, tag: str) -> None:
            collector.end(tag)

        def handle_data(self, data: str) -> None:
            collector.text(data)

        def unknown_decl(self, data: str) -> None:
            collector.text(data.removeprefix("CDATA["))

    def feed(block: str, last: bool) -> None:
        if "<!ENTITY" in block:
            raise unsupported(_ENTITIES, collector.name)
        parser.close() if last else parser.feed(block)

    parser = Parser()
    return feed


def _start(path: Path, encoding: str | None) -> str:
    """The beginning of a file, if that is markup."""
    marked = "".join(head(path, encoding, 1024)).lstrip().startswith("<")
    return " ".join(head(path, encoding)) if marked else ""


def _blocks(path: Path, name: Namer, encoding: str | None) -> Iterator[str]:
    declared = re.match(r"""<\?xml[^>]*encoding=["']([\w-]+)""", _start(path, encoding))
    return text_blocks(path, name(path), encoding or (declared[1] if declared else None))
