"""No copy is made while it would hold a text that the review has replaced elsewhere."""

from __future__ import annotations

from loaders.core import DataError, Dataset
from loaders.core.spelling import count_of
from loaders.review.apply import sort_findings
from loaders.review.rejected import review_command
from loaders.review.replaced import UNCORRECTED
from loaders.review.rows import RowIndex


def refuse_leftovers(dataset: Dataset) -> None:
    """Call it after `refuse_undecided`, which stops at the cells that the model gets."""
    if not (findings := sort_findings(dataset, (f for f in dataset.findings if f.code == UNCORRECTED)).open):
        return
    first = findings[0]
    cause = first.message + " No copy is made, since it would hold that text."
    if findings[1:]:
        cause += f" {count_of(len(findings) - 1, 'more row holds', 'more rows hold')} such a text."
    command = review_command(dataset)
    if RowIndex(dataset).can_exclude(first):
        cause += f" Correct that column too, or exclude all such rows: {command} --exclude {UNCORRECTED}"
    else:
        cause += " These options do not read the row. Open the data so that they do, and decide on it there."
    cause += f" If the text may stay: {command} --accept {UNCORRECTED}"
    raise DataError(cause, first.file, first.line, UNCORRECTED)
