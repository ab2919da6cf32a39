"""XML elements, and the objects that the same data would be in JSON."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from loaders.core import DataError
from loaders.formats.columns import is_prose
from loaders.formats.segments import feed_xml
from loaders.io.files import File
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import head, text_blocks, text_form

#: The key of an object's own words.
TEXT_KEY = "text"
#: All that XML counts as whitespace.
SPACE = " \t\r\n"
_DECLARED = re.compile(r"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    #: The tags from below the root down to this one, with / between them. The root's is empty.
    path: str
    attributes: dict[str, str]
    parent: Element | None
    line: int
    #: Where its two tags begin, in the text as UTF-8.
    start: int
    end: int = 0
    content: list[str | Element] = field(default_factory=list)
    has_words: bool = False

    @property
    def children(self) -> list[Element]:
        return [each for each in self.content if isinstance(each, Element)]

    def ancestors(self) -> Iterator[Element]:
        """From its parent up to the root."""
        element = self.parent
        while element:
            yield element
            element = element.parent


class Cell(str):
    """A value that knows where it stands: in an attribute, or else between the element's tags."""

    __slots__ = ("attribute", "element")
    element: Element
    attribute: str | None

    @classmethod
    def of(cls, text: str, element: Element, attribute: str | None = None) -> Cell:
        cell = cls(text)
        cell.element, cell.attribute = element, attribute
        return cell


class Record(dict[str, Any]):
    """The object of an element."""

    __slots__ = ("element",)
    element: Element


def xml_encoding(file: File, encoding: str | None) -> str | None:
    """The option, or else what the file declares."""
    declared = None if encoding else _DECLARED.match(" ".join(head(file, None, 1024)))
    # Without a BOM, the declaration would not be legible in these.
    if not declared or declared[1].lower().startswith(("utf-8", "utf-16", "utf-32")):
        return encoding
    try:
        text_form(file, declared[1])
    except ValueError:
        cause = f"The file declares the encoding {declared[1]}, which is unknown."
        raise DataError(cause, file.name, 1, "bad-encoding") from None
    return declared[1]


class ElementReader:
    """Gives the elements at one path whole. Of all others, only those around them are held."""

    def __init__(self, name: str, path: str) -> None:
        self.name, self._path = name, path
        self.parser: Any = None
        #: By path, the first line and the size of the prose outside those elements.
        self.outside: dict[str, tuple[int, int]] = {}
        #: The size of the text and the attributes inside them.
        self.inside = 0
        self._open: Element | None = None
        self._row: Element | None = None
        self._done: list[Element] = []
        self._held = 0

    def elements(self, file: File, encoding: str | None, sample: bool) -> Iterator[Element]:
        feed, is_blank = feed_xml(self), True
        for block in text_blocks(file, xml_encoding(file, encoding), sample):
            self._held += len(block)
            is_blank = is_blank and not block.strip()
            try:
                feed(block, False)
            finally:
                # A sample may end before a fault that lies in the same block.
                done, self._done = self._done, []
                yield from done
            if self._held > MAX_LINE_BYTES:
                cause = f"No row ends within the limit of {size_text(MAX_LINE_BYTES)}."
                raise DataError(cause, self.name, self._open.line if self._open else None, "too-large")
        if not is_blank:
            feed("", True)
        yield from self._done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent, parser = self._open, self.parser
        path = "" if parent is None else f"{parent.path}/{tag}" if parent.path else tag
        own = without_namespaces(attributes)
        self._open = Element(tag, path, own, parent, parser.CurrentLineNumber, parser.CurrentByteIndex)
        if self._row and parent:
            parent.content.append(self._open)
        elif path == self._path:
            self._row = self._open
        if self._row:
            self.inside += sum(map(len, own.values()))
        elif parent and not self._path.startswith(f"{path}/"):
            for value in own.values():
                self._pass_over(path, value)

    def text(self, text: str) -> None:
        if (element := self._open) is None:
            return
        if not self._row:
            self._pass_over(element.path, text)
            return
        if element.content and isinstance(last := element.content[-1], str):
            element.content[-1] = last + text
        else:
            element.content.append(text)
        if words := text.strip():
            element.has_words = True
            self.inside += len(words)

    def end(self, tag: str) -> None:
        element = self._open
        assert element is not None
        element.end, self._open = self.parser.CurrentByteIndex, element.parent
        if element is self._row:
            self._done.append(element)
            self._row = None
        if not self._row:
            self._held = 0

    def _pass_over(self, path: str, text: str) -> None:
        if is_prose(text):
            line, size = self.outside.get(path, (self.parser.CurrentLineNumber, 0))
            self.outside[path] = line, size + len(text.strip())


