"""Charts of the frames in `loaders.analysis.coverage`."""

from __future__ import annotations

from collections.abc import Iterable

import altair as alt
import pandas as pd

from loaders.analysis.coverage import TARGETS
from loaders.charts.theme import BLUE, ERROR, GUIDE, HEIGHT, Chart, legend, series


def size_chart(curve: pd.DataFrame, splits: Iterable[str]) -> Chart:
    """Coverage against vocabulary size, with a rule at the first target."""
    lines = (
        alt.Chart(curve)
        .mark_line(point=alt.OverlayMarkDef(size=60, opacity=0), strokeWidth=2)
        .encode(
            x=alt.X("size:Q", title="Vocabulary size (types)", scale=_log(), axis=_ticks(curve["size"])),
            y=alt.Y(
                "coverage:Q", title="Tokens covered", scale=alt.Scale(domain=[0, 1]), axis={"format": "%"}
            ),
            color=alt.Color("split:N", scale=series(splits), legend=legend()),
            tooltip=[
                alt.Tooltip("split:N", title="Split"),
                alt.Tooltip("size:Q", title="Size", format=","),
                alt.Tooltip("coverage:Q", title="Covered", format=".2%"),
            ],
        )
    )
    target = alt.Chart(pd.DataFrame({"coverage": TARGETS[:1]})).encode(y=alt.Y("coverage:Q"))
    label = target.mark_text(color=GUIDE, align="left", baseline="top", dx=4, dy=3)
    return alt.layer(
        target.mark_rule(color=GUIDE, strokeDash=[5, 3]),
        label.encode(x=alt.value(0), text=alt.Text("coverage:Q", format=".0%")),
        lines,
    ).properties(height=HEIGHT)


def rank_chart(ranks: pd.DataFrame) -> Chart:
    """Rank against frequency, both on log scales."""
    states = ["in the vocabulary", "unknown"]
    chart: Chart = (
        alt.Chart(
            ranks.assign(state=[states[unknown] for unknown in ranks["unknown"].tolist()]), height=HEIGHT
        )
        .mark_circle(size=42, opacity=0.9)
        .encode(
            x=alt.X("rank:Q", title="Rank by frequency", scale=_log(), axis=_ticks(ranks["rank"])),
            y=alt.Y("count:Q", title="Occurrences", scale=_log(), axis=_ticks(ranks["count"])),
            color=alt.Color("state:N", scale=alt.Scale(domain=states, range=[BLUE, ERROR]), legend=legend()),
            tooltip=[
                alt.Tooltip("token:N", title="Token"),
                alt.Tooltip("rank:Q", title="Rank", format=","),
                alt.Tooltip("count:Q", title="Occurrences", format=","),
            ],
        )
    )
    return chart


def pieces_chart(words: pd.DataFrame) -> Chart:
    """The share of words by how many pieces they are cut into."""
    chart: Chart = (
        alt.Chart(words, height=HEIGHT)
        .mark_bar(color=BLUE)
        .encode(
            x=alt.X("pieces:O", title="Pieces in a word", sort=None, axis=alt.Axis(labelAngle=0)),
            y=alt.Y("share:Q", title="Share of words", axis=alt.Axis(format="~%")),
            tooltip=[
                alt.Tooltip("pieces:O", title="Pieces"),
                alt.Tooltip("words:Q", title="Words", format=","),
                alt.Tooltip("share:Q", title="Share", format=".1%"),
            ],
        )
    )
    return chart


def _log() -> alt.Scale:
    return alt.Scale(type="log", nice=False, padding=6)


def _ticks(values: pd.Series[int]) -> alt.Axis:
    """Powers of ten, with steps between them where the range holds too few."""
    steps = (1,) if values.max() > 100 * values.min() else (1, 2, 5)
    return alt.Axis(format="~s", values=[step * 10**power for power in range(13) for step in steps])
