"""One delivery's rows, sound or rejected: a hash of every cell, and the text of the rows that differ."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset, Field
from loaders.core.arrays import TEXT, HashArray, IntArray, combined, is_empty, matches, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW, Place
from loaders.diff.shards import AUDIO_DATA, SAMPLE_NAME, plain_names, with_plain_audio
from loaders.formats.columns import ID_COLUMNS
from loaders.formats.samples import KEY
from loaders.formats.tfrecord import Records
from loaders.formats.values import Block, comparable
from loaders.io.tasks import Runner
from loaders.kinds.conversations import is_chat, titled_turns
from loaders.kinds.fields import spelled_fields
from loaders.kinds.manifests import meta_columns
from loaders.kinds.registry import kind_of
from loaders.kinds.source import Source, source_of
from loaders.kinds.source_rows import LINE_BITS, SourceRows
from loaders.kinds.utterances import audio
from loaders.review.rows import NONE, RowIndex

ID = "id"

_OTHER_IDS = re.compile(r"1|idx|index|[gu]?uid|.*_id")
_AN_ID = r"^[^\s.,]*[0-9][^\s.,]*$|^\S*[A-Za-z]\S*[0-9]\S*$"
_BLOCK_ROWS, _SAMPLE_ROWS = 20_000, 1000


class Column(NamedTuple):
    """Where a column's text comes from: the files, or else the dataset's field or attribute of this name."""

    name: str
    is_written: bool
    #: Each row's. An empty cell has 0.
    hashes: HashArray


@dataclass(frozen=True, eq=False)
class Delivery:
    #: Of the dataset without its corrections.
    index: RowIndex
    #: `WHOLE_ROW` holds the rows that have no columns. The `main` ones are those that a model is fed.
    columns: Mapping[str, Column]
    main: tuple[str, ...]
    #: The columns that come from fields, and that a person reads in another form than is compared.
    encoded: Mapping[str, str]
    #: The ids that are whole numbers, and `NONE` for other rows.
    numbers: IntArray | None = None
    #: Whether the files no longer hold these rows, so that only their tokens are known.
    stale: bool = False
    #: The rows whose texts are at hand, in order, and those by column.
    held: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    cells: Mapping[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def dataset(self) -> Dataset:
        return self.index.dataset

    @cached_property
    def split_names(self) -> list[str]:
        return list(self.dataset.rows)

    def place(self, row: int) -> Place:
        return self.index.places(np.array([row]))[0]

    def column(self, name: str, rows: IntArray) -> pa.Array:
        """Of rows that are `held`."""
        return self.cells[name].take(self.held.searchsorted(rows))

    def texts(self, row: int) -> dict[str, str]:
        """One held row for a person to read, by column."""
        at = int(self.held.searchsorted(row))
        texts = {name: column[at].as_py() for name, column in self.cells.items()}
        if whole := texts.pop(WHOLE_ROW):
            return {WHOLE_ROW: whole} | {name: text for name, text in texts.items() if name == ID}
        corpus, index = (
            self.dataset.rows[self.split_names[self.index.splits[row]]],
            int(self.index.indices[row]),
        )
        for name, own in self.encoded.items():
            said = (
                f"[{role}] {text}" for role, text in (titled_turns(corpus, index) if is_chat(corpus) else ())
            )
            texts[name] = "\n".join(said) or corpus.text(index, own)
        return texts

    def holding(self, rows: IntArray) -> Delivery:
        """With the texts of these rows, which are in order."""
        index, names = self.index, [each.name for each in self.columns.values() if each.is_written]
        written = _written_texts(index, rows, names) if names else {}
        nothing, is_whole = pa.scalar("", TEXT), self.columns[WHOLE_ROW].hashes[rows] != 0
        whole = [index.rejected[place] for place in index.places(rows[is_whole])]
        texts = pa.array([error.text or error.message for error in whole], TEXT)
        cells = {WHOLE_ROW: pc.replace_with_mask(pa.repeat(nothing, len(rows)), is_whole, texts)}
        for name, column in self.columns.items():
            if name != WHOLE_ROW:
                own = written[column.name] if column.is_written else _stored_texts(index, rows, column.name)
                cells[name] = own if name == ID else pc.if_else(is_whole, nothing, own)
        return replace(self, held=rows, cells=cells)


class _Scanned(NamedTuple):
    """Some rows of the files, by the reader's names for their columns."""

    keys: IntArray
    hashes: Mapping[str, HashArray]
    #: Of the columns that may be ids: their whole numbers, and how many of their first cells look like ids.
    numbers: Mapping[str, IntArray]
    likeness: Mapping[str, float]


def container_of(dataset: Dataset) -> str | None:
    """None if there are no files, or they hold records."""
    formats = dataset.source.spec.formats if isinstance(dataset.source, Source) else []
    return type(formats[0]).__name__ if formats and not isinstance(formats[0], Records) else None


