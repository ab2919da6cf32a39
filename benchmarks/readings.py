"""How well doubtful readings are found, beside plain pypinyin.

On first readings, every character gets its first dictionary reading, as the original builder gave it.
A labelled place is a positive if its label is another reading, tones ignored. pypinyin flags a place where
its own reading in context differs from the given one.

On proofread text, the labelled places get their labels, but for first readings planted in a fiftieth of
the rows. CPP labels one place in a sentence, so the others are filled in three ways, from worst to best.
"""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Row
from loaders.pinyin.alignment import Cell
from loaders.pinyin.grading import Fault, grade_rows, judge_rows
from loaders.pinyin.judge import read_aloud
from loaders.pinyin.readings import HAN, MARKS, plain, readings

#: A sentence, and the right reading at its labelled places.
Item = tuple[str, dict[int, str]]
Judge = Callable[[Sequence[str]], list[set[int]]]

#: Gives a reading to every character of some sentences.
Filler = Callable[[Sequence[str]], list[list[str]]]

#: A draw plants under twenty wrong readings, so recall is summed over this many.
_DRAWS, _PLANTED = 10, 1 / 50
_DROPPED = re.compile(f"[^{HAN}{MARKS}]")


def run(scratch: Path, data: Path | None) -> list[Row]:
    everyday = everyday_items()
    sets = {
        "Everyday, tuning half": everyday[::2],
        "Everyday, held-out half": everyday[1::2],
        "Everyday, held-out half, traditional": in_traditional(everyday[1::2]),
    }
    if data is not None:
        cpp = cpp_items(data / "pinyin" / "cpp")
        sets |= {"CPP dev, tuning half": cpp[::2], "CPP dev, held-out half": cpp[1::2]}
    rows = [_compare(name, items) for name, items in sets.items()]
    if data is not None:
        fillers = {"first readings": first_readings, "pypinyin's": by_pypinyin, "the judge's": read_aloud}
        rows += [row for name, fill in fillers.items() for row in _proofread(name, cpp, fill)]
    sentences = [sentence for items in sets.values() for sentence, _ in items]
    ours, theirs = (_rate(judge, sentences) for judge in (flagged, flagged_by_pypinyin))
    speed = Row(
        "Sentences judged a second", "pypinyin", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x"
    )
    return [*rows, speed]


def everyday_items() -> list[Item]:
    lines = Path(__file__).with_name("everyday_readings.txt").read_text("utf-8").splitlines()
    rows = [re.findall("([^a-z])([a-z]*)", line) for line in lines if not line.startswith("#")]
    return [
        (
            "".join(character for character, _ in row),
            {at: label for at, (_, label) in enumerate(row) if label},
        )
        for row in rows
    ]


def in_traditional(items: Sequence[Item]) -> list[Item]:
    import opencc

    convert = opencc.OpenCC("s2tw").convert
    return [(convert(sentence), labels) for sentence, labels in items]


def cpp_items(folder: Path) -> list[Item]:
    """Sentences keep only what `zh.tsv` would: Han characters and the four marks."""
    sentences, labels = (
        (folder / name).read_text("utf-8").rstrip("\n").split("\n") for name in ("dev.sent", "dev.lb")
    )
    items = []
    for sentence, label in zip(sentences, labels, strict=True):
        before, character, after = (_DROPPED.sub("", part) for part in sentence.split("▁"))
        items.append((before + character + after, {len(before): plain(label).rstrip("12345")}))
    return items


def flagged(sentences: Sequence[str]) -> list[set[int]]:
    return _doubted(
        grade_rows([[(character, _first(character)) for character in each] for each in sentences])
    )


def flagged_by_pypinyin(sentences: Sequence[str]) -> list[set[int]]:
    spoken = zip(sentences, by_pypinyin(sentences), strict=True)
    return [{at for at, own in enumerate(found) if own != _first(text[at])} for text, found in spoken]


def first_readings(sentences: Sequence[str]) -> list[list[str]]:
    return [list(map(_first, sentence)) for sentence in sentences]


def by_pypinyin(sentences: Sequence[str]) -> list[list[str]]:
    from pypinyin import lazy_pinyin

    # Split into a list, what is not Han keeps one place for each sign. pypinyin's own hints lack this form.
    each_sign: Any = list
    return [lazy_pinyin(sentence, errors=each_sign) for sentence in sentences]


