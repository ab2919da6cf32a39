"""Examples that fit no row and no budget, and the `max_length` that leaves them out on purpose."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from loaders.batching.settings import Batching
from loaders.batching.sizes import measure, per_side
from loaders.core import Corpus
from loaders.core.arrays import Array, IntArray
from loaders.core.blend import Blend
from loaders.core.phrases import option, the_option
from loaders.core.sides import is_paired
from loaders.core.spelling import count_of, visible
from loaders.core.tokens import is_shifted


def room(batching: Batching, fields: Collection[str]) -> int | None:
    """The longest example that fits a packed row or the budget, if there is either."""
    limit = batching.pack or per_side(batching, fields).max_tokens
    return None if limit is None else limit - limit % batching.pad_to_multiple


def misfits(corpus: Corpus, batching: Batching) -> IntArray:
    """The examples that do not fit, unless `max_length` already says that they are left out."""
    longest, cap, none = room(batching, corpus.fields), batching.max_length, np.zeros(0, np.int64)
    if longest is None or (cap is not None and cap <= longest):
        return none
    if all(field.lengths.max(initial=0) <= longest for field in corpus.fields.values()):
        return none
    rows = np.flatnonzero(corpus.lengths() > longest)
    if isinstance(corpus, Blend):
        rows = rows[~corpus.left_out[rows]]
    return none if cap is not None and _over_cap(corpus, batching)[rows].all() else rows


def capped(batching: Batching, splits: Mapping[str, Corpus]) -> Batching:
    """Settings with the same batches, and with the `max_length` that fits if any of the splits needs it."""
    for corpus in splits.values():
        if len(misfits(corpus, batching)):
            return replace(batching, max_length=room(batching, corpus.fields) or 1)
    return batching


def without_idle_cap(batching: Batching, fields: Collection[str]) -> Batching:
    """The reverse: no `max_length` if it leaves out only what would not fit anyway."""
    if (longest := room(batching, fields)) is not None and (batching.max_length or 0) >= longest:
        return replace(batching, max_length=None)
    return batching


def held_back(corpus: Corpus, batching: Batching) -> IntArray:
    """The examples that fit a packed row or the budget, but that `max_length` leaves out."""
    if batching.max_length is None or (longest := room(batching, corpus.fields)) is None:
        return np.zeros(0, np.int64)
    return np.flatnonzero(_over_cap(corpus, batching) & (corpus.lengths() <= longest))


def at_stake(corpus: Corpus, rows: IntArray) -> str:
    """`2 of 90 examples, with 300 of 1,000 tokens (30.0%)`, each by its longest field."""
    lengths = corpus.lengths()
    unit = max(corpus.fields.values(), key=lambda field: field.lengths.sum()).unit
    lost, total = int(lengths[rows].sum()), int(lengths.sum())
    return (
        f"{len(rows):,} of {count_of(len(corpus), 'example')}, "
        f"with {lost:,} of {total:,} {unit} ({lost / total:.1%})"
    )


def can_pack(corpus: Corpus) -> bool:
    """A label, or the score of one side of a pair, is that of a whole row."""
    return corpus.label is None and not is_paired(corpus.fields)


def refuse_packed_labels(corpus: Corpus, batching: Batching) -> None:
    if batching.pack is None or can_pack(corpus):
        return
    if corpus.label is None or any(field.ignores for field in corpus.fields.values()):
        raise ValueError(
            "Each answer of this data is scored as a whole row, but "
            + option("pack")
            + " lays several examples in one row. Use "
            + option("buckets")
            + " in place of "
            + option("pack")
            + "."
        )
    raise ValueError(
        "This data has a label for each example, but "
        + option("pack")
        + " lays several examples in one row. Use "
        + option("buckets")
        + " in place of "
        + option("pack")
        + ", or set "
        + option("label", "none")
        + " to train without the label."
    )


def refuse_misfits(corpus: Corpus, batching: Batching) -> None:
    if batching.max_length is not None or not len(rows := misfits(corpus, batching)):
        return
    setting, multiple = "pack" if batching.pack else "max_tokens", batching.pad_to_multiple
    needed = -(-int(corpus.lengths()[rows].max()) // multiple) * multiple
    if is_paired(corpus.fields):
        needed *= 2
    file, line = corpus.place(int(rows[0]))
    leave_out = (
        "set " + option("max_length", room(batching, corpus.fields)) + " to leave them out, "
        if len(rows) < len(corpus)
        else ""
    )
    cut_up = ""
    if is_shifted(corpus.fields) and (longest := room(batching, corpus.fields)):
        instead = " in place of " + option("truncate") if corpus.truncated else ""
        cut_up = "load with " + option("window", longest) + instead + " to cut them into several examples, "
    raise ValueError(
        option(setting, getattr(batching, setting))
        + f" is too small for {at_stake(corpus, rows)}. The first is at {visible(file)}:{line}. Raise "
        + option(setting)
        + f" to {needed} to keep them, "
        + cut_up
        + leave_out
        + "or cut text with "
        + the_option("truncate")
        + "."
    )


def _over_cap(corpus: Corpus, batching: Batching) -> Array:
    """For each example, whether `max_length` leaves it out. That goes by the field that `by` names."""
    sizes = measure({name: field.lengths for name, field in corpus.fields.items()}, batching)
    return sizes.key > (batching.max_length or np.inf)
