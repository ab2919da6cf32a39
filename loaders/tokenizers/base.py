"""What a tokenizer is, and the two that need no file."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field, Vocab
from loaders.core.arrays import TEXT, to_numpy
from loaders.tokenizers.fields import from_lists
from loaders.tokenizers.words import split_words


class Tokenizer(ABC):
    """It is sent to every task, so it must be small when pickled."""

    #: Completes "The text is split ...".
    how: ClassVar[str]
    #: Whether it loops in Python, and so gains from processes.
    slow: ClassVar[bool] = False

    @abstractmethod
    def encode(self, texts: pa.Array) -> Field:
        """A row of tokens for each text. `bind` gives them their ids once the vocabulary is known."""

    def vocab(self) -> Vocab | None:
        """Its own vocabulary. Without one, the kind reads a file or builds one."""
        return None

    def verbatim(self) -> Tokenizer:
        """This tokenizer for text that spells out its special tokens, as a chat template's does."""
        return self

    def for_target(self) -> Tokenizer:
        """This tokenizer for the target of a translation, which may begin or end in its language's code."""
        return self

    @property
    def added(self) -> tuple[Sequence[str], Sequence[str]]:
        """The tokens that it puts before and after each text."""
        return (), ()

    @property
    def files(self) -> tuple[Path, ...]:
        return ()


class Whitespace(Tokenizer):
    how = "on whitespace"

    def encode(self, texts: pa.Array) -> Field:
        return split_words(texts)


class Characters(Tokenizer):
    """One token per code point, spaces included."""

    how = "by character"

    def encode(self, texts: pa.Array) -> Field:
        whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar("", TEXT))
        encoded = pc.dictionary_encode(pa.array(np.frombuffer(whole[0].as_py().encode("utf-32-le"), "<u4")))
        table = pa.array(map(chr, encoded.dictionary.to_pylist()), TEXT)
        lengths = to_numpy(pc.utf8_length(texts))
        return Field.from_lengths(to_numpy(encoded.indices), lengths, token_table=table, style="char")


class Listed(Tokenizer):
    """For a column that holds lists of tokens."""

    how = "as its lists have it"

    def encode(self, texts: pa.Array) -> Field:
        return from_lists(texts)
