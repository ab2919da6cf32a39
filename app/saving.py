"""Saving and downloading a recipe, and saying whether the file holds what is on show."""

from __future__ import annotations

import json
from base64 import b64encode
from pathlib import Path
from uuid import uuid4

import streamlit as st

from app import controls, sources, state, ui, wording
from app.settings import UPLOAD
from loaders.core import DataError, Dataset
from loaders.demo import DEMO
from loaders.io.access import existing
from loaders.recipe import Recipe
from loaders.recipe.snippets import OWN_LOOP, ways_to_train

#: Where the user keeps the files that they uploaded is unknown, so their snippet has a blank to fill.
_OWN_COPY = Path("/path/to/your/data")

_DOWNLOAD = """<script>{{
const [name, text] = JSON.parse(atob("{payload}"));
const href = URL.createObjectURL(new Blob([text], {{type: "application/toml"}}));
Object.assign(document.createElement("a"), {{href, download: name}}).click();
}}</script>"""


def folder(dataset: Dataset) -> Path:
    """Where a recipe goes unless the user names a file: beside the data, if that can be written."""
    data = state.settings().data
    if data.startswith(UPLOAD):
        return dataset.root
    return sources.local("") if data.startswith(DEMO) else sources.writable(dataset.root)


def offer(recipe: Recipe, dataset: Dataset) -> Path | None:
    """Controls to save and to download. Returns the file that they stand for, or None if it is refused."""
    file = folder(dataset) / recipe.file_name(folder(dataset))
    if state.settings().data.startswith(UPLOAD):
        if st.button("Download", "export.download", type="primary", icon=":material/download:"):
            _download(recipe, file)
        ui.note("Put it in the folder that holds your own copy of the uploaded files.")
        return file
    typed = state.settings().recipe or sources.name_of(file)
    st.text_input("File", **controls.bind("export.file", typed, _set_file))
    with st.container(horizontal=True):
        save = st.button("Save", "export.save", type="primary", icon=":material/save:")
        download = st.button("Download", "export.download", icon=":material/download:")
    try:
        file = sources.local(typed)
        if file.suffix != sources.RECIPE_SUFFIX:
            raise ValueError(f"The file's name must end in {sources.RECIPE_SUFFIX}.")
        if download:
            _download(recipe, file)
        _save(recipe, file, save)
    except (ValueError, OSError) as error:
        ui.notice("error", "The recipe cannot be saved there", wording.of_reading(error))
        return None
    return file


def show_snippet(recipe: Recipe, file: Path | None) -> None:
    """The code that trains from `file`, from any folder, and a warning if that gives other batches."""
    way = controls.switch("With", ways_to_train(recipe.kind), "trainer")
    ui.note(
        "Each process passes its own rank and the number of GPUs."
        if way == OWN_LOOP
        else "The framework gives each process its rank, and its checkpoints hold the loader's place."
    )
    if file is None:
        ui.note("Correct “File” first.")
    elif state.settings().data.startswith(UPLOAD):
        st.code(recipe.snippet(_OWN_COPY / file.name, way), "python", wrap_lines=True)
        ui.note(f"In place of {_OWN_COPY}, name the folder that you put the download in.")
    else:
        if not file.exists():
            ui.note("This file does not exist yet. Save the recipe before you run the code.")
        elif not recipe.is_saved_as(file):
            ui.notice("warning", "The file holds an older recipe. Save to train on the batches shown here.")
        st.code(recipe.snippet(file, way), "python", wrap_lines=True)


def _set_file(text: str) -> None:
    state.update(recipe=sources.unquoted(text) or None)


def _save(recipe: Recipe, file: Path, pressed: bool) -> None:
    """Nothing but an earlier recipe is ever replaced, and one of other data only on a second word."""
    if not file.parent.is_dir():
        raise ValueError(f"There is no folder {file.parent}. Make it, or choose another.")
    try:
        earlier = Recipe.open(existing(file, "recipe")) if file.exists() else None
    except DataError:
        raise ValueError(f"{file} exists and is not a recipe. Choose another name.") from None
    # The key names the file, so that a yes cannot pass to another.
    replace = f"export.replace.{file}"
    if earlier is not None and not earlier.reads_as(recipe) and not st.session_state.get(replace):
        if pressed:
            detail = f"It reads {earlier.data_name()}. Replace it, or type another name under “File”."
            ui.notice("warning", "This file is a recipe of other data", detail)
            st.button("Replace it", replace)
        else:
            ui.note("That file is a recipe of other data. Save asks before it replaces it.")
    elif pressed or st.session_state.get(replace):
        recipe.save(file)
        ui.notice("success", "The recipe is saved", str(file))
    else:
        ui.note("A download is written for the same folder: put it there.")


def _download(recipe: Recipe, file: Path) -> None:
    """Hand the file to the browser now.

    A download button fixes its name and content when it is drawn, before a name typed without Enter is known.
    """
    # The random part makes a second download of the same file run again.
    payload = json.dumps([file.name, recipe.to_toml(file.parent), uuid4().hex])
    st.html(_DOWNLOAD.format(payload=b64encode(payload.encode()).decode()), unsafe_allow_javascript=True)
