"""What pages are built from. Text passed to these functions stays literal, unless one says otherwise."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any, Literal

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from loaders.charts.theme import Chart
from loaders.io.tasks import Progress

Level = Literal["error", "warning", "info", "success"]

_PLAIN = re.compile(r"(?:[^\W_]|[ ,;?%()/'×·…]|(?<=[^\W_])[-_](?=[^\W_])|\.(?![^\W\d])|:(?= ))*")
_ICONS = {"error": "error", "warning": "warning", "info": "info", "success": "check_circle"}
_ROW_HEIGHT = 35  # pixels
_PROGRESS_INTERVAL = 0.15  # seconds


def literal(text: str) -> str:
    """Markdown that shows `text` as it is, for labels: as code, if it could be taken for markup."""
    if _PLAIN.fullmatch(text):
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def headline(sentence: str) -> None:
    """The page's answer."""
    st.html(f'<p class="bl-headline">{escape(sentence)}</p>')


def note(text: str) -> None:
    """A caption."""
    st.html(f'<p class="bl-note">{escape(text)}</p>')


def headed(title: str, text: str) -> None:
    """A paragraph that opens in bold."""
    st.html(f'<p class="bl-line"><strong>{escape(title)}</strong> {escape(text)}</p>')


def numbers(figures: Mapping[str, str | int], help: Mapping[str, str] | None = None) -> None:
    """A row of figures by label. `help` explains some of them, in Markdown."""
    with st.grid(len(figures), min_column_width=130):
        for label, value in figures.items():
            shown = literal(value) if isinstance(value, str) else f"{value:,}"
            st.metric(literal(label), shown, border=True, height="stretch", help=(help or {}).get(label))


def facts(values: Mapping[str, str]) -> None:
    """Names and their values, in two columns."""
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in values.items())
    st.html(f'<dl class="bl-facts">{rows}</dl>')


def notice(level: Level, title: str, detail: str = "") -> None:
    """A coloured message. Put what to do, and anything that quotes the user's data, in `detail`."""
    with st.container(gap=None):
        getattr(st, level)(literal(title), icon=f":material/{_ICONS[level]}:")
        if detail:
            st.html(f'<p class="bl-detail">{escape(detail)}</p>')


def card(title: str, caption: str = "") -> DeltaGenerator:
    """A titled panel, to use in a `with` block. Cards side by side line up."""
    plain = caption if _PLAIN.fullmatch(caption) else None
    panel = st.card(literal(title), caption=plain or None)
    if plain is None:
        with panel:
            note(caption)
    return panel


def side_by_side(alike: bool) -> Sequence[DeltaGenerator]:
    """Places for two cards: side by side if they are about as full, or else one above the other."""
    return st.columns(2) if alike else (st.container(), st.container())


def chart(figure: Chart) -> None:
    st.altair_chart(figure, width="stretch")


def table(
    frame: pd.DataFrame,
    *,
    percent: tuple[str, ...] = (),
    columns: Mapping[str, Any] | None = None,
    height: int | Literal["content"] | None = None,
    **details: Any,
) -> None:
    """Show a frame of bounded size. `details` go to `st.dataframe`.

    `percent` names the columns that hold shares, `columns` adds `st.column_config` entries, and a longer
    table scrolls within `height` pixels, unless that is "content".
    """
    config: dict[str, Any] = {
        str(name): st.column_config.NumberColumn(
            str(name).replace("_", " "),
            format="percent" if name in percent else "localized",
            alignment="left",  # Headers cannot be aligned right, and figures belong under theirs.
        )
        for name in frame.select_dtypes("number")
    }
    if height == "content" or (height and len(frame) * _ROW_HEIGHT > height):
        details["height"] = height
    st.dataframe(
        frame, hide_index=True, placeholder="", column_config=config | dict(columns or {}), **details
    )


def percent(share: float) -> str:
    """`12.3%`, with as many digits as keep a near miss from reading as 0% or 100%."""
    digits = 1
    while 0 < share < 1 and round(share * 100, digits) in (0, 100) and digits < 6:
        digits += 1
    return f"{share:.0%}" if share in (0, 1) else f"{share:.{digits}%}"


@contextmanager
def progress(waiting: str = "") -> Iterator[Progress]:
    """A `progress` callback for slow work. Its bar appears only if the work lasts, and goes when it ends.

    `waiting` stands in its place until then, where the page would otherwise show a gap.
    """
    slot = st.empty()
    if waiting:
        slot.caption(literal(waiting + "…"))
    shown = time.monotonic()

    def report(label: str, done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _PROGRESS_INTERVAL:
            shown = time.monotonic()
            slot.progress(min(done / total, 1.0) if total else 0.0, literal(label + "…"))

    try:
        yield report
    finally:
        slot.empty()
