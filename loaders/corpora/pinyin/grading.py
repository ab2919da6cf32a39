"""Grading every syllable of a corpus as fine, doubtful in context, or impossible."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from loaders.core import Corpus
from loaders.core.arrays import TEXT, IntArray, row_blocks, spans, to_numpy
from loaders.core.field import hash_bytes
from loaders.core.spelling import quote
from loaders.corpora.pinyin.alignment import Cell, cells_of, find_break, fits
from loaders.corpora.pinyin.judge import Odds, likeliest, usual, weigh
from loaders.corpora.pinyin.readings import canonical, readings
from loaders.io.cache import cached
from loaders.io.tasks import Runner

Grade = Literal["misaligned", "impossible", "doubtful"]

#: A reading less likely than this is doubtful. It is below a half, so that a close call raises no alarm.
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
    {"row": pa.int64(), "position": pa.int64()}
    | dict.fromkeys(("grade", "character", "given", "expected", "message"), TEXT)
)
_TASK_LETTERS = 100_000
#: Each process loads the dictionaries anew, which only pays beyond this many tasks.
_TASKS_IN_PROCESS = 12


@dataclass(frozen=True)
class Fault:
    """A syllable that is not fine, or the place where a row breaks."""

    position: int
    grade: Grade
    character: str
    given: str
    expected: str
    message: str


def grade_rows(rows: Sequence[Sequence[Cell]]) -> list[list[Fault]]:
    """The faults of each row. A broken row has just its break: beyond it, no syllable can be judged."""
    sentences = ["".join(character for character, _ in cells) for cells in rows]
    distinct = list(dict.fromkeys(sentences))
    odds = dict(zip(distinct, weigh(distinct), strict=True))
    return [_grade(cells, sentence, odds[sentence]) for cells, sentence in zip(rows, sentences, strict=True)]


def grade_corpus(corpus: Corpus, runner: Runner) -> pa.Table:
    """One row for each `Fault`, with its example's `row`, in order. The result is kept in the cache."""

    key = ("readings", hash_bytes(corpus.hashes.tobytes()))
    return cached(f"pinyin readings: {corpus.split}", key, "", partial(_grade_corpus, corpus, runner))


def _grade_corpus(corpus: Corpus, runner: Runner, _: object) -> pa.Table:
    _, firsts, copies = np.unique(corpus.hashes, return_index=True, return_inverse=True)
    blocks = list(row_blocks(corpus.lengths("pinyin")[firsts], _TASK_LETTERS))
    tasks = (
        (block.start, *(corpus.fields[name].joined(firsts[block]) for name in ("pinyin", "hanzi")))
        for block in blocks
    )
    label, many = f"Judging readings in {corpus.split}", len(blocks) > _TASKS_IN_PROCESS
    runner = runner if many else replace(runner, workers=1)
    tables = runner.map(_grade_block, tasks, label, processes=True, total=len(blocks))
    return _for_copies(pa.concat_tables([_SCHEMA.empty_table(), *tables]).combine_chunks(), copies)


def _for_copies(faults: pa.Table, copies: IntArray) -> pa.Table:
    """From the faults of distinct rows to those of all rows."""
    judged = to_numpy(faults["row"].combine_chunks())
    starts, stops = (np.searchsorted(judged, copies, side=side) for side in ("left", "right"))
    rows = np.repeat(np.arange(len(copies)), stops - starts)
    return faults.take(spans(starts, stops - starts)).set_column(0, "row", pa.array(rows, pa.int64()))


def _grade_block(task: tuple[int, pa.Array, pa.Array]) -> pa.Table:
    first, pinyin, grids = task
    graded = grade_rows(list(map(cells_of, pinyin.to_pylist(), grids.to_pylist())))
    faults = [{"row": row, **vars(fault)} for row, found in enumerate(graded, first) for fault in found]
    return pa.Table.from_pylist(faults, _SCHEMA)


def _grade(cells: Sequence[Cell], sentence: str, odds: dict[int, Odds]) -> list[Fault]:
    unusual = [at for at, (character, letters) in enumerate(cells) if letters != usual(character)]
    if any(not fits(*cells[at]) for at in unusual) and (broken := find_break(cells)):
        return [Fault(broken.position, "misaligned", *cells[broken.position], "", broken.message)]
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
    where = f"{character} in {quote(sentence[max(0, at - 4) : at + 5])}"
    if not possible:
        advice = f"Expected {expected}. " if readings(character) else ""
        message = f"{where} is never read {quote(letters)}. {advice}A model would learn a wrong spelling."
        return Fault(at, "impossible", character, letters, expected, message)
    if letters == expected.replace("v", "u"):
        message = f"{where} is written {letters}, without its ü. Expected {expected}, which is another key."
    else:
        message = (
            f"{where} is read {letters}, but here it is probably {expected}, which is what people will type."
        )
    return Fault(at, "doubtful", character, letters, expected, message)
