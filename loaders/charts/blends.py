"""Charts of the frames in `loaders.analysis.blends`. A source has the same colour in all of them."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import HEIGHT, Chart, legend, series

_LEAST_LABELLED = 0.09  # of a bar
_WIDE_RANGE = 30  # lengths that differ by more than this factor get a log scale
_SHARE = alt.Axis(format="%", tickCount=5, grid=False)


def shares_chart(shares: pd.DataFrame) -> Chart:
    """For each unit, a bar of the epoch's shares over a thin one of the natural shares."""
    layers, units = [], list(dict.fromkeys(shares["unit"].str.capitalize()))
    for column, size, offset, opacity in (("share", 26, -7, 1), ("natural", 9, 13, 0.5)):
        stops = shares.groupby("unit", sort=False)[column].cumsum()
        frame = shares.assign(unit=shares["unit"].str.capitalize(), start=stops - shares[column], stop=stops)
        base = alt.Chart(frame.assign(middle=stops - shares[column] / 2)).encode(
            y=alt.Y("unit:N", title=None, sort=units),
            tooltip=[
                alt.Tooltip("source:N", title="Source"),
                alt.Tooltip("amount:Q", title="In an epoch", format=","),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
                alt.Tooltip("natural:Q", title="Natural share", format=".1%"),
            ],
        )
        x = alt.X("start:Q", title=None, axis=_SHARE, scale=alt.Scale(domain=[0, 1]))
        bars = base.mark_bar(size=size, yOffset=offset, opacity=opacity)
        layers.append(bars.encode(x=x, x2="stop:Q", color=_colour(shares, legend())))
        if column == "share":
            labels = base.mark_text(color="#111", dy=offset, fontWeight=600)
            labels = labels.encode(x="middle:Q", text=alt.Text("share:Q", format=".0%"))
            layers.append(labels.transform_filter(alt.datum.share >= _LEAST_LABELLED))
    return alt.layer(*layers).properties(height=_height(shares))


def lengths_chart(sources: pd.DataFrame, unit: str) -> Chart:
    """A box plot for each source: 5%, the quartiles and 95%, and a dot for its longest example."""
    points, shown = ["5%", "25%", "median", "75%", "95%", "longest"], sources[sources["longest"] > 0]
    is_wide = 0 < _WIDE_RANGE * shown["5%"].min() < shown["longest"].max()
    x = alt.X(
        "5%:Q",
        title=f"Length ({unit}{', log scale' if is_wide else ''})",
        scale=alt.Scale(type="log", nice=False, padding=12) if is_wide else alt.Scale(),
        axis=alt.Axis(format=",d", tickCount=4, grid=False),
    )
    base = alt.Chart(shown).encode(
        y=alt.Y("source:N", title=None, sort=list(shown["source"]), axis=alt.Axis(labelOverlap=False)),
        color=_colour(sources, None),
        tooltip=[
            alt.Tooltip("source:N", title="Source"),
            *(alt.Tooltip(f"{p}:Q", format=",") for p in points),
        ],
    )
    return alt.layer(
        base.mark_rule(strokeWidth=2).encode(x=x, x2="95%:Q"),
        base.mark_bar(size=18, opacity=0.55, cornerRadius=3).encode(x="25%:Q", x2="75%:Q"),
        base.mark_tick(size=22, thickness=3, opacity=1).encode(x="median:Q"),
        base.mark_point(filled=True, opacity=1).encode(x="longest:Q"),
    ).properties(height=_height(sources))


def epoch_chart(runs: pd.DataFrame, unit: str) -> Chart:
    """The `through_epoch`, stacked. A source's area is its share of the epoch."""
    tops = runs.groupby("start")["amount"].cumsum()
    steps = alt.Scale(domain=[0, int(runs["stop"].max())], nice=False)
    chart: Chart = (
        alt.Chart(runs.assign(bottom=tops - runs["amount"], top=tops), height=HEIGHT)
        .mark_rect()
        .encode(
            x=alt.X("start:Q", title="Step", scale=steps, axis=alt.Axis(format=",d", tickMinStep=1)),
            x2="stop:Q",
            y=alt.Y("bottom:Q", title=f"{unit.capitalize()} a step", axis=alt.Axis(format="~s", tickCount=4)),
            y2="top:Q",
            color=_colour(runs, legend()),
            tooltip=[
                alt.Tooltip("source:N", title="Source"),
                alt.Tooltip("start:Q", title="From step", format=","),
                alt.Tooltip("amount:Q", title="A step", format=",.0f"),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    return chart


def _colour(frame: pd.DataFrame, key: alt.Legend | None) -> alt.Color:
    return alt.Color("source:N", scale=series(dict.fromkeys(frame["source"])), legend=key)


def _height(frame: pd.DataFrame) -> int:
    return max(230, 70 + 28 * frame["source"].nunique())
