"""A copy of markup in which only the elements of edited rows differ.

One pass finds where those elements lie, in the text as UTF-8, and a second writes all around them.
"""

from __future__ import annotations

import html
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from loaders.formats.rows import Edits
from loaders.formats.segments import Collector, feed_sgml, feed_xml
from loaders.io.files import File
from loaders.io.rewriting import write_like
from loaders.io.text import text_blocks, text_form

_TAG = re.compile(rb"""<(?:=\s*"[^"<]*"|=\s*'[^'<]*'|[^>])*+>""")
_ATTRIBUTE = re.compile(rb"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")


class Patch(NamedTuple):
    """The element whose two tags begin at `start` and `end` gets this content and these attributes.

    With neither, it is removed.
    """

    start: int
    end: int
    content: str | None = None
    attributes: tuple[tuple[str, str], ...] = ()


def copy_markup(source: File, encoding: str | None, target: Path, edits: Edits, *, sgml: bool) -> None:
    """`edits` go by language. A file of one side has the one key "". A corrected segment loses its tags."""
    finder = _Finder(source.name, edits)
    blocks = text_blocks(source, encoding)
    deque(finder.units(finder.by_bytes(blocks), feed_sgml) if sgml else finder.units(blocks, feed_xml), 0)
    write_patched(source, encoding, target, finder.patches)


def write_patched(source: File, encoding: str | None, target: Path, patches: Iterable[Patch]) -> None:
    codec = text_form(source, encoding).codec
    pieces = _patched(map(str.encode, text_blocks(source, encoding)), sorted(patches))
    # A character that the encoding lacks is written as a reference.
    write_like(
        source,
        encoding,
        target,
        (p.decode().encode(codec, "xmlcharrefreplace").decode(codec) for p in pieces),
    )


class _Finder(Collector):
    """Numbers the units as reading does, and turns their edits into patches."""

    def __init__(self, name: str, edits: Edits) -> None:
        super().__init__(name)
        self.patches: list[Patch] = []
        self._edits, self._number, self._starts = edits, 0, dict[str, int]()
        #: The language and the place of each segment of the open units.
        self._segments: defaultdict[str | None, list[tuple[str, Patch]]] = defaultdict(list)
        self._lines = array("q")

    def by_bytes(self, blocks: Iterable[str]) -> Iterator[str]:
        """A character for each byte, since HTML's parser gives positions as lines and characters."""
        self._lines.append(offset := 0)
        for block in map(str.encode, blocks):
            self._lines.extend(offset + found.end() for found in re.finditer(b"\n", block))
            offset += len(block)
            yield block.decode("latin-1")

    def start(self, tag: str, attributes: Mapping[str, str | None]) -> None:
        if tag in ("seg", "tu"):
            self._starts[tag] = self._position()
        super().start(tag, attributes)

    def end(self, tag: str) -> None:
        if tag == "seg" and self._text is not None:
            unit = self._id * self._by_id if self._language else None
            self._segments[unit].append((self._language, Patch(self._starts[tag], self._position())))
        units, done = list(self._open) if tag in ("tu", "doc") else [None], len(self._done)
        super().end(tag)
        if len(self._done) > done:
            for unit in units:
                self._patch(self._segments[unit], tag)
            self._segments.clear()

    def _patch(self, segments: list[tuple[str, Patch]], tag: str) -> None:
        self._number += 1
        if (texts := self._edits.get(self._number, {})) is not None:
            firsts = dict(reversed(segments)) | {"": segments[0][1]}
            self.patches += (firsts[key]._replace(content=text) for key, text in texts.items())
        elif tag == "tu":
            self.patches.append(Patch(self._starts[tag], self._position()))
        else:
            self.patches += (place for _, place in segments)

    def _position(self) -> int:
        if not self._lines:
            return int(self.parser.CurrentByteIndex)
        line, column = self.parser.getpos()
        return int(self._lines[line - 1] + column)


def _patched(blocks: Iterator[bytes], patches: Iterable[Patch]) -> Iterator[bytes]:
    """`held` begins at `offset` in the text, and is written up to `done`."""
    held, offset, done = b"", 0, 0
    for start, end, content, attributes in patches:
        while held.find(b">", end - offset) < 0 and (block := next(blocks, None)) is not None:
            # All before the last tag that ends ahead of the element can go.
            cut = max(done, held.rfind(b">", 0, start - offset) + 1)
            yield held[done:cut]
            held, offset, done = held[cut:] + block, offset + cut, 0
        start, end = start - offset, end - offset
        tag = next(_TAG.finditer(held, start))[0]
        is_empty = tag.endswith(b"/>")
        stop = start + len(tag) if is_empty else held.index(b">", end) + 1
        if content is None and attributes:
            yield held[done:start] + _with_attributes(tag, attributes)
            stop = start + len(tag)
        elif content is None:
            yield re.sub(rb"\r?\n[ \t]*\Z", b"", held[done:start])
        else:
            tag, name = _with_attributes(tag, attributes), re.split(rb"[\s/]", tag[1:])[0]
            opening, closing = (tag[:-2] + b">", b"</%s>" % name) if is_empty else (tag, held[end:stop])
            escaped = html.escape(content, quote=False).replace("\r", "&#13;")
            yield held[done:start] + opening + escaped.encode() + closing
        done = stop
    yield held[done:]
    yield from blocks


def _with_attributes(tag: bytes, attributes: Iterable[tuple[str, str]]) -> bytes:
    """One that the tag lacks, since a DTD gave its value, is added."""
    for name, value in attributes:
        spelled = quoteattr(value).encode()
        if own := next((found for found in _ATTRIBUTE.finditer(tag) if found[1] == name.encode()), None):
            tag = tag[: own.start(2)] + spelled + tag[own.end(2) :]
        else:
            at = len(tag.removesuffix(b">").removesuffix(b"/"))
            tag = b"%s %s=%s%s" % (tag[:at], name.encode(), spelled, tag[at:])
    return tag
