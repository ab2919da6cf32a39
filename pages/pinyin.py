"""Pinyin alignment: which rows are broken or misread, and how ambiguous the input is."""

import streamlit as st

from app import controls, deciding, elsewhere, listing, options, readings, state, ui
from app.memo import cached
from loaders.analysis import pinyin, search
from loaders.charts import ruby
from loaders.charts.pinyin import homophones_chart, misread_chart

PAGE_SIZE = 8
VIEWS = {
    "All": None,
    "Broken": "misaligned",
    "Impossible": "impossible",
    "Doubtful": "doubtful",
    "Fine": "fine",
}

chosen = state.selection(allow_empty=True)
if chosen.dataset.kind != "pinyin":
    ui.notice(
        "info",
        "This page is for pinyin corpora",
        f"The data that is open is of the kind {chosen.dataset.kind}. With pinyin and hanzi, this page shows "
        "each syllable over its character, and finds broken rows and wrong readings.",
    )
    st.button("Open the pinyin demo", on_click=state.open_demo, args=("pinyin",), type="primary")
    st.stop()

with st.spinner("Judging readings in context…"), ui.progress() as progress:
    graded = cached(pinyin.grade_split, chosen.dataset, chosen.split, progress=progress)
corpus, broken = graded.corpus, graded.rows("misaligned")
total, impossible, doubtful = (
    len(graded.order) + len(graded.rejected),
    graded.syllables("impossible"),
    graded.syllables("doubtful"),
)
ui.headline(pinyin.graded_sentence(graded))
ui.numbers(
    {
        "Rows without a fault": ui.percent(graded.rows("fine") / total) if total else "–",
        "Broken rows": broken,
        "Impossible readings": impossible,
        "Doubtful readings": doubtful,
    },
    help={
        "Broken rows": "The letters and the hanzi do not line up, or the row could not be read at all.",
        "Impossible readings": "The character is never read that way, as with 行 as `mao`.",
        "Doubtful readings": "The character can be read that way, but probably not here, as with 银行 as "
        "`yinxing`. This is a judgement, and is sometimes wrong. What the review has settled is not counted.",
    },
)

misread, homophones = cached(pinyin.misread, graded), cached(pinyin.homophones, corpus)
if len(misread):
    with ui.card("Characters most often misread", "Above each bar, the reading given and the one expected."):
        ui.chart(misread_chart(misread))

groups, pattern = cached(pinyin.patterns_of, graded), None
if groups:
    caption = (
        "The same character with the same reading. Pick one to see its rows, and to settle them at once."
    )
    with ui.card("Patterns", caption):
        if pattern := readings.choose_pattern(groups):
            readings.offer_pattern(chosen.dataset, groups[pattern])

st.html(f"<style>{ruby.STYLE}</style>")
picks = deciding.is_on()
drawn = readings.offer_picks(chosen.dataset, graded) if picks else ""
hint = "Click a syllable to give it another reading. It is saved in the review, not in the file."
with ui.card(f"Rows with {pattern}" if pattern else "Rows, worst first", hint * picks):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = state.view()
        grade = VIEWS[controls.switch("Show", list(VIEWS), "show")]
        st.text_input(
            "Search", placeholder="Hanzi or pinyin: 银行, yinhang", **controls.viewing("search", view.search)
        )
        st.toggle(
            "Letter grid",
            help="Underscores and ids, as the model gets them.",
            **controls.viewing("grid", view.grid),
        )
        options.keyboard_switch()
    rejected, rows = cached(pinyin.select, graded, grade, view.search, pattern)
    body = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        page = listing.turn(len(rejected) + len(rows), PAGE_SIZE)
    shown = rows[max(0, page.start - len(rejected)) : max(0, page.stop - len(rejected))].tolist()
    patterns = search.patterns(corpus, view.search)
    entries = [ruby.rejected_html(finding) for finding in rejected[page]] + [
        ruby.graded_html(
            corpus,
            row,
            graded.faults_of(row),
            grid=view.grid,
            patterns=patterns,
            picks=picks,
            corrected=corpus.place(row) in chosen.dataset.corrections,
        )
        for row in shown
    ]
    if entries:
        body.html(f'<div data-drawn="{drawn}">{"".join(entries)}</div>')
    else:
        ui.note("No row matches.")
        elsewhere.offer_other_splits(chosen, "" if grade or pattern else view.search)

if shown and not view.grid:
    place = "{}:{}".format(*corpus.place(shown[0]))
    with ui.card(
        "As the model gets it", f"{place}. Each letter and each hanzi or underscore stands above its id."
    ):
        st.html(ruby.grid_html(corpus, shown[0]))
        ui.note("Red marks a token that the vocabulary lacks. Turn on Letter grid to see every row this way.")

if len(homophones.summary):
    qwerty, nine = homophones.summary["perplexity"]
    caption = (
        f"Without context, a syllable is as hard as a choice among {qwerty:.1f} equally likely hanzi. "
        f"On nine keys it is {nine:.1f}, or {nine / qwerty:.1f} times as many."
    )
    left, right = st.columns(2)
    with left, ui.card("Homophones per syllable", "The syllables that the most hanzi share in this split."):
        ui.chart(homophones_chart(homophones))
    with right, ui.card("Every syllable", "Its nine keys, and the hanzi that share it."):
        ui.table(homophones.syllables.head(1000), height=440)
    with ui.card("What nine keys add", caption):
        titles = {
            "inputs": "distinct inputs",
            "candidates": "hanzi per syllable typed",
            "best_guess": "right by frequency alone",
        }
        ui.table(
            homophones.summary.round({"candidates": 1, "perplexity": 1}).rename(columns=titles),
            percent=(titles["best_guess"],),
        )
