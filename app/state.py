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
from app.settings import (
    DEFAULT_BATCHING,
    UPLOAD,
    Blending,
    Settings,
    as_source,
    focused,
    from_query,
    source_of,
    to_query,
)
from app.view import View
from loaders.analysis.blends import Served, served, with_split
from loaders.analysis.padding import dropped_sentence, plan_of, summarise
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching, parse_by
from loaders.blended import TRAIN, BlendedDataset
from loaders.core import Corpus, Dataset
from loaders.core.blend import Blend
from loaders.core.spelling import quote
from loaders.core.splits import role_of
from loaders.demo import DEMO
from loaders.recipe.files import is_recipe

Kept = TypeVar("Kept")

_drawing = ContextVar("drawing", default=False)

#: The page, and what stands for a blend where other data goes by its path.
BLEND_PAGE, _BLEND = "blend", "blend:"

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

    @property
    def served(self) -> Served:
        """What figures are counted in: the split, or for a blend its epoch, with weights and repeats."""
        if not isinstance(self.corpus, Blend) or self.corpus.mix.is_plain:
            return Served(self.corpus)
        return cached(served, self.corpus, self.batching, self.seed)

    @property
    def place(self) -> str:
        """The same in words."""
        return self.split if self.served.indices is None else f"an epoch of {self.split}"

    @property
    def served_splits(self) -> Dataset:
        """The same for every split."""
        if not isinstance(self.dataset, BlendedDataset):
            return self.dataset
        return cached(with_split, self.dataset, TRAIN, replace(self, split=TRAIN).served.corpus)


def selection(*, allow_empty: bool = False) -> Selection:
    """What the page should show. If the split has no examples, says so and ends the page, unless allowed."""
    chosen: Selection = st.session_state["selection"]
    if not allow_empty and not len(chosen.corpus):
        st.info("This split has no examples to show.", icon=":material/info:")
        st.caption("Choose another split in the sidebar, or see where its rows went on the Overview page.")
        st.stop()
    return chosen


def selection_if_any() -> Selection | None:
    """For the Blend page, which is also drawn while nothing opens."""
    chosen: Selection | None = st.session_state.get("selection")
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
    wanted = settings().split if has_split() else None
    first = next(iter(dataset))
    if (blend := settings().blend) and wanted not in dataset.splits:
        # The blend and each source have their own names for their splits.
        trained = None if shows_blend() else blend.source(str(settings().source)).split
        alike = [split for split in dataset if wanted and role_of(split) == role_of(wanted)]
        first, wanted = (
            next(each for each in (*alike, trained or first, first) if each in dataset.splits),
            None,
        )
    elif wanted is not None and wanted not in dataset.splits:
        detail = f"This is {first} instead. The splits are: {', '.join(dataset)}."
        announce("warning", "There is no such split", f"The data has no split {quote(wanted)}. {detail}")
        set_split(wanted := None)
    if isinstance(by := settings().batching.by, str) and "," in by:
        with suppress(ValueError):
            adopt(replace(settings().batching, by=parse_by(by, dataset[first].fields)))
    now = settings()
    st.session_state["selection"] = chosen = Selection(dataset, wanted or first, now.batching, now.seed)
    return chosen


def settings() -> Settings:
    current: Settings = st.session_state["settings"]
    return current


def blend() -> Blending:
    if (found := settings().blend) is None:
        raise ValueError("No blend is open any more.")
    return found


def shows_blend() -> bool:
    """Whether a whole blend is on show, and not one source. The Blend page shows one to set its reading."""
    now = settings()
    if now.blend is None or needs_one_source():
        return False
    return not (now.preview if page() == BLEND_PAGE else now.alone)


def has_split() -> bool:
    """The Blend page is about the split that has weights."""
    return not (page() == BLEND_PAGE and shows_blend())


def needs_one_source() -> bool:
    return bool(st.session_state.get("of one source"))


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
    new = replace(settings(), **changes)
    if new.blend is not None and new.source is not None:
        source = as_source(new, new.blend.source(new.source))
        new = replace(new, blend=new.blend.with_source(new.source, **vars(source)))
    _store(new)


def set_blend(new: Blending, source: str | None = None) -> None:
    _store(focused(replace(settings(), blend=new), source or settings().source))


def show_source(name: str | None) -> None:
    """Put one source on show, or with None the whole blend."""
    now = settings()
    alone = now.alone if needs_one_source() or page() == BLEND_PAGE else name is not None
    _turn_to_source(name or now.source, alone)
    update(preview=page() == BLEND_PAGE and name is not None, browse=None)


def unpick() -> None:
    """Let go of the rows that were picked, since their numbers now mean others."""
    update(views={name: each.unpicked() for name, each in settings().views.items()})


