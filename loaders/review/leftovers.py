"""No row is handed on while it holds a text that the review has replaced elsewhere.

`load` stops only at the cells that the model gets. A clean copy, `to_hf` and `meta` give the others too.
"""

from __future__ import annotations

from dataclasses import replace

from loaders.core import DataError, Dataset, Finding
from loaders.core.spelling import count_of
from loaders.review.apply import sort_findings
from loaders.review.rejected import review_command, uncorrected_remedy
from loaders.review.replaced import UNCORRECTED
from loaders.review.rows import RowIndex


def refuse_leftovers(dataset: Dataset) -> None:
    """For a clean copy. Call it after `refuse_undecided`, which stops at the cells that the model gets."""
    if not (findings := _open_leftovers(dataset)):
        return
    first, command = findings[0], review_command(dataset)
    cause = first.message + " No copy is made, since it would hold that text."
    if findings[1:]:
        cause += f" {count_of(len(findings) - 1, 'more row holds', 'more rows hold')} such a text."
    remedy = uncorrected_remedy(command, RowIndex(dataset).can_exclude(first))
    raise DataError(cause + " " + remedy, first.file, first.line, UNCORRECTED)


def with_leftovers(dataset: Dataset) -> Dataset:
    """Each split gets the errors that its `to_hf` and `meta` raise."""
    if not (findings := _open_leftovers(dataset)):
        return dataset
    index, remedy = RowIndex(dataset), uncorrected_remedy(review_command(dataset))
    errors = tuple(
        replace(f, message=f.message + f" That text is not handed on. {remedy}", file=index.place(f)[0])
        for f in findings
    )
    return replace(dataset, splits={name: replace(each, leftovers=errors) for name, each in dataset.items()})


def _open_leftovers(dataset: Dataset) -> list[Finding]:
    return sort_findings(dataset, (f for f in dataset.findings if f.code == UNCORRECTED)).open
