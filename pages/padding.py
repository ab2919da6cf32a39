"""Padding efficiency: how many cells are padding, where they are, and what other batching would give."""

import pandas as pd
import streamlit as st

from app import controls, state, ui, wording
from app.memo import cached
from loaders.analysis import comparison, padding
from loaders.analysis.lengths import deciding_field
from loaders.batching import exports
from loaders.batching.plan import Plan
from loaders.charts import padding as charts
from loaders.charts.theme import Chart
from loaders.core.spelling import count_of

RECURRENCE = (
    "The share of pairs that sit in one batch in epoch 0 and again in epoch 1. It is the price of low "
    "padding: sorting pads almost nothing, but repeats its batches."
)

MOST_RANKS = 1024
FULL_TABLE = 8  # rows that fill a card beside a chart

WAYS = (
    "**equal-count** and **equal-mass** buckets hold equally many examples, or cells. **searched** buckets "
    "pad least. A **loose sort** orders by length plus noise. **packed** rows hold several examples each."
)


def chart_and_table(card: str, figure: Chart, table: pd.DataFrame) -> None:
    first, second = controls.tabs(card)
    with first:
        ui.chart(figure)
    with second:
        ui.table(table, percent=("padding",), height=320)


def show_cells(chosen: state.Selection, plan: Plan) -> None:
    names = list(chosen.corpus.fields)
    field = controls.switch("Field", names, "field", chosen.batching.by)
    panels = st.grid(2 if plan.boundaries else 1, min_column_width=400)
    if plan.boundaries:
        with panels, ui.card("By bucket", "A batch is padded to its longest example, or to its fixed shape."):
            buckets = cached(padding.by_bucket, plan, field)
            chart_and_table("buckets", charts.bucket_chart(buckets), buckets)
    with panels, ui.card("By step", "Epoch 0, in the order that training sees."):
        steps = cached(padding.by_step, plan, field)
        chart_and_table("steps", charts.step_chart(steps), steps.round({"real": 0, "allocated": 0}))

    step, largest = state.picked("step", range(len(plan)), 0), cached(padding.largest_batches, plan)
    picture, listing = ui.side_by_side(len(largest) >= FULL_TABLE)
    with listing, ui.card("Largest batches", "Test memory on these before a long run. Pick one to see it."):
        controls.table(largest, "step", step)
    with picture, ui.card("One batch, cell by cell"):
        last = len(plan) - 1
        st.number_input(f"Step, from 0 to {last:,}", 0, last, width=220, **controls.viewing("step", step))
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
    if not plan.boundaries:
        ui.note("With buckets, their boundaries are also given here for tf.data and for Lhotse.")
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


def show_comparison(chosen: state.Selection) -> None:
    with ui.progress() as progress:
        trials = cached(comparison.compare, chosen.corpus, chosen.batching, chosen.seed, progress=progress)
    yours, best = trials[0], comparison.suggestion(trials)
    if best is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Adopt the suggestion",
                "padding.suggestion",
                on_click=state.adopt,
                args=(best.batching,),
                type="primary",
            )
            ui.note(comparison.suggestion_sentence(yours, best))
    table = comparison.comparison_table(trials)
    shares = tuple(name for name in table.columns if name.endswith(("padding", "recurrence")))
    ways = st.column_config.TextColumn(help=WAYS)
    largest = st.column_config.TextColumn(help="Rows × padded width.")
    ui.table(table, percent=shares, columns={"batching": ways, "largest batch": largest})
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Use on every page:", width="content")
        for trial in trials[1:]:
            st.button(
                trial.name,
                f"padding.adopt.{trial.name}",
                ui.literal(wording.describe(trial.batching)),
                on_click=state.adopt,
                args=(trial.batching,),
                disabled=trial.batching == chosen.batching,
            )


def show_curves(chosen: state.Selection) -> None:
    corpus, batching, seed = chosen.corpus, chosen.batching, chosen.seed
    trials = cached(comparison.compare, corpus, batching, seed)
    panels = st.grid(2, min_column_width=400)
    best = "The line is the best found without packing or smaller batches."
    with panels, ui.card("Padding against recurrence", best):
        with ui.progress() as progress:
            plain = comparison.plain_settings(batching)
            curve = cached(comparison.best_curve, corpus, plain, seed, progress=progress)
        ui.chart(charts.tradeoff_chart(comparison.comparison_table(trials), curve))
    with panels, ui.card("Padding against the number of buckets", "More buckets also mean more recurrence."):
        with ui.progress() as progress:
            shaped = comparison.plain_settings(batching, keep_shapes=True)
            curves = cached(comparison.bucket_curves, corpus, shaped, seed, progress=progress)
        ui.chart(charts.bucket_count_chart(curves, trials[0]))


chosen = state.selection()
with st.spinner("Planning the batches…"):
    plan = chosen.plan()
    summary = cached(padding.summarise, plan)
if state.warn_of_no_batch(plan):
    st.stop()

ui.headline(
    f"{ui.percent(summary.padding)} of the cells in an epoch are padding, over "
    f"{count_of(summary.steps, 'step')}. {wording.of_batching(padding.dropped_sentence(summary.dropped))}"
)
ui.numbers(
    {
        **{f"Padding of {name}": ui.percent(share) for name, share in summary.field_padding.items()},
        "Recurrence": ui.percent(cached(padding.recurrence_between, plan, chosen.plan(1))),
        "Steps": summary.steps,
        "Distinct shapes": summary.shapes,
        "Examples dropped": sum(summary.dropped.values()),
    },
    help={
        "Recurrence": RECURRENCE,
        "Distinct shapes": "XLA compiles once for each. Fixed shapes make them few.",
    },
)
if plan.notes:
    ui.note(wording.of_batching(" ".join(plan.notes)))

# The comparisons stand near the top but are filled in last, as they plan the corpus many times.
others = ui.card("Other ways to batch", "The same examples and batch size. Saved padding is not a speed-up.")
curves_slot = st.container()
show_cells(chosen, plan)
with ui.card("Rehearse several ranks", "Late batches are split so that all ranks take equal steps."):
    show_ranks(plan)
with ui.card("Export the boundaries"):
    show_exports(chosen, plan)
with others:
    show_comparison(chosen)
with curves_slot:
    show_curves(chosen)
