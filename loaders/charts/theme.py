"""One palette for every chart. Each colour is legible on a light and on a dark background."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle, islice

import altair as alt

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.HConcatChart | alt.VConcatChart

BLUE = "#4c7fe0"
ORANGE = "#ec9a3c"
TEAL = "#2fb0a0"
VIOLET = "#9b74dd"
RED = "#e0565b"
GREY = "#8a93a5"

#: Colours by meaning. Rules and the text beside them are `GUIDE`.
REAL, PADDING, GUIDE = BLUE, ORANGE, GREY
GOOD, WARNING, ERROR = TEAL, ORANGE, RED

SERIES = (BLUE, ORANGE, TEAL, VIOLET, RED, "#b3a738", "#d977b5", GREY)
HEIGHT = 320


def series(names: Iterable[str]) -> alt.Scale:
    """A colour for each name in order, so that a split or a field keeps its colour from chart to chart."""
    domain = list(names)
    return alt.Scale(domain=domain, range=list(islice(cycle(SERIES), len(domain))))


def legend() -> alt.Legend:
    """A legend above the plot, where it takes no width from it."""
    return alt.Legend(orient="top", title=None, labelLimit=240)
