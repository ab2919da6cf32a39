"""What becomes of the old delivery's decisions in the new one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import IntArray
from loaders.core.decisions import Decision
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.diff.delivery import ID, Delivery
from loaders.diff.pairing import NONE
from loaders.kinds.correcting import row_texts
from loaders.review.editing import carry_over
from loaders.review.locating import locate
from loaders.review.matching import Matcher

SAVED = "The new review has it already."


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    #: Where its row stands in each delivery, if it does.
    old: Place | None
    new: Place | None
    reason: str

    @property
    def place(self) -> str:
        file, line = self.old or (self.decision.file, self.decision.line)
        return f"{file}:{line}" if line else file


@dataclass(frozen=True)
class DecisionChanges:
    #: Those that find their row in the new delivery.
    carried: list[Outcome]
    #: Exclusions of rows that it lacks, and corrections that it has made.
    built_in: list[Outcome]
    lapsed: list[Outcome]

    @property
    def unsaved(self) -> list[Outcome]:
        return [outcome for outcome in self.carried if outcome.reason != SAVED]


def compare_decisions(
    old: Dataset, new: Dataset, deliveries: Sequence[Delivery], partners: IntArray
) -> DecisionChanges:
    result, (before, now) = DecisionChanges([], [], []), deliveries
    if not old.decisions:
        return result
    rows = before.find([place for _, place in old.decisions])
    followed = [None if row == NONE else now.place(row) for row in np.append(partners, NONE)[rows].tolist()]
    found = locate(Matcher(new), [decision for decision, _ in old.decisions])
    corrected = (at for (d, _), *at in zip(old.decisions, followed, found, strict=True) if d.changes)
    texts: dict[Place, dict[str, str]] = {}
    with suppress(ValueError):  # Its files have changed, which a note says.
        texts = row_texts(now.dataset, [place for places in corrected for place in places if place])
    saved = {_subject(decision, place) for decision, place in new.decisions}
    for (decision, place), row, partner, heir in zip(old.decisions, rows, followed, found, strict=True):
        if place is None:
            fate, reason = result.lapsed, "It names no row of the old delivery."
        elif row != NONE and partner is None:
            fate, reason = (
                result.built_in if decision.action == "exclude" else result.lapsed,
                "Its row is gone.",
            )
        elif (
            decision.changes
            and place in old.corrections
            and partner
            and _has(texts.get(partner, {}), old.corrections[place])
        ):
            fate, reason = result.built_in, "The row has the corrected text."
        elif heir is None or (ID in now.columns and partner not in (None, heir)):
            fate, reason = result.lapsed, "Its row has changed, or is in another split."
        elif not set(old.corrections.get(place, ()) if decision.changes else ()) <= {
            WHOLE_ROW,
            *texts.get(heir, ()),
        }:
            fate, reason = result.lapsed, "The row has other columns now."
        else:
            fate, partner = result.carried, heir
            reason = SAVED if _subject(decision, heir) in saved else "Its row is as it was."
        fate.append(Outcome(decision, place, partner, reason))
    return result


def save_carried(old: Dataset, new: Dataset, made: DecisionChanges, within: Path | None = None) -> int:
    """Put those that carry over into the new delivery's review. Returns how many."""
    return carry_over(replace(old, decisions=[(o.decision, o.old) for o in made.unsaved]), new, within)


def _subject(decision: Decision, place: Place | None) -> tuple[object, ...]:
    finding = (decision.code, decision.position) if decision.action == "accept" else ()
    return decision.action, place, *finding


def _has(texts: Texts, changes: Texts) -> bool:
    if WHOLE_ROW in changes and WHOLE_ROW not in texts:
        # The row could not be split before, and now it can. So its cells are in the text that mended it.
        whole = "".join(filter(str.isalnum, "".join(changes.values())))
        return bool(texts) and all("".join(filter(str.isalnum, text)) in whole for text in texts.values())
    return all(texts.get(name, "\0").strip() == text.strip() for name, text in changes.items())
