"""Delimiters of several characters, such as `_!_`, `@@@`, `::` and `+++$+++`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from loaders.formats.options import BARS

_RUN = re.compile(r"[-_!@#$%^&*+=|~:;<>/\\]{2,}")
#: Text has these: dashes, stress, subwords, addresses, blanks to fill in, markup and quotation marks.
_OF_TEXT = re.compile(r"-+|!+|_+|\*\*|@@|@-@|//|://|:/|<<|>>|</|/>|><.*|\+\+")
_GLANCE, _JUDGED_LINES, _JUDGED_CHARACTERS, _FEWEST_LINES, _NEARLY_ALL = 5, 200, 5000, 3, 0.9


def long_mark(sample: Sequence[str]) -> str | None:
    """The one that stands equally often on nearly every line, unless a usual delimiter parts those too."""
    lines = [line for line in sample[:_JUDGED_LINES] if line.strip()]
    if len(lines) < _FEWEST_LINES or any(
        2 * sum(m in line for line in lines) >= len(lines) for m in ("\t", BARS)
    ):
        return None
    runs = Counter(run for line in lines[:_GLANCE] for run in _RUN.findall(line[:_JUDGED_CHARACTERS]))
    for mark, count in runs.most_common(3):
        if count < _FEWEST_LINES or _OF_TEXT.fullmatch(mark) or not _parts_evenly(lines, mark):
            continue
        is_in_a_cell = any(_is_usual(lines, usual, mark) for usual in ",;|")
        return None if is_in_a_cell else mark
    return None


def _parts_evenly(lines: Sequence[str], mark: str) -> bool:
    """A mark that begins the lines is a heading's or a comment's."""
    rows = [line.split(mark) for line in lines]
    widths = Counter(len(row) for row in rows if row[0].strip() and any(map(str.strip, row[1:])))
    return max(widths.values(), default=0) >= _NEARLY_ALL * len(lines)


def _is_usual(lines: Sequence[str], usual: str, mark: str) -> bool:
    """Whether the lines are rather CSV. In prose, a space follows a comma."""
    bare = [re.sub(r'"[^"]*"', "", line.replace(mark, "")) for line in lines]
    counts = Counter(line.count(usual) for line in bare if usual in line)
    is_spaced = 2 * sum(line.count(f"{usual} ") for line in bare) > sum(line.count(usual) for line in bare)
    return not is_spaced and max(counts.values(), default=0) >= _NEARLY_ALL * len(lines)
