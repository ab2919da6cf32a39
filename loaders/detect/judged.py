"""Whether a table's answers were judged, and which columns say so."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from loaders.detect.cells import column_type
from loaders.detect.columns import as_cell, common
from loaders.formats.rows import Sample
from loaders.formats.written import is_json, written_texts
from loaders.kinds.chat.judged import (
    PROMPTS,
    TRUTHS,
    VERDICTS,
    WORDS,
    Judged,
    is_ranked,
    side_columns,
    written_turns,
)
from loaders.kinds.chat.turns import LISTS, SETTINGS, chat_columns, pair_of


def judged_of(found: Sample, named: bool, untyped: bool) -> Judged | None:
    """`named` says that the user calls it a chat or preference data, so that looser names count too.

    An `untyped` file, such as CSV, can hold a list only as text.
    """
    sample = {name.strip().lower(): values for name, values in found.items()}
    tops = list(dict.fromkeys(name.partition(".")[0] for name in sample))
    if not named and "input_ids" in tops:
        return None
    usual = {name.strip().lower().partition(".")[0] for name in common(found)}
    sides, has_prompt = side_columns(tops), not usual.isdisjoint(PROMPTS)
    if not usual.isdisjoint(sides) and all(_holds_answers(sample, name, has_prompt) for name in sides):
        return Judged((*_prompt_columns(sample, tops, sides), *SETTINGS), sides)
    if "instruction" in tops and are_ranked(sample.get("output", ()), named and untyped):
        return Judged((*_prompt_columns(sample, tops, ()), *SETTINGS), ("output",))
    verdict = next((name for name in VERDICTS if is_verdict(sample.get(name, ()))), None)
    if verdict and (pair_of(usual, named) or not usual.isdisjoint(LISTS)):
        return Judged(tuple(dict.fromkeys((*chat_columns(tops), *SETTINGS))), verdict=verdict)
    return None


def merged(found: Iterable[Judged | None]) -> Judged | None:
    """The first, with the columns of those files that name their prompt in another way."""
    if not (each := list(filter(None, found))):
        return None
    alike = (own for own in each if (own.sides, own.verdict) == (each[0].sides, each[0].verdict))
    return replace(each[0], columns=tuple(dict.fromkeys(name for own in alike for name in own.columns)))


def are_ranked(values: Sequence[Any], json_too: bool) -> bool:
    """Whether most list two answers. A text in JSON may be one answer, but pandas wrote one in Python."""
    ranked = [value for value in values if is_ranked(value)]
    if 2 * len(ranked) <= len(values):
        return False
    return json_too or not all(isinstance(value, str) and is_json(value) for value in ranked)


def are_listed(values: Sequence[Any]) -> bool:
    """Whether most are cells that spell a list of texts."""
    return _mostly([isinstance(value, str) and bool(written_texts(value)) for value in values])


def is_verdict(values: Sequence[Any]) -> bool:
    """A few damaged cells do not hide true and false. But 0 and 1 beside many other numbers are classes."""
    cells = _filled(values)
    numbered = sum(cell in TRUTHS or cell in ("-1", "-1.0") for cell in cells)
    return _mostly([cell in WORDS for cell in cells]) or 0 < 0.9 * len(cells) <= numbered


def is_numbered(values: Sequence[Any]) -> bool:
    return set(_filled(values)).isdisjoint(WORDS)


def _filled(values: Sequence[Any]) -> list[str]:
    return [str(value).strip().lower() for value in values if value not in (None, "")]


def _mostly(truths: Sequence[bool]) -> bool:
    return 2 * sum(truths) > len(truths)


def _holds_answers(sample: Sample, name: str, has_prompt: bool) -> bool:
    """Turns or text, and not flags. Numbers are counts, unless there is a prompt for them to answer."""
    if any(f"{name}.{key}" in sample for key in ("role", "from")):
        return True
    values = [value for value in sample.get(name, ()) if value not in (None, "")]
    if not _mostly([type(value) in (str, int, float) for value in values]) or is_verdict(values):
        return False
    return has_prompt or column_type(name, values) == "text"


def _prompt_columns(sample: Sample, tops: Sequence[str], sides: Sequence[str]) -> list[str]:
    """None if both sides hold the prompt."""
    given = [name for name in PROMPTS if name in tops]
    if not given or (sides and all(is_repeated(sample, given[0], side) for side in sides)):
        return []
    more = ("input", "context", "history") if given[0] == "instruction" else ("history",)
    return [given[0], *(name for name in more if name in tops and given[0] not in LISTS)]


def is_repeated(found: Sample, name: str, side: str) -> bool:
    """Whether `side` is a whole conversation, and the column `name` only repeats part of it."""
    sample = {own.strip().lower(): values for own, values in found.items()}
    roles = [as_cell(each) for each in _values(sample, side, ("role", "from"))]
    if not _mostly(["user" in each or "human" in each for each in roles]):
        return False
    parts, wholes = (_texts(sample, each.strip().lower()) for each in (name, side))
    inside = sum(part in whole for part, whole in zip(parts, wholes, strict=False))
    return len(parts) == len(wholes) and 10 * inside >= 9 * len(parts)


def _texts(sample: Sample, name: str) -> list[str]:
    values = _values(sample, name, ("content", "value")) or sample.get(name, ())
    return [" ".join(as_cell(value).split()) for value in values]


def _values(sample: Sample, name: str, keys: Sequence[str]) -> Sequence[Any]:
    """What each row's turns hold under one of the keys, also where a cell spells them out."""
    if nested := next((sample[f"{name}.{key}"] for key in keys if f"{name}.{key}" in sample), None):
        return nested
    cells = list(map(written_turns, sample.get(name, ())))
    if not _mostly([isinstance(cell, list) for cell in cells]):
        return ()
    lists = (cell if isinstance(cell, list) else [] for cell in cells)
    return [[t[key] for t in turns if isinstance(t, dict) for key in keys if key in t] for turns in lists]
