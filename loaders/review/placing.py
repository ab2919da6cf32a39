"""Which decisions of the review files speak of a dataset, and where their rows stand."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from loaders.core import Dataset
from loaders.core.dataset import Review
from loaders.core.decisions import Decision, Placed
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.io.access import file_in, stored_names, without_compression
from loaders.io.shards import families
from loaders.io.tasks import collector_paused
from loaders.kinds.correcting import column_names
from loaders.review.locating import locate
from loaders.review.manifests import with_table_places
from loaders.review.matching import Matcher


@collector_paused()
def with_decisions(dataset: Dataset, reviews: Sequence[Review], named: bool) -> Dataset:
    """The dataset with its decisions placed, but not yet obeyed. `named`: the user chose the review."""
    read = {review: place_in(dataset, review, review.read()) for review in reviews}
    reviews = [review for review, found in read.items() if found or review.is_own]
    decisions = [each for found in read.values() for each in found]
    return replace(
        dataset,
        review=reviews[0].path if reviews else None,
        reviews=tuple(reviews),
        named_review=named,
        decisions=list(dict.fromkeys(decisions)) if len(reviews) > 1 else decisions,
    )


def place_in(dataset: Dataset, review: Review, decisions: Sequence[Decision]) -> list[Placed]:
    """Those of a review's decisions that speak of this dataset.

    One on a file that was not opened does not, unless its row may have come here: because that file is gone,
    or is another shard. Then it counts if its row is found.
    """
    own, opened = review.is_own, set(map(without_compression, dataset.files))

    @cache
    def is_elsewhere(name: str) -> bool:
        forms = (file_in(dataset.root, each) for each in (name, *stored_names(without_compression(name))))
        return without_compression(name) not in opened and any(map(os.path.isfile, forms))

    @cache
    def is_shard(name: str) -> bool:
        return any(name in family and len(family) > 1 for family in families([name, *opened]))

    def may_be_here(d: Decision) -> bool:
        if not d.line:
            return own or without_compression(d.file) in opened
        if is_elsewhere(d.file):
            return d.row.split_copies == 1 and d.row.source != 0 and is_shard(d.file)
        return not (d.partner and is_elsewhere(d.partner))

    def must_be_here(d: Decision) -> bool:
        return without_compression(d.file) in opened or (own and not (d.line and is_elsewhere(d.file)))

    wanted = list(filter(may_be_here, decisions))
    places = locate(Matcher(dataset), wanted) if wanted else []
    found = zip(wanted, with_table_places(dataset, wanted, places), strict=True)
    return [(d, at) for d, at in found if at or must_be_here(d)]


def corrections_of(dataset: Dataset) -> dict[Place, Texts]:
    """In the order in which they were made, by the reader's names for the columns that it reads."""
    made = sorted((d.number, at, d.changes) for d, at in dataset.decisions if d.action == "correct" and at)
    names = column_names(dataset, {file for _, (file, _), _ in made}) if made else {}
    found = {at: for_reader(dict(changes), names.get(at[0])) for _, at, changes in made}
    return {at: texts for at, texts in found.items() if texts}


def for_reader(changes: Texts, names: Mapping[str, str] | None) -> dict[str, str]:
    """`names` gives the file's name for each column that is read, if the reader selects some."""
    if names is None:
        return dict(changes)
    return {key: changes[own] for key, own in {WHOLE_ROW: WHOLE_ROW, **names}.items() if own in changes}
