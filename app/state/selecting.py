"""The dataset, split and batch settings that a page shows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import streamlit as st

from app import ui, wording
from app.memo import cached
from app.state.changing import adopt, set_split, update
from app.state.current import has_split, settings, shows_blend
from app.state.notices import announce
from loaders.analysis.blends import Served, served, with_split
from loaders.analysis.padding import dropped_sentence, plan_of, summarise
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching, parse_by
from loaders.blended import TRAIN, BlendedDataset
from loaders.core import Corpus, Dataset
from loaders.core.blend import Blend
from loaders.core.spelling import quote
from loaders.core.splits import role_of


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    split: str
    batching: Batching
    seed: int

    @property
    def corpus(self) -> Corpus:
        return self.dataset[self.split]

    def plan(self, epoch: int = 0) -> Plan:
        """The batches that a `Loader` with these settings gives."""
        return cached(plan_of, self.corpus, self.batching, self.seed, epoch)

    def ordinary_plan(self) -> Plan:
        """The epoch that stands for the run: a sorted first one does not."""
        return self.plan(ordinary_epoch(self.batching))

    @property
    def served(self) -> Served:
        """What figures are counted in: the split, or for a blend its epoch, with weights and repeats."""
        if not isinstance(self.corpus, Blend) or self.corpus.mix.is_plain:
            return Served(self.corpus)
        return cached(served, self.corpus, self.batching, self.seed)

    @property
    def place(self) -> str:
        """The same in words."""
        return self.split if self.served.indices is None else f"an epoch of {self.split}"

    @property
    def served_splits(self) -> Dataset:
        """The same for every split."""
        if not isinstance(self.dataset, BlendedDataset):
            return self.dataset
        return cached(with_split, self.dataset, TRAIN, replace(self, split=TRAIN).served.corpus)


def selection(*, allow_empty: bool = False) -> Selection:
    """What the page should show. If the split has no examples, says so and ends the page, unless allowed."""
    chosen: Selection = st.session_state["selection"]
    if not allow_empty and not len(chosen.corpus):
        st.info("This split has no examples to show.", icon=":material/info:")
        st.caption("Choose another split in the sidebar, or see where its rows went on the Overview page.")
        st.stop()
    return chosen


def selection_if_any() -> Selection | None:
    """For the Blend page, which is also drawn while nothing opens."""
    chosen: Selection | None = st.session_state.get("selection")
    return chosen


def warn_of_no_batch(plan: Plan) -> bool:
    """Whether the batch settings drop every example. If so, says why."""
    if not len(plan):
        why = wording.of_batching(dropped_sentence(summarise(plan).dropped))
        ui.notice("warning", "These settings leave no batch.", f"{why} {wording.NO_BATCH_ADVICE}")
    return not len(plan)


def select(dataset: Dataset) -> Selection:
    """Make `dataset`, with the current settings, what the pages show."""
    update(misplaced=False)
    wanted = settings().split if has_split() else None
    first = next(iter(dataset))
    if (blend := settings().blend) and wanted not in dataset.splits:
        # The blend and each source have their own names for their splits.
        trained = None if shows_blend() else blend.source(str(settings().source)).split
        alike = [split for split in dataset if wanted and role_of(split) == role_of(wanted)]
        first, wanted = (
            next(each for each in (*alike, trained or first, first) if each in dataset.splits),
            None,
        )
    elif wanted is not None and wanted not in dataset.splits:
        detail = f"This is {first} instead. The splits are: {', '.join(dataset)}."
        announce("warning", "There is no such split", f"The data has no split {quote(wanted)}. {detail}")
        set_split(wanted := None)
    if isinstance(by := settings().batching.by, str) and "," in by:
        with suppress(ValueError):
            adopt(replace(settings().batching, by=parse_by(by, dataset[first].fields)))
    now = settings()
    st.session_state["selection"] = chosen = Selection(dataset, wanted or first, now.batching, now.seed)
    return chosen
