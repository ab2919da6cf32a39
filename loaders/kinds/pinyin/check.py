"""The checks that only pinyin has: the alignment of each row, and the reading of each syllable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import matches, row_blocks
from loaders.core.finding import Severity
from loaders.core.spelling import count_of
from loaders.io.tasks import Runner
from loaders.kinds.pinyin.files import PinyinFile
from loaders.kinds.pinyin.options import Options
from loaders.kinds.pinyin.style import Style, style_of_file
from loaders.kinds.source import Source
from loaders.pinyin.alignment import cells_of
from loaders.pinyin.grading import Fault, grade_dataset
from loaders.pinyin.readings import YU_SPELLINGS

CODES: dict[str, tuple[str, Severity]] = {
    "misaligned": ("misaligned", "error"),
    "impossible": ("impossible-reading", "error"),
    "doubtful": ("doubtful-reading", "warning"),
}

_BLOCK = 1 << 20


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    for split, faults in grade_dataset(dataset, runner).items():
        yield from findings_of(dataset, split, faults, options)
    yield from _mixed_umlaut(dataset)


def findings_of(
    dataset: Dataset, split: str, faults: Iterable[tuple[int, Fault]], options: Options
) -> Iterator[Finding]:
    """One for each row and fault."""
    corpus = dataset.rows[split]

    @cache
    def style(name: str) -> Style:
        formats = dataset.source.spec.formats if isinstance(dataset.source, Source) else ()
        return next(
            (style_of_file(f) for f in formats if f.file.name == name and isinstance(f, PinyinFile)), {}
        )

    for row, fault in faults:
        yield corpus.finding(
            row,
            *CODES[fault.grade],
            fault.message,
            position=fault.position,
            suggested=fault.expected or None,
            confidence=fault.confidence,
            pattern=fault.pattern,
            style=style(corpus.place(row)[0]),
        )


def _mixed_umlaut(dataset: Dataset) -> Iterator[Finding]:
    """`ü` and `u:` reach the model as `v`, but `yu` does not. One finding, at the first of the rarer."""
    spellings = {"yu": set(YU_SPELLINGS), "v": set(YU_SPELLINGS.values())}
    found = {}
    for name, syllables in spellings.items():
        found[name] = [
            (corpus, *place)
            for split, corpus in dataset.rows.items()
            for place in _places(corpus, syllables, dataset.excluded.get(split, ()))
        ]
        if not found[name]:
            return
    corpus, row, position = min(found.values(), key=len)[0]
    message = (
        f"The letter ü is written yu, as in lyu, in {count_of(len(found['yu']), 'syllable')}, but v, ü or u: "
        f"in {len(found['v']):,}. The model gets two spellings of one sound. This is the first of the rarer."
    )
    yield corpus.finding(row, "mixed-umlaut", "warning", message, position=position)


def _places(corpus: Corpus, syllables: set[str], excluded: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The row and position of each of these syllables."""
    pinyin, hanzi = corpus.fields["pinyin"], corpus.fields["hanzi"]
    kept = np.delete(np.arange(len(corpus)), np.fromiter(excluded, np.int64))
    for block in row_blocks(pinyin.lengths[kept], _BLOCK):
        rows = kept[block][matches(pinyin.joined(kept[block]), "|".join(syllables))]
        for row, *texts in zip(
            rows.tolist(), *(f.joined(rows).to_pylist() for f in (pinyin, hanzi)), strict=True
        ):
            yield from ((row, at) for at, (_, letters) in enumerate(cells_of(*texts)) if letters in syllables)
