"""Widgets that show one setting and report changes to it.

The settings are the only truth. A widget is handed its value at each redraw, so a link, a recipe or a
button that changes a setting moves its control too, and a change that was refused springs back.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from app import state
from app.values import parse, show
from loaders.core.values import alternatives

Apply = Callable[[Any], None]

_LARGEST_NUMBER = 2**53 - 1  # that a browser holds exactly


def bind(key: str, value: Any, apply: Apply) -> dict[str, Any]:
    """The arguments that make any widget show `value`, and pass a new one to `apply`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return watch(key, apply)


def watch(key: str, apply: Apply) -> dict[str, Any]:
    """The arguments that pass a widget's new value to `apply`. If that refuses it, a notice says why."""

    def changed() -> None:
        try:
            apply(st.session_state[key])
        except (ValueError, OSError) as error:
            state.announce("warning", "That change was not made", str(error))

    return {"key": key, "on_change": changed}


def choice(label: str, options: Sequence[Any], key: str, value: Any, apply: Apply, **details: Any) -> None:
    """A select box, which also lists `value` if the options lack it. With a placeholder it can be cleared."""
    listed = [*options, *([] if value is None or value in options else [value])]
    index = None if "placeholder" in details else 0
    st.selectbox(label, listed, index, **bind(key, value, apply), **details)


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
