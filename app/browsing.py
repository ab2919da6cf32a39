"""Choosing data by clicks: a folder's entries as buttons, and walking from folder to folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from app import blend_edits, sources, state, ui
from app.settings import UPLOAD
from loaders.core.spelling import shorten
from loaders.demo import DEMO
from loaders.io.listing import AUDIO_ENDINGS

_MOST_BUTTONS = 120


def begin() -> None:
    _enter(start())


def start() -> Path:
    """The nearest folder above the path that is open."""
    folder = sources.local("")
    with suppress(*sources.UNREACHABLE):
        path = sources.locate(state.settings().data)
        if state.settings().data and not state.settings().data.startswith(DEMO):
            folder = next(filter(_may_list, path.parents), folder)
    return folder


def show() -> None:
    """The folder that is being browsed, in the page's place."""
    now = state.settings()
    walk(
        now.browse or "",
        "Open this folder",
        _open,
        _enter,
        partial(state.update, browse=None) if now.data else None,
    )


def walk(
    place: str,
    label: str,
    pick: Callable[[Path], None],
    enter: Callable[[Path], None],
    cancel: Callable[[], None] | None,
    cancel_label: str = "Cancel",
) -> None:
    """A folder's entries. A file, or the button with `label`, goes to `pick`."""
    folder = sources.local("")
    with suppress(ValueError, OSError):
        folder = wanted if (wanted := sources.local(place)).is_dir() else folder
    name = sources.name_of(folder)
    with ui.card("Browse", "The shared data folder" if folder == sources.data_root() else name):
        with st.container(horizontal=True, gap="xsmall"):
            st.button(label, type="primary", on_click=pick, args=(folder,))
            top = folder == folder.parent or not _may_list(folder.parent)
            st.button(
                "Up", icon=":material/arrow_upward:", disabled=top, on_click=enter, args=(folder.parent,)
            )
            if cancel:
                st.button(cancel_label, on_click=cancel)
        entries = sources.entries(folder, sources.data_root())
        offer(entries, lambda path: enter(path) if path.is_dir() else pick(path))
        if not entries:
            ui.note("This folder is empty, or cannot be listed.")


def offer(
    paths: Sequence[Path], pick: Callable[[Path], None] | None = None, base: Path | None = None
) -> None:
    """A button for each path, which by default opens it. With `base`, names are relative to that folder."""
    with st.grid(min_column_width=270, gap="xsmall", key="bl-entries"):
        for at, path in enumerate(paths[:_MOST_BUTTONS]):
            st.button(
                ui.literal(shorten(str(path.relative_to(base or path.parent)), 80)),
                f"entry.{at}",
                icon=":material/folder:" if path.is_dir() else ":material/description:",
                on_click=pick or _open,
                args=(path,),
                width="stretch",
                wrap=True,
            )
    if len(paths) > _MOST_BUTTONS:
        ui.note(f"These are the first {_MOST_BUTTONS}. For another, type its path in the sidebar.")


def offer_near_audio(path: Path) -> None:
    """Where its transcripts may be: in the folder's other entries, or else above it."""
    others = [
        each for each in sources.entries(path, state.within()) if each.suffix.lower() not in AUDIO_ENDINGS
    ]
    if others:
        offer(others)
    elif not state.settings().data.startswith(UPLOAD) and _may_list(path.parent):
        st.button(
            "Open the folder above", icon=":material/arrow_upward:", on_click=_open, args=(path.parent,)
        )


def _may_list(folder: Path) -> bool:
    root = sources.data_root()
    return (root is None or folder.is_relative_to(root)) and folder.is_dir()


def _enter(folder: Path) -> None:
    state.update(browse=sources.name_of(folder))


def _open(path: Path) -> None:
    blend_edits.choose_data(sources.name_of(path))
