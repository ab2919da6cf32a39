"""`batchlens check`: the verdict in a terminal or as JSON, with an exit status for CI."""

from __future__ import annotations

import json
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from loaders.checks import run
from loaders.checks.result import CheckResult
from loaders.checks.summary import figures, group_findings, reading_sentence, verdict_sentence
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core import Finding
from loaders.core.spelling import count_of, visible
from loaders.io.atomic import write_atomic
from loaders.kinds.source import source_of
from loaders.report.as_csv import findings_csv
from loaders.report.as_json import result_json
from loaders.report.baseline import Entry, changes, read_baseline

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_VERDICT_STYLES = {"errors": "bold red", "warnings": "bold yellow", "ready": "bold green"}


class FailOn(StrEnum):
    error = "error"
    warning = "warning"


def check(
    path: common.DataPath,
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    against: common.AgainstOption = None,
    as_json: common.JsonOption = False,
    fail_on: Annotated[
        FailOn, typer.Option(help="The lowest severity that gives exit status 1.")
    ] = FailOn.error,
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier --json result: show what is new, fixed and removed.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write every finding to this CSV file.")] = None,
    show: Annotated[int, typer.Option(min=0, help="How many findings of each group to print.")] = 3,
    review: common.ReviewOption = None,
    no_review: common.NoReviewOption = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Say whether a corpus can be trained on, what is wrong, and where."""
    earlier = None if baseline is None else read_baseline(baseline)
    dataset = common.open_dataset(
        path, kind, settings, review=review, no_review=no_review, workers=workers, scheduler=scheduler
    )
    with common.progress_bar() as progress:
        result = run.check(
            dataset, against=against or (), workers=workers, scheduler=scheduler, progress=progress
        )
    if csv is not None:
        common.refuse_source(csv, dataset, against or ())
        write_atomic(csv, findings_csv(result), source_of(dataset).readers)
    document = result_json(result) if as_json or earlier is not None else {}
    if earlier is not None:
        document |= changes(earlier, document, result.dataset)
    if as_json:
        print(json.dumps(document))
    else:
        _print_findings(result, show)
        for change in ("new", "fixed", "removed") if earlier is not None else ():
            _print_changes(change, document[change], show)
        console.print(literal(f"\n{verdict_sentence(result)}", _VERDICT_STYLES[result.verdict]))
        console.print(literal(reading_sentence(result.dataset)))
    if result.errors or (fail_on is FailOn.warning and result.warnings):
        raise typer.Exit(1)


def _print_findings(result: CheckResult, show: int) -> None:
    dataset = result.dataset
    console.print(literal(visible(f"{dataset.path}: {dataset.kind}"), "bold"))
    for note in dataset.notes:
        console.print(literal(f"  {visible(note)}", "dim"))
    for split, corpus in dataset.items():
        console.print(literal(f"  {visible(split)}: {count_of(len(corpus), 'example')}. {corpus.ledger}"))
    for group in group_findings(result.findings):
        heading = f"\n{count_of(len(group.findings), group.severity)}: {group.title} ({group.code})"
        console.print(literal(heading, _STYLES[group.severity]))
        console.print(literal(f"  {group.effect}", "dim"))
        common.print_some([str(finding) for finding in group.findings[:show]], len(group.findings))
    if dataset.decisions or dataset.ruled_out:
        count = figures(result)
        accepted, excluded = count_of(count["Accepted"], "finding"), count_of(count["Rows excluded"], "row")
        settled = f"{accepted} accepted, {excluded} excluded"
        console.print(literal(f"\nSettled by the review: {settled}, {count['Rows corrected']:,} corrected."))


def _print_changes(change: str, entries: Sequence[Entry], show: int) -> None:
    console.print(literal(f"\n{len(entries):,} {change} since the baseline", "bold"))
    findings = (
        Finding(e["code"], "warning", f"{e['message']} ({e['code']})", None, e["file"], e["line"])
        for e in entries
    )
    common.print_some([str(finding) for finding in findings][: max(show, 10)], len(entries))
