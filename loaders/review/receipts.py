"""Changes by someone who may be looking at an old page: refused if their rows have changed, and reversible.

A colleague's decisions on other rows stand in nobody's way.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from loaders.core import DataError, Dataset, Finding
from loaders.core.dataset import Review
from loaders.core.decisions import DONE, Decision, Placed
from loaders.core.finding import Place
from loaders.core.spelling import quote
from loaders.kinds.source import source_of
from loaders.review import editing
from loaders.review.placing import place_in
from loaders.review.rows import RowIndex

#: The code of a refusal that will stand, as someone has changed what it is about.
OVERTAKEN = "overtaken"

#: Decisions by what they are about: each with its place, its review, and whether its row stands there.
Standing = Mapping[editing.Subject, tuple[Decision, Place, Review, bool]]


@dataclass(frozen=True)
class Receipt:
    """What one change did: the decisions that it replaced or removed, and those that it left instead."""

    count: int
    before: Standing
    after: Standing
    #: That of the data's files at the time.
    stamp: str

    def __bool__(self) -> bool:
        """Whether anything changed."""
        return bool(self.before or self.after)


def rows_behind(matcher: RowIndex, findings: Iterable[Finding]) -> set[Place]:
    """The rows that findings rest on: their own, those that they cover, and those that they repeat."""
    places, twins = set(), {}
    for finding in findings:
        places.add(matcher.place(finding))
        places.update((matcher.main_file(file), line) for file, line in finding.covers or ())
        twins[id(finding.twins)] = finding.twins or ()  # Rows that are alike share them.
    return places | {(matcher.main_file(file), line) for each in twins.values() for file, line in each}


def require_as_seen(dataset: Dataset, places: Collection[Place]) -> Standing:
    """Raise unless the files, and the decisions on these rows, are still as `dataset` has them."""
    source_of(dataset).require_unchanged()
    seen = {_subject(*each): each[:2] for each in _on(dataset, dataset.decisions, places)}
    now = _standing(dataset, places)
    _refuse_differences(seen, now, seen.keys() | now.keys())
    return now


def change_as_seen(
    dataset: Dataset, places: Collection[Place], change: Callable[[], int], within: Path | None = None
) -> Receipt:
    """Run `change`, which decides on some of these rows and says on how many, if `require_as_seen` allows."""
    with editing.locked(editing.review_file(dataset, within)):
        before = require_as_seen(dataset, places)
        count = change()
        after = _standing(dataset, places)
    changed = {key for key in before.keys() | after.keys() if _gist(before.get(key)) != _gist(after.get(key))}
    return Receipt(
        count,
        {key: each for key, each in before.items() if key in changed},
        {key: each for key, each in after.items() if key in changed},
        source_of(dataset).stamp,
    )


def take_back(dataset: Dataset, receipt: Receipt, within: Path | None = None) -> None:
    """Put back what stood before a change, unless someone has changed its decisions since."""
    source = source_of(dataset)
    source.require_unchanged()
    if source.stamp != receipt.stamp:
        raise DataError("The files have changed since that was decided.", code=OVERTAKEN)
    subjects = receipt.before.keys() | receipt.after.keys()
    places = {place for each in (receipt.before, receipt.after) for _, place, *_ in each.values()}
    with editing.locked(editing.review_file(dataset, within)):
        now = _standing(dataset, places)
        _refuse_differences(receipt.after, now, subjects)
        going = [now[key] for key in receipt.after]
        unwanted = {(d, at if found else None) for d, at, _, found in going}
        for review in {review for _, _, review, _ in (*going, *receipt.before.values())}:
            coming = [
                (d, at if found else None)
                for d, at, holder, found in receipt.before.values()
                if holder == review
            ]
            editing.exchange(dataset, review, unwanted, coming, within)


def _standing(dataset: Dataset, places: Collection[Place]) -> Standing:
    """As the review files are now. The one that decisions go to may be newer than the dataset."""
    return {
        _subject(d, at, found): (d, at, review, found)
        for review in dict.fromkeys([*dataset.reviews, editing.own_review(dataset)])
        for d, at, found in _on(dataset, place_in(dataset, review, review.read()), places)
    }


def _on(
    dataset: Dataset, decisions: Iterable[Placed], places: Collection[Place]
) -> list[tuple[Decision, Place, bool]]:
    """One that has lapsed counts where it stood, and at the row that it may have meant."""
    placed = ((d, at or (d.file, d.line), at is not None) for d, at in decisions)
    lapses = dataset.lapses
    return [
        (d, at, found)
        for d, at, found in placed
        if at in places or (not found and d in lapses and lapses[d].place in places)
    ]


def _subject(d: Decision, place: Place, found: bool) -> editing.Subject:
    """A lapsed decision is not one on the row that stands in its place now."""
    return (*editing.subject(d, place), found or bool(d.row.words))


_Entry = tuple[Decision, Place] | tuple[Decision, Place, Review, bool]


def _gist(entry: _Entry | None) -> object:
    """A decision less its row's name, which changes when a twin of the row is decided on."""
    return entry and (entry[0].code, entry[0].note, entry[0].changes)


def _refuse_differences(
    expected: Mapping[editing.Subject, _Entry], now: Standing, subjects: Iterable[editing.Subject]
) -> None:
    for key in subjects:
        if _gist(expected.get(key)) == _gist(now.get(key)):
            continue
        if key not in now:
            raise DataError("Its decision was undone in the meantime.", *expected[key][1], OVERTAKEN)
        decision, place, *_ = now[key]
        note = f", with the note {quote(decision.note)}" if decision.note else ""
        raise DataError(f"This was already {DONE[decision.action]}{note}.", *place, OVERTAKEN)
