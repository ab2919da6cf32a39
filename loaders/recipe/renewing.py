"""A recipe made anew for today's data and review, and what that changes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from loaders.batching.caps import at_stake, misfits
from loaders.batching.settings import Batching, to_dict
from loaders.core import Dataset
from loaders.core.spelling import quote
from loaders.recipe.recipe import Recipe


def renewed(old: Recipe, dataset: Dataset) -> tuple[Recipe, list[str]]:
    """The recipe with its own settings for `dataset`, which its `read` gave; and what that changes."""
    new = Recipe.of(dataset, old.batching, old.seed, split=old.split if old.split in dataset else None)
    return new, [*differences(old, new, dataset), *cap_sentences(dataset, old.batching, new.batching)]


def differences(old: Recipe, new: Recipe, dataset: Dataset) -> list[str]:
    """In sentences: how `dataset` and the settings of `new`, its recipe, differ from what `old` records."""
    if not old.lock.fingerprints:
        changes = ["The recipe had no fingerprints, and now records today's data."]
        changes += old.lock.vocabulary_changes(dataset)
    else:
        changes = old.lock.changes(dataset)
    if (old.review.review is False) != (new.review.review is False):
        changes.append(f"The data's review is {'no longer' if new.review.review is False else 'now'} obeyed.")
    was, now = _settings(old), _settings(new)
    if old.split and new.split:
        was["split"], now["split"] = old.split, new.split
    for name in dict.fromkeys([*was, *now]):
        if was.get(name) != now.get(name):
            changes.append(f"{name} was {was.get(name, 'not set')} and is now {now.get(name, 'not set')}.")
    return changes


def cap_sentences(dataset: Dataset, asked: Batching, written: Batching) -> Iterator[str]:
    """What the `max_length` leaves out that a recipe adds to the `asked` settings."""
    for split, corpus in dataset.items():
        if len(rows := misfits(corpus, asked)):
            yield (
                f"The recipe has max_length = {written.max_length}, since longer examples do not fit. "
                f"In {quote(split)} that leaves out {at_stake(corpus, rows)}."
            )


def _settings(recipe: Recipe) -> dict[str, Any]:
    return {**recipe.options, **to_dict(recipe.batching), "seed": recipe.seed}
