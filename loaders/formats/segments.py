"""Parsing markup into units of segments.

No parser here fetches anything, and a file that declares an entity is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from typing import Any, Protocol
from xml.parsers import expat

from loaders.core import DataError
from loaders.io.foreign import unsupported
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text

#: A row's texts, by language or side.
Unit = dict[str, str]

# In TMX these hold the original document's formatting codes.
_CODES = {"bpt", "ept", "ph", "it", "ut"}
_ENTITIES = "XML that declares entities, which are never expanded. Write their text out"


class Tagged(str):
    """The text of a segment that also holds inline tags."""

    __slots__ = ()


class Handler(Protocol):
    """Takes the events of `feed_xml`, which gives it its `parser`."""

    name: str
    parser: Any

    def start(self, tag: str, attributes: dict[str, str]) -> None: ...
    def text(self, text: str) -> None: ...
    def end(self, tag: str) -> None: ...


class Collector:
    """Turns a parser's events into units. A segment outside `<tu>`, `<src>` and `<ref>` is one, by its id."""

    def __init__(self, name: str) -> None:
        self.name = name
        #: The parser that is giving the events.
        self.parser: Any = None
        #: The header's `srclang`.
        self.source = ""
        self._done: list[Unit] = []
        self._open: dict[str, Unit] = {}
        self._language, self._id = "", ""
        self._text: list[str] | None = None
        self._in_code = self._size = 0
        self._by_id = self._has_tags = False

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
            self._text, self._id, self._has_tags = [], attributes.get("id") or "", False
        elif self._text is not None:
            self._has_tags = True
            self._in_code += tag in _CODES
        elif tag == "header":
            self.source = (attributes.get("srclang") or "").lower()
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
            text = Tagged(text) if self._has_tags else text
            if not self._language:
                self._done.append({self._id: text})
            elif self._language != "hyp":
                self._open.setdefault(self._id * self._by_id, {}).setdefault(self._language, text)
        elif self._text is not None:
            self._in_code -= tag in _CODES and self._in_code > 0
        elif tag in ("tu", "doc"):
            units, self._open = self._open.values(), {}
            self._done += ({self.source: u[self.source]} | u if self.source in u else u for u in units)


def feed_xml(collector: Handler) -> Any:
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

    collector.parser = parser
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = collector.text, True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    return feed


def feed_sgml(collector: Collector) -> Any:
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

    parser = collector.parser = Parser()
    return feed
