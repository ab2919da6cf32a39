"""TABs inside one side of line-parallel text. Where they are frequent, they part columns or alternatives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from loaders.core import Question
from loaders.detect.samples import first_lines
from loaders.formats.marked import match_line
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format
from loaders.kinds.translation.options import ALL, SIDES, Options

_JUDGED_PAIRS, _OFFERED = 20, 3
#: In fewer lines than these, or a smaller share, a TAB is a slip and counts as a space.
_SEVERAL, _OFTEN = 3, 0.02
_NEARLY_ALL = 0.9


def ask_about_cells(formats: Sequence[Format], options: Options) -> Iterator[Question]:
    """At most one question for each side."""
    pairs = [form for form in formats if isinstance(form, Parallel)]
    judged = pairs[:: max(1, len(pairs) // _JUDGED_PAIRS)]
    for side in SIDES:
        if getattr(options, f"{side}_cell") is not None:
            continue
        if question := next(filter(None, (_question(pair, side) for pair in judged)), None):
            yield question


def _question(pair: Parallel, side: str) -> Question | None:
    file = pair.column_files.get(side, pair.file)
    lines = first_lines(file.path, pair.encoding)
    if pair.marking:
        lines = [found["text"] if (found := match_line(line, pair.marking)) else "" for line in lines]
    rows = [line.rstrip().split("\t") for line in lines if line.strip()]
    parted = [number for number, line in enumerate(lines, 1) if "\t" in line.strip()]
    if not parted or len(parted) < max(min(_SEVERAL, len(rows)), _OFTEN * len(rows)):
        return None
    text = (
        f"TABs part {len(parted):,} of the first {len(rows):,} lines into cells, such as columns or "
        f"alternative answers. Which cell is the {side}?"
    )
    cells = [{f"{side}_cell": str(at + 1)} for at in _likeliest_cells(rows)]
    whole = {f"{side}_cell": ALL}
    return Question(text, [whole, *cells], "choose-columns", file.name, parted[0], [*cells, whole])


def _likeliest_cells(rows: Sequence[Sequence[str]]) -> list[int]:
    """Of columns, those with the most words. Alternatives vary in number, so only the first is sure to be."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if count < _NEARLY_ALL * len(rows):
        return [0]
    words = [sum(len(row[at].split()) for row in rows if len(row) == width) for at in range(width)]
    # Cells of about equal length keep their order.
    return sorted(range(width), key=lambda at: 2 * words[at] < max(words))[:_OFFERED]
