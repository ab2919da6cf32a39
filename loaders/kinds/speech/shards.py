"""The formats whose rows hold their own audio. They give its name and a hash, and leave its bytes alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import TEXT, is_empty
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.arrow import Arrow
from loaders.formats.columnar import Batches, Columnar
from loaders.formats.parquet import Parquet
from loaders.formats.rows import SAMPLE_ROWS, Corrections, Edits, Targets, WholeRows
from loaders.formats.samples import (
    AUDIO,
    HASH,
    KEY,
    NO_SAMPLE,
    RESERVED,
    Fault,
    Part,
    SampleChunk,
    Samples,
    group_by_key,
    is_audio,
    json_line,
    line_of,
)
from loaders.formats.tar import Member, close_tar, copy_member
from loaders.io.text import TextChunk
from loaders.kinds.speech.index import Holder, index_of, members_in

_CHUNK_ROWS = 20_000


class TarRow(NamedTuple):
    line: bytes
    fault: Fault | None
    #: By their places in the index.
    parts: dict[int, Part]

    @property
    def audio(self) -> int | None:
        return next((at for at, part in self.parts.items() if is_audio(part.ending)), None)


@dataclass(frozen=True, kw_only=True)
class WebDataset(Samples):
    """A tar whose members make samples by their names. A row's number counts samples."""

    joins = False

    @property
    def holder(self) -> Holder:
        return Holder(self.file)

    @property
    def slow(self) -> bool:
        return False

    def rows(self) -> list[TarRow]:
        return _tar_rows(self.holder, self.file.version, self.encoding)

    def records(self, chunk: TextChunk) -> WholeRows:
        """With the audio as `datasets` has it."""
        (numbers, objects), rows, index = super().records(chunk), self.rows(), index_of(self.holder)
        assert isinstance(objects, list)
        with self.file.open() as stream:
            for number, own in zip(numbers.tolist(), objects, strict=True):
                own.pop(HASH, None)
                if (at := rows[number - 1].audio) is not None and AUDIO in own:
                    stream.seek(index["start"][at].as_py())
                    audio = {"bytes": stream.read(rows[number - 1].parts[at].size), "path": own.pop(AUDIO)}
                    own[AUDIO if "audio" in own else "audio"] = audio
        return numbers, objects

    def copy(self, edits: Edits, targets: Targets) -> None:
        """Each member that stays has the bytes and the headers that it had."""
        rows, changed = self.rows(), dict[int, bytes | None]()
        for number, texts in edits.items():
            line, _, parts = rows[number - 1]
            if texts is None:
                changed |= dict.fromkeys(parts)
            else:
                new = self.corrected_parts(line, list(parts.values()), texts)
                changed |= {at: new[part.ending] for at, part in parts.items() if part.ending in new}
        copy_tar(self.holder, changed, targets)

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        rows = self.rows()
        if sample:
            rows = [row for row in rows if row.audio is not None][:SAMPLE_ROWS]
        for first in range(0, len(rows), _CHUNK_ROWS):
            own = rows[first : first + _CHUNK_ROWS]
            faults = {number: row.fault for number, row in enumerate(own, first + 1) if row.fault}
            data, share = b"".join(row.line for row in own), self.file.size * len(own) // len(rows)
            yield SampleChunk(self.file, first + 1, share, None, data, faults=faults)


def copy_tar(holder: Holder, changed: dict[int, bytes | None], targets: Targets) -> None:
    """`changed` has the new bytes of members by their places in the index, or None for those that go."""
    with holder.file.open() as source, targets(holder.file).open("xb") as out:
        for at, member in enumerate(members_in(index_of(holder))):
            if member.type != "damage" and changed.get(at, b"") is not None:
                copy_member(source, member, out, changed.get(at))
        close_tar(out)


