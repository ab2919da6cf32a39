"""Open every source of the blend in the settings, and blend them. One that fails leaves the others open."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import cast

import streamlit as st

from app import memo, opening, reviewing, state
from app.memo import cached
from app.settings import Blending, focused
from loaders.analysis.blends import expected_examples
from loaders.blended import TRAIN, BlendedDataset, blend_datasets, training_split
from loaders.blending import DifferentVocabularies
from loaders.checks.benchmarks import benchmarks_stamp
from loaders.checks.blends import check_source
from loaders.checks.result import CheckResult, together
from loaders.core import Dataset
from loaders.core.blend import Blend, Mix
from loaders.io.tasks import Progress

#: An epoch that is mostly repeats is planned only up to this size, so that a typed total cannot fill memory.
_MOST_EXAMPLES = 20_000_000

#: Each source's name, dataset and training split.
_Parts = tuple[tuple[str, Dataset, str | None], ...]


@dataclass(frozen=True)
class Opened:
    #: By source. One that is open may still have a problem: which of its splits is for training.
    datasets: Mapping[str, Dataset]
    problems: Mapping[str, Exception]
    blended: BlendedDataset | None = None
    #: Why sources that have no problem are not blended.
    refusal: Exception | None = None

    @property
    def needs_tokenizer(self) -> bool:
        return isinstance(self.refusal, DifferentVocabularies)

    @property
    def train(self) -> Blend | None:
        return None if self.blended is None else cast(Blend, self.blended[TRAIN])


def open_all() -> Opened:
    blend = state.blend()
    datasets, problems = _sources(blend)
    if problems:
        return Opened(datasets, problems)
    try:
        return Opened(datasets, problems, cached(_blended, _parts(blend, datasets), blend.mix()))
    except opening.EXPECTED as error:
        return Opened(datasets, problems, refusal=error)


def put_on_show(opened: Opened) -> None:
    st.session_state["opened blend"] = opened


def on_show() -> Opened:
    """What this redraw has opened, while `state.shows_blend()`."""
    opened: Opened = st.session_state["opened blend"]
    return opened


def checker() -> Callable[[Dataset, Progress | None], CheckResult]:
    """A function that checks the source on show, beside the blend's others if there are any.

    It needs no redraw.
    """
    now = state.settings()
    if now.blend is None:
        return reviewing.checked
    parts, count = _parts(now.blend, _sources(now.blend)[0]), len(now.blend.sources)

    def run(dataset: Dataset, progress: Progress | None) -> CheckResult:
        today = tuple((name, dataset if name == now.source else own, split) for name, own, split in parts)
        try:
            unweighted = cached(_blended, today, Mix())
        except opening.EXPECTED:
            return cached(_with_note, reviewing.checked(dataset, progress))
        result = _checked(unweighted, str(now.source), progress)
        return result if len(today) == count else cached(_with_note, result)

    return run


def check_all(blended: BlendedDataset, progress: Progress | None) -> dict[str, CheckResult]:
    """By source. Findings do not depend on the weights, so new ones check nothing again."""
    unweighted = cached(_blended, _parts(state.blend(), blended.sources), Mix())
    return {name: _checked(unweighted, name, progress) for name in blended.sources}


def verdict(dataset: Dataset, progress: Progress | None) -> CheckResult:
    """Of what is on show. For a whole blend, the findings of all sources together."""
    if not isinstance(dataset, BlendedDataset):
        return checker()(dataset, progress)
    return cached(_together, dataset, tuple(check_all(dataset, progress).values()))


def _checked(blended: BlendedDataset, name: str, progress: Progress | None) -> CheckResult:
    return cached(_check, blended, name, benchmarks_stamp(blended.sources[name]), progress=progress)


def _check(blended: BlendedDataset, name: str, stamp: object, progress: Progress | None) -> CheckResult:
    return check_source(blended, name, progress=progress)


def _with_note(result: CheckResult) -> CheckResult:
    note = "Leaks into other sources may be missed, until the whole blend opens. See the Blend page."
    return replace(result, notes=(*result.notes, note))


def _together(blended: BlendedDataset, results: tuple[CheckResult, ...]) -> CheckResult:
    notes = tuple(dict.fromkeys(note for result in results for note in result.notes))
    return replace(together(results), dataset=blended, notes=notes)


def _sources(blend: Blending) -> tuple[dict[str, Dataset], dict[str, Exception]]:
    opening.make_room(len(blend.sources))
    memo.make_room(_check, len(blend.sources))
    datasets: dict[str, Dataset] = {}
    problems: dict[str, Exception] = {}
    for source in blend.sources:
        try:
            datasets[source.name] = opening.dataset_of(focused(state.settings(), source.name))
            training_split(source.name, datasets[source.name], source.split)
        except opening.EXPECTED as error:
            problems[source.name] = error
    return datasets, problems


def _parts(blend: Blending, datasets: Mapping[str, Dataset]) -> _Parts:
    return tuple(
        (each.name, datasets[each.name], each.split) for each in blend.sources if each.name in datasets
    )


def _blended(parts: _Parts, mix: Mix) -> BlendedDataset:
    blended = blend_datasets({name: own for name, own, _ in parts}, mix, {name: s for name, _, s in parts})
    train = cast(Blend, blended[TRAIN])
    most = max(_MOST_EXAMPLES, 2 * len(train))
    if not mix.is_plain and (count := expected_examples(train)) > most:
        raise ValueError(
            f"An epoch would have about {count:,.0f} examples, and the app plans at most {most:,}. "
            "Lower “Epoch size”, and train for more epochs."
        )
    return blended
