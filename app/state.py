"""The selection that all pages share. The sidebar edits it, and the URL keeps it."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streamlit as st

from app import sources, ui
from app.memo import cached
from app.settings import DEFAULT_BATCHING, Settings, from_query, to_query
from loaders.analysis.padding import plan_of
from loaders.batching.plan import Plan
from loaders.batching.settings import Batching
from loaders.core import Corpus, Dataset
from loaders.demo import DEMO


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    split: str
    batching: Batching
    seed: int

    @property
    def corpus(self) -> Corpus:
        return self.dataset[self.split]

    def plan(self, epoch: int = 0) -> Plan:
        """The batches that a `Loader` with these settings gives."""
        return cached(plan_of, self.corpus, self.batching, self.seed, epoch)


def selection(*, allow_empty: bool = False) -> Selection:
    """What the page should show. If the split has no examples, says so and ends the page, unless allowed."""
    chosen: Selection = st.session_state["selection"]
    if not allow_empty and not len(chosen.corpus):
        st.info("This split has no examples to show.", icon=":material/info:")
        st.caption("Choose another split in the sidebar, or see where its rows went on the Overview page.")
        st.stop()
    return chosen


def select(dataset: Dataset) -> Selection:
    """Make `dataset`, with the current settings, what the pages show."""
    now = settings()
    split = now.split if now.split is not None and now.split in dataset.splits else next(iter(dataset))
    st.session_state["selection"] = chosen = Selection(dataset, split, now.batching, now.seed)
    return chosen


def settings() -> Settings:
    current: Settings = st.session_state["settings"]
    return current


def update(**changes: Any) -> None:
    """Change some settings. This and the functions below are for callbacks; elsewhere, rerun afterwards."""
    st.session_state["settings"] = replace(settings(), **changes)
    st.session_state["edited"] = True


def adopt(batching: Batching) -> None:
    """Use these batch settings on every page."""
    update(batching=batching)


def set_batching(name: str, value: Any) -> None:
    """Change one batch setting. Those that cannot stand beside it give way, as the newest choice wins."""
    before = settings().batching
    rivals: dict[str, Any] = {}
    if value and name == "pack":
        rivals = {"buckets": None, "max_recurrence": None, "shortest_first": False}
    elif value and name in ("buckets", "max_recurrence", "shortest_first"):
        rivals = {"pack": None}
    elif value and name == "max_tokens" and before.max_tokens is None:
        # Left in place, the batch size would cap the rows and hide what the budget does.
        rivals = {"batch_size": None}
    if name == "buckets" and isinstance(value, tuple):
        rivals["max_recurrence"] = None
    if value and name == "max_recurrence" and isinstance(before.buckets, tuple):
        rivals["buckets"] = None
    adopt(replace(before, **rivals, **{name: value}))


def open_data(data: str) -> None:
    """Turn to other data, and drop the settings that made sense only for the data before."""
    before = settings().batching
    batching = replace(DEFAULT_BATCHING, batch_size=before.batch_size or DEFAULT_BATCHING.batch_size)
    update(data=data, kind=None, options={}, review=True, split=None, batching=batching)


def open_demo(kind: str) -> None:
    open_data(DEMO + kind)


def within() -> Path | None:
    """The folder that every file read or written for the current data must lie in, if there is one."""
    return sources.boundary(settings().data)


def link(page: str, label: str, icon: str | None = None) -> None:
    """A link to `pages/<page>.py` that keeps the settings."""
    st.page_link(page_file(page), label=label, icon=icon, query_params=to_query(settings()))


def page_file(page: str) -> Path:
    return Path(__file__).resolve().parents[1] / "pages" / f"{page}.py"


def announce(level: ui.Level, title: str, detail: str = "") -> None:
    """Have the router show a notice once, above the page."""
    st.session_state.setdefault("notices", []).append((level, title, detail))


def show_notices() -> None:
    for notice in st.session_state.pop("notices", []):
        ui.notice(*notice)


def read_url() -> None:
    """Take the settings from the URL if the user has just come by it."""
    query = st.query_params.to_dict()
    edited = st.session_state.pop("edited", False)
    if "settings" in st.session_state and (edited or not query or query == to_query(settings())):
        return
    start = os.environ.get("BATCHLENS_OPEN") or Settings().data
    st.session_state["settings"], ignored = from_query(query, start)
    if ignored:
        announce("warning", "Part of this link was ignored", "\n".join(ignored))


def write_url() -> None:
    query = to_query(settings())
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)
