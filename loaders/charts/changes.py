"""Charts of the frames in `loaders.analysis.changes`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import BLUE, GREY, Chart, legend


def lengths_chart(shares: pd.DataFrame, unit: str) -> Chart:
    """The `length_shares`: the old delivery as an area, under the new one's outline."""
    colours = alt.Scale(domain=["old", "new"], range=[GREY, BLUE])
    base = alt.Chart(shares).encode(
        x=alt.X("length:Q", title=f"Length ({unit})", axis=alt.Axis(format=",d", tickMinStep=1, tickCount=8)),
        y=alt.Y("share:Q", title="Share of rows", stack=None, axis=alt.Axis(format=".0%", tickCount=5)),
        color=alt.Color("delivery:N", scale=colours, legend=legend()),
        tooltip=[alt.Tooltip("delivery:N"), alt.Tooltip("length:Q"), alt.Tooltip("share:Q", format=".2%")],
    )
    return alt.layer(
        base.transform_filter(alt.datum.delivery == "old").mark_area(interpolate="step", opacity=0.4),
        base.transform_filter(alt.datum.delivery == "new").mark_line(interpolate="step", strokeWidth=2),
    ).properties(height=260)
