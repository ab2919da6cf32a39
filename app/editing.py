"""Editing one row's text. The edit is a decision: the source file stays as it is."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import streamlit as st

from app import actions, deciding, state, ui, wording
from app.memo import cached
from app.view import View
from loaders.core import Dataset, Finding
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.deciding import remedy_for
from loaders.kinds.source_rows import source_rows
from loaders.review.rows import RowIndex


def offer(at: View, possible: bool = True) -> None:
    """The button that opens the editor on the row that `at` shows, or closes it."""
    st.button(
        "Cancel" if at.edit and possible else "Edit",
        "edit.open",
        icon=":material/close:" if at.edit and possible else ":material/edit:",
        disabled=not possible,
        width="stretch",
        on_click=partial(state.show, at.changed(edit=not at.edit)),
    )


def show(dataset: Dataset, finding: Finding, at: View) -> None:
    """A field for each text, with any suggestion in place, and the button to save."""
    matcher = cached(RowIndex, dataset)
    if not at.edit or not matcher.can_exclude(finding):
        return
    try:
        present = cached(_texts, dataset, matcher.place(finding), finding.field)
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
        st.text_area(label, text, key=keys[column], height="content", on_change="ignore")

    def save() -> actions.Done:
        # A browser hands back every line end as LF.
        typed = {column: st.session_state[key] for column, key in keys.items()}
        edits = {
            c: new
            for c, new in typed.items()
            if new not in (present.get(c), present.get(c, "").replace("\r\n", "\n"))
        }
        return deciding.decide(dataset, "correct", [finding], edits)

    with st.container(key="bl-save", horizontal=True, vertical_alignment="center"):
        about = tuple(keys.values())
        actions.button("Save the correction", "edit.save", dataset, about, save, at=at, type="primary")
        filled = "The suggestion is filled in. " if texts != present else ""
        ui.note(f"{filled}It is saved in the review, not in the file.")


def _texts(dataset: Dataset, place: Place, column: str | None) -> Texts:
    """With the column that the finding is about, also if the model does not get it."""
    return source_rows(dataset).texts([place], [column] if column else [])[place]
