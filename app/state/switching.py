"""Turning to other data, and what a tab keeps for each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

import streamlit as st

from app.settings import DEFAULT_BATCHING, UPLOAD, Settings, source_of
from app.state.changing import update
from app.state.current import settings, shows_blend, store
from loaders.demo import DEMO
from loaders.recipe.files import is_recipe

Kept = TypeVar("Kept")

#: What stands for a blend where other data goes by its path.
_BLEND = "blend:"


def open_data(data: str) -> None:
    """Turn to other data, as it was left. New data takes over the batch size and seed, and is previewed."""
    update(browse=None)
    now = settings()
    if now.misplaced and not data.startswith(DEMO) and now.blend is None:
        update(data=data, preview=is_path(data))
        return
    turn_to(now if data == key_of(now) else left_settings().get(data, afresh(data, now)))


def forget_uploads(data: str) -> None:
    """The uploads that the settings were made for are gone. Turn to `data` as to any that is new."""
    for held in (left_settings(), st.session_state.get("kept", {})):
        for name in [name for name in held if name.startswith(UPLOAD)]:
            del held[name]
    store(afresh(data, settings()))


def kept(name: str, make: Callable[[], Kept]) -> Kept:
    """What this tab holds for the open data that has no place in a link. It goes when the data does."""
    now = settings()
    data = UPLOAD if now.data.startswith(UPLOAD) else now.data
    if now.blend is not None:
        data = _BLEND if shows_blend() else f"{_BLEND}{now.source}:{data}"
    own = st.session_state.setdefault("kept", {}).setdefault(data, {})
    if name not in own:
        own[name] = make()
    return cast(Kept, own[name])


def open_demo(kind: str) -> None:
    open_data(DEMO + kind)


def open_source(source: str, otherwise: str) -> None:
    """Return to the data that was last open under Demo, Path, Upload or Blend."""
    last = next((left for left in reversed(left_settings().values()) if mode_of(left) == source), None)
    open_data(otherwise) if last is None else turn_to(last)


def mode_of(given: Settings) -> str:
    return source_of(given.data) if given.blend is None else "Blend"


def left_blends() -> list[Settings]:
    """The blends that this tab has turned away from, the latest first."""
    return [each for each in reversed(left_settings().values()) if each.blend is not None]


def turn_to(new: Settings) -> None:
    """Replace all settings, and keep the old ones for when their data is opened again."""
    if "settings" in st.session_state:
        left_settings().pop(key_of(settings()), None)
        # A return to the path of a blend's recipe would only open the blend again.
        if new.blend is None or not is_recipe(settings().data):
            left_settings()[key_of(settings())] = replace(settings(), browse=None)
    store(new)


def key_of(given: Settings) -> str:
    """What its settings are kept under. A look at the demo leaves the user's own blend as it is."""
    if given.blend is None:
        return given.data
    return _BLEND + (DEMO if all(each.data.startswith(DEMO) for each in given.blend.sources) else "")


def afresh(data: str, before: Settings) -> Settings:
    batch_size = before.batching.batch_size or DEFAULT_BATCHING.batch_size
    batching = replace(DEFAULT_BATCHING, batch_size=batch_size)
    return Settings(data, batching=batching, seed=before.seed, preview=is_path(data))


def is_path(data: str) -> bool:
    return bool(data) and source_of(data) == "Path"


def left_settings() -> dict[str, Settings]:
    """The settings that each data was left with, the latest last."""
    left: dict[str, Settings] = st.session_state.setdefault("left", {})
    return left
