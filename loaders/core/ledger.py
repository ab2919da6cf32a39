"""The account of every row: read = used + rejected + excluded + dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Ledger:
    """Where the rows of one split went. A row is a line or a record of its files.

    `rejected` rows could not be read, and are counted by finding code. `excluded` rows were taken
    out by a review. `dropped` rows are sound but left out by a rule, and are counted by reason.
    """

    read: int
    used: int
    rejected: Mapping[str, int] = field(default_factory=dict)
    excluded: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.read != self.used + sum(self.rejected.values()) + self.excluded + sum(self.dropped.values()):
            raise ValueError(f"Rows are unaccounted for in {self}.")

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())
        return (
            f"{self.read:,} read = {self.used:,} used + {sum(self.rejected.values()):,} rejected + "
            f"{self.excluded:,} excluded + {sum(self.dropped.values()):,} dropped"
        ) + (f" ({reasons})" if reasons else "")

    def __add__(self, other: Ledger) -> Ledger:
        return Ledger(
            self.read + other.read,
            self.used + other.used,
            _plus(self.rejected, other.rejected),
            self.excluded + other.excluded,
            _plus(self.dropped, other.dropped),
        )

    def reject(self, count: int, code: str) -> Ledger:
        return replace(self, used=self.used - count, rejected=_plus(self.rejected, {code: count}))

    def exclude(self, count: int) -> Ledger:
        return replace(self, used=self.used - count, excluded=self.excluded + count)

    def drop(self, count: int, reason: str) -> Ledger:
        return replace(self, used=self.used - count, dropped=_plus(self.dropped, {reason: count}))


def _plus(counts: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) + Counter(more))
