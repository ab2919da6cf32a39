"""A paged list whose rows wrap, mark what was searched for, and can be picked.

A data frame cannot mark part of a cell. So each row is HTML, under a clear button that covers it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from app import controls, state, ui
from app.view import View
from loaders.analysis.search import excerpt
from loaders.core.arrays import IntArray

_KEYS = Path(__file__).with_name("keys.js").read_text("utf-8")
_CELL_CHARACTERS, _BESIDE_CHARACTERS = 160, 100
_NARROW, _WIDE = 22, 60  # characters: a narrower column never wraps, and none counts as wider
_PLACES = ("place", "file:line")  # columns that wrap rather than take room from the text


def browse(
    keys: Sequence[str] | IntArray,
    table: Callable[[slice], pd.DataFrame],
    name: str,
    *,
    size: int,
    pager: str = "page",
    default: Any = None,
    beside: Sequence[str] | None = None,
    patterns: Mapping[str, re.Pattern[str]] | None = None,
) -> int | None:
    """List one page of items, and return the place in `keys` of the picked one.

    `table` gives the rows of a page. The view's fields `name` and `pager` hold the picked key and the page.
    `default` is picked if the view's key is not listed. `patterns` says what to mark, by column.

    A list that stands beside its picked item always has one. The columns named in `beside` get a line each
    there, and the others share one.
    """
    key = state.picked(name, keys, default)
    at = None if key is None else _place_of(key, keys)
    body = st.container(gap=None, key=None if beside is None else "bl-page-of-list")
    with st.container(
        horizontal=True, vertical_alignment="center", key=None if beside is None else "bl-pages"
    ):
        shown = turn(len(keys), size, pager, at, unpick=name, narrow=beside is not None)
        if len(keys) > 1 and beside is None:
            st.caption("Click a row to pick it.", width="content")
    if at is None and beside is not None:
        at = shown.start
    frame = table(shown)
    titles = [str(column) for column in frame]
    widths = {title: _width(title, frame[title]) for title in titles}
    body.html(_row("bl-head", widths, [_column(escape(title), widths[title]) for title in titles]))
    limit = _CELL_CHARACTERS if beside is None else _BESIDE_CHARACTERS
    for place, values in enumerate(frame.to_dict("records"), shown.start):
        texts = {title: marked(str(values[title]), (patterns or {}).get(title), limit) for title in titles}
        cells = [
            _column(markup, widths[title]) if beside is None else _cell(title, markup, beside)
            for title, markup in texts.items()
        ]
        with body.container(key=f"bl-item-{name}-{place - shown.start}", gap=None):
            st.html(_row("bl-picked" if place == at else "", widths, cells))
            own = _key_at(place, keys)
            changes = {name: own, pager: place // size + 1 if place >= size else None}
            st.button(
                ui.literal(f"Show {name} {own}"),
                f"{name}.{own}",
                on_click=partial(state.look, **changes),
                width="stretch",
            )
    return at


def steps(keys: Sequence[str] | IntArray, place: int, name: str, at: View) -> None:
    """Previous and Next, with their keys. `at` is the view that shows the item at `place`."""

    def go(by: int) -> None:
        # From the view, which has moved on if a key is pressed faster than the page is drawn.
        key = getattr(state.view(), name)
        start = _place_of(key, keys) if key is not None and key in keys else place
        state.show(at.changed(**{name: _key_at(min(max(start + by, 0), len(keys) - 1), keys)}, page=None))

    step_button("Previous", partial(go, -1) if place else None)
    step_button("Next", partial(go, 1) if place + 1 < len(keys) else None)
    # When this changes, the item's start comes into view. An excluded row leaves its number to the next.
    picked = f"{at.group} {getattr(at, name)} {len(keys)} {at.turns_page} {at.tokens_page}"
    st.components.v2.component("list_keys", js=_KEYS)(key="bl-keys", data=picked, height=0)


def step_button(label: str, go: Callable[[], None] | None) -> None:
    st.button(label, f"step.{label}", on_click=go, disabled=go is None, shortcut=label[0], width="stretch")


def turn(
    count: int,
    size: int,
    pager: str = "page",
    at: int | None = None,
    unpick: str | None = "row",
    narrow: bool = False,
) -> slice:
    """Page buttons for `count` items, if they need any. Returns those on the page, which holds item `at`."""
    pages = max(math.ceil(count / size), 1)
    page = min(max(getattr(state.view(), pager) or 1, 1), pages) if at is None else at // size + 1

    def go(page: int) -> None:
        state.look(**{pager: page if page > 1 else None}, **({unpick: None} if unpick else {}))

    first, last = (page - 1) * size, min(page * size, count)
    if pages > 1:
        # Next can turn the page. A browser that lags would turn it back, if the buttons stayed the same.
        key = f"{state.page()}.{pager}" if at is None else f"{state.page()}.{pager}@{page}"
        # At the width of its content, it would hide page numbers that have room.
        st.pagination(
            pages, max_visible_pages=5 if narrow else 7, width="stretch", **controls.bind(key, page, go)
        )
        if size > 1:
            st.caption(f"{first + 1:,} to {last:,} of {count:,}.", width="content")
    return slice(first, last)


def marked(text: str, pattern: re.Pattern[str] | None, limit: int) -> str:
    """Escaped HTML of `text`, cut to `limit` characters around its first hit, with the hits marked."""
    pieces = excerpt(text, pattern, limit)
    return "".join(f"<mark>{escape(piece)}</mark>" if hit else escape(piece) for piece, hit in pieces)


def _place_of(key: Any, keys: Sequence[str] | IntArray) -> int:
    return int((pd.Index(keys) == key).argmax())


def _key_at(place: int, keys: Sequence[str] | IntArray) -> str | int:
    key = keys[place]
    return key if isinstance(key, str) else int(key)


def _column(markup: str, width: str) -> str:
    """On a narrow page, short cells keep their width and share a line. Each long one gets its own."""
    if width.endswith("rem"):
        return f'<span style="flex-basis: {width}">{markup}</span>'
    return f'<span class="bl-long">{markup}</span>'


def _cell(title: str, markup: str, beside: Sequence[str]) -> str:
    """A narrow list shows no head, so a number carries its column's title."""
    if title in beside:
        return f'<span class="bl-lead">{markup}</span>'
    if markup.isdigit():
        return f'<span data-title="{escape(title.removesuffix(" length"))}">{markup}</span>'
    return f"<span>{markup}</span>"


def _row(style: str, widths: Mapping[str, str], cells: Sequence[str]) -> str:
    columns = " ".join(widths.values())
    return f'<div class="bl-item {style}" style="grid-template-columns: {columns}">{"".join(cells)}</div>'


def _width(title: str, values: pd.Series[Any]) -> str:
    # GB18030 takes two bytes for the characters that are twice as wide.
    texts = (str(value)[:_WIDE].encode("gb18030", "replace") for value in (*title.split(), *values))
    longest = min(max(map(len, texts), default=0), _NARROW if title in _PLACES else _WIDE)
    return f"{0.5 * longest + 0.6:.1f}rem" if longest <= _NARROW else f"minmax(0, {longest}fr)"
