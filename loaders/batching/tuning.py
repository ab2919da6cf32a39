"""From settings to a grouping: given boundaries, searched ones, or the tightest within a recurrence."""

from __future__ import annotations

from loaders.batching.grouping import Grouping
from loaders.batching.search import Search
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes


def choose_grouping(sizes: Sizes, batching: Batching, seed: int) -> tuple[Grouping, str]:
    if isinstance(batching.buckets, tuple):
        return Grouping(batching.buckets), ""
    if isinstance(batching.buckets, int) and len(sizes):
        return Grouping(Search(sizes, batching, batching.buckets).boundaries(batching.buckets)), ""
    return Grouping(sharpness=20 if batching.max_recurrence else 0), ""
