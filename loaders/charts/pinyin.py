"""Charts of the frames in `loaders.analysis.pinyin`."""

from __future__ import annotations

import altair as alt
import pandas as pd

from loaders.analysis.pinyin import Homophones
from loaders.charts.theme import BLUE, ERROR, GUIDE, HEIGHT, TEAL, WARNING, Chart, legend

_BARS = 15
_LABEL_WIDTH = 48  # pixels that a reading such as "→ chang" takes


def misread_chart(misread: pd.DataFrame) -> Chart:
    """A bar for each character, labelled with its commonest misreading. A narrow chart has fewer bars."""
    characters = list(misread["character"].unique())
    misread = misread.assign(rank=misread["character"].map(characters.index))
    fits = f"datum.rank < max(3, floor(width / {_LABEL_WIDTH}))"
    x = alt.X("character:N", title=None, sort=characters, axis=alt.Axis(labelFontSize=18, labelAngle=0))
    tops = misread.assign(total=misread.groupby("character")["count"].transform("sum")).drop_duplicates(
        "character"
    )
    most = max(tops["total"], default=1)
    scale, axis = (
        alt.Scale(domain=[0, 1.4 * most]),
        alt.Axis(format=",d", tickCount=min(most, 3), tickMinStep=1),
    )
    grades = alt.Scale(domain=["doubtful", "impossible"], range=[WARNING, ERROR])
    bars = (
        alt.Chart(misread)
        .transform_filter(fits)
        .mark_bar(size=22)
        .encode(
            x=x,
            y=alt.Y("count:Q", title="Syllables", scale=scale, axis=axis),
            color=alt.Color("grade:N", scale=grades, legend=alt.Legend(title=None)),
            tooltip=[
                alt.Tooltip("character:N", title="Character"),
                alt.Tooltip("given:N", title="Read as"),
                alt.Tooltip("expected:N", title="Expected"),
                alt.Tooltip("count:Q", title="Syllables", format=","),
            ],
        )
    )
    labels = (
        alt.Chart(tops.assign(label=tops["given"] + "\n→ " + tops["expected"]))
        .transform_filter(fits)
        .mark_text(color=GUIDE, baseline="bottom", lineBreak="\n", dy=-16)
        .encode(x=x, y=alt.Y("total:Q"), text=alt.Text("label:N"))
    )
    return alt.layer(bars, labels).properties(height=HEIGHT - 130)


def homophones_chart(found: Homophones) -> Chart:
    """The syllables with the most hanzi, and how many more share their keys on nine keys."""
    top = found.syllables.head(_BARS).merge(
        found.keys[["keys", "syllables", "hanzi"]], on="keys", suffixes=("", "_keys")
    )
    names = ["same syllable", "added by nine keys"]
    parts = pd.concat(
        [
            top.assign(part=names[0], place=0, size=top["hanzi"]),
            top.assign(part=names[1], place=1, size=top["hanzi_keys"] - top["hanzi"]),
        ]
    )
    bars: Chart = (
        alt.Chart(parts, height=HEIGHT + 120)
        .mark_bar(size=15)
        .encode(
            x=alt.X("size:Q", title="Distinct hanzi", axis=alt.Axis(format=",d", tickMinStep=1)),
            y=alt.Y(
                "syllable:N",
                title="Syllable",
                sort=list(top["syllable"]),
                axis=alt.Axis(labelOverlap=False, labelFlush=False),
            ),
            color=alt.Color("part:N", scale=alt.Scale(domain=names, range=[BLUE, TEAL]), legend=legend()),
            order=alt.Order("place:Q"),
            tooltip=[
                alt.Tooltip("syllable:N", title="Syllable"),
                alt.Tooltip("hanzi:Q", title="Hanzi"),
                alt.Tooltip("examples:N", title="Commonest"),
                alt.Tooltip("keys:N", title="Nine keys"),
                alt.Tooltip("syllables:N", title="Typed alike"),
                alt.Tooltip("hanzi_keys:Q", title="Hanzi on those keys"),
            ],
        )
    )
    return bars
