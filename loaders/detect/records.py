"""Text whose lines come in records, such as an answer's letter, a question and its choices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from loaders.core.spelling import listed, quote

_LINES, _MOST_LINES = 240, 20
_FEWEST_RECORDS, _FEW_VALUES, _SHORT_VALUE, _SHOWN = 6, 12, 24, 4


def describe_records(sample: Sequence[str]) -> str | None:
    """None unless the lines come in equal blocks, in which one holds a few values and another varies."""
    for records in _cuts([line.strip() for line in sample[:_LINES]]):
        columns = list(zip(*records, strict=True))
        if len(records) < _FEWEST_RECORDS or not any(2 * len(set(each)) > len(records) for each in columns):
            continue
        for at, column in enumerate(columns, 1):
            values = sorted(set(column))
            are_few = 1 < len(values) <= min(_FEW_VALUES, len(records) // 2)
            if not are_few or max(map(len, values)) > _SHORT_VALUE:
                continue
            if all(value.endswith((":", "：")) for value in values):
                continue  # They name who speaks next, as in a play.
            # Short lines may repeat at one place by chance, but then they stand elsewhere too.
            elsewhere = sum(line in values for record in records for line in record) - len(records)
            if 4 * elsewhere < len(records):
                shown = listed(list(map(quote, values)), _SHOWN)
                return f"records of {len(columns)} lines, in which line {at} holds only {shown}"
    return None


def _cuts(lines: Sequence[str]) -> Iterator[Sequence[Sequence[str]]]:
    """The blocks between blank lines if most are equally long, and then every cut into equal blocks."""
    blocks = [list(block) for is_filled, block in groupby(lines, bool) if is_filled]
    for size, count in Counter(map(len, blocks)).most_common(1):
        if size > 1 and count >= 0.8 * len(blocks):
            yield [block for block in blocks if len(block) == size]
    filled = list(filter(None, lines))
    for size in range(2, _MOST_LINES + 1):
        yield [filled[at : at + size] for at in range(0, len(filled) - size + 1, size)]
