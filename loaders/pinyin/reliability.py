"""How likely a doubted reading is wrong, given how often this corpus slips.

The judge errs too. Where it disagrees with a corpus that is nearly always right, the fault is mostly its
own. So Bayes' rule weighs the judge's rate of error against the corpus's, which is estimated for each
character and reading. A slip of habit gives a character its first reading, as a converter without context
does. It is far commoner than any other, since whoever writes a rarer reading has usually chosen it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loaders.core.arrays import Array
from loaders.pinyin.alignment import Cell
from loaders.pinyin.judge import usual
from loaders.pinyin.readings import readings

#: A doubt with less confidence is not raised. It is low, because a missed slip costs more than a glance.
LEAST_CONFIDENCE = 0.05

# The judge's log odds for a written reading, and how often that reading is right all the same.
_LOG_ODDS = (-24.0, -14.0, -5.5, -4.0, -2.2, -0.6)
_RIGHT_ANYWAY = (0.0005, 0.005, 0.02, 0.15, 0.4, 0.6)
# Above these odds the judge is wrong about as often as right. It is heard only where habit is the rule.
_CLOSE_CALL, _MOSTLY = 0.1, 0.8
# A character counts as if it had already shown this many slips at the corpus's rate.
_PRIOR_SLIPS = 0.5
# A character that is always right spares the judge's errors too, so no record takes it below this rate.
_BEST_RATE = 0.02
_ROUNDS = 30


class Doubt(NamedTuple):
    """`odds` is the judge's probability for the reading given: 0 if it did not weigh that one."""

    character: str
    given: str
    expected: str
    odds: float


class _Sort(NamedTuple):
    """A sort of slip: its rate before any evidence, its least rate, and the most that one cell counts."""

    prior: float
    least: float
    most: float


# Habit is capped, or one common character would speak for all.
_HABIT, _OTHER = _Sort(0.5, _BEST_RATE, 10), _Sort(0.05, 0.0001, np.inf)


@dataclass(frozen=True)
class Reliability:
    """What one corpus has shown. A cell here is a character with a reading that it should have."""

    #: How often each cell is written.
    written: Mapping[Cell, int]
    #: For each sort of slip, the corpus's rate, and the expected number of slips from each cell.
    rates: Mapping[_Sort, float]
    slips: Mapping[_Sort, Mapping[Cell, float]]

    @classmethod
    def of(cls, doubts: Sequence[Doubt], written: Mapping[Cell, int]) -> Reliability:
        """From all the doubts on a corpus's distinct rows, and their count of each cell."""
        ways = Counter(character for character, _ in written)
        # Only a character that is read in several ways shows that habit was resisted.
        resisted = [cell for cell in written if ways[cell[0]] > 1 and not _is_first(*cell)]
        open_cells = [cell for cell in written if len(readings(cell[0])) > 1]
        rates, slips = {}, {}
        for sort, cells in ((_HABIT, resisted), (_OTHER, open_cells)):
            own = [doubt for doubt in doubts if _sort_of(doubt) is sort]
            rates[sort], slips[sort] = _fit(sort, own, {cell: written[cell] for cell in cells})
        return cls(written, rates, slips)

    def confidence(self, doubts: Sequence[Doubt]) -> list[float]:
        """For each doubt the chance that the reading is wrong, or 0 if the judge is not heard."""
        return list(map(self._confidence, doubts, _evidence(doubts).tolist()))

    def _confidence(self, doubt: Doubt, evidence: float) -> float:
        sort, cell = _sort_of(doubt), (doubt.character, doubt.expected)
        rate = self.rates[sort]
        if doubt.odds > _CLOSE_CALL and rate < _MOSTLY:
            return 0.0
        # A doubt is no evidence for itself.
        others = max(0.0, self.slips[sort].get(cell, 0.0) - _chance(rate * evidence))
        own_rate = (others + _PRIOR_SLIPS) / (others + self.written.get(cell, 0) + _PRIOR_SLIPS / rate)
        return _chance(max(own_rate, min(rate, _BEST_RATE)) * evidence)


def _fit(sort: _Sort, doubts: Sequence[Doubt], right: Mapping[Cell, int]) -> tuple[float, dict[Cell, float]]:
    """The corpus's rate by expectation-maximisation, and each cell's slips at that rate."""
    doubted = [(doubt.character, doubt.expected) for doubt in doubts]
    cells = {cell: at for at, cell in enumerate(dict.fromkeys([*right, *doubted]))}
    groups = np.array([cells[cell] for cell in doubted], np.int64)
    counts, evidence = np.array([right.get(cell, 0) for cell in cells]), _evidence(doubts)

    def slips_at(rate: float) -> Array:
        return np.bincount(groups, rate * evidence / (rate * evidence + 1), len(cells))

    rate = sort.prior
    for _ in range(_ROUNDS):
        slips = slips_at(rate)
        weights = 1 / np.maximum(1, (slips + counts) / sort.most)
        rate = max(sort.least, float((weights @ slips + 1) / (weights @ (slips + counts) + 1 / sort.prior)))
    return rate, dict(zip(cells, slips_at(rate).tolist(), strict=True))


def _evidence(doubts: Sequence[Doubt]) -> Array:
    """The odds that the judge is right. A reading that it did not weigh is rare, but may be meant."""
    odds = np.array([doubt.odds or 0.002 for doubt in doubts])
    right_anyway = np.exp(np.interp(np.log(odds / (1 - odds)), _LOG_ODDS, np.log(_RIGHT_ANYWAY)))
    return np.asarray((1 - right_anyway) / right_anyway)


def _chance(odds: float) -> float:
    return odds / (odds + 1)


def _sort_of(doubt: Doubt) -> _Sort:
    """A lost ü is a habit too."""
    lost = doubt.given == doubt.expected.replace("v", "u")
    return _HABIT if lost or _is_first(doubt.character, doubt.given) else _OTHER


def _is_first(character: str, reading: str) -> bool:
    return reading in (*readings(character)[:1], usual(character))