def look(**changes: Any) -> None:
    """Change this page's view."""
    show(view().changed(**changes))


def show(new: View) -> None:
    """Replace this page's view."""
    update(views={**settings().views, page(): new})


def set_split(split: str | None) -> None:
    update(split=split)
    unpick()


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
    if now.misplaced and not data.startswith(DEMO) and now.blend is None:
        update(data=data, preview=_is_path(data))
        return
    turn_to(now if data == _home(now) else _left().get(data, _afresh(data, now)))


def forget_uploads(data: str) -> None:
    """The uploads that the settings were made for are gone. Turn to `data` as to any that is new."""
    for store in (_left(), st.session_state.get("kept", {})):
        for name in [name for name in store if name.startswith(UPLOAD)]:
            del store[name]
    _store(_afresh(data, settings()))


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
    last = next((left for left in reversed(_left().values()) if mode_of(left) == source), None)
    open_data(otherwise) if last is None else turn_to(last)


def mode_of(given: Settings) -> str:
    return source_of(given.data) if given.blend is None else "Blend"


def left_blends() -> list[Settings]:
    """The blends that this tab has turned away from, the latest first."""
    return [each for each in reversed(_left().values()) if each.blend is not None]


def turn_to(new: Settings) -> None:
    """Replace all settings, and keep the old ones for when their data is opened again."""
    if "settings" in st.session_state:
        _left().pop(_home(settings()), None)
        # A return to the path of a blend's recipe would only open the blend again.
        if new.blend is None or not is_recipe(settings().data):
            _left()[_home(settings())] = replace(settings(), browse=None)
    _store(new)


def within(source: str | None = None) -> Path | None:
    """The folder, if any, that every file of the data on show or of a blend's `source` must lie in."""
    if source is not None:
        return sources.boundary(blend().source(source).data)
    return sources.data_root() if shows_blend() else sources.boundary(settings().data)


def link(
    name: str,
    label: str,
    icon: str | None = None,
    to: View | None = None,
    split: str | None = None,
    source: str | None = None,
    alone: bool | None = None,
    **details: Any,
) -> None:
    """A link to `pages/<name>.py` with the current settings: as it was left, or `to` a view of a `split`.

    In a blend, that view may be of another `source`.
    """
    now = replace(settings(), browse=None, preview=False, split=split or settings().split)
    now = focused(replace(now, alone=now.alone if alone is None else alone), source or now.source)
    query = to_query(now if to is None else replace(now, views={name: to}), name)
    if to is not None:
        st.session_state.setdefault("leads", []).append((name, query, to, now))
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


def read_url(name: str, of_one_source: bool = False) -> None:
    """Begin a redraw of the page `name`. The URL decides only in a new tab, and on Back and Forward.

    At other times it may lag: a click sends the URL of the moment, before the edit just made has reached it.
    """
    begun = "settings" in st.session_state
    turned, st.session_state["page"] = st.session_state.get("page") != name, name
    st.session_state["of one source"], st.session_state["selection"] = of_one_source, None
    st.session_state["from url"] = not begun or internals.is_back_or_forward()
    leads = st.session_state.pop("leads", [])
    if not st.session_state["from url"]:
        if turned:
            update(browse=None, preview=False)
        if turned and name == BLEND_PAGE:
            _turn_to_source(settings().source, alone=False)
        for target, query, to, there in leads:
            if (target, query) == (name, st.query_params.to_dict()):
                _turn_to_source(there.source, there.alone)
                if there.split != settings().split:
                    set_split(there.split)
                update(views={**settings().views, name: to})
        return
    start = os.environ.get("BATCHLENS_OPEN") or Settings().data
    earlier = [settings(), *_left().values()] if begun else []
    new, ignored = from_query(st.query_params.to_dict(), start, name, earlier)
    if not begun and new.data.startswith(UPLOAD) and "/" not in new.data:
        # A reload ends the uploads, and so what was set for them.
        new = _afresh(UPLOAD, new)
    turn_to(new if begun or st.query_params else replace(new, preview=_is_path(start)))
    elsewhere = {other: each for other, each in _left().get(_home(new), new).views.items() if other != name}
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


def _turn_to_source(name: str | None, alone: bool) -> None:
    now = settings()
    if (name, alone) != (now.source, now.alone):
        # Only a search is worth taking along: fields, findings and other deliveries are each source's own.
        views = {page: View(search=each.search) for page, each in now.views.items()}
        _store(focused(replace(now, alone=alone, views=views), name))


def _home(given: Settings) -> str:
    """What its settings are kept under. A look at the demo leaves the user's own blend as it is."""
    if given.blend is None:
        return given.data
    return _BLEND + (DEMO if all(each.data.startswith(DEMO) for each in given.blend.sources) else "")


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
