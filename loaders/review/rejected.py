"""Rejected rows and lapsed decisions. No recipe or copy is written until they are settled."""

from __future__ import annotations

import shlex

from loaders.core import DataError, Dataset, Finding
from loaders.core.spelling import count_of
from loaders.demo import demo_name
from loaders.review.apply import sort_findings
from loaders.review.replaced import UNCORRECTED
from loaders.review.rows import RowIndex
from loaders.review.rules import BAD_RULE
from loaders.review.stale import STALE

#: Stands for all such rows where a decision takes a code.
REJECTED = "rejected"
UNDECIDED = "undecided-rows"

#: The findings on what a review asks for and does not achieve.
OF_REVIEW = (STALE, BAD_RULE, UNCORRECTED)


def open_errors(dataset: Dataset) -> list[Finding]:
    """The errors of reading that the review has not settled."""
    errors = (f for f in dataset.findings if f.severity == "error" and f.code not in OF_REVIEW)
    return sort_findings(dataset, errors).open


def undecided_rows(dataset: Dataset) -> list[Finding]:
    """Those of `open_errors` that an exclusion would settle, one for each row."""
    if not (errors := open_errors(dataset)):
        return []
    matcher = RowIndex(dataset)
    return list({matcher.place(error): error for error in errors if matcher.can_exclude(error)}.values())


def open_lapses(dataset: Dataset) -> list[Finding]:
    """The open findings on decisions and rules that do not apply, or not everywhere. Errors come first.

    A removed text in a row or a column that the model does not get is left out: see `leftovers`.
    """
    found = sort_findings(dataset, (f for f in dataset.findings if f.code in OF_REVIEW)).open
    found = [finding for finding in found if finding.code != UNCORRECTED or finding.field]
    return sorted(found, key=lambda finding: finding.severity != "error")


def refuse_lapses(dataset: Dataset) -> None:
    """Raise if a row that was excluded or corrected may be served as it is, or a text that was removed."""
    if not (errors := [f for f in open_lapses(dataset) if f.severity == "error"]):
        return
    first, cause = errors[0], errors[0].message
    if errors[1:]:
        cause += f" {count_of(len(errors) - 1, 'more error follows', 'more errors follow')}."
    command = review_command(dataset)
    if first.code == UNCORRECTED:
        remedy = uncorrected_remedy(command)
    else:
        remedy = f"To go on without what does not apply: {command} --accept {first.code}"
    raise DataError(cause + f" {remedy}", first.file, first.line, first.code)


def uncorrected_remedy(command: str, is_read: bool = True) -> str:
    """For a row that holds a replaced text. `command` is the `review_command`."""
    if is_read:
        remedy = f"Correct that column too, or exclude all such rows: {command} --exclude {UNCORRECTED}"
    else:
        remedy = "These options do not read the row. Open the data so that they do, and decide on it there."
    return f"{remedy} If the text may stay: {command} --accept {UNCORRECTED}"


def refuse_undecided(dataset: Dataset, outcome: str) -> None:
    """`outcome` is what follows, such as "no recipe is written"."""
    refuse_lapses(dataset)
    if not (errors := open_errors(dataset)):
        return
    rows = undecided_rows(dataset)
    first = (rows or errors)[0]
    if rows:
        state = f"{count_of(len(rows), 'row is', 'rows are')} rejected and undecided, so {outcome}."
        remedy = (
            f"Correct what is wrong, or exclude all such rows: {review_command(dataset)} --exclude {REJECTED}"
        )
    else:
        state = f"This error is undecided, so {outcome}."
        remedy = f"Correct the files, or accept it: {review_command(dataset)} --accept {first.code}"
    if dataset.ignores_review:
        remedy = "Correct the files, or decide on this in a review and let that apply."
    raise DataError(first.message + f" {state} {remedy}", first.file, first.line, UNDECIDED)


def review_command(dataset: Dataset) -> str:
    """The start of a command that opens this dataset."""
    words = ["batchlens", "review", demo_name(dataset.path), "--kind", dataset.kind]
    for name, value in dataset.options.items():
        words += ["--set", f"{name}={','.join(value) if isinstance(value, tuple) else value}"]
    if dataset.named_review:
        words += ["--review", str(dataset.review)]
    return shlex.join(words)
