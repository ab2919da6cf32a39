"""Small fields of text, for the tests of the analysis and of search."""

import numpy as np
import pyarrow as pa
from hypothesis import strategies as some

from loaders.core import Field, Vocab
from loaders.core.arrays import TEXT

WORDS = ["a", "b", "ab", "Ba", "c.", "<unk>", "中"]
ROWS = some.lists(some.lists(some.sampled_from(WORDS), max_size=6), min_size=1, max_size=12)


def text_field(rows, known=None, style="word"):
    symbols = list(dict.fromkeys(token for row in rows for token in row))
    vocab = Vocab.from_tokens(symbols if known is None else known, unk="<unk>", eos="<EOS>", style=style)
    values = np.array([symbols.index(token) for row in rows for token in row], np.int32)
    field = Field.from_lengths(
        values, [len(row) for row in rows], token_table=pa.array(symbols, TEXT), style=style
    )
    return field.with_vocab(vocab)
