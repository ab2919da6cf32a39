"""`batchlens diff`: what changed between two deliveries, in a terminal or as JSON."""

from __future__ import annotations

import json
from typing import Annotated

import typer
from rich.text import Text

from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core.spelling import count_of, visible
from loaders.diff import run
from loaders.diff.decisions import save_carried
from loaders.diff.marking import Pieces, compared
from loaders.diff.result import SORTS, Change, Diff
from loaders.diff.summary import decisions_sentence, diff_json, findings_sentence, rows_sentence
from loaders.review.editing import review_file


def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier delivery: a folder or a file.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later delivery.")],
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
    show: Annotated[int, typer.Option(min=0, help="How many rows or findings of each sort to print.")] = 5,
    carry: Annotated[
        bool,
        typer.Option("--carry", help="Save the old decisions, rules and benchmarks in the new review."),
    ] = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Say which rows, findings and decisions have changed between two deliveries."""

    def opener(path: str) -> run.Opener:
        return lambda other: common.open_dataset(
            path, kind or other, settings, workers=workers, scheduler=scheduler
        )

    datasets = run.open_alike(opener(old), opener(new))
    with common.progress_bar() as progress:
        result = run.diff(*datasets, workers=workers, scheduler=scheduler, progress=progress)
        result.check(progress)
    saved = save_carried(result.old, result.new, result.decisions) if carry else 0
    if as_json:
        print(json.dumps(diff_json(result) | ({"saved": saved} if carry else {})))
        return
    _print_rows(result, show)
    _print_shifts(result)
    console.print(literal(f"\n{findings_sentence(result)}", "bold"))
    for word, findings in (("new", result.findings.new), ("fixed", result.findings.fixed)):
        common.print_some([f"{word}: {each} ({each.code})" for each in findings[:show]], len(findings))
    if result.old.decisions or result.old.rules:
        console.print(literal(f"\n{decisions_sentence(result)}", "bold"))
        lapsed = result.decisions.lapsed
        common.print_some([f"{o.decision.action} {o.place}: {o.reason}" for o in lapsed[:show]], len(lapsed))
    if carry:
        where = f" in {review_file(result.new)}" if saved else ""
        console.print(literal(visible(f"Saved {count_of(saved, 'decision')}{where}.")))
    console.print(literal(f"\n{rows_sentence(result)}", "bold"))


def _print_rows(result: Diff, show: int) -> None:
    by = "id" if result.by_id else "content"
    console.print(literal(visible(f"{result.old.path} → {result.new.path}, by {by}"), "bold"))
    for note in result.notes:
        console.print(literal(f"  {visible(note)}", "dim"))
    for name, split in result.splits.items():
        counts = f"{len(split.added):,} added, {len(split.removed):,} removed, {len(split.changed):,} changed"
        console.print(literal(f"  {visible(name)}: {split.old_rows:,} → {split.new_rows:,} rows. {counts}"))
    for sort in (sort for sort in SORTS if result.counts[sort]):
        console.print(literal(f"\n{result.counts[sort]:,} {sort}", "bold"))
        for change in result.rows.only(sort)[:show]:
            _print_change(change)
        common.print_some([], max(result.counts[sort] - show, 0))


def _print_change(change: Change) -> None:
    rows = [row for row in (change.old, change.new) if row is not None]
    places = (f"{row.file}:{row.line}" + " (rejected)" * row.rejected for row in rows)
    console.print(literal(visible(f"  {' → '.join(places)}" + f", id {rows[0].id}" * bool(rows[0].id))))
    for name, before, now in compared(change):
        if name in change.columns or not name or not change.columns:
            same = before == now
            for sign, pieces, colour in (
                [(" ", now, "")] if same else [("-", before, "red"), ("+", now, "green")]
            ):
                if pieces is not None:
                    console.print(_line(f"    {sign} " + f"{name}: " * bool(name), pieces, colour))


def _line(start: str, pieces: Pieces, colour: str) -> Text:
    marked = [Text(visible(text), f"{colour} reverse" if differs else colour) for text, differs in pieces]
    return Text.assemble(Text(visible(start), "dim"), *marked)


def _print_shifts(result: Diff) -> None:
    for at, shift in enumerate(shift for shift in result.shifts if shift.old != shift.new):
        old, new = shift.old, shift.new
        lengths = (
            f"mean {old.mean:,.2f} → {new.mean:,.2f} {shift.unit}, longest {old.longest:,} → {new.longest:,}"
        )
        tokens = "" if new.types is None else f"; {new.own_types:,} tokens are new and {old.own_types:,} gone"
        if at == 0:
            console.print(literal("\nLengths and vocabulary", "bold"))
        console.print(literal(visible(f"  {shift.split}, {shift.field}: {lengths}{tokens}")))
