"""Controls for how the data is read: its kind, that kind's own options, and the review to obey.

The sidebar has all of them, and the preview those that decide what a row is.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_origin

import streamlit as st

from app import controls, sources, state, wording
from app.settings import option_value
from loaders.analysis.preview import Preview
from loaders.core import DataError
from loaders.core.spelling import shorten
from loaders.core.values import alternatives, hints
from loaders.formats.lines import Lines
from loaders.io.access import folder_of, is_file
from loaders.io.listing import is_document
from loaders.kinds.kind import Kind
from loaders.kinds.registry import KINDS
from loaders.tokenizers import BUILT_IN

_ENCODINGS = ("utf-8", "gb18030", "big5", "shift_jis", "euc-kr", "cp1252", "latin-1", "utf-16")
_REVIEWS = {True: "The data's own, if it has one", False: "None"}
#: Each delimiter as the option takes it by name.
_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "|", " ": "space"}
_SIDES = ("source", "target")
_PANEL = "preview."
_TOKENIZER = re.compile(r".*\.model|(?!.*(config|_map)).*tok.*\.json")
MODELS = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
)


def reading_controls(found: Preview, error: Exception | None) -> None:
    _kind_control(found, "")
    kind = _likely_kind(found, error)
    defaults = vars(kind.options()) if kind else {"encoding": None}
    if kind is None:
        _pick("encoding", found, None, "")
    else:
        for name, default in defaults.items():
            _option(kind, name, default, found)
    # Whatever is set may be why the data did not open, so it keeps its control.
    for name in [name for name in state.settings().options if name not in defaults]:
        if owner := next((each for each in KINDS.values() if name in hints(each.options)), None):
            _option(owner, name, getattr(owner.options(), name), found)
    controls.choice(
        "Review file",
        [True, False],
        "review",
        state.settings().review,
        lambda review: state.update(review=review),
        format_func=lambda review: _REVIEWS.get(review, review),
        accept_new_options=True,
        help="The decisions to obey. Type a path to use another file.",
    )


def format_controls(found: Preview, error: Exception | None) -> None:
    """Those that can apply to this file, and any that is set."""
    now, kind = state.settings(), _likely_kind(found, error)
    # Plain text may be columns that were not recognised.
    divisible = "delimiter" in found.in_use or (
        isinstance(found.form, Lines | None) and any(found.lines.values())
    )
    wanted = {
        "header": divisible and not isinstance(found.form, Lines),
        "delimiter": divisible,
        "columns": bool(found.columns) and (kind is None or "columns" in hints(kind.options)),
        "label": bool(found.columns) and (kind is None or "label" in hints(kind.options)),
        **dict.fromkeys(_SIDES, kind is not None and _SIDES[0] in hints(kind.options)),
        "files": sources.locate(now.data).is_dir(),
        "encoding": False,
    }
    known = hints(KINDS[now.kind].options) if now.kind else wanted
    names = [name for name, fits in wanted.items() if (fits and name in known) or name in now.options]
    with st.grid(max(len(names) + 1, 4), min_column_width=135, gap="xsmall"):
        _kind_control(found, _PANEL)
        for name in names:
            _pick(name, found, kind, _PANEL)


def keyboard_switch() -> None:
    """The pinyin kind's `keyboard`, for the page that shows what it changes."""
    nine = state.settings().options.get("keyboard") == "nine"
    st.toggle(
        "Nine keys",
        help="Letters that share a key of a phone's keypad get one id, on every page and in the recipe.",
        **controls.bind("pinyin.nine", nine, lambda on: _set("keyboard", None, "nine" if on else None)),
    )


def adopt(answer: Mapping[str, Any]) -> None:
    """Set several options, and perhaps the kind. Their values may be text, as on a command line."""
    if "kind" in answer:
        _set_kind(answer["kind"])
    for name, value in answer.items():
        if name != "kind":
            _set(name, None, option_value(name, value))


def tokenizers() -> list[str]:
    """Those to offer: the built-in ones, those beside the data, and a well-known model of each sort."""
    own = [p.name for p in _beside() if _TOKENIZER.fullmatch(p.name) or is_file(p / "tokenizer.json")]
    return [*BUILT_IN, *own, *MODELS]


def replace_all(new: Mapping[str, Any]) -> None:
    state.update(options=dict(new))


def reset() -> None:
    state.update(kind=None, options={}, review=True)


def delimiter_name(delimiter: str) -> str:
    name = _DELIMITERS.get(delimiter, delimiter)
    return "TAB" if name == "tab" else name


def _kind_control(found: Preview, place: str) -> None:
    apply, blank = partial(_change, place, "kind"), _blank("kind", found)
    controls.choice("Kind", list(KINDS), place + "kind", state.settings().kind, apply, placeholder=blank)


