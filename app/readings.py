"""The pinyin page's decisions: a reading picked on its syllable, and a whole pattern settled at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from app import actions, deciding, listing, state
from loaders.analysis.pinyin import Graded, Pattern, finding_at
from loaders.charts.ruby import ACCEPT
from loaders.core import Dataset
from loaders.core.decisions import Action

_PAGE_SIZE, _KEY = 6, "pinyin.pick"
# The menus are plain markup, since a widget for each syllable would take seconds to draw.
_LISTENER = """
export default function ({ setTriggerValue }) {
    const click = ({ target }) => {
        const pick = target.closest("[data-pick]")?.dataset.pick;
        for (const menu of document.querySelectorAll(".py-menu[open]")) {
            if (pick || !menu.contains(target)) menu.open = false;
        }
        if (pick) setTriggerValue("pick", `${target.closest("[data-drawn]").dataset.drawn} ${pick}`);
    };
    document.addEventListener("click", click);
    return () => document.removeEventListener("click", click);
}
"""


def offer_picks(dataset: Dataset, graded: Graded) -> str:
    """Save what is picked in the menus of `graded_html`. Returns the `data-drawn` to put around those."""

    def save() -> actions.Done:
        _, row, position, choice = st.session_state[_KEY]["pick"].split()
        finding = finding_at(dataset, graded, int(row), int(position))
        if choice == ACCEPT:
            return deciding.decide(dataset, "accept", [finding])
        chosen = finding if finding.code == "misaligned" else replace(finding, suggested=choice)
        return deciding.decide(dataset, "correct", [chosen])

    st.components.v2.component("reading_picks", js=_LISTENER)(key=_KEY, on_pick_change=_picked, height=0)
    return actions.offer(_KEY, dataset, graded.corpus.split, save)


def _picked() -> None:
    actions.fire(_KEY, st.session_state[_KEY]["pick"].split()[0])


def choose_pattern(patterns: Mapping[str, Pattern]) -> str | None:
    names = list(patterns)

    def table(shown: slice) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "character": each.fault.character,
                "written": each.fault.given,
                "suggested": each.fault.expected,
                "syllables": f"{len(each.findings):,}",
                "confidence": "impossible"
                if each.fault.grade == "impossible"
                else f"{min(each.confidence, 0.99):.0%}",
                "for example": each.fault.context,
            }
            for each in (patterns[name] for name in names[shown])
        )

    at = listing.browse(names, table, "pattern", size=_PAGE_SIZE, pager="patterns_page")
    return None if at is None else names[at]


def offer_pattern(dataset: Dataset, pattern: Pattern) -> None:
    fault, findings = pattern.fault, pattern.findings
    which = f"all {len(findings):,}" if len(findings) > 1 else "it"
    ways: dict[Action, str] = {"accept": f"Accept {which} as {fault.given}"}
    if fault.expected:
        ways = {"correct": f"Correct {which} to {fault.expected}", **ways}
    if not deciding.is_on():
        ways = {}
    question = f"This is for every {fault.character} with this pattern, seen or not. Undo takes it back."
    with st.container(horizontal=True, vertical_alignment="center"):
        for action, label in ways.items():
            actions.button(
                label,
                f"pinyin.{action}",
                dataset,
                (findings[0].split, state.view().pattern),
                partial(deciding.decide, dataset, action, findings),
                then=state.view().changed(pattern=None),
                ask=question if len(findings) > 1 else None,
                icon=deciding.ICONS[action],
                type="primary" if action == "correct" else "secondary",
            )
        st.button("Show every row", type="tertiary", on_click=lambda: state.look(pattern=None))
