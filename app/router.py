"""One redraw: read the URL, draw the sidebar, open the data, and run the page."""

from __future__ import annotations

import logging
from html import escape
from pathlib import Path

import streamlit as st

from app import (
    actions,
    blends,
    browsing,
    fetching,
    opening,
    preview,
    recipes,
    scope,
    serving,
    sidebar,
    state,
    ui,
    uploads,
    wording,
)
from app.settings import DEFAULT_BATCHING, UPLOAD
from app.state import Selection
from loaders.analysis.preview import Preview
from loaders.core.spelling import count_of
from loaders.demo import DEMO
from loaders.io.stores import StoreFault

#: Each page's title and icon, by the name of its file and its URL.
PAGES = {
    "overview": ("Overview", "dashboard"),
    "findings": ("Findings", "fact_check"),
    "blend": ("Blend", "merge"),
    "lengths": ("Length buckets", "bar_chart"),
    "vocabulary": ("Vocabulary coverage", "dictionary"),
    "pinyin": ("Pinyin alignment", "translate"),
    "padding": ("Padding efficiency", "grid_on"),
    "examples": ("Examples", "search"),
    "changes": ("What changed", "difference"),
    "export": ("Export", "download"),
}

#: In a blend, these show one source, under its own review.
_OF_ONE_SOURCE = ("findings", "pinyin", "changes")
_HERE = Path(__file__).parent


def main() -> None:
    serving.require_guard()
    pages = {
        name: st.Page(state.page_file(name), title=title, url_path=name) for name, (title, _) in PAGES.items()
    }
    page = st.navigation(list(pages.values()), position="hidden")
    # A Material icon here, or on a Page, would make the browser fetch it from Google.
    st.set_page_config(f"{page.title} · Batchlens", str(_HERE / "icon.svg"), layout="wide")
    st.logo(str(_HERE / "logo.svg"), size="large")
    st.html(_HERE / "style.css")

    top = st.container(horizontal=True, vertical_alignment="center")
    heading = top.container(gap="xxsmall")
    heading.title(page.title, anchor=False)
    try:
        with fetching.asking():
            name = next(name for name, each in pages.items() if each.title == page.title)
            state.read_url(name, name in _OF_ONE_SOURCE)
            actions.wait()
            chosen = _open()
            if context := _context(chosen):
                heading.html(f'<div class="bl-context">{escape(context)}</div>')
            with top:
                scope.switch()
                if chosen is not None and not state.shows_blend():
                    preview.offer()
            # The Blend page is where a blend that does not open is mended.
            if chosen is not None or (name == state.BLEND_PAGE and state.settings().browse is None):
                _run(page, chosen)
    except StoreFault as error:
        if not fetching.awaits_click(error):
            ui.notice("error", "The object storage could not be read", str(error))
    except Exception as error:
        logging.getLogger("batchlens").exception("The page failed.")
        advice = "Try other settings. The details are in the terminal that runs the app."
        ui.notice("error", "Batchlens did not expect this", f"{type(error).__name__}: {error}\n{advice}")


def _open() -> Selection | None:
    """Draw the sidebar and open the data. Its first controls come before a slow read, to offer a way out."""
    chosen, problem = None, None
    try:
        recipes.follow()
    except opening.EXPECTED as error:
        problem = error
    state.write_url()
    with st.sidebar.container(gap="xsmall"):
        for name, (title, icon) in PAGES.items():
            state.link(name, title, f":material/{icon}:")
    sidebar.data_controls()
    if state.settings().browse is not None:
        browsing.show()
        return None
    if state.shows_blend():
        return _open_blend()
    # One container, so that a passing notice does not move the page's elements and reset them.
    with (above := st.container()):
        try:
            if problem is None and (dataset := opening.dataset()) is not None:
                recipes.confirm(dataset)
                chosen = state.select(dataset)
                state.write_url()
        except opening.EXPECTED as error:
            problem = error
        state.show_notices()
    if fetching.awaits_click(problem):
        return None
    found = preview.of(chosen, problem)
    sidebar.setting_controls(chosen, problem, found)
    if chosen is None and (problem is not None or state.page() != state.BLEND_PAGE):
        opening.explain(problem, found)
    elif chosen is not None and state.settings().preview:
        with above:
            preview.show(found, chosen)
    return chosen


def _open_blend() -> Selection | None:
    with st.container():
        opened = blends.open_all()
        recipes.confirm_sources(opened.datasets)
        chosen = None if opened.blended is None else state.select(opened.blended)
        state.write_url()
        state.show_notices()
    sidebar.setting_controls(chosen, None, Preview())
    blends.put_on_show(opened)
    if chosen is None and state.page() != state.BLEND_PAGE:
        scope.explain(opened)
    return chosen


def _run(page: st.Page, chosen: Selection | None) -> None:
    # A page may have laid out a screenful before it fails.
    top = st.container()
    with st.container(key="bl-foot"):
        if chosen is not None:
            actions.show_bar(chosen.dataset)
    try:
        with state.drawing():
            page.run()
    except opening.EXPECTED as error:
        with top:
            ui.notice("error", "This page cannot be shown with these settings", wording.of_batching(error))
            if state.settings().batching != DEFAULT_BATCHING:
                st.button("Reset the batch settings", on_click=state.adopt, args=(DEFAULT_BATCHING,))


def _context(chosen: Selection | None) -> str:
    now = state.settings()
    data, size = now.data, [] if chosen is None else [chosen.split, count_of(len(chosen.corpus), "example")]
    if state.shows_blend():
        is_demo = all(each.data.startswith(DEMO) for each in state.blend().sources)
        name = (
            f"{'Made-up blend' if is_demo else 'Blend'} of {count_of(len(state.blend().sources), 'source')}"
        )
        return " · ".join((name, *size)) + (" in all" if size else "")
    if chosen is None:
        return "" if now.blend is None else f"Only the source {now.source}"
    name = "Made-up demo" if data.startswith(DEMO) else uploads.TITLE if data.startswith(UPLOAD) else data
    if now.blend is not None:
        name = f"Only the source {now.source}"
    return " · ".join((name, chosen.dataset.kind, *size))
