"""One delivery as a table of text: every row, sound or rejected, in the order of its files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset, Field, Finding
from loaders.core.arrays import TEXT, BoolArray, IntArray, matches
from loaders.core.finding import WHOLE_ROW, Place
from loaders.diff.sources import LINE_BITS, Columns, read_columns
from loaders.formats.columns import ID_COLUMNS
from loaders.io.tasks import Runner
from loaders.kinds.conversations import is_chat, turns
from loaders.kinds.fields import spelled_fields
from loaders.kinds.manifests import meta_columns
from loaders.kinds.registry import kind_of
from loaders.kinds.utterances import audio

ID = "id"

_OTHER_IDS = re.compile(r"1|idx|index|[gu]?uid|.*_id")
_AN_ID = r"^[^\s.,]*[0-9][^\s.,]*$|^\S*[A-Za-z]\S*[0-9]\S*$"


@dataclass(frozen=True, eq=False)
class Delivery:
    dataset: Dataset
    #: The number of each file that holds rows. The two sides of parallel text share one.
    files: Mapping[str, int]
    keys: IntArray
    #: Each row's split, by its place in `dataset.rows`, and its index there, or -1 if it is rejected.
    splits: IntArray
    indices: IntArray
    #: `WHOLE_ROW` holds the rows that have no columns. The `main` ones are those that a model is fed.
    columns: Mapping[str, pa.Array] = field(default_factory=dict)
    main: tuple[str, ...] = ()
    #: The columns that come from fields, and that a person reads in another form than is compared.
    encoded: Mapping[str, str] = field(default_factory=dict)
    container: str = ""
    #: Whether the files no longer hold these rows, so that only their tokens are known.
    stale: bool = False

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _names(self) -> dict[int, str]:
        return {at: name for name, at in reversed(list(self.files.items()))}

    @cached_property
    def split_names(self) -> list[str]:
        return list(self.dataset.rows)

    @property
    def decided(self) -> BoolArray:
        """Which rows its review excludes or corrects."""
        rows = self.find([place for made, place in self.dataset.decisions if made.action != "accept"])
        return np.isin(np.arange(len(self)), rows)

    def place(self, row: int) -> Place:
        file, line = divmod(int(self.keys[row]), 1 << LINE_BITS)
        return self._names[file], line

    def find(self, places: Sequence[tuple[str | None, int | None] | None]) -> IntArray:
        """The row at each place, or -1."""
        keys = np.array([_key(self.files, *(place or (None, None))) for place in places], np.int64)
        rows = self.keys.searchsorted(keys)
        return np.where(np.append(self.keys, -2)[rows] == keys, rows, -1)

    def texts(self, row: int) -> dict[str, str]:
        """One row for a person to read, by column."""
        if whole := self.columns[WHOLE_ROW][row].as_py():
            return {WHOLE_ROW: whole}
        texts = {name: column[row].as_py() for name, column in self.columns.items() if name != WHOLE_ROW}
        corpus, index = self.dataset.rows[self.split_names[self.splits[row]]], int(self.indices[row])
        for name, own in self.encoded.items():
            said = (f"[{role}] {text}" for role, text in (turns(corpus, index) if is_chat(corpus) else ()))
            texts[name] = "\n".join(said) or corpus.text(index, own)
        return texts


def read_delivery(dataset: Dataset, runner: Runner) -> Delivery:
    """The rows that the files hold, whatever a review says of them."""
    dataset = dataset.uncorrected or dataset
    dataset = replace(dataset, rows=dataset.rows or dataset.splits)
    rows, rejected = _places(dataset)
    source, stale = None, False
    try:
        source = read_columns(dataset, rows.files, rows.keys[rows.indices < 0], runner)
    except DataError:
        stale = True
    return _with_columns(replace(rows, stale=stale), rejected, source)


def without_source(delivery: Delivery) -> Delivery:
    """With only what the dataset itself holds."""
    return _with_columns(delivery, _places(delivery.dataset)[1], None)


def _key(files: Mapping[str, int], file: str | None, line: int | None) -> int:
    return files[file] << LINE_BITS | line if file in files and file is not None and line else -1


def _places(dataset: Dataset) -> tuple[Delivery, list[Finding]]:
    """The rows without their columns, and a finding for each rejected one."""
    files: dict[str, int] = {}
    homes: list[int] = []
    keys = [np.zeros(0, np.int64)]
    for split, corpus in enumerate(dataset.rows.values()):
        origin = corpus.origin
        for names in (origin.files, *origin.field_files.values()):
            files |= {name: at for at, name in enumerate(names, len(homes))}
        keys.append((origin.file_ids.astype(np.int64) + len(homes)) << LINE_BITS | origin.lines)
        homes += [split] * len(origin.files)
    sound = np.concatenate(keys)
    errors = [f for f in dataset.findings if f.severity == "error" and f.text is not None and f.split]
    found = {_key(files, finding.file, finding.line): finding for finding in errors}
    rejected = np.setdiff1d(np.array(list(found), np.int64), [-1])
    rejected = rejected[~np.isin(rejected, sound)]
    every = np.concatenate([sound, rejected])
    order = np.argsort(every, kind="stable")
    indices = np.concatenate([*(np.arange(len(each)) for each in keys), np.full(len(rejected), -1)])
    splits = np.array(homes, np.int64)[every[order] >> LINE_BITS]
    return Delivery(dataset, files, every[order], splits, indices[order]), [found[k] for k in rejected]


def _with_columns(rows: Delivery, rejected: Sequence[Finding], source: Columns | None) -> Delivery:
    corpora, sound = list(rows.dataset.rows.values()), rows.indices >= 0
    first = max(corpora, key=len)
    kind = kind_of(rows.dataset)
    fields = {kind.text_name or name: name for name in spelled_fields(first)}
    known = {*fields, *meta_columns(fields)}
    if (heard := audio(first)) and heard.values is not None:
        # A record names its audio relative to itself, so that changes with where the records lie.
        known.add("audio")
    meta = [
        n for n in (ID, "audio", "text") if n not in known and any(n in each.attributes for each in corpora)
    ]
    whole = pa.array([finding.text or finding.message for finding in rejected], TEXT)
    whole = whole.take(pa.array(np.cumsum(~sound) - 1, mask=sound))

    written: dict[str, pa.Array] = {}
    if source is not None:
        at = source.keys.searchsorted(rows.keys).clip(max=len(source.keys) - 1)
        roles = {own: role for role, own in meta_columns(source.columns).items() if role in meta}
        written = {
            roles.get(name, name): column.take(at)
            for name, column in source.columns.items()
            if name.lower().partition(".")[0] not in kind.text_columns
        }
    # Ids and frames are compared as the dataset has them, since each container spells them in its own way.
    encoded = {n: own for n, own in fields.items() if n not in written or not first.fields[own].is_text}
    if source is not None:
        own = source.whole.take(at)
        whole = pc.if_else(pc.equal(own, "").fill_null(True), whole, own)
        whole = pc.if_else(source.is_split[at] & (not encoded), pa.scalar(None, TEXT), whole)
    stored = pa.array(np.cumsum(sound) - 1, mask=~sound)
    columns = {
        name: pa.concat_arrays([_stored(corpus, encoded.get(name, name)) for corpus in corpora]).take(stored)
        if name in encoded or name not in written
        else written[name]
        for name in (*fields, *meta)
    }
    columns |= {name: column for name, column in written.items() if name not in columns}
    main = tuple(name for name in (*fields, *meta) if name != ID or name in fields)
    named = _id_column({name: column for name, column in columns.items() if name not in main})
    columns = {ID if n == named else f"{n} (column)" if n == ID else n: c for n, c in columns.items()}
    unsplit = whole.is_valid()
    columns = {n: c if n == ID else pc.if_else(unsplit, pa.scalar("", TEXT), c) for n, c in columns.items()}
    return replace(
        rows,
        columns={name: column.fill_null("") for name, column in (*columns.items(), (WHOLE_ROW, whole))},
        main=tuple(name for name in main if name in columns),
        encoded={name: own for name, own in encoded.items() if is_chat(first) or first.fields[own].is_tokens},
        container="" if source is None else source.container,
    )


def _stored(corpus: Corpus, name: str) -> pa.Array:
    if is_chat(corpus):
        return corpus.attributes["messages"]
    if name not in corpus.fields:
        return (
            corpus.attributes[name].cast(TEXT) if name in corpus.attributes else pa.nulls(len(corpus), TEXT)
        )
    own = corpus.fields[name]
    return own.joined(slice(None)) if own.is_tokens else _described(own)


def _described(frames: Field) -> pa.Array:
    sizes = (f"{length:,} {frames.unit}" for length in frames.lengths.tolist())
    if frames.values is None:
        return pa.array(sizes, TEXT)
    return pa.array(map("{}, checksum {:016x}".format, sizes, frames.hashes.tolist()), TEXT)


def _id_column(columns: Mapping[str, pa.Array]) -> str | None:
    """The column that names each row. One that is not called so, or not at all, must look the part too."""
    for name in sorted(columns, key=lambda name: name.lower() not in ID_COLUMNS):
        called, column = name.lower() in ID_COLUMNS, columns[name]
        if called or _OTHER_IDS.fullmatch(name.lower()):
            share = pc.count_distinct(column).as_py() / max(len(column), 1)
            if share >= 0.5 if called else share > 0.99 and matches(column, _AN_ID).mean() > 0.9:
                return name
    return None
