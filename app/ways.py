"""The user's batch settings beside other ways to batch, with minutes and memory if there is a profile."""

from __future__ import annotations

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from app import controls, sources, state, ui, wording
from app.memo import cached
from app.state import Selection
from loaders.analysis import comparison, padding
from loaders.analysis.suggestion import suggestion, suggestion_sentence
from loaders.analysis.trials import Trial, Trials
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching
from loaders.charts import padding as charts
from loaders.io.tasks import Progress
from loaders.profiling import result
from loaders.profiling.result import Profile

_WAYS = (
    "**equal-count** and **equal-mass** buckets hold equally many examples, or cells. **searched** buckets "
    "pad least. A **loose sort** orders by length plus noise. **packed** rows hold several examples each. "
    "**By both** goes by two fields' lengths, and the others by one."
)
_UPLOADED = "uploaded profiles"


def trials_of(chosen: Selection) -> Trials:
    """As the view asks. A profile that cannot be used is explained, and passed over."""
    view = state.view()
    profile: Profile | None = st.session_state.get(_UPLOADED, {}).get(state.settings().data)
    try:
        profile = Profile.load(sources.local(view.profile)) if view.profile else profile
        if profile:
            result.check_fields(profile, chosen.corpus.fields)
    except (ValueError, OSError) as error:
        profile = None
        ui.notice("warning", "The profile cannot be used", str(error))
    return Trials(chosen.corpus, chosen.seed, not view.exact, profile)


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


def _curve(trials: Trials, batching: Batching, progress: Progress) -> pd.DataFrame:
    return comparison.best_curve(trials, compared(trials, batching), progress=progress)


def show_table(trials: Trials, batching: Batching) -> None:
    with ui.progress("Trying other ways to batch") as progress:
        ways = compared(trials, batching, progress)
    if best := suggestion(ways):
        with st.container(horizontal=True, vertical_alignment="center"):
            label, key = "Adopt the suggestion", "padding.suggestion"
            st.button(label, key, on_click=state.adopt, args=(best.batching,), type="primary")
            ui.note(suggestion_sentence(ways[0], best))
    table = comparison.comparison_table(ways)
    columns = {
        "batching": st.column_config.TextColumn(help=_WAYS),
        "largest batch": st.column_config.TextColumn(help="Rows × padded width, in any epoch."),
    }
    for name, label in (("minutes", "est. minutes an epoch"), ("peak GiB", "est. peak GiB")):
        columns[name] = st.column_config.NumberColumn(label, format="plain", alignment="left")
    shares = tuple(name for name in table.columns if name.endswith(("padding", "recurrence")))
    ui.table(table, percent=shares, columns=columns, height="content")
    if sampled := comparison.sample_sentence(ways, len(trials.corpus)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Count all", "padding.exact", on_click=state.look, kwargs={"exact": True})
            ui.note(sampled)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("Use on every page:", width="content")
        for way in ways[1:]:
            st.button(
                way.name,
                f"padding.adopt.{way.name}",
                ui.literal(wording.describe(way.batching)),
                on_click=state.adopt,
                args=(way.batching,),
                disabled=way.batching == batching,
            )
    _profile_controls(trials.profile)


def _profile_controls(profile: Profile | None) -> None:
    if profile:
        ui.note(result.describe(profile))
    with st.expander("Change the profile" if profile else "Estimate minutes and memory"):
        ui.note("Time your own training step where it will run, and give the file here.")
        st.code('loaders.profile(loader, step).save("profile.json")', "python")
        typed, uploaded = st.columns(2)
        path = controls.bind("padding.profile", state.view().profile, _use_path)
        typed.text_input("Profile", placeholder="The path of profile.json", **path)
        uploaded.file_uploader(
            "Or upload it", max_upload_size=1, **controls.watch("profile file", _use_upload)
        )


def _use_path(text: str) -> None:
    st.session_state.setdefault(_UPLOADED, {}).pop(state.settings().data, None)
    state.look(profile=sources.unquoted(text))


def _use_upload(file: UploadedFile | None) -> None:
    _use_path("")
    if file:
        st.session_state[_UPLOADED][state.settings().data] = result.parse(file.getvalue(), file.name)


def show_curves(trials: Trials, batching: Batching) -> None:
    """Only the open tab is worked out: each plans the examples dozens of times."""
    ways = compared(trials, batching)
    first, second = controls.tabs("curves", "Against recurrence", "Against the number of buckets")
    by_buckets = "curves" in state.view().tabs
    with second if by_buckets else first:
        with ui.progress() as progress:
            if by_buckets:
                curves = cached(comparison.bucket_curves, trials, batching, progress=progress)
                chart = charts.bucket_count_chart(curves, ways[0])
                caption = "More buckets also mean more recurrence and more steps."
            else:
                curves = cached(_curve, trials, batching, progress=progress)
                chart = charts.tradeoff_chart(comparison.comparison_table(ways), curves)
                caption = "A line is the least padding that a limit on recurrence gives."
        ui.chart(chart)
        caption += " Dashes and diamonds go by both lengths." * ways[-1].name.endswith(comparison.BOTH)
        ui.note(caption + " Estimated from a sample." * any(way.sample for way in ways))
