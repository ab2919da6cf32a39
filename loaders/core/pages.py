"""Keeping a pass over a mapped file from counting as memory of this process.

The system can take such pages back, but a scheduler that watches resident size ends the job first.
"""

from __future__ import annotations

import mmap

import numpy as np

from loaders.core.arrays import Array, IntArray

#: A large array's file ends in a hole of this share of its size, as room for values that corrections add.
ROOM = 1 / 32

_HELD_BYTES = 1 << 25
#: So much is mapped around any byte that is read.
_READ_AHEAD = 1 << 16

_unreleased = 0


def note_read(values: Array, starts: IntArray, lengths: IntArray) -> None:
    """Call this before these rows of `values` are read. Now and then, the pages read so far are let go.

    They stay in the system's cache, and arrays that use them stay valid.
    """
    global _unreleased
    file = values.base
    if (
        not isinstance(file, np.memmap)
        or not isinstance(file.base, mmap.mmap)
        or not hasattr(mmap, "MADV_DONTNEED")
    ):
        return
    if len(starts):
        extent, size = (int(each) * values.itemsize for each in (np.ptp(starts), lengths.sum()))
        _unreleased += size + min(max(extent - size, 0), len(starts) * _READ_AHEAD)
    if _unreleased >= _HELD_BYTES:
        _unreleased = 0
        # The end of a private map holds what was added to it, which is in no file.
        length = len(file.base) if file.mode == "r" else int(len(file.base) * (1 - 2 * ROOM))
        file.base.madvise(mmap.MADV_DONTNEED, 0, length - length % mmap.PAGESIZE)
