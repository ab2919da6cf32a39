"""What becomes of the old delivery's decisions in the new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import IntArray
from loaders.core.decisions import Decision, FormerName, Rule
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.diff.delivery import Delivery
from loaders.kinds.correcting import for_reader
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import source_rows
from loaders.review import editing
from loaders.review.homes import successors, under_present_names
from loaders.review.locating import locate
from loaders.review.naming import named
from loaders.review.rows import NONE, RowIndex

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
    #: The exclusions and corrections among those two that the new review lacks. Saved there without a row,
    #: they stop the work where it may have changed, and apply again if it returns.
    unplaced: list[Decision]

    @property
    def unsaved(self) -> list[Outcome]:
        return [outcome for outcome in self.carried if outcome.reason != SAVED]


def compare_decisions(
    old: Dataset, new: Dataset, deliveries: Sequence[Delivery], partners: IntArray
) -> DecisionChanges:
    result, (before, now) = DecisionChanges([], [], [], []), deliveries
    if not old.decisions:
        return result
    rows = before.index.find([place for _, place in old.decisions])
    partner_rows = np.append(partners, NONE)[rows]
    followed = [None if row == NONE else now.place(row) for row in partner_rows.tolist()]
    unchanged = (partner_rows != NONE) & ~np.isin(rows, before.held)
    heirs: list[list[Place]] = [[] for _ in old.decisions]
    texts: dict[Place, dict[str, str]] = {}
    present, doubted = _with_present_names(old), set[Decision]()
    with suppress(ValueError):  # Its files have changed, which a note says.
        placement = locate(now.index, present)
        heirs, lapses = placement.places, placement.lapses(lambda d: d.action != "accept")
        doubted = {d for d, lapse in lapses.items() if lapse.fate == "changed"}
        corrected = (
            at
            for (_, place), partner, own in zip(old.decisions, followed, heirs, strict=True)
            if place in old.corrections
            for at in (partner, *own)
        )
        columns = {name for each in old.corrections.values() for name in each}
        texts = source_rows(now.dataset).texts(filter(None, corrected), columns)
    saved = {
        editing.subject(d, place or (d.file, d.line)) for d, place in new.decisions if place or d.row.words
    }
    excluded = {place for d, place in old.decisions if d.action == "exclude"}
    has_new_rows = np.count_nonzero(partners != NONE) < len(now.index)
    for (d, place), kept, partner, own, is_same in zip(
        old.decisions, present, followed, heirs, unchanged.tolist(), strict=True
    ):
        lapsed, carried = len(result.lapsed), len(result.carried)
        changes = old.corrections.get(place, {}) if place else {}
        is_made = bool(changes and partner and _has(texts.get(partner, {}), changes))
        if place is None and d.row.words:
            reason = SAVED if editing.subject(d, (d.file, d.line)) in saved else "It is about no single row."
            result.carried.append(Outcome(d, None, None, reason))
        elif place is None and not own:
            result.lapsed.append(Outcome(d, None, None, "It names no row of the old delivery."))
        elif not own and not partner and has_new_rows and kept in doubted:
            result.lapsed.append(Outcome(d, place, None, "Its row is gone, or may be among the added ones."))
        elif not own and place in excluded and (partner is None or is_same):
            result.built_in.append(Outcome(d, place, None, "Its row is gone."))
        elif d.changes and is_made and partner not in own:
            result.built_in.append(Outcome(d, place, partner, "The row has the corrected text."))
        elif not (own := own or ([partner] if is_made and partner else [])):
            reason = "Its row has changed, or is in another split." if partner else "Its row is gone."
            result.lapsed.append(Outcome(d, place, partner, reason))
        elif d.changes and not _fits(now.index, d, own[0], texts):
            result.lapsed.append(Outcome(d, place, partner, "The row has other columns now."))
        else:
            for heir in own:
                reason = SAVED if editing.subject(d, heir) in saved else "Its row is found."
                result.carried.append(Outcome(d, place, heir, reason))
        # The comparison may know that a row is gone where a review alone would stop in doubt.
        is_left = len(result.lapsed) > lapsed or (len(result.carried) == carried and kept not in doubted)
        if is_left and d.action != "accept":
            result.unplaced.append(kept)
    stored = {d for d, _ in new.decisions}
    result.unplaced[:] = [d for d in _under_new_files(now.index, result.unplaced) if d not in stored]
    return result


def _under_new_files(index: RowIndex, decisions: Sequence[Decision]) -> list[Decision]:
    """Both deliveries may be files of one folder, and then the old name would speak of the old one."""
    heirs = successors(index, {d.file for d in decisions})
    gone = {name: heir for name, heir in heirs.items() if name not in index.files and heir in index.files}
    return [
        d._replace(file=gone[d.file], partner=index.partner(gone[d.file])) if d.file in gone else d
        for d in dict.fromkeys(decisions)
    ]


def unsaved_rules(old: Dataset, new: Dataset) -> list[Rule]:
    return [rule for rule in old.rules if rule not in new.rules]


def unsaved_benchmarks(old: Dataset, new: Dataset) -> list[Path]:
    return [path for path in old.benchmarks if path not in new.benchmarks]


def save_carried(old: Dataset, new: Dataset, made: DecisionChanges, within: Path | None = None) -> int:
    """Give the new delivery's review what it would hold had it replaced the old one. Returns how much."""
    index, rules = RowIndex(new), unsaved_rules(old, new)
    decisions = [
        under_present_names(index, o.decision, o.new[0])._replace(
            file=o.new[0], line=o.new[1], row=editing.UNNAMED
        )
        if o.new
        else o.decision
        for o in made.unsaved
    ]
    count = editing.record(new, decisions, within)
    if made.unplaced:
        editing.exchange(new, editing.own_review(new, within), [], [(d, None) for d in made.unplaced], within)
    editing.change_rules(new, [], rules, within)
    editing.change_benchmarks(new, [], benchmarks := unsaved_benchmarks(old, new), within)
    return count + len(made.unplaced) + len(rules) + len(benchmarks)


def _with_present_names(old: Dataset) -> list[Decision]:
    """Those of formats 1 to 3 are named as today, and so is each that has passed to further copies."""
    counts, found = Counter(d for d, _ in old.decisions), [d for d, _ in old.decisions]
    own = {
        at: (d, place)
        for at, (d, place) in enumerate(old.decisions)
        if place and (isinstance(d.row, FormerName) or counts[d] > 1)
    }
    with suppress(ValueError):
        for at, d in zip(own, named(RowIndex(old), list(own.values())), strict=True):
            found[at] = d
    return found


def _fits(index: RowIndex, d: Decision, place: Place, texts: Mapping[Place, Texts]) -> bool:
    changes = dict(under_present_names(index, d, place[0]).changes)
    names = [WHOLE_ROW, *texts.get(place, ())]
    return all(
        any(f"{name}.".startswith(f"{column}.") for name in names)
        for column in for_reader(source_of(index.dataset).by_name[place[0]], changes)
    )


def _has(texts: Texts, changes: Texts) -> bool:
    if WHOLE_ROW in changes and WHOLE_ROW not in texts:
        # The row could not be split before, and now it can. So its cells are in the text that mended it.
        whole = "".join(filter(str.isalnum, "".join(changes.values())))
        return bool(texts) and all("".join(filter(str.isalnum, text)) in whole for text in texts.values())
    return all(texts.get(name, "\0").strip() == text.strip() for name, text in changes.items())
