"""The account of every row: read = used + rejected + excluded + dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Ledger:
    """Where the rows of one split went. A row is a line or a record of its files.

    `rejected` rows could not be read, and are counted by finding code. `excluded` rows were taken
    out by a review; `rules` says how many of them each of its rules took. `dropped` rows are sound but
    hold no example, or one that the settings leave out, and are counted by reason.
    """

    read: int
    used: int
    rejected: Mapping[str, int] = field(default_factory=dict)
    excluded: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    rules: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.read != self.used + sum(self.rejected.values()) + self.excluded + sum(self.dropped.values()):
            raise ValueError(f"Rows are unaccounted for in {self}.")

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())
        rules = ", ".join(f"{code}: {count:,}" for code, count in self.rules.items())
        excluded = f"{self.excluded:,} excluded" + (f" ({rules})" if rules else "")
        return (
            f"{self.read:,} read = {self.used:,} used + {sum(self.rejected.values()):,} rejected + "
            f"{excluded} + {sum(self.dropped.values()):,} dropped"
        ) + (f" ({reasons})" if reasons else "")

    def __add__(self, other: Ledger) -> Ledger:
        return Ledger(
            self.read + other.read,
            self.used + other.used,
            _plus(self.rejected, other.rejected),
            self.excluded + other.excluded,
            _plus(self.dropped, other.dropped),
            _plus(self.rules, other.rules),
        )

    def __sub__(self, part: Ledger) -> Ledger:
        return Ledger(
            self.read - part.read,
            self.used - part.used,
            _minus(self.rejected, part.rejected),
            self.excluded - part.excluded,
            _minus(self.dropped, part.dropped),
            _minus(self.rules, part.rules),
        )

    def reject(self, count: int, code: str) -> Ledger:
        return replace(self, used=self.used - count, rejected=_plus(self.rejected, {code: count}))

    def exclude(self, count: int, rules: Mapping[str, int] | None = None) -> Ledger:
        ruled = _plus(self.rules, rules or {})
        return replace(self, used=self.used - count, excluded=self.excluded + count, rules=ruled)

    def drop(self, count: int, reason: str) -> Ledger:
        return replace(self, used=self.used - count, dropped=_plus(self.dropped, {reason: count}))


def _plus(counts: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) + Counter(more))


def _minus(counts: Mapping[str, int], part: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) - Counter(part))
