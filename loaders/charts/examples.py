"""Charts of the frames in `loaders.analysis.examples`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import ERROR, HEIGHT, Chart


def features_chart(cells: pd.DataFrame) -> Chart:
    """A heat map of one example's frames. Cells that are not finite are red."""
    scale = alt.Scale(scheme="viridis", domain=[-2.5, 2.5], clamp=True)
    colour = alt.Color("score:Q", scale=scale, legend=alt.Legend(title="z-score", gradientThickness=10))
    chart: Chart = (
        alt.Chart(cells, height=HEIGHT)
        .mark_rect(invalid=None)
        .encode(
            x=alt.X(
                "start:Q", title="Time (frames)", scale=alt.Scale(nice=False), axis=alt.Axis(tickMinStep=1)
            ),
            x2="stop:Q",
            y=alt.Y("feature:O", title="Feature", sort="descending", axis=alt.Axis(labelOverlap=True)),
            color=alt.when("!isValid(datum.score)").then(alt.value(ERROR)).otherwise(colour),
            tooltip=[
                alt.Tooltip("start:Q", title="Frame"),
                alt.Tooltip("feature:O", title="Feature"),
                alt.Tooltip("value:Q", title="Value", format=".3f"),
            ],
        )
    )
    return chart
