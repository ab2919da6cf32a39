"""A review as a whole: its verdict, its groups of findings, its decisions and its ledger."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import streamlit as st

from app import actions, controls, deciding, downloads, listing, state, ui, wording
from app.memo import cached
from app.settings import UPLOAD
from app.view import View
from loaders.analysis import findings as tables
from loaders.analysis.overview import ledger, token_ledger, with_epoch_ledgers
from loaders.charts.findings import groups_chart
from loaders.checks.benchmarks import benchmarks_stamp
from loaders.checks.result import CheckResult
from loaders.checks.run import check
from loaders.checks.summary import Group, group_findings, kind_advice, reading_sentence, verdict_sentence
from loaders.core import Dataset
from loaders.core.spelling import count_of, visible
from loaders.io.files import file_name
from loaders.io.tasks import Progress
from loaders.review.editing import review_file
from loaders.review.places import NAME
from loaders.review.rows import RowIndex
from loaders.review.storage import Contents, review_text

_PAGE_SIZE = 8


def checked(dataset: Dataset, progress: Progress | None = None) -> CheckResult:
    """Worked out again only if the dataset or one of its benchmarks has changed."""
    return cached(_check, dataset, benchmarks_stamp(dataset), progress=progress)


def _check(dataset: Dataset, stamp: object, progress: Progress | None) -> CheckResult:
    return check(dataset, progress=progress)


def show_verdict(result: CheckResult) -> None:
    ui.headline(verdict_sentence(result))
    if sentence := reading_sentence(result.dataset):
        ui.note(wording.of_reading(sentence))
    if advice := kind_advice(result.dataset):
        ui.note(wording.of_reading(advice))
    show_notes(result)


def link_to_findings(result: CheckResult) -> None:
    """The verdict in one line, for a page that does not list the findings."""
    sentence = verdict_sentence(result)
    if result.errors:
        state.link("findings", f":red[**{sentence}**]", ":material/error:", View())
    else:
        state.link("findings", sentence, ":material/fact_check:")


def show_notes(result: CheckResult) -> None:
    for note in result.notes:
        ui.note(wording.of_reading(note))


def groups_of(result: CheckResult) -> list[Group]:
    return cached(lambda checked: group_findings(checked.findings), result)


def name_of(group: Group) -> str:
    """As a view names it."""
    return f"{group.code}/{group.severity}"


def show_groups(groups: Sequence[Group]) -> None:
    controls.chart(groups_chart(tables.group_table(groups)), "group", "{0[code]}/{0[severity]}".format)


def show_decisions(dataset: Dataset) -> None:
    if state.settings().review is False:
        ui.note("The review is switched off in the sidebar.")
        return
    deciding.name_field()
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
    def content(today: Dataset) -> str:
        benchmarks = [file_name(today.root, path) for path in today.benchmarks]
        return review_text(
            Contents([d for d, _ in today.decisions], rules=today.rules, benchmarks=benchmarks)
        )

    downloads.offer(label, NAME, content)


def show_ledger(dataset: Dataset) -> None:
    caption = "Each line or record read is used, rejected, excluded by the review or dropped."
    with ui.card("Where the rows went", caption):
        ui.table(ledger(dataset, wording.of_reading))


def show_token_ledger(chosen: state.Selection) -> None:
    book = token_ledger(
        cached(with_epoch_ledgers, chosen.dataset, chosen.batching, chosen.seed), wording.of_reason
    )
    if not book["read"].any():
        return
    with ui.card("Where the tokens went", "Those of the sound rows, in one epoch under the batch settings."):
        ui.table(book)


def _list_decisions(dataset: Dataset, query: str) -> None:
    found, picked = cached(tables.find_decisions, dataset, query), None
    if found:
        picked = listing.browse(
            cached(
                lambda *key: tables.names_of(map(tables.today, cached(tables.find_decisions, *key))),
                dataset,
                query,
            ),
            lambda shown: tables.decision_table(dataset, found[shown], cached(RowIndex, dataset)),
            "decision",
            size=_PAGE_SIZE,
            pager="decisions_page",
        )
    else:
        ui.note(f"None of the {count_of(len(dataset.decisions), 'decision')} matches.")
    chosen = [] if picked is None else [found[picked]]
    like = []
    for decision, _ in chosen:
        like = [each for each in found if (each[0].action, each[0].code) == (decision.action, decision.code)]
        if decision.date:
            ui.note(
                f"Decided on {decision.date}" + (f" by {decision.reviewer}." if decision.reviewer else ".")
            )
        if decision.changes:
            texts = {f"New {column or 'row'}": visible(text) for column, text in decision.changes}
            ui.facts({"It began": visible(decision.text)} | texts)
    then = state.view().changed(decision=None)
    with st.container(horizontal=True, vertical_alignment="center"):
        actions.button(
            "Undo the picked decision",
            "decisions.one",
            dataset,
            tuple(chosen),
            partial(deciding.undo, dataset, chosen),
            then=then,
            icon=":material/undo:",
            disabled=not chosen,
        )
        if len(like) > 1:
            actions.button(
                f"Undo all {len(like):,} like it",
                "decisions.all",
                dataset,
                (query, *chosen),
                partial(deciding.undo, dataset, like),
                then=then,
                ask="They are the listed decisions with the same action and finding, whoever made them.",
            )
        offer_review_file(dataset, "Review file")
