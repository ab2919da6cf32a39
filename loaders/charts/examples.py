"""Charts of the frames in `loaders.analysis.examples`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import BLUE, ERROR, HEIGHT, Chart

_TICKS = 8


def waveform_chart(outline: pd.DataFrame) -> Chart:
    """Against full scale, so that quiet and clipped audio look it."""
    scale = alt.Scale(domain=[-1, 1], clamp=True)
    chart: Chart = (
        alt.Chart(outline, height=HEIGHT)
        .mark_area(color=BLUE, stroke=BLUE, strokeWidth=0.6, opacity=1)
        .encode(
            x=alt.X(
                "time:Q", title="Time (seconds)", scale=alt.Scale(nice=False), axis=alt.Axis(tickCount=6)
            ),
            y=alt.Y("low:Q", title="Amplitude", scale=scale, axis=alt.Axis(tickCount=5)),
            y2=alt.Y2("high:Q"),
        )
    )
    return chart


def features_chart(cells: pd.DataFrame) -> Chart:
    """A heat map of one example's frames. Cells that are not finite are red."""
    scale = alt.Scale(scheme="viridis", domain=[-2.5, 2.5], clamp=True)
    legend = alt.Legend(title="z-score", gradientThickness=10)
    broken, width = alt.when("!isValid(datum.score)").then(alt.value(ERROR)), int(cells["feature"].max()) + 1
    times = alt.Axis(tickMinStep=1, tickCount=6, grid=False)
    features = alt.Axis(values=list(range(0, width, -(-width // _TICKS))))
    chart: Chart = (
        alt.Chart(cells, height=HEIGHT)
        .transform_calculate(outline="datum.score")  # One field in two channels gets a legend of dots.
        .mark_rect(invalid=None, strokeWidth=0.8)
        .encode(
            x=alt.X("start:Q", title="Time (frames)", scale=alt.Scale(nice=False), axis=times),
            x2=alt.X2("stop:Q"),
            y=alt.Y("feature:O", title="Feature", sort="descending", axis=features),
            color=broken.otherwise(alt.Color("score:Q", scale=scale, legend=legend)),
            # Without an outline, the background shows as a grid between cells of a few pixels.
            stroke=broken.otherwise(alt.Stroke("outline:Q", scale=scale, legend=None)),
            tooltip=[
                alt.Tooltip("start:Q", title="Frame"),
                alt.Tooltip("feature:O", title="Feature"),
                alt.Tooltip("value:Q", title="Value", format=".3f"),
            ],
        )
    )
    return chart
