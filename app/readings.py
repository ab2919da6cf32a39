"""The pinyin page's decisions: a reading picked on its syllable, and a whole pattern settled at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import streamlit as st

from app import deciding, listing, state, ui
from loaders.analysis.pinyin import Graded, Pattern, finding_at
from loaders.charts.ruby import ACCEPT
from loaders.core import Dataset

_PAGE_SIZE, _KEY = 6, "pinyin.pick"
# The menus are plain markup, since a widget for each syllable would take seconds to draw.
_LISTENER = """
export default function ({ setTriggerValue }) {
    const click = ({ target }) => {
        const pick = target.closest("[data-pick]")?.dataset.pick;
        for (const menu of document.querySelectorAll(".py-menu[open]")) {
            if (pick || !menu.contains(target)) menu.open = false;
        }
        if (pick) setTriggerValue("pick", pick);
    };
    document.addEventListener("click", click);
    return () => document.removeEventListener("click", click);
}
"""


def may_decide() -> bool:
    return state.settings().review is not False


def obey_picks(dataset: Dataset, graded: Graded) -> None:
    """Save what is picked in the menus of `graded_html`."""

    def save() -> None:
        row, position, choice = st.session_state[_KEY]["pick"].split()
        finding = finding_at(dataset, graded, int(row), int(position))
        if choice == ACCEPT:
            deciding.decide(dataset, "accept", [finding], "")
        else:
            chosen = finding if finding.code == "misaligned" else replace(finding, suggested=choice)
            deciding.decide(dataset, "correct", [chosen], "")

    st.components.v2.component("reading_picks", js=_LISTENER)(key=_KEY, on_pick_change=save, height=0)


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
    with st.container(horizontal=True, vertical_alignment="center"):
        if may_decide() and fault.expected:
            st.button(
                f"Correct {which} to {fault.expected}",
                "pinyin.correct",
                icon=":material/edit:",
                type="primary",
                on_click=deciding.decide,
                args=(dataset, "correct", findings, ""),
            )
        if may_decide():
            st.button(
                ui.literal(f"Accept {which} as {fault.given}"),
                "pinyin.accept",
                icon=":material/check:",
                on_click=deciding.decide,
                args=(dataset, "accept", findings, ""),
            )
        st.button("Show every row", type="tertiary", on_click=lambda: state.look(pattern=None))
