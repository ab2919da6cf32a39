"""Answers to reading's questions. A review keeps them beside its decisions, so that nobody is asked twice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.dataset import Review
from loaders.core.values import hints
from loaders.io.access import portable, without_compression
from loaders.kinds.registry import KINDS
from loaders.review.storage import Answer, read_review

#: The codes under which Batchlens 0.1 had such an answer accepted.
_ACCEPTED = ("assumed-format", "unpaired-file", "unknown-rate")
#: These choose what is read, and so answer a question whatever it offers.
_CHOOSERS = ("kind", "files", "columns", "source", "target")


def stored_answers(path: Path, reviews: Iterable[Review]) -> list[Mapping[str, str]]:
    """Those that were given for the file or folder at `path`, the latest last."""
    return [
        answer.options
        for review in reviews
        if review.is_own
        for answer in read_review(review.path).answers
        if answer.path == answer_path(path)
    ]


def answer_path(path: Path) -> str:
    return "." if path.is_dir() else portable(path.name)


def with_stored_answers(explicit: Mapping[str, Any], path: Path, reviews: Iterable[Review]) -> dict[str, Any]:
    """The `explicit` options and kind, with each stored answer that they neither overrule nor rule out."""
    given = dict(explicit)
    for answer in reversed(stored_answers(path, reviews)):
        both = {**answer, **given}
        agrees = all(as_option_text(given[name]) == value for name, value in answer.items() if name in given)
        # Columns that the user chooses outrank a kind that was answered for others.
        rechosen = (
            "kind" in answer and "kind" not in explicit and {"columns", "source", "target"} & set(explicit)
        )
        kinds = [kind for kind in KINDS.values() if both.get("kind", kind.name) == kind.name]
        if agrees and not rechosen and any(set(both) - {"kind"} <= set(hints(k.options)) for k in kinds):
            given = both
    return given


def accepted_answer(questions: Sequence[Question], reviews: Iterable[Review]) -> Mapping[str, str]:
    """The first answer of the first question whose guess an older review accepts."""
    accepted = [d for review in (reviews if questions else ()) for d in review.read() if d.code in _ACCEPTED]
    for question in questions:
        place = without_compression(question.file or ""), bool(question.line)
        for d in accepted:
            of_files = d.code == "unpaired-file" and question.code == "choose-files"
            if of_files or (without_compression(d.file), bool(d.line)) == place:
                return question.answers[0]
    return {}


def answering(error: DataError, options: Mapping[str, Any]) -> dict[str, str]:
    """Those of the `options`, and of the kind among them, that answer what `error` asks."""
    asked = [name for name in options if name in error.choices]
    if not asked and set(error.choices) & set(_CHOOSERS):
        asked = [name for name in options if name in _CHOOSERS]
    elif "kind" in options and "columns" in asked:
        asked.append("kind")  # Without it, columns would mean a table.
    if "first" in options and "columns" in asked:
        asked.append("first")  # Without it, their lists would be joined.
    if "assistant" in options and "columns" in asked:
        asked.append("assistant")  # Without it, that would be the next question.
    if "assistant" in asked:
        asked += [name for name in ("kind", "columns") if name in options]  # They led to the question.
    return {name: as_option_text(options[name]) for name in dict.fromkeys(asked)}


def with_answer(answers: Sequence[Answer], new: Answer) -> list[Answer]:
    """It takes the place of any that sets one of its options for the same path."""
    others = (old for old in answers if old.path != new.path or set(old.options).isdisjoint(new.options))
    return [*others, new]


def as_option_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
