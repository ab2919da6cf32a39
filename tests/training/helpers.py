import json

import numpy as np
from hypothesis import strategies as st

from loaders import Batching, Corpus


def corpus_of(lengths, **other_lengths):
    """Example i holds ids from 1000 * i on, so that a value tells where it came from. The first is 0."""
    columns = {"tokens": lengths, **other_lengths}
    return Corpus.from_sequences(
        **{name: [1000 * i + np.arange(n) for i, n in enumerate(column)] for name, column in columns.items()}
    )


def corpus_for(lengths, batching):
    """With a second field, of the same lengths backwards, if the settings are by two."""
    return corpus_of(lengths, **({"other": lengths[::-1]} if batching.by else {}))


def mixed_corpus(count=200, seed=0):
    return corpus_of(np.random.default_rng(seed).integers(1, 30, count))


def indices(batches):
    """Each batch's examples, without the rows that only fill up a shape."""
    return [[at for at in np.asarray(batch["index"]).tolist() if at >= 0] for batch in batches]


def seen(batches):
    return sorted(at for batch in indices(batches) for at in batch)


def stored(state):
    return json.loads(json.dumps(state))


def assert_same(ours, theirs):
    ours, theirs = list(ours), list(theirs)
    assert len(ours) == len(theirs)
    for one, other in zip(ours, theirs, strict=True):
        assert one.keys() == other.keys()
        for key in one:
            np.testing.assert_array_equal(np.asarray(one[key]), np.asarray(other[key]), key, strict=True)


lengths_lists = st.integers(1, 90).flatmap(lambda n: st.lists(st.integers(1, 24), min_size=n, max_size=n))


@st.composite
def batchings(draw, drop_last=True):
    """Settings under which every length of `lengths_lists` fits."""
    size = draw(
        st.sampled_from(
            [{"batch_size": 3}, {"batch_size": 8}, {"max_tokens": 48}, {"max_tokens": 100, "batch_size": 6}]
        )
    )
    styles = [{}, {"buckets": 3}, {"buckets": [5, 12]}, {"buckets": 2, "shortest_first": True}, {"pack": 24}]
    styles += [{"max_recurrence": 1}, {"max_recurrence": 0.9, "buckets": 3}]
    style = draw(st.sampled_from(styles))
    by_recurrence = "max_recurrence" in style
    return Batching(
        **size,
        **style,
        by=draw(st.sampled_from([None, ["tokens", "other"]])),
        shuffle=by_recurrence or draw(st.sampled_from([True, True, False])),
        drop_last=draw(st.sampled_from([False, False, drop_last])),
        max_length=draw(st.sampled_from([None, 20])),
        pad_to_multiple=draw(st.sampled_from([1, 4])),
        fixed_shapes=draw(st.booleans()) and ("buckets" in style or not by_recurrence),
    )
