"""Choose another delivery, and open it beside the data that the sidebar names."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import streamlit as st

from app import browsing, controls, opening, sources, state, ui
from app.memo import cached
from app.settings import Settings, source_of
from loaders.core import Dataset
from loaders.demo import DEMO
from loaders.diff.result import Diff
from loaders.diff.run import diff, open_alike
from loaders.loading import locate


def choose() -> bool:
    """The controls. Returns whether there is a delivery to compare with."""
    view = state.view()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            f"The {'new' if view.swapped else 'old'} delivery",
            placeholder="A folder or a file",
            **controls.bind("changes.other", view.other, lambda text: _take(sources.unquoted(text))),
        )
        if view.other:
            st.button(
                "Browse", "changes.browse", icon=":material/folder_open:", on_click=_enter, args=(_start(),)
            )
        st.button(
            "Swap old and new",
            icon=":material/swap_horiz:",
            on_click=lambda: state.look(swapped=not view.swapped),
        )
    if not view.other:
        advice = (
            f"The data in the sidebar is the {'old' if view.swapped else 'new'} delivery. Type the other's "
            "path above, or pick it below: another version, a clean copy, or the same rows in another format."
        )
        ui.notice("info", "Choose a delivery to compare with", advice)
    if view.folder is not None or not view.other:
        _browse()
    return bool(view.other) and view.folder is None


def compare(dataset: Dataset) -> Diff:
    def own(kind: str | None) -> Dataset:
        return dataset if kind is None else opening.with_options(kind, state.settings().options)

    pair = open_alike(own, _other) if state.view().swapped else open_alike(_other, own)
    with ui.progress("Comparing") as progress:
        return cached(diff, *pair, progress=progress)


def names() -> tuple[str, str]:
    """The old delivery and the new, as the user named them."""
    own, other = state.settings().data, state.view().other
    return (own, other) if state.view().swapped else (other, own)


def reopeners(result: Diff) -> tuple[Callable[[], Dataset], Callable[[], Dataset]]:
    """Functions that give the old and the new delivery as they are by then, read as in `result`."""
    old, new = names()
    return _reopener(result.old, old), _reopener(result.new, new)


def _reopener(dataset: Dataset, data: str) -> Callable[[], Dataset]:
    review = state.settings().review if data == state.settings().data else True
    return opening.reopener(Settings(data, dataset.kind, dataset.options, review))


def _other(kind: str | None) -> Dataset:
    """Read as the open data is, unless those options do not suit it: they may name files."""
    now, data = state.settings(), state.view().other
    path, within = data if data.startswith(DEMO) else sources.locate(data), sources.boundary(data)
    if now.options:
        with suppress(ValueError):
            return opening.load(locate(path, kind or now.kind, within=within, **now.options), data)
    return opening.load(locate(path, kind or now.kind, within=within), data)


def _browse() -> None:
    folder = _start()
    with suppress(ValueError, OSError):
        if (name := state.view().folder) is not None and sources.local(name).is_dir():
            folder = sources.local(name)
    with ui.card("Browse", sources.name_of(folder)):
        with st.container(horizontal=True, gap="xsmall"):
            st.button("Compare with this folder", type="primary", on_click=_pick, args=(folder,))
            top = folder in (folder.parent, sources.data_root())
            st.button(
                "Up", icon=":material/arrow_upward:", disabled=top, on_click=_enter, args=(folder.parent,)
            )
            if state.view().other:
                st.button("Cancel", on_click=lambda: state.look(folder=None))
        entries = sources.entries(folder, sources.data_root())
        browsing.offer(entries, lambda path: _enter(path) if path.is_dir() else _pick(path))


def _start() -> Path:
    """The folder that holds the open data, where its other deliveries most likely are."""
    data = state.settings().data
    with suppress(ValueError, OSError):
        if source_of(data) == "Path":
            return sources.local(str(sources.locate(data).parent))
    return sources.local("")


def _enter(folder: Path) -> None:
    state.look(folder=sources.name_of(folder))


def _pick(path: Path) -> None:
    _take(sources.name_of(path))


def _take(data: str) -> None:
    state.look(other=data, folder=None, show=None, group=None, field=None, decisions_page=None)