def _option(kind: Kind, name: str, default: Any, found: Preview) -> None:
    if _candidates(name, found, kind) is not None:
        _pick(name, found, kind, "", default)
        return
    value = state.settings().options.get(name, default)
    label, help = wording.control(name, wording.OPTIONS)
    apply = partial(_set, name, default)
    key = f"set.{kind.name}.{name}"
    if name == "prefix":
        controls.verbatim(label, key, value, apply, help, "Not set")
    else:
        controls.typed(label, hints(kind.options)[name], key, value, apply, help, "Not set")


def _pick(name: str, found: Preview, kind: Kind | None, place: str, default: Any = None) -> None:
    values, value = _candidates(name, found, kind) or [], state.settings().options.get(name)
    label, help = wording.control(name, wording.OPTIONS)
    key, apply = f"{place}set.{name}", partial(_change, place, name)
    details: dict[str, Any] = {
        "placeholder": default if isinstance(default, str) else _blank(name, found),
        "accept_new_options": name != "header",
        "format_func": partial(_shown, name),
        "help": help,
    }
    held = list(value) if isinstance(value, tuple) else [value] * (value is not None)
    if name in _SIDES and found.columns and len(held) < 2:
        # A side is one column, though it may be several files.
        controls.choice(
            label, values, key, next(iter(held), None), lambda new: apply([new] if new else []), **details
        )
    elif _is_many(name):
        listed = list(dict.fromkeys([*values, *held]))
        st.multiselect(label, listed, wrap=True, **controls.bind(f"{key}.many", held, apply), **details)
    else:
        value = _DELIMITERS.get(str(value), value) if name == "delimiter" else value
        controls.choice(label, values, key, value, apply, **details)


def _blank(name: str, found: Preview) -> str:
    """What a control says while it is left to detection."""
    value = found.in_use.get(name)
    return "Automatic" if value is None else f"Auto: {shorten(_shown(name, value), 80)}"


def _shown(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return f"{len(value):,} files" if name == "files" and len(value) > 1 else ", ".join(value)
    if name in _SIDES and value.isdigit():
        return f"column {value}"
    return delimiter_name(value) if name == "delimiter" else str(value)


def _candidates(name: str, found: Preview, kind: Kind | None) -> list[Any] | None:
    """The values to offer for an option, or None if it is not one to pick from a list."""
    fixed: dict[str, list[Any]] = {
        "encoding": list(_ENCODINGS),
        "header": [True, False],
        "delimiter": list(_DELIMITERS.values()),
    }
    if name in fixed:
        return fixed[name]
    if name == "label":
        return [
            *(column for column, holds in found.columns.items() if holds not in ("ids", "tokens")),
            "none",
        ]
    if name == "split_column":
        return [*found.columns, "none"]
    if name in ("holdout_by", "turn_columns"):
        return list(found.columns)
    if name in ("columns", "length", "pair", "transcript") or (name in _SIDES and found.columns):
        usable = {column: holds for column, holds in found.columns.items() if holds != "other"}
        return [column for column, holds in usable.items() if name != "length" or holds == "number"]
    if name != "files" and (kind is None or name not in kind.path_options):
        return None
    if name.endswith("tokenizer"):
        return tokenizers()
    if name == "audio_root":
        return [path.name for path in _beside() if path.is_dir()]
    files = [path.name for path in _beside() if path.is_file() and not is_document(path.name)]
    return [file for file in files if file.endswith((".jinja", ".j2"))] if name == "template" else files


def _beside() -> list[Path]:
    with suppress(*sources.UNREACHABLE):
        return sources.entries(folder_of(sources.locate(state.settings().data)), state.within())
    return []


def _likely_kind(found: Preview, error: Exception | None) -> Kind | None:
    """The kind that was read or named, or else the only one that has the options in play."""
    now = state.settings()
    if name := found.in_use.get("kind") or now.kind:
        return KINDS[name]
    names = {*now.options, *(error.choices if isinstance(error, DataError) else ())}
    fitting = [kind for kind in KINDS.values() if names <= set(hints(kind.options))]
    return fitting[0] if len(fitting) == 1 else None


def _is_many(name: str) -> bool:
    types = (hint for kind in KINDS.values() for hint in alternatives(hints(kind.options).get(name)))
    return any(get_origin(hint) is tuple for hint in types)


def _change(place: str, name: str, value: Any) -> None:
    _set_kind(value) if name == "kind" else _set(name, None, value)
    if place == _PANEL:
        # The panel may be there only because reading failed. It stays, to show what the change did.
        state.update(preview=True)


def _set(name: str, default: Any, value: Any) -> None:
    options = {**state.settings().options, name: tuple(value) if isinstance(value, list) else value}
    if value in (None, [], default):
        del options[name]
    replace_all(options)


def _set_kind(name: str | None) -> None:
    known = hints(KINDS[name].options) if name else ("encoding", "files")
    state.update(
        kind=name, options={key: value for key, value in state.settings().options.items() if key in known}
    )
