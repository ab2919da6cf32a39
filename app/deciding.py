"""What the buttons of a review do: decide on findings with the reviewer's note, or undo decisions."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial

import streamlit as st

from app import actions, controls, state
from app.actions import Done
from app.memo import cached
from loaders import deciding
from loaders.analysis.findings import today
from loaders.core import Dataset, Finding
from loaders.core.decisions import Action, Placed
from loaders.core.finding import Place, Texts
from loaders.review import editing, receipts
from loaders.review.rows import RowIndex

ICONS = {"exclude": ":material/block:", "accept": ":material/check:", "correct": ":material/auto_fix_high:"}


def is_on() -> bool:
    return state.settings().review is not False


def note_field() -> None:
    """Its text goes with the next decision, and the field is then empty again."""
    st.text_input(
        "Note",
        key=_note_key(),
        placeholder="A note for the next decision",
        max_chars=2000,
        label_visibility="collapsed",
        on_change="ignore",
    )


def reviewer() -> str:
    """It lasts as long as the tab does. A link leaves it out, since links are passed on."""
    return str(st.session_state.setdefault("reviewer", os.environ.get("BATCHLENS_REVIEWER", "")))


def name_field() -> None:
    st.text_input(
        "Your name",
        placeholder="Saved with each decision",
        max_chars=200,
        width=260,
        **controls.bind("reviewer.field", reviewer(), lambda name: st.session_state.update(reviewer=name)),
    )


def decide(
    dataset: Dataset,
    action: Action,
    findings: Sequence[Finding],
    text: Texts | None = None,
    leaks: deciding.Side = "earlier",
) -> Done:
    note, within = st.session_state.get(_note_key(), ""), state.within()
    change = partial(
        deciding.decide,
        dataset,
        action,
        findings,
        note,
        text,
        leaks=leaks,
        reviewer=reviewer(),
        within=within,
    )
    return _saved(dataset, receipts.rows_behind(cached(RowIndex, dataset), findings), change, action)


def undo(dataset: Dataset, decisions: Sequence[Placed]) -> Done:
    change = partial(editing.undo, dataset, decisions, state.within())
    return _saved(dataset, set(map(today, decisions)), change, "undo")


def _saved(
    dataset: Dataset, places: Collection[Place], change: Callable[[], int], action: deciding.Verb
) -> Done:
    within = state.within()
    receipt = receipts.change_as_seen(dataset, places, change, within)
    sentence = deciding.done_sentence(action, receipt.count)
    touched = {place for _, place, *_ in (receipt.after or receipt.before).values()}
    if len(touched) == 1 and min(touched)[1]:
        sentence += ", at {}:{}".format(*min(touched))
    return Done(sentence, bool(receipt), partial(receipts.take_back, receipt=receipt, within=within))


def _note_key() -> str:
    return f"note.{state.page()}.{actions.count()}.{hash(state.settings().data)}"
