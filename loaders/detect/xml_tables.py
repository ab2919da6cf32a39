"""Which element of XML is a row. From there on, it is judged as JSON is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from loaders.core import DataError, Question
from loaders.core.spelling import listed
from loaders.detect.samples import evenly, first_lines, sampled
from loaders.detect.splits import named_split
from loaders.detect.xml_outline import Tally, XmlOutline, lineage, xml_outline
from loaders.formats.rows import Format, Table
from loaders.formats.turn_rows import table_of
from loaders.formats.xml_rows import OUTWEIGHED, XmlRows
from loaders.io.access import plain_name
from loaders.io.files import File
from loaders.io.shards import MANY

Xml = TypeVar("Xml", bound=XmlRows)

#: The roots of pages, drawings, schemas and settings.
_NO_DATA = frozenset(
    [
        "html",
        "svg",
        "schema",
        "stylesheet",
        "project",
        "configuration",
        "settings",
        "resources",
        "manifest",
        "plist",
    ]
)
_SPEAKERS = frozenset(["role", "from", "speaker", "who", "sender"])
_JUDGED_FILES, _NAMED, _OFFERS = 30, 6, 4


def _file_outline(path: Path, encoding: str | None) -> XmlOutline | None:
    """None unless the file is XML. Text may begin with <s> or <unk>, so a broken one must say that it is."""
    start = "".join(first_lines(path, encoding, 1024)).lstrip()
    if not start.startswith("<"):
        return None
    outline = xml_outline([sampled(path)], encoding)
    is_declared = start.startswith("<?xml") or plain_name(path).lower().endswith(".xml")
    return outline if is_declared or not outline.fault else None


def root_of(path: Path, encoding: str | None) -> str:
    """The tag of the file's root. Empty unless it is XML that could hold data."""
    outline = _file_outline(path, encoding)
    return outline.root if outline and outline.root.rpartition(":")[2].lower() not in _NO_DATA else ""


def xml_fault(path: Path, encoding: str | None) -> DataError | None:
    """What is wrong with the beginning of a file of XML."""
    outline = _file_outline(path, encoding)
    return outline.fault if outline and outline.root.lower() != "html" else None


def outline_of(files: Sequence[File], encoding: str | None, whole: bool = False) -> XmlOutline:
    return xml_outline(evenly(files, _JUDGED_FILES), encoding, whole)


def xml_table(path: Path, encoding: str | None, named: bool, rows: str | None = None) -> XmlRows | None:
    """Unless the user has `named` it, the file must be named as a split, or be many rows with text.

    If they have, and no element repeats, its root is its one row.
    """
    if not (outline := _file_outline(path, encoding)) or not outline.root:
        return None
    file, element = sampled(path), row_element(outline)
    if rows and (chosen := _chosen([file], encoding, rows)):
        return XmlRows(file, encoding, **chosen)
    if not root_of(path, encoding) or (element is None and (outline.fault or not named)):
        return None
    if element is None or named or named_split(path.name) or looks_like_data(outline.tallies[element]):
        return XmlRows(file, encoding, **manner_of(outline, element or ""))
    return None


def looks_like_data(rows: Tally, files: int = 1) -> bool:
    """Whether there are many, and much of them is prose."""
    return max(rows.count, files) >= MANY and OUTWEIGHED * rows.prose >= rows.size > 0


def row_element(outline: XmlOutline, inside: str = "") -> str | None:
    """The outermost element that repeats, on the way to where most of the file is. None if there is none."""
    tallies, path = outline.tallies, inside
    while children := outline.children(path):
        if tallies[path].words > max(tallies[child].size for child in children):
            return None  # They are inline.
        path = max(children, key=lambda child: tallies[child].size)
        if tallies[path].repeats:
            inner = row_element(outline, path)
            return inner if inner and _only_groups(outline, path, inner) else path
    return None


