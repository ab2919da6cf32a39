"""NeMo's tarred sets: a manifest whose rows name members of the tars beside it."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Finding
from loaders.core.arrays import TEXT, IntArray, is_empty, offsets_of, to_numpy
from loaders.core.finding import Place
from loaders.core.spelling import count_of, quote
from loaders.formats.columns import as_text
from loaders.formats.rows import Targets
from loaders.io.files import File
from loaders.io.listing import AUDIO
from loaders.kinds.spec import Spec
from loaders.kinds.speech.index import Holder, index_of
from loaders.kinds.speech.shards import copy_tar, not_a_plain_file
from loaders.kinds.speech.stretches import joined

#: The role of the tars among a spec's aids, and the folder of the manifests that each serve one.
ROLE, SHARDED = "audio", "sharded_manifests"

#: A recording with several rows in a shard is stored once. Its later rows have -sub1 and so on in its name.
_SUB = r"-sub[0-9]+(\.\w+)?$"


def tars_of(spec: Spec) -> list[File]:
    return [file for role, file in spec.aids.items() if role.startswith(f"{ROLE}:")]


def shard_number(name: str) -> str:
    numbers = re.findall("[0-9]+", posixpath.basename(name))
    return str(int(numbers[-1])) if numbers else ""


def member_names(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, _SUB, r"\1")


class Tarred:
    """The audio members of all tars, numbered end to end."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._tars = spec, tars_of(spec)
        self._folders = [posixpath.dirname(file.name) for file in self._tars]
        self._lookups: dict[tuple[bool, bool], dict[str, int]] = {}
        indexes = [index_of(Holder(file)).drop_columns("text") for file in self._tars]
        counts = np.array(list(map(len, indexes)))
        self._firsts, self._shards = offsets_of(counts), np.repeat(np.arange(len(counts)), counts)
        self._members = pa.concat_tables(indexes).combine_chunks()
        self._is_audio = to_numpy(pc.match_substring_regex(self._column("name"), rf"(?i)\.({AUDIO})$"))

    def find(self, corpus: Corpus) -> tuple[IntArray, pa.Table]:
        """Each row's shard, and its row of that shard's index. That has a fault if it is no plain member."""
        names, numbers = corpus.attributes["audio"], corpus.attributes.get("shard_id")
        homes = pa.array(map(self._home, corpus.origin.files), TEXT).take(corpus.origin.file_ids)
        places = self._places(homes, numbers, names)
        found = self._members.take(pa.array(places, mask=places < 0))
        codes, faults = (found[name].to_pylist() for name in ("code", "fault"))
        for row in np.flatnonzero(
            to_numpy(pc.fill_null(found["type"].combine_chunks(), "")) != "file"
        ).tolist():
            name, kind = names[row].as_py(), found["type"][row].as_py()
            number = numbers and numbers[row].as_py()
            codes[row] = "missing-audio"
            if kind is None:
                where = f"the tar of shard {number}" if number else "any tar beside the manifest"
                faults[row] = f"{quote(name, 200)} is not in {where}."
            elif kind == "damage":
                faults[row] = f"{quote(name, 200)} cannot be read. {found['cause'][row].as_py()}"
            else:
                faults[row] = not_a_plain_file(name, kind)
        found = found.drop_columns(["code", "fault"]).append_column("code", pa.array(codes, TEXT))
        return self._shards[places] if len(self._shards) else places, found.append_column(
            "fault", pa.array(faults, TEXT)
        )

    def findings(self) -> Iterator[Finding]:
        """Of each tar: damage, and audio that no row names."""
        unlisted = self._is_audio.copy()
        for _, _, places in self._listed():
            unlisted[places[places >= 0]] = False
        for number, file in enumerate(self._tars):
            own = slice(*self._firsts[number : number + 2].tolist())
            if cause := "".join(self._column("cause")[own][-1:].to_pylist()):
                yield Finding("corrupt-record", "warning", cause, None, file.name)
            if len(names := self._column("name")[own].filter(unlisted[own])):
                message = (
                    f"This has {count_of(len(names), 'member')} that no row of the manifest names, or that "
                    f"repeat a name, such as {quote(names[0].as_py(), 200)}. They are not read."
                )
                yield Finding("unmatched-rows", "warning", message, None, file.name)

    def copy(self, removed: Collection[Place], targets: Targets) -> None:
        """A member goes if a removed row named it, and no row that stays does."""
        lines = defaultdict[str, list[int]](list)
        for file, line in removed:
            lines[file].append(line)
        named = np.zeros((2, len(self._shards)), bool)
        for file, numbers, places in self._listed():
            goes = np.isin(numbers, lines[file]).astype(int)
            named[goes[places >= 0], places[places >= 0]] = True
        gone = np.flatnonzero(named[1] & ~named[0])
        for number in np.unique(self._shards[gone]).tolist():
            own = gone[self._shards[gone] == number] - self._firsts[number]
            copy_tar(Holder(self._tars[number]), dict.fromkeys(own.tolist()), targets)

    def _listed(self) -> Iterator[tuple[str, IntArray, IntArray]]:
        """By chunk of a manifest: its name, and the numbers and members of all its rows."""
        columns = self._spec.choices.columns
        for form in self._spec.formats:
            for rows in map(form.parse, form.chunks()):
                homes = pa.repeat(pa.scalar(self._home(form.file.name), TEXT), len(rows))
                numbers = rows.columns.get(columns.get("shard", ""))
                names = member_names(as_text(rows.columns[columns["audio"]]))
                yield form.file.name, rows.numbers, self._places(homes, numbers, names)

    def _home(self, manifest: str) -> str:
        """Only the tars above are there for a manifest that is opened in its own folder."""
        folder = posixpath.dirname(manifest).removesuffix(SHARDED).rstrip("/")
        return folder if folder in self._folders else self._folders[0]

    def _places(self, homes: pa.Array, numbers: pa.Array | None, names: pa.Array) -> IntArray:
        """-1 for a row without a member. One that names no shard may lie in any."""
        numbers = as_text(pa.nulls(len(names), TEXT) if numbers is None else numbers)
        places = np.full(len(names), -1)
        for is_numbered, by_stem in ((True, False), (False, False), (True, True), (False, True)):
            if len(rows := np.flatnonzero((places < 0) & (is_empty(numbers) != is_numbered))):
                keys = _keys(homes.take(rows), numbers.take(rows), names.take(rows), by_stem)
                known = self._known(is_numbered, by_stem)
                places[rows] = [known.get(key, -1) for key in keys.to_pylist()]
        return places

    def _known(self, is_numbered: bool, by_stem: bool) -> dict[str, int]:
        """The first member under each key."""
        if (is_numbered, by_stem) not in self._lookups:
            rows = np.flatnonzero(self._is_audio)[::-1]
            numbers = [shard_number(file.name) if is_numbered else "" for file in self._tars]
            folders, ids = (
                pa.array(each, TEXT).take(self._shards[rows]) for each in (self._folders, numbers)
            )
            keys = _keys(folders, ids, self._column("name").take(rows), by_stem)
            self._lookups[is_numbered, by_stem] = dict(zip(keys.to_pylist(), rows.tolist(), strict=True))
        return self._lookups[is_numbered, by_stem]

    def _column(self, name: str) -> pa.Array:
        return self._members[name].combine_chunks()


def _keys(folders: pa.Array, numbers: pa.Array, names: pa.Array, by_stem: bool) -> pa.Array:
    """Audio that was converted as it was tarred may keep its old ending in the manifest."""
    names = member_names(names)
    return joined(
        folders, "\0", numbers, "\0", pc.replace_substring_regex(names, r"\.\w+$", "") if by_stem else names
    )
