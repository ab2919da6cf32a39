"""Which decisions and rules of the review files speak of a dataset, and where the decisions' rows stand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from loaders.core import Dataset
from loaders.core.corpus import shelf_of
from loaders.core.dataset import Review
from loaders.core.decisions import Decision, FormerName, Lapse, Placed
from loaders.core.finding import Place, Texts
from loaders.io.access import file_in, is_file, stored_names, without_compression
from loaders.io.shards import families
from loaders.io.tasks import Runner, collector_paused
from loaders.kinds.correcting import for_reader
from loaders.kinds.source import source_of
from loaders.review.homes import under_present_names
from loaders.review.locating import Placement, locate
from loaders.review.rows import RowIndex, work_on_rows
from loaders.review.rules import column_for


@collector_paused()
def with_decisions(dataset: Dataset, reviews: Sequence[Review], named: bool, runner: Runner) -> Dataset:
    """The dataset with its decisions placed, but not yet obeyed. `named`: the user chose the review."""
    obeyed, decisions, lapses, rules = [], list[Placed](), dict[Decision, Lapse](), []
    for review in reviews:
        found, lapsed = _placed_once(dataset, review, runner)
        # The review of a folder above may serve other corpora too, with other columns.
        own = [rule for rule in review.rules() if review.is_own or column_for(dataset, rule)]
        if found or own or review.is_own or review.benchmarks():
            obeyed.append(review)
        lapses |= lapsed
        decisions += found
        rules += own
    return replace(
        dataset,
        review=obeyed[0].path if obeyed else None,
        reviews=tuple(obeyed),
        named_review=named,
        decisions=list(dict.fromkeys(decisions)) if len(obeyed) > 1 else decisions,
        lapses=lapses,
        rules=tuple(dict.fromkeys(rules)),
        benchmarks=tuple(dict.fromkeys(path for review in obeyed for path in review.benchmarks())),
    )


def place_in(dataset: Dataset, review: Review, decisions: Sequence[Decision]) -> list[Placed]:
    """Those of a review's decisions that speak of this dataset."""
    return _placed(dataset, *_candidates(dataset, review, decisions), Runner())[0]


def _placed_once(
    dataset: Dataset, review: Review, runner: Runner
) -> tuple[list[Placed], dict[Decision, Lapse]]:
    """A review's decisions with their places, and its lapses. In a large corpus, one process finds them."""
    wanted, required = _candidates(dataset, review, review.read())

    def place() -> tuple[list[Placed], dict[Decision, Lapse]]:
        found, placement = _placed(dataset, wanted, required, runner)
        lost = {d for d, place in found if place is None and d.action != "accept"}
        return found, placement.lapses(lost.__contains__) if lost else {}

    def numbered() -> tuple[list[tuple[int, Place | None]], list[tuple[int, Lapse]]]:
        (found, lapses), numbers = place(), {id(d): at for at, d in enumerate(wanted)}
        return [(numbers[id(d)], at) for d, at in found], [(numbers[id(d)], x) for d, x in lapses.items()]

    if not wanted or (shelf := shelf_of(dataset.rows)) is None:
        return place()
    settings = wanted, list(map(required, wanted))
    found, lapses = shelf.keep(work_on_rows("places of decisions", dataset, settings), numbered)
    return [(wanted[at], place) for at, place in found], {wanted[at]: Lapse(*lapse) for at, lapse in lapses}


def _placed(
    dataset: Dataset, wanted: Sequence[Decision], required: Callable[[Decision], bool], runner: Runner
) -> tuple[list[Placed], Placement]:
    placement = locate(RowIndex(dataset), wanted, runner) if wanted else Placement([], [])
    return [(d, at) for d, at in placement.placed() if at or required(d)], placement


def _candidates(
    dataset: Dataset, review: Review, decisions: Sequence[Decision]
) -> tuple[list[Decision], Callable[[Decision], bool]]:
    """The decisions whose rows may be here, and a test for those that count even if the row is not found.

    One on a file that was not opened does not count, unless its row may have come here: because that file
    is gone, or is another shard. Then it counts if its row is found.
    """
    own, opened = review.is_own, set(map(without_compression, dataset.files))

    @cache
    def is_elsewhere(name: str) -> bool:
        forms = (file_in(dataset.root, each) for each in (name, *stored_names(without_compression(name))))
        return without_compression(name) not in opened and any(map(is_file, forms))

    @cache
    def is_shard(name: str) -> bool:
        return any(name in family and len(family) > 1 for family in families([name, *opened]))

    def may_be_here(d: Decision) -> bool:
        if not d.line:
            return own or without_compression(d.file) in opened
        if is_elsewhere(d.file):
            copies = d.row.split_copies if isinstance(d.row, FormerName) else d.row.copies[0]
            return copies == 1 and not d.row.words and is_shard(d.file)
        return not (d.partner and is_elsewhere(d.partner))

    def must_be_here(d: Decision) -> bool:
        return without_compression(d.file) in opened or (own and not (d.line and is_elsewhere(d.file)))

    return list(filter(may_be_here, decisions)), must_be_here


def corrections_of(dataset: Dataset) -> dict[Place, Texts]:
    """In the order in which they were made, by the reader's names for the columns that it reads."""
    made = [(d, at) for d, at in dataset.decisions if d.changes and at]
    index, formats = RowIndex(dataset), source_of(dataset).by_name
    return {
        at: for_reader(formats[at[0]], dict(under_present_names(index, d, at[0]).changes))
        for d, at in sorted(made, key=lambda each: (each[0].number, each[1]))
    }
