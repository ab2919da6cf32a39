"""One chat: its turns, beside the tokens that the model gets for it."""

from __future__ import annotations

import re
from html import escape

import numpy as np
import streamlit as st

from app import listing, ui
from loaders.analysis import examples
from loaders.core import Corpus, Field
from loaders.core.spelling import count_of, visible
from loaders.corpora.chat.transcript import turns

_LINE_CHARACTERS, _TURN_LINES, _TURNS = 4000, 200, 100


def show(corpus: Corpus, row: int, pattern: re.Pattern[str] | None) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        said = turns(corpus, row)
        st.markdown(f"**Turns** :gray[· {len(said):,}]")
        st.html("".join(_turn(role, text, pattern) for role, text in said[:_TURNS]))
        if len(said) > _TURNS:
            ui.note(f"These are the first {_TURNS} turns.")
    with right:
        st.markdown(f"**What the model gets** :gray[· {count_of(corpus.lengths()[row], 'token')}]")
        show_loss(corpus.fields["input_ids"], corpus.fields["labels"], row)


def show_loss(field: Field, labels: Field, row: int) -> None:
    """The tokens as running text, with those that carry loss shaded."""
    tokens = examples.stream(field, labels, row)
    pieces = "".join(
        f'<span class="{"bl-loss" * loss}{" bl-unknown" * unknown}" title="{escape(token)} · id {at}">'
        f"{'↵<br>'.join(escape(visible(line)) for line in text.split(chr(10)))}</span>"
        for token, at, unknown, text, loss in tokens.itertuples(index=False)
    )
    count = int(labels.take(np.array([row])).loss_counts[0])
    ui.note(f"Green: the {count_of(count, 'token')} with loss. Point at a token for its id.")
    st.html(f'<p class="bl-stream">{pieces}</p>')
    if len(tokens) < field.lengths[row]:
        ui.note(f"These are the first {len(tokens):,} tokens.")


def _turn(role: str, text: str, pattern: re.Pattern[str] | None) -> str:
    lines = text.split("\n")
    body = "<br>".join(listing.marked(line, pattern, _LINE_CHARACTERS) for line in lines[:_TURN_LINES])
    body = body + " …" * (len(lines) > _TURN_LINES) if text.strip() else "<i>empty</i>"
    style = "bl-turn" + " bl-answer" * (role == "assistant")
    return f'<div class="{style}"><b>{escape(visible(role[:80]))}</b>{body}</div>'
