"""Examples on a page: a paged table of any number of rows, and one example in full."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from app import actions, audio, chats, deciding, editing, listing, pairs, state, ui
from app.memo import cached
from app.state import Selection
from app.view import View
from loaders.analysis import blends, examples
from loaders.analysis.search import Patterns
from loaders.batching.plan import ordinary_epoch
from loaders.blended import BlendedDataset
from loaders.charts import ruby
from loaders.core import Corpus, Field
from loaders.core.arrays import TEXT, IntArray
from loaders.core.blend import Blend
from loaders.core.field import LABEL
from loaders.core.sides import PAIRED_INPUTS, is_paired
from loaders.core.spelling import count_of, visible
from loaders.kinds.conversations import is_chat
from loaders.review.rows import RowIndex

_TEXT_CHARACTERS = 4000
_OWN_COLUMNS = ("topic", "question", "messages")  # of KB questions and chats, which show them their own way
_FOR_CHECKS = ("listed", "whole", "overrun")


def browse(
    chosen: Selection,
    rows: IntArray,
    patterns: Patterns | None = None,
    *,
    only: str | None = None,
    beside: bool = False,
    meta: str | None = None,
) -> int | None:
    """One page of `rows` at a time, with `patterns` marked. Returns the example that is picked, if any.

    For a narrow place, `only` names the one field to list. A list `beside` its example always has one picked.
    `meta` names a further column to list.
    """
    if not len(rows):
        return None
    texts = [*examples.listed_columns(chosen.corpus), *examples.listed_fields(chosen.corpus)]
    if meta is not None and meta not in texts:
        texts.insert(0, meta)
    if chosen.corpus.label is not None:
        texts.append(LABEL)

    def table(shown: slice) -> pd.DataFrame:
        frame = examples.listing(chosen.corpus, rows[shown], only, meta)
        if chosen.served.indices is not None and only is None:
            frame["times"] = cached(blends.copies, chosen.ordinary_plan())[rows[shown]]
        return frame

    at = listing.browse(
        rows,
        table,
        "row",
        size=5 if only else 10,
        beside=texts if beside else None,
        patterns=patterns,
    )
    return None if at is None else int(rows[at])


def show(
    chosen: Selection, row: int, patterns: Patterns | None = None, among: IntArray | None = None
) -> None:
    """One example: each field's text beside its ids, or its frames, and whatever else is known of it.

    Next and Previous go through the rows that it is `among`.
    """
    if isinstance(chosen.corpus, Blend):
        _of_blend(chosen, chosen.corpus, row, patterns or {}, among)
        return
    with ui.card(f"Example {row:,}", "From {}:{}".format(*chosen.corpus.place(row))):
        _offer_decisions(chosen, row, among)
        _contents(chosen, row, patterns or {})
    if "kb" in chosen.dataset.tables:
        _triples(chosen, row)


def _of_blend(chosen: Selection, blend: Blend, row: int, patterns: Patterns, among: IntArray | None) -> None:
    """As its source has it. Decisions are made there, under that source's review."""
    assert isinstance(chosen.dataset, BlendedDataset)
    member, own_row = blend.source_of(row)
    name, split = chosen.dataset.members[chosen.split][member]
    own = replace(chosen, dataset=chosen.dataset.sources[name], split=split)
    caption = "From {}, {}:{}".format(name, *own.corpus.place(own_row))
    if chosen.served.indices is not None:
        times = int(cached(blends.copies, plan := chosen.ordinary_plan())[row])
        caption += (
            f" · {count_of(times, 'time') if times else 'not'} in epoch {ordinary_epoch(plan.batching)}"
        )
    with ui.card(f"Example {row:,}", caption):
        with st.container(horizontal=True, gap="xsmall", wrap=False, vertical_alignment="center"):
            view = View(row=own_row)
            help = "Shows it in its source, whose review takes the decision."
            with st.container(width=260):
                state.link(
                    "examples", "Exclude or edit it", ":material/edit:", view, split, name, True, help=help
                )
            if among is not None:
                listing.steps(among, int(np.argmax(among == row)), "row", replace(state.view(), row=row))
        if set(own.corpus.fields) == set(blend.fields):
            _contents(own, own_row, patterns, name)
        else:
            text = examples.own_field(own.corpus, "input_ids")
            ui.note("Beside chats, the model gets these tokens as both input_ids and labels.")
            _tokens(own.corpus.fields[text], own_row, patterns.get("input_ids"))
    if "kb" in own.dataset.tables:
        _triples(own, own_row)


