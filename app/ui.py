"""What pages are built from. Text passed to these functions stays literal, unless one says otherwise."""

from __future__ import annotations

import math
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


def card(title: str, caption: str = "", *, fill: bool = True) -> DeltaGenerator:
    """A titled panel, to use in a `with` block. Cards that `fill` their columns line up."""
    plain = caption if _PLAIN.fullmatch(caption) else None
    panel = st.card(literal(title), caption=plain or None, height="stretch" if fill else "content")
    if plain is None:
        with panel:
            note(caption)
    return panel


def chart(figure: Chart, *, key: str | None = None) -> Mapping[str, Any]:
    """Draw a chart at full width. With a `key`, returns what is selected in it, by parameter name."""
    if key is None:
        st.altair_chart(figure, width="stretch")
        return {}
    return st.altair_chart(figure, width="stretch", key=key, on_select="rerun")["selection"]


def table(
    frame: pd.DataFrame,
    *,
    percent: tuple[str, ...] = (),
    key: str | None = None,
    columns: Mapping[str, Any] | None = None,
    height: int | None = None,
) -> int | None:
    """Show a frame of bounded size. With a `key`, rows can be picked, and the picked one's place is returned.

    `percent` names the columns that hold shares, `columns` adds `st.column_config` entries, and a longer
    table scrolls within `height` pixels.
    """
    config: dict[str, Any] = {
        str(name): st.column_config.NumberColumn(
            str(name).replace("_", " "),
            format="percent" if name in percent else "localized",
            alignment="left",  # Headers cannot be aligned right, and figures belong under theirs.
        )
        for name in frame.select_dtypes("number")
    }
    details: dict[str, Any] = {"column_config": config | dict(columns or {}), "height": "auto"}
    if height is not None and len(frame) * _ROW_HEIGHT > height:
        details["height"] = height
    if key is None:
        st.dataframe(frame, hide_index=True, placeholder="", **details)
        return None
    event = st.dataframe(
        frame,
        hide_index=True,
        placeholder="",
        key=key,
        on_select="rerun",
        selection_mode="single-row",
        **details,
    )
    return next((row for row in event["selection"]["rows"] if row < len(frame)), None)


def page_start(count: int, size: int, key: str) -> int:
    """Page buttons for `count` items, if they need any. Returns where the chosen page begins."""
    pages = math.ceil(count / size)
    return size * (st.pagination(pages, key=key) - 1) if pages > 1 else 0


def switch(label: str, names: Sequence[str], key: str, default: str | None = None) -> str:
    """Buttons that choose one of a few names, such as a field. A lone name needs none."""
    if len(names) == 1:
        return names[0]
    return st.segmented_control(
        label, names, default=default or names[0], required=True, format_func=literal, key=f"{key}.{names}"
    )


def percent(share: float) -> str:
    """`12.3%`, with as many digits as keep a near miss from reading as 0% or 100%."""
    digits = 1
    while 0 < share < 1 and round(share * 100, digits) in (0, 100) and digits < 6:
        digits += 1
    return f"{share:.0%}" if share in (0, 1) else f"{share:.{digits}%}"


@contextmanager
def progress() -> Iterator[Progress]:
    """A `progress` callback for slow work. Its bar appears only if the work lasts, and goes when it ends."""
    slot = st.empty()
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
