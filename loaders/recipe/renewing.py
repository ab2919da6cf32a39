"""A recipe made anew for today's data and review, and what that changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from loaders.batching.caps import at_stake, misfits
from loaders.batching.settings import Batching, to_dict
from loaders.blended import BlendedDataset
from loaders.core import Dataset
from loaders.core.spelling import quote
from loaders.recipe.blends import AnyRecipe, BlendRecipe, recipe_of
from loaders.recipe.files import filled
from loaders.recipe.recipe import Recipe


def renewed(old: AnyRecipe, dataset: Dataset) -> tuple[AnyRecipe, list[str]]:
    """The recipe with its own settings for `dataset`, which its `read` gave; and what that changes."""
    new = recipe_of(dataset, old.batching, old.seed, split=old.split if old.split in dataset else None)
    return new, [*differences(old, new, dataset), *cap_sentences(dataset, old.batching, new.batching)]


def differences(old: AnyRecipe, new: AnyRecipe, dataset: Dataset) -> list[str]:
    """In sentences: how `dataset` and the settings of `new`, its recipe, differ from what `old` records."""
    if isinstance(old, Recipe) and isinstance(new, Recipe):
        return _of_source(old, new, dataset)
    if isinstance(old, BlendRecipe) and isinstance(new, BlendRecipe) and isinstance(dataset, BlendedDataset):
        return _of_blend(old, new, dataset)
    return [
        "It was the recipe of one corpus." if isinstance(old, Recipe) else "It was the recipe of a blend."
    ]


def _of_source(old: Recipe, new: Recipe, dataset: Dataset) -> list[str]:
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
    return changes + _changed_settings(was, now)


def _of_blend(old: BlendRecipe, new: BlendRecipe, blended: BlendedDataset) -> list[str]:
    """Source by source, and then what they share."""
    changes = [f"The source {quote(name)} is gone." for name in old.sources if name not in new.sources]
    for name, source in new.sources.items():
        if name not in old.sources:
            changes.append(f"The source {quote(name)} is new.")
            continue
        was = replace(old.sources[name], batching=source.batching, seed=source.seed)
        own = _of_source(was, source, blended.sources[name])
        changes += [f"In the source {quote(name)}: {change}" for change in own]
    if [name for name in old.sources if name in new.sources] != [n for n in new.sources if n in old.sources]:
        changes.append("The sources are in another order.")
    return changes + _changed_settings(_blend_settings(old), _blend_settings(new))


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


def _blend_settings(recipe: BlendRecipe) -> dict[str, Any]:
    mix = recipe.mix
    weights = {f"The weight of {quote(name)}": f"{weight:g}" for name, weight in (mix.weights or {}).items()}
    shared = filled({"temperature": mix.temperature, "by": mix.by, "total": mix.total})
    # The blend's by is not the batching's.
    blend = {f"The blend's {name}": value for name, value in shared.items()}
    return {**weights, **blend, **to_dict(recipe.batching), "seed": recipe.seed}


def _changed_settings(was: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {was.get(name, 'not set')} and is now {now.get(name, 'not set')}."
        for name in dict.fromkeys([*was, *now])
        if was.get(name) != now.get(name)
    ]
