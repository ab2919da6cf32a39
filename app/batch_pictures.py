"""A real batch as it is now, beside the same examples under other settings."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from app import controls, state, ui, ways
from app.memo import cached
from app.state import Selection
from loaders.analysis import comparison, padding, regrouping
from loaders.analysis.regrouping import Regrouped
from loaders.analysis.suggestion import contrast, suggestion
from loaders.analysis.trials import Trial, Trials
from loaders.batching.plan import Plan
from loaders.batching.settings import Batching
from loaders.charts.batches import batch_chart


def choose_batch(chosen: Selection, plan: Plan) -> tuple[str, int]:
    """The controls for the field and the step to draw."""
    by, last = chosen.batching.by, len(plan) - 1
    allocated = cached(padding.summarise, plan).allocated
    largest = max(allocated, key=allocated.__getitem__)
    field = controls.switch("Field", list(allocated), "field", by if isinstance(by, str) else largest)
    step = state.picked("step", range(last + 1), cached(regrouping.typical_step, plan, field))
    help = "At first, a batch that pads about as much as the whole epoch."
    st.number_input(
        f"Step, from 0 to {last:,}", 0, last, width=190, help=help, **controls.viewing("step", step)
    )
    return field, step


class BatchPictures:
    """The user's batch is drawn at once. The other waits for the comparison of all ways to batch."""

    def __init__(self, plan: Plan, step: int, field: str, unit: str) -> None:
        self._batch, self._unit = (plan, step, field), unit
        self._runs, self._width = padding.batch_cells(plan, step, field), int(plan.widths[field][step])
        with st.container(border=True, gap="xsmall"):
            # Titles, pictures and captions have a row each, so that the pictures stay level.
            with st.grid(2, wrap=False, gap=("xxsmall", "medium")):
                ui.headed("Now:", "one of your batches")
                self._title, self._picture, self.other = st.container(), st.empty(), st.container()
                ui.note(padding.batch_sentence(plan, step, field))
                self._caption = st.container()
            self._verdict = st.container(key="bl-suggestion", horizontal=True, vertical_alignment="center")
        self._picture.altair_chart(batch_chart(self._runs, unit, self._width), width="stretch")

    def draw_other(self, trials: Trials, compared: Sequence[Trial]) -> None:
        best = suggestion(compared)
        other = best or contrast(compared)
        found = cached(_regrouped, trials, other.batching, *self._batch)
        # Both are drawn to one scale, unless long packed rows would leave the user's batch a sliver.
        width = max(self._width, found.width)
        if width > self._width and not other.batching.pack:
            self._picture.altair_chart(batch_chart(self._runs, self._unit, width), width="stretch")
        with self._title:
            ui.headed("Suggested:" if best else "For comparison:", comparison.title_of(other.name).lower())
        with self.other:
            ui.chart(batch_chart(found.runs, self._unit, width))
        with self._caption:
            ui.note(found.sentence + (" Their mates come from a sample." if other.sample else ""))
        with self._verdict:
            ways.show_suggestion(compared)


def _regrouped(trials: Trials, batching: Batching, plan: Plan, step: int, field: str) -> Regrouped:
    return regrouping.regrouped(trials.plan_holding(batching, plan[step]), plan[step], field)
