"""Samples whose parts are files that share a name, as x.flac, x.txt and x.json, in a tar or in a folder.

Each is given as a line of JSON, whose keys are the endings of its files and the keys of its `.json`.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import listed, quote
from loaders.formats.json_lines import JsonLines, parse_object
from loaders.formats.objects import respelled
from loaders.formats.rows import Edits, Rows, Targets
from loaders.io.files import File, StoredFile
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.listing import AUDIO_ENDINGS, is_document
from loaders.io.text import ENCODING_ADVICE, TextChunk

#: The columns that no file has: a sample's name as WebDataset calls it, and its audio's name and hash.
KEY, AUDIO, HASH = "__key__", "__audio__", "__hash__"
RESERVED = (KEY, AUDIO, HASH)
#: What a transcript beside its audio ends in.
TEXT_ENDINGS = (".txt", ".lab", ".json")
#: In place of a code, for a row that is dropped.
NO_SAMPLE, ONLY_UNREAD = "member of no sample", "only files that are not read"

#: A code and a message.
Fault = tuple[str, str]

_BYTES = "bytes"
_ABOUT_ALL = re.compile(r"(meta(data)?|index|info|stats|state|sizes|speakers|chapters|books)", re.IGNORECASE)


class Part(NamedTuple):
    """One file of a sample."""

    ending: str
    size: int
    #: None unless it is text.
    data: bytes | None = None


class Keyed(NamedTuple):
    key: str
    #: Its files, as places among the names. It has none of a sample's if it is no sample.
    places: list[int]
    is_sample: bool = True
    is_repeat: bool = False


@dataclass(frozen=True)
class SampleChunk(TextChunk):
    #: By row number.
    faults: Mapping[int, Fault] = field(default_factory=dict)


def is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_ENDINGS)


def is_text(name: str, data: bytes) -> bool:
    return name.lower().endswith(TEXT_ENDINGS) or b"\0" not in data


def group_by_key(names: Sequence[str]) -> list[Keyed]:
    """In the order of each one's first file. The files of a sample need not be neighbours."""
    keys, groups, latest = _keys(names), list[Keyed](), dict[str, Keyed]()
    for at, (name, key) in enumerate(zip(names, keys, strict=True)):
        if key is None:
            groups.append(Keyed(name, [at], False))
            continue
        own = latest.get(key)
        if own is None or any(names[other].lower() == name.lower() for other in own.places):
            groups.append(own := Keyed(key, [], is_repeat=own is not None))
            latest[key] = own
        own.places.append(at)

    def endings(group: Keyed) -> set[str]:
        return {names[at][len(group.key) :].lower() for at in group.places}

    heard = {g.key for g in groups if g.is_sample and any(is_audio(names[at]) for at in g.places)}
    usual = {ending for group in groups if group.key in heard for ending in endings(group)}

    def is_sample(group: Keyed) -> bool:
        """Without audio, it is one if it has a file like those of the others."""
        name = names[group.places[0]].rpartition("/")[2]
        is_about = is_document(name) or _ABOUT_ALL.fullmatch(name.partition(".")[0])
        return group.key in heard or not (is_about or (usual and usual.isdisjoint(endings(group))))

    return [group._replace(is_sample=group.is_sample and is_sample(group)) for group in groups]


def _keys(names: Sequence[str]) -> list[str | None]:
    """WebDataset's key ends at the first dot. Where the audio's name has more dots, so may its text's."""
    shorts = list(map(_short_key, names))
    stems = defaultdict[str | None, set[str]](set)
    for name, short in zip(names, shorts, strict=True):
        if is_audio(name):
            stems[short].add(name.rpartition(".")[0])

    def stem_of(name: str, short: str) -> str:
        while len(name := name.rpartition(".")[0]) > len(short) and name not in stems[short]:
            pass
        return name

    keys = [short and stem_of(name, short) for name, short in zip(names, shorts, strict=True)]
    # In x.audio.flac beside x.txt, the second dot is the ending's.
    bare = {key for key, short in zip(keys, shorts, strict=True) if key == short and len(stems[key]) == 1}
    return [short if short in bare else key for key, short in zip(keys, shorts, strict=True)]


