"""Charts of the frames in `loaders.analysis.overview`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import GUIDE, Chart, series


def examples_chart(sizes: pd.DataFrame) -> Chart:
    """The number of examples in each split."""
    splits = sizes.drop_duplicates("split")[["split", "examples"]]
    room = alt.Scale(domain=[0, max(int(splits["examples"].max()), 1) * 1.15], nice=False)
    base = _by_split(splits).encode(
        x=alt.X(
            "examples:Q", title="Examples", scale=room, axis=alt.Axis(format="~s", tickMinStep=1, tickCount=5)
        ),
        tooltip=[
            alt.Tooltip("split:N", title="Split"),
            alt.Tooltip("examples:Q", title="Examples", format=","),
        ],
    )
    counts = base.mark_text(align="left", dx=5).encode(
        text=alt.Text("examples:Q", format=","), color=alt.value(GUIDE)
    )
    return alt.layer(base.mark_bar(size=20, cornerRadiusEnd=3), counts).properties(height=_height(splits))


def spread_chart(sizes: pd.DataFrame, field: str) -> Chart:
    """A box plot of one field's lengths in each split: 5%, the quartiles and 95%."""
    boxes = sizes[sizes["field"] == field]
    points = ("5%", "25%", "median", "75%", "95%", "longest")
    base = _by_split(boxes).encode(
        tooltip=[alt.Tooltip("split:N", title="Split"), *(alt.Tooltip(f"{p}:Q", format=",") for p in points)]
    )
    title = f"Length ({boxes['unit'].iloc[0]})"
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=5)
    return alt.layer(
        base.mark_rule(strokeWidth=2).encode(x=alt.X("5%:Q", title=title, axis=axis), x2="95%:Q"),
        base.mark_bar(size=20, opacity=0.55, cornerRadius=3).encode(x="25%:Q", x2="75%:Q"),
        base.mark_tick(size=24, thickness=3, opacity=1).encode(x="median:Q"),
    ).properties(height=_height(boxes))


def _by_split(frame: pd.DataFrame) -> alt.Chart:
    chart: alt.Chart = alt.Chart(frame).encode(
        y=alt.Y("split:N", title=None, sort=list(frame["split"])),
        color=alt.Color("split:N", scale=series(frame["split"]), legend=None),
    )
    return chart


def _height(frame: pd.DataFrame) -> int:
    return 70 + 34 * len(frame)