def _only_groups(outline: XmlOutline, outer: str, inner: str) -> bool:
    """Whether `outer` holds nothing but the `inner` elements, which are records with text, and no turns."""
    tally, keys = outline.tallies[inner], {key.lower() for key in outline.keys(inner)}
    between = [path for path in lineage(inner) if len(outer) <= len(path) < len(inner)]
    return (
        all(len(outline.children(path)) == 1 and not outline.tallies[path].words for path in between)
        and outline.tallies[outer].prose == tally.prose > 0
        and bool(outline.children(inner))
        and not tally.words
        and _SPEAKERS.isdisjoint(keys)
    )


def manner_of(outline: XmlOutline, element: str, last: str | None = None) -> dict[str, Any]:
    """The fields of `XmlRows`. With `last`, the rows are those elements inside `element`."""
    last = element if last is None else last
    inner = tuple(filter(None, last.removeprefix(element).split("/")))
    own = {path: tally for path, tally in outline.tallies.items() if element in lineage(path)}
    texts = list(filter(outline.is_text, own))
    keys = [*outline.keys(last), *(["text"] if own[last].words else [])]
    return {
        "element": element,
        "path": (outline.tag(element), *inner),
        "inner_keys": tuple(keys) if inner else None,
        "texts_at": tuple(texts),
        "objects_at": tuple(
            path
            for path, tally in own.items()
            if (tally.attributes and tally.repeats)
            or (path not in texts and (tally.attributes or tally.branching))
        ),
        "keys_at": tuple(
            path for text in texts for path in outline.children(text) if not outline.is_inline(path)
        ),
        "beside": tuple(_beside(outline, element)),
        "by_line": bool(last) and not own[last].on_one_line,
    }


def _beside(outline: XmlOutline, element: str) -> list[str]:
    """The outermost elements that neither lie in a row nor hold one."""
    way = set(lineage(element))
    return [child for path in sorted(way - {element}) for child in outline.children(path) if child not in way]


def _chosen(files: Sequence[File], encoding: str | None, rows: str) -> dict[str, Any] | None:
    """As `manner_of`, for the option `rows`. It names an element by the end of its path."""
    for whole in (False, True):
        outline = outline_of(files, encoding, whole)
        if not (
            found := [path for path in outline.tallies if f".{outline.dotted(path)}".endswith(f".{rows}")]
        ):
            continue
        last = max(found, key=lambda path: (outline.dotted(path) == rows, outline.tallies[path].size))
        way = list(lineage(last))
        above = len(outline.dotted(last)) - len(rows)
        element = [path for path in way if len(outline.dotted(path)) > above][-1]
        # As in JSON, the items of a row's list keep that row's columns.
        if (usual := row_element(outline)) is not None and usual in lineage(element):
            element = usual
        # An element that is only a way to the rows is not held whole.
        while element != last and not outline.tallies[element].repeats and _is_wrapper(outline, element):
            element = way[way.index(element) - 1]
        return manner_of(outline, element, last) | {"chosen": True}
    return None


def _is_wrapper(outline: XmlOutline, path: str) -> bool:
    return len(outline.keys(path)) == 1 and not outline.tallies[path].words


def with_row_element(table: Xml, rows: str, files: Sequence[File]) -> Xml:
    """The table, which stands for `files`, as the option `rows` has it. Without that element, it stays."""
    chosen = _chosen(files, table.encoding, rows)
    return replace(table, **chosen) if chosen else table


def read_alike(
    files: Sequence[Path], encoding: str | None, named: bool, rows: str | None
) -> dict[Path, Table]:
    """The tables among XML files. Those that begin alike are judged together, to get the same columns."""
    groups: dict[tuple[str, str], list[Path]] = {}
    for path in files:
        outline = xml_outline([sampled(path)], encoding)
        largest = max(outline.children(""), key=lambda child: outline.tallies[child].size, default="")
        groups.setdefault((outline.root, largest), []).append(path)
    tables: dict[Path, Table] = {}
    for paths in groups.values():
        own = list(map(sampled, paths))
        outline, manner = outline_of(own, encoding), _chosen(own, encoding, rows) if rows else None
        if manner is None and (element := row_element(outline)) is not None:
            is_split = any(named_split(path.name) for path in paths)
            if named or is_split or looks_like_data(outline.tallies[element]):
                manner = manner_of(outline, element)
        if manner:
            tables |= {file.path: XmlRows(file, encoding, **manner) for file in own}
    return tables


