"""Controls for how the data is read: its kind, that kind's own options, and the review to obey."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, get_origin

import streamlit as st

from app import controls, sources, state, wording
from loaders.core import DataError, Dataset
from loaders.core.values import alternatives, hints
from loaders.corpora.kind import Kind
from loaders.corpora.kinds import KINDS
from loaders.corpora.table.layout import describe
from loaders.io.access import folder_of, restrict_to
from loaders.tokenizers import BUILT_IN

_ENCODINGS = ("utf-8", "gb18030", "big5", "shift_jis", "euc-kr", "cp1252", "latin-1", "utf-16")
_REVIEWS = {True: "The data's own, if it has one", False: "None"}


def reading_controls(dataset: Dataset | None, error: Exception | None) -> None:
    now = state.settings()
    detected = f"Detected: {dataset.kind}" if dataset else "Detect"
    controls.choice("Kind", list(KINDS), "kind", now.kind, _set_kind, placeholder=detected)
    kind = KINDS[dataset.kind] if dataset else _likely_kind(error)
    if kind is None:
        _pick("encoding", list(_ENCODINGS), many=False)
    else:
        for name, default in vars(kind.options()).items():
            _option(kind, name, default, dataset)
    controls.choice(
        "Review file",
        [True, False],
        "review",
        now.review,
        lambda review: state.update(review=review),
        format_func=lambda review: _REVIEWS.get(review, review),
        accept_new_options=True,
        help="The decisions to obey. Type a path to use another file.",
    )


def ask(error: DataError) -> None:
    """A form for the options that would settle `error`, to be applied together."""
    if not error.choices:
        return
    with st.form("choices", width=480):
        for name, values in error.choices.items():
            widget: Any = st.multiselect if name == "columns" else st.selectbox
            widget(_label(name), list(values), key=f"choices.{name}")
        st.form_submit_button("Open", type="primary", on_click=_answer, args=(list(error.choices),))


def keyboard_switch() -> None:
    """The pinyin kind's `keyboard`, for the page that shows what it changes."""
    nine = state.settings().options.get("keyboard") == "nine"
    st.toggle(
        "Nine keys",
        help="Letters that share a key of a phone's keypad get one id, on every page and in the recipe.",
        **controls.bind("pinyin.nine", nine, lambda on: _set("keyboard", None, "nine" if on else None)),
    )


def reset() -> None:
    state.update(kind=None, options={}, review=True)


def _answer(names: list[str]) -> None:
    for name in names:
        if value := st.session_state[f"choices.{name}"]:
            _set_kind(value) if name == "kind" else _set(name, None, value)


def _option(kind: Kind, name: str, default: Any, dataset: Dataset | None) -> None:
    values = _candidates(kind, name)
    if values is not None:
        in_use = ", ".join(next(iter(dataset.values())).fields) if dataset and name == "columns" else None
        _pick(name, values, _is_many(kind, name), default if isinstance(default, str) else in_use)
        return
    value = state.settings().options.get(name, default)
    help = wording.control(name, wording.OPTIONS)[1]
    apply = partial(_set, name, default)
    controls.typed(
        _label(name), hints(kind.options)[name], f"set.{kind.name}.{name}", value, apply, help, "Not set"
    )


def _pick(name: str, values: list[str], many: bool, blank: str | None = None) -> None:
    value, apply = state.settings().options.get(name), partial(_set, name, None)
    details: dict[str, Any] = {
        "placeholder": blank or "Automatic",
        "accept_new_options": True,
        "help": wording.control(name, wording.OPTIONS)[1],
    }
    if many:
        held = [value] if isinstance(value, str) else list(value or ())
        listed = list(dict.fromkeys([*values, *held]))
        st.multiselect(_label(name), listed, **controls.bind(f"set.{name}.many", held, apply), **details)
    else:
        controls.choice(_label(name), values, f"set.{name}", value, apply, **details)


def _candidates(kind: Kind, name: str) -> list[str] | None:
    """The values to offer for an option, or None if it is not one to pick from a list."""
    if name == "encoding":
        return list(_ENCODINGS)
    if name in ("columns", "length"):
        wanted = ("number",) if name == "length" else ("text", "ids")
        return [column for column, holds in _columns().items() if holds in wanted]
    if name not in kind.path_options:
        return None
    files: list[str] = []
    with suppress(ValueError, OSError):
        folder = folder_of(sources.locate(state.settings().data))
        files = [path.name for path in sources.entries(folder, state.within()) if path.is_file()]
    if name.endswith("tokenizer"):
        return [*BUILT_IN, *(file for file in files if file.endswith((".json", ".model")))]
    return files


def _columns() -> dict[str, str]:
    now = state.settings()
    # If the table cannot be read, opening it has already said why.
    with suppress(ValueError, OSError), restrict_to(state.within()):
        return dict(describe(sources.locate(now.data), **now.options))
    return {}


def _likely_kind(error: Exception | None) -> Kind | None:
    """The kind of data that failed to open: the one named, or the only one that has the options in play."""
    now = state.settings()
    names = {*now.options, *(error.choices if isinstance(error, DataError) else ())}
    fitting = [kind for kind in KINDS.values() if names <= set(hints(kind.options))]
    return KINDS[now.kind] if now.kind else fitting[0] if len(fitting) == 1 else None


def _is_many(kind: Kind, name: str) -> bool:
    return any(get_origin(hint) is tuple for hint in alternatives(hints(kind.options).get(name)))


def _label(name: str) -> str:
    return wording.control(name, wording.OPTIONS)[0]


def _set(name: str, default: Any, value: Any) -> None:
    options = {**state.settings().options, name: tuple(value) if isinstance(value, list) else value}
    if value in (None, [], default):
        del options[name]
    state.update(options=options)


def _set_kind(name: str | None) -> None:
    known = hints(KINDS[name].options) if name else {"encoding": str}
    state.update(
        kind=name, options={key: value for key, value in state.settings().options.items() if key in known}
    )
