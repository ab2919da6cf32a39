"""Findings: the verdict, what is wrong and where, and the reviewer's decisions."""

import json
from collections.abc import Callable
from functools import partial

import streamlit as st

from app import blends, desk, downloads, leaks, reviewing, rules, state, ui
from loaders.checks.result import CheckResult
from loaders.checks.summary import figures, verdict_sentence
from loaders.core import Dataset
from loaders.report.as_csv import findings_csv
from loaders.report.as_html import report_html
from loaders.report.as_json import result_json


def checked(write: Callable[[CheckResult], str | bytes], dataset: Dataset) -> str | bytes:
    return write(check(dataset, None))


chosen, check = state.selection(allow_empty=True), blends.checker()
with ui.progress() as progress:
    result = check(chosen.dataset, progress)
dataset, groups = result.dataset, reviewing.groups_of(result)

ui.headline(verdict_sentence(result))
if groups:
    desk.show(dataset, groups)

ui.numbers(
    figures(result),
    help={
        "Errors": "The row cannot be trained on as it is.",
        "Warnings": "A judgement call. Exclude the row, or accept the finding with a note.",
    },
)
reviewing.show_notes(result)

if groups:
    with ui.card("Findings by kind", "Over all splits. Click a bar to review its group."):
        reviewing.show_groups(groups)

if dataset.rules:
    with ui.card("Rules", "They hold for every delivery. Make one from a search on the Examples page."):
        rules.show(result)

with ui.card("Benchmarks", "Rows that hold a passage of one are reported. The review remembers them."):
    leaks.show(result)

with ui.card("Decisions", "Source files are never changed."):
    reviewing.show_decisions(dataset)

reviewing.show_ledger(dataset)

files: dict[str, tuple[str, Callable[[CheckResult], str | bytes]]] = {
    "report.html": ("Report", lambda today: report_html(today, chosen.batching, chosen.seed, chosen.split)),
    "findings.csv": ("Findings as CSV", findings_csv),
    "findings.json": ("Findings as JSON", lambda today: json.dumps(result_json(today))),
}
with ui.card("Share", "The report is one file that opens offline."), st.container(horizontal=True):
    for name, (label, write) in files.items():
        downloads.offer(label, name, partial(checked, write))
