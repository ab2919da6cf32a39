"""Doubts about how to read the data, as questions with buttons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from app import options, state, ui, wording
from app.answers import labels, shown
from loaders.core import DataError, Dataset, Finding
from loaders.core.spelling import count_of
from loaders.corpora.offers import offer_for

_MOST_BUTTONS = 12


def of_guesses(guesses: Sequence[Finding]) -> None:
    """Ask about the first. Its answer often settles the others too."""
    if not guesses:
        return
    more = f" ({count_of(len(guesses) - 1, 'more follows', 'more follow')})" * (len(guesses) > 1)
    with st.container(key="bl-guess", gap="xsmall"):
        ui.headed(f"Is this guess right?{more}", wording.of_reading(guesses[0]))
        offer_answers(guesses[0], "guess")


def of_another_kind(dataset: Dataset) -> None:
    """Offer the kind that would make more of a table, unless the user has named one."""
    if (offer := offer_for(dataset)) and not state.settings().kind:
        change = {"kind": offer.kind, "options": offer.options(state.settings().options), "preview": True}
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.note(f"This was read as a table. {offer.gain}")
            st.button(f"Read as {offer.kind}", "offer", on_click=state.update, kwargs=change)


def offer_answers(guess: Finding, key: str) -> None:
    _buttons(guess.answers or (), key, confirming=True)


def ask(error: DataError) -> None:
    """Offer the options that would settle `error`. Several are chosen first, and then applied together."""
    choices = {name: values for name, values in error.choices.items() if values}
    if len(choices) == 1 and "columns" not in choices and len(*choices.values()) <= _MOST_BUTTONS:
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


def _buttons(answers: Sequence[Mapping[str, str]], key: str, confirming: bool = False) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for at, (answer, label) in enumerate(zip(answers[:_MOST_BUTTONS], labels(answers), strict=False)):
            current = confirming and at == 0
            st.button(
                label + " (as now)" * current,
                f"{key}.{at}",
                type="primary" if current else "secondary",
                on_click=_answer,
                args=(answer, not current),
            )


def _answer(answer: Mapping[str, Any], show: bool) -> None:
    """With `show`, the data will read differently, so the user gets to see how."""
    options.adopt(answer)
    state.look(group=None)
    if show:
        state.update(preview=True)
