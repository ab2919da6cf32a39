"""The first pairs of a shifted stretch, as they stand and as they would match."""

from __future__ import annotations

from typing import NamedTuple

from loaders.analysis.examples import readable
from loaders.core import Dataset, Finding
from loaders.core.spelling import visible
from loaders.kinds.pairs import sides_of
from loaders.review.rows import RowIndex

_SHOWN, _CHARACTERS = 4, 100


class ShiftedPair(NamedTuple):
    line: int
    source: str
    #: The target on the same line.
    target: str
    #: The target that would match, and its line.
    match: str
    match_line: int


def shifted_pairs(dataset: Dataset, matcher: RowIndex, finding: Finding) -> list[ShiftedPair]:
    """Empty for any other finding. Sources whose translation is missing are passed over."""
    if finding.shift is None or (found := matcher.row(matcher.place(finding))) is None:
        return []
    corpus, shift, (source, target) = dataset.rows[found[0]], finding.shift, sides_of(dataset)
    first = found[1] + max(0, -shift)
    count = min(_SHOWN, max(1, len(finding.covers or ()) - abs(shift)))

    def text(row: int, side: str) -> str:
        whole = readable(corpus, row, side)
        return visible(whole[:_CHARACTERS]) + ("…" if len(whole) > _CHARACTERS else "")

    return [
        ShiftedPair(
            corpus.place(row)[1],
            text(row, source),
            text(row, target),
            text(row + shift, target),
            corpus.place(row + shift)[1],
        )
        for row in range(first, min(first + count, len(corpus) - max(0, shift)))
    ]