def _contents(chosen: Selection, row: int, patterns: Patterns, source: str | None = None) -> None:
    corpus = chosen.corpus
    details = {
        name: column.slice(row, 1).cast(TEXT)[0].as_py() or "" for name, column in corpus.attributes.items()
    }
    if corpus.label is not None:
        details["Label"] = examples.label_of(corpus, row)
    if shown := {
        name: visible(text[:_TEXT_CHARACTERS])
        for name, text in details.items()
        if text and name not in (*_OWN_COLUMNS, *_FOR_CHECKS)
    }:
        ui.facts(shown)
    if details.get("audio") or any(field.seconds for field in corpus.fields.values()):
        audio.show(chosen.dataset, corpus, row, source=source)
    if examples.is_pinyin(corpus):
        ui.note(f"{corpus.lengths()[row]:,} letters, each with its id and that of its label.")
        st.html(f"<style>{ruby.STYLE}</style>")
        st.html(ruby.row_html(corpus, row, patterns=patterns) + ruby.grid_html(corpus, row))
    elif is_chat(corpus) and is_paired(corpus.fields):
        pairs.show(corpus, row, next(filter(None, map(patterns.get, PAIRED_INPUTS)), None))
    elif is_chat(corpus):
        chats.show(corpus, row, patterns.get("input_ids"))
    else:
        for name in corpus.fields:
            _field(corpus, name, row, patterns.get(name))
    if lost := max((int(counts[row]) for counts in corpus.truncated.values()), default=0):
        ui.note(f"“Truncate to” has cut {count_of(lost, 'token')} off this example.")


def _offer_decisions(chosen: Selection, row: int, among: IntArray | None) -> None:
    """For a row that no check found, but that the reviewer did. They stand above it, and so stay put."""
    dataset, finding = chosen.dataset, chosen.corpus.finding(row, "", "warning", "")
    at = replace(state.view(), row=row)
    following = None if among is None else examples.after_excluding(chosen.corpus, among, row)
    with st.container(key="bl-row-buttons", horizontal=True, gap="xsmall"):
        if deciding.is_on():
            actions.button(
                f"Exclude line {finding.line:,}",
                "review.exclude.row",
                dataset,
                finding.place,
                partial(deciding.decide, dataset, "exclude", [finding]),
                at=at,
                then=at.changed(row=following, edit=False),
                icon=deciding.ICONS["exclude"],
                shortcut=None if at.edit else "E",
                width="stretch",
            )
            editing.offer(at, cached(RowIndex, dataset).can_exclude(finding))
        if among is not None:
            listing.steps(among, int(np.argmax(among == row)), "row", at)
        if deciding.is_on():
            deciding.note_field()
    if deciding.is_on():
        editing.show(dataset, finding, at)


def _field(corpus: Corpus, name: str, row: int, pattern: re.Pattern[str] | None) -> None:
    field = corpus.fields[name]
    length = count_of(field.lengths[row], field.unit.removesuffix("s"), field.unit)
    st.markdown(f"**{ui.literal(name)}** :gray[· {ui.literal(length)}]")
    if field.is_tokens and (labels := examples.loss_labels(corpus, row, name)):
        chats.show_loss(field, labels, row)
    elif field.is_tokens:
        _tokens(field, row, pattern)
    elif field.values is not None and field.lengths[row] and not field.seconds:
        audio.frames(field, row)


def _tokens(field: Field, row: int, pattern: re.Pattern[str] | None) -> None:
    tokens = examples.tokens(field, row)
    chips = "".join(
        f'<div class="bl-token{" bl-unknown" * unknown}">'
        f"<span>{escape(token.replace(' ', '␣') if token.isspace() else token or str(at))}</span>"
        f"<small>{at if token else ''}</small></div>"
        for token, at, unknown in tokens.itertuples(index=False)
    )
    sentence = listing.marked(field.text(row), pattern, _TEXT_CHARACTERS)
    st.html(f'<p class="bl-text">{sentence}</p><div class="bl-tokens">{chips}</div>')
    if len(tokens) < field.lengths[row]:
        ui.note(f"These are the first {len(tokens):,} tokens.")
    if tokens["unknown"].any():
        ui.note("The vocabulary lacks the tokens marked red. The id beneath is what the model gets instead.")


def _triples(chosen: Selection, row: int) -> None:
    count, triples = examples.topic_triples(chosen.dataset, chosen.corpus, row)
    caption = f"The knowledge base has {count_of(count, 'triple')} with the question's topic entity."
    with ui.card("Triples", caption + f" These are {len(triples):,}." * (len(triples) < count)):
        if count:
            ui.table(triples)
