"""The vocabularies of prepared translation shards, of whole tokens or of subwords."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from loaders.core import DataError, Field, Vocab
from loaders.core.arrays import as_lines
from loaders.core.finding import raise_first_error
from loaders.detect.vocabs import find_vocab
from loaders.io.files import StoredFile
from loaders.kinds.translation.encoding import SPECIALS, Side
from loaders.tokenizers.base import Whitespace
from loaders.tokenizers.counting import Counted, Counts, counted
from loaders.tokenizers.subword import cut_rows
from loaders.tokenizers.subword_builder import build_subwords, thinned
from loaders.tokenizers.vocab_files import read_vocab
from loaders.tokenizers.vocabs import bind, build_vocab

VocabType = Literal["subword", "token"]


def count_units(type: VocabType, texts: pa.Array) -> Counted:
    """The counts that a vocabulary of this type is built from."""
    if type == "subword":
        return counted(cut_rows(texts)[0])
    words = Whitespace().encode(texts)
    return words.token_table, words.counts


def new_vocab(type: VocabType, found: Iterable[Counted], size: int, report: Callable[[int], None]) -> Vocab:
    counts = Counts(found, thinned if type == "subword" else None)
    if type == "token":
        return build_vocab(counts.ranked()[0], SPECIALS, size=size)
    pieces = build_subwords(*counts.ranked(), size, report)
    return Vocab.from_tokens(pieces, pad=SPECIALS.pad, eos=SPECIALS.eos, style="subword")


def reused_vocab(type: VocabType, path: Path) -> Vocab:
    """A vocabulary that is in the output folder already, if it can serve."""
    vocab, findings = read_vocab(find_vocab(StoredFile(path, str(path)), None, None)[0])
    remedy = " Delete it to build a new one, or choose another output folder."
    raise_first_error(findings, remedy)
    found = "subword" if vocab.style == "subword" else "token"
    if found != type:
        cause = f"This is a {found} vocabulary, so it cannot be reused as a {type} one."
    elif (vocab.pad_id, vocab.eos_id) != (0, 1):
        cause = "This vocabulary does not begin with <pad> and <EOS>."
    elif type == "subword":
        return vocab
    elif "UNK" in vocab:
        return replace(vocab, unk_id=vocab["UNK"])
    else:
        cause = "This vocabulary has no UNK to stand for other tokens."
    raise DataError(cause + remedy, str(path), code="bad-vocab")


def file_content(vocab: Vocab) -> bytes:
    lines = as_lines(vocab.token_table)
    return b"'" + lines[:-1].replace(b"\n", b"'\n'") + b"'\n" if vocab.style == "subword" else lines


def as_ids(vocab: Vocab, texts: pa.Array) -> pa.Array:
    """Each text as the ids that reading it would give, joined by spaces."""
    field = bind(Side.of(vocab, Whitespace()).encode(texts), vocab, vocab.pad_id, vocab.eos_id)
    ids = field.flat() if field.model_ids is None else field.model_ids[field.flat()]
    return Field.from_lengths(ids, field.lengths).joined(slice(None))
