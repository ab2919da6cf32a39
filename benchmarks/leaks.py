"""`contaminated` and `similar-text`: their speed on one core, and what they find of planted cases."""

from __future__ import annotations

import json
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

import loaders
from benchmarks.checks import ntrex
from benchmarks.harness import Row, agree, duration, speed_row
from benchmarks.texts import write_text
from loaders.checks.contamination import check_benchmarks
from loaders.checks.minhash import SLOTS
from loaders.checks.row_texts import RowTexts
from loaders.checks.similar import check_similar, sign
from loaders.core.arrays import TEXT
from loaders.io.tasks import Runner

Result = TypeVar("Result")

_DOCUMENTS, _LINES_EACH, _ITEMS, _PLANTED = 100_000, 7, 5000, 200
_FOOTER = "All rights reserved. Share this page."
_SYSTEM = (
    "You are a careful assistant. Answer in plain words, and say so if you are not sure of the answer. " * 9
)
_INSTRUCTION = "Read the following text with care, and then say in one sentence what it is about:"


def run(scratch: Path, data: Path | None) -> list[Row]:
    lines = write_text(scratch / "lines", _DOCUMENTS * _LINES_EACH).read_text().splitlines()
    documents = _joined(lines, _LINES_EACH)
    rows = [*_runs(scratch, documents), _signatures(documents), *_near_copies(scratch, documents)]
    if data:
        rows += [*_planted_leaks(scratch, data), *_planted_copies(scratch, data)]
    return rows


