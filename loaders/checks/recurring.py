"""Short lines that give running text its structure, as the speakers' names do in a play."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from loaders.checks.copies import Copies
from loaders.checks.texts import has_text
from loaders.core import Corpus, Finding
from loaders.core.arrays import BoolArray
from loaders.core.spelling import quote

# They are a structure if lines with this many copies make up a good part of the text, but not most of it.
_COPIES, _LEAST_ROWS, _LEAST_SHARE, _MOST_SHARE = 5, 50, 0.1, 2 / 3
# They must be short, and by this factor shorter than the other lines.
_BYTES, _WORDS, _SHORTER = 30, 3, 1.5


def recurring_lines(same: Copies, contents: Sequence[Corpus]) -> tuple[BoolArray, list[Finding]]:
    """Which rows are such lines, and the one remark on them. `contents` hold the text of `same.corpora`."""
    copies = np.bincount(same.origins, minlength=len(same.origins))
    none, least = np.zeros(len(copies), bool), max(_LEAST_ROWS, _LEAST_SHARE * len(copies))
    (name, field), *others = contents[0].fields.items()
    if others or not has_text(field) or copies[copies >= _COPIES].sum() < least:
        return none, []

    def text(number: int) -> str:
        return contents[int(same.splits[number])].text(same.row(number)[1], name)

    short = np.array([n for n in np.flatnonzero(copies > 1).tolist() if _is_short(text(n))], np.int64)
    frequent = short[copies[short] >= _COPIES]
    if not least <= copies[frequent].sum() <= _MOST_SHARE * len(copies):
        return none, []
    lines, lengths = np.isin(same.origins, short), np.concatenate([c.lengths(name) for c in contents])
    if lines.all() or _SHORTER * lengths[lines].mean() > lengths[~lines].mean():
        return none, []
    top = int(short[copies[short].argmax()])
    message = (
        f"{copies[short].sum():,} rows are copies of {len(short):,} short lines, such as {quote(text(top))} "
        f"({copies[top]:,} times). They look like speakers or headings, and are not counted as duplicates."
    )
    corpus, row = same.row(top)
    return lines, [Finding("recurring-lines", "warning", message, corpus.split, corpus.place(row)[0])]


def _is_short(text: str) -> bool:
    is_label = text.isupper() or text.rstrip().endswith(":")
    return len(text.encode()) <= _BYTES and (is_label or len(text.split()) <= _WORDS)
