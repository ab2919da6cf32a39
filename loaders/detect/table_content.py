"""Which columns of a table hold its examples, by their names and values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from loaders.core.languages import words_of
from loaders.detect.cells import cell_shape, column_shape, column_type, is_sentence, is_word_list
from loaders.detect.columns import (
    BOOKKEEPING,
    as_cell,
    could_be_data,
    is_answer,
    numbered_choices,
)
from loaders.detect.question_tasks import PASSAGES
from loaders.formats.columns import tokens_of
from loaders.formats.rows import ColumnType, Sample
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import Options

_WORDS = re.compile(r".*(tokens|words)", re.IGNORECASE)
_TOKEN_IDS = re.compile(
    r"(.*[._])?((input|token|target|source|src|tgt|output|text|piece|word)s?_?ids|tokens|inputs?|targets?)|ids",
    re.IGNORECASE,
)
_STEP_LABELS = re.compile(r".*(labels?|tags?)(_ids)?", re.IGNORECASE)
_OPTIONAL = ("input", "context", "system", "title")
_QUESTIONS = frozenset(["question", "query", "instruction", "prompt"])
_SOURCES = frozenset(["source", "src", "original", "input", "article", "document", "dialogue", "complex"])
_TARGETS = frozenset(
    ["target", "tgt", "reference", "output", "summary", "highlights", "simple", "simplification", "sql"]
)
#: Beside a third text, these make a triplet for contrastive training.
_CONTRASTS = (("positive", "negative"), ("pos", "neg"))
_NUMBERED = re.compile(r"(.+?)([-_ ]?[0-9]|[-_ ][a-eA-E])")
_OFTEN = 0.3


def types_of(sample: Sample) -> dict[str, ColumnType]:
    return {name: column_type(name, values) for name, values in sample.items()}


def hashed_columns(sample: Sample, options: Options, choice: Choice) -> list[str]:
    """Those that tell the rows of Parquet and Arrow apart, beside the fields.

    Reviews store the hashes, so this must not change with the roles that columns get.
    """
    if options.columns or choice.length or "ids" in choice.fields.values():
        return list(options.columns or ())
    texts = [
        name
        for name, kind in types_of(sample).items()
        if (kind in ("text", "tokens") or (kind == "other" and _mostly(sample[name], _is_string)))
        and not BOOKKEEPING.fullmatch(name)
        and not _mostly(sample[name], _is_path)
        and (_WORDS.fullmatch(name) or not _mostly(sample[name], _is_list))
    ]
    filled = [name for name in texts if not _mostly(sample[name], lambda value: not value, _OFTEN)]
    return next((each for each in (texts, filled) if len(each) <= 2), [])


def content_columns(sample: Sample, types: Mapping[str, ColumnType]) -> tuple[str, ...]:
    """The columns that hold the examples. Token ids stand for the text that they were made from."""
    types = {name: kind for name, kind in types.items() if name in sample and not BOOKKEEPING.fullmatch(name)}
    ids = [name for name, kind in types.items() if kind == "ids"]
    if any(map(_TOKEN_IDS.fullmatch, ids)):
        return tuple(name for name in ids if _TOKEN_IDS.fullmatch(name) or _STEP_LABELS.fullmatch(name))
    texts = [name for name in types if name not in ids and not _mostly(sample[name], _is_path)]
    # A lone column is the text whatever it is called. Dates are none, even beside an empty column.
    words = [
        name for name in texts if column_shape(list(map(as_cell, sample[name]))) in ("text", "tag", "empty")
    ]
    texts = [name for name in texts if could_be_data(name, sample[name])] or (
        words if len(types) > 1 else texts
    )
    # Beside a text, a list of strings is read only if its name says tokens.
    texts = [name for name in texts if _WORDS.fullmatch(name) or not _mostly(sample[name], _is_list)] or texts
    tags = [name for name in types if _STEP_LABELS.fullmatch(name) and _follows(sample, name, texts)]
    content = [name for name in types if name in (*texts, *tags)]
    filled = [name for name in content if not _mostly(sample[name], lambda value: not value, _OFTEN)]
    return tuple(filled if len(content) > 2 and 1 <= len(filled) <= 2 else content)


def belong_together(chosen: Sequence[str], sample: Sample, label: LabelColumn | None) -> bool:
    """Whether only all make a task: a question with its choices, tokens with tags, or texts to compare."""
    if choices := numbered_choices(sample):
        # A question may be a mere tag, such as cause or effect, and still be needed.
        needed = {*choices, *(name for name in sample if name.lower() == "question")}
        return label is not None and needed <= set(chosen) and len(chosen) - len(choices) in (1, 2)
    if len(chosen) == 3 and any(set(pair) < set(map(str.lower, chosen)) for pair in _CONTRASTS):
        return True
    if label and _numbered_series(chosen):
        return len(compared_texts(chosen)) == len(chosen)
    tags = [name for name in chosen if _STEP_LABELS.fullmatch(name) and _follows(sample, name, chosen)]
    is_asked = len(chosen) == 3 and len(tags) == 1 and not _QUESTIONS.isdisjoint(map(str.lower, chosen))
    return is_asked or 0 < len(tags) == len(chosen) - 1


def compared_texts(names: Sequence[str]) -> list[str]:
    """Numbered texts with what they respond to, if there are any."""
    series, inputs = _numbered_series(names), {*_QUESTIONS, *PASSAGES, "input"}
    return [name for name in names if name in series or name.lower() in inputs] if series else []


def _numbered_series(names: Sequence[str]) -> list[str]:
    """Texts that are compared, such as output_1 and output_2."""
    stems = Counter(found[1] for name in names if (found := _NUMBERED.fullmatch(name)))
    return [name for name in names if (found := _NUMBERED.fullmatch(name)) and stems[found[1]] > 1]


def likeliest_pair(names: Sequence[str]) -> list[str]:
    """A text and what is made of it, where their names say so and no other column asks for something."""
    words = {name: set(words_of(name)) for name in names}
    sources = [name for name in names if words[name] & _SOURCES]
    targets = [name for name in names if words[name] & _TARGETS and name not in sources]
    is_asked = any(own & _QUESTIONS for own in words.values())
    if len(plain := [name for name in (*sources, *targets) if len(words[name]) == 1]) == 2:
        sources, targets = ([name for name in side if name in plain] for side in (sources, targets))
    sources = sources or [name for name in names if name.lower() == "text"]
    return [*sources, *targets] if len(sources) == len(targets) == 1 and not is_asked else []


def lacking_source(chosen: Sequence[str], sample: Sample) -> list[str]:
    """Beside a lone target, a column of sentences that is called source is its input, and no credit."""
    pair = likeliest_pair(list(sample))
    if list(chosen) != pair[1:] or not pair:
        return []
    return pair[:1] if _mostly([as_cell(value) for value in sample[pair[0]]], is_sentence) else []


def is_target(name: str) -> bool:
    singulars = {re.sub("ies$", "y", word).removesuffix("s") for word in words_of(name)}
    return is_answer(name) or not singulars.isdisjoint({*_TARGETS, "correction", "paraphrase"})


def _follows(sample: Sample, name: str, texts: Sequence[str]) -> bool:
    """Whether a column has an item for each token of one of the `texts`."""

    def counts(column: str) -> list[int]:
        cells = (v if isinstance(v, list) else tokens_of(as_cell(v)) for v in sample[column])
        return list(map(len, cells))

    tokens = (text for text in texts if text != name and column_type(text, sample[text]) == "tokens")
    return any(
        _mostly(list(zip(counts(name), counts(t), strict=False)), lambda p: p[0] == p[1]) for t in tokens
    )


def optional_fields(sample: Sample, fields: Mapping[str, ColumnType]) -> tuple[str, ...]:
    """The fields that may be empty, beside one that may not.

    They are keys in a list of objects that is sometimes empty, or texts that are often empty or are so named.
    """
    rows = max(map(len, sample.values()))
    listed_keys = {key for name in sample if [] in sample[name] for key in keys_of(name, sample)}
    optional = tuple(
        name
        for name, kind in fields.items()
        if name in listed_keys
        or (
            kind != "ids"
            and (empty := rows - sum(map(bool, map(as_cell, sample[name]))))
            and (
                empty >= max(2, _OFTEN * rows)
                or (name.rpartition(".")[2].lower() in _OPTIONAL and len(fields) > 2)
            )
        )
    )
    return optional if len(optional) < len(fields) else ()


def keys_of(column: str, sample: Sample) -> list[str]:
    return [name for name in sample if name.startswith(f"{column}.")]


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or is_word_list(value)


def _is_string(value: Any) -> bool:
    return isinstance(value, str)


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and cell_shape(value) == "path"


def _mostly(values: Sequence[Any], test: Any, share: float = 0.8) -> bool:
    return bool(values) and sum(map(test, values)) >= share * len(values)
