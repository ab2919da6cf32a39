"""Whether the same marks in capitals begin the cells of each line."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from loaders.detect.file_roles import file_role
from loaders.detect.samples import first_lines, sampled
from loaders.formats.captioned import CAPTION, Captioned
from loaders.formats.rows import SAMPLE_ROWS

_FEWEST_LINES, _NEARLY_ALL = 3, 0.9


def captioned_table(path: Path, encoding: str | None) -> Captioned | None:
    """Not where TABs part the cells, nor where a mark comes twice, as a speaker's does."""
    lines = [line.strip() for line in first_lines(path, encoding)[:SAMPLE_ROWS] if line.strip()]
    marked = [line for line in lines if CAPTION.match(line) and "\t" not in line]
    if len(marked) < max(_FEWEST_LINES, _NEARLY_ALL * len(lines)) or file_role(path) != "text":
        return None
    names = Counter(tuple(CAPTION.findall(line)) for line in marked).most_common(1)[0][0]
    if len(set(names)) < max(2, len(names)):
        return None
    table = Captioned(sampled(path), encoding, names=names)
    rows = list(filter(None, map(table.cells, marked)))
    # If a further mark is frequent, some lines have a further column.
    further = sum(len(CAPTION.findall(line)) > len(names) for line in marked)
    return table if len(rows) - further >= _NEARLY_ALL * len(lines) else None
