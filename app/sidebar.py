"""The controls that all pages share: the data, how to read it, the split, and the batch settings."""

from __future__ import annotations

from functools import partial
from itertools import combinations

import streamlit as st
from streamlit.typing import UploadedFile

from app import (
    blend_edits,
    browsing,
    controls,
    edits,
    internals,
    options,
    sources,
    state,
    ui,
    uploads,
    wording,
)
from app.settings import UPLOAD, Settings
from app.state import Selection
from loaders.analysis.preview import Preview
from loaders.batching.caps import can_pack
from loaders.batching.settings import Batching, parse_share, whole_number
from loaders.core.values import hints
from loaders.demo import BLEND_DEMO, DEMO, DEMO_TITLES
from loaders.recipe.files import is_recipe
from loaders.review.places import NAME as REVIEW

#: What each source opens on the first time.
_SOURCES = {"Demo": Settings().data, "Path": "", "Upload": UPLOAD, "Blend": BLEND_DEMO}
_DEMOS = {**DEMO_TITLES, BLEND_DEMO.removeprefix(DEMO): "A blend of three texts"}


def data_controls() -> None:
    data = state.settings().data
    mode = state.mode_of(state.settings())
    modes = [each for each in _SOURCES if each != "Blend" or mode == each or state.left_blends()]
    with st.sidebar.container(gap="xsmall"):
        turn = controls.bind("mode", mode, lambda source: state.open_source(source, _SOURCES[source]))
        with st.container(key="bl-modes"):
            st.segmented_control("Data", modes, required=True, width="stretch", **turn)
        if mode == "Demo":
            controls.choice(
                "Demo",
                list(_DEMOS),
                "demo",
                data.removeprefix(DEMO),
                state.open_demo,
                format_func=lambda kind: _DEMOS.get(kind, kind),
                label_visibility="collapsed",
            )
        elif state.shows_blend():
            ui.note("Each source has its own reading options. Choose one at the top of the page.")
        elif mode in ("Path", "Blend"):
            st.text_input(
                "Path",
                placeholder="A folder, a file or a recipe",
                label_visibility="collapsed",
                **controls.bind("path", data, lambda text: blend_edits.choose_data(sources.unquoted(text))),
            )
            st.button("Browse", icon=":material/folder_open:", width="stretch", on_click=browsing.begin)
        else:
            _upload_controls()


def setting_controls(chosen: Selection | None, error: Exception | None, found: Preview) -> None:
    """The controls that depend on the data."""
    now = state.settings()
    with st.sidebar.container(gap="xsmall"):
        if chosen is None and error is None:
            return
        if not state.shows_blend():
            with st.expander(
                "Reading options", expanded=now.blend is not None and state.page() == state.BLEND_PAGE
            ):
                options.reading_controls(found, error)
        if chosen is None:
            return
        if len(chosen.dataset) > 1 and state.has_split():
            controls.choice("Split", list(chosen.dataset), "split", chosen.split, state.set_split)
        for column, name in zip(st.columns(2, gap="xsmall"), ("batch_size", "max_tokens"), strict=True):
            with column:
                _batching_control(name)
        _buckets_control(chosen)
        with st.expander("More batch settings"):
            controls.choice(
                wording.BATCHING["by"][0],
                [*chosen.corpus.fields, *combinations(chosen.corpus.fields, 2)],
                "by",
                now.batching.by,
                partial(state.set_batching, "by"),
                placeholder="The longest field",
                format_func=lambda by: by if isinstance(by, str) else " and ".join(by),
                help=wording.BATCHING["by"][1],
            )
            rest = [
                name for name in hints(Batching) if name not in ("batch_size", "max_tokens", "buckets", "by")
            ]
            if not can_pack(chosen.corpus) and now.batching.pack is None:
                rest.remove("pack")
            for name in sorted(rest, key=lambda name: hints(Batching)[name] is bool):
                _batching_control(name)
            controls.typed(
                "Seed", int, "seed", now.seed, _set_seed, "With the epoch, it decides the order.", "0"
            )


