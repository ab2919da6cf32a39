"""Reading's questions, with buttons. An answer is kept in the review, so that nobody is asked again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from app import options, sources, state, ui, wording
from app.answers import labels, shown
from app.settings import UPLOAD
from loaders.core import DataError, Dataset
from loaders.review.answers import as_option_text, stored_answers
from loaders.review.editing import forget_answers, record_answer
from loaders.review.storage import ANSWERABLE

_MOST_BUTTONS = 12


def ask(error: DataError, columns: Sequence[str]) -> None:
    """Offer what would settle `error`. The table's `columns` can be picked freely too."""
    choices = {name: values for name, values in error.choices.items() if values}
    if error.question and choices == error.question.choices:
        _buttons(error.question.offers)
        is_of_columns = any("columns" in answer for answer in error.question.answers)
        choices = {"columns": columns} if is_of_columns and len(columns) > 2 else {}
    elif len(choices) == 1 and "columns" not in choices and len(*choices.values()) <= _MOST_BUTTONS:
        _buttons([{name: value} for name, values in choices.items() for value in values])
        return
    if choices:
        with st.form("choices", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            for name, values in choices.items():
                _picker(name, values)
            submit = partial(_submit, state.settings().data, list(choices))
            st.form_submit_button("Open", type="primary", on_click=submit)


def show_stored(dataset: Dataset) -> None:
    """The answers that the review holds for this data, and a way to be asked again."""
    if not (answers := stored_answers(dataset.path, dataset.reviews)):
        return
    said = {name: value for answer in answers for name, value in answer.items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        listed = "; ".join(f"{wording.control(n, wording.OPTIONS)[0]}: {value}" for n, value in said.items())
        ui.note(f"The review answers for everyone who opens this data. {listed}.")
        st.button("Ask again", "forget", on_click=_forget, args=(state.settings().data, list(said)))


def _picker(name: str, values: Sequence[str]) -> None:
    label, key = wording.control(name, wording.OPTIONS)[0], f"choices.{name}"
    if len(values) > _MOST_BUTTONS:
        widget: Any = st.multiselect if name == "columns" else st.selectbox
        widget(label, values, key=key, width=320)
    elif name == "columns":
        st.pills(f"{label}: one or more", values, selection_mode="multi", format_func=shown, key=key)
    else:
        st.pills(label, values, default=values[0], required=True, format_func=shown, key=key)


def _submit(data: str, names: list[str]) -> None:
    if answer := {name: value for name in names if (value := st.session_state[f"choices.{name}"])}:
        _answer(data, answer)


def _buttons(answers: Sequence[Mapping[str, str]]) -> None:
    data = state.settings().data
    with st.container(horizontal=True, gap="xsmall"):
        for at, (answer, label) in enumerate(zip(answers[:_MOST_BUTTONS], labels(answers), strict=False)):
            st.button(label, f"answer.{at}", on_click=_answer, args=(data, answer))


def _answer(data: str, answer: Mapping[str, Any]) -> None:
    """The preview then shows what the answer did."""
    now = state.settings()
    if now.data != data:
        return
    options.adopt(answer)
    state.look(group=None)
    state.update(preview=True)
    # An upload may be replaced by other files, and its folder goes with the tab.
    if now.review is not False and not data.startswith(UPLOAD):
        texts = {name: as_option_text(value) for name, value in answer.items() if name in ANSWERABLE}
        if now.kind and "columns" in texts:
            texts.setdefault("kind", now.kind)
        try:
            record_answer(sources.locate(data), texts, _named_review(), state.within())
        except (OSError, ValueError) as error:
            state.announce("warning", "The answer holds only in this tab", wording.of_reading(error))


def _forget(data: str, names: Sequence[str]) -> None:
    now = state.settings()
    if now.data != data:
        return
    try:
        forget_answers(sources.locate(data), _named_review(), state.within())
    except (OSError, ValueError) as error:
        state.announce("warning", "The answers could not be removed", wording.of_reading(error))
        return
    kept = {name: value for name, value in now.options.items() if name not in names}
    state.update(kind=None if "kind" in names else now.kind, options=kept)


def _named_review() -> Path | None:
    review = state.settings().review
    return sources.local(review) if isinstance(review, str) else None
