"""Findings by kind."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.charts.theme import ERROR, GUIDE, WARNING, Chart, legend


def groups_chart(groups: pd.DataFrame) -> Chart:
    """A bar for each group of findings. Clicking one sets the selection `group` to its code and severity."""
    repeated = groups["finding"].duplicated(keep=False)
    named = groups.assign(
        finding=groups["finding"].where(~repeated, groups["finding"] + " (" + groups["severity"] + "s)")
    )
    most = max(5, int(groups["count"].max()))
    ticks = (
        [0, *(10**power for power in range(len(str(most))))]
        if most > 20
        else list(range(0, most + 1, 1 + most // 8))
    )
    base = alt.Chart(named).encode(
        x=alt.X(
            "count:Q",
            title="Findings (log scale)" if most > 20 else "Findings",
            scale=alt.Scale(
                type="symlog" if most > 20 else "linear",
                domain=[0, most * (2 if most > 20 else 1.1)],
                nice=False,
            ),
            axis=alt.Axis(values=ticks, format=",d"),
        ),
        y=alt.Y("finding:N", sort=None, title=None, axis=alt.Axis(labelLimit=260)),
        tooltip=[
            alt.Tooltip("finding"),
            alt.Tooltip("severity"),
            alt.Tooltip("count:Q", format=","),
            alt.Tooltip("effect"),
        ],
    )
    colours = alt.Scale(domain=["error", "warning"], range=[ERROR, WARNING])
    bars = base.mark_bar(cursor="pointer").encode(
        color=alt.Color("severity:N", scale=colours, legend=legend())
    )
    counts = base.mark_text(align="left", dx=4, color=GUIDE).encode(text=alt.Text("count:Q", format=","))
    pick = alt.selection_point("group", fields=["code", "severity"])
    return alt.LayerChart(layer=[bars.add_params(pick), counts]).properties(height=alt.Step(28))
