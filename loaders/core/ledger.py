"""The account of every row: read = used + rejected + excluded + dropped; and that of their tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property


@dataclass(frozen=True)
class TokenLedger:
    """Where the tokens of one split's sound rows went: read + added = used + excluded + dropped + truncated.

    Tokens are `added` by options: a prefix, or a row that is given whole and in clauses too.
    """

    read: int = 0
    used: int = 0
    excluded: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    truncated: int = 0
    added: int = 0

    def __post_init__(self) -> None:
        if self.read + self.added != self.used + self.excluded + sum(self.dropped.values()) + self.truncated:
            raise ValueError(f"Tokens are unaccounted for in {self}.")

    def __str__(self) -> str:
        added = f" + {self.added:,} added" if self.added else ""
        return (
            f"{self.read:,} read{added} = {self.used:,} used + {self.excluded:,} excluded + "
            f"{sum(self.dropped.values()):,} dropped{_reasons(self.dropped)} + {self.truncated:,} truncated"
        )

    def __add__(self, other: TokenLedger) -> TokenLedger:
        return TokenLedger(
            self.read + other.read,
            self.used + other.used,
            self.excluded + other.excluded,
            _plus(self.dropped, other.dropped),
            self.truncated + other.truncated,
            self.added + other.added,
        )

    def __sub__(self, part: TokenLedger) -> TokenLedger:
        dropped = _minus(self.dropped, part.dropped)
        return replace(self, read=self.read - part.read, used=self.used - part.used, dropped=dropped)

    def with_read(self, count: int) -> TokenLedger:
        """With `count` further tokens read and used."""
        return replace(self, read=self.read + count, used=self.used + count)

    def add(self, count: int) -> TokenLedger:
        return replace(self, used=self.used + count, added=self.added + count)

    def exclude(self, count: int) -> TokenLedger:
        return replace(self, used=self.used - count, excluded=self.excluded + count)

    def drop(self, count: int, reason: str) -> TokenLedger:
        return replace(self, used=self.used - count, dropped=_plus(self.dropped, {reason: count}))

    def truncate(self, count: int) -> TokenLedger:
        return replace(self, used=self.used - count, truncated=self.truncated + count)


@dataclass(frozen=True)
class Ledger:
    """Where the rows of one split went. A row is a line or a record of its files.

    `rejected` rows could not be read, and are counted by finding code. `excluded` rows were taken out by a
    review. `dropped` rows are sound, but hold no example or one that the settings leave out, by reason.
    """

    read: int
    used: int
    rejected: Mapping[str, int] = field(default_factory=dict)
    excluded: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.read != self.used + sum(self.rejected.values()) + self.excluded + sum(self.dropped.values()):
            raise ValueError(f"Rows are unaccounted for in {self}.")

    @cached_property
    def rules(self) -> Mapping[str, int]:
        """How many of the `excluded` rows each of the review's rules took, by its code."""
        return {}

    @cached_property
    def tokens(self) -> TokenLedger:
        """It is no field: ledgers are compared, printed and made into dicts by their rows."""
        return TokenLedger()

    def with_tokens(self, tokens: TokenLedger) -> Ledger:
        ledger = copy(self)
        object.__setattr__(ledger, "tokens", tokens)
        return ledger

    def __str__(self) -> str:
        return (
            f"{self.read:,} read = {self.used:,} used + {sum(self.rejected.values()):,} rejected + "
            f"{self.excluded:,} excluded{_reasons(self.rules)} + "
            f"{sum(self.dropped.values()):,} dropped{_reasons(self.dropped)}"
        )

    def __add__(self, other: Ledger) -> Ledger:
        rows = Ledger(
            self.read + other.read,
            self.used + other.used,
            _plus(self.rejected, other.rejected),
            self.excluded + other.excluded,
            _plus(self.dropped, other.dropped),
        ).exclude(0, _plus(self.rules, other.rules))
        return rows.with_tokens(self.tokens + other.tokens)

    def __sub__(self, part: Ledger) -> Ledger:
        return replace(
            self,
            read=self.read - part.read,
            used=self.used - part.used,
            rejected=_minus(self.rejected, part.rejected),
            dropped=_minus(self.dropped, part.dropped),
        ).with_tokens(self.tokens - part.tokens)

    def reject(self, count: int, code: str) -> Ledger:
        rows = replace(self, used=self.used - count, rejected=_plus(self.rejected, {code: count}))
        return rows.with_tokens(self.tokens)

    def exclude(self, count: int, rules: Mapping[str, int] | None = None) -> Ledger:
        counts = self.read, self.used - count, self.rejected, self.excluded + count, self.dropped
        ruled = _plus(self.rules, rules or {})
        return (_WithRules(*counts, ruled) if ruled else Ledger(*counts)).with_tokens(self.tokens)

    def drop(self, count: int, reason: str) -> Ledger:
        rows = replace(self, used=self.used - count, dropped=_plus(self.dropped, {reason: count}))
        return rows.with_tokens(self.tokens)


@dataclass(frozen=True)
class _WithRules(Ledger):
    """Only a ledger that counts rules has that key in JSON."""

    rules: Mapping[str, int] = field(default_factory=dict)


def _reasons(counts: Mapping[str, int]) -> str:
    return (
        " (" + ", ".join(f"{reason}: {count:,}" for reason, count in counts.items()) + ")" if counts else ""
    )


def _plus(counts: Mapping[str, int], more: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) + Counter(more))


def _minus(counts: Mapping[str, int], part: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts) - Counter(part))
