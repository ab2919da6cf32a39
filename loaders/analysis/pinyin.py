"""Alignment, misreadings and homophones of a pinyin split."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.analysis.search import bare_pinyin, field_holds
from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, IntArray, matches, offsets_of, positions, row_blocks, to_numpy
from loaders.corpora.pinyin.grading import Fault, grade_corpus
from loaders.corpora.pinyin.readings import FILLER, HAN
from loaders.corpora.pinyin.vocab import NINE_KEYS
from loaders.io.tasks import Progress, Runner
from loaders.review.apply import sort_findings
from loaders.review.decisions import Review

#: Worst first.
GRADES = ("misaligned", "impossible", "doubtful", "fine")

_LETTERS = " abcdefghijklmnopqrstuvwxyz"
_KEY_OF = str.maketrans({letter: str(key) for key, letters in enumerate(NINE_KEYS, 2) for letter in letters})
_LONGEST_SYLLABLE = 6
_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Graded:
    """The rows of a split as the checks see them, less those that a review excluded."""

    corpus: Corpus
    #: One line for each fault, in the order of `row`.
    faults: pd.DataFrame
    #: The rows, worst first but repeats last within a grade, and the place in `GRADES` of each one's worst.
    order: IntArray
    worst: IntArray
    #: The findings of rows that could not be read at all.
    rejected: tuple[Finding, ...]

    def faults_of(self, row: int) -> list[Fault]:
        start, stop = np.searchsorted(self.faults["row"].to_numpy(), [row, row + 1])
        return [Fault(*values[1:]) for values in self.faults.iloc[start:stop].itertuples(index=False)]

    def rows(self, grade: str) -> int:
        """How many rows have this as their worst grade. Rejected rows count as misaligned."""
        count = int(np.count_nonzero(self.worst == GRADES.index(grade)))
        return count + len(self.rejected) * (grade == "misaligned")

    def syllables(self, grade: str) -> int:
        return int((self.faults["grade"] == grade).sum())


@dataclass(frozen=True, eq=False)
class Homophones:
    """How much a keyboard leaves open, for a model that saw one syllable and no context."""

    #: By syllable: its `keys`, how many `hanzi` share it, the commonest as `examples`, and its `count`.
    syllables: pd.DataFrame
    #: By sequence of nine keys: the `syllables` typed with it, and their `hanzi` and `count` together.
    keys: pd.DataFrame
    #: By `keyboard`: distinct `inputs`, mean `candidates`, `perplexity`, and the share a `best_guess` gets.
    summary: pd.DataFrame


def grade_split(dataset: Dataset, split: str, progress: Progress | None = None) -> Graded:
    corpus = dataset.rows[split]
    faults = grade_corpus(corpus, Runner(progress=progress)).to_pandas()
    excluded = dataset.excluded.get(split, np.zeros(0, np.int64))
    faults = faults[~faults["row"].isin(excluded)].reset_index(drop=True)
    rows = faults["row"].to_numpy()
    worst = np.full(len(corpus), GRADES.index("fine"))
    np.minimum.at(worst, rows, pd.Index(GRADES).get_indexer(pd.Index(faults["grade"])))
    repeated = pd.Index(corpus.hashes).duplicated()
    order = np.lexsort((-np.bincount(rows, minlength=len(corpus)), repeated, worst))
    order = order[~np.isin(order, excluded)]
    unread = (
        f for f in dataset.findings if f.split == split and f.severity == "error" and f.text is not None
    )
    review = Review() if dataset.review is None else Review.open(dataset.review)
    rejected = sort_findings(dataset, review, unread).open
    return Graded(corpus, faults, order, worst[order], tuple(rejected))


def select(graded: Graded, grade: str | None, query: str) -> tuple[tuple[Finding, ...], IntArray]:
    """The rejected and the loaded rows that have a grade and hold `query`, as hanzi or as pinyin."""
    rows = graded.order
    if grade == "fine":
        rows = rows[graded.worst == GRADES.index(grade)]
    elif grade is not None:
        rows = rows[np.isin(rows, graded.faults["row"][graded.faults["grade"] == grade])]
    rejected = graded.rejected if grade in (None, "misaligned") else ()
    if wanted := bare_pinyin(query):
        found = field_holds(graded.corpus, "pinyin", wanted) | field_holds(graded.corpus, "hanzi", wanted)
        rows = rows[found[rows]]
        rejected = tuple(finding for finding in rejected if wanted in bare_pinyin(finding.text or ""))
    return rejected, rows


def misread(graded: Graded, limit: int = 15) -> pd.DataFrame:
    """The most frequent misreadings: `character`, `given`, `expected`, `grade` and `count`."""
    faults = graded.faults[graded.faults["grade"] != "misaligned"]
    counts = faults.groupby(["character", "given", "expected", "grade"]).size().rename("count").reset_index()
    counts["total"] = counts.groupby("character")["count"].transform("sum")
    counts = counts.sort_values(["total", "character", "count"], ascending=[False, True, False])
    return counts[counts["character"].isin(counts["character"].unique()[:limit])].drop(columns="total")


def homophones(corpus: Corpus) -> Homophones:
    pairs = _pairs(corpus)
    pairs["keys"] = pairs["syllable"].str.translate(_KEY_OF)
    syllables = pairs.groupby(["syllable", "keys"], as_index=False).agg(
        hanzi=("character", "size"),
        count=("count", "sum"),
        examples=("character", lambda characters: "".join(characters[:12])),
    )
    keys = pairs.groupby("keys", as_index=False).agg(
        syllables=("syllable", lambda found: " ".join(found.unique())),
        hanzi=("character", "nunique"),
        count=("count", "sum"),
    )
    summary = (
        [_ambiguity(pairs, "qwerty", "syllable"), _ambiguity(pairs, "nine-key", "keys")] if len(pairs) else []
    )
    return Homophones(
        syllables.sort_values(["hanzi", "count"], ascending=False, ignore_index=True),
        keys.sort_values(["hanzi", "count"], ascending=False, ignore_index=True),
        pd.DataFrame(summary, columns=["keyboard", "inputs", "candidates", "perplexity", "best_guess"]),
    )


def _ambiguity(pairs: pd.DataFrame, keyboard: str, typed: str) -> tuple[str, int, float, float, float]:
    counts = pairs.groupby([typed, "character"])["count"].sum()
    by_input, total = counts.groupby(level=0), counts.sum()
    entropy = -(counts * np.log(counts / by_input.transform("sum"))).sum() / total
    candidates = (by_input.size() * by_input.sum()).sum() / total
    return keyboard, by_input.ngroups, candidates, float(np.exp(entropy)), by_input.max().sum() / total


def _pairs(corpus: Corpus) -> pd.DataFrame:
    """How often each Han `character` stands under each `syllable`, most frequent first."""
    pinyin, hanzi = corpus.fields["pinyin"], corpus.fields["hanzi"]
    parts = [_count_block(pinyin, hanzi, rows) for rows in row_blocks(hanzi.lengths, _BLOCK)]
    counts = pd.concat([pd.Series([], dtype=np.int64), *parts]).groupby(level=0).sum()
    counts = counts.sort_values(ascending=False, kind="stable")
    symbols, codes = np.divmod(counts.index.to_numpy(np.int64), 32**_LONGEST_SYLLABLE)
    spelled = [
        "".join(_LETTERS[code >> 5 * at & 31] for at in range(_LONGEST_SYLLABLE)) for code in codes.tolist()
    ]
    return pd.DataFrame(
        {
            "syllable": pd.array([letters.rstrip() for letters in spelled], "str"),
            "character": pd.array(hanzi.token_table.take(symbols).to_pylist(), "str"),
            "count": counts.to_numpy(),
        }
    )


def _count_block(pinyin: Field, hanzi: Field, rows: slice) -> pd.Series[int]:
    """Each cell becomes one integer: five bits for each letter, and above them its character."""
    alphabet = pa.array(list(_LETTERS), TEXT)
    letters = to_numpy(pc.index_in(pinyin.token_table, value_set=alphabet).fill_null(0))[pinyin.flat(rows)]
    values = hanzi.flat(rows)
    opens = to_numpy(pc.not_equal(hanzi.token_table, FILLER))[values]
    opens[offsets_of(hanzi.lengths[rows])[:-1]] = True
    starts = np.flatnonzero(opens)
    widths = np.diff(starts, append=len(values))
    shifts = 5 * np.minimum(positions(widths), _LONGEST_SYLLABLE)
    codes = np.add.reduceat(letters.astype(np.int64) << shifts, starts)
    is_han = matches(hanzi.token_table, f"[{HAN}]")[values[starts]]
    sound = is_han & (widths <= _LONGEST_SYLLABLE) & (np.minimum.reduceat(letters, starts) > 0)
    return pd.Series((values[starts].astype(np.int64) * 32**_LONGEST_SYLLABLE + codes)[sound]).value_counts()
