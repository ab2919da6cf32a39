"""Collation asks a field for padded rows, so its values need not be an array."""

from dataclasses import replace

import numpy as np
import pytest

from loaders import Batching, Corpus, Field, Loader
from loaders.core.column import Chain
from tests.training.helpers import assert_same

LENGTHS = np.array([3, 1, 4, 1, 5, 2, 6])


class Computed:
    """Every frame of row i is [i + 1, i + 1]."""

    lengths, blank = LENGTHS, np.zeros(2, np.float32)

    def __init__(self):
        self.asked = []

    def padded(self, rows, width):
        self.asked += rows.tolist()
        frames = np.zeros((len(rows), width, 2), np.float32)
        for at, row in enumerate(rows):
            frames[at, : LENGTHS[row]] = row + 1
        return frames


def stored(rows=range(7)):
    return Field.from_sequences([np.full((LENGTHS[row], 2), row + 1.0) for row in rows])


def corpus_of(column):
    return Corpus.from_fields({"feats": Field(column, np.arange(7), LENGTHS, "frames")})


@pytest.mark.parametrize(
    "make", [Computed, lambda: Chain([stored([0, 1]), stored([2]), stored([3, 4, 5, 6])])]
)
@pytest.mark.parametrize(
    "batching",
    [
        Batching(batch_size=3),
        Batching(batch_size=3, buckets=[4], max_length=6, fixed_shapes=True),
        Batching(batch_size=2, pack=8),
    ],
)
def test_a_column_gives_the_batches_that_stored_values_give(make, batching):
    picked = [6, 0, 2, 3, 5]
    ours, theirs = (c.take(picked) for c in (corpus_of(make()), Corpus.from_fields({"feats": stored()})))
    assert_same(Loader(ours, batching, masks=True), Loader(theirs, batching, masks=True))
    assert ours[2]["feats"].tolist() == [[3, 3]] * 4


def test_a_rank_fetches_only_its_own_rows_and_planning_none():
    column = Computed()
    loader = Loader(corpus_of(column), Batching(batch_size=2), rank=1, world_size=2)
    assert (len(loader), column.asked) == (2, [])
    seen = np.concatenate([batch["index"] for batch in loader])
    assert sorted(column.asked) == sorted(seen)


@pytest.mark.parametrize(("pack", "expected"), [(None, [[5, 6], [7, -100]]), (4, [[5, 6, 7, -100]])])
def test_a_field_has_its_own_pad_value(pack, expected):
    ids = Field.from_sequences([[5, 6], [7]])
    corpus = Corpus.from_fields({"ids": ids, "labels": replace(ids, pad_value=-100)})
    (batch,) = Loader(corpus, Batching(batch_size=2, pack=pack, shuffle=False))
    assert (batch["labels"].tolist(), batch["ids"].min()) == (expected, 0)