def _short_key(name: str) -> str | None:
    """None for a hidden file, for one without an ending, and for WebDataset's own `__meta__`."""
    folder, slash, own = name.rpartition("/")
    stem, dot, _ = own.partition(".")
    if not stem or not dot or re.match(r"__[^/]*__(/|$)|__MACOSX/", name):
        return None
    return f"{folder}{slash}{stem}"


def line_of(
    key: str, audio: Mapping[str, str], parts: Sequence[Part], encoding: str | None
) -> tuple[bytes, Fault | None]:
    """A sample as a line, and what is wrong with it. `audio` has the columns that tell of its audio."""
    row: dict[str, Any] = {KEY: key, **audio}
    faults: list[Fault] = []
    for part in sorted(parts, key=lambda part: part.ending.lower() == ".json"):
        name = quote(key.rpartition("/")[2] + part.ending, 200)
        try:
            row |= _columns(part, encoding, row)
        except UnicodeError:
            faults.append(("bad-encoding", f"{name} is not valid {encoding or 'UTF-8'}. " + ENCODING_ADVICE))
        except ValueError as error:
            faults.append(("malformed-row", f"In {name}: {error}"))
    sounds = [key.rpartition("/")[2] + part.ending for part in parts if is_audio(part.ending)]
    if not sounds:
        faults.append(("missing-audio", f"The sample {quote(key, 200)} has no audio."))
    elif sounds[1:]:
        faults.append(("malformed-row", f"The sample has several audio files: {listed(sounds)}. Keep one."))
    return json_line(row), next(iter(faults), None)


def json_line(row: Mapping[str, Any]) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _columns(part: Part, encoding: str | None, taken: Mapping[str, Any]) -> dict[str, Any]:
    """A key of x.json that is also a file's ending becomes `json_<key>`."""
    column = _column(part)
    if is_audio(part.ending):
        return {}
    if part.data is None and part.ending.lower().endswith(TEXT_ENDINGS) and part.size > MAX_LINE_BYTES:
        raise ValueError(f"It is over the limit of {size_text(MAX_LINE_BYTES)}.")
    if part.data is None:
        return {column: {_BYTES: part.size}}
    if not column.endswith("json"):
        return {column: decoded(part, encoding).rstrip("\r\n")}
    values = parse_object(decoded(part, encoding), "items")
    if column != "json":
        return {column: values}
    return {f"json_{key}" if key in taken or key in RESERVED else key: each for key, each in values.items()}


def _column(part: Part) -> str:
    return part.ending[1:].lower().replace(".", "_")


def decoded(part: Part, encoding: str | None) -> str:
    return (part.data or b"").decode(codec_of(part, encoding)).removeprefix("\ufeff")


def codec_of(part: Part, encoding: str | None) -> str:
    return "utf-16" if (part.data or b"").startswith((b"\xff\xfe", b"\xfe\xff")) else encoding or "utf-8"


