"""One chat: its turns, and the tokens that the model gets for it."""

from __future__ import annotations

import re
from html import escape

import numpy as np
import streamlit as st

from app import controls, listing, ui
from loaders.analysis import examples
from loaders.core import Corpus, Field
from loaders.core.spelling import count_of, visible
from loaders.kinds.conversations import turns

_TOKENS = 4000  # on a page


def show(corpus: Corpus, row: int, pattern: re.Pattern[str] | None) -> None:
    said = turns(corpus, row)
    left, right = controls.tabs("chat", "Turns", "What the model gets")
    with left:
        pages = examples.turn_pages(said)
        body = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            page = listing.turn(len(pages), 1, "turns_page", unpick=None).start
            ui.note(f"{count_of(len(said), 'turn')}, {count_of(corpus.lengths()[row], 'token')}.")
        body.html("".join(turn_html(role, text, pattern) for role, text in pages[page]))
    with right:
        show_loss(corpus.fields["input_ids"], corpus.fields["labels"], row)


def show_loss(field: Field, labels: Field, row: int) -> None:
    """The tokens as running text, with those that carry loss shaded."""
    count = int(labels.take(np.array([row])).loss_counts[0])
    ui.note(f"Green: the {count_of(count, 'token')} with loss. Point at a token for its id.")
    body = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        part = listing.turn(int(field.lengths[row]), _TOKENS, "tokens_page", unpick=None)
    pieces = "".join(
        f'<span class="{"bl-loss" * loss}{" bl-unknown" * unknown}" title="{escape(token)} · id {at}">'
        f"{'↵<br>'.join(escape(visible(line)) for line in text.split(chr(10)))}</span>"
        for token, at, unknown, text, loss in examples.stream(field, labels, row, part).itertuples(
            index=False
        )
    )
    body.html(f'<p class="bl-stream">{pieces}</p>')


def turn_html(role: str, text: str, pattern: re.Pattern[str] | None) -> str:
    body = "<br>".join(listing.marked(line, pattern, len(line)) for line in text.split("\n"))
    style = "bl-turn bl-answer" if role == "assistant" else "bl-turn"
    shown = body if text.strip() else "<i>empty</i>"
    return f'<div class="{style}"><b>{escape(visible(role[:80]))}</b>{shown}</div>'