@lru_cache(maxsize=8)
def _tar_rows(holder: Holder, version: str, encoding: str | None) -> list[TarRow]:
    index = index_of(holder)
    members, texts, digests = members_in(index), index["text"].to_pylist(), index["digest"].to_pylist()
    named = [at for at, member in enumerate(members) if member.name and member.type != "folder"]
    rows = []
    for key, places, is_sample, is_repeat in group_by_key([members[at].name for at in named]):
        own = {named[place]: members[named[place]] for place in places}
        parts = {at: Part(member.name[len(key) :], member.size, texts[at]) for at, member in own.items()}
        fault = next(filter(None, map(_fault_of, own.values())), None)
        if not is_sample:
            is_cut = any(member.type == "damage" for member in own.values())
            rows.append(TarRow(json_line({KEY: key}), fault if is_cut else (NO_SAMPLE, ""), parts))
            continue
        if is_repeat:
            fault = fault or (
                "malformed-row",
                f"An earlier sample of this tar has the key {quote(key, 200)}.",
            )
        audio: dict[str, str] = {}
        for at in (at for at, member in own.items() if is_audio(member.name)):
            audio = {AUDIO: own[at].name, HASH: _spelled(digests[at])}
        line, other = line_of(key, audio, list(parts.values()), encoding)
        rows.append(TarRow(line, fault or other, parts))
    if members and not members[-1].name and (fault := _fault_of(members[-1])):
        rows.append(TarRow(json_line({KEY: ""}), fault, {}))
    return rows


def _fault_of(member: Member) -> Fault | None:
    if member.type == "damage":
        return "corrupt-record", member.cause
    return None if member.type == "file" else ("malformed-row", not_a_plain_file(member.name, member.type))


def not_a_plain_file(name: str, kind: str) -> str:
    if kind == "link":
        remedy = "Make the tar again with --dereference --hard-dereference."
        return f"The member {quote(name, 200)} is a link, and links are never followed. {remedy}"
    return f"The member {quote(name, 200)} is not a plain file, so it cannot be read in place."


def _spelled(digest: int | None) -> str:
    return "" if digest is None else f"{digest:016x}"


@dataclass(frozen=True, kw_only=True)
class AudioTable(Columnar):
    """A table whose column `audio` holds a file in each row. The name of one without a path is its hash."""

    audio: str = "audio"

    plain_format: ClassVar[type[Columnar]]

    @property
    def holder(self) -> Holder:
        return Holder(self.file, self.plain_format(self.file), self.audio)

    def needed(self, schema: pa.Schema) -> list[str]:
        return [name for name in super().needed(schema) if name != self.audio]

    def scanned(self, schema: pa.Schema) -> list[str]:
        return [name for name in super().scanned(schema) if name != self.audio]

    def chunks(self) -> Iterator[Any]:
        index = index_of(self.holder)
        for chunk in super().chunks():  # type: ignore[safe-super]
            table = self.table_of(chunk)
            own = index.slice(chunk.first_row - 1, len(table))
            hashes = pa.array(map(_spelled, own["digest"].to_pylist()), TEXT)
            names = own["name"].combine_chunks().fill_null("")
            table = table.append_column(AUDIO, pc.if_else(is_empty(names), hashes, names))
            yield Batches(chunk.name, chunk.first_row, table.append_column(HASH, hashes), chunk.size)

    def complete_chunks(self) -> Iterator[Batches]:
        return self._plain().complete_chunks()

    def texts(self, chunk: Any, numbers: Iterable[int]) -> dict[int, Texts]:
        found = super().texts(chunk, numbers)
        return {
            n: {name: text for name, text in own.items() if name not in RESERVED} for n, own in found.items()
        }

    def corrected(self, chunk: Any, corrections: Corrections) -> Batches:
        for number, texts in corrections.items():
            if any(name in RESERVED or name.partition(".")[0] == self.audio for name in texts):
                cause = "The audio of a row cannot be corrected. Exclude the row instead."
                raise DataError(cause, self.file.name, number, "unwritable")
        return super().corrected(chunk, corrections)

    def copy(self, edits: Edits, targets: Targets) -> None:
        self._plain().copy(edits, targets)

    def _plain(self) -> Columnar:
        return self.plain_format(**{each.name: getattr(self, each.name) for each in fields(Columnar)})


class AudioParquet(AudioTable, Parquet):
    plain_format = Parquet


class AudioArrow(AudioTable, Arrow):
    plain_format = Arrow
