"""Open the chosen data, or say why it cannot be opened and offer the next step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from app import browsing, memo, options, preview, questions, sources, state, ui, uploads, wording
from app.memo import cached
from app.settings import UPLOAD, Settings
from app.values import is_sound
from loaders.analysis.preview import Preview
from loaders.core import DataError, Dataset
from loaders.demo import DEMO, FIRST_DEMO
from loaders.io.stores import StoreFault
from loaders.io.tasks import Progress, Runner
from loaders.loading import Located, locate, reopen

#: What bad data, bad settings or a missing extra raise. Their messages are written for the user.
EXPECTED = (ValueError, OSError, ImportError, StoreFault)

_ANYWHERE = "on the machine that runs this app, or by an address such as s3://bucket/corpus"
_QUESTIONS = {
    "choose-columns": "Which columns should be read?",
    "choose-files": "Which files should be read?",
    "choose-rows": "Which rows should be read?",
    "choose-assistant": "Who is the assistant?",
    "choose-sheet": "Which sheet should be read?",
    "choose-format": "How is this file written?",
    "choose-corpus": "Which corpus should be opened?",
    "ambiguous-kind": "Which kind of corpus is this?",
    "bad-encoding": "Which encoding is this text in?",
    "raw-audio": "Where are the transcripts of this audio?",
    "no-corpus": "No corpus was recognised here",
}


def dataset() -> Dataset | None:
    """The data that the settings name, read again only if its files changed. None if they name none yet."""
    now = state.settings()
    if not now.data:
        return None
    if now.data.startswith(UPLOAD) and not uploads.names():
        sources.locate(now.data)  # It refuses a name that leads out of the uploads.
        return None
    return with_options(now.kind, now.options)


def with_options(kind: str | None, given: Mapping[str, Any]) -> Dataset:
    return load(find(kind, given), state.settings().data)


def dataset_of(settings: Settings) -> Dataset:
    return load(_finder(settings)(), settings.data)


def make_room(count: int) -> None:
    """For so many datasets to be open at once."""
    memo.make_room(_load, count)


def load(found: Located, data: str) -> Dataset:
    with ui.progress() as progress:
        # Uploads stay out of the cache on disk, which would outlive them.
        return cached(_load, found, cache=not data.startswith(UPLOAD), progress=progress)


def find(kind: str | None, given: Mapping[str, Any]) -> Located:
    """The current data and review, under these options."""
    return _finder(replace(state.settings(), kind=kind, options=given))()


def reopener(of: Settings | None = None) -> Callable[[], Dataset]:
    """A function that gives the open data as its files and its review are by then. It needs no redraw.

    With settings, it gives the data `of` those instead.
    """
    now = of or state.settings()
    finder, cache = _finder(now), not now.data.startswith(UPLOAD)

    return lambda: cached(_load, finder(), cache=cache, progress=None)


def explain(error: Exception | None, found: Preview) -> None:
    """What stands in a page's place when no data is open."""
    data = state.settings().data
    code = error.code if isinstance(error, DataError) else None
    if error is None:
        _invite(data)
    elif isinstance(error, DataError) and (error.choices or code in _QUESTIONS):
        ui.notice(
            "info", _QUESTIONS.get(error.code, "A choice is needed to read this"), wording.of_question(error)
        )
        _ask(error, data, found)
    else:
        ui.notice("error", "The data could not be opened", wording.of_reading(error))
        kept = " The other settings are kept." * state.settings().misplaced
        ui.note(f"Correct the file, or change the path or the reading options.{kept}")
    if found.lines and code not in ("raw-audio", "choose-corpus"):
        preview.show(found, None, error)
    with st.container(horizontal=True):
        if state.settings().options or state.settings().kind:
            st.button("Reset the reading options", on_click=options.reset)
        if state.settings().blend is None:
            st.button("Open a demo", on_click=state.open_demo, args=(FIRST_DEMO,))


def _finder(now: Settings) -> Callable[[], Located]:
    path = now.data if now.data.startswith(DEMO) else sources.locate(now.data)
    review = str(sources.local(now.review)) if isinstance(now.review, str) else now.review
    where: dict[str, Any] = {"review": review, "within": sources.boundary(now.data), **now.options}
    recipe = now.followed
    reading = recipe and recipe.reading_for(path, now.kind, now.options)

    def find() -> Located:
        if recipe and reading:
            with suppress(DataError):
                return reopen(path, recipe.kind, reading, **where)
        return locate(path, now.kind, **where)

    return find


def _load(found: Located, cache: bool, progress: Progress | None) -> Dataset:
    return found.load("skip", cache, Runner(progress=progress))


def _invite(data: str) -> None:
    formats = (
        "Batchlens reads speech as audio, manifests or records, parallel text, TMX and id shards, pinyin "
        "corpora, knowledge-base questions, plain text, chats, and tables in JSON, CSV, TSV, Parquet or "
        "Arrow."
    )
    if data.startswith(UPLOAD):
        advice = (
            "Upload a corpus's files together, with its vocabulary: their names tell the splits apart. "
            "They stay in a private folder until this tab is closed or reloaded, "
            "and a later file replaces one of the same name. "
            f"The limit is {uploads.LIMITS}."
        )
        ui.notice("info", "Drop files into the sidebar", f"{advice}\n{formats}")
    else:
        where = "in the shared data folder" if sources.data_root() else _ANYWHERE
        advice = f"Name a folder, a file or a recipe {where}.\n{formats}"
        ui.notice("info", "Type a path in the sidebar, or browse", advice)
        browsing.show()


def _ask(error: DataError, data: str, found: Preview) -> None:
    folder = sources.locate(data)
    if "path" in error.choices:
        browsing.offer([folder / name for name in error.choices["path"] if is_sound(name)], base=folder)
    elif error.choices:
        questions.ask(error, [name for name, holds in found.columns.items() if holds != "other"])
    elif error.code == "raw-audio":
        browsing.offer_near_audio(folder)
    elif not data.startswith(DEMO):
        browsing.offer(sources.entries(folder, state.within()))
