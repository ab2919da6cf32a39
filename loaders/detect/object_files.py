"""Many files that each hold one JSON object, which is a row, and many files of XML.

One row tells little of its columns, and thousands of files are slow to judge. So the kinds see each split as
one table, which is `Gathered` from some of its files, and `with_every_file` makes the spec of all.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.spelling import count_of
from loaders.core.splits import SPLIT_WORDS
from loaders.detect.containers import is_plain_xml
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import without_aids
from loaders.detect.foreign import holds_one_object
from loaders.detect.json_objects import dialogue_column, lists_objects
from loaders.detect.json_outline import scanner_of
from loaders.detect.json_shapes import json_table, with_item_rows
from loaders.detect.layout import Layout
from loaders.detect.samples import evenly, json_start, once, once_per_table, sampled
from loaders.detect.splits import named_split, stem_of
from loaders.detect.spread import walk_folders
from loaders.detect.xml_tables import looks_like_data, manner_of, outline_of, root_of, row_element
from loaders.formats.columns import is_prose
from loaders.formats.json_array import Item
from loaders.formats.json_object import JsonObject
from loaders.formats.json_scanner import Scanner
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import SAMPLE_ROWS, Format, Table
from loaders.formats.spread import FOLDER_NAME
from loaders.formats.xml_rows import XmlFile, XmlRow
from loaders.io.access import plain_name
from loaders.io.files import File
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, grouped, shared_start
from loaders.kinds.chat.exchanges import numbered_keys
from loaders.kinds.spec import Spec

_SUFFIXES = (".json", ".txt")
_GLANCED_FOLDERS, _JUDGED_FILES, _SAMPLED_FILES = 30, 10, 100
_JUDGED_ENDINGS = 3
#: A larger object is a corpus, and is not parsed to find that out.
_ROW_BYTES = 1 << 21
#: A text that is no longer than this may be the title of a shard.
_TITLE = 60


@dataclass(frozen=True, kw_only=True)
class Gathered(JsonObject):
    """Stands for all the files of a split, of which `file` is the first."""

    split: str
    members: tuple[File, ...] = field(repr=False, compare=False)

    @property
    def manner(self) -> list[Any]:
        return [self.split, *self.member(self.file).manner]

    def member(self, file: File) -> JsonObject:
        return JsonObject(file, **{each.name: getattr(self, each.name) for each in fields(JsonObject)[1:]})

    def items(self, scanner: Scanner) -> Iterator[Item]:
        """Those of the sound files among some."""
        for file in evenly(self.members, _SAMPLED_FILES):
            with suppress(DataError):
                yield from self.member(file).items(scanner_of(file.path, self.encoding))

    def _lines(self, sample: bool) -> Iterator[str | None]:
        for item in self.items(Scanner(iter(()), self.file.name)):
            with suppress(DataError):
                yield from self.rows_in(item)


@dataclass(frozen=True, kw_only=True)
class GatheredXml(Gathered, XmlFile):
    def member(self, file: File) -> XmlFile:
        return XmlFile(file, **{each.name: getattr(self, each.name) for each in fields(XmlFile)[1:]})

    def rows(self, sample: bool) -> Iterator[XmlRow | None]:
        """The first of each sound file among some."""
        files = evenly(self.members, _SAMPLED_FILES)
        for file in files:
            with suppress(DataError):
                yield from islice(filter(None, self.member(file).rows(True)), SAMPLE_ROWS // len(files))


def object_tables(listing: Listing, options: ColumnOptions, named: bool) -> dict[Path, Table]:
    """A table for each split, by its first file. Empty unless the folder's data is such files."""
    if not listing.is_folder or options.lines_per_row or options.delimiter:
        return {}
    is_asked = bool(options.rows) or (named and not _names_own_rows(listing, options))
    tables = once_per_table(_gather, listing, options.encoding, is_asked)
    tables = tables or once_per_table(_gather_xml, listing, options.encoding, is_asked)
    return {t.file.path: with_item_rows(t, options.rows) if options.rows else t for t in tables}


def _names_own_rows(listing: Listing, options: ColumnOptions) -> bool:
    """Whether the named columns are those of the rows inside a file. Then the file itself is no row."""
    files = _likely(listing.files()) if options.column_names else []
    for file in files[:_JUDGED_FILES]:
        with suppress(DataError):
            if table := json_table(file, options.encoding):
                return set(options.column_names) <= set(table.sample())
    return False


def object_layout(tables: Mapping[Path, Table], listing: Listing) -> Layout | None:
    """None unless these are `object_tables`."""
    own = {file: table for file, table in tables.items() if isinstance(table, Gathered)}
    if not own:
        return None
    files = count_of(sum(len(table.members) for table in own.values()), "file")
    first = next(iter(own.values()))
    is_row = first.is_one_row and not isinstance(first, XmlFile)
    return Layout(
        grouped((table.split, file) for file, table in own.items()),
        notes=(f"Each of the {files} is one JSON object, which is a row.",) if is_row else (),
        confident=False,
        grouped=not listing.assigned,
        formats=own,
    )


