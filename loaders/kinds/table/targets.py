"""Advice for a table that gives the model inputs, and nothing to predict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from loaders.core import DataError, Dataset
from loaders.core.languages import language_names, language_words, side_of, words_of
from loaders.core.phrases import option
from loaders.core.spelling import listed, visible
from loaders.formats.columns import PLAIN_NUMBER
from loaders.formats.rows import Table
from loaders.kinds.source import Source

_TARGETS = re.compile(
    r"(answer|target|tgt|output|response|completion|solution|summary|highlight|reference|translation"
    r"|label|tag|[ux]pos)s?"
)
_SCORES = re.compile(r"(score|rating|similarity|relatedness|grade|star)s?")
_NO_JUDGMENTS = re.compile(
    r"ids?|idx|index|key|no|num|number|count|len|length|size|tokens|words|year|month|day|date|time|timestamp"
    r"|created|updated|page|line|turn|position|start|end|offset|version|fold|split|unnamed|meta|metadata"
)
_ORIGINS = re.compile(
    r"source|origin|author|speaker|user|annotator|dataset|set|subset|licen[cs]e|url|file|name"
)
_LONGEST_CLASS = 40


def label_advice(dataset: Dataset) -> str:
    """Names the columns of numbers or of classes that could be set as the label."""
    if not isinstance(dataset.source, Source):
        return ""
    spec = dataset.source.spec
    choice, options = spec.choices, spec.options
    if choice.label or choice.length or options.label or options.pair or "ids" in choice.fields.values():
        return ""
    unread = [name for name, role in spec.columns.items() if role == "meta" and _could_name_judgment(name)]
    table = next(iter(spec.formats), None)
    if not unread or _has_target(list(choice.fields)) or not isinstance(table, Table):
        return ""
    try:
        sample = replace(table, select=None).sample()
    except (DataError, OSError):
        return ""  # The file has changed since it was read.
    found = [name for name in unread if _are_judgments(sample.get(name, ()))]
    found = [name for name in found if _SCORES.fullmatch(words_of(name)[-1])] or found
    if not (found := found or [name for name in unread if _are_classes(name, sample.get(name, ()))]):
        return ""
    others = f" It could also be {listed(found[1:])}." if found[1:] else ""
    name = visible(found[0])
    return (
        f"The model gets no label. To have it predict {name}, set "
        + option("label", f'"{name}"')
        + f".{others}"
    )


def _has_target(fields: Sequence[str]) -> bool:
    """One of several fields may be named as the target, or for its language."""
    is_named = any(_TARGETS.fullmatch(word) for name in fields for word in words_of(name))
    are_sides = all(side_of(name) in language_words() or side_of(name) in language_names() for name in fields)
    return len(fields) > 1 and (is_named or are_sides)


def _could_name_judgment(name: str) -> bool:
    words = words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))
    return (
        bool(words)
        and "." not in name
        and not name.isdigit()
        and not any(map(_NO_JUDGMENTS.fullmatch, words))
    )


def _are_classes(name: str, values: Sequence[Any]) -> bool:
    """Short names that vary and recur, and that do not say where a row comes from."""
    names = {value for value in values if isinstance(value, str) and 0 < len(value) <= _LONGEST_CLASS}
    is_filled = all(isinstance(value, str) and value in names for value in values)
    return (
        is_filled and 1 < len(names) <= len(values) / 2 and not any(map(_ORIGINS.fullmatch, words_of(name)))
    )


def _are_judgments(values: Sequence[Any]) -> bool:
    """Numbers that vary. Whole ones that never repeat are ids."""
    cells = [str(value).strip() for value in values if value not in (None, "")]
    if len(set(cells)) < 2 or not all(re.fullmatch(PLAIN_NUMBER, cell) for cell in cells):
        return False
    return len(set(cells)) < len(cells) or not all(map(str.isdigit, cells))
