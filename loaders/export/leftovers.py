"""No copy is made while a cell holds a text that the review has replaced elsewhere."""

from __future__ import annotations

from loaders.checks.corrected import UNCORRECTED, check_corrected
from loaders.core import DataError, Dataset
from loaders.core.spelling import count_of
from loaders.io.tasks import Runner
from loaders.review.apply import sort_findings
from loaders.review.rejected import review_command
from loaders.review.rows import RowIndex


def refuse_leftovers(dataset: Dataset, runner: Runner) -> None:
    if not (findings := sort_findings(dataset, check_corrected(dataset, runner)).open):
        return
    first, command = findings[0], review_command(dataset)
    cause = f"{first.message} No copy is made, since it would hold that text."
    if findings[1:]:
        cause += f" {count_of(len(findings) - 1, 'more row holds', 'more rows hold')} such a text."
    if RowIndex(dataset).can_exclude(first):
        cause += f" Correct that column too, or exclude all such rows: {command} --exclude {UNCORRECTED}"
    else:
        cause += " These options do not read the row. Open the data so that they do, and decide on it there."
    cause += f" If the text may stay: {command} --accept {UNCORRECTED}"
    raise DataError(cause, first.file, first.line, UNCORRECTED)
