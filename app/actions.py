"""Buttons that change a review. Each acts only on what it was drawn for, and can be undone.

A button's key holds a token for the dataset, which is a new object whenever its files or its review change,
and for the rows. So the click says what the reviewer saw, however late it arrives.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any, NamedTuple

import streamlit as st

from app import state, ui, wording
from app.view import View
from loaders.core import DataError, Dataset
from loaders.review.receipts import OVERTAKEN

_OUT_OF_DATE = "That click or key did nothing, as the page was changing. Look again, and then decide."
_CHANGED = "The files have changed, and were read again. Look again, and then decide."
_STEPS = 100  # that Undo can take back


class Done(NamedTuple):
    sentence: str
    changed: bool
    #: Takes it back, given the dataset that is open by then.
    take_back: Callable[[Dataset], None]


Work = Callable[[], Done]


class _Offer(NamedTuple):
    token: str
    run: Callable[[_History], None]
    #: The data, the page and the views in which it holds.
    data: str
    page: str
    views: tuple[View, ...]


@dataclass
class _History:
    """What this tab has decided on one page."""

    #: Each with the view that showed its rows.
    steps: list[tuple[Done, View]] = field(default_factory=list)
    count: int = 0
    #: The style and the text of a message, and the view that it is shown in.
    said: tuple[str, str, View] | None = None
    #: Held while a decision is saved. The next redraw may begin before that ends.
    saving: threading.RLock = field(default_factory=threading.RLock)


def offer(
    name: str, dataset: Dataset, about: Hashable, work: Work, at: View | None = None, then: View | None = None
) -> str:
    """Make `work` what `fire` runs for this name, and return the token that it asks for.

    `about` stands for the rows. `at` is the view that shows them, and `then` the one to go on to.
    """
    at = at or state.view()

    def run(history: _History) -> None:
        state.show(at)
        done = work()
        if not done.changed:
            history.said = ("bl-told", "Nothing was changed.", at)
            return
        # Before any call to Streamlit, which ends a callback if another click has come.
        history.steps[:] = [*history.steps[1 - _STEPS :], (done, at)]
        history.count += 1
        history.said = None
        state.show(then or at.changed(edit=False))

    return _register(name, (dataset, about), run, at)


def button(
    label: str,
    name: str,
    dataset: Dataset,
    about: Hashable,
    work: Work,
    *,
    at: View | None = None,
    then: View | None = None,
    ask: str | None = None,
    **details: Any,
) -> None:
    """A button for an `offer`. With a question to `ask`, it acts only on a yes."""
    token = offer(name, dataset, about, work, at, then)
    click: dict[str, Any] = {"key": f"{name}@{token}", "on_click": fire, "args": (name, token)}
    if ask is None:
        st.button(ui.literal(label), **click, **details)
        return
    with st.popover(ui.literal(label), key=f"ask.{name}@{token}", **details):
        ui.headed(f"{label}?", ask)
        st.button(ui.literal(f"Yes, {label[0].lower()}{label[1:]}"), type="primary", **click)


def fire(name: str, token: str) -> None:
    """A callback. Streamlit keeps every widget's for good, so it holds a token and no dataset."""
    history, offered = _history(), _offers().get(name)
    with history.saving:
        if offered is None or offered.token != token or not _is_on_show(offered):
            history.said = ("bl-refused", _OUT_OF_DATE, state.view())
            return
        try:
            offered.run(history)
        except (OSError, ValueError) as error:
            changed = isinstance(error, DataError) and error.code == "changed-files"
            why = _CHANGED if changed else wording.of_reading(error)
            history.said = ("bl-refused", f"That was not saved. {why}", state.view())
            if isinstance(error, DataError) and error.code == OVERTAKEN:
                history.count += 1  # Its row is settled, so its note must not pass to the next.


def count() -> int:
    """How many decisions this page has saved, or found made by someone else."""
    return _history().count


def wait() -> None:
    """Until a decision that is being saved is in the review."""
    with _history().saving:
        pass


def show_bar(dataset: Dataset) -> None:
    """At the foot of the window: the page's latest decision with Undo, and why a click did nothing."""
    history = _history()
    parts = []
    if history.said and history.said[2] == state.view():
        parts.append(f'<span class="{history.said[0]}">{escape(history.said[1])}</span>')
    if history.steps:
        lead = "Last saved:" if parts else "Saved."
        parts.append(f"<span><b>{lead}</b> {escape(history.steps[-1][0].sentence)}.</span>")
    if not parts:
        return
    with st.container(key="bl-decided", horizontal=True, vertical_alignment="center", wrap=False):
        token = _register("undo", (history.count, len(history.steps)), partial(_undo, dataset), state.view())
        st.button(
            "Undo",
            f"undo@{token}",
            icon=":material/undo:",
            shortcut="U",
            disabled=not history.steps,
            on_click=fire,
            args=("undo", token),
        )
        st.html(f'<p class="bl-said" role="status">{"".join(parts)}</p>')


def _undo(dataset: Dataset, history: _History) -> None:
    done, at = history.steps[-1]
    try:
        done.take_back(dataset)
    except DataError as error:
        if error.code == OVERTAKEN:
            history.steps.pop()  # It would be refused again, and stand in the way of the earlier ones.
        raise
    history.steps.pop()
    at = at.changed(edit=False)
    history.said = ("bl-told", f"Undone: {done.sentence}.", at)
    state.show(at)


def _register(name: str, about: Hashable, run: Callable[[_History], None], at: View) -> str:
    token = f"{hash(about) % 2**64:x}"
    _offers()[name] = _Offer(token, run, state.settings().data, state.page(), (state.view(), at))
    return token


def _is_on_show(offered: _Offer) -> bool:
    here = (state.settings().data, state.page())
    return (offered.data, offered.page) == here and state.view() in offered.views


def _offers() -> dict[str, _Offer]:
    offers: dict[str, _Offer] = st.session_state.setdefault("offers", {})
    return offers


def _history() -> _History:
    return state.kept(f"decisions on {state.page()}", _History)
