"""A recipe in place of a path to data, and the sources of a blend one by one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from loaders.blended import BlendedDataset
from loaders.checks.blends import check_source
from loaders.checks.result import CheckResult
from loaders.checks.run import check
from loaders.cli import common
from loaders.core import Dataset
from loaders.core.spelling import listed, quote
from loaders.recipe.blends import AnyRecipe, BlendRecipe, open_recipe
from loaders.recipe.files import is_recipe
from loaders.recipe.recipe import Recipe
from loaders.recipe.reviews import ObeyedReview


@dataclass(frozen=True)
class Subject:
    """What is checked or reviewed: the data at a path or in a recipe, or one `source` of a blend."""

    #: Gives the data as it is now. For a source, that is the whole blend.
    read: Callable[[], Dataset]
    source: str | None
    workers: int | None
    scheduler: str | None

    def dataset(self) -> Dataset:
        read = self.read()
        return read.sources[self.source or ""] if isinstance(read, BlendedDataset) else read

    def check(self, against: Sequence[Path] = ()) -> CheckResult:
        read = self.read()
        with common.progress_bar() as progress:
            running: dict[str, Any] = {
                "workers": self.workers,
                "scheduler": self.scheduler,
                "progress": progress,
            }
            if isinstance(read, BlendedDataset):
                return check_source(read, self.source or "", against=against, **running)
            return check(read, against=against, **running)


def subjects(
    path: str,
    source: str | None,
    kind: str | None,
    settings: Sequence[str] | None,
    review: Path | None,
    no_review: bool,
    workers: int | None,
    scheduler: str | None,
) -> list[Subject]:
    recipe = open_recipe(path) if is_recipe(path) else None
    opener = partial(common.open_dataset, path) if recipe is None else partial(read_recipe, recipe)
    read = partial(opener, kind, settings, review, no_review, workers=workers, scheduler=scheduler)
    if not isinstance(recipe, BlendRecipe):
        if source is not None:
            raise ValueError("--source names one source of a blend, but PATH is not the recipe of one.")
        return [Subject(read, None, workers, scheduler)]
    if source is not None and source not in recipe.sources:
        raise ValueError(
            f"The blend has no source {quote(source)}. It has {listed(list(recipe.sources), 12)}."
        )
    return [Subject(read, name, workers, scheduler) for name in recipe.sources if source in (None, name)]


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
