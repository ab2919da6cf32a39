"""Downloads, made of the data and the review as they are at the click."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import streamlit as st

from app import opening
from loaders.core import Dataset
from loaders.kinds.source import source_of


def offer(label: str, file_name: str, make: Callable[[Dataset], str | bytes], **details: Any) -> None:
    """A button to download what `make` gives for today's dataset. `make` cannot use the tab's state.

    The click also redraws the page, which then shows what was downloaded, or why the data no longer opens.
    """
    reopen = opening.reopener()

    def content() -> str | bytes:
        dataset = reopen()
        made = make(dataset)
        source_of(dataset).require_unchanged()
        return made

    st.download_button(label, content, file_name, icon=":material/download:", **details)
