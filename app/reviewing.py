"""The controls of a review: choosing a finding, deciding on it, and undoing a decision."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state, ui
from app.memo import cached
from app.settings import UPLOAD
from loaders.analysis import findings as tables
from loaders.analysis.pinyin import grade_split
from loaders.charts import ruby
from loaders.checks.summary import Group
from loaders.core import Corpus, Dataset, Finding
from loaders.core.spelling import count_of
from loaders.report import rows
from loaders.review import editing
from loaders.review.decisions import Action, Decision, Review
from loaders.review.matching import Matcher
from loaders.review.places import NAME

Item = TypeVar("Item")

_PAGE_SIZE = 8


def choose_group(groups: Sequence[Group], clicked: Sequence[dict[str, str]]) -> Group:
    """The group picked from the list, or by a new click on the chart."""
    by_name = {f"{group.code}/{group.severity}": group for group in groups}
    click = "{code}/{severity}".format(**clicked[0]) if clicked else None
    if click != st.session_state.get("findings.click") and click in by_name:
        st.session_state["findings.group"] = click
    st.session_state["findings.click"] = click
    if st.session_state.get("findings.group") not in by_name:
        st.session_state["findings.group"] = next(iter(by_name))

    def label(name: str) -> str:
        return f"{by_name[name].title} · {count_of(len(by_name[name].findings), by_name[name].severity)}"

    return by_name[st.selectbox("Group", by_name, format_func=label, key="findings.group", width=460)]


def choose_finding(dataset: Dataset, group: Group) -> Finding:
    key = f"findings.{group.code}.{len(group.findings)}"
    table = st.container()
    shown = _page(group.findings, key)
    with table:
        widths = {
            "what is wrong": st.column_config.TextColumn(width=480),
            "row": st.column_config.TextColumn(width=360),
        }
        frame = tables.finding_table(shown, cached(Matcher, dataset))
        return shown[ui.table(frame, key=f"{key}.{shown[0].place}", columns=widths) or 0]


def show_context(dataset: Dataset, finding: Finding) -> None:
    matcher = cached(Matcher, dataset)
    st.html(f"<style>{rows.STYLE}{ruby.STYLE}</style>")
    ui.facts({finding.place or "All files": finding.message})
    if dataset.kind == "pinyin" and (found := matcher.row(matcher.place(finding))):
        faults = cached(grade_split, dataset, found[0]).faults_of(found[1])
        st.html(ruby.row_html(dataset.rows[found[0]], found[1], faults))
    if around := cached(tables.context, dataset, matcher, finding):
        st.html(rows.context_html(around, finding.line, finding.severity))


def offer_decisions(dataset: Dataset, group: Group, finding: Finding) -> None:
    if state.settings().review is False:
        ui.note("The review is switched off in the sidebar, so no decision can be saved.")
        return
    matcher, count = cached(Matcher, dataset), len(group.findings)
    choices: list[tuple[str, Action, Sequence[Finding]]] = [
        ("Exclude this row", "exclude", [finding]),
        ("Accept this finding", "accept", [finding]),
        (f"Exclude all {count:,}", "exclude", group.findings),
        (f"Accept all {count:,}", "accept", group.findings),
    ]
    # A form, so that a note counts even if its field still has the focus.
    with st.form("findings.decide", border=False, clear_on_submit=True, enter_to_submit=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        _note_field(row)
        for at, (label, action, chosen) in enumerate(choices[: 4 if count > 1 else 2]):
            row.form_submit_button(
                label,
                key=f"findings.decision.{at}",
                icon=":material/block:" if action == "exclude" else ":material/check:",
                type="primary" if at == 0 else "secondary",
                disabled=action == "exclude" and not any(map(matcher.can_exclude, chosen)),
                on_click=_decide,
                args=(dataset, action, chosen),
            )


def offer_exclusion(dataset: Dataset, corpus: Corpus, row: int) -> None:
    """For a row that no check found, but that the reviewer did."""
    if state.settings().review is not False:
        finding = corpus.finding(row, "", "warning", "")
        with st.form("review.exclude", border=False, clear_on_submit=True, enter_to_submit=False):
            line = st.container(horizontal=True, vertical_alignment="bottom")
            _note_field(line)
            line.form_submit_button(
                f"Exclude line {finding.line:,}",
                key="review.exclude.row",
                icon=":material/block:",
                on_click=_decide,
                args=(dataset, "exclude", [finding]),
            )


def show_decisions(dataset: Dataset) -> None:
    decisions = cached(_decisions, dataset)
    if state.settings().review is False:
        ui.note("The review is switched off in the sidebar.")
        return
    file = editing.review_file(dataset, state.within())
    if decisions:
        table, buttons = st.container(), st.container(horizontal=True, vertical_alignment="center")
        with buttons:
            shown = _page(decisions, key := f"findings.decisions.{len(decisions)}")
        with table:
            picked = ui.table(tables.decision_table(shown), key=f"{key}.{shown[0].key}")
        chosen = [] if picked is None else [shown[picked]]
        like = [d for d in decisions if chosen and (d.action, d.code) == (chosen[0].action, chosen[0].code)]
        buttons.button(
            "Undo", icon=":material/undo:", disabled=not chosen, on_click=_undo, args=(file, chosen)
        )
        if len(like) > 1:
            buttons.button(f"Undo all {len(like):,} like it", on_click=_undo, args=(file, like))
        buttons.download_button(
            "Review file", file.read_bytes, NAME, icon=":material/download:", on_click="ignore"
        )
    if state.settings().data.startswith(UPLOAD):
        ui.note("Uploads are not kept. Download the review file, and put it in the data's folder.")
    else:
        ui.note(f"Decisions are saved in {file}. Recipes, the Loader and batchlens check obey them.")


def _note_field(place: DeltaGenerator) -> None:
    place.text_input(
        "Note", key="findings.note", placeholder="Why, for whoever reads the review", max_chars=2000
    )


def _decisions(dataset: Dataset) -> list[Decision]:
    return [] if dataset.review is None else sorted(Review.open(dataset.review).decisions)


def _page(items: Sequence[Item], key: str) -> Sequence[Item]:
    first = ui.page_start(len(items), _PAGE_SIZE, key)
    return items[first : first + _PAGE_SIZE]


def _decide(dataset: Dataset, action: Action, findings: Sequence[Finding]) -> None:
    try:
        file = editing.review_file(dataset, state.within())
        count = editing.record(dataset, file, action, findings, st.session_state["findings.note"])
    except (OSError, ValueError) as error:
        state.announce("error", "The decision was not saved", str(error))
    else:
        done = (
            f"Excluded {count_of(count, 'row')}"
            if action == "exclude"
            else f"Accepted {count_of(count, 'finding')}"
        )
        state.announce("success", done)


def _undo(file: Path, decisions: Sequence[Decision]) -> None:
    try:
        editing.undo(file, decisions)
    except (OSError, ValueError) as error:
        state.announce("error", "The change was not saved", str(error))
