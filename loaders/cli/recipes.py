"""A recipe in place of a path to data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.cli import common
from loaders.core import Dataset
from loaders.recipe.blends import AnyRecipe, BlendRecipe
from loaders.recipe.recipe import Recipe
from loaders.recipe.reviews import ObeyedReview


def read_recipe(
    recipe: AnyRecipe,
    kind: str | None = None,
    settings: Sequence[str] | None = None,
    review: Path | None = None,
    no_review: bool = False,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Dataset:
    """Today's data, with what the flags say of reading. In a blend they apply to every source."""
    chosen = common.chosen_review(review and review.absolute(), no_review)

    def overridden(source: Recipe) -> Recipe:
        return replace(
            source,
            kind=kind or source.kind,
            reading=None if kind or settings else source.reading,
            options={**source.options, **common.parse_settings(settings)},
            review=source.review if chosen is True else ObeyedReview(chosen),
        )

    if not isinstance(recipe, BlendRecipe):
        recipe = overridden(recipe)
    elif kind or review:
        raise ValueError("Each source of a blend has its own kind and review. Set those in the recipe.")
    else:
        recipe = replace(recipe, sources={name: overridden(each) for name, each in recipe.sources.items()})
    with common.progress_bar() as progress:
        return recipe.read(workers=workers, scheduler=scheduler, progress=progress)
