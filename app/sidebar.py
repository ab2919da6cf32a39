"""The controls that all pages share: the data, how to read it, the split, and the batch settings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import streamlit as st

from app import controls, options, sources, state
from app.settings import UPLOAD, Settings
from app.state import Selection
from app.values import show
from loaders.batching.settings import Batching, parse_buckets, whole_number
from loaders.core.values import hints
from loaders.demo import DEMO

_DEMOS = {
    "translation": "Translation",
    "speech": "Speech",
    "pinyin": "Pinyin to hanzi",
    "kbqa": "Knowledge-base questions",
    "lm": "Language modelling",
}

#: The label and the help of each batch setting. One that is missing here still gets a control.
_BATCHING = {
    "batch_size": ("Batch size", "Rows in a batch. Beside a budget, the most rows."),
    "max_tokens": ("Budget", "The most tokens or frames in a batch, padding included: rows × width."),
    "max_length": ("Length cap", "Longer examples are left out. Nothing is truncated."),
    "pad_to_multiple": ("Pad to a multiple of", "Rounds each batch's width up, as tensor cores like it."),
    "pack": (
        "Pack into rows of",
        "Lays whole examples end to end in rows of this length, in place of buckets.",
    ),
    "max_recurrence": (
        "Most recurrence",
        "Pad as little as possible while at most this share of batch mates meet again in the next epoch. "
        "0.01 is 1%.",
    ),
    "cost": (
        "Cost of a batch",
        "What the search for buckets minimises: cells, or width squared as in attention.",
    ),
    "shuffle": ("Shuffle", "A new order in each epoch."),
    "drop_last": ("Drop short last batches", "Leaves out each bucket's last batch if it has room to spare."),
    "fixed_shapes": (
        "Fixed shapes",
        "One shape for each bucket, rows included, so that XLA compiles once for it.",
    ),
    "shortest_first": ("Shortest first", "Runs the first epoch from short examples to long ones."),
}


def data_controls() -> None:
    data = state.settings().data
    mode = "Demo" if data.startswith(DEMO) else "Upload" if data.startswith(UPLOAD) else "Path"
    with st.sidebar.container(gap="xsmall"):
        modes = ["Demo", "Path", "Upload"]
        st.segmented_control(
            "Data", modes, required=True, width="stretch", **controls.bind("mode", mode, _turn_to)
        )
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
        elif mode == "Path":
            st.text_input(
                "Path",
                placeholder="A folder, a file or a recipe",
                label_visibility="collapsed",
                **controls.bind("path", data, _open_path),
            )
        else:
            st.file_uploader(
                "Files",
                accept_multiple_files=True,
                label_visibility="collapsed",
                **controls.watch("files", lambda files: state.open_data(sources.store_uploads(files))),
            )


def setting_controls(chosen: Selection | None, error: Exception | None) -> None:
    """The controls that depend on the data. If it failed to open, the reading options are unfolded."""
    now = state.settings()
    with st.sidebar.container(gap="xsmall"):
        if chosen is None and error is None:
            return
        with st.expander("Reading options", expanded=error is not None):
            options.reading_controls(chosen.dataset if chosen else None, error)
        if chosen is None:
            return
        if len(chosen.dataset) > 1:
            controls.choice(
                "Split", list(chosen.dataset), "split", chosen.split, lambda name: state.update(split=name)
            )
        for column, name in zip(st.columns(2, gap="xsmall"), ("batch_size", "max_tokens"), strict=True):
            with column:
                _batching_control(name)
        buckets_control("Buckets", "buckets", now.batching.buckets)
        with st.expander("More batch settings"):
            controls.choice(
                "Length to bucket by",
                list(chosen.corpus.fields),
                "by",
                now.batching.by,
                partial(state.set_batching, "by"),
                placeholder="The longest field",
            )
            rest = [
                name for name in hints(Batching) if name not in ("batch_size", "max_tokens", "buckets", "by")
            ]
            for name in sorted(rest, key=lambda name: hints(Batching)[name] is bool):
                _batching_control(name)
            controls.typed(
                "Seed", int, "seed", now.seed, _set_seed, "With the epoch, it decides the order.", "0"
            )


def buckets_control(label: str, key: str, buckets: int | Sequence[int] | None) -> None:
    shown = show(buckets, hints(Batching)["buckets"]).replace(",", ", ").strip() if buckets else ""
    st.text_input(
        label,
        placeholder="None",
        help="A count such as `10` searches for the boundaries with the least padding. "
        "A list such as `20, 40` gives them, and `20,` gives one. "
        "A length on a boundary goes to the bucket above.",
        **controls.bind(key, shown, lambda text: state.set_batching("buckets", parse_buckets(text))),
    )


def _batching_control(name: str) -> None:
    label, help = _BATCHING.get(name, (name, None))
    value = getattr(state.settings().batching, name)
    controls.typed(label, hints(Batching)[name], name, value, partial(state.set_batching, name), help, "None")


def _set_seed(seed: int | None) -> None:
    state.update(seed=whole_number("The seed", seed or 0, 0))


def _open_path(text: str) -> None:
    # File managers put quotes around a copied path.
    st.session_state["last path"] = path = text.strip().strip("\"'")
    state.open_data(path)


def _turn_to(mode: str) -> None:
    if mode == "Upload":
        state.open_data(sources.store_uploads([]))
    else:
        state.open_data(st.session_state.get("last path", "") if mode == "Path" else Settings().data)
