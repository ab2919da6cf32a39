"""A row whose columns are whole files in several places, as articles/001.txt and summaries/001.txt are."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from loaders.core.finding import Texts
from loaders.core.spelling import visible
from loaders.formats.samples import AUDIO, ONLY_UNREAD, Fault, Part, Sidecar, decoded, is_audio, json_line
from loaders.io.files import File, StoredFile
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import ENCODING_ADVICE

#: The columns that the files' names give.
ID, FOLDER_NAME = "id", "folder_name"


@dataclass(frozen=True, kw_only=True)
class Spread(Sidecar):
    """The ending `.summary` stands for the column summary. `endings` has those whose files are there.

    A file's name is the start of its column's names, the row's key, and the end of those names.
    """

    #: By ending, that start and that end. A row is rejected if it lacks its audio or a column that is read.
    places: Mapping[str, tuple[str, ...]]
    #: Whether the folder in its key is a column, as the class in sport/001 is.
    names_folder: bool = False
    #: What stands before the key in an id that is `by_path`, since each split may number its rows from 1.
    id_prefix: str = ""

    def beside(self, ending: str) -> File:
        start, end = self.places[ending]
        root = self.file.path.parents[self.file.name.count("/")]
        return StoredFile.named(root, f"{start}{self._key}{end}")

    def read_row(self, row: str, quoted: bool) -> Texts:
        return {name: text for name, text in super().read_row(row, quoted).items() if name not in self._named}

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        if any(self.own_names.get(name, name) in self._named for name in texts):
            raise ValueError("This comes from the names of the row's files. Rename those instead.")
        if fault := self._line(self._parts())[1]:
            raise ValueError(f"{fault[1]} Mend the row's files, or exclude it.")
        return super().rewritten(old, texts, quoted)

    @property
    def _key(self) -> str:
        start, end = self.places[self.endings[0]]
        return self.file.name.removeprefix(start).removesuffix(end)

    @property
    def _named(self) -> dict[str, str]:
        above, _, name = self._key.rpartition("/")
        columns = {ID: self.id_prefix + self._key if self.by_path else name}
        return {**columns, FOLDER_NAME: posixpath.basename(above)} if self.names_folder else columns

    def _line(self, parts: Sequence[Part]) -> tuple[bytes, Fault | None]:
        row: dict[str, Any] = self._named
        faults: dict[str, Fault] = {}
        for ending in (ending for ending in self.places if ending not in self.endings):
            code = "missing-audio" if is_audio(ending) else "unmatched-rows"
            faults[ending] = code, f"The row lacks {visible(self.beside(ending).name)}."
        for part in parts:
            name = self.beside(part.ending).name
            if is_audio(part.ending):
                row[AUDIO] = name
            elif part.data is None:
                cause = f"is over the limit of {size_text(MAX_LINE_BYTES)}."
                faults[part.ending] = "too-large", f"{visible(name)} {cause}"
            else:
                try:
                    row[part.ending[1:]] = decoded(part, self.encoding).replace("\r\n", "\n").rstrip("\r\n")
                except UnicodeError:
                    cause = f"is not valid {self.encoding or 'UTF-8'}. {ENCODING_ADVICE}"
                    faults[part.ending] = "bad-encoding", f"{visible(name)} {cause}"
        read = {f".{each.column}" for each in (self.select or {}).values()}
        wanted = {ending for ending in self.places if ending in read or is_audio(ending)}
        is_no_row = bool(read and wanted) and wanted.isdisjoint(self.endings)
        if not any(map(is_audio, self.places)):
            # A row may lack its label, as those of a test split do.
            labels = (each for each in (self.select or {}).values() if each.optional and each.type == "other")
            read -= {f".{each.column}" for each in labels} - set(self.endings)
        faults = {ending: each for ending, each in faults.items() if ending in read or is_audio(ending)}
        # Without its column, the row would be rejected in words that name no file.
        row |= {ending[1:]: "" for ending in faults if ending in read}
        if is_no_row:
            return json_line(row), (ONLY_UNREAD, "The row has none of the files that are read.")
        return json_line(row), next(iter(faults.values()), None)

    def _is_text(self, ending: str, data: bytes) -> bool:
        return True
