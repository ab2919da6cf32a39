"""The settings as they stand, and what they put on show."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import streamlit as st

from app import sources
from app.settings import Blending, Settings
from app.view import View

_drawing = ContextVar("drawing", default=False)

BLEND_PAGE = "blend"


def settings() -> Settings:
    current: Settings = st.session_state["settings"]
    return current


def blend() -> Blending:
    if (found := settings().blend) is None:
        raise ValueError("No blend is open any more.")
    return found


def shows_blend() -> bool:
    """Whether a whole blend is on show, and not one source. The Blend page shows one to set its reading."""
    now = settings()
    if now.blend is None or needs_one_source():
        return False
    return not (now.preview if page() == BLEND_PAGE else now.alone)


def has_split() -> bool:
    """The Blend page is about the split that has weights."""
    return not (page() == BLEND_PAGE and shows_blend())


def needs_one_source() -> bool:
    return bool(st.session_state.get("of one source"))


def page() -> str:
    return str(st.session_state["page"])


def view() -> View:
    """What is searched, picked and paged on this page."""
    return settings().views.get(page(), View())


def within(source: str | None = None) -> Path | None:
    """The folder, if any, that every file of the data on show or of a blend's `source` must lie in."""
    if source is not None:
        return sources.boundary(blend().source(source).data)
    return sources.data_root() if shows_blend() else sources.boundary(settings().data)


@contextmanager
def drawing() -> Iterator[None]:
    """While a page is drawn. What it shows then follows from the settings, and never the reverse."""
    token = _drawing.set(True)
    try:
        yield
    finally:
        _drawing.reset(token)


def store(new: Settings) -> None:
    if _drawing.get():
        raise RuntimeError("Drawing a page must not change the settings. Change them in a callback.")
    st.session_state["settings"] = new
