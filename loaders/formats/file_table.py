"""A table that names a file for each row, as labels.csv does for texts/001.txt."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT, IntArray
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import quote, visible
from loaders.formats.rows import (
    Bookmark,
    Corrections,
    Edits,
    Rows,
    Selected,
    Table,
    Targets,
    WholeRows,
    refusing,
)
from loaders.formats.samples import Fault, Part, codec_of, decoded
from loaders.io.files import File
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import ENCODING_ADVICE

#: The columns that the files give.
CONTENT, SPLIT = "text", "split"

_SAMPLED_BYTES, _DEEPEST = 1 << 14, 32


class FileNames:
    """Finds files by name, with or without their ending and their folders."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_end = defaultdict[str, list[str]](list)
        for name in names:
            for spelling in {name, posixpath.splitext(name)[0]}:
                parts = spelling.split("/")
                for at in range(len(parts)):
                    self._by_end["/".join(parts[at:])].append(name)

    def find(self, cell: object) -> list[str]:
        """A cell may also begin above the corpus, as an absolute path does."""
        if not isinstance(cell, str | int):
            return []
        key = str(cell).strip().replace("\\", "/").removeprefix("./")
        found = self._by_end.get(key, [])
        while not found and 1 < key.count("/") < _DEEPEST:
            key = key.partition("/")[2]
            found = [n for n in self._by_end.get(key, ()) if n.count("/") == key.count("/")]
        return found


class _Corrected(NamedTuple):
    """A chunk of the table, and the corrected texts of its rows' files."""

    chunk: Any
    texts: Mapping[int, str]
    size: int


