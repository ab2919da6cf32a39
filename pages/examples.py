"""Examples: search and page through a split, and see what the model gets for one row."""

import streamlit as st

from app import controls, elsewhere, rows, rules, state, ui
from app.memo import cached
from loaders.analysis import blends, examples, meta, search
from loaders.analysis.lengths import LengthCounts, unit_of
from loaders.batching.plan import Plan
from loaders.blended import TRAIN
from loaders.core import Corpus
from loaders.core.arrays import IntArray
from loaders.core.blend import Blend
from loaders.core.spelling import count_of, quote, visible
from loaders.io.tasks import Progress

ORDERS: dict[examples.Order, str] = {
    "file": "As in the file",
    "longest": "Longest first",
    "shortest": "Shortest first",
    "lowest": "Lowest value first",
    "highest": "Highest value first",
}


def find(
    corpus: Corpus,
    query: str,
    order: examples.Order,
    line: int | None,
    column: str | None,
    value: str,
    plan: Plan | None,
    progress: Progress,
) -> tuple[IntArray, LengthCounts]:
    listed = examples.arrange(corpus, cached(search.search, corpus, query, progress=progress), order, line)
    if column is not None:
        listed = meta.arrange(cached(meta.meta_texts, corpus, column), listed, value, order)
    if plan is not None and order == "file":
        listed = blends.in_training_order(plan, listed)
    return listed, LengthCounts.of(corpus.lengths()[listed])


chosen = state.selection()
answer = st.container()

view, columns = state.view(), meta.meta_names(chosen.corpus)
query, line = view.search.strip(), state.picked("line", range(1, 2**53))
column = state.picked("column", columns)
value = view.value.strip() if column else ""
orders = list(ORDERS) if column else list(ORDERS)[:3]
order = view.order if view.order in orders else "file"
is_blend = isinstance(chosen.corpus, Blend)
plan = chosen.ordinary_plan() if is_blend and chosen.split == TRAIN else None
titles = ORDERS if plan is None else ORDERS | {"file": "As in training"}
wide, *middle, ordering, narrow = st.columns([2, 1.2, 1.2, 1.5, 1.1] if columns else [3, 1.2, 1])
wide.text_input(
    "Search", placeholder="Text or id", icon=":material/search:", **controls.viewing("search", view.search)
)
if columns:
    middle[0].selectbox(
        "Column", columns, None, visible, placeholder="None", **controls.viewing("column", column)
    )
    middle[1].text_input(
        "Value",
        placeholder="< 3, = en, or text",
        disabled=not column,
        **controls.viewing("value", view.value),
    )
ordering.selectbox("Order", orders, format_func=titles.__getitem__, **controls.viewing("order", order))
narrow.number_input(
    "Line or record", 1, value=None, step=1, placeholder="Any", **controls.viewing("line", line)
)
with ui.progress() as progress:
    found, tally = cached(find, chosen.corpus, query, order, line, column, value, plan, progress=progress)

with answer:
    total = count_of(len(chosen.corpus), "example")
    asked = {
        f"for {quote(query)}": query,
        f"at line {line or 0:,}": line,
        f"with {column} {quote(value)}": value,
    }
    if wanted := " ".join(words for words, given in asked.items() if given):
        ui.headline(f"The search {wanted} finds {len(found):,} of the {total} in {chosen.split}.")
    elif plan is not None:
        ui.headline(blends.epoch_sentence(plan))
    else:
        ui.headline(f"The split {chosen.split} has {total}. Pick one to see what the model gets for it.")
if (query or value) and not is_blend:
    rules.offer(chosen)

patterns = search.patterns(chosen.corpus, query)
if len(found):
    with st.container(key="bl-beside", horizontal=True):
        with st.container(key="bl-list", gap=None):
            row = rows.browse(chosen, found, patterns, beside=True, meta=column)
        with st.container(key="bl-example"):
            rows.show(chosen, row or 0, patterns, among=found)
else:
    ui.notice(
        "info",
        "Nothing matches",
        "Try fewer words, or another split. Rejected rows are on the Findings page.",
    )
    elsewhere.offer_other_splits(chosen, "" if line or value else query)

unit = unit_of(chosen.corpus, None)
lengths = {
    f"Shortest ({unit})": tally.quantile(0),
    f"Median ({unit})": tally.quantile(0.5),
    f"Longest ({unit})": tally.quantile(1),
}
ui.numbers({"Examples listed": len(found), **lengths})
