"""Opening a recipe: its data, options, review, split, batching and seed become the app's settings."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import streamlit as st
from streamlit.typing import UploadedFile

from app import controls, sources, state, ui, uploads
from app.settings import UPLOAD, Blending, BlendSource, Settings, focused, source_name_fault
from loaders.blended import training_split
from loaders.core import DataError, Dataset
from loaders.core.spelling import quote
from loaders.demo import BLEND_DEMO, DEMO
from loaders.io.access import existing
from loaders.io.addresses import as_path
from loaders.kinds.registry import KINDS
from loaders.recipe import BlendRecipe, Recipe
from loaders.recipe.blends import AnyRecipe, open_recipe, parse_recipe
from loaders.recipe.files import is_recipe, with_document
from loaders.recipe.schema import is_blend


def at(data: str) -> AnyRecipe:
    if data == BLEND_DEMO:
        return open_recipe(data)
    return open_recipe(existing(sources.locate(data), "recipe"), within=sources.boundary(data))


def follow() -> None:
    """Put a recipe's settings in the place of its path. They follow a correction of its data's path."""
    now = state.settings()
    if now.blend is not None:
        return
    if now.data.startswith(UPLOAD) and is_recipe(now.data) and _is_of_a_blend(now.data):
        file = sources.locate(now.data)
        adopt_blend(_uploaded(file.read_bytes(), file.name, sources.local(""), sources.data_root()))
        file.unlink()  # Among the uploads it would only be opened again.
    elif is_recipe(now.data):
        file_name = None if now.data.startswith((UPLOAD, DEMO)) else now.data
        if isinstance(recipe := at(now.data), BlendRecipe):
            adopt_blend(recipe, file_name)
        else:
            adopt(recipe, file_name)
    elif now.unconfirmed and now.data and now.data != _data_of(now.unconfirmed):
        adopt(now.unconfirmed.moved(sources.locate(now.data)), now.recipe)


def adopt(recipe: Recipe, file: str | None = None) -> None:
    """`file` is where the recipe lies, and so where the Export page saves it again."""
    if state.settings().data.startswith(UPLOAD) and sources.is_missing(_data_of(recipe)):
        # Uploads lie side by side, in whatever folders the recipe knew them.
        recipe = recipe.moved(sources.locate(sources.uploaded()))
    own = as_blend_source("", recipe)
    settings = Settings(
        data=own.data,
        kind=own.kind,
        options=own.options,
        review=own.review,
        split=recipe.split,
        batching=recipe.batching,
        seed=recipe.seed,
        recipe=file,
        unconfirmed=own.followed,
        followed=own.followed,
        misplaced=state.settings().misplaced or sources.is_missing(own.data),
    )
    state.turn_to(settings)


def adopt_blend(recipe: BlendRecipe, file: str | None = None) -> None:
    mix, weights = recipe.mix, recipe.mix.weights or {}
    for name in recipe.sources:
        if fault := source_name_fault(name, ()):
            raise ValueError(f"{fault} Rename {quote(name)} in the recipe.")
    own = tuple(
        replace(as_blend_source(name, each), weight=weights.get(name))
        for name, each in recipe.sources.items()
    )
    blend = Blending(own, mix.temperature, mix.by, mix.total)
    settings = Settings(
        split=recipe.split, batching=recipe.batching, seed=recipe.seed, recipe=file, blend=blend
    )
    state.turn_to(focused(settings, None))


def as_blend_source(name: str, recipe: Recipe) -> BlendSource:
    """The recipe's data, and how it is read."""
    data, split = _data_of(recipe), recipe.split
    with suppress(ValueError, OSError), ui.progress() as progress:  # Opening the data says what is wrong.
        within = sources.boundary(data)
        recipe = recipe.following(dataset := recipe.read(within=within, progress=progress))
        # One that is plain stays automatic, since other options may give it another name.
        split = None if split == training_split(name, dataset, None) else split
    review = recipe.review.for_load(sources.locate(data))
    options = KINDS[recipe.kind].make_options(recipe.options)
    return BlendSource(
        name,
        data,
        split=split,
        kind=recipe.kind,
        options={option: getattr(options, option) for option in recipe.options},
        review=review if isinstance(review, bool) else str(review),
        followed=recipe,
        unconfirmed=recipe if recipe.lock.fingerprints or not data.startswith(DEMO) else None,
    )


def confirm(dataset: Dataset) -> None:
    """Once a recipe's data is open, say whether it is still the data that the recipe was made from."""
    recipe = state.settings().unconfirmed
    if recipe is None:
        return
    state.update(unconfirmed=None)
    _announce(recipe.lock.changes(dataset))


def confirm_sources(datasets: Mapping[str, Dataset]) -> None:
    """The same for the sources of a blend, once all of them are open."""
    blend = state.blend()
    waiting = {each.name: each.unconfirmed for each in blend.sources if each.unconfirmed}
    if not waiting or len(datasets) < len(blend.sources):
        return
    state.set_blend(replace(blend, sources=tuple(replace(each, unconfirmed=None) for each in blend.sources)))
    _announce(
        [
            f"In the source {quote(name)}: {change}"
            for name, recipe in waiting.items()
            for change in recipe.lock.changes(datasets[name])
        ]
    )


def _announce(changes: list[str]) -> None:
    if changes:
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
        if _holds_a_blend(upload.getvalue()):
            place = sources.local("") if uploads.holds(folder) else folder
            adopt_blend(_uploaded(upload.getvalue(), upload.name, place, sources.data_root()))
            return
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


def _is_of_a_blend(data: str) -> bool:
    return _holds_a_blend(existing(sources.locate(data), "recipe").read_bytes())


def _holds_a_blend(content: bytes) -> bool:
    with suppress(DataError):
        return with_document(content, "", is_blend)
    return False


def _uploaded(content: bytes, name: str, folder: Path, within: Path | None) -> BlendRecipe:
    """Its sources are looked for from `folder`. The Blend page asks for those that are not there."""
    recipe = parse_recipe(content, folder, within=within, name=name)
    assert isinstance(recipe, BlendRecipe)
    return recipe


def _finds_its_data(recipe: Recipe, within: Path | None) -> bool:
    """An upload does not say where it lay. So what its path leads to counts only if the lock holds."""
    if recipe.path.startswith(DEMO) or state.settings().data.startswith(UPLOAD):
        return True
    try:
        return bool(recipe.lock.fingerprints) and not recipe.lock.changes(recipe.read(within=within))
    except (ValueError, OSError):
        return False


def _data_of(recipe: Recipe) -> str:
    return recipe.path if recipe.path.startswith(DEMO) else sources.name_of(as_path(recipe.path))