def _cpu_time(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def _joined(lines: Sequence[str], count: int, between: str = " ") -> list[str]:
    return [between.join(lines[at : at + count]) for at in range(0, len(lines) - count + 1, count)]


def _write(path: Path, rows: Sequence[Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def _runs(scratch: Path, documents: list[str]) -> Iterator[Row]:
    """Both sides begin with the data in memory, and with the benchmark in its file."""
    # The benchmark is made of the same words as the data.
    words, rng = " ".join(documents[:20_000]).split(), random.Random(0)
    items = [" ".join(rng.choices(words, k=50)) for _ in range(_ITEMS)]
    texts = [f"{text} Question: {rng.choice(items)}" if rng.random() < 0.01 else text for text in documents]
    benchmark, file = _write(scratch / "items.txt", items), _write(scratch / "runs" / "train.txt", texts)
    dataset = loaders.load(file, "lm")

    def runs_of(text: str) -> Iterator[tuple[str, ...]]:
        own = re.findall(r"\w+", text.lower())
        return zip(*(own[at:] for at in range(13)), strict=False)

    def with_sets() -> list[int]:
        runs = {run for item in benchmark.read_text().splitlines() for run in runs_of(item)}
        return [line for line, text in enumerate(texts, 1) if not runs.isdisjoint(runs_of(text))]

    ours, (findings, _) = _cpu_time(lambda: check_benchmarks(dataset, [benchmark], Runner(1)))
    theirs, expected = _cpu_time(with_sets)
    agree([finding.line for finding in findings] == expected, "the contaminated rows")
    work = f"13-word runs of {_ITEMS:,} items, in {file.stat().st_size / 1e6:.0f} MB"
    yield speed_row(work, "Python sets", ours, theirs, 3)


def _signatures(documents: list[str]) -> Row:
    from rensa import RMinHash

    def shingles(text: str) -> list[str]:
        words = text.lower().split()
        return list(map(" ".join, zip(*(words[at:] for at in range(5)), strict=False)))

    def with_rensa() -> int:
        batches = (list(map(shingles, documents[at : at + 100])) for at in range(0, len(documents), 100))
        return sum(RMinHash.digest_matrix_from_token_sets(batch, SLOTS, 0).len() for batch in batches)

    ours, signed = _cpu_time(lambda: sign(RowTexts((pa.array(documents, TEXT),))))
    theirs, count = _cpu_time(with_rensa)
    agree(len(signed.rows) == count, "the number of signatures")
    return speed_row(
        f"Signatures of {len(documents):,} documents, shingles included", "rensa", ours, theirs, 3
    )


def _near_copies(scratch: Path, documents: list[str]) -> Iterator[Row]:
    def checked(name: str, texts: Sequence[str]) -> tuple[float, int]:
        dataset = loaders.load(_write(scratch / name / "train.txt", texts), "lm")
        return _cpu_time(lambda: len(list(check_similar(dataset.rows, [], Runner(1)))), 1)

    seconds, found = checked("distinct", documents)
    yield Row(
        f"All of `similar-text` on those {len(documents):,}", "", duration(seconds), "", f"{found} found"
    )
    rng = random.Random(0)
    copies = [_with_word(documents[0], rng, f"x{number}") for number in range(_DOCUMENTS)]
    (small, _), (large, found) = checked("few", copies[: _DOCUMENTS // 4]), checked("many", copies)
    growth = f"{large / small:.1f}x the time; {found:,} found"
    yield Row(
        f"{len(copies):,} near copies of one", "A quarter of them", duration(large), duration(small), growth
    )


def _with_word(text: str, rng: random.Random, word: str = "zebra") -> str:
    words = text.split()
    words[rng.randrange(len(words))] = word
    return " ".join(words)


def _chat(prompt: str, answer: str) -> dict[str, Any]:
    turns = {"system": _SYSTEM, "user": prompt, "assistant": answer}
    return {"messages": [{"role": role, "content": text} for role, text in turns.items()]}


def _score(work: str, findings: Sequence[loaders.Finding], code: str, clean: int, planted: int) -> Row:
    """The planted rows follow the clean ones."""
    lines = np.array([finding.line for finding in findings if finding.code == code])
    found, false = np.count_nonzero(lines > clean), np.count_nonzero(lines <= clean)
    result = f"{found} of {planted} found; {false} of {clean:,} clean rows flagged"
    met = bool(found >= 0.95 * planted and false < 0.005 * clean)
    return Row(work, "", "", "", result, "95%, under 0.5%", met)


def _planted_leaks(scratch: Path, data: Path) -> Iterator[Row]:
    """The benchmark is the last quarter of a corpus, and the data the rest, so both are on like topics."""
    rng, alpaca = random.Random(0), json.loads((data / "chat" / "alpaca.json").read_text("utf-8"))
    english, chinese = map(list, zip(*ntrex(data, "zho-CN"), strict=True))
    asked = list({f"{row['instruction']} {row['input']}".strip(): row["output"] for row in alpaca}.items())

    def passage(text: str) -> str:
        words = [word for word in text.split() if re.search(r"\w", word)]
        start = rng.randrange(len(words) - 12)
        return f"It says: {' '.join(words[start : start + 13])} and so on."

    def bare(text: str) -> str:
        return re.sub(r"[^\w\s]", "", text).upper()

    cases: list[tuple[str, list[str], int, Callable[[str], str]]] = [
        ("NTREX: 13 words of an item", english, 13, passage),
        ("NTREX: an item of 8 words or more, in capitals without punctuation", english, 8, bare),
        (
            "NTREX in Chinese: an item of 8 characters or more, inside other text",
            chinese,
            8,
            lambda text: f"问题是{text}请回答",
        ),
    ]
    for number, (work, texts, least, plant) in enumerate(cases):
        clean, items = texts[: -len(texts) // 4], texts[-len(texts) // 4 :]
        long = [item for item in items if len(re.findall(r"[一-鿿]|\S*\w\S*", item)) >= least]
        file = _write(
            scratch / f"leak{number}" / "train.txt", [*clean, *map(plant, rng.sample(long, _PLANTED))]
        )
        result = loaders.check(loaders.load(file, "lm"), against=[_write(scratch / "items.txt", items)])
        yield _score(work, result.findings, "contaminated", len(clean), _PLANTED)
    kept, held = asked[: -len(asked) // 4], asked[-len(asked) // 4 :]
    leaked = [prompt for prompt, _ in held if len(prompt.split()) >= 8]
    chats = [_chat(f"{_INSTRUCTION} {prompt}", answer) for prompt, answer in kept]
    chats += [_chat(f"Question: {prompt}", "I do not know.") for prompt in leaked]
    tasks = [{"question": f"{_INSTRUCTION} {prompt}", "answer": answer} for prompt, answer in held]
    dataset = loaders.load(_write(scratch / "leak-chats" / "train.jsonl", chats))
    result = loaders.check(dataset, against=[_write(scratch / "items.jsonl", tasks)])
    work = "Alpaca: a question of 8 words or more in a chat, with one instruction in all items and clean rows"
    yield _score(work, result.findings, "contaminated", len(kept), len(leaked))


def _planted_copies(scratch: Path, data: Path) -> Iterator[Row]:
    rng, alpaca = random.Random(0), json.loads((data / "chat" / "alpaca.json").read_text("utf-8"))
    wiki = [
        line for name in ("valid", "test") for line in (data / "lm" / "wikitext-2" / f"{name}.txt").open()
    ]
    wiki = list(dict.fromkeys(filter(None, map(str.strip, wiki))))
    long = [text for text in wiki if len(re.findall(r"\w+", text)) >= 50]
    chinese = _joined([pair[1] for pair in ntrex(data, "zho-CN")], 3, "")
    asked = {f"{row['instruction']} {row['input']}".strip(): row["output"] for row in alpaca}
    chats = [(prompt, answer) for prompt, answer in asked.items() if len(answer.split()) >= 50]
    cases: dict[str, tuple[list[Any], list[Any]]] = {
        "WikiText-2: a footer of 6 words": (
            wiki,
            [f"{text} {_FOOTER}" for text in rng.sample(long, _PLANTED)],
        ),
        "WikiText-2: a changed word": (wiki, [_with_word(text, rng) for text in rng.sample(long, _PLANTED)]),
        "NTREX in Chinese, three sentences a row: a footer": (
            chinese,
            [f"{text}版权所有，请勿转载" for text in rng.sample(chinese, _PLANTED)],
        ),
        "Alpaca under one long system prompt: a changed word": (
            [_chat(*pair) for pair in asked.items()],
            [_chat(prompt, _with_word(answer, rng)) for prompt, answer in rng.sample(chats, _PLANTED)],
        ),
    }
    for number, (work, (clean, planted)) in enumerate(cases.items()):
        kind, name = ("lm", "train.txt") if isinstance(clean[0], str) else ("chat", "train.jsonl")
        result = loaders.check(
            loaders.load(_write(scratch / f"copy{number}" / name, [*clean, *planted]), kind)
        )
        yield _score(work, result.findings, "similar-text", len(clean), len(planted))
