"""Grading every syllable of a corpus as fine, doubtful in context, or impossible."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, HashArray, row_blocks, spans
from loaders.core.field import hash_bytes
from loaders.core.spelling import quote
from loaders.io.cache import cached
from loaders.io.tasks import Runner
from loaders.pinyin.alignment import Cell, cells_of, certain_grid, columns_of, find_break, fits
from loaders.pinyin.judge import Odds, likeliest, usual, weigh
from loaders.pinyin.readings import canonical, readings
from loaders.pinyin.reliability import LEAST_CONFIDENCE, Doubt, Reliability

Grade = Literal["misaligned", "impossible", "doubtful"]

#: A reading less likely than this is in doubt. It is below a half, so that a close call raises no alarm.
DOUBT = 0.35

# Either reading is right wherever the other is: they differ by region or by register.
_EITHER = {
    **dict.fromkeys("谁誰", "shui shei"), **dict.fromkeys("这這", "zhe zhei"),
    **dict.fromkeys("那哪", "na nei"),
    **dict.fromkeys("儿兒", "er r"), **dict.fromkeys("钥鑰", "yao yue"),
    **dict.fromkeys("诶誒欸", "ei e ai"),
    "血": "xue xie", "熟": "shu shou", "一": "yi yao", "嗯": "en eng n ng", "啊": "a ya wa na", "哦": "o e",
    "喔": "o wo",
}  # fmt: skip
_SCHEMA = pa.schema(
    {"hash": pa.uint64(), "position": pa.int64()}
    | dict.fromkeys(("grade", "character", "given", "expected", "message", "context"), TEXT)
    | dict.fromkeys(("odds", "confidence"), pa.float64())
)
_WRITTEN = pa.schema({"character": TEXT, "reading": TEXT, "count": pa.int64()})
#: The odds of `nu` for 女, which is typed for want of an ü but is no reading of it.
_NEVER = 1e-12
_TASK_LETTERS = 100_000
#: Each process loads the dictionaries anew, which only pays beyond this many tasks.
_TASKS_IN_PROCESS = 12


@dataclass(frozen=True)
class Fault:
    """A syllable that is not fine, or the place where a row breaks.

    At a break, `expected` is the row's right grid if that is certain. A doubt has the judge's `odds` for
    the reading given, and the `confidence` that it is wrong.
    """

    position: int
    grade: Grade
    character: str
    given: str
    expected: str
    message: str
    context: str = ""
    odds: float | None = None
    confidence: float | None = None

    @property
    def pattern(self) -> str | None:
        if self.grade == "misaligned":
            return None
        return f"{self.character} as {self.given}" + f", not {self.expected}" * bool(self.expected)


def judge_rows(rows: Sequence[Sequence[Cell]]) -> list[list[Fault]]:
    """The faults of each row by itself. A broken row has just its break: beyond it, nothing can be judged."""
    sentences = ["".join(character for character, _ in cells) for cells in rows]
    distinct = list(dict.fromkeys(sentences))
    odds = dict(zip(distinct, weigh(distinct), strict=True))
    return [_grade(cells, sentence, odds[sentence]) for cells, sentence in zip(rows, sentences, strict=True)]


def grade_rows(rows: Sequence[Sequence[Cell]]) -> list[list[Fault]]:
    """The faults that `check` would report, if these rows were a whole corpus."""
    keys = {row: key for key, row in enumerate(dict.fromkeys(map(tuple, rows)))}
    faults, written = _tables(list(keys.values()), list(keys))
    found = defaultdict[int, list[Fault]](list)
    for key, *values in _tuples(_raised(faults, _reliability(faults, written))):
        found[key].append(_worded(Fault(*values)))
    return [found[keys[tuple(row)]] for row in rows]


def grade_dataset(dataset: Dataset, runner: Runner) -> dict[str, list[tuple[int, Fault]]]:
    """For each split, every fault with its row, in order.

    Reliability is measured on the data as it was delivered, so that no decision changes the doubts on
    other rows. The judge's work is cached, and only corrected rows are judged again.
    """
    delivered = (dataset.uncorrected or dataset).rows.values()
    known = _distinct_hashes(delivered)
    key = "readings", hash_bytes(known.tobytes())
    label = f"pinyin readings: {', '.join(dataset.rows)}"
    faults, written = cached(label, key, "", lambda _: _judge_corpora(delivered, known[:0], runner))
    reliability, rows = _reliability(faults, written), dataset.rows.values()
    if dataset.corrections and len(new := np.setdiff1d(_distinct_hashes(rows), known, assume_unique=True)):
        stamp = str(hash_bytes(new.tobytes()))
        more, _ = cached(label, (*key, "corrected"), stamp, lambda _: _judge_corpora(rows, known, runner))
        faults = pa.concat_tables([faults, more])
    raised = _raised(faults, reliability).sort_by([("hash", "ascending"), ("position", "ascending")])
    hashes, found = raised["hash"].to_numpy(), [_worded(Fault(*values)) for _, *values in _tuples(raised)]
    return {split: _for_copies(hashes, found, corpus) for split, corpus in dataset.rows.items()}


def _distinct_hashes(corpora: Iterable[Corpus]) -> HashArray:
    return np.unique(np.concatenate([np.zeros(0, np.uint64), *(corpus.hashes for corpus in corpora)]))


def _judge_corpora(corpora: Iterable[Corpus], known: HashArray, runner: Runner) -> tuple[pa.Table, pa.Table]:
    """The `_tables` of the distinct rows that are not `known`."""
    blocks = []
    for corpus in corpora:
        hashes, firsts = np.unique(corpus.hashes, return_index=True)
        firsts, known = firsts[~np.isin(hashes, known)], np.union1d(known, hashes)
        blocks += [(corpus, firsts[at]) for at in row_blocks(corpus.lengths("pinyin")[firsts], _TASK_LETTERS)]
    tasks = (
        (corpus.hashes[rows], corpus.fields["pinyin"].joined(rows), corpus.fields["hanzi"].joined(rows))
        for corpus, rows in blocks
    )
    runner = runner if len(blocks) > _TASKS_IN_PROCESS else replace(runner, workers=1)
    done = runner.map(_judge_block, tasks, "Judging readings", processes=True, total=len(blocks))
    faults, written = map(
        pa.concat_tables, zip((_SCHEMA.empty_table(), _WRITTEN.empty_table()), *done, strict=True)
    )
    written = written.group_by(["character", "reading"], use_threads=False).aggregate([("count", "sum")])
    return faults.combine_chunks(), written


def _judge_block(task: tuple[HashArray, pa.Array, pa.Array]) -> tuple[pa.Table, pa.Table]:
    hashes, pinyin, grids = task
    return _tables(hashes.tolist(), list(map(cells_of, pinyin.to_pylist(), grids.to_pylist())))


def _tables(hashes: Sequence[int], rows: Sequence[Sequence[Cell]]) -> tuple[pa.Table, pa.Table]:
    """The faults by their row's hash, and how often each character has each of its readings."""
    judged = zip(hashes, judge_rows(rows), strict=True)
    faults = [{"hash": key, **vars(fault)} for key, found in judged for fault in found]
    written = [
        {"character": character, "reading": canonical(letters), "count": count}
        for (character, letters), count in Counter(chain.from_iterable(rows)).items()
        if canonical(letters) in readings(character)
    ]
    return pa.Table.from_pylist(faults, _SCHEMA), pa.Table.from_pylist(written, _WRITTEN)


