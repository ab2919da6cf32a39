"""Plain counts from batches of indices, independent of the code under test."""

from itertools import combinations

import numpy as np


def lists(batches):
    return [batch.tolist() for batch in batches]


def padding(batches, lengths):
    real = sum(int(lengths[batch].sum()) for batch in batches)
    return 1 - real / sum(len(batch) * int(lengths[batch].max()) for batch in batches)


def recurrence(first, second):
    before, after = (
        {pair for batch in epoch for pair in combinations(sorted(batch.tolist()), 2)}
        for epoch in (first, second)
    )
    return len(before & after) / len(before)


def shaped(name, count=3000):
    """Lengths in one of several shapes that real corpora have."""
    rng = np.random.default_rng(0)
    return {
        "uniform": rng.integers(1, 2000, count),
        "long-tailed": np.minimum(rng.lognormal(4, 1, count).astype(int) + 1, 2000),
        "two-peaked": np.where(
            rng.random(count) < 0.8, rng.integers(10, 20, count), rng.integers(900, 999, count)
        ),
        "few-lengths": rng.integers(3, 9, count),
    }[name]


SHAPES = ["uniform", "long-tailed", "two-peaked", "few-lengths"]
