"""Columns that hold a list in each row. Read as one value, they lose where each item ends."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from loaders.detect.cells import are_mostly_sentences, column_type
from loaders.formats.rows import Sample
from loaders.kinds.chat.exchanges import EXCHANGES, exchange_of
from loaders.kinds.chat.turns import as_list

_WRITTEN_LIST = re.compile(r"""\[\s*([{\[]\s*)?["'].*\]""", re.DOTALL)
_JUDGED_ROWS = 20


def joined_columns(
    sample: Sample, names: Sequence[str], gathered: Collection[str], others: Sequence[Sample] = ()
) -> list[str]:
    """Those of `names` whose value would be the items of a list, run together. Tokens and ids stay apart.

    A text may be a list only in the `others`, which are the samples of the other splits.
    """

    def is_joined(name: str) -> bool:
        if name in gathered or column_type(name, sample[name]) != "text":
            return name in gathered
        return any(holds_lists(each.get(name, ())) for each in (sample, *others))

    return list(filter(is_joined, names))


def holds_lists(values: Sequence[Any]) -> bool:
    """Among texts, one that looks like a list may be code. So most must, if they only spell one."""
    written = sum(isinstance(value, str) and bool(_WRITTEN_LIST.fullmatch(value)) for value in values)
    return any(isinstance(value, list) for value in values) or 2 * written > len(values)


def exchange_columns(sample: Sample, gathered: Collection[str]) -> dict[str, list[str]]:
    """Those that list exchanges such as {user, bot}, each with its other keys."""
    keys: dict[str, dict[str, str]] = {}
    for name in (name for name in sample if name in gathered):
        outer, _, key = name.partition(".")
        keys.setdefault(outer, {})[key.lower()] = name
    found = {}
    for outer, own in keys.items():
        if pair := next((pair for pair in EXCHANGES if set(pair) <= own.keys()), None):
            found[outer] = [name for key, name in own.items() if key not in pair]
    return found | {name: [] for name, values in sample.items() if _are_exchanges(name, values)}


def _are_exchanges(name: str, values: Sequence[Any]) -> bool:
    """For pairs of texts, and for lists that are written in a cell. A speaker with a text is no exchange."""
    items: list[Any] = []
    for value in values[:_JUDGED_ROWS]:
        if isinstance(value, list) or (isinstance(value, str) and _WRITTEN_LIST.fullmatch(value)):
            with suppress(ValueError):
                items += as_list(value, name)
    pairs = [pair for item in items if (pair := exchange_of(item)) and len(item) == 2]
    if not pairs or len(pairs) < len(items) or not all(isinstance(said, str) for p in pairs for said in p):
        return False
    return all(are_mostly_sentences(side) for side in zip(*pairs, strict=True))
