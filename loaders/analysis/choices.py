"""What a reviewer can do about some findings of one code, each way with its count."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from loaders.core import Dataset, Finding
from loaders.core.decisions import Action
from loaders.core.finding import Place
from loaders.core.spelling import count_of, listed
from loaders.deciding import Side, is_leak, remedy_for, rows_to_exclude
from loaders.review.rows import RowIndex


class Choice(NamedTuple):
    label: str
    action: Action
    leaks: Side = "earlier"
    possible: bool = True


def choices(dataset: Dataset, matcher: RowIndex, findings: Sequence[Finding]) -> list[Choice]:
    """The usual one comes first."""
    one, found = len(findings) == 1, []
    if mendable := sum(remedy_for(dataset, finding) is not None for finding in findings):
        found.append(
            Choice("Apply the suggestion" if one else f"Apply {_all(mendable, 'suggestion')}", "correct")
        )
    own = rows_to_exclude(matcher, findings, "later")
    if any(map(is_leak, findings)) and (copies := rows_to_exclude(matcher, findings)) != own:
        whose = "its" if one else "all" if len(copies) > 1 else "their"
        count = count_of(len(copies), "copy", "copies").removeprefix("1 ")
        if findings[0].covers:  # They are a speaker's other rows, and no copies.
            whose, count = "their", count_of(len(copies), "row").removeprefix("1 ")
        found.append(Choice(f"Exclude {whose} {count} in {_splits(matcher, copies)}", "exclude"))
        rows = "this row" if one and len(own) <= 1 else _all(len(own), "row")
        found += [Choice(f"Exclude {rows} from {_splits(matcher, own)}", "exclude", "later")] * bool(own)
    else:
        rows = f"these {len(own):,} rows" if len(own) > 1 else "this row"
        label = f"Exclude {rows}" if one else f"Exclude {_all(len(own), 'row')}"
        found.append(Choice(label, "exclude", possible=bool(own)))
    return [*found, Choice("Accept this finding" if one else f"Accept all {len(findings):,}", "accept")]


def _all(count: int, noun: str) -> str:
    return "all " * (count > 1) + count_of(count, noun)


def _splits(matcher: RowIndex, places: Collection[Place]) -> str:
    own = list(places)
    homes = list(map(matcher.split_at, own))
    return listed(list(dict.fromkeys(matcher.cut_splits(own, homes))), 3)
