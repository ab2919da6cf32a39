"""The Blend page's controls beside its table: adding sources, the mix, and options for all sources."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import streamlit as st

from app import blend_edits, blend_table, browsing, controls, options, sources, state, ui, wording
from app.blends import Opened
from app.settings import UPLOAD
from loaders.analysis.blends import unit_names
from loaders.core.blend import UNITS
from loaders.core.spelling import count_of, listed, shorten
from loaders.core.splits import role_of
from loaders.core.values import hints
from loaders.demo import BLEND_DEMO, DEMO, DEMO_TITLES
from loaders.kinds.registry import KINDS
from loaders.recipe.schema import source_name

_FACTORS = {"k": 10**3, "m": 10**6, "b": 10**9}
_DIFFERS = "Differs by source"


def invite() -> None:
    """The page while no blend is open."""
    ui.headline("Train on several corpora at once, and see what an epoch holds of each before you do.")
    data = state.settings().data
    can_add = not data.startswith(UPLOAD) and bool(data) and not sources.is_missing(data)
    with ui.card("Start a blend", "Each source keeps its own reading options and review."):
        adding()
        with st.container(horizontal=True, gap="xsmall"):
            if can_add:
                label = ui.literal(f"Start with the open data: {shorten(source_name(data), 40)}")
                controls.button(label, "blend.start", blend_edits.add_open_data, icon=":material/add:")
            st.button("Open the demo blend", on_click=state.open_data, args=(BLEND_DEMO,))
        if data.startswith(UPLOAD):
            ui.note(blend_edits.NO_UPLOADS)
    browser()
    for at, left in enumerate(state.left_blends()):
        names = listed(left.blend.names if left.blend else [], 5)
        with ui.card("A blend that you left", names), st.container(horizontal=True, gap="xsmall"):
            st.button("Return to it", f"blend.return.{at}", on_click=state.turn_to, args=(left,))
            if can_add:
                controls.button(
                    "Add the open data to it", f"blend.join.{at}", partial(blend_edits.add_open_data, left)
                )


def adding() -> None:
    def add_typed(text: str) -> None:
        blend_edits.add_path(sources.unquoted(text))

    def add_demo(kind: str | None) -> None:
        blend_edits.add_path(DEMO + kind if kind else "")

    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.text_input(
            "Add a source",
            placeholder="Add a source: type the path of a folder, a file or a recipe, and press Enter",
            icon=":material/add:",
            label_visibility="collapsed",
            **controls.bind("blend.add", "", add_typed),
        )
        st.button(
            "Browse", "blend.browse", icon=":material/folder_open:", on_click=lambda: _enter(browsing.start())
        )
        controls.choice(
            "Add a demo",
            list(DEMO_TITLES),
            "blend.demo",
            None,
            add_demo,
            format_func=DEMO_TITLES.__getitem__,
            placeholder="Add a demo",
            label_visibility="collapsed",
            width=200,
        )


def browser() -> None:
    """It stays open after a source is added, as the next often lies beside it."""

    def add(path: Path) -> None:
        folder = state.view().folder
        controls.attempt(partial(blend_edits.add_path, sources.name_of(path)))
        state.look(folder=folder)

    if (folder := state.view().folder) is not None:
        browsing.walk(folder, "Add this folder", add, _enter, partial(state.look, folder=None), "Close")


def explain(opened: Opened) -> None:
    """Why there is no epoch to show."""
    if opened.problems:
        count = count_of(len(opened.problems), "source needs", "sources need")
        ui.notice("warning", f"{count} your attention before the blend can be shown.")
    elif opened.needs_tokenizer:
        ui.notice("warning", "Choose one tokenizer for all sources", wording.of_reading(opened.refusal))
    else:
        ui.notice("error", "These sources cannot be blended", wording.of_reading(opened.refusal))


def mixing(opened: Opened) -> None:
    blend = state.blend()
    names = {unit: unit.replace("_", " ") for unit in UNITS}
    if opened.train is not None:
        names = unit_names(opened.train)
    by, temperature, total = st.columns(3, gap="xsmall")
    with by:
        controls.choice(
            "Weights count",
            [unit for unit in UNITS if unit in names],
            f"blend.by.{names['tokens']}",
            blend.by,
            partial(blend_edits.set_mix, "by"),
            format_func=lambda unit: names.get(unit, unit),
            help="By examples, a source of long documents swamps the rest.",
        )
    with temperature:
        help = "Above 1, small sources get more: weights, or else sizes, are raised to the power of 1 / this."
        apply = partial(blend_edits.set_mix, "temperature")
        controls.typed("Temperature", float | None, "blend.temperature", blend.temperature, apply, help, "1")
    total.text_input(
        wording.EPOCH_SIZE,
        placeholder="All sources",
        help="In the unit that weights count, such as `500,000` or `20M`.",
        **controls.bind("blend.total", "" if blend.total is None else f"{blend.total:,}", _set_total),
    )


def for_all_sources(opened: Opened) -> None:
    tokenizer, holdout, truncate = st.columns([5, 3, 3], gap="xsmall")
    with tokenizer:
        _shared("tokenizer", "Tokenizer for all", opened)
    with holdout:
        _shared("holdout", "Hold out", opened, " A source that has a dev split keeps that.")
    with truncate:
        _shared("truncate", "Truncate all", opened)


def of_one_source() -> None:
    """Under the panel that shows how it is read, or under the reason why it is not."""
    source, chosen = state.blend().source(str(state.settings().source)), state.selection_if_any()
    if chosen is not None and (len(chosen.dataset) > 1 or source.split):
        blend_table.split_control(source, list(chosen.dataset))
    ui.note(f"The sidebar has the path of {source.name}, and all its reading options.")
    st.button("Back to the blend", icon=":material/arrow_back:", on_click=state.show_source, args=(None,))


def _shared(option: str, label: str, opened: Opened, remark: str = "") -> None:
    taking = [each for each in state.blend().sources if _takes(each.name, option, opened)]
    value = blend_edits.common(taking, option)
    blank = _DIFFERS if value is None and any(option in each.options for each in taking) else "Not set"
    apply = partial(blend_edits.set_for_all, [each.name for each in taking], option)
    help, key = f"{wording.control(option, wording.OPTIONS)[1]}{remark}", f"blend.{option}"
    if not taking:
        st.text_input(label, placeholder="Not needed", help=help, disabled=True, key=f"{key}.none")
    elif option == "tokenizer":
        own = [str(each.options[option]) for each in taking if option in each.options]
        offered = list(dict.fromkeys([*own, *options.MODELS]))
        controls.choice(
            label, offered, key, value, apply, placeholder=blank, accept_new_options=True, help=help
        )
    else:
        hint = next(hints(kind.options)[option] for kind in KINDS.values() if option in hints(kind.options))
        controls.typed(label, hint, key, value, apply, help, blank)


def _takes(name: str, option: str, opened: Opened) -> bool:
    """A source that is not open may take any."""
    source, dataset = state.blend().source(name), opened.datasets.get(name)
    if option in source.options or dataset is None:
        return source.kind is None or option in hints(KINDS[source.kind].options)
    if option == "holdout" and len(dataset) > 1 and "dev" in map(role_of, dataset):
        return False
    return option in hints(KINDS[dataset.kind].options)


def _set_total(text: str) -> None:
    number = "".join(text.lower().replace(",", "").split())
    factor = _FACTORS.get(number[-1:], 1)
    try:
        total = round(float(number[:-1] if factor > 1 else number) * factor) if number else None
    except (ValueError, OverflowError):
        raise ValueError("“Epoch size” is a number, such as 500,000 or 20M.") from None
    blend_edits.set_mix("total", total)


def _enter(folder: Path) -> None:
    state.look(folder=sources.name_of(folder))