def with_every_file(spec: Spec) -> Spec:
    """Each file is read as the table was that stood for it."""

    def each_file(form: Format) -> Sequence[Format]:
        if isinstance(form, Gathered):
            return list(map(form.member, form.members))
        if isinstance(main := getattr(form, "main", None), Gathered):
            changes: list[dict[str, Any]] = [{"file": own.file, "main": own} for own in each_file(main)]
            return [replace(form, **each) for each in changes]
        return [form]

    splits = {
        split: tuple(own for form in forms for own in each_file(form)) for split, forms in spec.splits.items()
    }
    return replace(spec, splits=splits)


def _gather(listing: Listing, encoding: str | None, is_asked: bool) -> list[Gathered]:
    """The whole tree is listed only if its first folders have such files."""
    with suppress(OSError, DataError):
        glanced = _likely(_files(listing, _GLANCED_FOLDERS))
        if not _are_rows(glanced, encoding, is_asked):
            return []
        every = _files(listing, None)
        splits = _by_split(_without_others_above(_likely(every), listing, encoding), listing)
        files = [file for own in splits.values() for file in own]
        if (
            not _are_rows(files, encoding, is_asked)
            or _is_outweighed(splits, every, listing)
            or any(listing.audio())
        ):
            return []
        names_folder = _folders_say_more(files) and FOLDER_NAME not in (
            once(_object_in, files[0], encoding) or ()
        )
        members = {split: tuple(map(sampled, own)) for split, own in splits.items()}
        return [
            Gathered(own[0], encoding, names_folder=names_folder, split=split, members=own)
            for split, own in members.items()
        ]
    return []


def _gather_xml(listing: Listing, encoding: str | None, is_asked: bool) -> list[Gathered]:
    """XML files that are a row each, or the many pieces of one table."""
    with suppress(OSError, DataError):
        if not _alike_xml(_files(listing, _GLANCED_FOLDERS), encoding, is_asked):
            return []
        every = _files(listing, None)
        if not (alike := _alike_xml(every, encoding, is_asked)) or any(listing.audio()):
            return []
        splits = _by_split(alike, listing)
        files = [file for own in splits.values() for file in own]
        if not files or _is_outweighed(splits, every, listing):
            return []
        outline = outline_of(list(map(sampled, files)), encoding)
        element = row_element(outline)
        if element is None or 2 * outline.tallies[element].size < outline.tallies[""].size:
            element = ""
        tally = outline.tallies[element]
        if (element and not _are_pieces(files, listing)) or not (
            is_asked or looks_like_data(tally, len(files))
        ):
            return []
        manner = manner_of(outline, element)
        manner["names_folder"] = _folders_say_more(files)
        members = {split: tuple(map(sampled, own)) for split, own in splits.items()}
        return [
            GatheredXml(own[0], encoding, split=split, members=own, **manner)
            for split, own in members.items()
        ]
    return []


def _alike_xml(files: Sequence[Path], encoding: str | None, is_asked: bool) -> list[Path]:
    """Those with a common ending, if they are many and nearly all have the same root."""
    by_ending = grouped((Path(plain_name(file)).suffix.lower(), file) for file in files)
    for own in sorted(by_ending.values(), key=len, reverse=True)[:_JUDGED_ENDINGS]:
        if len(own) < (2 if is_asked else MANY) or not any(root_of(file, encoding) for file in own[:2]):
            continue
        judged = evenly(own, _JUDGED_FILES)
        roots = Counter(root_of(file, encoding) for file in judged if is_plain_xml(file, encoding))
        if 4 * max(roots.values(), default=0) >= 3 * len(judged):
            return list(own)
    return []


def _are_pieces(files: Sequence[Path], listing: Listing) -> bool:
    """Whether tables are numbered or fill a tree, unlike the splits or the versions of a corpus."""
    if len(files) < MANY or 2 * sum(bool(named_split(file.name)) for file in files) > len(files):
        return False
    folders = {file.parent for file in files}
    inner = {up for folder in folders for up in (folder, *folder.parents) if listing.path in up.parents}
    if len({folder.parent for folder in inner if named_split(folder.name)}) > 1:
        return False
    return len(folders) > 1 or all(re.search("[0-9]", file.name) for file in files)


def _folders_say_more(files: Sequence[Path]) -> bool:
    """Whether their folders group the files by something other than the split."""
    folders = {file.parent.name for file in files}
    return len(folders) > 1 and len(files) >= 2 * len(folders) and not any(map(named_split, folders))


def _files(listing: Listing, most_folders: int | None) -> list[Path]:
    if listing.patterns:
        return listing.files()
    folders = islice(walk_folders(listing, listing.path), most_folders)
    return [file for folder, _ in folders for file in listing.files(folder)]


