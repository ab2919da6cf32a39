"""The ways to batch in one chart: a row each, with a bar for its padding and its other figures beside it."""

from __future__ import annotations

from collections.abc import Sequence

import altair as alt
import pandas as pd

from loaders.analysis import comparison
from loaders.analysis.trials import YOURS, Trial
from loaders.charts.theme import BLUE, ERROR, GOOD, GUIDE, PADDING, Chart

#: The selection that a click makes. It holds the way's `name`.
PICK = "way"

_ROW = 27  # pixels
#: The figures to the right of the bars, and their widths in pixels. Minutes take the place of steps.
_COLUMNS = {"Recurrence": 70, "Steps": 58, "Minutes": 56, "GiB": 56}
_INK = "currentColor"


def ways_chart(trials: Sequence[Trial], suggested: Trial | None) -> Chart:
    table = pd.DataFrame([_row(way, trials[0], suggested) for way in comparison.in_reading_order(trials)])
    figures = [name for name in _COLUMNS if name in table]
    columns = [name for name in figures if name != "Steps" or "Minutes" not in table]
    hover = alt.selection_point("hover", fields=["name"], on="pointerover", clear="pointerout", empty=False)
    pick = alt.selection_point(PICK, fields=["name"], toggle=False)

    # Titles, bars and figures share one view, so that a whole row takes the click. The bars get what is left.
    left, right = 62 + 6 * int(table["Way"].str.len().max()), 8
    places = {"Padding": str(left)}
    for name in reversed(columns):
        places[name] = f"width - {right}"
        right += _COLUMNS[name]
    bars: list[float | alt.ExprRef] = [left + 6, alt.ExprRef(f"max(width - {right}, {left + 6})")]
    scale = alt.Scale(domain=[0, max(table["share"].max(), 0.01)], nice=False, range=bars)
    base = alt.Chart(table).encode(y=alt.Y("name:N", sort=table["name"].tolist(), axis=None))

    layers = [
        base.mark_bar(height=15, color=PADDING).encode(x=alt.X("share:Q", scale=scale, axis=None)),
        base.mark_text(align="left", x=8, fontSize=13, color=_INK).encode(text=alt.Text("Way:N")),
    ]
    for name, x in places.items():
        ink = alt.Color("ink:N", scale=None) if name == "GiB" else alt.ColorValue(_INK)
        text = base.mark_text(align="right", x=alt.ExprRef(x), fontSize=13)
        layers += [text.encode(text=alt.Text(f"{name}:N"), color=ink), _header(name, x)]
    tips = [alt.Tooltip(f"{name}:N") for name in ("Way", "How", "Padding", *figures, "Dropped", "Click")]
    row = base.mark_bar(x=0, x2=alt.ExprRef("width"), height=_ROW - 2, cornerRadius=5, cursor="pointer")
    behind = row.encode(
        color=alt.Color("tint:N", scale=None),
        opacity=alt.when(hover).then(alt.value(0.3)).otherwise(alt.Opacity("glow:Q", scale=None)),
    )
    above = row.encode(opacity=alt.OpacityValue(0), tooltip=tips).add_params(hover, pick)
    chart: Chart = alt.layer(behind, *layers, above).resolve_scale(color="independent")
    return chart.properties(height=_ROW * len(table) + 24, padding={"top": 2, "bottom": 2})


def _row(way: Trial, yours: Trial, suggested: Trial | None) -> dict[str, object]:
    in_use, cost = way.batching == yours.batching, way.estimate
    tint = BLUE if way.name == YOURS else GOOD if way is suggested else GUIDE
    row: dict[str, object] = {
        "name": way.name,
        "share": way.summary.padding,
        "tint": tint,
        "glow": 0 if tint == GUIDE else 0.18,
        "ink": ERROR if cost and not cost.fits else _INK,
        "Way": comparison.title_of(way.name),
        "How": comparison.explanation_of(way.name),
        "Padding": f"{way.summary.padding:.1%}",
        "Recurrence": f"{way.recurrence:.2%}" if way.recurrence < 0.01 else f"{way.recurrence:.1%}",
        "Steps": f"{way.summary.steps:,}",
        "Dropped": f"{sum(way.summary.dropped.values()):,}",
        "Click": "These are your settings" if in_use else "to use this on every page",
    }
    if cost:
        row["Minutes"] = f"{float(f'{cost.seconds / 60:.3g}'):,g}"
    if cost and (cost.memory or not cost.fits):
        row["GiB"] = (f"{cost.memory / 2**30:.1f}" if cost.memory else "") + ("" if cost.fits else " ✕")
    return row


def _header(title: str, x: str) -> alt.Chart:
    mark = alt.MarkDef("text", x=alt.ExprRef(x), y=-11, align="right", fontSize=12, color=_INK, opacity=0.7)
    return alt.Chart(pd.DataFrame({"title": [title]}), mark=mark).encode(text=alt.Text("title:N"))
