"""The panel that shows how the data was read: its controls, and the file's lines beside the rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from app import options, questions, sources, state, ui, wording
from app.memo import cached
from app.state import Selection
from loaders.analysis import preview
from loaders.analysis.findings import Context
from loaders.analysis.preview import Preview
from loaders.analysis.roles import role_lists
from loaders.core.spelling import shorten
from loaders.recipe.files import is_recipe

_NAME_CHARACTERS = 60


def of(chosen: Selection | None, error: Exception | None) -> Preview:
    """For the data that is open, or that failed to."""
    now = state.settings()
    if chosen is not None:
        return cached(preview.of_dataset, chosen.dataset, chosen.split, now.kind, state.within())
    if error is None or sources.is_missing(now.data) or is_recipe(now.data):
        return Preview()
    try:
        return preview.of_failure(error, sources.locate(now.data), now.kind, now.options, state.within())
    except sources.UNREACHABLE:  # An unknown demo, or a store that does not answer.
        return Preview()


def offer() -> None:
    """The button in every page's heading."""
    if not state.settings().preview:
        st.button("How it was read", icon=":material/table_view:", on_click=_turn, args=(True,))


def show(found: Preview, chosen: Selection | None, error: Exception | None = None) -> None:
    with st.container(border=True, key="bl-preview"):
        if chosen:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.subheader("Is this how your data should be read?", anchor=False, width="stretch")
                st.button(
                    "Looks right",
                    type="primary",
                    on_click=_turn,
                    args=(False,),
                )
        options.format_controls(found, error)
        texts = {name: lines for name, lines in found.lines.items() if lines}
        places = st.columns([4, 5]) if texts and found.rows else (st.container(), st.container())
        if texts:
            places[0].html(_lines_html(texts))
        elif found.lines:
            with places[0]:
                ui.note(f"{shorten(next(iter(found.lines)), 200)} has no lines of text to show.")
        if found.rows:
            title = "As it was understood" if chosen else "Its columns"
            places[1].html(_title(title) + _rows_html(found.rows, found.rejected, chosen is not None))
        if chosen:
            ui.facts(cached(role_lists, chosen.dataset))
            questions.show_stored(chosen.dataset)


def _turn(on: bool) -> None:
    state.update(preview=on)


def _title(text: str) -> str:
    return f'<p class="bl-title">{escape(text)}</p>'


def _lines_html(files: Mapping[str, Sequence[str]]) -> str:
    parts = []
    for name, lines in files.items():
        items = "".join(f"<li>{escape(line)}</li>" for line in lines).replace("\t", "<i>⇥</i>")
        parts.append(f'{_title(f"In {shorten(name, 200)}")}<ol class="bl-file" tabindex="0">{items}</ol>')
    return "".join(parts)


def _rows_html(table: Context, rejected: frozenset[int], measured: bool) -> str:
    """With `measured`, the last column holds lengths."""
    head = "".join(f"<th>{escape(shorten(n, _NAME_CHARACTERS))}</th>" for n in (table.unit, *table.columns))
    body = []
    for at, texts in table.rows.items():
        if at in rejected:
            reason = escape(wording.of_reading(texts[0]))
            cells = f'<td class="bl-left-out" colspan="{len(table.columns)}"><div>{reason}</div></td>'
        else:
            cells = "".join(f"<td><div>{escape(text)}</div></td>" for text in texts)
        body.append(f"<tr><td>{at:,}</td>{cells}</tr>")
    style = "bl-read" + " bl-measured" * measured
    return f'<div class="{style}" tabindex="0"><table><tr>{head}</tr>{"".join(body)}</table></div>'