def _likely(files: Sequence[Path]) -> list[Path]:
    """Those with the commonest ending that such files have."""
    suffixes = ["." + plain_name(file).rpartition(".")[2].lower() for file in files]
    suffix = max(_SUFFIXES, key=Counter(suffixes).__getitem__)
    return [file for file, own in zip(files, suffixes, strict=True) if own == suffix]


def _without_others_above(files: list[Path], listing: Listing, encoding: str | None) -> list[Path]:
    """A file above the folders of rows, with none of their keys, holds something else."""
    above = [file for file in files if file.parent == listing.path]
    if listing.patterns or not 0 < MANY * len(above) <= len(files):
        return files
    below = next(file for file in files if file not in above)
    keys = set(once(_object_in, below, encoding) or ())
    objects = {file: once(_object_in, file, encoding) for file in above}
    others = [file for file, own in objects.items() if keys and keys.isdisjoint(own or ())]
    return [file for file in files if file not in others]


def _by_split(files: list[Path], listing: Listing) -> dict[str, tuple[Path, ...]]:
    """By the topmost folder that names one, or by a name such as train_17. A few others are left over."""
    depth = len(listing.path.parts)
    assigned = {file: split for glob, split in listing.assigned.items() for file in listing.matching(glob)}
    # Among many titles, blood_test.json names no split.
    are_named = 2 * sum(named_split(file.name) is not None for file in files) > len(files)

    def split_of(file: Path) -> str | None:
        if folder := next(filter(named_split, file.parts[depth:-1]), None):
            return named_split(folder) if folder.isalpha() else folder
        if are_named:
            return named_split(file.name)
        return SPLIT_WORDS.get(re.sub("[-_.]?[0-9]+$", "", stem_of(file)).lower())

    named = {file: assigned.get(file) or split_of(file) for file in without_aids(files, listing)}
    placed = [(split, file) for file, split in named.items() if split]
    if 2 * len(placed) > len(named) and not listing.patterns:
        return grouped(placed)
    if placed:
        return grouped((split or "other", file) for file, split in named.items())
    # As shards are named, or else the pieces of one corpus.
    stems = list(map(stem_of, named))
    are_shards = len({file.parent for file in named}) == 1 and len(families(stems)) == 1
    return {(shared_start(stems).rstrip("-_. ") or "data") if are_shards else "train": tuple(named)}


def _is_outweighed(splits: Mapping[str, Sequence[Path]], every: Sequence[Path], listing: Listing) -> bool:
    """Whether they only lie beside another corpus, which is larger or is alone in having splits."""
    own = {file for files in splits.values() for file in files}
    others = [file for file in every if file not in own]
    if not others:
        return False
    is_split = any(named_split(listing.name(files[0])) for files in splits.values())
    has_splits = any(named_split(listing.name(file)) for file in others)
    return (has_splits and not is_split) or size_of(others) > size_of(own)


def _are_rows(files: Sequence[Path], encoding: str | None, is_asked: bool) -> bool:
    """Whether nearly all of some files are one object each, alike and with text, and no table in itself."""
    if len(files) < (2 if is_asked else MANY):
        return False
    # A clean copy may have emptied some.
    judged = [file for file in evenly(files, _JUDGED_FILES) if file.stat().st_size > len("{}\r\n")]
    if not any("".join(json_start(file, encoding, 4096)).lstrip().startswith("{") for file in judged[:2]):
        return False
    if len(files) < MANY and not holds_one_object(files[0], encoding):
        return False  # A few short files of JSON Lines are read as such.
    objects = {file: found for file in judged if (found := once(_object_in, file, encoding))}
    if 4 * len(objects) < 3 * len(judged):
        return False
    rows = list(objects.values())
    keys = Counter(key for row in rows for key in row)
    usual = {key for key, count in keys.items() if 4 * count >= 3 * len(rows)}
    if 4 * sum(2 * len(usual & row.keys()) >= len(row) for row in rows) < 3 * len(rows):
        return False
    if not (is_asked or is_prose(rows)):
        return False
    is_table = 2 * sum(json_table(file, encoding) is not None for file in objects) > len(objects)
    return not is_table or any(_makes_row([row.get(key) for row in rows]) for key in usual)


def _makes_row(values: Sequence[Any]) -> bool:
    """Whether one key's values are dialogues, or each file's own text. Shards of a table have neither."""
    if all(map(numbered_keys, values)):
        return True
    if all(map(lists_objects, values)):
        return dialogue_column(values, with_exchanges=False) is not None
    texts = {value for value in values if isinstance(value, str) and is_prose(value) and len(value) > _TITLE}
    return 2 * len(texts) > len(values)


def _object_in(path: Path, encoding: str | None) -> dict[str, Any] | None:
    """None unless the file is just one."""
    if path.stat().st_size > _ROW_BYTES:
        return None
    scanner = scanner_of(path, encoding)
    with suppress(DataError, ValueError, RecursionError):
        if scanner.peek() == "{":
            found: dict[str, Any] = json.loads(scanner.item())
            scanner.finish()
            return found
    return None
