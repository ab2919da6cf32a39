"""Vocabulary coverage: what the vocabulary lacks, and which tokenizer or size would do better."""

import pandas as pd
import streamlit as st

from app import controls, rows, state, ui, vocabularies
from app.memo import cached
from loaders.analysis import coverage, search
from loaders.analysis.vocabularies import can_cap, can_compare
from loaders.charts.coverage import pieces_chart, rank_chart, size_chart
from loaders.core.spelling import count_of, quote
from loaders.demo import TEXT_DEMO

chosen = state.selection()
dataset, names = chosen.served_splits, coverage.vocab_fields(chosen.corpus)
if not names:
    ui.notice(
        "info",
        "This data has no vocabulary",
        "It holds only ids, frames or lengths. If it has a vocabulary or a column of text, name that under "
        "Reading options in the sidebar.",
    )
    st.button("Open the language-modelling demo", on_click=state.open_demo, args=(TEXT_DEMO,))
    st.stop()

with st.spinner("Counting tokens…"):
    table = cached(coverage.coverage, dataset)
here = table[table["split"] == chosen.split].set_index("field", drop=False)
answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    name = controls.switch(
        "Field", names, "field", default=table.sort_values("token_coverage", kind="stable")["field"].iloc[0]
    )
    field, figures = chosen.served.corpus.fields[name], here.loc[name].to_dict()
    vocab = coverage.vocab_of(field)
    vocabularies.offer_download(vocab, name)

with answer:
    tokens = f"{count_of(figures['tokens'], 'token')} of {name} in {chosen.place}"
    if figures["unknown_tokens"]:
        ui.headline(
            f"The vocabulary covers {ui.percent(figures['token_coverage'])} of the {tokens}: "
            f"it lacks {figures['unknown_tokens']:,}, of {count_of(figures['unknown_types'], 'type')}, "
            f"in {count_of(figures['affected_examples'], 'example')}."
        )
    else:
        worst = table[table["field"] == name].sort_values("token_coverage").to_dict("records")[0]
        but = ""
        if worst["unknown_tokens"]:
            but = f", but only {ui.percent(worst['token_coverage'])} of those in {worst['split']}"
        elif figures["marked_tokens"]:
            but = f", though the source already marks {figures['marked_tokens']:,} as unknown"
        ui.headline(f"The vocabulary covers all {tokens}{but}.")
    ui.numbers(
        {
            "Tokens covered": ui.percent(figures["token_coverage"]),
            "Types covered": ui.percent(figures["type_coverage"]),
            "Examples affected": figures["affected_examples"],
            "Marked in the source": figures["marked_tokens"],
            "Vocabulary size": len(vocab),
        },
        help={
            "Tokens covered": "Separators, end marks and alignment underscores count as tokens.",
            "Vocabulary size": ui.literal(f"It is {vocab.origin}."),
            "Types covered": "A type is a distinct token. A vocabulary of pieces lacks characters.",
            "Examples affected": "Examples with at least one token that the vocabulary lacks.",
            "Marked in the source": "Tokens such as `<unk>` that the files already give as unknown. "
            "No vocabulary could bring them back, so they do not count against it.",
        },
    )

if state.shows_blend():
    state.link("blend", "All sources share this vocabulary. Change it on the Blend page", ":material/merge:")
elif can_compare(dataset, name):
    with ui.card(
        "Which vocabulary should I use?", f"Try other tokenizers and sizes on {name} in {chosen.split}."
    ):
        vocabularies.compare(chosen, name)

curve, needed = cached(coverage.size_curve, dataset, name)
reference = coverage.reference_split(dataset)
left, right = st.columns(2)
with left, ui.card("Coverage by vocabulary size", f"If it held the most frequent types of {reference}."):
    ui.chart(size_chart(curve, dataset))
with (
    right,
    ui.card("Rank against frequency", f"The types of {chosen.split}, at up to 120 evenly spread ranks."),
):
    ui.chart(rank_chart(cached(coverage.rank_frequency, field)))

with ui.card("Size needed", f"Out of reach means that even all the types of {reference} fall short."):
    sizes = needed.assign(size=[("out of reach" if pd.isna(n) else f"{n:,}") for n in needed["size"]])
    wide = sizes.pivot(index="split", columns="target", values="size").reindex(sizes["split"].unique())
    ui.table(wide.rename(columns=lambda target: f"for {target * 100:g}%").reset_index())
    if not state.shows_blend() and can_cap(dataset, name):
        vocabularies.offer_sizes(chosen, name, needed)
if pieces := cached(coverage.pieces_per_word, field):
    with ui.card("Pieces per word", f"A word takes {pieces[0]:.2f} pieces on average."):
        ui.chart(pieces_chart(pieces[1]))

unknown = cached(coverage.unknown_tokens, field)
spellings, row = unknown["token"].tolist(), None
token = state.picked("token", spellings, next(iter(spellings), None))
with ui.card("Unknown tokens"):
    if token is None:
        ui.note(f"There are none in {chosen.place}.")
        for split in table["split"][(table["field"] == name) & (table["unknown_tokens"] > 0)][:3]:
            st.button(ui.literal(f"See those of {split}"), on_click=state.set_split, args=(split,))
    else:
        left, right = st.columns([1, 3], gap="medium")
        with left:
            partly = len(unknown) < figures["unknown_types"]
            ui.note(f"The {len(unknown):,} most frequent. " * partly + "Tick one.")
            controls.table(unknown[["token", "count"]], "token", token, height=420)
        with right:
            picked = unknown.iloc[spellings.index(token)]
            holders = chosen.served.examples(cached(coverage.rows_with, field, int(picked["symbol"])))
            marks = search.token_pattern(chosen.corpus, name, picked["spelling"])
            ui.note(f"{quote(token)} is in {count_of(len(holders), 'example')}.")
            row = rows.browse(chosen, holders, marks, only=name)
if row is not None:
    rows.show(chosen, row, marks)

unused_count, unused = cached(coverage.unused_entries, chosen.dataset, name)
with ui.card("Unused entries"):
    if unused_count:
        first = f" These are the first {len(unused):,}." * (len(unused) < unused_count)
        ui.note(f"No split uses {unused_count:,} of the {len(vocab):,} entries, reserved ones aside.{first}")
        ui.table(unused, height=260)
    else:
        ui.note("Every entry is used, reserved ones aside.")

with ui.card("Every split and field"):
    ui.table(table.drop(columns="example_coverage"), percent=("token_coverage", "type_coverage"))
