"""Doubts about how to read the data, as questions with buttons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from app import options, state, wording
from app.answers import labels, shown
from loaders.core import DataError

_MOST_BUTTONS = 12


def ask(error: DataError) -> None:
    """Offer the options that would settle `error`. Several are chosen first, and then applied together."""
    choices = {name: values for name, values in error.choices.items() if values}
    if error.question:
        _buttons(error.question.answers, "answer")
    elif len(choices) == 1 and "columns" not in choices and len(*choices.values()) <= _MOST_BUTTONS:
        _buttons([{name: value} for name, values in choices.items() for value in values], "choice")
    elif choices:
        with st.form("choices", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            for name, values in choices.items():
                _picker(name, values)
            st.form_submit_button("Open", type="primary", on_click=_submit, args=(list(choices),))


def _picker(name: str, values: Sequence[str]) -> None:
    label, key = wording.control(name, wording.OPTIONS)[0], f"choices.{name}"
    if len(values) > _MOST_BUTTONS:
        widget: Any = st.multiselect if name == "columns" else st.selectbox
        widget(label, values, key=key, width=320)
    elif name == "columns":
        st.pills(f"{label}: one or more", values, selection_mode="multi", format_func=shown, key=key)
    else:
        st.pills(label, values, default=values[0], required=True, format_func=shown, key=key)


def _submit(names: list[str]) -> None:
    if answer := {name: value for name in names if (value := st.session_state[f"choices.{name}"])}:
        _answer(answer, show=True)


def _buttons(answers: Sequence[Mapping[str, str]], key: str) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for at, (answer, label) in enumerate(zip(answers[:_MOST_BUTTONS], labels(answers), strict=False)):
            st.button(label, f"{key}.{at}", on_click=_answer, args=(answer, True))


def _answer(answer: Mapping[str, Any], show: bool) -> None:
    """With `show`, the data will read differently, so the user gets to see how."""
    options.adopt(answer)
    state.look(group=None)
    if show:
        state.update(preview=True)