def without_namespaces(attributes: dict[str, str]) -> dict[str, str]:
    """Their declarations are no data. Prefixes stay in the names."""
    return {name: value for name, value in attributes.items() if name.partition(":")[0] != "xmlns"}


@dataclass(frozen=True)
class Shape:
    """By path, the elements that have the same keys in all rows, whatever one row's own content suggests."""

    #: Those that hold words, also where all of them lie in inline elements.
    texts: Collection[str]
    #: Those that are objects, also where they have neither attributes nor children.
    objects: Collection[str]
    #: The children of `texts` that are keys too. All others are inline, and give only their words.
    keys: Collection[str]

    def is_text(self, element: Element) -> bool:
        return element.has_words or element.path in self.texts

    def record(self, element: Element, around: Iterable[Element] = ()) -> Record:
        """The attributes of the elements `around` it are keys too, as `section.name`."""
        pairs = [
            (f"{outer.tag}.{name}", Cell.of(value, outer, name))
            for outer in around
            for name, value in outer.attributes.items()
        ]
        groups: dict[str, list[Any]] = {}
        for key, value in (*pairs, *self._members(element)):
            groups.setdefault(key, []).append(value)
        if self.is_text(element):
            groups[f"#{TEXT_KEY}" if TEXT_KEY in groups else TEXT_KEY] = [Cell.of(words(element), element)]
        record = Record({key: _one_value(values) for key, values in groups.items()})
        record.element = element
        return record

    def _members(self, element: Element) -> Iterator[tuple[str, Any]]:
        """A text that is no object has its own keys beside it, as `title.lang`."""
        children = element.children
        if element.path in self.texts:
            children = [child for child in children if child.path in self.keys]
        tags = {child.tag for child in children}
        for name, value in element.attributes.items():
            yield f"@{name}" if name in tags else name, Cell.of(value, element, name)
        for child in children:
            has_members = bool(child.attributes or child.children)
            if child.path in self.objects or (has_members and not self.is_text(child)):
                yield child.tag, self.record(child)
                continue
            yield child.tag, Cell.of(words(child), child)
            if has_members:
                yield from ((f"{child.tag}.{key}", value) for key, value in self._members(child))


def _one_value(values: list[Any]) -> Any:
    """What repeats is a list. Among objects, a text is one too."""
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, str) for value in values):
        return values
    return [{TEXT_KEY: value} if isinstance(value, str) else value for value in values]


def words(element: Element) -> str:
    """All its text in order, trimmed. Whitespace beside an inline tag is one space.

    An empty element such as <br/> parts words, and so do two elements with nothing between them.
    """
    pieces: list[str] = []
    is_apart = False
    for piece in _pieces(element):
        if own := piece.strip(SPACE):
            if pieces and (is_apart or piece[0] in SPACE):
                pieces.append(" ")
            pieces.append(own)
        is_apart = piece[-1] in SPACE
    return "".join(pieces)


def _pieces(element: Element) -> Iterator[str]:
    follows_element = False
    for part in element.content:
        if isinstance(part, str):
            yield part
        else:
            if follows_element or not part.content:
                yield " "
            yield from _pieces(part)
        follows_element = not isinstance(part, str)
