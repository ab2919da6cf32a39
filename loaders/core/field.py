"""One ragged column.

Text is stored as indices into a table of the tokens seen, so an unknown token keeps its spelling.
With the table ("a", "zzz"), lookup [7, MISSING] and an unknown id of 2, the values [0, 1] spell
"a zzz" and reach the model as [7, 2].
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from loaders.core.arrays import (
    TEXT,
    Array,
    HashArray,
    IntArray,
    mix,
    offsets_of,
    positions,
    row_blocks,
    spans,
    sum_rows,
    to_numpy,
)
from loaders.core.column import NO_EXAMPLE, Column, Expecting
from loaders.core.padding import Picked
from loaders.core.pages import note_read
from loaders.core.segments import Segments
from loaders.core.spelling import JOINERS, PIECES, Style, join_tokens
from loaders.core.vocab import MISSING, Vocab

#: The label of a step that has no loss. A field of such labels is padded with it too.
IGNORED = -100

#: The key of a batch that holds one class or score for each row.
LABEL = "label"

_BLOCK = 1 << 18  # values in one step of a pass: its temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Field:
    """Row i is `values[starts[i] : starts[i] + lengths[i]]`.

    Rows may overlap or come in any order, so a subset or a shifted view shares its values.
    Where the values are a `Column`, row i is its row `starts[i]`, and is fetched when it is needed.
    """

    #: Integers [total], or frames [total, width]. None where only lengths are known, as in a manifest.
    values: Array | Segments | Column | None
    starts: IntArray
    lengths: IntArray
    unit: str = "tokens"
    vocab: Vocab | None = None
    #: An Arrow array of the tokens that `values` index. For ids it is their vocabulary's, if any.
    token_table: Any = None
    #: The model's id of each token in the table, or `MISSING`. None where the values are ids already.
    lookup: IntArray | None = None
    style: Style = "word"
    #: Each row's text, kept only where its tokens cannot spell it again. It is null for a truncated row.
    raw: pa.Array | None = None
    #: Each row's content hash, kept where working it out would mean reading all frames again.
    row_hashes: HashArray | None = None
    #: How long one unit lasts, for audio.
    seconds: float | None = None
    #: What rows are padded with. By default, the vocabulary's padding id, or 0.
    pad_value: float | None = None
    #: How many marks, such as EOS, were put at the end of each row. Truncation keeps them.
    end_marks: int = 0
    #: What else decides the values, such as how features are computed. The fingerprint covers it.
    settings: str = ""

    def __post_init__(self) -> None:
        if self.token_table is None and self.vocab is not None:
            object.__setattr__(self, "token_table", self.vocab.token_table)

    @classmethod
    def from_lengths(cls, values: Array | None, lengths: IntArray, **details: Any) -> Field:
        """A field whose rows lie end to end in `values`."""
        lengths = np.asarray(lengths, np.int64)
        return cls(values, offsets_of(lengths)[:-1], lengths, **details)

    @classmethod
    def from_sequences(cls, rows: Sequence[Any]) -> Field:
        """From lists or arrays of ids, or from [frames, width] arrays."""
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        filled = [row for row in rows if len(row)]
        values = np.concatenate(filled) if filled else np.zeros(0, np.int32)
        if values.dtype.kind == "f":
            return cls.from_lengths(values.astype(np.float32, copy=False), lengths, unit="frames")
        if values.dtype.kind not in "iub":
            raise TypeError(f"A sequence must hold ids or numbers, not {values.dtype}. Encode text first.")
        narrow = values.astype(np.int32)
        pad_value = IGNORED if (narrow == IGNORED).any() else None
        return cls.from_lengths(
            narrow if np.array_equal(narrow, values) else values, lengths, pad_value=pad_value
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> Array:
        """One row as the model gets it."""
        stored = self.stored(row)
        return stored.copy() if self.model_ids is None else self.model_ids[stored]

    @property
    def is_tokens(self) -> bool:
        if isinstance(self.values, np.ndarray):
            return self.values.ndim == 1 and self.values.dtype.kind in "iu"
        return isinstance(self.values, Segments)

    @cached_property
    def blank(self) -> Array:
        """One step of padding. Ids are int32 unless they are stored wider; features keep their type."""
        if not isinstance(values := self._values, np.ndarray | Segments):
            return values.blank
        dtype = (values if self.model_ids is None else self.model_ids).dtype
        fill = self.vocab.pad_id if self.pad_value is None and self.vocab is not None else self.pad_value
        return np.full(
            values.shape[1:], fill or 0, np.promote_types(dtype, np.int32) if self.is_tokens else dtype
        )

    def padded(self, rows: IntArray, width: int) -> Array:
        """A new [rows, width, ...] array of the rows as the model gets them."""
        return self.pick(rows).padded(slice(None), width)

    def expect(self, rows: IntArray) -> None:
        """These rows will soon be padded."""
        if isinstance(self.values, Expecting):
            self.values.expect(self.starts.take(rows))

    def pick(self, rows: IntArray) -> Picked:
        """The rows, looked up once, to be padded a run at a time."""
        starts, lengths, absent = self.starts.take(rows), self.lengths.take(rows), rows == NO_EXAMPLE
        lengths[absent] = 0
        if not isinstance(self.values, np.ndarray | Segments):
            starts[absent] = NO_EXAMPLE
        return Picked(self._values, self.model_ids, starts, lengths, self.blank)

    @cached_property
    def model_ids(self) -> IntArray | None:
        """`lookup` with the unknown id in place of `MISSING`; None if the values need no look-up."""
        if self.lookup is None or self.vocab is None or self.vocab.unk_id is None:
            return self.lookup
        return np.where(self.lookup == MISSING, self.vocab.unk_id, self.lookup).astype(np.int32)

    @property
    def is_text(self) -> bool:
        """Whether the values stand for tokens of the source's text, and not for ids that it gave."""
        return self.token_table is not None and (self.vocab is None or self.lookup is not None)

    @property
    def table_ids(self) -> IntArray:
        """The vocabulary's id of each of `token_table`, or `MISSING`."""
        if self.lookup is not None:
            return self.lookup
        return np.arange(0 if self.token_table is None else len(self.token_table))

    def with_vocab(self, vocab: Vocab) -> Field:
        """The same text, mapped to another vocabulary."""
        if self.token_table is None:
            return replace(self, vocab=vocab, style=vocab.style)
        return replace(self, vocab=vocab, lookup=vocab.lookup(self.token_table))

    def take(self, rows: IntArray) -> Field:
        """The given rows, without copying values."""
        return replace(
            self,
            starts=self.starts[rows],
            lengths=self.lengths[rows],
            raw=None if self.raw is None else self.raw.take(rows),
            row_hashes=None if self.row_hashes is None else self.row_hashes[rows],
        )

    def stored(self, row: int) -> Array:
        """One row's stored values: a view, not to be written to."""
        values, start, length = self._values, self.starts[row], int(self.lengths[row])
        return (
            values[start : start + length] if isinstance(values, np.ndarray) else self.flat(np.array([row]))
        )

    def flat(self, rows: slice | IntArray = slice(None)) -> Array:
        """The stored values of `rows`, end to end."""
        starts, lengths = self.starts[rows], self.lengths[rows]
        if isinstance(values := self._values, Segments):
            return values.flat(starts, lengths)
        if not isinstance(values, np.ndarray):
            width = int(lengths.max(initial=0))
            return values.padded(starts, width)[np.arange(width) < lengths[:, None]]
        note_read(values, starts, lengths)
        if len(starts) and np.array_equal(starts[1:], starts[:-1] + lengths[:-1]):
            return values[starts[0] : starts[-1] + lengths[-1]]
        return values[spans(starts, lengths)]

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """A pass over all rows in bounded memory: runs of rows, each with its flat values."""
        for rows in row_blocks(self.lengths, _BLOCK):
            yield rows, self.flat(rows)

    def row_sums(self, weights: Array) -> IntArray:
        """For each row, the sum of `weights[value]`. With a mask of tokens, how many of them it holds."""
        return self.row_totals(weights.take)

    def row_totals(self, weigh: Callable[[Array], Array]) -> IntArray:
        """For each row, the sum of what `weigh` makes of its values."""
        sums = np.zeros(len(self), np.int64)
        for rows, values in self.blocks():
            sums[rows] = sum_rows(weigh(values), self.lengths[rows])
        return sums

    @cached_property
    def counts(self) -> IntArray:
        """How often each stored value occurs, aligned with `token_table`."""
        if self.token_table is None:
            raise ValueError("This field has no vocabulary, so its tokens cannot be counted by spelling.")
        counts = np.zeros(len(self.token_table), np.int64)
        for _, values in self.blocks():
            np.add.at(counts, values, 1)
        return counts

    @property
    def ignores(self) -> bool:
        """Whether these are labels, of which some may be `IGNORED`."""
        return self.pad_value == IGNORED

    @cached_property
    def loss_counts(self) -> IntArray:
        """How many steps of each row carry loss, if these are labels."""
        return self.row_totals(lambda values: values != IGNORED) if self.ignores else self.lengths

    def spell(self, row: int) -> list[str]:
        """One row's tokens as the source spells them; bare ids as digits."""
        stored = self.stored(row)
        if self.token_table is None:
            return [str(value) for value in stored.tolist()]
        return list(self.token_table.take(stored).to_pylist())

    def text(self, row: int) -> str:
        """One row for a person to read."""
        if self.raw is not None and self.raw[row].is_valid:
            return str(self.raw[row].as_py())
        if not self.is_tokens:
            return f"{self.lengths[row]:,} {self.unit}"
        tokens = self.spell(row)
        if tokens and self.vocab is not None and self[row][-1] == self.vocab.eos_id:
            tokens.pop()
        return join_tokens(tokens, self.style)

    def joined(self, rows: slice | IntArray) -> pa.Array:
        """The tokens of many rows, joined in Arrow for searching. Subwords stay escaped."""
        if self.raw is not None or self.style in PIECES:
            picked = np.arange(len(self))[rows]
            texts = pa.nulls(len(picked), TEXT) if self.raw is None else self.raw.take(picked)
            spelled = pa.array(map(self.text, picked[to_numpy(texts.is_null())]), TEXT)
            return pc.replace_with_mask(texts, texts.is_null(), spelled) if len(spelled) else texts
        values = self.flat(rows)
        tokens = pa.array(values).cast(TEXT) if self.token_table is None else self.token_table.take(values)
        lists = pa.LargeListArray.from_arrays(offsets_of(self.lengths[rows]), tokens)
        return pc.binary_join(lists, pa.scalar(JOINERS[self.style], TEXT))

    @cached_property
    def hashes(self) -> HashArray:
        """A 64-bit hash of each row's content, the same in every process and for every vocabulary."""
        if self.row_hashes is not None:
            return self.row_hashes
        if self.values is None:
            return mix(self.lengths.astype(np.uint64))
        if not self.is_tokens:
            return np.array([hash_bytes(self.stored(row).tobytes()) for row in range(len(self))], np.uint64)
        return hash_tokens(self, hash_texts(self.token_table) if self.is_text else None)

    @property
    def _values(self) -> Array | Segments | Column:
        if self.values is None:
            raise ValueError("This field has lengths only. Fetch its content yourself, by a batch's 'index'.")
        return self.values


