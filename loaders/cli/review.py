"""`batchlens review`: decide on whole groups of findings, or on single rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from loaders.checks.benchmarks import full_paths
from loaders.checks.contamination import MISSING_BENCHMARK
from loaders.checks.result import CheckResult
from loaders.checks.run import check
from loaders.checks.summary import verdict_sentence
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core import DataError, Dataset
from loaders.core.decisions import Action
from loaders.core.finding import Place
from loaders.core.spelling import listed
from loaders.deciding import decide, done_sentence, known_codes, remember_benchmarks
from loaders.io.atomic import write_atomic
from loaders.loading import load
from loaders.review.answers import answering, as_option_text, stored_answers
from loaders.review.editing import change_benchmarks, record_answer, review_file
from loaders.review.rejected import REJECTED, undecided_rows
from loaders.review.rows import RowIndex
from loaders.review.storage import ANSWERABLE, Contents, review_text


def _choices(help: str, metavar: str = "CODE|FILE:LINE") -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


def review(
    path: common.DataPath,
    exclude: Annotated[
        list[str] | None,
        _choices("Exclude the rows of these findings, this row, or all rejected rows with `rejected`."),
    ] = None,
    accept: Annotated[list[str] | None, _choices("Accept these findings, or those on this row.")] = None,
    correct: Annotated[list[str] | None, _choices("Apply what these findings suggest.")] = None,
    undo: Annotated[
        list[str] | None, _choices("Take back the decisions of this code, or on this row.")
    ] = None,
    text: Annotated[
        list[str] | None, _choices("With --correct FILE:LINE: a new text.", "COLUMN=TEXT")
    ] = None,
    note: Annotated[str, typer.Option(help="Why, for whoever reads the review.")] = "",
    reviewer: Annotated[
        str | None, typer.Option(help="Your name, for the review. By default, BATCHLENS_REVIEWER.")
    ] = None,
    leaks: Annotated[
        Literal["earlier", "later"],
        typer.Option(help="Which split loses its copies when a leak is excluded."),
    ] = "earlier",
    against: common.AgainstOption = None,
    forget: Annotated[list[Path] | None, _choices("Stop looking for this benchmark.", "PATH")] = None,
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    review: common.ReviewOption = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Record decisions in the review. It undoes, corrects, excludes and accepts, in that order.

    Benchmarks, and options that answer a question about reading, are stored too.
    """
    wanted: dict[Action | Literal["undo"], list[str] | None] = {
        "undo": undo,
        "correct": correct,
        "exclude": exclude,
        "accept": accept,
    }
    steps = [(action, _target(each)) for action, given in wanted.items() for each in given or ()]
    texts = _texts(text, [target for action, target in steps if action == "correct"])

    def opened() -> Dataset:
        return common.open_dataset(path, kind, settings, review, workers=workers, scheduler=scheduler)

    def reopen() -> CheckResult:
        dataset = opened()
        with common.progress_bar() as progress:
            return check(dataset, workers=workers, scheduler=scheduler, progress=progress)

    if (steps or settings or kind or against) and review is not None and not review.exists():
        write_atomic(review, review_text(Contents()))
    if against or forget:
        _store_benchmarks(opened(), full_paths(forget or ()), full_paths(against or ()))
    result = reopen()
    codes = known_codes(result.dataset)
    for _, target in steps:
        if isinstance(target, str) and target not in (*codes, REJECTED):
            raise ValueError(
                f"{target!r} is neither FILE:LINE nor a code. The codes are: {', '.join(sorted(codes))}."
            )
    _store_answers(
        result.dataset, {"kind": kind, **common.parse_settings(settings)}, review, workers, scheduler
    )
    for action, target in steps:
        dataset, matcher = result.dataset, RowIndex(result.dataset)
        what: Any = target if isinstance(target, str) else [target]
        own = texts if action == "correct" else None
        if action != "undo" and target == REJECTED:
            what = undecided_rows(dataset)
        elif action != "undo" and isinstance(target, str):
            what = [finding for finding in result.findings if finding.code == target]
        elif action == "accept" or (action == "correct" and own is None):
            place = (matcher.main_file(target[0]), target[1])
            what = [finding for finding in result.findings if matcher.place(finding) == place]
        count = decide(dataset, action, what, note, own, leaks=leaks, reviewer=reviewer)
        name = target if isinstance(target, str) else "{}:{}".format(*target)
        why = (
            "" if count or action == "undo" else " No such finding is open." if not what else _NOTHING[action]
        )
        console.print(literal(f"{name}: {done_sentence(action, count)}.{why}"))
        result = reopen() if count else result
    if result.dataset.decisions:
        console.print(literal(f"Decisions are saved in {review_file(result.dataset)}."))
    for finding in result.findings:
        if finding.code == MISSING_BENCHMARK:
            console.print(literal(str(finding), "yellow"))
    console.print(literal(verdict_sentence(result), "bold"))


def _store_benchmarks(dataset: Dataset, going: Sequence[Path], coming: Sequence[Path]) -> None:
    if unknown := [path for path in going if path not in dataset.benchmarks]:
        known = listed(list(map(str, dataset.benchmarks)), 12) or "none"
        raise ValueError(f"The review has no benchmark {unknown[0]}. It has {known}.")
    remember_benchmarks(dataset, coming)
    change_benchmarks(dataset, going, [])
    for path in coming:
        console.print(literal(f"The benchmark {path} is saved in {review_file(dataset)}."))
    for path in going:
        console.print(literal(f"The benchmark {path} is no longer looked for."))


def _store_answers(
    dataset: Dataset,
    given: Mapping[str, Any],
    review: Path | None,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Open the data as the next reader will, and store each of the `given` options that it asks for.

    A stored answer that is given another value takes that one.
    """
    given = {name: value for name, value in given.items() if value is not None and name in ANSWERABLE}

    def store(answer: Mapping[str, str]) -> None:
        file = record_answer(dataset.path, answer, review)
        shown = ", ".join(f"{name}={value}" for name, value in answer.items())
        console.print(literal(f"The answer {shown} is saved in {file}."))

    for old in stored_answers(dataset.path, dataset.reviews):
        if (
            new := {name: as_option_text(given[name]) for name in old if name in given}
        ).items() - old.items():
            store(new)
    while given:
        try:
            load(dataset.path, None, "skip", review=review or True, workers=workers, scheduler=scheduler)
            return
        except ValueError as error:
            if not isinstance(error, DataError) or not (answer := answering(error, given)):
                return
        store(answer)
        given = {name: value for name, value in given.items() if name not in answer}


_NOTHING = {
    "correct": " Nothing is suggested that would change a row.",
    "exclude": " It is about no single row.",
    "accept": "",
}


def _target(text: str) -> str | Place:
    if found := re.fullmatch(r"(.+):([0-9]{1,12})", text, re.DOTALL):
        return found[1], int(found[2])
    return text


def _texts(given: Sequence[str] | None, targets: Sequence[str | Place]) -> dict[str, str] | None:
    if not given:
        return None
    if len(targets) != 1 or isinstance(targets[0], str) or not all("=" in each for each in given):
        raise ValueError("--text takes COLUMN=TEXT, and needs just one --correct FILE:LINE.")
    return {column: text for column, _, text in (each.partition("=") for each in given)}
