"""Charts of the frames in `loaders.analysis.lengths`. A `title` names an axis, with its unit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import altair as alt
import pandas as pd

from loaders.charts.theme import BLUE, ERROR, HEIGHT, PADDING, Chart, legend, series

_WHOLE = alt.Axis(format=",d", tickMinStep=1)
_FAINT = BLUE + "40"
_LABELLED_BOUNDARIES = 12


def histogram_chart(
    bars: pd.DataFrame, title: str, boundaries: Sequence[int] = (), picked: int | None = None
) -> Chart:
    """Bars with the boundaries drawn in. A click selects a `bar` by its start, and `picked` stands out."""
    click = alt.selection_point(name="bar", fields=["start"], toggle=False)
    lit = alt.when(alt.datum.start == picked).then(alt.value(1)).otherwise(alt.value(0.35))
    low, high = int(bars["start"].min()), int(bars["end"].max())
    base = alt.Chart(bars[bars["examples"] > 0]).encode(
        x=alt.X("start:Q", bin="binned", title=_with_tail(title, bars), axis=_WHOLE, scale=_span(low, high)),
        x2=alt.X2("end:Q"),
        tooltip=[
            alt.Tooltip("label:N", title="Length"),
            alt.Tooltip("examples:Q", title="Examples", format=","),
            alt.Tooltip("share:Q", title="Share", format=".2%"),
        ],
    )
    # The outline keeps a bar of one example visible beside one of a million.
    shown = base.mark_bar(color=BLUE, stroke=BLUE, strokeWidth=1.5).encode(
        y=alt.Y("examples:Q", title="Examples", axis=_WHOLE),
        opacity=alt.value(1) if picked is None else lit,
    )
    # Unseen columns of full height take the clicks: the bars of rare lengths are too low to hit.
    targets = base.mark_rect(opacity=0, cursor="pointer").add_params(click)
    inside = pd.DataFrame({"at": [int(edge) for edge in boundaries if low <= edge <= high]}, dtype="int64")
    edges = alt.Chart(inside).encode(x=alt.X("at:Q"))
    layers = [shown, edges.mark_rule(color=PADDING, strokeDash=[5, 3], strokeWidth=1.5)]
    if len(inside) <= _LABELLED_BOUNDARIES:
        labels = edges.mark_text(color=PADDING, baseline="bottom", dy=-3, fontWeight=600)
        layers.append(labels.encode(y=alt.value(0), text=alt.Text("at:Q", format=",")))
    return alt.layer(*layers, targets).properties(height=HEIGHT + 40)


def splits_chart(bars: pd.DataFrame, title: str, splits: Iterable[str]) -> Chart:
    """Each split's share of examples by length, overlaid."""
    middles = bars.assign(middle=(bars["start"] + bars["end"] - 1) / 2)
    chart: Chart = (
        alt.Chart(middles, height=HEIGHT)
        .mark_line(point=alt.OverlayMarkDef(size=22), strokeWidth=2)
        .encode(
            x=alt.X("middle:Q", title=_with_tail(title, bars), axis=_WHOLE, scale=alt.Scale(zero=False)),
            y=alt.Y("share:Q", title="Share of the split", axis=alt.Axis(format="~%")),
            color=alt.Color("split:N", scale=series(splits), legend=legend()),
            tooltip=[
                alt.Tooltip("split:N", title="Split"),
                alt.Tooltip("label:N", title="Length"),
                alt.Tooltip("examples:Q", title="Examples", format=","),
                alt.Tooltip("share:Q", title="Share", format=".2%"),
            ],
        )
    )
    return chart


