"""The sources of the blend, a line each: name and weight to edit, and what an epoch holds of it."""

from __future__ import annotations

from functools import partial
from html import escape

import streamlit as st

from app import blend_edits, controls, sources, state, ui, wording
from app.blends import Opened
from app.memo import cached
from app.settings import BlendSource
from loaders.analysis import blends as analysis
from loaders.batching.plan import Plan
from loaders.charts.theme import SERIES
from loaders.core import DataError
from loaders.core.blend import Blend
from loaders.core.spelling import count_of, shorten

#: A figure, and the small words under it.
_Cell = tuple[str, str]

_WIDTHS = (3.1, 1.35, 7.6, 1.25)
_PATH_CHARACTERS = 36


def show(opened: Opened, epoch: tuple[Blend, Plan] | None) -> None:
    figures = _figures(*epoch) if epoch else {}
    titles = list(next(iter(figures.values()), ()))
    for place, own in zip(st.columns(_WIDTHS, gap="xsmall"), (["Source"], ["Weight"], titles), strict=False):
        place.html(_line([(title, "") for title in own], "bl-head"))
    for at, source in enumerate(state.blend().sources):
        with st.container(gap=None):
            name, weight, middle, buttons = st.columns(_WIDTHS, gap="xsmall", vertical_alignment="center")
            with name, st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
                st.html(f'<i class="bl-dot" style="background: {SERIES[at % len(SERIES)]}"></i>', width=12)
                _text("Name", source, source.name, partial(blend_edits.rename, source.name))
            with weight:
                _weight(source)
            with middle:
                if source.name in opened.problems:
                    _problem(source, opened)
                elif figures:
                    st.html(_line(list(figures[source.name].values())))
                else:
                    ui.note(_description(source, opened))
            with buttons, st.container(horizontal=True, gap="xxsmall", wrap=False):
                _buttons(source)


def split_control(source: BlendSource, splits: list[str]) -> None:
    controls.choice(
        "Split to train on",
        splits,
        f"blend.split.{source.name}",
        source.split,
        partial(blend_edits.change, source.name, "split"),
        placeholder="Automatic",
        width=220,
    )


def _figures(train: Blend, plan: Plan) -> dict[str, dict[str, _Cell]]:
    cells: dict[str, dict[str, _Cell]] = {name: {} for name in train.sources}
    for row in cached(analysis.shares, train, plan).to_dict("records"):
        natural = f"natural {ui.percent(row['natural'])}"
        cells[row["source"]][row["unit"].capitalize()] = ui.percent(row["share"]), natural
    for row in cached(analysis.sources, train, plan).to_dict("records"):
        own = cells[row["source"]]
        own["Passes"] = analysis.passes_words(row["passes"])
        own["Median length"] = f"{row['median']:,}", f"longest {row['longest']:,}"
        own["Size"] = (
            f"{row['examples']:,}",
            f"{row['too_long']:,} too long" if row["too_long"] else "examples",
        )
    return cells


def _line(cells: list[_Cell], style: str = "") -> str:
    parts = "".join(f"<span>{escape(figure)}<small>{escape(words)}</small></span>" for figure, words in cells)
    return f'<div class="bl-cells {style}">{parts}</div>'


def _text(label: str, source: BlendSource, value: str, apply: controls.Apply, **details: str) -> None:
    bound = controls.bind(f"blend.{label.lower()}.{source.name}", value, apply)
    title = ui.literal(f"{label} of {source.name}")
    st.text_input(title, label_visibility="collapsed", placeholder=details.get("placeholder"), **bound)


def _weight(source: BlendSource) -> None:
    def read(text: str) -> None:
        try:
            weight = float(text.strip().removesuffix("%")) if text.strip() else None
        except ValueError:
            raise ValueError("A weight is a number, such as 30 or 0.5.") from None
        blend_edits.change(source.name, "weight", weight)

    usual = state.blend().usual_weight
    shown = "" if source.weight is None else str(source.weight).removesuffix(".0")
    _text("Weight", source, shown, read, placeholder="By size" if usual is None else f"{usual:g}")


def _problem(source: BlendSource, opened: Opened) -> None:
    error = opened.problems[source.name]
    asks = isinstance(error, DataError) and bool(error.choices)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        if source.name in opened.datasets:
            st.html(_warning("Which split is for training?", ""))
            split_control(source, list(opened.datasets[source.name]))
        elif sources.is_missing(source.data):
            st.html(_warning("Not found.", "Correct its path:"), width=190)
            _text(
                "Path",
                source,
                source.data,
                lambda text: blend_edits.move(source.name, sources.unquoted(text)),
            )
        else:
            words = wording.of_question(error) if isinstance(error, DataError) else wording.of_reading(error)
            st.html(_warning("It has a question." if asks else "It does not open.", shorten(words, 240)))
            label, key = "Answer" if asks else "Settle it", f"blend.settle.{source.name}"
            st.button(label, key, type="primary", on_click=state.show_source, args=(source.name,))


def _warning(title: str, words: str) -> str:
    return f'<p class="bl-problem"><b>{escape(title)}</b> {escape(words)}</p>'


def _description(source: BlendSource, opened: Opened) -> str:
    dataset, path = opened.datasets[source.name], source.data
    path = path if len(path) <= _PATH_CHARACTERS else "…" + path[-_PATH_CHARACTERS:]
    size = count_of(sum(map(len, dataset.values())), "example")
    tokenizer = str(source.options.get("tokenizer", "no tokenizer")).rpartition("/")[2]
    return " · ".join((path, dataset.kind, size, tokenizer))


def _buttons(source: BlendSource) -> None:
    for name, icon, help, act in (
        ("read", "tune", f"Set up how {ui.literal(source.data)} is read", state.show_source),
        ("remove", "delete", "Remove it from the blend", blend_edits.remove),
    ):
        label = ui.literal(f"{'Set up' if name == 'read' else 'Remove'} {source.name}")
        with st.container(key=f"bl-icon-{name}-{state.blend().names.index(source.name)}", width="content"):
            controls.button(
                label,
                f"blend.{name}.{source.name}",
                partial(act, source.name),
                icon=f":material/{icon}:",
                help=help,
            )
