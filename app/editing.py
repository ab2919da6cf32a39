"""Editing one row's text. The edit is a decision: the source file stays as it is."""

from __future__ import annotations

from contextlib import suppress

import streamlit as st

from app import controls, deciding, state, ui, wording
from app.memo import cached
from loaders.core import Dataset, Finding
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.corpora.correcting import row_texts
from loaders.review.deciding import remedy_for
from loaders.review.matching import Matcher


def offer(dataset: Dataset, finding: Finding) -> None:
    """The switch that opens the editor. It stays outside forms, so that it acts at once."""
    if cached(Matcher, dataset).can_exclude(finding):
        st.toggle("Edit the row's text", **controls.viewing("edit", state.view().edit))


def show(dataset: Dataset, finding: Finding) -> None:
    """Inside a form: a field for each text, with any suggestion in place, and the button to save."""
    matcher = cached(Matcher, dataset)
    if not state.view().edit or not matcher.can_exclude(finding):
        return
    try:
        present = cached(_texts, dataset, matcher.place(finding))
    except ValueError as error:
        ui.note(wording.of_reading(error))
        return
    texts = dict(present)
    if remedy := remedy_for(dataset, finding):
        with suppress(ValueError):
            texts |= remedy(texts, finding)
    # A key holds its row and its text, so that what was typed never passes to another.
    keys = {column: f"edit.{column}.{hash((finding.place, text))}" for column, text in texts.items()}
    for column, text in texts.items():
        label = "The row, as its file spells it" if column == WHOLE_ROW else ui.literal(column)
        st.text_area(label, text, key=keys[column], height="content")

    def save() -> None:
        # A browser hands back every line end as LF.
        typed = {column: st.session_state[key] for column, key in keys.items()}
        edits = {
            c: new
            for c, new in typed.items()
            if new not in (present.get(c), present.get(c, "").replace("\r\n", "\n"))
        }
        deciding.decide(dataset, "correct", [finding], text=edits)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.form_submit_button(
            "Save the correction", key="edit.save", icon=":material/edit:", type="primary", on_click=save
        )
        ui.note(
            "The suggestion is filled in. " * (texts != present)
            + "It is saved in the review, not in the file."
        )


def _texts(dataset: Dataset, place: Place) -> Texts:
    return row_texts(dataset, [place])[place]
