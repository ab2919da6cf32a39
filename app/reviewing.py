"""The controls of a review: choosing a finding, deciding on it, and undoing a decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import audio, controls, deciding, downloads, editing, listing, questions, state, ui, wording
from app.memo import cached
from app.settings import UPLOAD
from loaders.analysis import findings as tables
from loaders.analysis.choices import Choice, choices
from loaders.analysis.overview import ledger
from loaders.analysis.pinyin import grade_split
from loaders.charts import ruby
from loaders.charts.findings import groups_chart
from loaders.checks.result import CheckResult
from loaders.checks.summary import Group, group_findings, verdict_sentence
from loaders.core import Corpus, Dataset, Finding
from loaders.core.spelling import count_of, visible
from loaders.report import rows
from loaders.review.editing import review_file
from loaders.review.matching import Matcher
from loaders.review.places import NAME
from loaders.review.storage import review_text

_PAGE_SIZE, _PATTERNS, _SUGGESTED_CHARACTERS = 8, 500, 600
_ICONS = {"exclude": ":material/block:", "accept": ":material/check:", "correct": ":material/edit:"}

decide = deciding.decide


def show_verdict(result: CheckResult) -> None:
    ui.headline(verdict_sentence(result))
    for note in result.notes:
        ui.note(wording.of_reading(note))


def groups_of(result: CheckResult) -> list[Group]:
    return cached(lambda checked: group_findings(checked.findings), result)


def name_of(group: Group) -> str:
    """As a view names it."""
    return f"{group.code}/{group.severity}"


def show_groups(groups: Sequence[Group]) -> None:
    controls.chart(groups_chart(tables.group_table(groups)), "group", "{0[code]}/{0[severity]}".format)


def choose_group(groups: Sequence[Group]) -> Group:
    """A group, or the part of it that has one pattern."""
    by_name = {name_of(group): group for group in groups}
    chosen = state.picked("group", by_name, next(iter(by_name)))
    if state.view().group not in (None, chosen):
        state.look(group=chosen)

    labels = {name: f"{g.title} · {count_of(len(g.findings), g.severity)}" for name, g in by_name.items()}
    row, group = st.container(horizontal=True), by_name[chosen]
    row.selectbox("Group", width=460, **controls.labelled("group", chosen, labels))
    patterns = cached(lambda group: tables.patterns_of(group.findings), group)
    if (pattern := state.picked("pattern", patterns)) or len(patterns) > 1:
        listed = [*islice(patterns, _PATTERNS), *filter(None, [pattern])]
        row.selectbox(
            "Pattern",
            index=None,
            placeholder=f"All {len(patterns):,}",
            width=320,
            **controls.labelled(
                "pattern", pattern, {name: f"{name} · {patterns[name]:,}" for name in listed}
            ),
        )
    return cached(_narrowed, group, pattern) if pattern else group


def choose_finding(dataset: Dataset, group: Group) -> Finding:
    """Where the picked finding has been settled, by whomever, the next one takes its place."""

    def table(shown: slice) -> pd.DataFrame:
        frame = tables.finding_table(dataset, group.findings[shown], cached(Matcher, dataset))
        return frame.assign(**{"what is wrong": frame["what is wrong"].map(wording.of_reading)})

    names = cached(lambda group: tables.names_of((f.file or "", f.line or 0) for f in group.findings), group)
    if (last := state.view().finding) and state.picked("finding", names) is None:
        state.look(finding=tables.next_after(last, names, dataset.files))
    at = listing.browse(names, table, "finding", size=_PAGE_SIZE, pick_first=True) or 0
    # What is on show counts as picked, so that it stays when the groups or their findings change.
    page = at // _PAGE_SIZE + 1 if at >= _PAGE_SIZE else None
    state.look(group=name_of(group), pattern=state.view().pattern, finding=names[at], page=page)
    return group.findings[at]


def show_context(dataset: Dataset, finding: Finding) -> None:
    matcher = cached(Matcher, dataset)
    st.html(f"<style>{rows.STYLE}{ruby.STYLE}</style>")
    ui.facts({finding.place or "All files": wording.of_reading(finding.message)})
    if dataset.kind == "pinyin" and (found := matcher.row(matcher.place(finding))):
        faults = cached(grade_split, dataset, found[0]).faults_of(found[1])
        st.html(ruby.row_html(dataset.rows[found[0]], found[1], faults))
    if finding.suggested is not None:
        ui.facts({"Suggested": visible(finding.suggested[:_SUGGESTED_CHARACTERS].replace("\t", " ⇥ "))})
    if around := tables.with_twins(dataset, matcher, finding) or cached(
        tables.context, dataset, matcher, finding
    ):
        st.html(rows.context_html(around, finding.line, finding.severity))
    audio.of_finding(dataset, finding)


def offer_decisions(dataset: Dataset, group: Group, finding: Finding) -> None:
    if finding.answers:
        questions.offer_answers(finding, "findings.answer")
        return
    if state.settings().review is False:
        ui.note("The review is switched off in the sidebar, so no decision can be saved.")
        return
    editing.offer(dataset, finding)
    # A form, so that a note counts even if its field still has the focus.
    with st.form("findings.decide", border=False, enter_to_submit=False):
        editing.show(dataset, finding)
        _note_field(st.container())
        _buttons(dataset, [finding], choices(dataset, cached(Matcher, dataset), [finding]), "one")
        if len(group.findings) > 1:
            ways = cached(
                lambda data, group: choices(data, cached(Matcher, data), group.findings), dataset, group
            )
            _buttons(dataset, group.findings, ways, "all")


def offer_exclusion(dataset: Dataset, corpus: Corpus, row: int) -> None:
    """For a row that no check found, but that the reviewer did."""
    if state.settings().review is not False:
        finding = corpus.finding(row, "", "warning", "")
        editing.offer(dataset, finding)
        with st.form("review.exclude", border=False, enter_to_submit=False):
            editing.show(dataset, finding)
            line = st.container(horizontal=True, vertical_alignment="bottom")
            _note_field(line)
            line.form_submit_button(
                f"Exclude line {finding.line:,}",
                key="review.exclude.row",
                icon=_ICONS["exclude"],
                on_click=decide,
                args=(dataset, "exclude", [finding]),
            )
        deciding.confirm(dataset)


def show_decisions(dataset: Dataset) -> None:
    if state.settings().review is False:
        ui.note("The review is switched off in the sidebar.")
        return
    if dataset.decisions:
        query = state.view().decided
        st.text_input(
            "Search the decisions",
            placeholder="Text, note, code or file",
            icon=":material/search:",
            width=460,
            **controls.viewing("decided", query),
        )
        _list_decisions(dataset, query.strip())
    if state.settings().data.startswith(UPLOAD):
        ui.note("Uploads are not kept. Download the review file, and put it in the data's folder.")
    else:
        file = review_file(dataset)
        ui.note(f"Decisions are saved in {file}. Recipes, the Loader and batchlens check obey them.")


def offer_review_file(dataset: Dataset, label: str) -> None:
    downloads.offer(label, NAME, lambda today: review_text(d for d, _ in today.decisions))


def show_ledger(dataset: Dataset) -> None:
    caption = "Each line or record read is used, rejected, excluded by the review or dropped."
    book = ledger(dataset)
    with ui.card("Where the rows went", caption):
        ui.table(book.assign(reasons=book["reasons"].map(wording.of_reading)))


def _narrowed(group: Group, pattern: str) -> Group:
    return replace(group, findings=tuple(finding for finding in group.findings if finding.pattern == pattern))


def _note_field(place: DeltaGenerator) -> None:
    place.text_input(
        "Note", key=deciding.NOTE, placeholder="Why, for whoever reads the review", max_chars=2000
    )


def _buttons(dataset: Dataset, findings: Sequence[Finding], choices: Sequence[Choice], key: str) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for at, (label, action, leaks, possible) in enumerate(choices):
            st.form_submit_button(
                ui.literal(label),
                key=f"findings.{key}.{action}" + ".later" * (leaks == "later"),
                icon=_ICONS[action],
                type="primary" if (key, at) == ("one", 0) and not state.view().edit else "secondary",
                disabled=not possible,
                on_click=decide,
                args=(dataset, action, findings, None, None, leaks),
            )


def _list_decisions(dataset: Dataset, query: str) -> None:
    found, picked = cached(tables.find_decisions, dataset, query), None
    if found:
        picked = listing.browse(
            cached(
                lambda *key: tables.names_of(map(tables.today, cached(tables.find_decisions, *key))),
                dataset,
                query,
            ),
            lambda shown: tables.decision_table(dataset, found[shown], cached(Matcher, dataset)),
            "decision",
            size=_PAGE_SIZE,
            pager="decisions_page",
        )
    else:
        ui.note(f"None of the {count_of(len(dataset.decisions), 'decision')} matches.")
    chosen = [] if picked is None else [found[picked][0]]
    if chosen and chosen[0].changes:
        ui.facts(
            {"It began": visible(chosen[0].text)}
            | {f"New {c or 'row'}": visible(t) for c, t in chosen[0].changes}
        )
    like = [d for d, _ in found if chosen and (d.action, d.code) == (chosen[0].action, chosen[0].code)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Undo",
            icon=":material/undo:",
            disabled=not chosen,
            on_click=deciding.undo,
            args=(dataset, chosen),
        )
        if len(like) > 1:
            st.button(f"Undo all {len(like):,} like it", on_click=deciding.undo, args=(dataset, like))
        offer_review_file(dataset, "Review file")
