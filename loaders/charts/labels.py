"""Charts of the frames in `loaders.analysis.labels`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import Chart, legend, series

_BAR = 11


def labels_chart(counts: pd.DataFrame) -> Chart:
    """The `label_counts`: each label's share of each split, so that splits of any size compare."""
    splits, labels = list(counts["split"].unique()), list(counts["label"].unique())
    chart: Chart = (
        alt.Chart(counts, height=100 + len(labels) * (_BAR * len(splits) + 10))
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            x=alt.X("share:Q", title="Share of the split", axis=alt.Axis(format=".0%", tickCount=5)),
            y=alt.Y("label:N", title=None, sort=labels, axis=alt.Axis(labelOverlap=False, labelLimit=160)),
            yOffset=alt.YOffset("split:N", sort=splits),
            color=alt.Color("split:N", scale=series(splits), legend=legend()),
            tooltip=[
                alt.Tooltip("label:N", title="Label"),
                alt.Tooltip("split:N", title="Split"),
                alt.Tooltip("examples:Q", title="Examples", format=","),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    return chart
