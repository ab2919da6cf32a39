"""Length buckets: how long the examples are, where the boundaries fall, and what a cap would cut."""

import streamlit as st

from app import caps, controls, rows, sidebar, state, ui, wording
from app.memo import cached
from loaders.analysis import capping, examples, lengths, padding
from loaders.batching.plan import grouping_of, ordinary_epoch
from loaders.charts.lengths import histogram_chart, joint_chart, splits_chart
from loaders.core.spelling import count_of

LONGEST = "longest field"


def show_joint(chosen: state.Selection, x: str, y: str) -> None:
    plan, by_both = chosen.ordinary_plan(), isinstance(chosen.batching.by, tuple)
    squares = cached(lengths.joint_histogram, chosen.served.corpus, x, y)
    lines = padding.bucket_outlines(plan, x, y, int(max(squares["x_end"].max(), squares["y_end"].max())))
    sorted_by_both = by_both and chosen.batching.max_recurrence and not len(lines)
    dots = padding.batch_widths(plan, x, y) if sorted_by_both else None
    marks = " Lines part the buckets." * bool(len(lines)) + " A dot is a batch's widths." * (dots is not None)
    with ui.card("One field against the other", "Squares far from the rest hold suspect examples." + marks):
        across, up = (lengths.axis_title(chosen.corpus, each) for each in (x, y))
        ui.chart(joint_chart(squares, across, up, lines, dots, tall=by_both))


chosen = state.selection()
corpus, batching, names = chosen.served.corpus, chosen.batching, list(chosen.corpus.fields)
if examples.has_chats(chosen.corpus):
    # Labels are as long as their inputs.
    names = [name for name in names if not corpus.fields[name].ignores or name == batching.by]
with st.spinner("Planning the batches…"):
    plan = chosen.ordinary_plan()
buckets = {name: cached(padding.by_bucket, plan, name) for name in names}
summary = cached(padding.summarise, plan)
deciding = cached(lengths.deciding_field, corpus, batching.by)
tally, unit = cached(lengths.length_counts, corpus, deciding), lengths.unit_of(corpus, deciding)
dropped, lost = sum(summary.dropped.values()), padding.lost(plan)

count, in_cells = len(buckets[names[0]]), any(grouping_of(plan).cuts)
grouping = f"in {count_of(count, 'bucket')}" if plan.boundaries or in_cells else "without buckets"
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
    ui.note(" ".join(map(wording.of_batching, plan.notes)))

if lost:
    reasons = {why: wording.dropped_label(why, len(left_out)) for why, left_out in lost.items()}
    why = state.picked("dropped", reasons)
    st.segmented_control("List the dropped examples", **controls.labelled("dropped", why, reasons))
    if why is not None:
        varies = " Other epochs drop others." * (why == "drop_last" and batching.shuffle)
        with ui.card("Dropped examples", f"Those that epoch {ordinary_epoch(batching)} leaves out." + varies):
            row = rows.browse(chosen, lost[why])
        if row is not None:
            rows.show(chosen, row)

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
    start = None if state.view().dropped else state.picked("bar", stops)
    # A second click on a bar lets go of it.
    controls.chart(
        histogram_chart(bars, title, drawn, start),
        "bar",
        lambda mark: None if mark["start"] == start else int(mark["start"]),
    )
    if in_cells:
        ui.note(
            "The boundaries apply to the longer side. Buckets part further by the shorter: see the next plot."
        )
    elif plan.boundaries and field != deciding:
        ui.note(f"The boundaries apply to the length of {deciding or 'the ' + LONGEST}.")

if start is not None:
    stop = stops[start]
    inside = cached(lengths.rows_between, corpus, field, start, stop)
    with ui.card(f"{count_of(len(inside), 'example')} of length {lengths.span(start, stop)}"):
        row = rows.browse(chosen, chosen.served.examples(inside))
    if row is not None:
        rows.show(chosen, row)

if by_both := batching.by if isinstance(batching.by, tuple) else ():
    show_joint(chosen, *by_both)

if truncatable := capping.can_truncate(chosen.dataset, corpus):
    question = (
        "Drop, truncate or cut into windows?" if capping.can_window(chosen.dataset) else "Drop or truncate?"
    )
    with ui.card(question, "What each way to cap the length would cost this split."):
        caps.of_ways(chosen)

left, right = st.columns([4, 3]) if plan.boundaries and not truncatable else ui.side_by_side(False)
named = (
    f"Lengths of {' × '.join(batching.by or ())}."
    if in_cells
    else "A length on a boundary goes to the bucket above."
)
with left, ui.card("Buckets", named):
    shares = {f"{name} padding": frame["padding"] for name, frame in buckets.items()}
    counts = buckets[names[0]][["bucket", "examples", "batches", *["dropped"] * bool(dropped)]]
    ui.table(counts.assign(**shares), percent=tuple(shares), height=280)
with left, ui.card("Quantiles by field"):
    ui.table(cached(lengths.quantiles, corpus))
if not truncatable:
    with right, ui.card("What a length cap would cut", "Longer examples are left out."):
        caps.of_dropping(chosen, deciding)

several, pair = len(chosen.dataset) > 1, None if by_both else cached(lengths.field_pair, corpus, field)
left, right = ui.side_by_side(bool(several and pair))
if several:
    with left, ui.card("Splits overlaid", "Splits drawn from one source have the same shape."):
        ui.chart(
            splits_chart(cached(lengths.split_histograms, chosen.served_splits, field), title, chosen.dataset)
        )
if pair:
    with right:
        show_joint(chosen, *pair)
