"""The two ways of turning a side's text into ids while preparing: whole tokens, or subwords."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError, Field
from loaders.core.arrays import TEXT, to_numpy
from loaders.corpora.counting import Counted, Counts, counted
from loaders.corpora.translation.encoding import UNK
from loaders.corpora.translation.subword import SubwordEncoder, cut_rows
from loaders.corpora.translation.subword_builder import RESERVED, build_subwords, thinned
from loaders.io.tokens import append_value
from loaders.io.vocab_files import read_vocab
from loaders.io.words import split_words
from loaders.prepare.raw import as_lines

VocabType = Literal["subword", "token"]


EOS_ID = 1


@dataclass(frozen=True)
class Codebook:
    """A vocabulary that tasks can carry: `entries` is its tokens or pieces, one a line."""

    type: VocabType
    entries: bytes

    @classmethod
    def of(cls, type: VocabType, entries: pa.Array) -> Codebook:
        return cls(type, as_lines(entries))

    def __len__(self) -> int:
        return self.entries.count(b"\n")

    @property
    def file_content(self) -> bytes:
        if self.type == "token":
            return self.entries
        return b"'" + self.entries[:-1].replace(b"\n", b"'\n'") + b"'\n"

    def encode(self, texts: pa.Array) -> pa.Array:
        """Each text as ids joined by spaces, with EOS last."""
        ids = append_value(_encoder(self)(texts), EOS_ID, np.ones(len(texts), np.bool_))
        return ids.joined(slice(None))


def new_counts(type: VocabType) -> Counts:
    return Counts(thinned if type == "subword" else None)


def count_units(type: VocabType, texts: pa.Array) -> Counted:
    """The counts that a vocabulary of this type is built from."""
    if type == "subword":
        return counted(cut_rows(texts)[0])
    words = split_words(texts)
    return words.token_table, words.counts


def build_codebook(type: VocabType, counts: Counts, size: int, report: Callable[[int], None]) -> Codebook:
    units, frequencies = counts.ranked()
    if type == "subword":
        return Codebook.of(type, pa.array(build_subwords(units, frequencies, size, report), TEXT))
    words = units.filter(pc.invert(pc.is_in(units, value_set=pa.array([*RESERVED, UNK], TEXT))))
    parts = [pa.array(RESERVED, TEXT), words[: size - len(RESERVED) - 1], pa.array([UNK], TEXT)]
    return Codebook.of(type, pa.concat_arrays(parts))


def read_codebook(type: VocabType, path: Path) -> Codebook:
    """A vocabulary that is in the output folder already, if it can serve."""
    vocab, findings = read_vocab(path, str(path))
    faults = [finding for finding in findings if finding.severity == "error"]
    remedy = "Delete it to build a new one, or choose another output folder."
    if faults:
        raise DataError(f"{faults[0].message} {remedy}", str(path), faults[0].line, "bad-vocab")
    found = "subword" if vocab.style == "subword" else "token"
    if found != type:
        cause = f"This is a {found} vocabulary, so it cannot be reused as a {type} one."
    elif (vocab.pad_id, vocab.eos_id) != (0, EOS_ID):
        cause = "This vocabulary does not begin with <pad> and <EOS>."
    elif type == "token" and UNK not in vocab:
        cause = f"This vocabulary has no {UNK} to stand for other tokens."
    else:
        return Codebook.of(type, vocab.token_table)
    raise DataError(f"{cause} {remedy}", str(path), code="bad-vocab")


@lru_cache(maxsize=2)  # one for each side, so that a worker sets them up once and not for each chunk
def _encoder(codebook: Codebook) -> Callable[[pa.Array], Field]:
    entries = codebook.entries.decode().split("\n")[:-1]
    if codebook.type == "subword":
        return partial(_encode_subwords, SubwordEncoder(entries))
    return partial(_encode_tokens, pa.array(entries, TEXT), entries.index(UNK))


def _encode_subwords(encoder: SubwordEncoder, texts: pa.Array) -> Field:
    return Field.from_lengths(*encoder.encode_rows(texts))


def _encode_tokens(tokens: pa.Array, unknown: int, texts: pa.Array) -> Field:
    words = split_words(texts)
    ids = to_numpy(pc.index_in(words.token_table, value_set=tokens).fill_null(unknown))
    # A literal <EOS> or <pad> is a word like any other, and must not end or pad its sentence.
    return Field.from_lengths(np.where(ids <= EOS_ID, unknown, ids)[words.flat()], words.lengths)
