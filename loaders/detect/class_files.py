"""Texts whose class stands in the name of their file or folder. Such labels are not read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from loaders.core import Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.io.listing import Listing

_OPPOSITES = "pos/neg positive/negative spam/ham subj/obj subjective/objective fake/real fake/true true/false"
CONVERT = "Labels in names are not read: for a classifier, save one table with the columns text and label."


def ask_about_classes(
    files: Sequence[Path], listing: Listing, how: str, answer: Mapping[str, str]
) -> Question | None:
    """`how` says how the `answer` would read them."""
    by_word = {word: file for file in reversed(files) for word in words_of(file.name)}
    for pair in _OPPOSITES.split():
        named = {by_word.get(word) for word in pair.split("/")}
        if None not in named and len(named) == 2:
            names = listed([listing.name(file) for file in files if file in named])
            text = f"{names} seem to hold one class each. {CONVERT} Should they be read {how}?"
            return Question(text, [answer], "ambiguous-kind", str(listing.path))
    return None