def with_label_padding(fields: Mapping[str, Field]) -> dict[str, Field]:
    """`labels` beside `input_ids` are padded with `IGNORED`, as models expect: 0 would be learned."""
    padded = dict(fields)
    for name, field in fields.items():
        if (
            name.endswith("labels")
            and f"{name.removesuffix('labels')}input_ids" in fields
            and field.is_tokens
        ):
            padded[name] = replace(field, pad_value=IGNORED)
    return padded


def no_label(labels: Array) -> Array:
    """What stands among `labels` for a row that has none, and so no loss."""
    return np.array(np.nan if labels.dtype.kind == "f" else IGNORED, labels.dtype)


def hash_tokens(field: Field, table: HashArray | None) -> HashArray:
    """The hash of each row of tokens. `table` holds each token's hash; bare ids stand for themselves."""
    hashes = np.zeros(len(field), np.uint64)
    for rows, values in field.blocks():
        lengths = field.lengths[rows]
        salt = (positions(lengths) + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        tokens = values.astype(np.uint64) if table is None else table[values]
        hashes[rows] = sum_rows(mix(tokens + salt), lengths)
    return hashes


def hash_bytes(data: bytes | memoryview) -> int:
    return xxhash.xxh3_64_intdigest(data)


def hash_texts(texts: pa.Array) -> HashArray:
    """A stable 64-bit hash of each text."""
    encoded = texts.fill_null("").cast(pa.large_binary())
    # A slice at a time, so that few are Python objects at once and other threads get their turn.
    slices = (encoded[at : at + 2048].to_pylist() for at in range(0, len(texts), 2048))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, chain.from_iterable(slices)), np.uint64, len(texts))
