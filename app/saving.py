"""Saving and downloading a recipe, and saying whether the file holds what is on show."""

from __future__ import annotations

import json
import os
from base64 import b64encode
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import streamlit as st

from app import controls, sources, state, ui, wording
from app.settings import UPLOAD
from loaders.blended import BlendedDataset
from loaders.core import DataError, Dataset
from loaders.core.spelling import listed
from loaders.demo import DEMO, is_demo_folder
from loaders.io.access import existing
from loaders.io.addresses import Address, local_path
from loaders.recipe import BlendRecipe, Recipe
from loaders.recipe.blends import AnyRecipe, open_recipe, parse_recipe
from loaders.recipe.files import SUFFIX, refuse_reserved
from loaders.recipe.renewing import differences, renewed
from loaders.recipe.snippets import OWN_LOOP, snippet, ways_to_train

_BLEND_FILE = "blend.recipe.toml"
#: Where the user keeps the files that they uploaded is unknown, so their snippet has a blank to fill.
_OWN_COPY = Path("/path/to/your/data")

_ASKED = "export.asked"

_DOWNLOAD = """<script>{{
const [name, text] = JSON.parse(atob("{payload}"));
const href = URL.createObjectURL(new Blob([text], {{type: "application/toml"}}));
Object.assign(document.createElement("a"), {{href, download: name}}).click();
}}</script>"""


def folder(dataset: Dataset) -> Path:
    """Where a recipe goes unless the user names a file: beside the data, if that can be written."""
    if isinstance(dataset, BlendedDataset):
        roots = [own.root for own in dataset.sources.values() if not is_demo_folder(own.root)]
        roots = [root for root in roots if not isinstance(root, Address)]
        shared = Path(os.path.commonpath(roots)) if len({root.anchor for root in roots}) == 1 else None
        return sources.writable(shared) if shared and shared != shared.parent else sources.local("")
    data = state.settings().data
    if data.startswith(UPLOAD):
        return dataset.root
    return sources.local("") if data.startswith(DEMO) else sources.writable(dataset.root)


def offer(recipe: AnyRecipe, dataset: Dataset) -> Path | None:
    """Controls to save and to download. Returns the file that they stand for, or None if it is refused."""
    file = folder(dataset)
    file /= recipe.file_name(file) if isinstance(recipe, Recipe) else _BLEND_FILE
    asked = _asked(dataset)
    if state.settings().data.startswith(UPLOAD):
        _button("Download", "download", dataset, type="primary", icon=":material/download:")
        if asked == "download":
            _download(recipe, file)
        ui.note("Put it in the folder that holds your own copy of the uploaded files.")
        return file
    if isinstance(file, Address):
        _button("Download", "download", dataset, type="primary", icon=":material/download:")
        if asked == "download":
            _download(recipe, file)
        ui.note("It names the data by its address, and holds the review. Put it anywhere.")
        return _OWN_COPY / file.name
    typed = state.settings().recipe or sources.name_of(file)
    st.text_input("File", **controls.bind("export.file", typed, _set_file))
    with st.container(horizontal=True):
        _button("Save", "save", dataset, type="primary", icon=":material/save:")
        _button("Download", "download", dataset, icon=":material/download:")
    try:
        file = sources.local(typed)
        if file.suffix != SUFFIX:
            raise ValueError(f"The file's name must end in {SUFFIX}.")
        refuse_reserved(file)
        if asked == "download":
            _download(recipe, file)
        _save(recipe, dataset, file, asked)
    except (ValueError, OSError) as error:
        ui.notice("error", "The recipe cannot be saved there", wording.of_reading(error))
        return None
    return file


def show_snippet(recipe: AnyRecipe, kind: str, file: Path | None) -> None:
    """The code that trains from `file`, from any folder."""
    way = controls.switch("With", ways_to_train(kind), "trainer")
    ui.note(
        "On several GPUs, each process must also pass its own rank and their number."
        if way == OWN_LOOP
        else "The framework gives each process its rank, and its checkpoints hold the loader's place."
    )
    if file is None:
        ui.note("Correct “File” first.")
    elif state.settings().data.startswith(UPLOAD) or file.parent == _OWN_COPY:
        st.code(snippet(way, str(_OWN_COPY / file.name), kind, recipe.split), "python", wrap_lines=True)
        ui.note(f"In place of {_OWN_COPY}, name the folder that you put the download in.")
    else:
        if not file.exists():
            ui.note("This file does not exist yet. Save the recipe before you run the code.")
        st.code(snippet(way, str(file), kind, recipe.split), "python", wrap_lines=True)


