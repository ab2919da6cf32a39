"""Pointers to the other splits, for a search that finds nothing in this one."""

from __future__ import annotations

import streamlit as st

from app import state, ui
from app.memo import cached
from app.state import Selection
from loaders.analysis import search
from loaders.core.spelling import count_of

_MOST = 6


def offer_other_splits(chosen: Selection, query: str) -> None:
    if not query.strip():
        return
    with ui.progress() as progress:
        hits = cached(search.hits_by_split, chosen.dataset, query, chosen.split, progress=progress)
    with st.container(horizontal=True, gap="xsmall"):
        for split, count in list(hits.items())[:_MOST]:
            label = ui.literal(f"Show {count_of(count, 'hit')} in {split}")
            st.button(label, f"{state.page()}.elsewhere.{split}", on_click=state.set_split, args=(split,))
