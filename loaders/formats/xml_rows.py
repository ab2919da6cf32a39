"""XML with one repeated element for a row. Each is given as a line of JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from loaders.core import DataError
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.phrases import option
from loaders.formats.elements import SPACE, Cell, Element, ElementReader, Shape, xml_encoding
from loaders.formats.json_array import with_plain_breaks
from loaders.formats.json_document import JsonNested, chains_of
from loaders.formats.json_object import JsonObject
from loaders.formats.markup_copy import Patch, write_patched
from loaders.formats.rows import Corrections, Edits, Targets, refusing
from loaders.io import text as io_text
from loaders.io.limits import max_inflated_bytes, size_text
from loaders.io.text import TextChunk

#: Prose outside the rows could be data if they are no more than so many times as large.
OUTWEIGHED = 10
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EDIT_THE_FILE = "Exclude the row, or edit the file."


class XmlRow(NamedTuple):
    element: Element
    columns: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class XmlRows(JsonNested):
    """`path` begins with the tag of `element`, and may lead on to elements inside it, as it does in JSON."""

    #: The outermost element of a row, as `Element.path` has it.
    element: str
    #: As in `Shape`.
    texts_at: tuple[str, ...] = ()
    objects_at: tuple[str, ...] = ()
    keys_at: tuple[str, ...] = ()
    #: The elements outside the rows that are known not to be read, with all that they hold.
    beside: tuple[str, ...] = ()
    #: Whether the user chose the element. Otherwise reading stops at further data outside the rows.
    chosen: bool = False
    #: Whether a row has the number of its first line. Where rows share lines, they are counted.
    by_line: bool = False

    is_derived = True

    @property
    def under(self) -> str | None:
        return None

    def rows(self, sample: bool) -> Iterator[XmlRow | None]:
        """None stands for an element that has none of the inner ones which are the rows."""
        reader, shape, found = ElementReader(self.file.name, self.element), self._shape(), False
        for element in reader.elements(self.file, self.encoding, sample):
            found = True
            record = shape.record(element, reversed(list(element.ancestors())[:-1]))
            for name in self.key_columns:
                record.setdefault(name, PurePosixPath(self.file.name).parent.name)
            for chain in chains_of(record, self.path[1:], lone_items):
                yield XmlRow(chain[-1].element, self._row(chain)) if len(chain) == len(self.path) else None
        if not sample:
            self._refuse_other_data(reader, found)

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        """Texts are trimmed, as reading them from a copy would."""
        if found := _NOT_IN_XML.search("".join(texts.values())):
            raise ValueError(f"XML cannot hold the character U+{ord(found[0]):04X}.")
        return super().write_row(row, {name: text.strip(SPACE) for name, text in texts.items()}, quoted)

    def refuse_loss(self, chunk: Any, corrections: Corrections) -> None:
        self._patches(corrections)

    def copy(self, edits: Edits, targets: Targets) -> None:
        encoding = xml_encoding(self.file, self.encoding)
        write_patched(self.file, encoding, targets(self.file), self._patches(edits))

    def _shape(self) -> Shape:
        steps = range(1, len(self.path) + 1)
        inner = ["/".join([self.element, *self.path[1:at]]).lstrip("/") for at in steps]
        return Shape(set(self.texts_at), {*self.objects_at, *inner}, {*self.keys_at, *inner})

    def _numbered(self, sample: bool) -> Iterator[tuple[int, XmlRow | None]]:
        """No two rows have the same number, even where they begin on one line."""
        number = 0
        for row in self.rows(sample):
            if row:
                number = max(number + 1, row.element.line if self.by_line else 0)
            yield number, row

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        data, numbers, empty = bytearray(), list[int](), 0
        total, limit = 0, max_inflated_bytes(self.file.size)

        def chunk() -> TextChunk:
            own = numbers if self.by_line else None
            return TextChunk(
                self.file, numbers[0], len(data), None, bytes(data), numbers=own, empty_lists=empty
            )

        try:
            for number, row in self._numbered(sample):
                if row is None:
                    empty += 1
                    continue
                if len(data) >= (size or io_text.CHUNK_BYTES):
                    yield chunk()
                    data, numbers, empty = bytearray(), [], 0
                line = json.dumps(row.columns, ensure_ascii=False).encode() + b"\n"
                # Each row repeats the elements around it, so the rows can be far larger than the file.
                if (total := total + len(line)) > limit:
                    cause = f"Its rows come to over {size_text(limit)}, the limit for a file of its size."
                    raise DataError(cause, self.file.name, code="too-large")
                data += line
                numbers.append(number)
        except DataError:
            if not (sample and numbers):
                raise
        if numbers:
            yield chunk()

    def _refuse_other_data(self, reader: ElementReader, has_rows: bool) -> None:
        """For what the beginning of the file did not show."""
        others = {
            path: place
            for path, place in reader.outside.items()
            if not any(f"{path}/".startswith(f"{known}/") for known in self.beside)
        }
        if not others or (self.chosen and has_rows):
            return
        size = sum(own for _, own in others.values())
        if OUTWEIGHED * size >= reader.inside or any(self.path[0] in path.split("/") for path in others):
            path = max(others, key=lambda each: others[each][1])
            name = path.replace("/", ".") or "the root element"
            cause = f"The text in {name} lies outside the rows, which are the elements {self.path[0]}. "
            if has_rows:
                cause += "Name the element that is a row in " + option("rows") + "."
            else:
                cause += "This file has none."
            raise DataError(cause, self.file.name, others[path][0], "malformed-row")

    def _patches(self, edits: Edits) -> list[Patch]:
        patches, left, shape = list[Patch](), set(edits), self._shape()
        for number, row in self._numbered(False):
            if row and number in left:
                left.remove(number)
                with refusing(self.file.name, number):
                    patches += self._row_patches(row, edits[number], shape)
                if not left:
                    break
        if left:
            raise DataError("No row begins here.", self.file.name, min(left), "unwritable")
        return patches

    def _row_patches(self, row: XmlRow, texts: Texts | None, shape: Shape) -> list[Patch]:
        if texts is None:
            if row.element.content and self._is_inline(row.element, shape):
                raise ValueError("This row is a part of the text around it. Edit the file instead.")
            return [Patch(row.element.start, row.element.end)]
        if WHOLE_ROW in texts:
            raise ValueError(f"Only the columns of a row in XML can be corrected. {_EDIT_THE_FILE}")
        old = json.dumps(row.columns, ensure_ascii=False)
        new = json.loads(self.write_row(old, with_plain_breaks(texts), False))
        patches: dict[Element, Patch] = {}
        for cell, text in _changed_cells(row.columns, new):
            element = cell.element
            if row.element not in (element, *element.ancestors()):
                raise ValueError(f"This column is of the {element.tag} around the row. {_EDIT_THE_FILE}")
            patch = patches.get(element, Patch(element.start, element.end))
            if cell.attribute:
                patches[element] = patch._replace(attributes=(*patch.attributes, (cell.attribute, text)))
            elif element.children or self._is_inline(element, shape):
                raise ValueError(f"A correction would lose the inline tags of this text. {_EDIT_THE_FILE}")
            else:
                patches[element] = patch._replace(content=text)
        return list(patches.values())

    def _is_inline(self, element: Element, shape: Shape) -> bool:
        """Whether its words are also those of an element around it that is read."""
        return any(
            len(outer.path) >= len(self.element) and shape.is_text(outer) for outer in element.ancestors()
        )


@dataclass(frozen=True, kw_only=True)
class XmlFile(JsonObject, XmlRows):
    """One of many files, so that a fault costs only this one. Its root may be its one row."""

    @property
    def under(self) -> str | None:
        return None

    @property
    def is_one_row(self) -> bool:
        return not self.element and len(self.path) == 1


def lone_items(value: Any) -> list[Any] | None:
    """An element that stands once is a list of one, even if it is empty."""
    return [value] if isinstance(value, dict) else value if isinstance(value, list) else None


def _changed_cells(old: Any, new: Any) -> Iterator[tuple[Cell, str]]:
    if old == new:
        return
    if isinstance(old, Cell) and isinstance(new, str):
        yield old, new
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _changed_cells(*pair)
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _changed_cells(old[key], new[key])
    else:
        raise ValueError(f"A correction cannot add or remove an element or an attribute. {_EDIT_THE_FILE}")
