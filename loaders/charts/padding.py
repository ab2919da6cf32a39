"""Charts of the frames in `loaders.analysis.padding` and `loaders.analysis.comparison`."""

from __future__ import annotations

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from loaders.analysis import comparison
from loaders.analysis.trials import YOURS, Trial
from loaders.charts.theme import BLUE, GOOD, GREY, HEIGHT, PADDING, REAL, RED, VIOLET, Chart, legend

_WHOLE = alt.Axis(format=",d", tickMinStep=1)
_CELLS = alt.Axis(labelExpr="format(datum.value, '~s')", tickCount=6)
_SHARE = alt.Axis(format="~%")
_PARTS = alt.Color(
    "part:N", scale=alt.Scale(domain=["real", "padding"], range=[REAL, PADDING]), legend=legend()
)
_CELL_TIPS = [
    alt.Tooltip("real:Q", title="Real cells", format=",.0f"),
    alt.Tooltip("allocated:Q", title="Allocated cells", format=",.0f"),
    alt.Tooltip("padding:Q", title="Padding", format=".2%"),
]
_WAYS = {
    comparison.RANDOM: GREY,
    comparison.SORTED: "#d977b5",
    comparison.EQUAL_COUNT: PADDING,
    comparison.EQUAL_MASS: VIOLET,
    comparison.SEARCHED: BLUE,
    comparison.LOOSE: GOOD,
    comparison.PACKED: "#b3a738",
}
_LENGTHS = ["by one length", "by both"]
_BATCHING, _STEPS = (
    alt.Tooltip("title:N", title="Batching"),
    alt.Tooltip("steps:Q", title="Steps", format=","),
)
_SHAPES = alt.Shape("lengths:N", scale=alt.Scale(domain=_LENGTHS, range=["circle", "diamond"]), legend=None)
_DASHES = alt.StrokeDash("lengths:N", scale=alt.Scale(domain=_LENGTHS, range=[[1, 0], [5, 3]]), legend=None)


def bucket_chart(buckets: pd.DataFrame) -> Chart:
    """Real and padded cells in each row of `by_bucket`."""
    tips = [
        alt.Tooltip("bucket:N", title="Lengths"),
        alt.Tooltip("examples:Q", title="Examples", format=","),
        alt.Tooltip("batches:Q", title="Batches", format=","),
        alt.Tooltip("dropped:Q", title="Dropped", format=","),
    ]
    y = alt.Y(
        "bucket:N", sort=buckets["bucket"].tolist(), title="Lengths", axis=alt.Axis(labelOverlap="greedy")
    )
    x = alt.X("high:Q", title="Cells in the epoch", axis=_CELLS)
    return _stacked(buckets, alt.MarkDef("bar", height={"band": min(len(buckets) / 5, 0.9)})).encode(
        x=x, x2=alt.X2("low:Q"), y=y, tooltip=tips + _CELL_TIPS
    )


def step_chart(steps: pd.DataFrame) -> Chart:
    """Real and padded cells along the epoch, from `by_step`."""
    averaged = (steps["stop"] - steps["start"]).max() > 1
    tips = [alt.Tooltip("start:Q", title="From step" if averaged else "Step", format=",")]
    scale = alt.Scale(domain=[0, int(steps["stop"].max())], nice=False)
    x = alt.X("start:Q", title="Step", axis=_WHOLE, scale=scale)
    y = alt.Y("high:Q", title="Mean cells a step" if averaged else "Cells", axis=_CELLS)
    bars = _stacked(
        steps.assign(end=steps["stop"] - 0.15 * (steps["stop"] - steps["start"])), alt.MarkDef("rect")
    )
    return bars.encode(x=x, x2=alt.X2("end:Q"), y=y, y2=alt.Y2("low:Q"), tooltip=tips + _CELL_TIPS)


def rank_chart(ranks: pd.DataFrame) -> Chart:
    """Each rank's cells in an epoch, from `by_rank`."""
    tips = [
        alt.Tooltip("rank:Q", title="Rank"),
        alt.Tooltip("steps:Q", title="Steps", format=","),
        alt.Tooltip("examples:Q", title="Examples", format=","),
    ]
    x = alt.X("rank:O", title="Rank", axis=alt.Axis(labelAngle=0, labelOverlap="parity"))
    y = alt.Y("high:Q", title="Cells in the epoch", axis=_CELLS)
    return _stacked(ranks, alt.MarkDef("bar")).encode(x=x, y=y, y2=alt.Y2("low:Q"), tooltip=tips + _CELL_TIPS)


