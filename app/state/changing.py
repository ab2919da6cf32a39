"""Changing the settings of the open data. Only callbacks may."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import streamlit as st

from app import edits, ui, wording
from app.settings import Blending, as_source, focused
from app.state.current import BLEND_PAGE, needs_one_source, page, settings, store, view
from app.view import View
from loaders.batching.settings import Batching


def update(**changes: Any) -> None:
    """Change some settings."""
    new = replace(settings(), **changes)
    if new.blend is not None and new.source is not None:
        source = as_source(new, new.blend.source(new.source))
        new = replace(new, blend=new.blend.with_source(new.source, **vars(source)))
    store(new)


def set_blend(new: Blending, source: str | None = None) -> None:
    store(focused(replace(settings(), blend=new), source or settings().source))


def show_source(name: str | None) -> None:
    """Put one source on show, or with None the whole blend."""
    now = settings()
    alone = now.alone if needs_one_source() or page() == BLEND_PAGE else name is not None
    turn_to_source(name or now.source, alone)
    update(preview=page() == BLEND_PAGE and name is not None, browse=None)


def turn_to_source(name: str | None, alone: bool) -> None:
    now = settings()
    if (name, alone) != (now.source, now.alone):
        # Only a search is worth taking along: fields, findings and other deliveries are each source's own.
        views = {page: View(search=each.search) for page, each in now.views.items()}
        store(focused(replace(now, alone=alone, views=views), name))


def unpick() -> None:
    """Let go of the rows that were picked, since their numbers now mean others."""
    update(views={name: each.unpicked() for name, each in settings().views.items()})


def look(**changes: Any) -> None:
    """Change this page's view."""
    show(view().changed(**changes))


def show(new: View) -> None:
    """Replace this page's view."""
    update(views={**settings().views, page(): new})


def set_split(split: str | None) -> None:
    update(split=split)
    unpick()


def adopt(batching: Batching) -> None:
    """Use these batch settings on every page."""
    update(batching=batching)


def set_batching(name: str, value: Any) -> None:
    """Change one batch setting, and say which others gave way to it."""
    before = settings().batching
    adopt(after := edits.with_setting(before, name, value))
    if others := [key for key, was in vars(before).items() if key != name and getattr(after, key) != was]:
        st.toast(ui.literal(f"Also changed: {wording.describe(after, others)}"))
