"""Opening a recipe: its data, options, review, split, batching and seed become the app's settings."""

from __future__ import annotations

from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from app import controls, sources, state, ui
from app.settings import UPLOAD, Settings
from loaders.core import Dataset
from loaders.corpora.kinds import KINDS
from loaders.demo import DEMO
from loaders.io.access import existing
from loaders.recipe import Recipe
from loaders.review.places import find_review, find_reviews


def follow() -> None:
    """Put a recipe's settings in the place of its path. They follow a correction of its data's path."""
    now = state.settings()
    if now.data.lower().endswith(sources.RECIPE_SUFFIX):
        recipe = Recipe.open(existing(sources.locate(now.data), "recipe"), within=state.within())
        adopt(recipe, None if now.data.startswith(UPLOAD) else now.data)
    elif now.unconfirmed and now.data and now.data != _data_of(now.unconfirmed):
        adopt(now.unconfirmed.moved(sources.locate(now.data)), now.recipe)


def adopt(recipe: Recipe, file: str | None = None) -> None:
    """`file` is where the recipe lies, and so where the Export page saves it again."""
    if state.settings().data.startswith(UPLOAD) and sources.is_missing(_data_of(recipe)):
        # Uploads lie side by side, in whatever folders the recipe knew them.
        recipe = recipe.moved(sources.locate(sources.uploaded()))
    data = _data_of(recipe)
    options = KINDS[recipe.kind].make_options(recipe.options)
    settings = Settings(
        data=data,
        kind=recipe.kind,
        options={name: getattr(options, name) for name in recipe.options},
        review=_review_of(recipe, sources.locate(data)),
        split=recipe.split,
        batching=recipe.batching,
        seed=recipe.seed,
        recipe=file,
        unconfirmed=recipe,
        misplaced=state.settings().misplaced or sources.is_missing(data),
    )
    state.turn_to(settings)


def confirm(dataset: Dataset) -> None:
    """Once a recipe's data is open, say whether it is still the data that the recipe was made from."""
    recipe = state.settings().unconfirmed
    if recipe is None:
        return
    alias = next((name for name in recipe.fingerprints if name in dataset.aliases), None)
    dataset = dataset.holding(alias)
    state.update(unconfirmed=None, by_file=alias is not None)
    changes = [f"the examples of {split}" for split in dataset if recipe.changed(dataset, split)]
    changes += [f"the vocabulary or tokenizer of {name}" for name in recipe.changed_vocabularies(dataset)]
    if changes:
        detail = f"These differ: {', '.join(changes)}. Review the data, then export the recipe again."
        state.announce("warning", "The data has changed since this recipe was made", detail)
    else:
        state.announce("success", "The recipe is open")


def offer_to_open(folder: Path) -> None:
    """An uploader for a recipe, whose paths are taken as relative to `folder`."""

    def read(upload: UploadedFile | None) -> None:
        if upload is not None:
            within = sources.data_root() if state.settings().data.startswith(DEMO) else state.within()
            adopt(Recipe.parse(upload.getvalue(), folder, within=within, name=upload.name))

    watching = controls.watch("export.upload", read)
    st.file_uploader("Recipe", "toml", max_upload_size=1, label_visibility="collapsed", **watching)
    if not state.settings().data.startswith(UPLOAD):
        ui.note(f"Its paths are taken as relative to {folder}.")


def _review_of(recipe: Recipe, data: Path) -> str | bool:
    """The recipe's review is named, or turned off, only where the data's own would not give the same."""
    if recipe.review is None:
        return not find_reviews(data, True)
    return recipe.review in (True, find_review(data)) or str(recipe.review)


def _data_of(recipe: Recipe) -> str:
    return recipe.path if recipe.path.startswith(DEMO) else sources.name_of(Path(recipe.path))
