"""The findings on decisions that have lapsed. Where a row may have come back changed, they stop the work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loaders.core import Dataset, Finding
from loaders.core.decisions import DONE, Decision, Lapse, RowName
from loaders.core.spelling import count_of, listed, quote
from loaders.review import upgrade
from loaders.review.rows import PREVIEW, RowIndex

STALE = "stale-review"

_LISTED = 20  # for a file; more that are about no row are one finding


class Stale(NamedTuple):
    finding: Finding
    decisions: Sequence[Decision]


def stale_findings(dataset: Dataset) -> Iterator[Stale]:
    if dataset.review is None:
        return
    index, review = RowIndex(dataset), dataset.review.name
    accepted = {
        d.text for d, _ in dataset.decisions if d.action == "accept" and d.code == STALE and d.row.words
    }
    accepted_words = {d.row.words for d, _ in dataset.decisions if d.action == "accept" and d.code == STALE}
    others = defaultdict[tuple[str, bool], list[tuple[Decision, Lapse]]](list)
    for d, lapse in dataset.lapses.items():
        if lapse.fate == "changed" and upgrade.was_accepted(d, _of_one(d, Lapse("gone"), review), accepted):
            lapse = Lapse("gone")
        # A row that was accepted as gone stays so when the data grows.
        if accepted_words and lapse.fate == "changed" and not lapse.place:
            lapse = (
                Lapse("gone") if accepting_as_gone(index, d, review).row.words in accepted_words else lapse
            )
        if lapse.fate == "changed" and lapse.place:
            file, line = lapse.place
            message = (
                f"{_decided(d)} This row may be that one in another form, and is not {DONE[d.action]}. "
                f"{d.action.capitalize()} it, or accept this finding."
            )
            yield Stale(Finding(STALE, "error", message, index.split_at((file, line)), file, line), [d])
        else:
            others[d.file, lapse.fate == "changed"].append((d, lapse))
    for (file, has_changed), group in others.items():
        if len(group) <= _LISTED:
            yield from (Stale(_of_one(d, lapse, review), [d]) for d, lapse in group)
            continue
        is_settled = index.words(_of_many(file, len(group), False, review)) in accepted_words
        yield Stale(_of_many(file, len(group), has_changed and not is_settled, review), [d for d, _ in group])
    yield from _unfit(dataset, review)


def accepting_as_gone(index: RowIndex, d: Decision, review: str) -> Decision:
    """The acceptance of the warning that this decision's row is gone. `review` is the file's name."""
    warning = _of_one(d, Lapse("gone"), review)
    return Decision(
        "accept", review, 0, RowName(0, 0, index.words(warning)), warning.message[:PREVIEW], STALE
    )


def _of_many(file: str, count: int, has_changed: bool, review: str) -> Finding:
    if has_changed:
        message = (
            f"The review has {count:,} decisions on rows of {file} that were not found. "
            "They may have changed, and would then be trained on. "
            "Decide on them again, and undo these decisions or accept this finding."
        )
        return Finding(STALE, "error", message, file=review)
    message = (
        f"The review has {count:,} decisions on rows of {file} that have changed or are gone. "
        "Nothing was done for them."
    )
    return Finding(STALE, "warning", message, file=review)


def _of_one(d: Decision, lapse: Lapse, review: str) -> Finding:
    if lapse.fate == "changed":
        message = (
            f"{_decided(d)} That row was not found. It may have changed, and would then be trained on. "
            "Decide on it again, and undo this decision or accept this finding."
        )
        return Finding(STALE, "error", message, file=review)
    if lapse.fate == "made":
        return Finding(
            STALE, "warning", f"{_decided(d)} The data now has the corrected text itself.", file=review
        )
    # An acceptance knows this finding by its words.
    message = f"{_decided(d)[:-1]}, but that row has changed or is gone. Nothing was {DONE[d.action]} for it."
    return Finding(STALE, "warning", message, file=review)


def _decided(d: Decision) -> str:
    return f"The review {d.action}s {quote(d.text)}, once at {d.file}:{d.line}."


def _unfit(dataset: Dataset, review: str) -> Iterator[Stale]:
    """Corrections whose rows are there, but cannot take them as they are read now."""
    excluded = {place for d, place in dataset.decisions if d.action == "exclude"}
    made = ((d, place) for d, place in dataset.decisions if place and d.changes and place not in excluded)
    if unfit := [(d, place) for d, place in made if place not in dataset.corrections]:
        first, (file, line) = unfit[0]
        columns = listed([quote(column) for column, _ in first.changes])
        message = (
            f"The review corrects {count_of(len(unfit), 'row')} in columns that are not read with these "
            f"options, as {columns} at {file}:{line}. They would be trained on as they are. "
            "Open the data as it was reviewed, or accept this finding."
        )
        yield Stale(Finding(STALE, "error", message, file=review), [d for d, _ in unfit])