def _reliability(faults: pa.Table, written: pa.Table) -> Reliability:
    counts = Counter[Cell]()
    for character, reading, count in _tuples(written):
        counts[character, reading] += count
    return Reliability.of(_doubts(faults), counts)


def _raised(faults: pa.Table, reliability: Reliability) -> pa.Table:
    """The faults with their confidence, less the doubts that have too little."""
    confidence = np.full(len(faults), np.nan)
    confidence[faults["odds"].is_valid().to_numpy()] = reliability.confidence(_doubts(faults))
    column = pa.array(confidence.round(3), from_pandas=True)
    return (
        faults.drop_columns("confidence")
        .append_column("confidence", column)
        .filter(~(confidence < LEAST_CONFIDENCE))
    )


def _worded(fault: Fault) -> Fault:
    """A message claims no more than its confidence."""
    if fault.confidence is None or fault.confidence >= 0.5:
        return fault
    return replace(fault, message=fault.message.replace("it is probably", "it may be"))


def _doubts(faults: pa.Table) -> list[Doubt]:
    found = _tuples(faults.select(Doubt._fields).drop_null())
    return [Doubt(character, canonical(given), expected, odds) for character, given, expected, odds in found]


def _tuples(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*table.to_pydict().values(), strict=True)


def _for_copies(hashes: HashArray, faults: Sequence[Fault], corpus: Corpus) -> list[tuple[int, Fault]]:
    """From the faults of distinct rows, in the order of their `hashes`, to those of all rows."""
    starts, stops = (np.searchsorted(hashes, corpus.hashes, side=side) for side in ("left", "right"))
    rows = np.repeat(np.arange(len(corpus)), stops - starts).tolist()
    return [(row, faults[at]) for row, at in zip(rows, spans(starts, stops - starts).tolist(), strict=True)]


def _grade(cells: Sequence[Cell], sentence: str, odds: dict[int, Odds]) -> list[Fault]:
    unusual = [at for at, (character, letters) in enumerate(cells) if letters != usual(character)]
    if any(not fits(*cells[at]) for at in unusual) and (broken := find_break(cells)):
        grid = certain_grid(*columns_of(cells)) or ""
        return [Fault(broken.position, "misaligned", *cells[broken.position], grid, broken.message)]
    faults = (_judge(sentence, at, cells[at][1], odds.get(at)) for at in sorted({*unusual, *odds}))
    return [fault for fault in faults if fault is not None]


def _judge(sentence: str, at: int, letters: str, odds: Odds | None) -> Fault | None:
    character = sentence[at]
    odds = odds or {usual(character): 1.0}
    expected, given = likeliest(odds), canonical(letters)
    possible = fits(character, letters)
    if possible and (not readings(character) or odds.get(given, 0) >= min(DOUBT, odds[expected])):
        return None
    if {given, expected} <= set(_EITHER.get(character, "").split()):
        return None
    context = sentence[max(0, at - 4) : at + 5]
    where = f"{character} in {quote(context)}"
    if not possible:
        expected = expected if readings(character) else ""
        advice = f"Expected {expected}. " * bool(expected)
        message = f"{where} is never read {quote(letters)}. {advice}A model would learn a wrong spelling."
        return Fault(at, "impossible", character, letters, expected, message, context)
    if letters == expected.replace("v", "u"):
        message = f"{where} is written {letters}, without its ü. Expected {expected}, which is another key."
    else:
        message = (
            f"{where} is read {letters}, but here it is probably {expected}, which is what people will type."
        )
    chance = odds.get(given, 0.0) if given in readings(character) else _NEVER
    return Fault(at, "doubtful", character, letters, expected, message, context, chance)
