"""Examples: search and page through a split, and see what the model gets for one row."""

import streamlit as st

from app import controls, elsewhere, rows, state, ui
from app.memo import cached
from loaders.analysis import examples, search
from loaders.analysis.lengths import LengthCounts, unit_of
from loaders.core import Corpus
from loaders.core.arrays import IntArray
from loaders.core.spelling import count_of, quote
from loaders.io.tasks import Progress

ORDERS: dict[examples.Order, str] = {
    "file": "As in the file",
    "longest": "Longest first",
    "shortest": "Shortest first",
}


def find(
    corpus: Corpus, query: str, order: examples.Order, line: int | None, progress: Progress
) -> tuple[IntArray, LengthCounts]:
    listed = examples.arrange(corpus, cached(search.search, corpus, query, progress=progress), order, line)
    return listed, LengthCounts.of(corpus.lengths()[listed])


chosen = state.selection()
answer = st.container()

wide, middle, narrow = st.columns([3, 1.2, 1])
view = state.view()
query, order, line = view.search.strip(), view.order, state.picked("line", range(1, 2**53))
wide.text_input(
    "Search", placeholder="Text or id", icon=":material/search:", **controls.viewing("search", view.search)
)
middle.selectbox("Order", list(ORDERS), format_func=ORDERS.__getitem__, **controls.viewing("order", order))
narrow.number_input(
    "Line or record", 1, value=None, step=1, placeholder="Any", **controls.viewing("line", line)
)
with ui.progress() as progress:
    found, tally = cached(find, chosen.corpus, query, order, line, progress=progress)

with answer:
    total = count_of(len(chosen.corpus), "example")
    if query or line:
        wanted = " ".join([f"for {quote(query)}"] * bool(query) + ([f"at line {line:,}"] if line else []))
        ui.headline(f"The search {wanted} finds {len(found):,} of the {total} in {chosen.split}.")
    else:
        ui.headline(f"The split {chosen.split} has {total}. Pick one to see what the model gets for it.")

patterns = search.patterns(chosen.corpus, query)
if len(found):
    with st.container(key="bl-beside", horizontal=True):
        with st.container(key="bl-list", gap=None):
            row = rows.browse(chosen, found, patterns, beside=True)
        with st.container(key="bl-example"):
            rows.show(chosen, row or 0, patterns, among=found)
else:
    ui.notice(
        "info",
        "Nothing matches",
        "Try fewer words, or another split. Rejected rows are on the Findings page.",
    )
    elsewhere.offer_other_splits(chosen, "" if line else query)

unit = unit_of(chosen.corpus, None)
lengths = {
    f"Shortest ({unit})": tally.quantile(0),
    f"Median ({unit})": tally.quantile(0.5),
    f"Longest ({unit})": tally.quantile(1),
}
ui.numbers({"Examples listed": len(found), **lengths})
