"""Text whose lines come in records, such as an answer's letter, a question and its choices."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from loaders.core.spelling import listed, quote
from loaders.detect.cells import cell_shape, column_shape, is_unspaced
from loaders.detect.samples import first_lines, sampled
from loaders.formats.line_records import NUMBERED, LineRecords

_LINES, _MOST_LINES = 240, 20
_FEWEST_RECORDS, _FEW_VALUES, _SHORT_VALUE, _SHOWN = 6, 12, 24, 4
_KEYS = ("number", "key", "path")
_HEADING = re.compile(r"[^\W\d]{1,12} ?[:：]")

Columns = Sequence[Sequence[str]]


class Records(NamedTuple):
    #: Completes "It comes in ...".
    description: str
    #: The options that read a record as a row, the likeliest first.
    answers: list[dict[str, str]]


def record_table(path: Path, encoding: str | None, size: int) -> LineRecords:
    lines = [line.strip() for line in first_lines(path, encoding)[: _LINES + 4 * size]]
    table = LineRecords(sampled(path), encoding, lines=size, parted=_are_parted(lines, size))
    firsts = table.sample().get("1", ())
    ids = {found["id"] for line in firsts if (found := NUMBERED.fullmatch(line))}
    return replace(table, numbered=len(ids) > max(1, 0.9 * len(firsts)))


def find_records(sample: Sequence[str]) -> Records | None:
    """None unless the lines come in equal blocks, and a line's place in its block says what it holds."""
    lines = [line.strip() for line in sample[:_LINES]]
    for records in _cuts(lines):
        columns = list(zip(*records, strict=True))
        if len(records) < _FEWEST_RECORDS or not any(2 * len(set(each)) > len(records) for each in columns):
            continue
        labels = [at for at in range(len(columns)) if _holds_classes(at, columns)]
        why: str | None
        if labels:
            shown = listed(list(map(quote, sorted(set(columns[labels[0]])))), _SHOWN)
            why = f"line {labels[0] + 1} holds only {shown}"
        elif (why := _why_unlike(columns)) is None:
            continue
        texts = [at for at, own in enumerate(columns) if at not in labels and column_shape(own) == "text"]
        # Where blank lines do not part the records, reading would count them as cells.
        is_readable = _are_parted(lines, len(columns)) or "" not in lines[: len(records) * len(columns)]
        answers = _answers(columns, texts, labels) if is_readable else []
        return Records(f"records of {len(columns)} lines, in which {why}", answers)
    return None


def _answers(columns: Columns, texts: Sequence[int], labels: Sequence[int]) -> list[dict[str, str]]:
    size, names = {"lines_per_row": str(len(columns))}, [str(at + 1) for at in texts]
    if not names:
        return []
    table = {**size, "columns": ",".join(names)}
    if len(names) == 2 and not labels:
        return [{**size, "source": names[0], "target": names[1]}, table]
    return [*({**table, "label": str(at + 1)} for at in labels), table]


def _holds_classes(at: int, columns: Columns) -> bool:
    values, count = set(columns[at]), len(columns[at])
    if not 1 < len(values) <= min(_FEW_VALUES, count // 2) or max(map(len, values)) > _SHORT_VALUE:
        return False
    if all(value.endswith((":", "：")) for value in values):
        return False  # They name who speaks next, as in a play.
    # Short lines may repeat at one place by chance, but then they stand elsewhere too.
    elsewhere = sum(line in values for column in columns for line in column) - count
    return 4 * elsewhere < count


def _why_unlike(columns: Columns) -> str | None:
    """What sets one line of each record apart from the others, if it is no label."""
    keys = [at for at, own in enumerate(columns) if all(cell_shape(line) in _KEYS for line in own)]
    if keys and any(column_shape(own) == "text" for own in columns):
        return f"line {keys[0] + 1} is a number or an id"
    rules = [at for at, own in enumerate(columns) if len(set(own)) == 1 and not any(map(str.isalnum, own[0]))]
    if len(rules) == 1 and len(columns) > 2:
        return f"line {rules[0] + 1} is always {quote(columns[rules[0]][0])}"
    if len(columns) == 2 and _are_two_scripts(*columns):
        return "the lines take turns between two scripts"
    if not all(_HEADING.match(own[0]) for own in columns):
        return None
    headings = [{found and found[0] for found in map(_HEADING.match, own)} for own in columns]
    if all(len(own) == 1 and None not in own for own in headings) and headings[0] != headings[1]:
        return f"the lines begin with {listed([quote(str(min(own, key=str))) for own in headings], _SHOWN)}"
    return None


def _are_two_scripts(first: Sequence[str], second: Sequence[str]) -> bool:
    if is_unspaced(first) or is_unspaced(second):
        return is_unspaced(first) != is_unspaced(second)
    ours, theirs = (Counter(map(_script_of, lines)).most_common(1)[0] for lines in (first, second))
    return ours[0] != theirs[0] and min(ours[1], theirs[1]) >= 0.9 * len(first)


def _script_of(line: str) -> str:
    """That of its last letter, such as LATIN."""
    return unicodedata.name(next(filter(str.isalpha, reversed(line)), " "), " ").partition(" ")[0]


def _are_parted(lines: Sequence[str], size: int) -> bool:
    """Whether most blocks between blank lines are of that size."""
    sizes = list(map(len, _blocks(lines)))
    return 2 * sizes.count(size) > len(sizes)


def _blocks(lines: Sequence[str]) -> list[list[str]]:
    return [list(block) for is_filled, block in groupby(lines, bool) if is_filled]


def _cuts(lines: Sequence[str]) -> Iterator[Sequence[Sequence[str]]]:
    """The blocks between blank lines if most are equally long, and then every cut into equal blocks."""
    blocks = _blocks(lines)
    for size, count in Counter(map(len, blocks)).most_common(1):
        if size > 1 and count >= 0.8 * len(blocks):
            yield [block for block in blocks if len(block) == size]
    filled = list(filter(None, lines))
    for size in range(2, _MOST_LINES + 1):
        yield [filled[at : at + size] for at in range(0, len(filled) - size + 1, size)]