def _tables_of(formats: Sequence[Format]) -> Mapping[XmlRows, XmlOutline]:
    """The first of those that have the same rows, with the outline of them all."""
    groups: dict[tuple[str, ...], list[XmlRows]] = {}
    for form in map(table_of, formats):
        if isinstance(form, XmlRows):
            groups.setdefault((form.element, *form.path), []).append(form)
    return {
        replace(own[0], select=None): outline_of([form.file for form in own], own[0].encoding)
        for own in groups.values()
    }


def xml_notes(formats: Sequence[Format]) -> Iterator[str]:
    for table, outline in _tables_of(formats).items():
        around = f", with the columns of the {table.path[0]} around it" if len(table.path) > 1 else ""
        notes, tallies = [f"Each element {table.path[-1]} is a row{around}."], outline.tallies
        unread = list(map(outline.tag, table.beside))
        if table.element and tallies[""].attributes:
            unread.append(f"the attributes of {outline.root}")
        if any(tallies[path].words for path in list(lineage(table.element))[1:] if path in tallies):
            unread.append("the text between the rows")
        if unread:
            notes.append(f"Not read: {listed(unread, _NAMED)}.")
        inner = [path for text in table.texts_at for path in outline.children(text)]
        if inline := sorted(
            {outline.tag(path) for path in inner if path not in table.keys_at} - {*table.path[1:]}
        ):
            notes.append(f"Inside a text, only the words of {listed(inline, _NAMED)} are read.")
        if shared := sorted(
            {outline.tag(path) for path in table.keys_at if path in tallies and tallies[path].words}
        ):
            notes.append(f"The words of {listed(shared, _NAMED)} are also in the text around them.")
        yield " ".join(notes)


def ask_about_elements(formats: Sequence[Format]) -> list[Question]:
    """About prose outside the rows, if there is much of it or it lies in elements like them."""
    for table, outline in _tables_of(formats).items():
        if table.chosen or not (others := _other_data(outline, table.element)):
            continue
        own = _shortest_name(outline, table.element)
        inner = [path if outline.tallies[path].repeats else row_element(outline, path) for path in others]
        parent = min(
            (path if path in lineage(table.element) else path.rpartition("/")[0] for path in others), key=len
        )
        # With the elements around them, the rows get what stands beside them as columns.
        within = _shortest_name(outline, parent) + outline.dotted(table.element).removeprefix(
            outline.dotted(parent)
        )
        rivals = [_shortest_name(outline, path) for path in inner if path][:_OFFERS]
        offers = [own, *rivals] if all(inner) else [own, within, *rivals, _shortest_name(outline, parent)]
        names = listed(list(map(outline.tag, others)), _NAMED)
        text = f"The text in {names} could be data too, beside the elements {own}. Which element is a row?"
        return [
            Question(text, [{"rows": each} for each in dict.fromkeys(offers)], "choose-rows", table.file.name)
        ]
    return []


def _other_data(outline: XmlOutline, element: str) -> list[str]:
    tallies, tag = outline.tallies, outline.tag(element)
    if element not in tallies:
        return []
    alike = {outer for path in tallies if outline.tag(path) == tag for outer in lineage(path)}
    beside = [path for path in _beside(outline, element) if tallies[path].size]
    size = tallies[element].size
    is_much = OUTWEIGHED * sum(tallies[path].prose for path in beside) >= size
    between = [
        path for path in lineage(element) if path != element and OUTWEIGHED * tallies[path].words >= size > 0
    ]
    return [path for path in beside if path in alike or (is_much and tallies[path].prose)] + between


def _shortest_name(outline: XmlOutline, path: str) -> str:
    """The value of `rows` that names just this element."""
    steps = outline.dotted(path).split(".")
    others = [f".{outline.dotted(other)}" for other in outline.tallies if other != path]
    names = (".".join(steps[at:]) for at in reversed(range(len(steps))))
    return next((name for name in names if not any(o.endswith(f".{name}") for o in others)), ".".join(steps))
