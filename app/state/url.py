"""The URL, which mirrors the settings, and links between pages."""

from __future__ import annotations

import os
from collections.abc import Container
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from app import internals, sources, ui, wording
from app.settings import UPLOAD, Settings, focused, from_query, to_query
from app.state.changing import set_split, turn_to_source, update
from app.state.current import BLEND_PAGE, page, settings, view
from app.state.notices import announce
from app.state.switching import afresh, is_path, key_of, left_settings, turn_to
from app.view import View
from loaders.core.spelling import quote

_IGNORED = "Part of this link was ignored"


def picked(name: str, choices: Container[Any], default: Any = None) -> Any:
    """A field of the view if it is one of `choices`, or else `default`. A link that misses is told so."""
    value = getattr(view(), name)
    if value is not None and value in choices:
        return value
    if value is not None and st.session_state["from url"]:
        ui.notice("warning", _IGNORED, f"There is no {name.replace('_', ' ')} {quote(str(value))} here.")
    return default


def link(
    name: str,
    label: str,
    icon: str | None = None,
    to: View | None = None,
    split: str | None = None,
    source: str | None = None,
    alone: bool | None = None,
    **details: Any,
) -> None:
    """A link to `pages/<name>.py` with the current settings: as it was left, or `to` a view of a `split`.

    In a blend, that view may be of another `source`.
    """
    now = replace(settings(), browse=None, preview=False, split=split or settings().split)
    now = focused(replace(now, alone=now.alone if alone is None else alone), source or now.source)
    query = to_query(now if to is None else replace(now, views={name: to}), name)
    if to is not None:
        st.session_state.setdefault("leads", []).append((name, query, to, now))
    st.page_link(page_file(name), label=label, icon=icon, query_params=query, **details)


@cache
def page_file(name: str) -> Path:
    return Path(__file__).resolve().parents[2] / "pages" / f"{name}.py"


def read_url(name: str, of_one_source: bool = False) -> None:
    """Begin a redraw of the page `name`. The URL decides only in a new tab, and on Back and Forward.

    At other times it may lag: a click sends the URL of the moment, before the edit just made has reached it.
    """
    begun = "settings" in st.session_state
    turned, st.session_state["page"] = st.session_state.get("page") != name, name
    st.session_state["of one source"], st.session_state["selection"] = of_one_source, None
    st.session_state["from url"] = not begun or internals.is_back_or_forward()
    leads = st.session_state.pop("leads", [])
    if not st.session_state["from url"]:
        if turned:
            update(browse=None, preview=False)
        if turned and name == BLEND_PAGE:
            turn_to_source(settings().source, alone=False)
        for target, query, to, there in leads:
            if (target, query) == (name, st.query_params.to_dict()):
                turn_to_source(there.source, there.alone)
                if there.split != settings().split:
                    set_split(there.split)
                update(views={**settings().views, name: to})
        return
    start = os.environ.get("BATCHLENS_OPEN") or Settings().data
    earlier = [settings(), *left_settings().values()] if begun else []
    new, ignored = from_query(st.query_params.to_dict(), start, name, earlier)
    if not begun and new.data.startswith(UPLOAD) and "/" not in new.data:
        # A reload ends the uploads, and so what was set for them.
        new = afresh(UPLOAD, new)
    turn_to(new if begun or st.query_params else replace(new, preview=is_path(start)))
    elsewhere = {
        other: each for other, each in left_settings().get(key_of(new), new).views.items() if other != name
    }
    update(views={**elsewhere, **new.views}, misplaced=is_path(new.data) and sources.is_missing(new.data))
    if ignored:
        announce("warning", _IGNORED, "\n".join(map(wording.of_batching, ignored)))


def write_url() -> None:
    query = to_query(settings(), page())
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)
