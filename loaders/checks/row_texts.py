"""All that some rows say, as plain text, in pieces that can be sent to a task."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.checks.texts import content, has_text
from loaders.core import Corpus, Field
from loaders.core.arrays import TEXT, BoolArray, IntArray, offsets_of, row_blocks, to_numpy
from loaders.kinds.conversations import is_chat, parse_turns
from loaders.kinds.fields import without_eos

#: About how many bytes are worked on at a time, so that the temporaries stay in the processor's cache.
STEP_BYTES = 1 << 18
_TOKEN_BYTES = 6
_SYSTEM_ROLES = ("system", "developer")


class Parts(NamedTuple):
    """The fields or turns of some rows. Those of one row come in their order, but not side by side."""

    texts: pa.Array
    rows: IntArray
    is_system: BoolArray


@dataclass(frozen=True, eq=False)
class RowTexts:
    """A column for each field of text; or for chats one, with the turns as JSON."""

    columns: tuple[pa.Array, ...]
    are_chats: bool = False

    def __len__(self) -> int:
        return len(self.columns[0])

    def steps(self) -> Iterator[tuple[int, RowTexts]]:
        """In small pieces, each with its first row."""
        sizes = np.sum([to_numpy(pc.binary_length(column)) for column in self.columns], axis=0)
        for rows in row_blocks(sizes, STEP_BYTES):
            yield rows.start, RowTexts(tuple(column[rows] for column in self.columns), self.are_chats)

    def parts(self) -> Parts:
        if not self.are_chats:
            rows = np.tile(np.arange(len(self)), len(self.columns))
            return Parts(pa.concat_arrays(self.columns), rows, np.zeros(len(rows), bool))
        chats = [parse_turns(messages) for messages in self.columns[0].to_pylist()]
        return Parts(
            pa.array([text.encode(errors="replace") for chat in chats for _, text in chat], TEXT),
            np.repeat(np.arange(len(chats)), [len(chat) for chat in chats]),
            np.array([role in _SYSTEM_ROLES for chat in chats for role, _ in chat], bool),
        )


class CorpusTexts:
    """Gives the `RowTexts` of a corpus. It has no rows if the corpus has no text, as with bare ids."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        fields = [] if is_chat(corpus) else list(content(corpus).fields.values())
        fields = [without_eos(field) for field in fields if has_text(field)]
        #: For each field, whether it is quicker to work on its distinct words than on its text.
        self.by_word = list(map(_is_by_word, fields))
        self.fields = [_spaced(f) if own else f for f, own in zip(fields, self.by_word, strict=True)]

    @cached_property
    def sizes(self) -> IntArray:
        """Of each row in bytes, roughly."""
        if is_chat(self.corpus):
            return to_numpy(pc.binary_length(self.corpus.attributes["messages"]))
        return np.asarray(sum(map(_sizes, self.fields))) if self.fields else np.zeros(0, np.int64)

    def take(self, rows: IntArray) -> RowTexts:
        if is_chat(self.corpus):
            return RowTexts((self.corpus.attributes["messages"].take(rows),), are_chats=True)
        return RowTexts(
            tuple(
                (_laid_out if own else _spelled)(f, rows)
                for f, own in zip(self.fields, self.by_word, strict=True)
            )
        )

    def blocks(self, size: int) -> list[IntArray]:
        """All rows, in runs of about `size` bytes."""
        return [np.arange(rows.start, rows.stop) for rows in row_blocks(self.sizes, size)]


def _sizes(field: Field) -> IntArray:
    if field.raw is not None:
        return to_numpy(pc.binary_length(field.raw).fill_null(0))
    return field.lengths.astype(np.int64) * (1 if field.style == "char" else _TOKEN_BYTES)


def _is_by_word(field: Field) -> bool:
    return field.raw is None and field.style == "word" and 0 < len(field.token_table) < field.lengths.sum()


def _spaced(field: Field) -> Field:
    """With a space after each word of its table. Its rows' tokens then need only be laid end to end."""
    spaced = pc.binary_join_element_wise(field.token_table.cast(TEXT), *pa.array(["", " "], TEXT))
    return replace(field, token_table=spaced)


def _laid_out(field: Field, rows: IntArray) -> pa.Array:
    _, places, data = field.token_table.take(field.flat(rows)).buffers()
    offsets = np.frombuffer(places, np.int64)[offsets_of(field.lengths[rows])]
    return pa.Array.from_buffers(TEXT, len(rows), [None, pa.py_buffer(offsets), data])


def _spelled(field: Field, rows: IntArray) -> pa.Array:
    if field.raw is None and field.style == "subword":
        return pa.array(map(field.text, rows.tolist()), TEXT)
    return field.joined(rows).fill_null("")
