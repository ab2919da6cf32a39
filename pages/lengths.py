"""Length buckets: how long the examples are, where the boundaries fall, and what a cap would cut."""

import streamlit as st

from app import caps, controls, rows, sidebar, state, ui, wording
from app.memo import cached
from loaders.analysis import capping, lengths, padding
from loaders.charts.lengths import histogram_chart, joint_chart, splits_chart
from loaders.core.spelling import count_of
from loaders.corpora.chat.transcript import is_chat

LONGEST = "longest field"

chosen = state.selection()
corpus, batching, names = chosen.corpus, chosen.batching, list(chosen.corpus.fields)
if is_chat(corpus) and batching.by != "labels":
    names.remove("labels")  # They are as long as the inputs.
with st.spinner("Planning the batches…"):
    plan = chosen.plan()
buckets = {name: cached(padding.by_bucket, plan, name) for name in names}
summary = cached(padding.summarise, plan)
deciding = cached(lengths.deciding_field, corpus, batching.by)
tally, unit = cached(lengths.length_counts, corpus, deciding), lengths.unit_of(corpus, deciding)
dropped = len(corpus) - len(plan.indices)

grouping = f"in {count_of(len(plan.boundaries) + 1, 'bucket')}" if plan.boundaries else "without buckets"
if not state.warn_of_no_batch(plan):
    ui.headline(
        f"Examples run from {tally.quantile(0):,} to {tally.quantile(1):,} {unit}, and make "
        f"{count_of(len(plan), 'batch', 'batches')} {'when packed' if batching.pack else grouping}"
        + (f", leaving out {dropped:,}." if dropped else ".")
    )
ui.numbers(
    {
        f"Median ({unit})": tally.quantile(0.5),
        "99th percentile": tally.quantile(0.99),
        **{f"Padding of {name}": ui.percent(summary.field_padding[name]) for name in names[:2] if len(plan)},
        "Examples dropped": dropped,
    }
)
if plan.notes:
    ui.note(wording.of_batching(" ".join(plan.notes)))

with ui.card("Lengths and boundaries", "Click a bar to list its examples."):
    left, right = ui.side_by_side(len(names) > 1)
    with left:
        name = controls.switch("Field", names if deciding else [LONGEST, *names], "field", deciding)
    with right:
        sidebar.boundaries_control(chosen)
    field = name if name in names else None
    title = lengths.axis_title(corpus, field)
    drawn = plan.boundaries if lengths.unit_of(corpus, field) == unit else ()
    bars = cached(lengths.histogram, corpus, field)
    stops = dict(zip(bars["start"].tolist(), bars["stop"].tolist(), strict=True))
    start = state.picked("bar", stops)
    # A second click on a bar lets go of it.
    controls.chart(
        histogram_chart(bars, title, drawn, start),
        "bar",
        lambda mark: None if mark["start"] == start else int(mark["start"]),
    )
    if plan.boundaries and field != deciding:
        ui.note(f"The boundaries apply to the length of {deciding or 'the ' + LONGEST}.")

if start is not None:
    stop = stops[start]
    inside = cached(lengths.rows_between, corpus, field, start, stop)
    with ui.card(f"{count_of(len(inside), 'example')} of length {lengths.span(start, stop)}"):
        row = rows.browse(chosen, inside)
    if row is not None:
        rows.show(chosen, row)

if truncatable := capping.can_truncate(chosen.dataset, corpus):
    with ui.card("Drop or truncate?", "What each way to cap the length would cost this split."):
        caps.of_both(chosen)

left, right = st.columns([4, 3]) if plan.boundaries and not truncatable else ui.side_by_side(False)
with left, ui.card("Buckets", "A length on a boundary goes to the bucket above."):
    shares = {f"{name} padding": frame["padding"] for name, frame in buckets.items()}
    counts = buckets[names[0]][["bucket", "examples", "batches", *["dropped"] * bool(dropped)]]
    ui.table(counts.assign(**shares), percent=tuple(shares), height=280)
with left, ui.card("Quantiles by field"):
    ui.table(cached(lengths.quantiles, corpus))
if not truncatable:
    with right, ui.card("What a length cap would cut", "Longer examples are left out."):
        caps.of_dropping(chosen, deciding)

several, pair = len(chosen.dataset) > 1, cached(lengths.field_pair, corpus, field)
left, right = ui.side_by_side(bool(several and pair))
if several:
    with left, ui.card("Splits overlaid", "Splits drawn from one source have the same shape."):
        ui.chart(splits_chart(cached(lengths.split_histograms, chosen.dataset, field), title, chosen.dataset))
if pair:
    with right, ui.card("One field against the other", "Cells far from the rest hold suspect examples."):
        titles = [lengths.axis_title(corpus, each) for each in pair]
        ui.chart(joint_chart(cached(lengths.joint_histogram, corpus, *pair), *titles))
