"""The model's table of tokens."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, IntArray, to_numpy
from loaders.core.spelling import Style, join_tokens

#: In a look-up table, marks a token that the vocabulary lacks.
MISSING = -1


@dataclass(frozen=True, eq=False)
class Vocab:
    """Tokens by id. Make one with `Vocab.from_tokens`.

    `aliases` gives further spellings of an id, as a nine-key keyboard does for the letters on one
    key. `origin` tells a reader where the vocabulary came from, and `file` names its file if any.
    """

    token_table: pa.Array
    pad_id: int | None = None
    unk_id: int | None = None
    eos_id: int | None = None
    style: Style = "word"
    aliases: Mapping[str, int] = field(default_factory=dict)
    origin: str = "given"
    file: str | None = None
    #: A digest of all else that decides the ids: a tokenizer's rules and special tokens, and a chat template.
    rules: str | None = None
    #: The CTC blank, where the tokenizer has one of its own.
    blank_id: int | None = None

    @classmethod
    def from_tokens(
        cls,
        tokens: Iterable[str],
        *,
        pad: str | None = None,
        unk: str | None = None,
        eos: str | None = None,
        style: Style = "word",
        origin: str = "given",
    ) -> Vocab:
        """Ids count from 0 in the order given. `pad`, `unk` and `eos` count only if among the tokens."""
        spellings = tokens.cast(TEXT) if isinstance(tokens, pa.Array) else pa.array(list(tokens), TEXT)

        def find(token: str | None) -> int | None:
            at = MISSING if token is None else int(pc.index(spellings, token).as_py())
            return None if at < 0 else at

        return cls(spellings, find(pad), find(unk), find(eos), style, origin=origin)

    def __len__(self) -> int:
        return len(self.token_table)

    @property
    def is_built(self) -> bool:
        """Whether the ids were numbered from the data's own tokens, so that no published model has them."""
        return self.origin.startswith("built")

    def __contains__(self, token: object) -> bool:
        return token in self._ids

    def __getitem__(self, token: str) -> int:
        """The id of `token`. A token that the vocabulary lacks is a KeyError."""
        return self._ids[token]

    def __repr__(self) -> str:
        return f"Vocab({len(self):,} tokens, {self.origin})"

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(self.token_table.to_pylist())

    @cached_property
    def _ids(self) -> dict[str, int]:
        # Reversed, so that a repeated token keeps its first id.
        return {token: at for at, token in reversed(list(enumerate(self.tokens)))} | dict(self.aliases)

    def lookup(self, spellings: pa.Array) -> IntArray:
        """The id of each spelling, or `MISSING`."""
        known = pa.concat_arrays([pa.array(list(self.aliases), TEXT), self.token_table])
        ids = np.array([*self.aliases.values()], np.int32)
        ids = np.concatenate([ids, np.arange(len(self), dtype=np.int32), np.array([MISSING], np.int32)])
        return ids[to_numpy(pc.index_in(spellings, value_set=known).fill_null(len(known)))]

    def decode(self, ids: Iterable[int]) -> str:
        """The text that `ids` spell, without padding or end-of-sequence marks."""
        tokens, space = self.tokens, self.aliases.get(" ")
        kept = (at for at in ids if at not in (self.pad_id, self.eos_id))
        return join_tokens([" " if at == space else tokens[at] for at in kept], self.style)
