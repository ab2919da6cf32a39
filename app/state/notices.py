"""Notices that a callback leaves for the next redraw."""

from __future__ import annotations

import streamlit as st

from app import ui


def announce(level: ui.Level, title: str, detail: str = "") -> None:
    """Have the router show a notice once, above the page."""
    st.session_state.setdefault("notices", []).append((level, title, detail))


def show_notices() -> None:
    for notice in st.session_state.pop("notices", []):
        ui.notice(*notice)
