"""A user's batch settings beside other ways to batch the same examples at the same size.

Every figure is counted in a real plan, and every way is a `Batching` that can be adopted as it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from loaders.analysis.padding import Summary, plan_of, recurrence_between, summarise
from loaders.batching.search import equal_shares
from loaders.batching.settings import Batching
from loaders.batching.sizes import histogram
from loaders.core import Corpus
from loaders.core.arrays import IntArray
from loaders.io.tasks import Progress

YOURS, RANDOM, SORTED, LOOSE, PACKED = "yours", "random", "sorted", "loose sort", "packed"
EQUAL_COUNT, EQUAL_MASS, SEARCHED = "equal-count", "equal-mass", "searched"

_BUCKETS = 10  # compared where the user has none
_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_CURVE_POINTS, _LARGE = 7, 200_000  # a corpus of more examples gets half the points
_WORTHWHILE = 0.005  # the least saving in padding share that is suggested
_SHORTEST_PACK = 128


@dataclass(frozen=True)
class Trial:
    """One way to batch, with the figures of epoch 0 and its recurrence in epoch 1."""

    name: str
    batching: Batching
    boundaries: tuple[int, ...]
    summary: Summary
    recurrence: float


def try_out(corpus: Corpus, batching: Batching, seed: int = 0, name: str = YOURS) -> Trial:
    first, second = (plan_of(corpus, batching, seed, epoch) for epoch in (0, 1))
    return Trial(name, batching, first.boundaries, summarise(first), recurrence_between(first, second))


def compare(
    corpus: Corpus, batching: Batching, seed: int = 0, *, progress: Progress | None = None
) -> list[Trial]:
    """The user's settings first, then random, sorted, three kinds of buckets, a loose sort and packing."""
    yours, plain = try_out(corpus, batching, seed), plain_settings(batching)
    count = batching.buckets if isinstance(batching.buckets, int) else len(batching.buckets or ()) + 1
    shaped = plain_settings(batching, keep_shapes=True)
    random = try_out(corpus, plain, seed, RANDOM)
    # As much recurrence as the user has now, but enough above that of random batches to gain something.
    allowed = max(min(yours.recurrence, 0.25) if batching.shuffle else 0, 3 * random.recurrence, 0.001)
    ways = {
        SORTED: replace(plain, max_recurrence=1),
        **_bucketings(corpus, shaped, count if count > 1 else _BUCKETS),
        LOOSE: replace(plain, max_recurrence=batching.max_recurrence or _rounded(min(allowed, 0.9))),
        **_packing(corpus, batching, plain),
    }
    trials = [yours, random]
    for done, (name, way) in enumerate(ways.items()):
        if progress:
            progress(f"Trying {name} batching", done, len(ways))
        trials.append(try_out(corpus, way, seed, name))
    return trials


def suggestion(trials: Sequence[Trial]) -> Trial | None:
    """The way of `compare` that pads clearly less than the user's, for little or no more recurrence.

    A model that expects fixed shapes or packed rows is never steered to anything else.
    """
    yours, named = trials[0], {trial.name: trial for trial in trials}
    if yours.batching.pack:
        return None
    loose = named[LOOSE]
    fair = [
        trial
        for trial in ([named[SEARCHED]] if yours.batching.fixed_shapes else [loose, named[SEARCHED]])
        if trial.summary.padding <= yours.summary.padding - _WORTHWHILE
        and (yours.batching.fixed_shapes or trial.recurrence <= max(yours.recurrence, loose.recurrence))
    ]
    return min(fair, key=lambda trial: trial.summary.padding, default=None)


def suggestion_sentence(yours: Trial, best: Trial) -> str:
    way = "Searched buckets" if best.name == SEARCHED else "A loose sort"
    return (
        f"{way} would cut padding from {yours.summary.padding:.1%} to {best.summary.padding:.1%}, "
        f"with a recurrence of {best.recurrence:.2%} against your {yours.recurrence:.2%}."
    )


def comparison_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """One row a trial. `padding` is over all fields; with several, each has `<field> padding` too."""
    rows = []
    for trial in trials:
        summary = trial.summary
        fields = {f"{name} padding": share for name, share in summary.field_padding.items()}
        rows.append(
            {
                "batching": trial.name,
                "padding": summary.padding,
                **(fields if len(fields) > 1 else {}),
                "recurrence": trial.recurrence,
                "steps": summary.steps,
                "shapes": summary.shapes,
                "largest batch": "{:,} × {:,}".format(*summary.largest),
                "dropped": sum(summary.dropped.values()),
            }
        )
    return pd.DataFrame(rows)


