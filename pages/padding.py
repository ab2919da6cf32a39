"""Padding efficiency: how many cells are padding, where they are, and what other batching would give."""

import pandas as pd
import streamlit as st

from app import controls, state, ui, ways, wording
from app.batch_pictures import BatchPictures, choose_batch
from app.memo import cached
from app.view import View
from loaders.analysis import padding
from loaders.analysis.lengths import deciding_field
from loaders.analysis.suggestion import RECURRENCE
from loaders.batching import exports
from loaders.batching.plan import Plan, grouping_of, ordinary_epoch
from loaders.charts import padding as charts
from loaders.charts.batches import batch_chart
from loaders.charts.theme import Chart
from loaders.core.spelling import count_of

MOST_RANKS = 1024


def chart_and_table(card: str, figure: Chart, table: pd.DataFrame) -> None:
    first, second = controls.tabs(card)
    with first:
        ui.chart(figure)
    with second:
        ui.table(table, percent=("padding",), height=320)


def show_cells(plan: Plan, field: str) -> None:
    bucketed = grouping_of(plan).count > 1
    panels = st.grid(2 if bucketed else 1, min_column_width=400)
    if bucketed:
        with panels, ui.card("By bucket", f"The cells of {field} in each bucket."):
            buckets = cached(padding.by_bucket, plan, field)
            chart_and_table("buckets", charts.bucket_chart(buckets), buckets)
    caption = f"The cells of {field} in epoch {ordinary_epoch(plan.batching)}, in the order of training."
    with panels, ui.card("By step", caption):
        steps = cached(padding.by_step, plan, field)
        chart_and_table("steps", charts.step_chart(steps), steps.round({"real": 0, "allocated": 0}))


def show_largest(plan: Plan, field: str, unit: str) -> None:
    largest = cached(padding.largest_batches, plan)
    place = state.picked("largest", range(len(largest)))
    listed = largest.assign(largest=largest.index)
    listed = listed.sort_values("worst for", key=lambda each: each == "", kind="stable")
    step = st.column_config.NumberColumn(
        help="Blank if no batch of this epoch has the shape.", format="localized", alignment="left"
    )
    controls.table(listed, "largest", place, columns={"step": step, "largest": None})
    if place is not None:
        home, at = cached(batch_like_largest, plan, place)
        ui.chart(batch_chart(padding.batch_cells(home, at, field), unit, int(home.widths[field][at])))
        ui.note(padding.batch_sentence(home, at, field))


def batch_like_largest(plan: Plan, place: int) -> tuple[Plan, int]:
    return padding.batch_like(plan, cached(padding.largest_batches, plan), place)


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
with st.container(horizontal=True, vertical_alignment="bottom", key="bl-padding-top"):
    ui.headline(
        f"{ui.percent(summary.padding)} of the cells in an epoch are padding, over "
        f"{count_of(summary.steps, 'step')}.{padding.first_epoch_sentence(ways.first_epoch_padding(chosen))} "
        f"{wording.of_batching(padding.dropped_sentence(summary.dropped))}"
    )
    with st.container(horizontal=True, width="content"):
        field, step = choose_batch(chosen, plan)
if plan.notes:
    ui.note(" ".join(map(wording.of_batching, plan.notes)))
if summary.dropped:
    state.link(
        "lengths", "List the dropped examples", ":material/list:", View(dropped=next(iter(summary.dropped)))
    )

unit = chosen.corpus.fields[field].unit
pictures = BatchPictures(plan, step, field, unit)
# The comparisons stand near the top but are filled in last, as they plan the corpus many times.
chart = ui.card("Ways to batch", "The same examples at the same batch size. Click a row to adopt it.")
folds = st.container(gap="xsmall")

st.subheader("Your settings in detail", anchor=False)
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
show_cells(plan, field)
with ui.card("Largest batches", "The worst that any epoch can hold, to test memory on. Pick one to see it."):
    show_largest(plan, field, unit)
with ui.card("Rehearse several ranks", "Late batches are split so that all ranks take equal steps."):
    show_ranks(plan)
with ui.card("Export the boundaries"):
    show_exports(chosen, plan)

with pictures.other, ui.progress("Trying other ways to batch") as progress:
    compared = ways.compared(trials, chosen.batching, progress)
with chart:
    ways.show_chart(trials, compared)
pictures.draw_other(trials, compared)
with folds:
    ways.show_folds(trials, compared)