def read_delivery(dataset: Dataset, across: bool, runner: Runner) -> Delivery:
    """The rows that the files hold, whatever a review says of them. `across` containers, 1.0 is 1."""
    dataset = dataset.uncorrected or dataset
    index = RowIndex(replace(dataset, rows=dataset.rows or dataset.splits))
    try:
        return _delivery(index, _scan(index, across, runner) if container_of(dataset) else None)
    except DataError:
        return replace(_delivery(index, None), stale=True)


def without_source(delivery: Delivery) -> Delivery:
    """With only what the dataset itself holds."""
    return replace(_delivery(delivery.index, None), stale=delivery.stale)


def _roles(index: RowIndex) -> dict[str, dict[str, str]]:
    """By file: the reader's name for each column that it reads, and a plain one for each that it adds."""
    formats = source_of(index.dataset).by_name
    return {
        file: {own: role for role, own in form.own_names.items()} | plain_names(form)
        for file, form in formats.items()
    }


def _by_role(block: Block, roles: Mapping[str, str]) -> dict[str, pa.Array]:
    taken = set(roles.values())
    named = {roles.get(n, f"{n} (column)" if n in taken else n): cells for n, cells in block.columns.items()}
    return with_plain_audio(named) if AUDIO_DATA in taken else named


def _scan(index: RowIndex, across: bool, runner: Runner) -> _Scanned | None:
    """For each row of the index."""
    work = partial(_hash_block, index.files, _roles(index), across)
    hashes, numbers, likeness = dict[str, HashArray](), dict[str, IntArray](), dict[str, float]()
    for part in SourceRows(source_of(index.dataset)).scan(work, runner, f"Reading {index.dataset.path.name}"):
        rows = index.rows_with(part.keys)
        known = rows != NONE
        for name, own in part.hashes.items():
            if name not in hashes:
                hashes[name] = np.zeros(len(index), np.uint64)
            hashes[name][rows[known]] = own[known]
        for name, counted in part.numbers.items():
            if name not in numbers:
                numbers[name] = np.full(len(index), NONE)
            numbers[name][rows[known]] = counted[known]
        likeness = {**part.likeness, **likeness}
    return _Scanned(index.keys, hashes, numbers, likeness) if hashes else None


def _hash_block(
    files: Mapping[str, int], roles: Mapping[str, Mapping[str, str]], across: bool, block: Block
) -> _Scanned:
    columns = _by_role(block, roles[block.file])
    named = {
        n: cells for n, cells in columns.items() if n.lower() in ID_COLUMNS or _OTHER_IDS.fullmatch(n.lower())
    }
    return _Scanned(
        files.get(block.file, NONE) << LINE_BITS | block.lines.astype(np.int64),
        {name: _hashes(comparable(cells) if across else cells) for name, cells in columns.items()},
        {name: own for name, cells in named.items() if ((own := _numbers(cells)) != NONE).any()},
        {
            name: float(matches(cells[:_SAMPLE_ROWS], _AN_ID).mean())
            for name, cells in named.items()
            if len(cells)
        },
    )


def _hashes(texts: pa.Array) -> HashArray:
    return hash_texts(texts) * ~is_empty(texts.fill_null(""))


def _numbers(ids: pa.Array) -> IntArray:
    counted, numbers = matches(ids, "^[0-9]{1,18}$"), np.full(len(ids), NONE)
    numbers[counted] = to_numpy(ids.filter(counted).cast(pa.int64()))
    return numbers


def _text_name(dataset: Dataset) -> str | None:
    """Where a row's one text is a column of a table, it goes by that column's name."""
    kind, source = kind_of(dataset), dataset.source
    columns = source.spec.columns if kind.reads_one_column and isinstance(source, Source) else {}
    return next((name for name, role in columns.items() if role == "field"), kind.text_name)


def _delivery(index: RowIndex, scanned: _Scanned | None) -> Delivery:
    corpora, kind = list(index.rows.values()), kind_of(index.dataset)
    first = max(corpora, key=len)
    fields = {_text_name(index.dataset) or name: name for name in spelled_fields(first)}
    known = {*fields, *meta_columns(fields)}
    if (heard := audio(first)) and heard.values is not None:
        # A record names its audio relative to itself, so that changes with where the records lie.
        known.add("audio")
    meta = [
        n for n in (ID, "audio", "text") if n not in known and any(n in each.attributes for each in corpora)
    ]
    hashes = scanned.hashes if scanned else {}
    roles = {own: role for role, own in meta_columns(hashes).items() if role in meta}
    written = {
        roles.get(name, name): Column(name, True, own)
        for name, own in hashes.items()
        if name != WHOLE_ROW and name.lower().partition(".")[0] not in kind.text_columns
    }
    if scanned and source_of(index.dataset).spec.columns.get(KEY) == "id":
        written.pop(SAMPLE_NAME, None)  # It is shown as the id.
    # Ids and frames are compared as the dataset has them, since each container spells them in its own way.
    encoded = {n: own for n, own in fields.items() if n not in written or not first.fields[own].is_text}
    columns = {
        name: _stored_column(index, encoded.get(name, name))
        if name in encoded or name not in written
        else written[name]
        for name in (*fields, *meta)
    }
    columns |= {name: column for name, column in written.items() if name not in columns}
    main = tuple(name for name in (*fields, *meta) if name != ID or name in fields)
    named = _id_column(
        {n: c for n, c in columns.items() if n not in main}, scanned.likeness if scanned else {}
    )
    columns = {ID if n == named else f"{n} (column)" if n == ID else n: c for n, c in columns.items()}
    whole = _whole_rows(index, hashes.get(WHOLE_ROW), bool(encoded) or not scanned)
    for name, column in columns.items():
        column.hashes[whole != 0] *= name == ID
    return Delivery(
        index,
        {**columns, WHOLE_ROW: Column(WHOLE_ROW, False, whole)},
        tuple(name for name in main if name in columns),
        {name: own for name, own in encoded.items() if is_chat(first) or first.fields[own].is_tokens},
        scanned.numbers.get(columns[ID].name) if scanned and named else None,
    )


