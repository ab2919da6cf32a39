"""A comparison in sentences, the same in the app and the terminal; and as JSON."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from loaders.core import Finding
from loaders.core.spelling import count_of, listed
from loaders.diff.decisions import Outcome, unsaved_rules
from loaders.diff.result import SORTS, Change, Diff, Row

FORMAT = 1

_FINDING_KEYS = ("code", "severity", "split", "file", "line", "position", "message")


def rows_sentence(result: Diff) -> str:
    counts = result.counts
    same = count_of(counts["unchanged"], "row")
    if not result:
        return f"No row has changed: both deliveries hold the same {same}."
    words = {sort: "moved to another split" if sort == "moved" else sort for sort in SORTS if counts[sort]}
    first, *others = words
    parts = [
        f"{count_of(counts[first], 'row')} {words[first]}",
        *(f"{counts[s]:,} {words[s]}" for s in others),
    ]
    stay = "is" if counts["unchanged"] == 1 else "are"
    return f"The new delivery has {listed(parts)}. {same} {stay} the same."


def findings_sentence(result: Diff) -> str:
    found = result.findings
    if not (found.new or found.fixed or found.removed):
        same = f"the same {count_of(len(found.kept), 'finding')}" if found.kept else "no findings"
        return f"Both deliveries have {same}."
    return (
        f"{count_of(len(found.new), 'new finding')}, {len(found.fixed):,} fixed, "
        f"{len(found.removed):,} gone with their rows, and {len(found.kept):,} as before."
    )


def decisions_sentence(result: Diff) -> str:
    made, rules = result.decisions, unsaved_rules(result.old, result.new)
    lacking = f" The new one lacks its {count_of(len(rules), 'rule')}." if rules else ""
    if not (total := len(made.carried) + len(made.built_in) + len(made.lapsed)):
        return (
            f"The old delivery has no decisions on rows.{lacking}"
            if rules
            else "The old delivery has no decisions."
        )
    return (
        f"Of the old delivery's {count_of(total, 'decision')}, "
        f"{count_of(len(made.carried), 'carries', 'carry')} over, "
        f"{count_of(len(made.built_in), 'is', 'are')} built in, "
        f"and {count_of(len(made.lapsed), 'no longer applies', 'no longer apply')}.{lacking}"
    )


def diff_json(result: Diff) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "splits": {
            name: {
                "added": [_entry(change.new, "moved_from", change) for change in split.added],
                "removed": [_entry(change.old, "moved_to", change) for change in split.removed],
                "changed": [_entry(change.new, "old", change) for change in split.changed],
                "old_rows": split.old_rows,
                "new_rows": split.new_rows,
            }
            for name, split in result.splits.items()
        },
        "old": str(result.old.path),
        "new": str(result.new.path),
        "by": "id" if result.by_id else "content",
        "counts": result.counts,
        "notes": result.notes,
        "shifts": list(map(asdict, result.shifts)),
        "findings": {
            name: list(map(_finding, getattr(result.findings, name))) for name in ("new", "fixed", "removed")
        },
        "decisions": {
            name: list(map(_outcome, getattr(result.decisions, name)))
            for name in ("carried", "built_in", "lapsed")
        },
    }


def _entry(row: Row | None, key: str, change: Change) -> dict[str, Any]:
    """A row, and under `key` its other self, if it has one."""
    other = change.old if row is change.new else change.new
    return vars(row) | ({} if other is None else {key: vars(other), "columns": change.columns})


def _finding(finding: Finding) -> dict[str, Any]:
    return {key: getattr(finding, key) for key in _FINDING_KEYS}


def _outcome(outcome: Outcome) -> dict[str, Any]:
    made = {key: getattr(outcome.decision, key) for key in ("action", "code", "note", "text")}
    places = {"old": outcome.old, "new": outcome.new}
    where = {name: place and {"file": place[0], "line": place[1]} for name, place in places.items()}
    return made | where | {"reason": outcome.reason}