def tradeoff_chart(trials: Sequence[Trial], curve: pd.DataFrame) -> Chart:
    """Each way of a comparison as a point, beside the `best_curve`."""
    table = pd.DataFrame(
        [(way.name, way.summary.padding, way.recurrence, way.summary.steps) for way in trials],
        columns=["batching", "padding", "recurrence", "steps"],
    )
    shares = pd.concat([table["recurrence"], curve["recurrence"]])
    least = shares[shares > 0].min() if shares.max() > 0 else 0.01
    scale = alt.Scale(type="log", domain=[least / 1.5, max(shares.max(), least) * 1.5], nice=False)
    ticks = [float(f"{lead}e{power}") for power in range(-8, 1) for lead in (1, 3)]
    axis = alt.Axis(format="~%", values=ticks[:-1], labelOverlap=True)
    x = alt.X("at:Q", title="Recurrence: batch mates that meet again next epoch", scale=scale, axis=axis)
    y = alt.Y("padding:Q", title="Padding", axis=_SHARE)
    tips = [
        alt.Tooltip("padding:Q", title="Padding", format=".2%"),
        alt.Tooltip("recurrence:Q", title="Recurrence", format=".3%"),
    ]
    # A logarithmic axis has no place for 0, so that is drawn at its left end.
    table, curve = (each.assign(at=each["recurrence"].clip(lower=least / 1.4)) for each in (table, curve))
    points = _by_lengths(table)
    line = alt.Chart(_by_lengths(curve)).mark_line(color=GOOD, strokeWidth=2, opacity=0.6)
    best = line.encode(x=x, y=y, strokeDash=_DASHES, tooltip=tips)
    others, tips = points[points["batching"] != YOURS], [*tips, _STEPS]
    dots = (
        alt.Chart(others)
        .mark_point(size=130, opacity=1, filled=True)
        .encode(x=x, y=y, color=_ways(others), shape=_SHAPES, tooltip=[_BATCHING, *tips])
    )
    return alt.layer(best, dots, _yours(points.iloc[:1], x, y, tips)).properties(height=HEIGHT + 60)


def bucket_count_chart(curves: pd.DataFrame, yours: Trial) -> Chart:
    """The `bucket_curves`, and the user's own point unless that comes of packing or a loose sort."""
    buckets, curves = yours.buckets, _by_lengths(curves)
    bucketed = buckets > 1 or not (yours.batching.pack or yours.batching.max_recurrence)
    counts = sorted(set(curves["buckets"].tolist()))
    scale = alt.Scale(type="log", base=2, domain=[1 / 1.2, max(*counts, buckets) * 1.2], nice=False)
    x = alt.X("buckets:Q", title="Number of buckets", scale=scale, axis=alt.Axis(values=counts, format="d"))
    y = alt.Y("padding:Q", title="Padding", axis=_SHARE)
    tips = [
        alt.Tooltip("buckets:Q", title="Buckets"),
        alt.Tooltip("padding:Q", title="Padding", format=".2%"),
        _STEPS,
    ]
    base = alt.Chart(curves).encode(x=x, y=y, color=_ways(curves), tooltip=[_BATCHING, *tips])
    layers: list[Chart] = [
        base.mark_line(strokeWidth=2).encode(strokeDash=_DASHES),
        base.mark_point(size=50, opacity=1, filled=True).encode(shape=_SHAPES),
    ]
    point = pd.DataFrame(
        [{"buckets": buckets, "padding": yours.summary.padding, "steps": yours.summary.steps}]
    )
    return alt.layer(*layers, *[_yours(point, x, y, tips)] * bucketed).properties(height=HEIGHT + 60)


def _stacked(table: pd.DataFrame, mark: alt.MarkDef) -> alt.Chart:
    """Two marks for each row, from `low` to `high`: its real cells, and its padding after them."""
    parts = [
        table.assign(part="real", low=0, high=table["real"]),
        table.assign(part="padding", low=table["real"], high=table["allocated"]),
    ]
    chart: alt.Chart = alt.Chart(pd.concat(parts, ignore_index=True), mark=mark, height=HEIGHT)
    return chart.encode(color=_PARTS)


def _by_lengths(table: pd.DataFrame) -> pd.DataFrame:
    """With each `batching` parted into its `way`, which has a colour, and the `lengths` that it goes by."""
    names = table["batching"]
    lengths = np.where(names.str.endswith(comparison.BOTH), _LENGTHS[1], _LENGTHS[0])
    way = names.str.removesuffix(comparison.BOTH).map(comparison.title_of)
    return table.assign(way=way, lengths=lengths, title=names.map(comparison.title_of))


def _ways(table: pd.DataFrame) -> alt.Color:
    names = table["batching"].str.removesuffix(comparison.BOTH).unique().tolist()
    scale = alt.Scale(domain=list(map(comparison.title_of, names)), range=[_WAYS[name] for name in names])
    return alt.Color(
        "way:N",
        scale=scale,
        legend=alt.Legend(
            orient="top", title=None, labelLimit=240, columns=alt.ExprRef("width < 600 ? 2 : 4")
        ),
    )


def _yours(point: pd.DataFrame, x: alt.X, y: alt.Y, tips: list[alt.Tooltip]) -> Chart:
    base = alt.Chart(point).encode(x=x, y=y, tooltip=tips)
    ring = base.mark_point(size=300, strokeWidth=2.5, color=RED, opacity=1)
    label = base.mark_text(text=YOURS, color=RED, fontWeight=600, align="left", dx=14, baseline="middle")
    return alt.layer(ring, label)
