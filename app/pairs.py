"""One preference pair: its prompt, and its two answers side by side."""

from __future__ import annotations

import re
from html import escape

import streamlit as st

from app import chats, controls, listing, ui
from loaders.analysis import examples
from loaders.core import Corpus
from loaders.core.sides import SIDES
from loaders.core.spelling import count_of, visible
from loaders.diff.marking import Pieces, whole_differences
from loaders.kinds.conversations import turns_by_side

_CHARACTERS = 20_000  # of each answer


def show(corpus: Corpus, row: int, pattern: re.Pattern[str] | None) -> None:
    said = turns_by_side(corpus, row)
    left, right = controls.tabs("pair", "Answers", "What the model gets")
    with left:
        pages = examples.turn_pages(said[None])
        body = st.container()
        page = listing.turn(len(pages), 1, "turns_page", unpick=None).start if pages[1:] else 0
        texts = [_as_one_text(said[side]) for side in SIDES]
        marked = whole_differences(*(text[:_CHARACTERS] for text in texts))
        answers = "".join(
            _answer(side, pieces, int(corpus.lengths(f"{side}_input_ids")[row]), pattern)
            for side, pieces in zip(SIDES, marked, strict=True)
        )
        prompt = "".join(chats.turn_html(role, text, pattern) for role, text in pages[page])
        body.html(f'{prompt}<div class="bl-answers">{answers}</div>')
        ui.note("The two answers are the same." if texts[0] == texts[1] else "Shaded: where they differ.")
        if max(map(len, texts)) > _CHARACTERS:
            ui.note(f"These are their first {_CHARACTERS:,} characters. The other tab has every token.")
    with right:
        side = controls.switch("Side", list(SIDES), "field", SIDES[0])
        chats.show_loss(corpus.fields[f"{side}_input_ids"], corpus.fields[f"{side}_labels"], row)


def _as_one_text(said: list[tuple[str, str]]) -> str:
    return said[0][1] if len(said) == 1 else "\n\n".join(f"[{role}] {text}" for role, text in said)


def _answer(side: str, pieces: Pieces, tokens: int, pattern: re.Pattern[str] | None) -> str:
    body = ""
    for text, differs in pieces:
        shown = "<br>".join(listing.marked(line, pattern, len(line)) for line in text.split("\n"))
        if differs:
            shown = f'<span class="bl-differs">{escape(visible(text)) if text.isspace() else shown}</span>'
        body += shown
    title = f"{side} · {count_of(tokens, 'token')} with the prompt"
    return f'<div class="bl-turn bl-{side}" dir=auto><b>{title}</b>{body or "<i>empty</i>"}</div>'
