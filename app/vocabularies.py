"""Choosing a vocabulary: others beside the one in use, a size for a coverage, and the download."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

import pandas as pd
import streamlit as st

from app import controls, opening, options, state, ui, wording
from app.memo import cached
from app.state import Selection
from loaders.analysis import vocabularies
from loaders.analysis.vocabularies import Figures
from loaders.core import Vocab
from loaders.core.spelling import shorten
from loaders.tokenizers.vocab_files import vocab_bytes

_MOST = 4
_JSON = b"{\n"
_WIDTHS = (1.25, *[1] * (_MOST + 1))

#: Each line's label, figure and form, and whether less is better.
_LINES: list[tuple[str, str, Callable[[float], str], bool]] = [
    ("Vocabulary size", "size", "{:,}".format, False),
    ("Unknown in {split}", "unknown", ui.percent, True),
    ("Unknown, worst other split", "unknown_held_out", ui.percent, True),
    ("Tokens a word", "per_word", "{:.2f}".format, True),
    ("Tokens a character", "per_character", "{:.3f}".format, True),
    ("Median length", "median", "{:,}".format, True),
    ("95th percentile", "most", "{:,}".format, True),
    ("Longest", "longest", "{:,}".format, True),
    ("Cells in an epoch", "cells", "{:,}".format, True),
    ("Steps in an epoch", "steps", "{:,}".format, True),
    ("Examples left out", "left_out", "{:,}".format, True),
]


def compare(chosen: Selection, name: str) -> None:
    dataset, wanted = chosen.dataset, list(state.view().compare[:_MOST])
    st.multiselect(
        "Compare with",
        list(dict.fromkeys([*options.tokenizers(), *wanted])),
        max_selections=_MOST,
        accept_new_options=True,
        placeholder="Pick a tokenizer, or type a Hugging Face name, a path or a size such as 8000",
        label_visibility="collapsed",
        wrap=True,
        **controls.bind("vocabulary.compare", wanted, lambda new: state.look(compare=tuple(new))),
    )
    if not wanted:
        return
    where = (chosen.split, name, chosen.batching, chosen.seed)
    measured = {"": cached(vocabularies.measure, dataset, *where)}
    for candidate in wanted:
        try:
            found = opening.find(dataset.kind, vocabularies.options_for(dataset, name, candidate))
            with ui.progress(f"Trying {candidate}") as progress:
                measured[candidate] = cached(vocabularies.measure_candidate, found, *where, progress=progress)
        except opening.EXPECTED as error:
            ui.notice("warning", f"{shorten(candidate, 80)} cannot be compared", wording.of_reading(error))
    _side_by_side(chosen, name, measured)
    ui.note(
        "Cells are those of all fields, padding included, under the batch settings. The least is in bold."
    )


def offer_sizes(chosen: Selection, name: str, needed: pd.DataFrame) -> None:
    """A button for each coverage of the split on show that a size can reach."""
    here = needed[needed["split"] == chosen.split].dropna()
    with st.container(horizontal=True, gap="xsmall"):
        for target, types in zip(here["target"], here["size"], strict=True):
            size = vocabularies.size_for(chosen.dataset, name, int(types))
            label, arguments = f"Use {size:,} for {target * 100:g}%", (chosen, name, str(size))
            st.button(
                label, f"vocabulary.size.{target}", "The special tokens come on top.", _adopt, arguments
            )


def offer_download(vocab: Vocab, name: str) -> None:
    content = cached(vocab_bytes, vocab)
    file = f"{name}.vocab.{'json' if content.startswith(_JSON) else 'txt'}"
    st.download_button(
        "Download the vocabulary", content, file, on_click="ignore", icon=":material/download:"
    )


def _side_by_side(chosen: Selection, name: str, measured: dict[str, Figures]) -> None:
    def column(title: str, cells: list[str], style: str = "") -> None:
        rows = "".join(f"<div>{cell}</div>" for cell in cells)
        st.html(
            f'<div class="bl-figures {style}"><div title="{escape(title)}">{escape(title)}</div>{rows}</div>'
        )

    lines = [line for line in _LINES if getattr(measured[""], line[1]) is not None]
    labels, *places = st.columns(_WIDTHS[: len(measured) + 1], gap=None)
    with labels:
        column(
            "", [escape(label.format(split=shorten(chosen.split, 16))) for label, *_ in lines], "bl-labels"
        )
    for place, (candidate, figures) in zip(places, measured.items(), strict=True):
        cells = []
        for _, figure, form, ranked in lines:
            own, others = getattr(figures, figure), [getattr(each, figure) for each in measured.values()]
            cells.append(f"<b>{form(own)}</b>" if ranked and own == min(others) < max(others) else form(own))
        with place:
            sized = candidate.replace(",", "").isdecimal()
            column(f"At most {candidate}" if sized else candidate.rpartition("/")[2] or "In use", cells)
            if candidate:
                st.button(
                    "Adopt", f"vocabulary.adopt.{candidate}", on_click=_adopt, args=(chosen, name, candidate)
                )


def _adopt(chosen: Selection, name: str, candidate: str) -> None:
    options.replace_all(vocabularies.options_for(chosen.dataset, name, candidate))
    state.look(compare=tuple(other for other in state.view().compare if other != candidate), token=None)
    st.toast("Every page and the recipe now use it.")
