"""Obey a review: leave out the excluded rows, and set aside the findings that it has settled."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import IntArray
from loaders.core.corpus import shelf_of
from loaders.core.decisions import Decision, Rule
from loaders.core.finding import Place
from loaders.core.sharing import shared
from loaders.core.spelling import count_of
from loaders.io.access import without_compression
from loaders.io.tasks import Runner, collector_paused
from loaders.review.rows import NONE, RowIndex, work_on_rows
from loaders.review.rules import missing_columns, taken_by
from loaders.review.stale import stale_findings


@dataclass(frozen=True)
class Sorted:
    """Findings by what the review says of them. Each accepted one has its note."""

    open: list[Finding]
    accepted: list[tuple[Finding, str]]
    excluded: list[Finding]


@collector_paused()
def with_exclusions(dataset: Dataset, runner: Runner) -> Dataset:
    """With the rows that are `excluded`. A decision that has lapsed changes nothing, and is reported."""
    if dataset.review is None:
        return dataset
    places = [place for d, place in dataset.decisions if place and d.action == "exclude"]
    rules = [rule for rule in dataset.rules if rule.action == "exclude"]
    excluded, by_rule = shared(
        shelf_of(dataset.rows),
        work_on_rows("exclusions", dataset, (places, rules)),
        lambda: _excluded_rows(RowIndex(dataset), places, rules, runner),
    )
    ruled_out = {rules[at]: rows for at, rows in by_rule}
    files = " and ".join(str(review.path) for review in dataset.reviews)
    corrects = f" and corrects {len(dataset.corrections):,}" if dataset.corrections else ""
    note = f"The review in {files} excludes {count_of(sum(map(len, excluded.values())), 'row')}{corrects}."
    findings = (
        *dataset.findings,
        *(each.finding for each in stale_findings(dataset)),
        *missing_columns(dataset),
    )
    notes = (*dataset.notes, note)
    return replace(dataset, excluded=excluded, ruled_out=ruled_out, findings=findings, notes=notes)


def _excluded_rows(
    index: RowIndex, places: list[Place], rules: list[Rule], runner: Runner
) -> tuple[dict[str, IntArray], list[tuple[int, dict[str, IntArray]]]]:
    """All of them by split; and for each rule that can be used, its number and those that only it takes."""
    out = np.zeros(len(index), bool)
    rows = index.find(places)
    out[rows[rows != NONE]] = True
    by_rule = []
    for rule, taken in taken_by(index, rules, runner).items():
        by_rule.append((rules.index(rule), _by_split(index, taken.rows[~out[taken.rows]])))
        out[taken.rows] = True
    return _by_split(index, np.flatnonzero(out)), by_rule


def kept_rows(dataset: Dataset) -> dict[str, Corpus]:
    """Each split of `rows` without its `excluded` ones, which its ledger counts.

    The account of tokens opens here, where it is known which rows are sound and which split they are in.
    """
    splits = {split: corpus.with_tokens_read() for split, corpus in dataset.rows.items()}
    for split, gone in dataset.excluded.items():
        if len(gone):
            corpus, counts = splits[split], Counter[str]()
            for rule, taken_rows in dataset.ruled_out.items():
                counts[rule.code] += len(taken_rows[split])
            kept = corpus.take(np.delete(np.arange(len(corpus)), gone))
            tokens = corpus.ledger.tokens.exclude(corpus.token_count() - kept.token_count())
            splits[split] = replace(kept, ledger=corpus.ledger.exclude(len(gone), counts).with_tokens(tokens))
    return splits


def _by_split(index: RowIndex, rows: IntArray) -> dict[str, IntArray]:
    """The sound ones, as indices in `dataset.rows`."""
    own = {split: rows[(span.start <= rows) & (rows < span.stop)] for split, span in index.spans.items()}
    indices = {split: index.indices[each] if len(each) else each for split, each in own.items()}
    return {split: each[each != NONE] for split, each in indices.items()}


def ruled_places(dataset: Dataset) -> Iterator[tuple[Place, Rule]]:
    """The rows that only a rule excludes."""
    for rule, splits in dataset.ruled_out.items():
        for split, rows in splits.items():
            origin = dataset.rows[split].origin
            for file, line in zip(origin.file_ids[rows].tolist(), origin.lines[rows].tolist(), strict=True):
                yield (origin.files[file], line), rule


@collector_paused()
def sort_findings(dataset: Dataset, findings: Iterable[Finding]) -> Sorted:
    findings = list(findings)
    if not findings or not (dataset.decisions or dataset.ruled_out):
        return Sorted(findings, [], [])
    index = RowIndex(dataset)
    excluded = {place for d, place in dataset.decisions if d.action == "exclude"}
    excluded.update(place for place, _ in ruled_places(dataset))
    of_rows = defaultdict[tuple[str, Place | None], list[Decision]](list)
    of_words: dict[tuple[str, str, int], str] = {}
    for d, place in dataset.decisions:
        if d.action == "accept":
            of_rows[d.code, place].append(d)
            if d.row.words:
                of_words[d.code, without_compression(d.file), d.row.words] = d.note
    result = Sorted([], [], [])
    for finding in findings:
        place = index.place(finding)
        on_row = of_rows.get((finding.code, place), ())
        note = next((d.note for d in on_row if accepts(d, finding, place in dataset.corrections)), None)
        if note is None and of_words and not index.can_exclude(finding):
            note = of_words.get((finding.code, without_compression(place[0]), index.words(finding)))
        if place in excluded:
            result.excluded.append(finding)
        elif note is not None:
            result.accepted.append((finding, note))
        else:
            result.open.append(finding)
    return result


def accepts(decision: Decision, finding: Finding, corrected: bool) -> bool:
    """Whether an acceptance of this code and row means this finding. A correction may put another there."""
    is_other = corrected and decision.pattern not in ("", finding.pattern)
    return decision.position in (None, finding.position) and not is_other
