"""Blend: several corpora as one stream, and what an epoch of it holds of each."""

import streamlit as st

from app import blend_controls, blend_table, blends, state, ui, wording
from app.memo import cached
from loaders.analysis import blends as analysis
from loaders.analysis.lengths import unit_of
from loaders.analysis.padding import dropped_sentence, plan_of, summarise
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.charts import blends as charts
from loaders.core.blend import Blend


def planned(opened: blends.Opened) -> tuple[Blend, Plan] | None:
    """The training split and its epoch. If there is none, says why."""
    now, train = state.settings(), opened.train
    if train is None:
        blend_controls.explain(opened)
        return None
    try:
        with st.spinner("Planning the epoch…"):
            plan = cached(plan_of, train, now.batching, now.seed, ordinary_epoch(now.batching))
    except ValueError as error:
        ui.notice("error", "An epoch cannot be planned with these settings", wording.of_batching(error))
        return None
    return None if state.warn_of_no_batch(plan) else (train, plan)


def show_charts(train: Blend, plan: Plan) -> None:
    left, right = st.columns(2)
    with (
        left,
        ui.card("Shares of an epoch", "The thin bars are the natural shares, with every example once."),
    ):
        ui.chart(charts.shares_chart(cached(analysis.shares, train, plan)))
    with right, ui.card("Lengths by source", "Median, middle half, 5% to 95%, and the longest."):
        ui.chart(charts.lengths_chart(cached(analysis.sources, train, plan), unit_of(train, None)))
    caption = f"The make-up of epoch {ordinary_epoch(plan.batching)}, in the order of training."
    with ui.card("Through the epoch", caption):
        runs = cached(analysis.through_epoch, train, plan)
        ui.chart(charts.epoch_chart(runs, analysis.unit_names(train)[train.mix.by]))


def show_blend(opened: blends.Opened) -> None:
    with st.container(gap="xsmall"):
        epoch = planned(opened)
        if epoch:
            ui.headline(cached(analysis.shares_sentence, *epoch))
            notes = list(epoch[1].notes)
            if dropped := cached(summarise, epoch[1]).dropped:
                notes.insert(0, dropped_sentence(dropped))
            if notes:
                ui.note(" ".join(map(wording.of_batching, notes)))
    # Where a tokenizer for all sources is what is missing, its control stands right under the refusal.
    above, table, below = (
        st.container(),
        st.container(border=True, gap="xsmall", key="bl-sources"),
        st.container(),
    )
    with table:
        blend_table.show(opened, epoch)
        blend_controls.adding()
    with below:
        blend_controls.browser()
        mixing, shared = st.columns(2, gap="medium")
        with mixing:
            blend_controls.mixing(opened)
    with above if opened.needs_tokenizer else shared:
        blend_controls.for_all_sources(opened)
    if epoch:
        show_charts(*epoch)
        state.link("export", "When it looks right, export the recipe", ":material/download:")
    if opened.blended:
        for note in opened.blended.notes:
            ui.note(note)


if state.settings().blend is None:
    blend_controls.invite()
elif state.shows_blend():
    show_blend(blends.on_show())
else:
    blend_controls.of_one_source()
