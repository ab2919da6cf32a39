"""Saving and undoing decisions from any page, and confirming them where the reviewer is looking."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import streamlit as st

from app import state, ui, wording
from loaders.analysis.findings import today
from loaders.core import Dataset, Finding
from loaders.core.finding import Place, Texts
from loaders.review import deciding, editing
from loaders.review.decisions import Action, Decision
from loaders.review.matching import Matcher

NOTE = "findings.note"


class _Last(NamedTuple):
    """The latest decision of this tab: its rows, and those of its action that stood before it."""

    sentence: str
    action: Action
    places: set[Place]
    earlier: set[Decision]


def decide(
    dataset: Dataset,
    action: Action,
    findings: Sequence[Finding],
    note: str | None = None,
    text: Texts | None = None,
    leaks: deciding.Side = "earlier",
) -> None:
    """A button's callback. With no `note`, that of the page's field counts."""
    matcher, why = Matcher(dataset), st.session_state.get(NOTE, "") if note is None else note
    places = set(
        deciding.rows_to_exclude(matcher, findings, leaks)
        if action == "exclude"
        else map(matcher.place, findings)
    )

    def save() -> str:
        count = deciding.decide(dataset, action, findings, why, text, leaks=leaks, within=state.within())
        if not count:
            return "Nothing was changed"
        where = ", at {}:{}".format(*min(places)) if len(places) == 1 and min(places)[1] else ""
        sentence = deciding.done_sentence(action, count)
        # Undoing a second correction of a row would take the first with it.
        undoable = set() if action == "correct" and places & set(dataset.corrections) else places
        earlier = {d for d, _ in dataset.decisions if d.action == action}
        st.session_state["decided"] = _Last(sentence + where, action, undoable, earlier)
        st.session_state[NOTE] = ""
        state.look(edit=False)
        return sentence

    _attempt(save)


def undo(dataset: Dataset, decisions: Sequence[Decision]) -> None:
    _attempt(lambda: deciding.done_sentence("undo", editing.undo(dataset, decisions, state.within())))
    state.look(decision=None)


def confirm(dataset: Dataset) -> None:
    """What the click before this redraw did, or why it failed."""
    if problem := st.session_state.pop("undecided", None):
        ui.notice("error", "The decision was not saved", problem)
    elif last := st.session_state.pop("decided", None):
        new = (
            each for each in dataset.decisions if each[0].action == last.action and today(each) in last.places
        )
        made = [d for d, _ in new if d not in last.earlier]
        with st.container(key="bl-decided", horizontal=True, vertical_alignment="center"):
            ui.headed("Saved.", f"{last.sentence}.")
            if made:
                st.button(
                    "Undo this",
                    "findings.undo",
                    icon=":material/undo:",
                    type="tertiary",
                    on_click=undo,
                    args=(dataset, made),
                )


def _attempt(change: Callable[[], str]) -> None:
    for key in ("decided", "undecided"):
        st.session_state.pop(key, None)
    try:
        st.toast(ui.literal(change()), icon=":material/check:")
    except (OSError, ValueError) as error:
        st.session_state["undecided"] = problem = wording.of_reading(error)
        st.toast(
            f"The decision was not saved. {ui.literal(problem)}", icon=":material/error:", duration="long"
        )