def best_curve(
    corpus: Corpus, plain: Batching, seed: int = 0, *, progress: Progress | None = None
) -> pd.DataFrame:
    """The least `padding` found at each `recurrence`, from random batches to sorted ones."""
    ends = [try_out(corpus, plain, seed), try_out(corpus, replace(plain, max_recurrence=1), seed)]
    low, high = (max(end.recurrence, 1e-6) for end in ends)
    inner = _CURVE_POINTS // 2 if len(corpus) > _LARGE else _CURVE_POINTS
    limits = np.geomspace(low, high, inner + 2)[1:-1].tolist() if high > 2 * low else []
    trials = list(ends)
    for done, limit in enumerate(limits):
        if progress:
            progress("Tracing the best curve", done, len(limits))
        trials.append(try_out(corpus, replace(plain, max_recurrence=_rounded(limit)), seed))
    points = sorted({(trial.recurrence, trial.summary.padding) for trial in trials})
    curve = pd.DataFrame(points, columns=["recurrence", "padding"])
    return curve[curve["padding"] <= curve["padding"].cummin()]


def bucket_curves(
    corpus: Corpus, plain: Batching, seed: int = 0, *, progress: Progress | None = None
) -> pd.DataFrame:
    """The `padding` of each kind of `batching` with buckets, by the number of `buckets` asked for."""
    rows = []
    counts = [count for count in _COUNTS if count <= max(len(corpus) // 4, 2)]
    for done, count in enumerate(counts):
        if progress:
            progress("Trying numbers of buckets", done, len(counts))
        ways = _bucketings(corpus, plain, count)
        shares = {way: summarise(plan_of(corpus, way, seed)).padding for way in set(ways.values())}
        rows += [{"batching": name, "buckets": count, "padding": shares[way]} for name, way in ways.items()]
    return pd.DataFrame(rows)


def plain_settings(batching: Batching, *, keep_shapes: bool = False) -> Batching:
    """Random batches of the same size and limits. For packed ones, that is a budget of as many cells."""
    plain = replace(
        batching,
        buckets=None,
        shuffle=True,
        fixed_shapes=batching.fixed_shapes and keep_shapes,
        shortest_first=False,
        max_recurrence=None,
        pack=None,
    )
    if batching.pack is None:
        return plain
    limits = (batching.max_tokens, batching.batch_size and batching.batch_size * batching.pack)
    return replace(plain, batch_size=None, max_tokens=min(filter(None, limits)))


def _bucketings(corpus: Corpus, plain: Batching, count: int) -> dict[str, Batching]:
    values, counts = _kept_histogram(corpus, plain)
    return {
        EQUAL_COUNT: replace(plain, buckets=equal_shares(values, counts, count)),
        EQUAL_MASS: replace(plain, buckets=equal_shares(values, counts * values, count)),
        SEARCHED: replace(plain, buckets=count if count > 1 else None),
    }


def _packing(corpus: Corpus, batching: Batching, plain: Batching) -> dict[str, Batching]:
    """Rows that hold the longest example, and about as many real cells a step as the user has."""
    if batching.pack is not None:
        return {PACKED: batching}
    values, counts = _kept_histogram(corpus, plain)
    if not len(values) or not all(field.is_tokens for field in corpus.fields.values()):
        return {}
    longest = int(corpus.lengths()[corpus.lengths(plain.by) <= values[-1]].max())
    multiple = plain.pad_to_multiple
    width = -(-max(1 << (longest - 1).bit_length(), _SHORTEST_PACK) // multiple) * multiple
    if plain.max_tokens is not None:
        width = min(width, plain.max_tokens // multiple * multiple)
    rows = plain.batch_size and max(round(plain.batch_size * np.average(values, weights=counts) / width), 1)
    packed = replace(plain, batch_size=rows, fixed_shapes=batching.fixed_shapes, pack=width or None)
    return {PACKED: packed} if width else {}


def _kept_histogram(corpus: Corpus, batching: Batching) -> tuple[IntArray, IntArray]:
    values, counts, _ = histogram(corpus.lengths(batching.by))
    kept = values <= min(filter(None, (batching.max_length, batching.max_tokens)), default=np.inf)
    return values[kept], counts[kept]


def _rounded(share: float) -> float:
    return float(f"{share:.2g}")