def true_rows(items: Sequence[Item], fill: Filler) -> list[list[Cell]]:
    return [
        [(character, labels.get(at, spoken[at])) for at, character in enumerate(sentence)]
        for (sentence, labels), spoken in zip(items, fill([sentence for sentence, _ in items]), strict=True)
    ]


def false_alarms(items: Sequence[Item], rows: Sequence[Sequence[Cell]]) -> tuple[int, int]:
    """The doubts at labelled places: those raised, and those of the judge alone."""
    raised, alone = (
        sum(
            len(flags & labels.keys())
            for (_, labels), flags in zip(items, _doubted(grade(rows)), strict=True)
        )
        for grade in (grade_rows, judge_rows)
    )
    return raised, alone


def planted_found(items: Sequence[Item], rows: Sequence[Sequence[Cell]], seed: int) -> tuple[int, int, int]:
    """How many planted readings are raised, how many the judge alone doubts, and how many there are."""
    changed, planted = [list(row) for row in rows], []
    for row in random.Random(seed).sample(range(len(rows)), round(len(rows) * _PLANTED)):
        sentence, labels = items[row]
        for at in (at for at, label in labels.items() if label != _first(sentence[at])):
            changed[row][at] = sentence[at], _first(sentence[at])
            planted.append((row, at))
    raised, alone = _doubted(grade_rows(changed)), _doubted(judge_rows([changed[row] for row, _ in planted]))
    return (
        sum(at in raised[row] for row, at in planted),
        sum(at in flags for (_, at), flags in zip(planted, alone, strict=True)),
        len(planted),
    )


def rates(judge: Judge, items: Sequence[Item]) -> tuple[float, float]:
    """Precision and recall over the labelled places."""
    hits = alarms = wrong = 0
    for (sentence, labels), flags in zip(items, judge([sentence for sentence, _ in items]), strict=True):
        misread = {at for at, label in labels.items() if label != _first(sentence[at])}
        hits += len(flags & misread)
        alarms += len(flags & labels.keys())
        wrong += len(misread)
    return hits / alarms, hits / wrong


def _compare(name: str, items: Sequence[Item]) -> Row:
    ours, theirs = rates(flagged, items), rates(flagged_by_pypinyin, items)
    goal, target = ((0.85, 0.80), "0.85 / 0.80") if name.startswith("CPP") else (theirs, "pypinyin's")
    return Row(
        f"Doubtful readings, precision / recall: {name}",
        "pypinyin",
        "{:.2f} / {:.2f}".format(*ours),
        "{:.2f} / {:.2f}".format(*theirs),
        f"{ours[0] - theirs[0]:+.2f} / {ours[1] - theirs[1]:+.2f}",
        target,
        ours[0] >= goal[0] and ours[1] >= goal[1],
    )


def _proofread(name: str, items: Sequence[Item], fill: Filler) -> list[Row]:
    rows, beside = true_rows(items, fill), "the judge alone"
    ours, theirs = false_alarms(items, rows)
    draws = (planted_found(items, rows, seed) for seed in range(_DRAWS))
    found, alone, planted = map(sum, zip(*draws, strict=True))
    return [
        Row(
            f"Doubts on CPP dev's true readings, among {name}",
            beside,
            f"{ours}",
            f"{theirs}",
            f"{ours / theirs:.0%}",
            "40%",
            ours <= 0.4 * theirs,
        ),
        Row(
            f"Recall of {planted} planted readings, among {name}",
            beside,
            f"{found / planted:.2f}",
            f"{alone / planted:.2f}",
            f"{(found - alone) / planted:+.2f}",
            "0.85",
            found >= 0.85 * planted,
        ),
    ]


def _doubted(graded: Sequence[Sequence[Fault]]) -> list[set[int]]:
    return [{fault.position for fault in faults if fault.grade == "doubtful"} for faults in graded]


def _rate(judge: Judge, sentences: Sequence[str]) -> float:
    start = time.perf_counter()
    judge(sentences)
    return len(sentences) / (time.perf_counter() - start)


def _first(character: str) -> str:
    return (*readings(character), character)[0]
