"""Which of two files is the source, by the one word in which their names differ."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from loaders.core.languages import (
    ENGLISH,
    SOURCE_WORDS,
    TARGET_WORDS,
    language_names,
    names_rare_language,
    words_of,
)
from loaders.detect.headers import LANGUAGES
from loaders.detect.variants import content_words

#: What a task is given, and what it makes of that.
_TASKS = [
    (frozenset(given.split()), frozenset(made.split()))
    for given, made in (
        ("question questions query queries", "answer answers response responses"),
        ("post posts prompt prompts context contexts", "response responses reply replies"),
        (
            "article articles document documents doc story text content body",
            "summary summaries title titles headline headlines abstract highlights",
        ),
        ("complex normal norm", "simple simplified simp"),
        ("nl intent question questions utterance", "code cm cmd sql snippet"),
        ("informal", "formal"),
        ("incorrect noisy wrong", "correct corrected cor"),
    )
]
#: These are a side of any task.
_SOURCES, _TARGETS = SOURCE_WORDS | {"orig", "sources"}, TARGET_WORDS | {"dst", "expected", "targ"}
FIRST = _SOURCES.union(*(given for given, _ in _TASKS))
LAST = _TARGETS.union(*(made for _, made in _TASKS))
#: What a model has written is no side to train on.
_OF_MODELS = re.compile("(hyp|pred|sys|gen|decod|baseline|result)[a-z]*")

#: A `task` is named by both words, a `rewriting` only by its source's.
Basis = Literal["task", "languages", "rewriting"]


class Direction(NamedTuple):
    source: str
    target: str
    basis: Basis


def direction_by_words(one: str, other: str, name: str) -> Direction | None:
    """None unless the words tell. `name` is that of either file, which may spell it out, as de-en does."""
    if any(_OF_MODELS.fullmatch(word) or not word.isalpha() for word in (one, other)):
        return None
    ways = [(one, other), (other, one)]
    for source, target in ways:
        is_task = any(source in given and target in made for given, made in _TASKS)
        if is_task or (source in _SOURCES and target in LAST) or (source in FIRST and target in _TARGETS):
            return Direction(source, target, "task")
    for source, target in ways:
        if source in _SOURCES - {"in", "from"} and target not in FIRST and content_words(target):
            return Direction(source, target, "rewriting")
    if not (any(map(_is_common, (one, other))) and all(map(_could_be_language, (one, other)))):
        return None
    spelled = f".{'.'.join(words_of(name))}."

    def rank(way: tuple[str, str]) -> tuple[bool, bool, bool, str]:
        source, target = way
        return f".{source}.{target}." not in spelled, source not in ENGLISH, not _is_common(source), source

    return Direction(*min(ways, key=rank), "languages")


def _is_common(word: str) -> bool:
    return word in LANGUAGES or word in language_names()


def _could_be_language(word: str) -> bool:
    """People make up tags for rare languages, so any two or three letters could be one."""
    if _is_common(word):
        return True
    if word in FIRST or word in LAST or not content_words(word):
        return False
    return 2 <= len(word) <= 3 or names_rare_language(word)
