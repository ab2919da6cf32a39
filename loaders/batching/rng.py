"""All the randomness of a plan.

Only the generator's raw bits are used: NumPy keeps those the same in every release, which it does not
promise for `permutation` and its kin. A run can so be resumed after an upgrade.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from loaders.core.arrays import IntArray

#: No exponential delay made of `uniform` reaches this many means: its 53 bits give at most 36.7.
LONGEST_DELAY = 40


class EpochRng:
    """The random stream of one pair (seed, epoch)."""

    def __init__(self, seed: int, epoch: int) -> None:
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(epoch,)))

    @classmethod
    def fixed(cls) -> EpochRng:
        """A stream for choices that hold in all epochs and for all seeds."""
        return cls(0, 1 << 31)

    def uniform(self, count: int) -> NDArray[np.float64]:
        """Numbers from 0 up to, but never, 1."""
        return np.asarray((self._bits.random_raw(count) >> np.uint64(11)).view(np.int64) * 2.0**-53)

    def draws(self) -> Iterator[float]:
        """Such numbers without end."""
        while True:
            yield from self.uniform(1024).tolist()

    def permutation(self, count: int) -> IntArray:
        return _argsort_high_bits(self._bits.random_raw(count))

    def order(self, groups: IntArray) -> IntArray:
        """The positions of `groups` sorted by group, in random order within each."""
        keys = self._bits.random_raw(len(groups))
        if bits := int(groups.max(initial=0)).bit_length():
            keys >>= np.uint64(bits)
            keys |= groups.view(np.uint64) << np.uint64(64 - bits)
        return _argsort_high_bits(keys)


def stable_order(groups: IntArray) -> IntArray:
    """The positions of int64 `groups` sorted by group, ties in order."""
    bits = max(int(groups.max(initial=0)).bit_length(), 1)
    if bits + len(groups).bit_length() > 64:
        return np.argsort(groups, kind="stable")
    return _argsort_high_bits(groups.view(np.uint64) << np.uint64(64 - bits))


def _argsort_high_bits(keys: NDArray[np.uint64]) -> IntArray:
    # Sorting values is several times quicker than argsort, so each key carries its position in its low bits.
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    keys &= ~low
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    keys &= low
    return keys.view(np.int64)
