"""Opening a recipe: its data, options, review, split, batching and seed become the app's settings."""

from __future__ import annotations

from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from app import controls, sources, state, ui
from app.settings import UPLOAD
from loaders.core import DataError, Dataset
from loaders.corpora.kinds import KINDS
from loaders.demo import DEMO
from loaders.io.access import existing
from loaders.recipe import Recipe
from loaders.review.places import find_review

SUFFIX = ".toml"
_NAME = "recipe.toml"


def follow() -> None:
    """If the data is the path of a recipe, put that recipe's settings in its place."""
    data = state.settings().data
    if data.lower().endswith(SUFFIX):
        adopt(Recipe.open(existing(sources.locate(data), "recipe"), within=state.within()))


def adopt(recipe: Recipe) -> None:
    data = recipe.path if recipe.path.startswith(DEMO) else sources.name_of(Path(recipe.path))
    # The recipe's review is named only where the data's own would not give the same.
    own = find_review(sources.locate(data), True)
    review = True if recipe.review == own else str(recipe.review) if recipe.review else False
    options = KINDS[recipe.kind].make_options(recipe.options)
    state.update(
        data=data,
        kind=recipe.kind,
        options={name: getattr(options, name) for name in recipe.options},
        review=review,
        split=recipe.split,
        batching=recipe.batching,
        seed=recipe.seed,
    )
    st.session_state["recipe"] = recipe, state.settings()


def confirm(dataset: Dataset) -> None:
    """Once a recipe's data is open, say whether it is still the data that the recipe was made from."""
    recipe, settings = st.session_state.pop("recipe", (None, None))
    if settings != state.settings():
        return
    changes = [f"the examples of {split}" for split in dataset if recipe.changed(dataset, split)]
    vocabulary = Recipe.of(dataset, recipe.batching).vocabulary
    changes += [
        f"the vocabulary of {name}" for name, was in recipe.vocabulary.items() if vocabulary.get(name) != was
    ]
    if changes:
        detail = f"These differ: {', '.join(changes)}. Review the data, then export the recipe again."
        state.announce("warning", "The data has changed since this recipe was made", detail)
    else:
        state.announce("success", "The recipe is open")


def offer_to_save(recipe: Recipe, dataset: Dataset) -> Path:
    """Controls to save and to download a recipe. Returns the file that its paths are relative to."""
    data = state.settings().data
    if data.startswith(UPLOAD):
        file = dataset.root / _NAME
        _download(recipe, file)
        ui.note("Put it in the folder that holds your own copy of the uploaded files.")
        return file
    file = sources.local(_NAME) if data.startswith(DEMO) else sources.writable(dataset.root) / _NAME
    suggested = sources.name_of(file)
    typed = st.text_input("File", suggested, key=f"export.file.{suggested}")
    buttons = st.container(horizontal=True)
    pressed = buttons.button("Save", key="export.save", type="primary", icon=":material/save:")
    try:
        file = _destination(typed.strip())
        if pressed:
            recipe.save(file)
            ui.notice("success", "The recipe is saved", str(file))
        elif file.exists():
            ui.note("Saving replaces the recipe that is there. A download is written for the same folder.")
        else:
            ui.note("A download is written for the same folder: put it there.")
    except (ValueError, OSError) as error:
        ui.notice("error", "The recipe cannot be saved there", str(error))
    with buttons:
        _download(recipe, file)
    return file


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


def _download(recipe: Recipe, file: Path) -> None:
    text = recipe.to_toml(file.parent)
    st.download_button(
        "Download", text, file.name, "application/toml", on_click="ignore", icon=":material/download:"
    )


def _destination(text: str) -> Path:
    """The file to save to. Nothing but an earlier recipe is ever replaced."""
    file = sources.local(text)
    if file.suffix != SUFFIX:
        raise ValueError(f"The file's name must end in {SUFFIX}.")
    if not file.parent.is_dir():
        raise ValueError(f"There is no folder {file.parent}. Make it, or choose another.")
    if file.exists():
        try:
            Recipe.open(existing(file, "recipe"))
        except DataError:
            raise ValueError(f"{file} exists and is not a recipe. Choose another name.") from None
    return file
