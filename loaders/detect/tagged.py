"""Whether each line is a sentence with a tag joined to each token."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from loaders.detect.samples import first_lines, sampled
from loaders.formats.rows import SAMPLE_ROWS
from loaders.formats.tagged import ITEM, Tagged, split_item

_MARKS = "/_|"
_TAG = re.compile(r"[^\W\d][-\w$+*^:\]]{0,30}|\W{1,3}|-[A-Z]+-")
_USUAL_TAG = re.compile(r"[BIESLU]-\S+|[-A-Z]{1,6}[$*]?|\W{1,3}")
_NEARLY_ALL, _FEWEST_ITEMS, _JUDGED_ITEMS, _GLANCE = 0.9, 6, 100, 5


def tagged_table(path: Path, encoding: str | None) -> Tagged | None:
    lines = [line.strip() for line in first_lines(path, encoding)[:SAMPLE_ROWS] if line.strip()]
    for mark in _MARKS:
        is_likely = any(all(mark in item for item in line.split()[:_GLANCE]) for line in lines[:_GLANCE])
        if is_likely and _are_tagged(lines, mark):
            return Tagged(sampled(path), encoding, mark=mark)
    return None


def _are_tagged(lines: Sequence[str], mark: str) -> bool:
    """Not paths, nor columns between TABs, nor tokens with several factors."""
    rows = [[split_item(item, mark) for item in ITEM.findall(line)[:_JUDGED_ITEMS]] for line in lines]
    whole = [row for row, line in zip(rows, lines, strict=True) if "\t" not in line and all(map(all, row))]
    pairs = [pair for row in whole for pair in row]
    # In a short file, one slip is more than a tenth.
    is_broken = len(rows) - len(whole) > max(len(rows) > 3, (1 - _NEARLY_ALL) * len(rows))
    if is_broken or len(pairs) < max(_FEWEST_ITEMS, 2.5 * len(whole)):
        return False
    tokens, tags = zip(*pairs, strict=True)
    if 2 * sum(mark in token for token in tokens) > len(tokens) or len(set(tags)) < 2:
        return False
    enough = _NEARLY_ALL * len(tags)
    if sum(bool(_USUAL_TAG.fullmatch(tag)) for tag in tags) >= enough and not "".join(tokens).isupper():
        return any(map(str.isupper, tags))
    # Tags of any other spelling are known by being few. A reading such as ni3 is no tag.
    are_names = sum(bool(_TAG.fullmatch(tag)) for tag in tags) >= enough
    are_few = 2 * len(set(tags)) <= len(set(tokens)) or (
        5 * len(set(tags)) <= len(tags) and len(set(tags)) < len(set(tokens)) and len(set(tags)) <= 30
    )
    return are_names and are_few and 2 * sum(tag[-1].isdigit() for tag in tags) < len(tags)