@dataclass(frozen=True, kw_only=True)
class FileTable(Table):
    """The columns of `main`, and as `text` the content of the file that its column `by` names."""

    main: Table
    by: str
    #: The files that its rows name.
    contents: tuple[File, ...]
    #: The names of those that several rows name, in this table or another.
    shared: tuple[str, ...] = ()
    #: By folder, the column `split` of the rows whose files lie in it.
    folder_splits: Mapping[str, str] = field(default_factory=dict)

    @property
    def files(self) -> tuple[File, ...]:
        return self.file, *self.contents

    def sample(self) -> dict[str, list[Any]]:
        sample = self.main.sample()
        files = list(map(self._file, sample.get(self.by, ())))
        parts = (Part("", 0, file.read(0, _SAMPLED_BYTES) if file else None) for file in files)
        texts = [_as_text((p.data or b"").decode(codec_of(p, self.encoding), "replace")) for p in parts]
        return sample | {CONTENT: texts} | self._splits(files)

    def class_names(self, in_lists: bool = False) -> dict[str, tuple[str, ...]]:
        return self.main.class_names(in_lists)

    def gathered_columns(self) -> set[str]:
        return self.main.gathered_columns()

    def chunks(self) -> Iterator[Any]:
        return self._main.chunks()

    def parse(self, chunk: Any) -> Rows:
        rows = self._with_files(self._main.parse(_of_table(chunk)), chunk)
        rows.columns = {name: rows.columns[name] for name in self.select or rows.columns}
        return rows

    def whole(self) -> FileTable:
        return replace(self, main=self.main.whole(), select=None, known=None)  # type: ignore[arg-type]

    def values(self, chunk: Any) -> Rows:
        return self._with_files(self._main.values(_of_table(chunk)), chunk)

    def records(self, chunk: Any) -> WholeRows:
        rows = self.values(chunk)
        numbers, own = self._main.records(_of_table(chunk))
        objects = own if isinstance(own, list) else own.to_pylist()
        by_number = dict(zip(numbers.tolist(), objects, strict=True))
        added = pa.table({name: rows.columns[name] for name in self._added}).filter(rows.alive).to_pylist()
        sound = rows.numbers[rows.alive]
        return sound, [by_number[n] | more for n, more in zip(sound.tolist(), added, strict=True)]

    def column(self, name: str, chunks: Iterable[Any] | None = None) -> Iterator[tuple[IntArray, pa.Array]]:
        """Only `text` needs the files. A row whose file is missing still has its other columns."""
        if name == CONTENT:
            yield from super().column(name, chunks)
            return
        own = None if chunks is None else map(_of_table, chunks)
        if name not in self._added:
            yield from self._main.column(name, own)
            return
        for numbers, cells in self._main.column(self.by, own):
            files = list(map(self._file, cells.to_pylist()))
            has_file = np.array([file is not None for file in files], bool)
            yield numbers[has_file], pa.array(self._splits(filter(None, files))[name], TEXT)

    def bookmark(self, chunk: Any) -> Bookmark | None:
        return self.main.bookmark(chunk)

    def chunk_at(self, bookmark: Bookmark) -> Any:
        return self._main.chunk_at(bookmark)

    def excerpts(self, chunk: Any, numbers: Collection[int]) -> Iterator[tuple[Any, list[int]]]:
        return self._main.excerpts(chunk, numbers)

    def numbers(self, chunk: Any) -> range:
        return self.main.numbers(chunk)

    def texts(self, chunk: Any, numbers: Iterable[int]) -> dict[int, Texts]:
        texts, files = self._main.texts(_of_table(chunk), numbers), self._files_in(_of_table(chunk))
        corrected = chunk.texts if isinstance(chunk, _Corrected) else {}
        for number, own in texts.items():
            own = {name: text for name, text in own.items() if name != self.by}
            if file := files.get(number):
                own[self._content_name] = corrected.get(number, self._read(file)[0])
            texts[number] = own
        return texts

    def corrected(self, chunk: Any, corrections: Corrections) -> _Corrected:
        own, contents = self._parted(corrections)
        files = self._files_in(chunk) if contents else {}
        for number, text in contents.items():
            with refusing(self.file.name, number):
                self._new_content(files.get(number), text)
        changed = {number: texts for number, texts in own.items() if texts}
        texts = {number: _as_text(text) for number, text in contents.items()}
        return _Corrected(self._main.corrected(chunk, changed) if changed else chunk, texts, chunk.size)

    def refuse_loss(self, chunk: Any, corrections: Corrections) -> None:
        own = self._parted(corrections)[0]
        self._main.refuse_loss(chunk, {number: texts for number, texts in own.items() if texts})

    def copy(self, edits: Edits, targets: Targets) -> None:
        own, contents = self._parted(edits)
        if own or self.file.name.lower().endswith((".xlsx", ".xlsm")):
            self._main.copy(own, targets)
        for chunk, texts in self.chunks_with(contents):
            files = self._files_in(chunk)
            for number, text in texts.items():
                with refusing(self.file.name, number):
                    content = self._new_content(files.get(number), text)
                targets(files[number]).write_bytes(content)

    def kept_files(self, edits: Edits) -> tuple[File, ...]:
        named = (each for chunk in self.chunks() for each in self._files_in(chunk).items())
        return self.file, *(file for number, file in named if edits.get(number, {}) is not None)

    @property
    def _added(self) -> tuple[str, ...]:
        return (CONTENT, SPLIT) if self.folder_splits else (CONTENT,)

    @property
    def _content_name(self) -> str:
        """What the reader calls the column `text`."""
        return next((name for name, own in self.own_names.items() if own == CONTENT), CONTENT)

    @cached_property
    def _main(self) -> Table:
        if not self.select:
            return self.main
        own = {name: each for name, each in self.select.items() if each.column not in self._added}
        return replace(self.main, select={self.by: Selected(self.by, "other"), **own}, known=self.known)

    @cached_property
    def _index(self) -> tuple[FileNames, dict[str, File]]:
        by_name = {file.name: file for file in self.contents}
        return FileNames(by_name), by_name

    def _file(self, cell: object) -> File | None:
        names, by_name = self._index
        return by_name[found[0]] if len(found := names.find(cell)) == 1 else None

    def _files_in(self, chunk: Any) -> dict[int, File]:
        """By the numbers of the rows that have one."""
        rows = self.main.whole().values(chunk)
        files = map(self._file, self._cells(rows))
        return {number: file for number, file in zip(rows.numbers.tolist(), files, strict=True) if file}

    def _cells(self, rows: Rows) -> list[Any]:
        """In JSON, no row of a chunk may have the key."""
        return rows.columns[self.by].to_pylist() if self.by in rows.columns else [None] * len(rows)

    def _splits(self, files: Iterable[File | None]) -> dict[str, list[str]]:
        if not self.folder_splits:
            return {}
        return {SPLIT: [self.folder_splits.get(posixpath.dirname(f.name), "") if f else "" for f in files]}

    def _with_files(self, rows: Rows, chunk: Any) -> Rows:
        cells, texts = self._cells(rows), [""] * len(rows)
        files = list(map(self._file, cells))
        corrected = chunk.texts if isinstance(chunk, _Corrected) else {}
        for row in np.flatnonzero(rows.alive).tolist():
            if (file := files[row]) is None:
                name = quote("" if cells[row] is None else str(cells[row]), 200)
                rows.reject_row(row, "unmatched-rows", f"The row's file {name} is not among the texts.")
            elif (number := int(rows.numbers[row])) in corrected:
                texts[row] = corrected[number]
            else:
                texts[row], fault = self._read(file)
                if fault:
                    rows.reject_row(row, *fault)
        added = {name: pa.array(own, TEXT) for name, own in {CONTENT: texts, **self._splits(files)}.items()}
        renamed = {name: added[own] for name, own in self.own_names.items() if own in added}
        rows.columns = {**rows.columns, **added, **renamed}
        rows.identity = [*rows.identity, added[CONTENT]]
        return rows

    def _read(self, file: File) -> tuple[str, Fault | None]:
        if (size := file.size) > MAX_LINE_BYTES:
            cause = f"is over the limit of {size_text(MAX_LINE_BYTES)}."
            return "", ("too-large", f"{visible(file.name)} {cause}")
        try:
            return _as_text(decoded(Part("", size, file.read(0, size)), self.encoding)), None
        except UnicodeError:
            cause = f"{visible(file.name)} is not valid {self.encoding or 'UTF-8'}. "
            return "", ("bad-encoding", cause + ENCODING_ADVICE)

    def _parted(self, edits: Edits) -> tuple[Edits, dict[int, str]]:
        """The edits of the table, and the new texts of the rows' files."""
        content = self._content_name
        for number, texts in edits.items():
            with refusing(self.file.name, number):
                if texts and (self.by in texts or WHOLE_ROW in texts):
                    raise ValueError("A correction cannot name another file. Mend the table, or exclude it.")
                if texts and self.folder_splits and SPLIT in texts:
                    raise ValueError("This comes from the folder of the row's file. Move that instead.")
        own = {n: texts and {k: t for k, t in texts.items() if k != content} for n, texts in edits.items()}
        contents = {number: texts[content] for number, texts in edits.items() if texts and content in texts}
        return {number: texts for number, texts in own.items() if texts != {}}, contents

    def _new_content(self, file: File | None, text: str) -> bytes:
        """In the file's encoding, and with its line ends."""
        if file is None:
            raise ValueError("The row's file is missing. Add it, or exclude the row.")
        if file.name in self.shared:
            raise ValueError(f"Other rows name {visible(file.name)} too. Edit that file, or exclude the row.")
        data = file.read(0, min(file.size, MAX_LINE_BYTES))
        codec = codec_of(Part("", len(data), data), self.encoding)
        old = data.decode(codec, "replace")
        lines = _as_text(text).replace("\n", "\r\n" if "\r\n" in old else "\n")
        return (lines + old[len(old.rstrip("\r\n")) :]).encode(codec)


def _of_table(chunk: Any) -> Any:
    return chunk.chunk if isinstance(chunk, _Corrected) else chunk


def _as_text(content: str) -> str:
    return content.removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\r\n")
