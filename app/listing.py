"""A paged list whose rows wrap, mark what was searched for, and can be picked.

A data frame cannot mark part of a cell. So each row is HTML, under a clear button that covers it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from app import controls, state, ui
from loaders.analysis.search import excerpt
from loaders.core.arrays import IntArray

_CELL_CHARACTERS = 160
_NARROW, _WIDE = 22, 60  # characters: a narrower column never wraps, and none counts as wider
_PLACES = ("place", "file:line")  # columns that wrap rather than take room from the text


def browse(
    keys: Sequence[str] | IntArray,
    table: Callable[[slice], pd.DataFrame],
    name: str,
    *,
    size: int,
    pager: str = "page",
    pick_first: bool = False,
    patterns: Mapping[str, re.Pattern[str]] | None = None,
) -> int | None:
    """List one page of items, and return the place in `keys` of the picked one.

    `table` gives the rows of a page. The view's fields `name` and `pager` hold the picked key and the page.
    `patterns` says what to mark, by column.
    """
    key = state.picked(name, keys)
    at = None if key is None else int((pd.Index(keys) == key).argmax())
    body, footer = st.container(gap=None), st.container(horizontal=True, vertical_alignment="center")
    with footer:
        shown = turn(len(keys), size, pager, at, unpick=name)
        if len(keys) > 1:
            st.caption("Click a row to pick it.", width="content")
    at = shown.start if at is None and pick_first else at
    frame = table(shown)
    widths = " ".join(_width(str(column), frame[column]) for column in frame)
    body.html(_row("bl-head", widths, [escape(str(column)) for column in frame]))
    for place, values in enumerate(frame.to_dict("records"), shown.start):
        own: Any = keys[place] if isinstance(keys[place], str) else int(keys[place])
        cells = [
            marked(str(value), (patterns or {}).get(str(column)), _CELL_CHARACTERS)
            for column, value in values.items()
        ]
        with body.container(key=f"bl-item-{name}-{place - shown.start}", gap=None):
            st.html(_row("bl-picked" * (place == at), widths, cells))
            changes = {name: own, pager: place // size + 1 if place >= size else None}
            st.button(
                ui.literal(f"Show {name} {own}"),
                f"{name}.{place}",
                on_click=partial(state.look, **changes),
                width="stretch",
            )
    return at


def turn(count: int, size: int, pager: str = "page", at: int | None = None, unpick: str = "row") -> slice:
    """Page buttons for `count` items, if they need any. Returns those on the page, which holds item `at`."""
    pages = max(math.ceil(count / size), 1)
    page = min(max(getattr(state.view(), pager) or 1, 1), pages) if at is None else at // size + 1

    def go(page: int) -> None:
        state.look(**{pager: page if page > 1 else None, unpick: None})

    first, last = (page - 1) * size, min(page * size, count)
    if pages > 1:
        st.pagination(pages, **controls.bind(f"{state.page()}.{pager}", page, go))
        st.caption(f"{first + 1:,} to {last:,} of {count:,}.", width="content")
    return slice(first, last)


def marked(text: str, pattern: re.Pattern[str] | None, limit: int) -> str:
    """Escaped HTML of `text`, cut to `limit` characters around its first hit, with the hits marked."""
    pieces = excerpt(text, pattern, limit)
    return "".join(f"<mark>{escape(piece)}</mark>" if hit else escape(piece) for piece, hit in pieces)


def _row(style: str, widths: str, cells: Sequence[str]) -> str:
    spans = "".join(f"<span>{cell}</span>" for cell in cells)
    return f'<div class="bl-item {style}" style="grid-template-columns: {widths}">{spans}</div>'


def _width(title: str, values: pd.Series[Any]) -> str:
    # GB18030 takes two bytes for the characters that are twice as wide.
    texts = (str(value)[:_WIDE].encode("gb18030", "replace") for value in (*title.split(), *values))
    longest = min(max(map(len, texts), default=0), _NARROW if title in _PLACES else _WIDE)
    return f"{0.5 * longest + 0.6:.1f}rem" if longest <= _NARROW else f"minmax(0, {longest}fr)"
