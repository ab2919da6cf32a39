"""Changes to the blend in the settings: its sources, their weights, and options for all. For callbacks."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import Any

from app import recipes, sources, state
from app.settings import (
    DEFAULT_BATCHING,
    UPLOAD,
    Blending,
    BlendSource,
    Settings,
    as_source,
    focused,
    source_name_fault,
)
from loaders.analysis.vocabularies import VOCABULARY_OPTIONS
from loaders.core.blend import Mix
from loaders.demo import DEMO
from loaders.io.addresses import as_path, normal_path
from loaders.recipe import BlendRecipe
from loaders.recipe.files import is_recipe
from loaders.recipe.schema import source_name

NO_UPLOADS = "Uploads go with the tab, so a blend cannot keep them. Give the files' path instead."

#: A new source takes these over, if all the others agree on them.
_INHERITED = ("tokenizer", "truncate")


def add_path(data: str, onto: Settings | None = None) -> None:
    """A path, a demo, or the recipe of one corpus. The recipe of a blend is opened instead."""
    if not data:
        return
    if not is_recipe(data):
        add(BlendSource("", data), onto)
    elif isinstance(recipe := recipes.at(data), BlendRecipe):
        state.open_data(data)
    else:
        add(replace(recipes.as_blend_source("", recipe), split=None), onto)


def add_open_data(onto: Settings | None = None) -> None:
    """With its kind, options and review."""
    add(as_source(state.settings(), BlendSource("", "")), onto)


def add(source: BlendSource, onto: Settings | None = None) -> None:
    """To the blend of `onto`, or else to that on show, or else as the first of a new one."""
    if source.data.startswith(UPLOAD):
        raise ValueError(NO_UPLOADS)
    now = onto or state.settings()
    blend = now.blend or Blending(())
    shared = {name: value for name in _INHERITED if (value := common(blend.sources, name)) is not None}
    name = _free_name(source_name(source.data), blend.names)
    twin = next((each.name for each in blend.sources if each.data == source.data), None)
    is_bare = not source.options
    source = replace(source, name=name, options=shared | dict(source.options))
    blend = replace(blend, sources=(*blend.sources, source))
    if now.blend is None:
        # Caps and boundaries that were chosen for other data would not suit it.
        batching = replace(now.batching, by=None) if source.data == now.data else DEFAULT_BATCHING
        now = Settings(batching=batching, seed=now.seed)
    state.turn_to(focused(replace(now, blend=blend, alone=False, preview=False), now.source))
    state.unpick()
    if twin and is_bare:
        # Answers are stored with the data, so it would be read just as before without a question.
        state.show_source(name)
        detail = f"Choose what {name} reads there, such as another target, other files or other columns."
        state.announce("info", f"The source {twin} has the same path", detail)


def remove(name: str) -> None:
    """The last source stays open, as data of its own."""
    blend = state.blend()
    if rest := tuple(each for each in blend.sources if each.name != name):
        if not any(each.weight for each in rest):
            rest = tuple(replace(each, weight=None) for each in rest)
        state.set_blend(replace(blend, sources=rest))
        state.unpick()
    else:
        state.update(blend=None, source=None, alone=False, recipe=None, split=None, views={})


def rename(name: str, new: str) -> None:
    new = new.strip()
    if fault := source_name_fault(new, [other for other in state.blend().names if other != name]):
        raise ValueError(fault)
    focus = state.settings().source
    state.set_blend(state.blend().with_source(name, name=new), new if focus == name else focus)


def change(name: str, field: str, value: Any) -> None:
    """A source's weight, or the split that is trained on."""
    blend = state.blend().with_source(name, **{field: value})
    blend.mix()
    state.set_blend(blend)


def set_mix(field: str, value: Any) -> None:
    """`temperature`, `by` or `total`. A total in another unit would be another size, so that goes."""
    Mix(**{field: value})
    changes = {"total": None, field: value} if field == "by" else {field: value}
    state.set_blend(replace(state.blend(), **changes))


def common(among: Collection[BlendSource], option: str) -> Any:
    """The value of an option, if these sources all have the same."""
    values = {each.options.get(option) for each in among}
    return values.pop() if len(values) == 1 else None


def set_for_all(names: Collection[str], option: str, value: Any) -> None:
    """A tokenizer takes the place of whatever gave each source its vocabulary."""
    going = {option, *(VOCABULARY_OPTIONS if option == "tokenizer" and value else ())}
    if option == "holdout" and value is None:
        going.add("holdout_by")
    if option == "tokenizer" and value and not sources.is_missing(value):
        value = str(sources.locate(value))  # Each source would look for it in its own folder.
    blend = state.blend()
    for source in blend.sources:
        if source.name in names:
            options = {name: own for name, own in source.options.items() if name not in going}
            blend = blend.with_source(
                source.name, options=options | ({} if value is None else {option: value})
            )
    state.set_blend(blend)
    state.unpick()


def choose_data(data: str) -> None:
    """Open other data. In a blend, that corrects the path of the source on show, and keeps its settings."""
    now = state.settings()
    if now.blend is None or is_recipe(data):
        state.open_data(data)
    else:
        move(str(now.source), data)


def move(name: str, data: str) -> None:
    """Other sources that are missing move along, if they are then found."""
    if not data or data.startswith(UPLOAD):
        raise ValueError(NO_UPLOADS if data else "A source needs a path. To remove one, use the Blend page.")
    blend, old = state.blend(), state.blend().source(name).data
    moves = {name: data}
    if sources.is_missing(old) and not data.startswith(DEMO):
        for other in blend.sources:
            there = str(normal_path(as_path(data) / os.path.relpath(other.data, old)))
            if other.name != name and sources.is_missing(other.data) and not sources.is_missing(there):
                moves[other.name] = there
    moved = (_moved(each, moves[each.name]) if each.name in moves else each for each in blend.sources)
    state.set_blend(replace(blend, sources=tuple(moved)))
    state.update(browse=None)
    state.unpick()


def _moved(source: BlendSource, data: str) -> BlendSource:
    """A recipe's other files move with its data."""
    if source.unconfirmed is None:
        return replace(source, data=data)
    new = recipes.as_blend_source(source.name, source.unconfirmed.moved(sources.locate(data)))
    return replace(new, weight=source.weight, split=source.split, options={**source.options, **new.options})


def _free_name(name: str, taken: Collection[str]) -> str:
    name = "data" if source_name_fault(name, ()) else name
    return next(each for n in count(1) if (each := name if n == 1 else f"{name}-{n}") not in taken)
