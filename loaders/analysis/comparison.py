"""A user's batch settings beside other ways to batch the same examples at the same size.

Every way is a `Batching` that can be adopted as it is. Where two fields differ in length, the ways that can
go by both lengths are tried so too.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from loaders.analysis.lengths import batching_pair
from loaders.analysis.trials import LARGE, YOURS, Trial, Trials
from loaders.batching.caps import can_pack
from loaders.batching.epochs import planned_lengths
from loaders.batching.search import equal_shares
from loaders.batching.settings import Batching
from loaders.batching.sizes import histogram, key_lengths, per_side
from loaders.core.arrays import IntArray
from loaders.io.tasks import Progress

RANDOM, SORTED, LOOSE, PACKED = "random", "sorted", "loose sort", "packed"
EQUAL_COUNT, EQUAL_MASS, SEARCHED = "equal-count", "equal-mass", "searched"
#: What the name of a way ends in when it goes by two lengths.
BOTH = " by both"
#: Each way's title and what it does, by its name. The names are part of `batchlens plan --json`.
WAYS = {
    YOURS: ("Your settings", "As they are set now."),
    RANDOM: ("Random batches", "Any examples may share a batch."),
    LOOSE: (
        "Roughly sorted",
        "Sorted by length with some noise, so that batches differ from epoch to epoch.",
    ),
    SORTED: ("Fully sorted", "Sorted by length. Much the same batches return in every epoch."),
    EQUAL_COUNT: ("Buckets of equal count", "Ranges of length that each hold equally many examples."),
    EQUAL_MASS: ("Buckets of equal total length", "Ranges of length that each hold equally much data."),
    SEARCHED: ("Best buckets", "The ranges of length that pad least on this data."),
    PACKED: ("Packed rows", "Several examples end to end in each row. The model must mask by segment."),
}

_BUCKETS = 10  # compared where the user has none
_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_CURVE_POINTS = 6  # of all curves together, and a third fewer for a large corpus
_SHORTEST_PACK = 128
_GIB = 1 << 30


def title_of(name: str) -> str:
    """What a way is called for people."""
    title = WAYS[name.removesuffix(BOTH)][0]
    return f"{title} by both lengths" if name.endswith(BOTH) else title


def explanation_of(name: str) -> str:
    explanation = WAYS[name.removesuffix(BOTH)][1]
    return f"{explanation} The lengths of two fields count." if name.endswith(BOTH) else explanation


def in_reading_order(trials: Sequence[Trial]) -> list[Trial]:
    """Like ways together. The order does not depend on their figures, so none moves when one is adopted."""
    return sorted(trials, key=lambda trial: list(WAYS).index(trial.name.removesuffix(BOTH)))


def compare(
    trials: Trials, batching: Batching, yours: Trial | None = None, *, progress: Progress | None = None
) -> tuple[Trial, ...]:
    """The user's settings first, then random, sorted, three kinds of buckets, a loose sort and packing.

    Pass `yours` if it has been counted already.
    """
    corpus, plain = trials.corpus, plain_settings(batching)
    yours = yours or replace(trials, quick=False).run(batching)
    count = batching.buckets if isinstance(batching.buckets, int) else yours.buckets
    random, kept = trials.run(plain, RANDOM), _kept_histogram(trials, plain)
    # As much recurrence as the user has now, but enough above that of random batches to gain something.
    allowed = max(min(yours.recurrence, 0.25) if batching.shuffle else 0, 3 * random.recurrence, 0.001)
    ways = {
        SORTED: replace(plain, max_recurrence=1),
        **_bucketings(kept, plain_settings(batching, keep_shapes=True), count if count > 1 else _BUCKETS),
        LOOSE: replace(plain, max_recurrence=batching.max_recurrence or _rounded(min(allowed, 0.9))),
        **_packing(trials, batching, plain),
    }
    if pair := batching_pair(corpus, batching.by):
        ways |= {
            name + BOTH: replace(ways[name], by=pair)
            for name in (SORTED, SEARCHED, LOOSE, PACKED)
            if name in ways
        }

    def run(name: str) -> Trial:
        return replace(yours, name=name) if ways[name] == batching else trials.run(ways[name], name)

    found = {}
    # Full sorts are NumPy's work on whole arrays, which can run beside the searches' work in Python.
    with ThreadPoolExecutor(1) as pool:
        sorts = {name: pool.submit(run, name) for name in ways if name.startswith(SORTED)}
        for done, name in enumerate(sorted(ways, key=sorts.__contains__)):
            if progress:
                progress(f"Trying {title_of(name).lower()}", done, len(ways))
            found[name] = sorts[name].result() if name in sorts else run(name)
    return (yours, random, *map(_best_searched(found).__getitem__, ways))


def _best_searched(found: dict[str, Trial]) -> dict[str, Trial]:
    """A search goes by expected costs. Where a rule of thumb turns out better, its boundaries are taken."""
    best = min(found[EQUAL_MASS], found[EQUAL_COUNT], key=lambda trial: trial.summary.padding)
    for name in filter(found.__contains__, (SEARCHED, SEARCHED + BOTH)):
        best = min(found[name], best, key=lambda trial: trial.summary.padding)
        found = found | {name: replace(best, name=name)}
    return found


def comparison_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """One row a trial. `padding` is over all fields; with several, each has `<field> padding` too.

    A sample lacks the rarest shapes, so with one they are left out.
    """
    rows, whole = [], not any(trial.sample for trial in trials)
    sorts_first = any(trial.first_padding is not None for trial in trials)
    for trial in in_reading_order(trials):
        summary, cost = trial.summary, trial.estimate
        first = summary.padding if trial.first_padding is None else trial.first_padding
        fields = {f"{name} padding": share for name, share in summary.field_padding.items()}
        shapes = {"shapes": summary.shapes, "largest batch": "{:,} × {:,}".format(*trial.largest)}
        rows.append(
            {
                "batching": title_of(trial.name),
                **({"minutes": _figures(cost.seconds / 60)} if cost else {}),
                **({"peak GiB": _figures(cost.memory / _GIB)} if cost and cost.memory else {}),
                **({"fits": "yes" if cost.fits else "no"} if cost else {}),
                "padding": summary.padding,
                **({"first-epoch padding": first} if sorts_first else {}),
                **(fields if len(fields) > 1 else {}),
                "recurrence": trial.recurrence,
                "steps": summary.steps,
                **(shapes if whole else {}),
                "dropped": sum(summary.dropped.values()),
            }
        )
    table = pd.DataFrame(rows)
    return table.drop(columns="fits") if set(table.get("fits", ())) == {"yes"} else table


def sample_sentence(trials: Sequence[Trial], examples: int) -> str:
    """Which figures are estimates, or nothing if none is."""
    if not (sizes := [trial.sample for trial in trials if trial.sample]):
        return ""
    return (
        f"Estimated from a sample of up to {max(sizes):,} of the {examples:,} examples. "
        "Your settings and the full sorts are counted in full."
    )


def best_curve(
    trials: Trials, compared: Sequence[Trial], *, progress: Progress | None = None
) -> pd.DataFrame:
    """The least `padding` found at each `recurrence`, from random batches to sorted ones, by `batching`."""
    named, curves = {trial.name: trial for trial in compared}, []
    endings = ("", BOTH) if SORTED + BOTH in named else ("",)
    is_large = _kept_histogram(trials, named[RANDOM].batching)[1].sum() > LARGE
    inner = (_CURVE_POINTS - 2 * int(is_large)) // len(endings)
    for ending in endings:
        found = [named[RANDOM], top := named[SORTED + ending], named[LOOSE + ending]]
        low, high = (max(end.recurrence, 1e-6) for end in found[:2])
        limits = np.geomspace(low, high, inner + 2)[1:-1].tolist() if high > 2 * low else []
        for done, limit in enumerate(limits):
            if progress:
                progress("Tracing the best curve", done, len(limits))
            found.append(trials.run(replace(top.batching, max_recurrence=_rounded(limit))))
        points = sorted({(trial.recurrence, trial.summary.padding) for trial in found})
        curve = pd.DataFrame(points, columns=["recurrence", "padding"]).assign(batching=LOOSE + ending)
        curves.append(curve[curve["padding"] <= curve["padding"].cummin()])
    return pd.concat(curves, ignore_index=True)


def bucket_curves(trials: Trials, batching: Batching, *, progress: Progress | None = None) -> pd.DataFrame:
    """The `padding` and `steps` of each kind of `batching` with buckets, by the `buckets` asked for."""
    corpus, rows, kept = trials.corpus, [], _kept_histogram(trials, plain_settings(batching))
    plain, pair = plain_settings(batching, keep_shapes=True), batching_pair(corpus, batching.by)
    counts = [count for count in _COUNTS if count <= max(kept[1].sum() // 4, 2)]
    for done, count in enumerate(counts):
        if progress:
            progress("Trying numbers of buckets", done, len(counts))
        ways = _bucketings(kept, plain, count)
        if pair:
            ways[SEARCHED + BOTH] = replace(ways[SEARCHED], by=pair)
        tried = {way: trials.run(way, recurrence=False) for way in set(ways.values())}
        for name, trial in _best_searched({name: tried[way] for name, way in ways.items()}).items():
            rows.append((name, count, trial.summary.padding, trial.summary.steps))
    return pd.DataFrame(rows, columns=["batching", "buckets", "padding", "steps"])


def plain_settings(batching: Batching, *, keep_shapes: bool = False) -> Batching:
    """Random batches of the same size and limits, by one length. For packed ones, that is a budget."""
    plain = replace(
        batching,
        buckets=None,
        by=batching.by if isinstance(batching.by, str) else None,
        shuffle=True,
        fixed_shapes=batching.fixed_shapes and keep_shapes,
        max_recurrence=None,
        pack=None,
    )
    if batching.pack is None:
        return plain
    limits = (batching.max_tokens, batching.batch_size and batching.batch_size * batching.pack)
    return replace(plain, batch_size=None, max_tokens=min(filter(None, limits)))


def _bucketings(kept: tuple[IntArray, IntArray], plain: Batching, count: int) -> dict[str, Batching]:
    values, counts = kept
    return {
        EQUAL_COUNT: replace(plain, buckets=equal_shares(values, counts, count)),
        EQUAL_MASS: replace(plain, buckets=equal_shares(values, counts * values, count)),
        SEARCHED: replace(plain, buckets=count if count > 1 else None),
    }


def _packing(trials: Trials, batching: Batching, plain: Batching) -> dict[str, Batching]:
    """Rows that hold the longest example, and about as many real cells a step as the user has."""
    if batching.pack is not None:
        return {PACKED: replace(batching, by=plain.by)}
    corpus, (values, counts) = trials.corpus, _kept_histogram(trials, plain)
    if (
        not can_pack(corpus)
        or not len(values)
        or not all(field.is_tokens for field in corpus.fields.values())
    ):
        return {}
    lengths = planned_lengths(corpus, plain, trials.seed)
    longest = int(key_lengths(lengths, None)[key_lengths(lengths, plain.by) <= values[-1]].max())
    multiple = plain.pad_to_multiple
    width = -(-max(1 << (longest - 1).bit_length(), _SHORTEST_PACK) // multiple) * multiple
    if plain.max_tokens is not None:
        width = min(width, plain.max_tokens // multiple * multiple)
    rows = plain.batch_size and max(round(plain.batch_size * np.average(values, weights=counts) / width), 1)
    packed = replace(
        plain, batch_size=rows, fixed_shapes=batching.fixed_shapes, shortest_first=False, pack=width or None
    )
    return {PACKED: packed} if width else {}


def _kept_histogram(trials: Trials, batching: Batching) -> tuple[IntArray, IntArray]:
    lengths = planned_lengths(trials.corpus, batching, trials.seed)
    values, counts, _ = histogram(key_lengths(lengths, batching.by))
    budget = per_side(batching, lengths).max_tokens
    kept = values <= min(filter(None, (batching.max_length, budget)), default=np.inf)
    return values[kept], counts[kept]


def _rounded(share: float) -> float:
    return float(f"{share:.2g}")


def _figures(amount: float) -> float:
    return float(f"{amount:.3g}")
