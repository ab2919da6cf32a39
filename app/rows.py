"""Examples on a page: a paged table of any number of rows, and one example in full."""

from __future__ import annotations

from html import escape

import streamlit as st

from app import audio, reviewing, ui
from app.state import Selection
from loaders.analysis import examples
from loaders.charts.examples import features_chart
from loaders.core import Field
from loaders.core.arrays import TEXT, IntArray
from loaders.core.spelling import count_of, shorten, visible

PAGE_SIZE = 10

_TEXT_CHARACTERS = 4000
_OWN_COLUMNS = ("topic", "question")  # of KB questions: ids that mean nothing to a reader


def browse(chosen: Selection, rows: IntArray, key: str, *, pick_first: bool = False) -> int | None:
    """One page of `rows` at a time. Returns the example that is picked, if any."""
    if not len(rows):
        return None
    # Other rows get other widgets, so that neither the page nor the pick carries over.
    key = f"{key}.{id(chosen.corpus)}.{len(rows)}.{hash(rows[:100].tobytes())}"
    table, footer = st.container(), st.container(horizontal=True, vertical_alignment="center")
    with footer:
        first = ui.page_start(len(rows), PAGE_SIZE, key)
    shown = rows[first : first + PAGE_SIZE]
    with table:
        frame = examples.listing(chosen.corpus, shown)
        texts = [name for name, field in chosen.corpus.fields.items() if field.is_tokens]
        columns = {name: st.column_config.TextColumn(width=560 // len(texts)) for name in texts}
        picked = ui.table(frame, key=f"{key}.{first}", columns=columns)
    with footer:
        ui.note(f"{first + 1:,} to {first + len(shown):,} of {len(rows):,}. Tick a row to see it in full.")
    return int(shown[picked or 0]) if pick_first or picked is not None else None


def show(chosen: Selection, row: int) -> None:
    """One example: each field's text beside its ids, or its frames, and whatever else is known of it."""
    corpus = chosen.corpus
    with ui.card(f"Example {row:,}", "From {}:{}".format(*corpus.place(row))):
        details = {
            name: column.slice(row, 1).cast(TEXT)[0].as_py() or "" for name, column in corpus.meta.items()
        }
        if shown := {
            name: visible(text[:_TEXT_CHARACTERS])
            for name, text in details.items()
            if text and name not in _OWN_COLUMNS
        }:
            ui.facts(shown)
        if details.get("audio"):
            audio.play(chosen.dataset.root / details["audio"])
        for name, field in corpus.fields.items():
            st.markdown(f"**{ui.literal(name)}** :gray[· {field.lengths[row]:,} {ui.literal(field.unit)}]")
            if field.is_tokens:
                _tokens(field, row)
            elif field.values is not None and field.lengths[row]:
                _frames(field, row)
        reviewing.offer_exclusion(chosen.dataset, corpus, row)
    if "kb" in chosen.dataset.tables:
        _triples(chosen, row)


def _tokens(field: Field, row: int) -> None:
    text = field.text(row)
    tokens = examples.tokens(field, row)
    chips = "".join(
        f'<div class="bl-token{" bl-unknown" * unknown}">'
        f"<span>{escape(token.replace(' ', '␣') if token.isspace() else token or str(at))}</span>"
        f"<small>{at if token else ''}</small></div>"
        for token, at, unknown in tokens.itertuples(index=False)
    )
    sentence = escape(shorten(text, _TEXT_CHARACTERS))
    st.html(f'<p class="bl-text">{sentence}</p><div class="bl-tokens">{chips}</div>')
    if len(tokens) < field.lengths[row]:
        ui.note(f"These are the first {len(tokens):,} tokens.")
    if tokens["unknown"].any():
        ui.note("The vocabulary lacks the tokens marked red. The id beneath is what the model gets instead.")


def _frames(field: Field, row: int) -> None:
    cells, step = examples.feature_cells(field, row)
    ui.chart(features_chart(cells))
    averaged = f" Each cell is the mean of {step:,} frames." if step > 1 else ""
    broken = " Red cells are not finite." if cells["value"].isna().any() else ""
    ui.note(f"Colours are standardised within each feature.{averaged}{broken}")


def _triples(chosen: Selection, row: int) -> None:
    count, triples = examples.topic_triples(chosen.dataset, chosen.corpus, row)
    caption = f"The knowledge base has {count_of(count, 'triple')} with the question's topic entity."
    with ui.card("Triples", caption + f" These are {len(triples):,}." * (len(triples) < count)):
        if count:
            ui.table(triples)
