"""The one home of what the user has set, searched and picked. Controls edit it, and the URL mirrors it."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import streamlit as st

from app import edits, internals, sources, ui, wording
from app.memo import cached
from app.settings import DEFAULT_BATCHING, UPLOAD, Settings, from_query, source_of, to_query
from app.view import View
from loaders.analysis.padding import dropped_sentence, plan_of, summarise
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching, parse_by
from loaders.core import Corpus, Dataset
from loaders.core.spelling import quote
from loaders.demo import DEMO

Kept = TypeVar("Kept")

_drawing = ContextVar("drawing", default=False)

_IGNORED = "Part of this link was ignored"


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    split: str
    batching: Batching
    seed: int

    @property
    def corpus(self) -> Corpus:
        return self.dataset[self.split]

    def plan(self, epoch: int = 0) -> Plan:
        """The batches that a `Loader` with these settings gives."""
        return cached(plan_of, self.corpus, self.batching, self.seed, epoch)

    def ordinary_plan(self) -> Plan:
        """The epoch that stands for the run: a sorted first one does not."""
        return self.plan(ordinary_epoch(self.batching))


def selection(*, allow_empty: bool = False) -> Selection:
    """What the page should show. If the split has no examples, says so and ends the page, unless allowed."""
    chosen: Selection = st.session_state["selection"]
    if not allow_empty and not len(chosen.corpus):
        st.info("This split has no examples to show.", icon=":material/info:")
        st.caption("Choose another split in the sidebar, or see where its rows went on the Overview page.")
        st.stop()
    return chosen


def warn_of_no_batch(plan: Plan) -> bool:
    """Whether the batch settings drop every example. If so, says why."""
    if not len(plan):
        why = wording.of_batching(dropped_sentence(summarise(plan).dropped))
        ui.notice("warning", "These settings leave no batch.", f"{why} {wording.NO_BATCH_ADVICE}")
    return not len(plan)


def select(dataset: Dataset) -> Selection:
    """Make `dataset`, with the current settings, what the pages show."""
    update(misplaced=False)
    wanted = settings().split
    first = next(iter(dataset))
    if wanted is not None and wanted not in dataset.splits:
        detail = f"This is {first} instead. The splits are: {', '.join(dataset)}."
        announce("warning", "There is no such split", f"The data has no split {quote(wanted)}. {detail}")
        set_split(None)
    if isinstance(by := settings().batching.by, str) and "," in by:
        with suppress(ValueError):
            adopt(replace(settings().batching, by=parse_by(by, dataset[first].fields)))
    now = settings()
    st.session_state["selection"] = chosen = Selection(dataset, now.split or first, now.batching, now.seed)
    return chosen


def settings() -> Settings:
    current: Settings = st.session_state["settings"]
    return current


def page() -> str:
    return str(st.session_state["page"])


def view() -> View:
    """What is searched, picked and paged on this page."""
    return settings().views.get(page(), View())


def picked(name: str, choices: Container[Any], default: Any = None) -> Any:
    """A field of the view if it is one of `choices`, or else `default`. A link that misses is told so."""
    value = getattr(view(), name)
    if value is not None and value in choices:
        return value
    if value is not None and st.session_state["from url"]:
        ui.notice("warning", _IGNORED, f"There is no {name.replace('_', ' ')} {quote(str(value))} here.")
    return default


def update(**changes: Any) -> None:
    """Change some settings. This and the functions below are for callbacks: a page cannot call them."""
    _store(replace(settings(), **changes))


def look(**changes: Any) -> None:
    """Change this page's view."""
    show(view().changed(**changes))


def show(new: View) -> None:
    """Replace this page's view."""
    update(views={**settings().views, page(): new})


def set_split(split: str | None) -> None:
    update(split=split, views={name: each.unpicked() for name, each in settings().views.items()})


def adopt(batching: Batching) -> None:
    """Use these batch settings on every page."""
    update(batching=batching)


def set_batching(name: str, value: Any) -> None:
    """Change one batch setting, and say which others gave way to it."""
    before = settings().batching
    adopt(after := edits.with_setting(before, name, value))
    if others := [key for key, was in vars(before).items() if key != name and getattr(after, key) != was]:
        st.toast(ui.literal(f"Also changed: {wording.describe(after, others)}"))


def open_data(data: str) -> None:
    """Turn to other data, as it was left. New data takes over the batch size and seed, and is previewed."""
    update(browse=None)
    now = settings()
    if now.misplaced and not data.startswith(DEMO):
        update(data=data, preview=_is_path(data))
        return
    turn_to(now if data == now.data else _left().get(data, _afresh(data, now)))


def forget_uploads(data: str) -> None:
    """The uploads that the settings were made for are gone. Turn to `data` as to any that is new."""
    for store in (_left(), st.session_state.get("kept", {})):
        for name in [name for name in store if name.startswith(UPLOAD)]:
            del store[name]
    _store(_afresh(data, settings()))


