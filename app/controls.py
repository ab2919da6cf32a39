"""Widgets that show one setting, or one field of the page's view, and report changes to it.

The settings are the only truth. A widget is handed its value at each redraw, so a link, a recipe or a
button that changes a setting moves its control too, and a change that was refused springs back.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state, ui, wording
from app.values import parse, show
from loaders.charts.theme import Chart
from loaders.core.values import alternatives
from loaders.io.stores import StoreFault

Apply = Callable[[Any], None]

_LARGEST_NUMBER = 2**53 - 1  # that a browser holds exactly


def bind(key: str, value: Any, apply: Apply) -> dict[str, Any]:
    """The arguments that make any widget show `value`, and pass a new one to `apply`.

    If the labels of its options can change, as when they hold counts, use `labelled`.
    """
    # At every redraw: a widget whose script is still loading misses a value that is sent only once,
    # and then reports its default as a change.
    st.session_state[key] = value

    def report(new: Any) -> None:
        nonlocal value
        # A browser that lags behind also reports widgets that are gone, and Streamlit takes those as changed.
        if new != value:
            value = new
            apply(new)

    return watch(key, report)


def watch(key: str, apply: Apply) -> dict[str, Any]:
    """The arguments that pass a widget's new value to `apply`. If that refuses it, a notice says why."""

    return {"key": key, "on_change": lambda: attempt(lambda: apply(st.session_state[key]))}


def attempt(change: Callable[[], None]) -> None:
    """For a callback. If `change` refuses, a notice says why."""
    try:
        change()
    except (ValueError, OSError, StoreFault) as error:
        state.announce("warning", "That change was not made", wording.of_batching(error))


def button(label: str, key: str, change: Callable[[], None], **details: Any) -> None:
    """A button for a change that may be refused."""
    st.button(label, key, on_click=attempt, args=(change,), **details)


def viewing(name: str, value: Any) -> dict[str, Any]:
    """The arguments that make a widget show `value` for a field of the view, and change that field."""
    return bind(f"{state.page()}.{name}", value, lambda new: state.look(**{name: new}))


def labelled(name: str, value: str | None, labels: Mapping[str, str], **also: Any) -> dict[str, Any]:
    """As `viewing`, with the options too, for a widget whose labels change with the data.

    A choice also sets the fields in `also`.
    """
    # The browser reports a choice by its label. So other labels make another widget.
    key = f"{state.page()}.{name}@{hash((value, *labels.items(), *also.items()))}"
    bound = bind(key, value, lambda new: state.look(**also, **{name: new}))
    return {"options": list(labels), "format_func": labels.__getitem__, **bound}


def switch(label: str, names: Sequence[str], name: str, default: str | None = None) -> str:
    """Buttons that set a field of the view to one of a few names. A lone name needs none."""
    value = str(state.picked(name, names, default or names[0]))
    if len(names) > 1:
        st.segmented_control(label, names, required=True, format_func=ui.literal, **viewing(name, value))
    return value


def tabs(card: str, first: str = "Chart", second: str = "Table") -> Sequence[DeltaGenerator]:
    """Two tabs. The view lists `card` while the second is open."""

    def turn(label: str) -> None:
        others = [name for name in state.view().tabs if name != card]
        state.look(tabs=(*others, *[card] * (label == second)))

    return st.tabs(
        [first, second], **bind(f"tabs.{card}", second if card in state.view().tabs else first, turn)
    )


def fold(label: str, name: str) -> DeltaGenerator:
    """A panel that is closed at first. The view lists `name` while it is open."""

    def turn(opened: bool) -> None:
        others = tuple(each for each in state.view().tabs if each != name)
        state.look(tabs=(*others, name) if opened else others)

    return st.expander(label, **bind(f"fold.{name}", name in state.view().tabs, turn))


def table(frame: pd.DataFrame, name: str, value: Any, height: int | None = None, **details: Any) -> None:
    """A table in which a tick sets the view's field `name` to the row's value in the column of that name."""
    values = frame[name].tolist()

    def tick(event: Any) -> None:
        state.look(**{name: next((values[row] for row in event["selection"]["rows"]), None)})

    # The key holds the pick, so that one made elsewhere draws the table anew.
    watching = watch(f"{state.page()}.{name}s.{hash((value, *values))}", tick)
    ticked = {"selection": {"rows": [values.index(value)] if value in values else []}}
    ui.table(
        frame,
        height=height,
        key=watching["key"],
        on_select=watching["on_change"],
        selection_mode="single-row",
        selection_default=ticked,
        **details,
    )


def chart(figure: Chart, name: str, pick: Callable[[dict[str, Any]], Any]) -> None:
    """A chart whose selection `name` sets that field of the view, to what `pick` makes of the mark."""

    def click(event: Any) -> None:
        for mark in event["selection"].get(name, [])[:1]:
            state.look(**{name: pick(mark)})

    # A chart's selection cannot be set. So the view keeps the pick, and each new one starts a fresh chart.
    watching = watch(f"{state.page()}.{name}s.{getattr(state.view(), name)}", click)
    st.altair_chart(figure, width="stretch", key=watching["key"], on_select=watching["on_change"])


def choice(label: str, options: Sequence[Any], key: str, value: Any, apply: Apply, **details: Any) -> None:
    """A select box, which also lists `value` if the options lack it. With a placeholder it can be cleared."""
    listed = [*options, *([] if value is None or value in options else [value])]
    index = None if "placeholder" in details else 0
    st.selectbox(label, listed, index, **bind(key, value, apply), **details)


def verbatim(label: str, key: str, value: str | None, apply: Apply, help: str | None, empty: str) -> None:
    """For text in which spaces and quotes count."""
    st.text_input(
        label, placeholder=empty, help=help, **bind(key, value or "", lambda text: apply(text or None))
    )


def typed(label: str, hint: Any, key: str, value: Any, apply: Apply, help: str | None, empty: str) -> None:
    """The control that suits a type. Left blank, it shows `empty` and applies None."""
    types = [each for each in alternatives(hint) if each is not type(None)]
    blank = {"placeholder": empty} if len(types) < len(alternatives(hint)) else {}
    if hint is bool:
        st.toggle(label, help=help, **bind(key, value, apply))
    elif len(types) == 1 and get_origin(types[0]) is Literal:
        choice(label, get_args(types[0]), key, value, apply, help=help, **blank)
    elif types == [int] and abs(value or 0) <= _LARGEST_NUMBER:
        start: Literal["min"] | None = None if blank else "min"
        st.number_input(label, value=start, step=1, placeholder=empty, help=help, **bind(key, value, apply))
    else:

        def read(text: str) -> None:
            apply(parse(text.strip(), hint) if text.strip() else None)

        shown = "" if value is None else show(value, hint)
        st.text_input(label, placeholder=empty, help=help, **bind(key + ".text", shown, read))