def joint_chart(
    cells: pd.DataFrame,
    x_title: str,
    y_title: str,
    lines: pd.DataFrame | None = None,
    dots: pd.DataFrame | None = None,
    tall: bool = False,
) -> Chart:
    """One field's length against another's, under the `bucket_outlines` and the `batch_widths`."""
    most = max(int(cells["examples"].max()), 2)
    across, up = (_span(int(cells[f"{axis}_start"].min()), int(cells[f"{axis}_end"].max())) for axis in "xy")
    squares = (
        alt.Chart(cells)
        .mark_rect()
        .encode(
            x=alt.X("x_start:Q", title=_with_tail(x_title, cells, "x_"), axis=_WHOLE, scale=across),
            x2=alt.X2("x_end:Q"),
            y=alt.Y("y_start:Q", title=_with_tail(y_title, cells, "y_").split("; "), axis=_WHOLE, scale=up),
            y2=alt.Y2("y_end:Q"),
            color=alt.Color(
                "examples:Q",
                scale=alt.Scale(type="log", domain=[1, most], range=[_FAINT, BLUE], interpolate="rgb"),
                legend=alt.Legend(title="Examples", format=",d", values=[1, most], gradientThickness=10),
            ),
            tooltip=[
                alt.Tooltip("x_label:N", title="Length across"),
                alt.Tooltip("y_label:N", title="Length up"),
                alt.Tooltip("examples:Q", title="Examples", format=","),
            ],
        )
    )
    layers = [squares]
    if lines is not None and len(lines):
        rules = alt.Chart(lines).mark_rule(color=PADDING, strokeWidth=1.5, clip=True)
        layers.append(rules.encode(x=alt.X("x:Q"), y=alt.Y("y:Q"), x2=alt.X2("x2:Q"), y2=alt.Y2("y2:Q")))
    if dots is not None:
        # A length fills the square from itself up to the next.
        circles = alt.Chart(dots + 0.5).mark_circle(color=PADDING, size=24, opacity=1, clip=True)
        layers.append(circles.encode(x=alt.X("x:Q"), y=alt.Y("y:Q")))
    return alt.layer(*layers).properties(height=2 * HEIGHT if tall else HEIGHT)


def cap_chart(
    losses: pd.DataFrame, names: Mapping[str, str], unit: str, title: str, cap: int | None
) -> Chart:
    """What each length cap would lose, with a rule at the chosen one. `names` label the columns of shares."""
    long = losses.melt(["cap"], list(names), "lost", "share").replace({"lost": dict(names)})
    wide = losses["cap"].max() > 12 * losses["cap"].min()
    scale = alt.Scale(type="log" if wide else "linear", zero=False, nice=False)
    axis = alt.Axis(format=",d", values=[n * 10**p for p in range(12) for n in (1, 2, 5)]) if wide else _WHOLE
    lines = (
        alt.Chart(long)
        .mark_line(point=alt.OverlayMarkDef(size=12))
        .encode(
            x=alt.X("cap:Q", title=f"Length cap ({unit})", axis=axis, scale=scale),
            y=alt.Y("share:Q", title=title, axis=alt.Axis(format="~%")),
            color=alt.Color("lost:N", scale=series(names.values()), legend=legend()),
            tooltip=[
                alt.Tooltip("cap:Q", title="Cap", format=","),
                alt.Tooltip("lost:N", title="Line"),
                alt.Tooltip("share:Q", title=title, format=".2%"),
            ],
        )
    )
    marked = pd.DataFrame({"cap": [cap] if cap and cap <= losses["cap"].max() else []}, dtype="int64")
    rule = alt.Chart(marked).mark_rule(color=ERROR, strokeDash=[5, 3]).encode(x=alt.X("cap:Q"))
    return alt.layer(lines, rule).properties(height=HEIGHT)


def _span(low: int, high: int) -> alt.Scale:
    return alt.Scale(domain=[low, high], nice=False)


def _with_tail(title: str, bars: pd.DataFrame, prefix: str = "") -> str:
    tail = bars[f"{prefix}label"][bars[f"{prefix}stop"] > bars[f"{prefix}end"]]
    return f"{title}; last bin: {tail.iloc[0]}" if len(tail) else title
