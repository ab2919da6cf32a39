"""The benchmarks that a review remembers: the list of them, and adding one by its path."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path

import streamlit as st

from app import actions, deciding, sources, state, ui
from loaders.checks.benchmarks import benchmark_names
from loaders.checks.contamination import MISSING_BENCHMARK
from loaders.checks.result import CheckResult
from loaders.core import Dataset
from loaders.core.spelling import count_of, visible
from loaders.deciding import remember_benchmarks
from loaders.review.editing import change_benchmarks


def show(result: CheckResult) -> None:
    if not deciding.is_on():
        ui.note("The review is switched off in the sidebar, so it remembers no benchmark.")
        return
    dataset = result.dataset
    counts = Counter(finding.overlap.benchmark for finding in result.findings if finding.overlap)
    accepted = (finding for finding, _ in result.accepted)
    unread = {f.pattern for f in (*result.findings, *accepted) if f.code == MISSING_BENCHMARK}
    for at, (path, name) in enumerate(
        zip(dataset.benchmarks, benchmark_names(dataset.benchmarks), strict=True)
    ):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            remove = partial(_remove, dataset, path)
            actions.button(
                "Remove", f"benchmarks.remove.{at}", dataset, path, remove, icon=":material/delete:"
            )
            found = "It cannot be read" if name in unread else count_of(counts[name], "open finding")
            ui.headed(visible(sources.name_of(path)), f"{found}.")
    # In a form, so that Enter does what the button does.
    token = actions.offer("benchmarks.add", dataset, None, partial(_add, dataset))
    with st.form("benchmarks", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "A benchmark's file or folder", key=_path_key(), placeholder="benchmarks/gsm8k", width=460
        )
        st.form_submit_button(
            "Look for it",
            key=f"benchmarks.add@{token}",
            icon=":material/search:",
            on_click=actions.fire,
            args=("benchmarks.add", token),
        )


def _path_key() -> str:
    """Like a note, the path goes with the next click, and its field is then empty again."""
    return f"benchmark.{actions.count()}.{hash(state.settings().data)}"


def _add(dataset: Dataset) -> actions.Done:
    typed, within = sources.unquoted(st.session_state.get(_path_key(), "")), state.within()
    if not typed:
        raise ValueError("Type the path of the benchmark first.")
    path = sources.local(typed)
    remember_benchmarks(dataset, [path], within)
    take_back = partial(change_benchmarks, going=[path], coming=[], within=within)
    return actions.Done(
        f"Added the benchmark {visible(path.name)}", path not in dataset.benchmarks, take_back
    )


def _remove(dataset: Dataset, path: Path) -> actions.Done:
    within = state.within()
    change_benchmarks(dataset, [path], [], within)
    take_back = partial(change_benchmarks, going=[], coming=[path], within=within)
    return actions.Done(f"Removed the benchmark {visible(path.name)}", True, take_back)
