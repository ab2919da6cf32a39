"""The picture of a batch: its rows, cell by cell."""

from __future__ import annotations

import altair as alt
import numpy as np
import pandas as pd

from loaders.charts.theme import GREY, PADDING, REAL, Chart

_PARTS = {"real": REAL, "padding": PADDING, "others": GREY}
_HEIGHT = 250
_RULED = 64  # the most rows that are drawn apart


def batch_chart(runs: pd.DataFrame, unit: str, width: int) -> Chart:
    """The runs of `batch_cells` on an axis up to `width`. The fullest row is on top."""
    real = runs["example"].notna()
    filled = runs.assign(filled=runs["stop"].where(real, 0)).groupby("row")[["filled", "stop"]].max()
    order = filled.sort_values(["filled", "stop"], ascending=False).index
    places = order.get_indexer(pd.Index(runs["row"]))
    # Thin rows overlap by half a pixel, or the background would show between them.
    gap = 0.07 if len(order) <= _RULED else -len(order) / (3 * _HEIGHT)
    cells = pd.DataFrame(
        {
            "start": runs["start"],
            "stop": runs["stop"],
            "top": places + gap,
            "bottom": places + 1 - gap,
            "part": np.where(runs.get("mate", False), "others", np.where(real, "real", "padding")),
            "holds": ["padding" if pd.isna(each) else f"example {each:,}" for each in runs["example"]],
            "cells": runs["stop"] - runs["start"],
            # Neighbours in a packed row differ in shade.
            "shade": 1 - 0.25 * (runs.groupby("row").cumcount() % 2) * real,
        }
    )
    parts = [part for part in _PARTS if part != "others" or (cells["part"] == part).any()]
    across = alt.Scale(domain=[0, max(width, 1)], nice=False)
    down = alt.Scale(domain=[0, max(len(order), 1)], nice=False, reverse=True)
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=6, grid=False, titlePadding=4)
    picture: alt.Chart = (
        alt.Chart(cells)
        .mark_rect(clip=True)
        .encode(
            x=alt.X("start:Q", title=f"Length ({unit})", scale=across, axis=axis),
            x2=alt.X2("stop:Q"),
            y=alt.Y("top:Q", scale=down, axis=None),
            y2=alt.Y2("bottom:Q"),
            color=alt.Color(
                "part:N",
                scale=alt.Scale(domain=parts, range=[_PARTS[part] for part in parts]),
                legend=alt.Legend(orient="top", title=None, offset=4, padding=0),
            ),
            opacity=alt.Opacity("shade:Q", scale=None),
            tooltip=[
                alt.Tooltip("holds:N", title="Holds"),
                alt.Tooltip("cells:Q", title="Cells", format=","),
            ],
        )
    )
    return picture.properties(height=_HEIGHT, padding={"top": 2, "bottom": 2, "right": 4})
