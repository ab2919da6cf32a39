"""A sample of XML: which elements it has, where they repeat, and how much they hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

from loaders.core import DataError
from loaders.formats.columns import is_prose
from loaders.formats.elements import without_namespaces, xml_encoding
from loaders.formats.segments import feed_xml
from loaders.io.files import File, StoredFile
from loaders.io.text import text_blocks

_JUDGED_CHARACTERS = 2_000_000
_SELDOM = 10
_HELD_OUTLINES = 256


@dataclass
class Tally:
    """Of the elements at one path."""

    count: int = 0
    #: How many follow one of their tag in the same parent, and how many begin on the line of the one before.
    repeats: int = 0
    on_one_line: int = 0
    #: How many have words of their own, how many have children, and how many stand between words.
    worded: int = 0
    branching: int = 0
    inline: int = 0
    #: The characters of their own words. `size` and `prose` also count attributes, and the elements inside.
    words: int = 0
    size: int = 0
    prose: int = 0
    attributes: Counter[str] = field(default_factory=Counter)


@dataclass
class XmlOutline:
    root: str = ""
    #: By `Element.path`, in the order of the file.
    tallies: dict[str, Tally] = field(default_factory=dict)
    #: What ended the sample early.
    fault: DataError | None = None

    def children(self, path: str) -> list[str]:
        return [each for each in self.tallies if each and each.rpartition("/")[0] == path]

    def tag(self, path: str) -> str:
        return path.rpartition("/")[2] or self.root

    def is_text(self, path: str) -> bool:
        """Whether these elements hold words, other than a stray few among their children."""
        tally = self.tallies[path]
        return tally.worded > 0 and _SELDOM * tally.worded >= tally.branching

    def is_inline(self, path: str) -> bool:
        """Whether it marks up a text, unlike a label that stands before or after that in most rows."""
        parent, tally = path.rpartition("/")[0], self.tallies[path]
        return self.is_text(parent) and (tally.inline > 0 or 2 * tally.count < self.tallies[parent].count)

    def keys(self, path: str) -> list[str]:
        return [*self.tallies[path].attributes, *map(self.tag, self.children(path))]

    def dotted(self, path: str) -> str:
        """From the root on, as the option `rows` spells it."""
        return ".".join([self.root, *filter(None, path.split("/"))])


def lineage(path: str) -> Iterator[str]:
    """The path, and those around it up to the root's."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def xml_outline(files: Iterable[File], encoding: str | None, whole: bool = False) -> XmlOutline:
    """Of the files' beginnings, taken together. The root has the name that most give it."""
    parts = [_outline(StoredFile(file.path, file.name), file.version, encoding, whole) for file in files]
    merged = XmlOutline(Counter(part.root for part in parts).most_common(1)[0][0], fault=parts[0].fault)
    for part in parts:
        for path, tally in part.tallies.items():
            total = merged.tallies.setdefault(path, Tally())
            for name in (each.name for each in fields(Tally)):
                setattr(total, name, getattr(total, name) + getattr(tally, name))
    return merged


@lru_cache(_HELD_OUTLINES)  # Each offer of a question is tried on the same files.
def _outline(file: File, version: str, encoding: str | None, whole: bool) -> XmlOutline:
    counter = _Counter(file.name)
    feed, size = feed_xml(counter), 0
    try:
        for block in text_blocks(file, xml_encoding(file, encoding), sample=not whole):
            if size >= _JUDGED_CHARACTERS and not whole:
                break
            feed(block, False)
            size += len(block)
        else:
            feed("", True)
    except DataError as error:
        counter.outline.fault = error.with_traceback(None)
    tallies = counter.outline.tallies
    # A parent comes before its children.
    for path in filter(None, reversed(tallies)):
        parent = tallies[path.rpartition("/")[0]]
        parent.size += tallies[path].size
        parent.prose += tallies[path].prose
    return counter.outline


@dataclass
class _Open:
    """An element that has not ended."""

    path: str
    tally: Tally
    tags: set[str] = field(default_factory=set)
    has_words: bool = False
    #: Those of its children since its latest words.
    after_words: list[Tally] = field(default_factory=list)


class _Counter:
    """Tallies a parser's events."""

    def __init__(self, name: str) -> None:
        self.name, self.outline = name, XmlOutline()
        self.parser: Any = None
        self._open: list[_Open] = []
        self._lines: dict[str, int] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else None
        path = "" if parent is None else f"{parent.path}/{tag}" if parent.path else tag
        if (tally := self.outline.tallies.get(path)) is None:
            tally = self.outline.tallies[path] = Tally()
        tally.count += 1
        if parent is None:
            self.outline.root = tag
        else:
            tally.repeats += tag in parent.tags
            parent.tags.add(tag)
            if parent.has_words:
                parent.after_words.append(tally)
        tally.on_one_line += self._lines.get(path) == self.parser.CurrentLineNumber
        for name, value in without_namespaces(attributes).items():
            tally.attributes[name] += 1
            self._weigh(tally, value)
        self._lines[path] = self.parser.CurrentLineNumber
        self._open.append(_Open(path, tally))

    def text(self, text: str) -> None:
        if words := text.strip():
            element = self._open[-1]
            element.tally.words += len(words)
            self._weigh(element.tally, words)
            for child in element.after_words:
                child.inline += 1
            element.has_words, element.after_words = True, []

    def end(self, tag: str) -> None:
        element = self._open.pop()
        element.tally.worded += element.has_words
        element.tally.branching += bool(element.tags)

    def _weigh(self, tally: Tally, text: str) -> None:
        tally.size += len(text)
        if is_prose(text):
            tally.prose += len(text)