def kept(name: str, make: Callable[[], Kept]) -> Kept:
    """What this tab holds for the open data that has no place in a link. It goes when the data does."""
    data = settings().data
    own = st.session_state.setdefault("kept", {}).setdefault(UPLOAD if data.startswith(UPLOAD) else data, {})
    if name not in own:
        own[name] = make()
    return cast(Kept, own[name])


def open_demo(kind: str) -> None:
    open_data(DEMO + kind)


def open_source(source: str, otherwise: str) -> None:
    """Return to the data that was last open under Demo, Path or Upload."""
    last = next((left for left in reversed(_left().values()) if source_of(left.data) == source), None)
    open_data(otherwise) if last is None else turn_to(last)


def turn_to(new: Settings) -> None:
    """Replace all settings, and keep the old ones for when their data is opened again."""
    if "settings" in st.session_state:
        _left().pop(settings().data, None)
        _left()[settings().data] = replace(settings(), browse=None)
    _store(new)


def within() -> Path | None:
    """The folder that every file read or written for the current data must lie in, if there is one."""
    return sources.boundary(settings().data)


def link(
    name: str,
    label: str,
    icon: str | None = None,
    to: View | None = None,
    split: str | None = None,
    **details: Any,
) -> None:
    """A link to `pages/<name>.py` with the current settings: as it was left, or `to` a view of a `split`."""
    now = replace(settings(), browse=None, preview=False, split=split or settings().split)
    query = to_query(now if to is None else replace(now, views={name: to}), name)
    if to is not None:
        st.session_state.setdefault("leads", []).append((name, query, to, now.split))
    st.page_link(page_file(name), label=label, icon=icon, query_params=query, **details)


@cache
def page_file(name: str) -> Path:
    return Path(__file__).resolve().parents[1] / "pages" / f"{name}.py"


def announce(level: ui.Level, title: str, detail: str = "") -> None:
    """Have the router show a notice once, above the page."""
    st.session_state.setdefault("notices", []).append((level, title, detail))


def show_notices() -> None:
    for notice in st.session_state.pop("notices", []):
        ui.notice(*notice)


def read_url(name: str) -> None:
    """Begin a redraw of the page `name`. The URL decides only in a new tab, and on Back and Forward.

    At other times it may lag: a click sends the URL of the moment, before the edit just made has reached it.
    """
    begun = "settings" in st.session_state
    turned, st.session_state["page"] = st.session_state.get("page") != name, name
    st.session_state["from url"] = not begun or internals.is_back_or_forward()
    leads = st.session_state.pop("leads", [])
    if not st.session_state["from url"]:
        if turned:
            update(browse=None, preview=False)
        for target, query, to, split in leads:
            if (target, query) == (name, st.query_params.to_dict()):
                if split != settings().split:
                    set_split(split)
                update(views={**settings().views, name: to})
        return
    start = os.environ.get("BATCHLENS_OPEN") or Settings().data
    earlier = [settings(), *_left().values()] if begun else []
    new, ignored = from_query(st.query_params.to_dict(), start, name, earlier)
    if not begun and new.data.startswith(UPLOAD) and "/" not in new.data:
        # A reload ends the uploads, and so what was set for them.
        new = _afresh(UPLOAD, new)
    turn_to(new if begun or st.query_params else replace(new, preview=_is_path(start)))
    elsewhere = {other: each for other, each in _left().get(new.data, new).views.items() if other != name}
    update(views={**elsewhere, **new.views}, misplaced=_is_path(new.data) and sources.is_missing(new.data))
    if ignored:
        announce("warning", _IGNORED, wording.of_batching("\n".join(ignored)))


def write_url() -> None:
    query = to_query(settings(), page())
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)


@contextmanager
def drawing() -> Iterator[None]:
    """While a page is drawn. What it shows then follows from the settings, and never the reverse."""
    token = _drawing.set(True)
    try:
        yield
    finally:
        _drawing.reset(token)


def _store(new: Settings) -> None:
    if _drawing.get():
        raise RuntimeError("Drawing a page must not change the settings. Change them in a callback.")
    st.session_state["settings"] = new


def _afresh(data: str, before: Settings) -> Settings:
    batch_size = before.batching.batch_size or DEFAULT_BATCHING.batch_size
    batching = replace(DEFAULT_BATCHING, batch_size=batch_size)
    return Settings(data, batching=batching, seed=before.seed, preview=_is_path(data))


def _is_path(data: str) -> bool:
    return bool(data) and source_of(data) == "Path"


def _left() -> dict[str, Settings]:
    """The settings that each data was left with, the latest last."""
    left: dict[str, Settings] = st.session_state.setdefault("left", {})
    return left
