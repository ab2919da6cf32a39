"""Charts of the frames in `loaders.analysis.overview`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from loaders.charts.theme import BLUE, GUIDE, PADDING, Chart, series

_GLANCE_HEIGHT = 62


def lengths_glance(bars: pd.DataFrame, boundaries: Sequence[int]) -> Chart:
    """A small `histogram`, with the bucket boundaries drawn in."""
    low, high = int(bars["start"].min()), int(bars["end"].max())
    axis = alt.Axis(format=",d", tickCount=4, tickMinStep=1, labelFontSize=11, labelPadding=2, grid=False)
    scale = alt.Scale(domain=[low, high], nice=False)
    shown = (
        alt.Chart(bars[bars["examples"] > 0])
        .mark_bar(color=BLUE, stroke=BLUE, strokeWidth=0.5)
        .encode(
            x=alt.X("start:Q", bin="binned", title=None, axis=axis, scale=scale),
            x2=alt.X2("end:Q"),
            y=alt.Y("examples:Q", axis=None, scale=alt.Scale(nice=False)),
            tooltip=[alt.Tooltip("label:N", title="Length"), alt.Tooltip("examples:Q", format=",")],
        )
    )
    edges = pd.DataFrame({"start": [edge for edge in boundaries if low <= edge <= high]}, dtype="int64")
    rules = alt.Chart(edges).mark_rule(color=PADDING, strokeDash=[3, 2]).encode(x=alt.X("start:Q"))
    return _small(shown, rules)


def shares_glance(parts: Mapping[str, tuple[int, str]]) -> Chart:
    """One bar of parts, each a name with its count and colour. The least part that there is still shows."""
    frame = pd.DataFrame([(name, *part) for name, part in parts.items()], columns=["part", "count", "colour"])
    frame = frame[frame["count"] > 0]
    sizes = (frame["count"] / frame["count"].sum()).clip(lower=0.01)
    frame = frame.assign(stop=sizes.cumsum() / sizes.sum(), start=(sizes.cumsum() - sizes) / sizes.sum())
    scale = alt.Scale(domain=frame["part"].tolist(), range=frame["colour"].tolist())
    key = alt.Legend(orient="bottom", title=None, labelFontSize=11, symbolSize=60, offset=2, padding=0)
    bar = (
        alt.Chart(frame)
        .mark_bar(size=18)
        .encode(
            x=alt.X("start:Q", axis=None, scale=alt.Scale(domain=[0, 1])),
            x2=alt.X2("stop:Q"),
            color=alt.Color("part:N", scale=scale, legend=key),
            tooltip=[alt.Tooltip("part:N"), alt.Tooltip("count:Q", format=",")],
        )
    )
    return _small(bar)


def examples_chart(splits: pd.DataFrame) -> Chart:
    """The `epoch_sizes`: a bar for each split's examples, with those that are dropped in words."""
    pairs = zip(splits["examples"], splits["dropped"], strict=True)
    splits = splits.assign(label=[f"{kept:,}" + f" ({lost:,} dropped)" * bool(lost) for kept, lost in pairs])
    spare = 1.6 if splits["dropped"].any() else 1.2
    room = alt.Scale(domain=[0, max(int(splits["examples"].max()), 1) * spare], nice=False)
    base = _by_split(splits).encode(
        x=alt.X(
            "examples:Q", title="Examples", scale=room, axis=alt.Axis(format="~s", tickMinStep=1, tickCount=5)
        ),
        tooltip=[
            alt.Tooltip("split:N", title="Split"),
            alt.Tooltip("examples:Q", title="Examples", format=","),
        ],
    )
    counts = base.mark_text(align="left", dx=5).encode(text=alt.Text("label:N"), color=alt.ColorValue(GUIDE))
    return alt.layer(base.mark_bar(size=20, cornerRadiusEnd=3), counts).properties(height=_height(splits))


def hours_chart(hours: pd.DataFrame, splits: Sequence[str]) -> Chart:
    """A bar for each name in `listening.hours`, coloured by split. Under an hour, they count minutes."""
    totals = hours.groupby("name", sort=False)["hours"].sum()
    unit, factor = ("Hours", 1) if totals.max() >= 1 else ("Minutes", 60)
    y = alt.Y("name:N", title=None, sort=list(totals.index), axis=alt.Axis(labelOverlap=False))
    room = alt.Scale(domain=[0, totals.max() * factor * 1.2 or 1], nice=False)
    x = alt.X("amount:Q", title=unit, scale=room, axis=alt.Axis(tickCount=5))
    bars = (
        alt.Chart(hours.assign(amount=hours["hours"] * factor))
        .mark_bar(size=16)
        .encode(
            x=x,
            y=y,
            color=alt.Color("split:N", scale=series(dict.fromkeys([*splits, *hours["split"]])), legend=None),
            tooltip=[
                alt.Tooltip("split:N", title="Split"),
                alt.Tooltip("amount:Q", title=unit, format=",.2f"),
                alt.Tooltip("utterances:Q", title="Utterances", format=","),
            ],
        )
    )
    figures = (
        alt.Chart((totals * factor).reset_index(name="amount"))
        .mark_text(align="left", dx=5, color=GUIDE)
        .encode(x=x, y=y, text=alt.Text("amount:Q", format=",.2f"))
    )
    return alt.layer(bars, figures).properties(height=70 + 24 * len(totals))


def spread_chart(boxes: pd.DataFrame, unit: str) -> Chart:
    """A box plot of the `spreads`: 5%, the quartiles and 95%."""
    points = boxes.columns.drop("split")
    base = _by_split(boxes).encode(
        tooltip=[alt.Tooltip("split:N", title="Split"), *(alt.Tooltip(f"{p}:Q", format=",") for p in points)]
    )
    title = f"Length ({unit})"
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=5)
    return alt.layer(
        base.mark_rule(strokeWidth=2).encode(x=alt.X("5%:Q", title=title, axis=axis), x2=alt.X2("95%:Q")),
        base.mark_bar(size=20, opacity=0.55, cornerRadius=3).encode(x=alt.X("25%:Q"), x2=alt.X2("75%:Q")),
        base.mark_tick(size=24, thickness=3, opacity=1).encode(x=alt.X("median:Q")),
    ).properties(height=_height(boxes))


def _small(*layers: alt.Chart) -> Chart:
    return alt.layer(*layers).properties(height=_GLANCE_HEIGHT, padding={"top": 4, "bottom": 0})


def _by_split(frame: pd.DataFrame) -> alt.Chart:
    chart: alt.Chart = alt.Chart(frame).encode(
        y=alt.Y("split:N", title=None, sort=list(frame["split"])),
        color=alt.Color("split:N", scale=series(frame["split"]), legend=None),
    )
    return chart


def _height(frame: pd.DataFrame) -> int:
    return 70 + 34 * len(frame)