@dataclass(frozen=True, kw_only=True)
class Samples(JsonLines):
    """A subclass gives its `SampleChunk`s, and writes its copy."""

    is_derived = True

    def parse(self, chunk: TextChunk) -> Rows:
        rows, faults = super().parse(chunk), chunk.faults if isinstance(chunk, SampleChunk) else {}
        for row in np.flatnonzero(np.isin(rows.numbers, list(faults))).tolist():
            code, message = faults[int(rows.numbers[row])]
            if code in (NO_SAMPLE, ONLY_UNREAD):
                rows.drop(np.arange(len(rows)) == row, code)
            else:
                rows.reject_row(row, code, message)
        return rows

    def read_row(self, row: str, quoted: bool) -> Texts:
        return {name: text for name, text in super().read_row(row, quoted).items() if name not in RESERVED}

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        has = parse_object(old)
        for name in (self.own_names.get(name, name) for name in texts):
            if name in (WHOLE_ROW, *RESERVED) or name.endswith(f".{_BYTES}"):
                raise ValueError("Only the texts of a sample can be corrected. Exclude it instead.")
            if name not in has and name.partition(".")[0] not in has:
                raise ValueError(f"The sample has no {quote(name)}. Add that to its files, or exclude it.")
        "".join(texts.values()).encode(self.encoding or "utf-8")
        return super().rewritten(old, texts, quoted)

    def corrected_parts(self, line: bytes, parts: Sequence[Part], texts: Texts) -> dict[str, bytes]:
        """The new bytes of those files that change, by their endings."""
        old, new = parse_object(line.decode()), parse_object(self.rewritten(line.decode()[:-1], texts, False))
        changed = {name: value for name, value in new.items() if value != old[name]}
        owners = {_column(part): part for part in parts if part.data is not None}
        written: dict[str, str] = {}
        for name in [name for name in changed if name in owners and name != "json"]:
            text, value = decoded(owners[name], self.encoding), changed.pop(name)
            is_json = name.endswith("json")
            written[name] = _respelled(text, value) if is_json else value + text[len(text.rstrip("\r\n")) :]
        if changed:
            values = parse_object(text := decoded(owners["json"], self.encoding), "items")
            values |= {n if n in values else n.removeprefix("json_"): value for n, value in changed.items()}
            written["json"] = _respelled(text, values)
        return {
            owners[n].ending: text.encode(codec_of(owners[n], self.encoding)) for n, text in written.items()
        }


def _respelled(text: str, values: dict[str, Any]) -> str:
    return respelled(text, values["items"] if text.lstrip().startswith("[") else values)


@dataclass(frozen=True, kw_only=True)
class Sidecar(Samples):
    """One sample in a folder, and so one row. Its audio is not opened."""

    #: Those of all its files. The first is that of `file`, and the audio's is last.
    endings: tuple[str, ...]
    #: Whether its key has its folders, since names repeat among those.
    by_path: bool = False

    @property
    def is_one_row(self) -> bool:
        return True

    def beside(self, ending: str) -> File:
        cut = -len(self.endings[0])
        return StoredFile(self.file.path.with_name(self.file.path.name[:cut] + ending), self._stem + ending)

    @property
    def files(self) -> tuple[File, ...]:
        return self.file, *(self.beside(ending) for ending in self.endings[1:] if not is_audio(ending))

    def copy(self, edits: Edits, targets: Targets) -> None:
        if texts := edits.get(1):
            parts = self._parts()
            for ending, data in self.corrected_parts(self._line(parts)[0], parts, texts).items():
                targets(self.beside(ending)).write_bytes(data)

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        line, fault = self._line(self._parts())
        if fault is None:
            yield TextChunk(self.file, 1, len(line), None, line)
        else:  # With numbers of its own, it is not joined to others.
            yield SampleChunk(self.file, 1, len(line), None, line, numbers=[1], faults={1: fault})

    @property
    def _stem(self) -> str:
        return self.file.name[: -len(self.endings[0])]

    def _line(self, parts: Sequence[Part]) -> tuple[bytes, Fault | None]:
        name = self._stem.rpartition("/")[2]
        audio = {AUDIO: name + self.endings[-1]} if is_audio(self.endings[-1]) else {}
        return line_of(self._stem if self.by_path else name, audio, parts, self.encoding)

    def _parts(self) -> list[Part]:
        def part(ending: str) -> Part:
            if is_audio(ending):
                return Part(ending, 0)
            size = (file := self.beside(ending)).size
            data = file.read(0, size) if size <= MAX_LINE_BYTES else None
            return Part(ending, size, data if data is not None and self._is_text(ending, data) else None)

        return list(map(part, self.endings))

    def _is_text(self, ending: str, data: bytes) -> bool:
        return is_text(ending, data)
