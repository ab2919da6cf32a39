"""Alignment, misreadings and homophones of a pinyin split."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.analysis.search import bare_pinyin, field_holds
from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, IntArray, matches, offsets_of, positions, row_blocks, to_numpy
from loaders.core.holdout import home_split
from loaders.core.spelling import count_of
from loaders.io.tasks import Progress, Runner
from loaders.kinds.pinyin.check import findings_of
from loaders.kinds.pinyin.kind import KIND
from loaders.kinds.pinyin.vocab import NINE_KEYS
from loaders.pinyin.alignment import cells_of
from loaders.pinyin.grading import Fault, grade_dataset
from loaders.pinyin.readings import FILLER, HAN
from loaders.review.apply import sort_findings

#: Worst first.
GRADES = ("misaligned", "impossible", "doubtful", "fine")

_LETTERS = " abcdefghijklmnopqrstuvwxyz"
_KEY_OF = str.maketrans({letter: str(key) for key, letters in enumerate(NINE_KEYS, 2) for letter in letters})
_LONGEST_SYLLABLE = 6
_BLOCK = 1 << 20
_COLUMNS = ["grade", "character", "given", "expected", "pattern"]


@dataclass(frozen=True, eq=False)
class Graded:
    """The rows of a split as the checks see them: corrected, and less what the review has settled."""

    corpus: Corpus
    #: One line for each open fault, in the order of `row`, and the same as faults and as findings.
    faults: pd.DataFrame
    open: Sequence[tuple[Fault, Finding]]
    #: The rows, worst first, and the place in `GRADES` of each one's worst. Within a grade, those that the
    #: reviewer has begun on come first and repeats come last.
    order: IntArray
    worst: IntArray
    #: The findings of rows that could not be read at all.
    rejected: tuple[Finding, ...]

    def faults_of(self, row: int) -> list[Fault]:
        return [fault for fault, _ in self.open_in(row)]

    def open_in(self, row: int) -> Sequence[tuple[Fault, Finding]]:
        start, stop = np.searchsorted(self.faults["row"].to_numpy(), [row, row + 1])
        return self.open[start:stop]

    def rows(self, grade: str) -> int:
        """How many rows have this as their worst grade. Rejected rows count as misaligned."""
        count = int(np.count_nonzero(self.worst == GRADES.index(grade)))
        return count + len(self.rejected) * (grade == "misaligned")

    def syllables(self, grade: str) -> int:
        return int((self.faults["grade"] == grade).sum())


@dataclass(frozen=True, eq=False)
class Pattern:
    """The open findings on one character that have the same reading and the same suggestion."""

    #: The first of them, as an example.
    fault: Fault
    findings: Sequence[Finding]

    @property
    def confidence(self) -> float:
        """Their mean. An impossible reading is certain."""
        return sum(finding.confidence or 1 for finding in self.findings) / len(self.findings)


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
    """Under `holdout`, the rows of both sides."""
    split = home_split(dataset, split)
    corpus = dataset.rows[split]
    faults = grade_dataset(dataset, Runner(progress=progress))[split]
    findings = list(findings_of(dataset, split, faults, KIND.make_options(dataset.options)))
    # By identity, since a finding does not know its row.
    still_open = set(map(id, sort_findings(dataset, findings).open))
    found = [
        (*pair, finding) for pair, finding in zip(faults, findings, strict=True) if id(finding) in still_open
    ]
    rows = np.array([row for row, _, _ in found], np.int64)
    table = pd.DataFrame([attrgetter(*_COLUMNS)(fault) for _, fault, _ in found], columns=_COLUMNS).assign(
        row=rows
    )
    worst = np.full(len(corpus), GRADES.index("fine"))
    np.minimum.at(worst, rows, pd.Index(GRADES).get_indexer(pd.Index(table["grade"])))
    decided, untouched = {place for _, place in dataset.decisions}, np.ones(len(corpus), bool)
    untouched[[row for row, _, finding in found if (finding.file, finding.line) in decided]] = False
    repeated = pd.Index(corpus.hashes).duplicated()
    order = np.lexsort((-np.bincount(rows, minlength=len(corpus)), repeated, untouched, worst))
    order = order[~np.isin(order, dataset.excluded.get(split, []))]
    unread = (
        f for f in dataset.findings if f.split == split and f.severity == "error" and f.text is not None
    )
    rejected = tuple(sort_findings(dataset, unread).open)
    return Graded(corpus, table, [each[1:] for each in found], order, worst[order], rejected)


def graded_sentence(graded: Graded) -> str:
    """Rows that could not be read count too, as broken ones."""
    broken, total = graded.rows("misaligned"), len(graded.order) + len(graded.rejected)
    aligned = f"{count_of(broken, 'is', 'are')} broken" if broken else "none is broken"
    counts = {grade: graded.syllables(grade) for grade in ("impossible", "doubtful")}
    faulty = " and ".join(count_of(count, f"{grade} reading") for grade, count in counts.items() if count)
    readings = (
        f"the {'rest' if broken else 'syllables'} hold {faulty}" if faulty else "no reading is in doubt"
    )
    return f"Of {count_of(total, 'row')} in {graded.corpus.split}, {aligned}, and {readings}."


def patterns_of(graded: Graded) -> dict[str, Pattern]:
    """By name, those with the most slips to be expected first."""
    groups = defaultdict[str, list[tuple[Fault, Finding]]](list)
    for fault, finding in graded.open:
        if finding.pattern:
            groups[finding.pattern].append((fault, finding))
    found = {name: Pattern(own[0][0], [finding for _, finding in own]) for name, own in groups.items()}
    return dict(sorted(found.items(), key=lambda item: -item[1].confidence * len(item[1].findings)))


def finding_at(dataset: Dataset, graded: Graded, row: int, position: int) -> Finding:
    """The open finding on a syllable. One that has none gets a doubt, so that it can be corrected too."""
    for fault, finding in graded.open_in(row):
        if fault.position == position:
            return finding
    corpus, options = graded.corpus, KIND.make_options(dataset.options)
    character, letters = cells_of(corpus.text(row, "pinyin"), corpus.text(row, "hanzi"))[position]
    fault = Fault(position, "doubtful", character, letters, "", "")
    return next(findings_of(dataset, str(corpus.split), [(row, fault)], options))


def select(
    graded: Graded, grade: str | None, query: str, pattern: str | None = None
) -> tuple[tuple[Finding, ...], IntArray]:
    """The rejected and the loaded rows that have a grade and a pattern, and hold `query` in either column."""
    rows = graded.order
    if grade == "fine":
        rows = rows[graded.worst == GRADES.index(grade)]
    elif grade is not None:
        rows = rows[np.isin(rows, graded.faults["row"][graded.faults["grade"] == grade])]
    rejected = graded.rejected if grade in (None, "misaligned") else ()
    if pattern is not None:
        rejected, rows = (), rows[np.isin(rows, graded.faults["row"][graded.faults["pattern"] == pattern])]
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