def boundaries_control(chosen: Selection) -> None:
    """The boundaries in use. Unlike in the sidebar, a lone number is a boundary here."""
    shown = ", ".join(map(str, chosen.ordinary_plan().boundaries))
    batching = chosen.batching
    # Typed boundaries would make a grid over both lengths, which is another way to batch altogether.
    searched = isinstance(batching.by, tuple) and (
        isinstance(batching.buckets, int) or bool(batching.max_recurrence)
    )
    st.text_input(
        "Boundaries",
        placeholder="None",
        help="Lengths such as `20, 40` or `1,200`. A length on a boundary goes to the bucket above.",
        disabled=searched,
        **controls.bind("lengths.boundaries", shown, partial(_set_boundaries, chosen)),
    )
    if searched:
        control = "Buckets" if batching.buckets else "Most recurrence"
        ui.note(f"By two lengths, the groups are found for you. Change “{control}” for more or fewer.")


def _buckets_control(chosen: Selection) -> None:
    def read(text: str) -> None:
        _set_boundaries(chosen, text, count=len(text.split()) == 1 and "," not in text)

    buckets = chosen.batching.buckets or ()
    shown = (
        str(buckets) if isinstance(buckets, int) else ", ".join(map(str, buckets)) + "," * (len(buckets) == 1)
    )
    label, help = wording.BATCHING["buckets"]
    st.text_input(label, placeholder="None", help=help, **controls.bind("buckets", shown, read))


def _set_boundaries(chosen: Selection, text: str, count: bool = False) -> None:
    numbers = edits.parse_lengths(text, int(chosen.corpus.lengths().max(initial=0)))
    state.set_batching("buckets", numbers[0] if count else numbers or None)
    if numbers and not count and isinstance(chosen.batching.by, tuple):
        cells = (len(numbers) + 1) ** 2
        st.toast(f"The boundaries apply to both lengths, which makes up to {cells:,} buckets.")


def _batching_control(name: str) -> None:
    label, help = wording.control(name, wording.BATCHING)
    value = getattr(state.settings().batching, name)
    if name != "max_recurrence":
        controls.typed(
            label, hints(Batching)[name], name, value, partial(state.set_batching, name), help, "None"
        )
        return

    def read(text: str) -> None:
        state.set_batching(name, parse_share(text) if text.strip() else None)

    st.text_input(
        label, placeholder="None", help=help, **controls.bind(f"{name}.text", str(value or ""), read)
    )


def _set_seed(seed: int | None) -> None:
    state.update(seed=whole_number("The seed", seed or 0, 0))


def _upload_controls() -> None:
    # An uploader forgets its files once it is off the screen. So it only takes them in, and is then replaced.
    inbox = controls.watch(f"files.{st.session_state.setdefault('deliveries', 0)}", _take_in)
    st.file_uploader("Files", accept_multiple_files=True, label_visibility="collapsed", **inbox)
    if names := uploads.names():
        st.multiselect(uploads.TITLE, names, **controls.bind("uploaded", names, _keep_uploads))


def _take_in(files: list[UploadedFile]) -> None:
    st.session_state["deliveries"] += 1
    internals.release_uploads(file.file_id for file in files)
    added = uploads.add(files)
    if not (state.settings().kind or state.settings().options) or not _set_for():
        _set_for().update(uploads.data_names())
    recipes = [name for name in added if is_recipe(name) and name != REVIEW]
    state.update(data=UPLOAD + recipes[0] if recipes else sources.uploaded(), preview=True)


def _keep_uploads(names: list[str]) -> None:
    uploads.keep_only(names)
    if _set_for() and _set_for().isdisjoint(names):
        if not uploads.data_names():
            uploads.keep_only([])  # Their review goes with them.
        state.forget_uploads(sources.uploaded())
        _set_for().update(uploads.data_names())
    else:
        state.update(data=sources.uploaded())


def _set_for() -> set[str]:
    """The uploads that the reading options were set for. Later ones only take those options over."""
    return state.kept("uploads", set)
