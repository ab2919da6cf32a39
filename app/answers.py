"""Plain labels for the answers to a doubt: `{"header": "false"}` is "It is a row". Labels are Markdown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from app import options, ui, wording
from loaders.core.spelling import shorten
from loaders.kinds.registry import KINDS
from loaders.tokenizers.vocab_formats import READINGS

_CHARACTERS = 60

#: By option and value.
_SENTENCES: dict[tuple[str, str], str] = {
    ("header", "true"): "It is a header",
    ("header", "false"): "It is a row",
    ("assistant", "second"): "The second to speak is the assistant",
    ("where", "all"): "Read all rows",
    ("split_column", "none"): "No column gives splits",
    **{("kind", name): kind.answer for name, kind in KINDS.items() if kind.answer},
    **{("vocab_format", name): f"Read it {how.partition(',')[0]}" for name, how in READINGS.items()},
}
#: By option, with a place for the value.
_PATTERNS = {
    "kind": "It is {}",
    "delimiter": "Split at {}",
    "columns": "Use {}",
    "first": "Only the first of {}",
    "assistant": "The assistant is {}",
    "turn_columns": "A turn in each row, from {}",
    "source": "From {}",
    "target": "Into {}",
    "files": "Read {}",
    "sheet": "Read {}",
    "where": "Read rows with {}",
    "split_column": "Splits from {}",
    "rows": "A row for each item of {}",
    "lines_per_row": "A row for every {} lines",
    "encoding": "{}",
}


def labels(answers: Sequence[Mapping[str, str]]) -> list[str]:
    return [_label(answer, [other for other in answers if other is not answer]) for answer in answers]


def shown(value: str) -> str:
    return ui.literal(shorten(value, _CHARACTERS))


def _label(answer: Mapping[str, str], others: Sequence[Mapping[str, str]]) -> str:
    first, *rest = (
        _phrase(name, value, [other[name] for other in others if name in other])
        for name, value in answer.items()
    )
    return ", ".join([first, *(phrase[0].lower() + phrase[1:] for phrase in rest)])


def _phrase(name: str, value: str, rivals: Sequence[str]) -> str:
    """`rivals` are the values that the other answers give this option."""
    if (name, value) in _SENTENCES:
        return _SENTENCES[name, value]
    items = value.split(",")
    if name == "files" and (trained := [item.removeprefix("train=") for item in items if "train=" in item]):
        return f"Train on all of {shown(', '.join(trained))}"
    if name == "files" and rivals:
        others = [set(rival.split(",")) for rival in rivals]
        if all(other < set(items) for other in others):
            return "Read all of them"
        # The files that every answer reads do not tell them apart.
        items = [item for item in items if not all(item in other for other in others)] or items
    text = shown(options.delimiter_name(value) if name == "delimiter" else ", ".join(items))
    if name in ("columns", "source", "target") and all(map(str.isdigit, items)):
        text = f"column{'s' * (len(items) > 1)} {text}"
    return _PATTERNS.get(name, wording.control(name, wording.OPTIONS)[0] + ": {}").format(text)
