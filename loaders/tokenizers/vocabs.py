"""Building a vocabulary, and giving a field its ids."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field, Vocab
from loaders.core.arrays import TEXT, to_numpy
from loaders.core.spelling import Style
from loaders.core.vocab import MISSING
from loaders.tokenizers.fields import append_value, table_index

#: Until `bind`, this goes before the text of a token that is unknown although it may spell a known one.
UNKNOWN_MARK = "\0unknown\0"
#: Until `bind`, this stands for EOS. No token can be spelled so, but one can be spelled <EOS>.
_END = "\n\n"


@dataclass(frozen=True)
class Specials:
    """A kind's special tokens. Those in `first` and `last` stand around the tokens of the text."""

    pad: str | None = None
    unk: str | None = None
    eos: str | None = None
    first: tuple[str, ...] = ()
    last: tuple[str, ...] = ()

    @property
    def tokens(self) -> set[str]:
        return set(filter(None, [self.pad, self.unk, self.eos, *self.first, *self.last]))


def build_vocab(
    tokens: pa.Array,
    specials: Specials,
    *,
    size: int | None = None,
    style: Style = "word",
    origin: str = "built",
) -> Vocab:
    """A vocabulary of distinct `tokens` in their order. `size` caps it, with room for every special token."""
    placed, named = {*specials.first, *specials.last}, specials.tokens
    tokens = tokens.filter(pc.invert(pc.is_in(tokens, pa.array([*placed, _END], TEXT))))
    if size is not None:
        special = to_numpy(pc.is_in(tokens, pa.array(named, TEXT)))
        tokens = tokens.filter(special | (np.cumsum(~special) <= size - len(named)))
    tokens = pa.concat_arrays([pa.array(specials.first, TEXT), tokens, pa.array(specials.last, TEXT)])
    return Vocab.from_tokens(
        tokens, pad=specials.pad, unk=specials.unk, eos=specials.eos, style=style, origin=origin
    )


def with_eos(field: Field, vocab: Vocab | None) -> Field:
    """End each row that has tokens in EOS, if `vocab` has one or is yet to be built."""
    if vocab is not None and vocab.eos_id is None:
        return field
    field, end = table_index(field, _END) if field.is_text or vocab is None else (field, vocab.eos_id or 0)
    return replace(append_value(field, end, field.lengths > 0), end_marks=field.end_marks + 1)


def bind(field: Field, vocab: Vocab, *reserved: int | None) -> Field:
    """The field with the ids of `vocab`. Text that spells the token of a `reserved` id is unknown."""
    if not field.is_text:
        return field.with_vocab(vocab)
    table = field.token_table
    lookup = vocab.lookup(table)
    lookup[np.isin(lookup, [at for at in reserved if at is not None])] = MISSING
    if (end := pc.index(table, _END).as_py()) >= 0 and vocab.eos_id is not None:
        lookup[end] = vocab.eos_id
        table = pc.if_else(pc.equal(table, _END), vocab.token_table[vocab.eos_id], table)
    return replace(
        field, vocab=vocab, lookup=lookup, token_table=pc.replace_substring(table, UNKNOWN_MARK, "")
    )
