"""Padding efficiency: how many cells are padding, where they are, and what other batching would give."""

import pandas as pd
import streamlit as st

from app import controls, state, ui, ways, wording
from app.memo import cached
from app.view import View
from loaders.analysis import padding
from loaders.analysis.lengths import deciding_field
from loaders.batching import exports
from loaders.batching.plan import Plan, grouping_of, ordinary_epoch
from loaders.charts import padding as charts
from loaders.charts.theme import Chart
from loaders.core.spelling import count_of

RECURRENCE = (
    "The share of pairs that sit in one batch in one epoch and again in the next. It is the price of low "
    "padding: sorting pads almost nothing, but repeats its batches."
)

MOST_RANKS = 1024
FULL_TABLE = 8  # rows that fill a card beside a chart


def chart_and_table(card: str, figure: Chart, table: pd.DataFrame) -> None:
    first, second = controls.tabs(card)
    with first:
        ui.chart(figure)
    with second:
        ui.table(table, percent=("padding",), height=320)


def show_cells(chosen: state.Selection, plan: Plan) -> None:
    names = list(chosen.corpus.fields)
    by, bucketed = chosen.batching.by, grouping_of(plan).count > 1
    field = controls.switch("Field", names, "field", by if isinstance(by, str) else None)
    panels = st.grid(2 if bucketed else 1, min_column_width=400)
    if bucketed:
        with panels, ui.card("By bucket", "A batch is padded to its longest example, or to its fixed shape."):
            buckets = cached(padding.by_bucket, plan, field)
            chart_and_table("buckets", charts.bucket_chart(buckets), buckets)
    with (
        panels,
        ui.card("By step", f"Epoch {ordinary_epoch(plan.batching)}, in the order that training sees."),
    ):
        steps = cached(padding.by_step, plan, field)
        chart_and_table("steps", charts.step_chart(steps), steps.round({"real": 0, "allocated": 0}))

    step, largest = state.picked("step", range(len(plan)), 0), cached(padding.largest_batches, plan)
    place = state.picked("largest", range(len(largest)))
    picture, listing = ui.side_by_side(len(largest) >= FULL_TABLE)
    with listing, ui.card("Largest batches", "The worst that any epoch can hold. Pick one to see it."):
        worst_first = largest.assign(largest=largest.index).sort_values(
            "worst for", key=lambda each: each == "", kind="stable"
        )
        columns = {
            f"{name} width": st.column_config.NumberColumn(name, help="Padded width.", alignment="left")
            for name in names
        }
        columns["worst for"] = st.column_config.TextColumn(width=110)
        controls.table(worst_first, "largest", place, columns={**columns, "largest": None})
    with picture, ui.card("One batch, cell by cell"):
        last = len(plan) - 1
        st.number_input(f"Step, from 0 to {last:,}", 0, last, width=220, **controls.viewing("step", step))
        if place is not None:
            plan, step = padding.batch_like(plan, largest, place)
        runs = padding.batch_cells(plan, step, field)
        if len(runs):
            ui.chart(charts.batch_chart(runs, chosen.corpus.fields[field].unit))
        cut = len(runs) and (shown := runs["row"].max() + 1) < plan.rows[step]
        ui.note(
            padding.batch_sentence(plan, step, field)
            + (f" The first {shown:,} rows are drawn." if cut else "")
        )


def show_ranks(plan: Plan) -> None:
    world_size = state.picked("ranks", range(1, MOST_RANKS + 1), min(len(plan), 4))
    st.number_input("Ranks (GPUs)", 1, MOST_RANKS, width=220, **controls.viewing("ranks", world_size))
    try:
        ranks, idle = cached(padding.by_rank, plan, world_size)
    except ValueError as error:
        ui.notice("warning", "This many ranks cannot take equal steps.", wording.of_batching(error))
        return
    chart_and_table("ranks", charts.rank_chart(ranks), ranks)
    left_out = len(plan.indices) - ranks["examples"].sum()
    ui.note(
        f"Each rank takes {count_of(ranks['steps'].iloc[0], 'step')}. On average a rank holds "
        f"{ui.percent(idle)} fewer cells than the fullest one of its step."
        + (f" “Drop short last batches” leaves out {count_of(left_out, 'more example')}." if left_out else "")
    )


def show_exports(chosen: state.Selection, plan: Plan) -> None:
    state.link("export", "Save these settings as a recipe", ":material/download:")
    if not exports.is_exportable(plan):
        ui.note(
            "With buckets by one length, their boundaries are also given here for tf.data and for Lhotse."
        )
        return
    deciding = cached(deciding_field, chosen.corpus, chosen.batching.by) or next(iter(chosen.corpus.fields))
    seconds = chosen.corpus.fields[deciding].seconds
    tf_data, lhotse = controls.tabs("lhotse", "tf.data", "Lhotse")
    with tf_data:
        st.code(cached(exports.tf_data_code, plan), "python")
        ui.note("A length on a boundary goes to the bucket above, as it does here.")
    with lhotse:
        st.code(exports.lhotse_code(plan, seconds), "python")
        ui.note(f"Bins are in {'seconds' if seconds else 'tokens'}, and hold the length on their upper edge.")


chosen = state.selection()
with st.spinner("Planning the batches…"):
    plan = chosen.ordinary_plan()
    summary = cached(padding.summarise, plan)
if state.warn_of_no_batch(plan):
    st.stop()

trials = ways.trials_of(chosen)
ui.headline(
    f"{ui.percent(summary.padding)} of the cells in an epoch are padding, over "
    f"{count_of(summary.steps, 'step')}.{padding.first_epoch_sentence(ways.first_epoch_padding(chosen))} "
    f"{wording.of_batching(padding.dropped_sentence(summary.dropped))}"
)
ui.numbers(
    {
        **{f"Padding of {name}": ui.percent(share) for name, share in summary.field_padding.items()},
        "Recurrence": ui.percent(cached(ways.yours, trials, chosen.batching).recurrence),
        "Steps": summary.steps,
        "Distinct shapes": summary.shapes,
        "Examples dropped": sum(summary.dropped.values()),
    },
    help={
        "Recurrence": RECURRENCE,
        "Distinct shapes": "In one epoch; later ones may bring more. XLA compiles once for each. "
        "Fixed shapes make them few, and the same in every epoch.",
    },
)
if plan.notes:
    ui.note(wording.of_batching(" ".join(plan.notes)))
if plan.dropped:
    state.link(
        "lengths", "List the dropped examples", ":material/list:", View(dropped=next(iter(plan.dropped)))
    )

# The comparisons stand near the top but are filled in last, as they plan the corpus many times.
others = ui.card(
    "Other ways to batch", "The same examples and size limit. Smaller batches pad less, so mind the steps."
)
curves = ui.card("What less padding costs")
show_cells(chosen, plan)
with ui.card("Rehearse several ranks", "Late batches are split so that all ranks take equal steps."):
    show_ranks(plan)
with ui.card("Export the boundaries"):
    show_exports(chosen, plan)
with others:
    ways.show_table(trials, chosen.batching)
with curves:
    ways.show_curves(trials, chosen.batching)