def _set_file(text: str) -> None:
    state.update(recipe=sources.unquoted(text) or None)


def _button(label: str, name: str, dataset: Dataset, **details: Any) -> None:
    """Its click is acted on in the redraw, which knows a file's name that was typed without Enter."""

    def ask(drawn_for: int) -> None:
        st.session_state[_ASKED] = (name, drawn_for)

    st.button(label, f"export.{name}", on_click=ask, args=(hash(dataset),), **details)


def _asked(dataset: Dataset) -> str | None:
    """The name of the button that was pressed, if the data and the review are those it was drawn for."""
    name, drawn_for = st.session_state.pop(_ASKED, (None, None))
    if name is None or drawn_for == hash(dataset):
        return cast("str | None", name)
    detail = "The data or its review had changed since this page was drawn. Look again, and then press again."
    ui.notice("warning", "Nothing was saved", detail)
    return None


def _save(recipe: AnyRecipe, dataset: Dataset, file: Path, asked: str | None) -> None:
    """Nothing but an earlier recipe is ever replaced, and one of other data only on a second word."""
    if not local_path(file).parent.is_dir():
        raise ValueError(f"There is no folder {file.parent}. Make it, or choose another.")
    try:
        earlier = open_recipe(existing(file, "recipe")) if file.exists() else None
    except DataError:
        raise ValueError(f"{file} exists and is not a recipe. Choose another name.") from None
    # These name the file, so that a yes cannot pass to another.
    replace, renew = f"replace.{file}", f"renew.{file}"
    is_same = earlier is not None and _reads_as(earlier, recipe)
    if asked == replace or (asked == "save" and (earlier is None or is_same)):
        changes = _differences(earlier, recipe, dataset, file) if earlier and is_same else []
        recipe.save(file)
        ui.notice("success", "The recipe is saved", "\n".join([str(file), *changes]))
    elif earlier is None:
        ui.note("A download is written for the same folder: put it there.")
    elif not is_same and asked == "save":
        detail = f"It reads {_data_name(earlier)}. Replace it, or type another name under “File”."
        ui.notice("warning", "This file is a recipe of other data", detail)
        _button("Replace it", replace, dataset)
    elif not is_same:
        ui.note("That file is a recipe of other data. Save asks before it replaces it.")
    elif asked == renew:
        new, changes = renewed(earlier, earlier.read(within=state.within()))
        new.save(file)
        ui.notice("success", "The recipe is renewed", "\n".join(changes) or "Nothing has changed.")
    elif changes := _differences(earlier, recipe, dataset, file):
        advice = "Save replaces it with the settings on show."
        ui.notice("warning", "The file holds an older recipe", "\n".join([*changes, advice]))
        if earlier.changes(dataset):
            _button("Renew it with its own settings", renew, dataset, icon=":material/autorenew:")


def _differences(earlier: AnyRecipe, recipe: AnyRecipe, dataset: Dataset, file: Path) -> list[str]:
    """Against `recipe` as it would be read from `file`, so that paths are spelled alike."""
    return differences(earlier, parse_recipe(recipe.to_toml(file.parent), file.parent), dataset)


def _reads_as(one: AnyRecipe, other: AnyRecipe) -> bool:
    """Blends do if each source of the earlier is still there."""
    if isinstance(one, BlendRecipe) and isinstance(other, BlendRecipe):
        return all(any(map(source.reads_as, other.sources.values())) for source in one.sources.values())
    return isinstance(one, Recipe) and isinstance(other, Recipe) and one.reads_as(other)


def _data_name(recipe: AnyRecipe) -> str:
    if isinstance(recipe, Recipe):
        return recipe.data_name()
    return f"a blend of {listed([each.data_name() for each in recipe.sources.values()], 5)}"


def _download(recipe: AnyRecipe, file: Path) -> None:
    """Hand the file to the browser now.

    A download button fixes its name and content when it is drawn, before a name typed without Enter is known.
    """
    # The random part makes a second download of the same file run again.
    payload = json.dumps([file.name, recipe.to_toml(file.parent), uuid4().hex])
    st.html(_DOWNLOAD.format(payload=b64encode(payload.encode()).decode()), unsafe_allow_javascript=True)
