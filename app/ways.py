"""The user's batch settings beside other ways to batch, with minutes and memory if there is a profile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from app import controls, profiles, state, ui, wording
from app.memo import cached
from app.state import Selection
from loaders.analysis import comparison, padding
from loaders.analysis.suggestion import RECURRENCE, no_suggestion_sentence, suggestion, suggestion_sentence
from loaders.analysis.trials import Trial, Trials
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching
from loaders.charts import padding as charts
from loaders.charts.ways import PICK, ways_chart
from loaders.io.tasks import Progress
from loaders.profiling.result import describe

#: The settings that make up a way to batch. A change to any other is pointed out.
_METHOD = ("buckets", "by", "max_recurrence", "pack")


def trials_of(chosen: Selection) -> Trials:
    return Trials(chosen.corpus, chosen.seed, not state.view().exact, profiles.in_use(chosen))


def compared(trials: Trials, batching: Batching, progress: Progress | None = None) -> tuple[Trial, ...]:
    return cached(_compare, trials, batching, progress=progress)


def _compare(trials: Trials, batching: Batching, progress: Progress | None) -> tuple[Trial, ...]:
    return comparison.compare(trials, batching, cached(yours, trials, batching), progress=progress)


def yours(trials: Trials, batching: Batching) -> Trial:
    """The user's settings, counted in the plans that the other pages share."""

    def plan_epoch(epoch: int) -> Plan:
        return cached(padding.plan_of, trials.corpus, batching, trials.seed, epoch)

    return trials.of(plan_epoch(ordinary_epoch(batching)), plan_epoch)


def first_epoch_padding(chosen: Selection) -> float | None:
    """The padding of epoch 0, where that is sorted and so unlike the rest."""
    return cached(padding.summarise, chosen.plan(0)).padding if chosen.batching.shortest_first else None


def show_suggestion(ways: Sequence[Trial]) -> None:
    best = suggestion(ways)
    if best is None:
        ui.note(f"{no_suggestion_sentence(ways[0])} {RECURRENCE}")
        return
    sentence = suggestion_sentence(ways[0], best)
    if also := _side_effects(ways[0].batching, best.batching):
        sentence += f" It also sets {also}."
    st.button("Adopt the suggestion", "padding.suggestion", on_click=_adopt, args=(best,), type="primary")
    ui.note(f"{sentence} {RECURRENCE}")


def show_chart(trials: Trials, ways: Sequence[Trial]) -> None:
    named = {way.name: way for way in ways}

    def click(event: Any) -> None:
        for mark in event["selection"].get(PICK, [])[:1]:
            _adopt(named[mark["name"]])

    # A chart's selection cannot be cleared, so other ways make another chart.
    watching = controls.watch(f"padding.ways.{hash(tuple(way.batching for way in ways))}", click)
    best = suggestion(ways)
    st.altair_chart(
        ways_chart(ways, best),
        width="stretch",
        key=watching["key"],
        on_select=watching["on_change"],
        selection_mode=PICK,
    )
    notes = ["Smaller batches pad less, so mind the steps."]
    if best:
        notes.insert(0, "The green row is the suggestion.")
    if any(way.estimate and not way.estimate.fits for way in ways):
        notes.append("A way with ✕ may run out of memory in some epoch.")
    if trials.profile:
        notes.append(describe(trials.profile))
    ui.note(" ".join(notes))
    if sampled := comparison.sample_sentence(ways, len(state.selection().served.corpus)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Count all", "padding.exact", on_click=state.look, kwargs={"exact": True})
            ui.note(sampled)


def show_folds(trials: Trials, ways: Sequence[Trial]) -> None:
    """A curve is worked out only while its fold is open: each plans the examples dozens of times."""
    batching, opened = ways[0].batching, state.view().tabs
    with controls.fold("All figures, and what each way does", "figures"):
        _show_table(comparison.in_reading_order(ways))
    with controls.fold("Padding against recurrence", "tradeoff"), ui.progress() as progress:
        if "tradeoff" in opened:
            ui.chart(charts.tradeoff_chart(ways, cached(_curve, trials, batching, progress=progress)))
            _caption("A line is the least padding that a limit on recurrence gives.", ways)
    with controls.fold("Padding against the number of buckets", "curves"), ui.progress() as progress:
        if "curves" in opened:
            curves = cached(comparison.bucket_curves, trials, batching, progress=progress)
            ui.chart(charts.bucket_count_chart(curves, ways[0]))
            _caption("More buckets also mean more recurrence and more steps.", ways)
    with controls.fold("Minutes and memory, from a profile of your training step", "profile"):
        profiles.show_controls()


def _show_table(ways: Sequence[Trial]) -> None:
    table = comparison.comparison_table(ways)
    columns = {"largest batch": st.column_config.TextColumn(help="Rows × padded width, in any epoch.")}
    for name, label in (("minutes", "est. minutes an epoch"), ("peak GiB", "est. peak GiB")):
        columns[name] = st.column_config.NumberColumn(label, format="plain", alignment="left")
    shares = tuple(name for name in table.columns if name.endswith(("padding", "recurrence")))
    ui.table(table, percent=shares, columns=columns, height="content")
    plain = [way.name for way in ways[1:] if way.name in comparison.WAYS]
    ui.facts({comparison.title_of(name): comparison.explanation_of(name) for name in plain})
    # A chart cannot be reached by keyboard.
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Use on every page:", width="content")
        for way in ways[1:]:
            st.button(
                comparison.title_of(way.name),
                f"padding.adopt.{way.name}",
                ui.literal(wording.describe(way.batching)),
                on_click=_adopt,
                args=(way,),
                disabled=way.batching == ways[0].batching,
            )


def _adopt(way: Trial) -> None:
    before = state.settings().batching
    if way.batching == before:
        return
    state.adopt(way.batching)
    state.look(step=None)
    also = _side_effects(before, way.batching)
    st.toast(
        ui.literal(f"Adopted: {comparison.title_of(way.name)}." + (f" Also changed: {also}" if also else ""))
    )


def _side_effects(before: Batching, after: Batching) -> str:
    changed = [
        name for name, was in vars(before).items() if name not in _METHOD and getattr(after, name) != was
    ]
    return wording.describe(after, changed)


def _curve(trials: Trials, batching: Batching, progress: Progress) -> pd.DataFrame:
    return comparison.best_curve(trials, compared(trials, batching), progress=progress)


def _caption(caption: str, ways: Sequence[Trial]) -> None:
    if ways[-1].name.endswith(comparison.BOTH):
        caption += " Dashes and diamonds go by both lengths."
    if any(way.sample for way in ways):
        caption += " Estimated from a sample."
    ui.note(caption)
