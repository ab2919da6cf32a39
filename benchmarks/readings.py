"""How well doubtful readings are found, beside plain pypinyin.

Every character gets its first dictionary reading, as the original builder gave it. A labelled place
is a positive if its label is another reading, tones ignored. pypinyin flags a place where its own
reading in context differs from the given one.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Row
from loaders.corpora.pinyin.grading import grade_rows
from loaders.corpora.pinyin.readings import HAN, MARKS, plain, readings

#: A sentence, and the right reading at its labelled places.
Item = tuple[str, dict[int, str]]
Judge = Callable[[Sequence[str]], list[set[int]]]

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
    graded = grade_rows(
        [[(character, _first(character)) for character in sentence] for sentence in sentences]
    )
    return [{fault.position for fault in faults if fault.grade == "doubtful"} for faults in graded]


def flagged_by_pypinyin(sentences: Sequence[str]) -> list[set[int]]:
    from pypinyin import lazy_pinyin

    # Split into a list, what is not Han keeps one place for each sign. pypinyin's own hints lack this form.
    each_sign: Any = list
    spoken = ((sentence, lazy_pinyin(sentence, errors=each_sign)) for sentence in sentences)
    return [{at for at, own in enumerate(found) if own != _first(text[at])} for text, found in spoken]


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


def _rate(judge: Judge, sentences: Sequence[str]) -> float:
    start = time.perf_counter()
    judge(sentences)
    return len(sentences) / (time.perf_counter() - start)


def _first(character: str) -> str:
    return (*readings(character), character)[0]