def _whole_rows(index: RowIndex, unsplit: HashArray | None, all_rejected: bool) -> HashArray:
    """The hash of each row that cannot be split; or of each rejected one, without columns from files."""
    whole, rejected = np.zeros(len(index), np.uint64), np.flatnonzero(index.indices == NONE)
    if all_rejected:
        texts = pa.array([error.text or error.message for error in index.errors], TEXT)
        whole[rejected] = hash_texts(texts)
    if unsplit is not None:
        whole[rejected] = np.where(unsplit[rejected] != 0, unsplit[rejected], whole[rejected])
    return whole


def _written_texts(index: RowIndex, rows: IntArray, names: Sequence[str]) -> dict[str, pa.Array]:
    roles, keys = _roles(index), [np.zeros(0, np.int64)]
    parts = {name: [pa.array([], TEXT)] for name in names}
    for block in SourceRows(source_of(index.dataset)).blocks(index.places(rows)):
        keys.append(index.files[block.file] << LINE_BITS | block.lines.astype(np.int64))
        columns = _by_role(block, roles[block.file])
        for name, own in parts.items():
            own.append(columns[name] if name in columns else pa.nulls(len(block.lines), TEXT))
    at = pc.index_in(pa.array(index.keys[rows]), pa.array(np.concatenate(keys)))
    return {name: pa.concat_arrays(own).take(at).fill_null("") for name, own in parts.items()}


def _stored_column(index: RowIndex, name: str) -> Column:
    parts = []
    for corpus in index.rows.values():
        field = corpus.fields.get(name)
        if field is not None and not field.is_tokens:
            parts.append(combined(field.lengths, field.hashes))
        else:
            hashes = (_hashes(_stored(corpus, rows, name)) for rows in _blocks(np.arange(len(corpus))))
            parts.append(np.concatenate([np.zeros(0, np.uint64), *hashes]))
    return Column(name, False, index.with_rejected(parts, [0] * len(index.errors)).view(np.uint64))


def _stored_texts(index: RowIndex, rows: IntArray, name: str) -> pa.Array:
    """Empty for a rejected row."""
    indices, splits, parts = index.indices[rows], index.splits[rows], [pa.array([], TEXT)]
    sound = indices != NONE
    for at, corpus in enumerate(index.rows.values()):
        parts += (_stored(corpus, own, name) for own in _blocks(indices[sound & (splits == at)]))
    return pa.concat_arrays(parts).take(pa.array(np.cumsum(sound) - 1, mask=~sound)).fill_null("")


def _blocks(rows: IntArray) -> list[IntArray]:
    """Runs of rows, which are in order, that lie near each other."""
    return np.split(rows, np.flatnonzero(np.diff(rows // _BLOCK_ROWS)) + 1) if len(rows) else []


def _stored(corpus: Corpus, rows: IntArray, name: str) -> pa.Array:
    name = "messages" if is_chat(corpus) else name
    if name in corpus.fields:
        own = corpus.fields[name].take(rows)
        return own.joined(slice(None)) if own.is_tokens else _described(own)
    return (
        corpus.attributes[name].take(rows).cast(TEXT)
        if name in corpus.attributes
        else pa.nulls(len(rows), TEXT)
    )


def _described(frames: Field) -> pa.Array:
    sizes = (f"{length:,} {frames.unit}" for length in frames.lengths.tolist())
    if frames.values is None:
        return pa.array(sizes, TEXT)
    return pa.array(map("{}, checksum {:016x}".format, sizes, frames.hashes.tolist()), TEXT)


def _id_column(columns: Mapping[str, Column], likeness: Mapping[str, float]) -> str | None:
    """The column that names each row. One that is not called so, or not at all, must look the part too."""
    for name in sorted(columns, key=lambda name: name.lower() not in ID_COLUMNS):
        called, (own, _, hashes) = name.lower() in ID_COLUMNS, columns[name]
        if called or _OTHER_IDS.fullmatch(name.lower()):
            share = np.count_nonzero(np.diff(np.sort(hashes), prepend=np.uint64(1))) / max(len(hashes), 1)
            if share >= 0.5 if called else share > 0.99 and likeness.get(own, 0) > 0.9:
                return name
    return None
