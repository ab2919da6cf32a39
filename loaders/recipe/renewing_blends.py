"""As `renewing`, for the recipe of a blend."""

from __future__ import annotations

from dataclasses import replace

from loaders.batching.settings import to_dict
from loaders.blended import BlendedDataset
from loaders.core.spelling import quote
from loaders.recipe.blends import BlendRecipe
from loaders.recipe.renewing import cap_sentences, differences


def renewed_blend(old: BlendRecipe, blended: BlendedDataset) -> tuple[BlendRecipe, list[str]]:
    """The recipe with its own settings for `blended`, which its `read` gave; and what that changes."""
    new = BlendRecipe.of(blended, old.batching, old.seed, split=old.split if old.split in blended else None)
    return new, [*blend_differences(old, new, blended), *cap_sentences(blended, old.batching, new.batching)]


def blend_differences(old: BlendRecipe, new: BlendRecipe, blended: BlendedDataset) -> list[str]:
    """In sentences: how `blended` and the settings of `new`, its recipe, differ from what `old` records."""
    changes = [f"The source {quote(name)} is gone." for name in old.sources if name not in new.sources]
    for name, source in new.sources.items():
        if name not in old.sources:
            changes.append(f"The source {quote(name)} is new.")
            continue
        earlier = replace(old.sources[name], batching=new.batching, seed=new.seed)
        own = differences(earlier, source, blended.sources[name])
        changes += [f"In the source {quote(name)}: {change}" for change in own]
    was, now = _settings(old), _settings(new)
    for name in dict.fromkeys([*was, *now]):
        if was.get(name) != now.get(name):
            changes.append(
                f"{name} was {was.get(name) or 'not set'} and is now {now.get(name) or 'not set'}."
            )
    return changes


def _settings(recipe: BlendRecipe) -> dict[str, str | None]:
    mix = recipe.mix
    weights = {f"The weight of {quote(name)}": f"{weight:g}" for name, weight in (mix.weights or {}).items()}
    others = {
        **to_dict(recipe.batching),
        "seed": recipe.seed,
        "temperature": mix.temperature,
        "total": mix.total,
    }
    return (
        weights | {"The blend's unit": mix.by} | {n: None if v is None else str(v) for n, v in others.items()}
    )
