"""Pairs that teach nothing, pairs that undo each other, and a preference that is only for length."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import BoolArray, mix
from loaders.core.sides import PAIRED_INPUTS, SIDES, is_paired
from loaders.io.tasks import Runner
from loaders.kinds.preference.options import Options
from loaders.kinds.truncation import truncate

# If length played no part, 18 or more of 20 would come about once in 5,000 corpora.
_LEAST_PAIRS, _NEARLY_ALWAYS = 20, 0.9


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    pairs = {split: corpus for split, corpus in dataset.rows.items() if is_paired(corpus.fields)}
    if not pairs:
        return
    # Once one of two rivals is excluded, the other is fine.
    kept = {
        split: corpus.take(np.delete(np.arange(len(corpus)), list(dataset.excluded.get(split, ()))))
        for split, corpus in pairs.items()
    }
    for split, corpus in pairs.items():
        yield from _identical(corpus, options.truncate)
        yield from _length_bias(kept[split])
    yield from _flipped(kept)


def _are_identical(corpus: Corpus) -> BoolArray:
    chosen, rejected = (corpus.fields[name].hashes for name in PAIRED_INPUTS)
    return np.asarray(chosen == rejected)


def _identical(corpus: Corpus, limit: int | None) -> Iterator[Finding]:
    same = _are_identical(corpus)
    for row in np.flatnonzero(same).tolist():
        message = "The chosen and the rejected answer are the same."
        yield corpus.finding(row, "identical-answers", "warning", message)
    if limit is None:
        return
    cut = truncate(corpus, limit)
    # A pair that is left with no loss at all is reported as that.
    alike = _are_identical(cut) & ~same & (cut.fields["chosen_labels"].loss_counts > 0)
    for row in np.flatnonzero(alike).tolist():
        message = f"Truncation to {limit:,} tokens cuts off all in which the two answers differ."
        yield corpus.finding(row, "identical-answers", "warning", message)


def _flipped(splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    """Both rows are reported, since either may be the wrong one."""
    corpora = list(splits.values())
    chosen, rejected = (np.concatenate([c.fields[name].hashes for c in corpora]) for name in PAIRED_INPUTS)
    if not len(chosen):
        return
    keys, firsts = np.unique(mix(chosen) * np.uint64(3) + rejected, return_index=True)
    reverse = mix(rejected) * np.uint64(3) + chosen
    places = keys.searchsorted(reverse).clip(max=len(keys) - 1)
    starts = np.cumsum([0, *map(len, corpora)])

    def row_of(number: int) -> tuple[Corpus, int]:
        at = int(starts.searchsorted(number, side="right")) - 1
        return corpora[at], int(number - starts[at])

    for number in np.flatnonzero((keys[places] == reverse) & (chosen != rejected)).tolist():
        (corpus, row), (other, its_row) = row_of(number), row_of(firsts[places[number]])
        file, line = twin = other.place(its_row)
        where = f"line {line}" if file == corpus.place(row)[0] else f"{file}:{line}"
        message = f"The same two answers are at {where}, where the other one is chosen."
        yield corpus.finding(row, "flipped-pair", "warning", message, twins=(twin,))


def _length_bias(corpus: Corpus) -> Iterator[Finding]:
    chosen, rejected = (corpus.fields[f"{side}_labels"].loss_counts for side in SIDES)
    longer, unequal = int((chosen > rejected).sum()), int((chosen != rejected).sum())
    if unequal >= max(_LEAST_PAIRS, len(corpus) / 2) and longer >= _NEARLY_ALWAYS * unequal:
        message = (
            f"The chosen answer is the longer in {longer:,} of the {len(corpus):,} pairs of {corpus.split}. "
            f"On average it has {chosen.mean():,.1f} tokens, and the rejected one {rejected.mean():,.1f}."
        )
        yield Finding("length-bias", "warning", message, corpus.split, corpus.origin.files[0])
