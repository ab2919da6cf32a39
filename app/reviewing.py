"""The controls of a review: choosing a finding, deciding on it, and undoing a decision."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import controls, listing, questions, state, ui, wording
from app.memo import cached
from app.settings import UPLOAD
from loaders.analysis import findings as tables
from loaders.analysis.overview import ledger
from loaders.analysis.pinyin import grade_split
from loaders.charts import ruby
from loaders.charts.findings import groups_chart
from loaders.checks.result import CheckResult
from loaders.checks.summary import Group, group_findings
from loaders.core import Corpus, Dataset, Finding
from loaders.core.spelling import count_of
from loaders.report import rows
from loaders.review import editing
from loaders.review.decisions import Action, Decision, Review
from loaders.review.matching import Matcher
from loaders.review.places import NAME

_PAGE_SIZE = 8


def groups_of(result: CheckResult) -> list[Group]:
    return cached(lambda checked: group_findings(checked.findings), result)


def name_of(group: Group) -> str:
    """As a view names it."""
    return f"{group.code}/{group.severity}"


def show_groups(groups: Sequence[Group]) -> None:
    controls.chart(groups_chart(tables.group_table(groups)), "group", "{0[code]}/{0[severity]}".format)


def choose_group(groups: Sequence[Group]) -> Group:
    by_name = {name_of(group): group for group in groups}
    chosen = state.picked("group", by_name, next(iter(by_name)))

    def label(name: str) -> str:
        return f"{by_name[name].title} · {count_of(len(by_name[name].findings), by_name[name].severity)}"

    st.selectbox("Group", by_name, format_func=label, width=460, **controls.viewing("group", chosen))
    return by_name[chosen]


def choose_finding(dataset: Dataset, group: Group) -> Finding:
    def table(shown: slice) -> pd.DataFrame:
        frame = tables.finding_table(dataset, group.findings[shown], cached(Matcher, dataset))
        return frame.assign(**{"what is wrong": frame["what is wrong"].map(wording.of_reading)})

    names = cached(lambda group: tables.names_of(group.findings), group)
    return group.findings[listing.browse(names, table, "finding", size=_PAGE_SIZE, pick_first=True) or 0]


def show_context(dataset: Dataset, finding: Finding) -> None:
    matcher = cached(Matcher, dataset)
    st.html(f"<style>{rows.STYLE}{ruby.STYLE}</style>")
    ui.facts({finding.place or "All files": wording.of_reading(finding.message)})
    if dataset.kind == "pinyin" and (found := matcher.row(matcher.place(finding))):
        faults = cached(grade_split, dataset, found[0]).faults_of(found[1])
        st.html(ruby.row_html(dataset.rows[found[0]], found[1], faults))
    if around := cached(tables.context, dataset, matcher, finding):
        st.html(rows.context_html(around, finding.line, finding.severity))


def offer_decisions(dataset: Dataset, group: Group, finding: Finding) -> None:
    if finding.answers:
        questions.offer_answers(finding, "findings.answer")
        return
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
        picked = listing.browse(
            cached(lambda dataset: tables.names_of(cached(_decisions, dataset)), dataset),
            lambda shown: tables.decision_table(dataset, decisions[shown], cached(Matcher, dataset)),
            "decision",
            size=_PAGE_SIZE,
            pager="decisions_page",
        )
        buttons = st.container(horizontal=True, vertical_alignment="center")
        chosen = [] if picked is None else [decisions[picked]]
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


def show_ledger(dataset: Dataset) -> None:
    caption = "Each line or record read is used, rejected, excluded by the review or dropped."
    book = ledger(dataset)
    with ui.card("Where the rows went", caption):
        ui.table(book.assign(reasons=book["reasons"].map(wording.of_reading)))


def _note_field(place: DeltaGenerator) -> None:
    place.text_input(
        "Note", key="findings.note", placeholder="Why, for whoever reads the review", max_chars=2000
    )


def _decisions(dataset: Dataset) -> list[Decision]:
    return [] if dataset.review is None else sorted(Review.open(dataset.review).decisions)


def _decide(dataset: Dataset, action: Action, findings: Sequence[Finding]) -> None:
    try:
        file = editing.review_file(dataset, state.within())
        count = editing.record(dataset, file, action, findings, st.session_state["findings.note"])
    except (OSError, ValueError) as error:
        state.announce("error", "The decision was not saved", wording.of_reading(error))
    else:
        done = (
            f"Excluded {count_of(count, 'row')}"
            if action == "exclude"
            else f"Accepted {count_of(count, 'finding')}"
        )
        state.look(finding=None)
        state.announce("success", done)


def _undo(file: Path, decisions: Sequence[Decision]) -> None:
    try:
        editing.undo(file, decisions)
        state.look(decision=None)
    except (OSError, ValueError) as error:
        state.announce("error", "The change was not saved", wording.of_reading(error))
