"""Whether a whole blend or one of its sources is on show: the switch in every page's heading."""

from __future__ import annotations

import streamlit as st

from app import controls, state, ui, wording
from app.blends import Opened
from loaders.core.spelling import shorten

_WHOLE = ""  # no source has this name
_MOST_CHARACTERS = 44  # of the names together, for buttons to fit beside the title


def switch() -> None:
    now = state.settings()
    if now.blend is None:
        return
    names = now.blend.names if state.needs_one_source() else [_WHOLE, *now.blend.names]
    # The browser reports a choice by its label. So other names make another widget.
    bound = controls.bind(
        f"on show@{hash(tuple(names))}",
        _WHOLE if state.shows_blend() else now.source,
        lambda name: state.show_source(name or None),
    )
    details = {"label_visibility": "collapsed", **bound}
    if sum(len(name) + 4 for name in now.blend.names) <= _MOST_CHARACTERS:
        st.segmented_control("On show", names, required=True, format_func=_label, **details)
    else:
        st.selectbox("On show", names, format_func=lambda name: name or _label(name), width=260, **details)


def explain(opened: Opened) -> None:
    """What stands in a page's place while the blend does not open."""
    lines = [f"{shorten(name, 80)}: {wording.of_reading(error)}" for name, error in opened.problems.items()]
    ui.notice(
        "warning", "The blend cannot be shown yet", "\n".join(lines) or wording.of_reading(opened.refusal)
    )
    state.link(state.BLEND_PAGE, "Settle this on the Blend page", ":material/arrow_forward:")


def _label(name: str) -> str:
    return ui.literal(name) if name else "Whole blend"
