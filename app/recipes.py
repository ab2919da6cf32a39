"""Opening a recipe: its data, options, review, split, batching and seed become the app's settings."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit.typing import UploadedFile

from app import controls, sources, state, ui
from app.settings import UPLOAD, Settings
from loaders.core import Dataset
from loaders.demo import DEMO
from loaders.io.access import existing
from loaders.kinds.registry import KINDS
from loaders.recipe import Recipe
from loaders.recipe.files import is_recipe


def follow() -> None:
    """Put a recipe's settings in the place of its path. They follow a correction of its data's path."""
    now = state.settings()
    if is_recipe(now.data):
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
    with suppress(ValueError, OSError), ui.progress() as progress:  # Opening the data says what is wrong.
        within = sources.boundary(data)
        recipe = recipe.following(recipe.read(within=within, progress=progress))
    review = recipe.review.for_load(sources.locate(data))
    options = KINDS[recipe.kind].make_options(recipe.options)
    settings = Settings(
        data=data,
        kind=recipe.kind,
        options={name: getattr(options, name) for name in recipe.options},
        review=review if isinstance(review, bool) else str(review),
        split=recipe.split,
        batching=recipe.batching,
        seed=recipe.seed,
        recipe=file,
        unconfirmed=recipe,
        followed=recipe,
        misplaced=state.settings().misplaced or sources.is_missing(data),
    )
    state.turn_to(settings)


def confirm(dataset: Dataset) -> None:
    """Once a recipe's data is open, say whether it is still the data that the recipe was made from."""
    recipe = state.settings().unconfirmed
    if recipe is None:
        return
    state.update(unconfirmed=None)
    if changes := recipe.lock.changes(dataset):
        advice = "Training stops on this. Look at the data, and then renew the recipe on the Export page."
        state.announce(
            "warning", "The data has changed since this recipe was made", "\n".join([*changes, advice])
        )
    else:
        state.announce("success", "The recipe is open")


def offer_to_open(folder: Path) -> None:
    """An uploader for a recipe, whose paths are first tried from `folder`."""

    def read(upload: UploadedFile | None) -> None:
        if upload is None:
            return
        within = sources.data_root() if state.settings().data.startswith(DEMO) else state.within()
        parse = partial(Recipe.parse, upload.getvalue(), within=within, name=upload.name)
        if _finds_its_data(recipe := parse(folder), within):
            adopt(recipe)
            return
        # In a folder that does not exist, every file that it names moves along with the corrected path.
        recipe = parse(folder / uuid4().hex)
        adopt(recipe)
        state.update(data="", review=True, misplaced=True)
        detail = "Type its path in the sidebar, or browse. The recipe's settings are kept."
        state.announce("info", "Where is this recipe's data?", detail)

    watching = controls.watch("export.upload", read)
    st.file_uploader("Recipe", "toml", max_upload_size=1, label_visibility="collapsed", **watching)
    if not state.settings().data.startswith(UPLOAD):
        ui.note(f"Its data is looked for from {folder}. If it is not there, you are asked for its path.")


def _finds_its_data(recipe: Recipe, within: Path | None) -> bool:
    """An upload does not say where it lay. So what its path leads to counts only if the lock holds."""
    if recipe.path.startswith(DEMO) or state.settings().data.startswith(UPLOAD):
        return True
    try:
        return bool(recipe.lock.fingerprints) and not recipe.lock.changes(recipe.read(within=within))
    except (ValueError, OSError):
        return False


def _data_of(recipe: Recipe) -> str:
    return recipe.path if recipe.path.startswith(DEMO) else sources.name_of(Path(recipe.path))
