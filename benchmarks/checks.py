"""How many planted faults the checks of text find, how many clean rows they flag, and what they cost."""

from __future__ import annotations

import random
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import loaders
from benchmarks.harness import Row, duration, run_job
from benchmarks.manifest import nemo, write_manifest
from loaders.kinds.pairs import check_pairs

Pair = tuple[str, str]
#: From a row, and a row of train that stands elsewhere, the faulty row.
Fault = Callable[[Pair, Pair], Pair]

#: The last commit whose checks compared only exact rows, and read no text.
_BEFORE = "065884f"
_CODES = ("near-duplicate", "near-overlap", "wrong-language", "mojibake")
_PLANTED, _TEST_ROWS, _SEEDS, _PAIRS = 10, 400, 10, 1_000_000
_STRETCHES, _STRETCH_ROWS, _DRIFT_SEEDS = 5, 50, 20
_OPEN = "result, dataset = None, loaders.load(sys.argv[1])"
_JOB = """
dataset = loaders.load(sys.argv[1]); lap("open")
start_cpu = time.process_time(); found = loaders.check(dataset).findings; lap("check")
result = [time.process_time() - start_cpu, [f.line for f in found if f.code == "wrong-language"]]
"""
_CORPORA = (
    "translation/tatoeba",
    "translation/t2t",
    "lm/wikitext-2",
    "chat/alpaca.json",
    "kbqa/MetaQA",
    "pinyin/tatoeba",
)


def _garbled(text: str) -> str:
    return f"„{text}“".encode().decode("latin-1") if text.isascii() else text.encode().decode("latin-1")


#: Each with the code that should report it, and the split that it is planted in.
FAULTS: dict[str, tuple[str, str, Fault]] = {
    "Sides swapped": ("wrong-language", "train", lambda own, other: own[::-1]),
    "English as the target": ("wrong-language", "train", lambda own, other: (own[0], other[0])),
    "A copy in capitals": (
        "near-duplicate",
        "train",
        lambda own, other: (other[0].upper(), other[1].upper()),
    ),
    "A copy without punctuation": (
        "near-duplicate",
        "train",
        lambda own, other: (re.sub(r"[^\w\s]", "", other[0]), re.sub(r"[^\w\s]", "", other[1]) + "!"),
    ),
    "A source of train, with another target": ("near-overlap", "test", lambda own, other: (other[0], own[1])),
    "Encoded twice": ("mojibake", "train", lambda own, other: (own[0], _garbled(own[1]))),
}


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    return [
        *_rates(scratch, ntrex(data, "deu"), "de"),
        *_rates(scratch, ntrex(data, "zho-CN"), "zh"),
        *(_noise(data, name) for name in _CORPORA),
        *(_drift_row(scratch / "drift", name, *each) for name, each in drift_corpora(data).items()),
        *_times(scratch, ntrex(data, "deu")),
        _memory("NeMo utterances", write_manifest(scratch / "nemo", nemo, _PAIRS)),
        _memory("pairs", scratch / str(_PAIRS)),
    ]


def ntrex(data: Path, target: str) -> list[Pair]:
    files = (data / f"translation/ntrex/newstest2019-{name}.txt" for name in ("src.eng", f"ref.{target}"))
    sources, targets = (file.read_text("utf-8").rstrip("\n").split("\n") for file in files)
    return list(zip(sources, targets, strict=True))


def planted(folder: Path, pairs: Sequence[Pair], tag: str, seed: int) -> tuple[dict[str, int], int]:
    """Plants each of `FAULTS` ten times. How many of each are found, and how many other rows are flagged."""
    rng = random.Random(seed)
    splits = {"train": list(pairs[:-_TEST_ROWS]), "test": list(pairs[-_TEST_ROWS:])}
    half, count = len(splits["train"]) // 2, _PLANTED * len(FAULTS)
    others = rng.sample(range(half), count)
    free = {"train": rng.sample(range(half, 2 * half), count), "test": rng.sample(range(_TEST_ROWS), count)}
    places = {}
    for name, (code, split, fault) in FAULTS.items():
        for row in (free[split].pop() for _ in range(_PLANTED)):
            splits[split][row] = fault(splits[split][row], pairs[others.pop()])
            places[split, row + 1] = name, code
    for split, rows in splits.items():
        _write(folder, split, tag, rows)
    findings = loaders.check(loaders.load(folder, cache=False, on_error="skip")).findings
    flagged = {(f.split or "", f.line or 0, f.code) for f in findings if f.code in _CODES}
    found = dict.fromkeys(FAULTS, 0)
    for place, (name, code) in places.items():
        found[name] += (*place, code) in flagged
    return found, len({(split, line) for split, line, _ in flagged} - set(places))


def _write(folder: Path, split: str, tag: str, pairs: Sequence[Pair]) -> None:
    folder.mkdir(exist_ok=True)
    for side, name in enumerate(("en", tag)):
        with (folder / f"{split}.{name}").open("w", encoding="utf-8") as file:
            file.writelines(pair[side] + "\n" for pair in pairs)


def _rates(scratch: Path, pairs: Sequence[Pair], tag: str) -> list[Row]:
    trials = [planted(scratch / tag, pairs, tag, seed) for seed in range(_SEEDS)]
    total, rows = _PLANTED * _SEEDS, []
    for name in FAULTS:
        found = sum(each[name] for each, _ in trials)
        rows.append(
            Row(f"NTREX en-{tag}: {name}", "", f"{found} of {total}", "", "", "90%", found >= 0.9 * total)
        )
    share = sum(others for _, others in trials) / (_SEEDS * (len(pairs) - _PLANTED * len(FAULTS)))
    return [
        *rows,
        Row(f"NTREX en-{tag}: other rows flagged", "", f"{share:.2%}", "", "", "0.5%", share < 0.005),
    ]


def drift_corpora(data: Path) -> dict[str, tuple[list[Pair], str]]:
    """Each with its target's tag. Tatoeba comes sorted by the length of its English."""
    lines = (data / "translation/tatoeba/cmn.txt").read_text("utf-8-sig").splitlines()
    tatoeba = [(cells[0], cells[1]) for line in lines if len(cells := line.split("\t")) > 1]
    (shard,) = loaders.load(data / "translation/t2t", on_error="skip", review=False).values()
    wmt = [
        (" ".join(shard.text(row, "source").split()), " ".join(shard.text(row, "target").split()))
        for row in range(len(shard))
    ]
    german = ntrex(data, "deu")
    return {
        "NTREX en-de": (german, "de"),
        "NTREX en-zh": (ntrex(data, "zho-CN"), "zh"),
        "NTREX en-de, sorted by length": (sorted(german, key=lambda pair: len("".join(pair))), "de"),
        "Tatoeba en-zh": (tatoeba, "zh"),
        "Tatoeba en-zh, shuffled": (random.Random(0).sample(tatoeba, len(tatoeba)), "zh"),
        "WMT en-de": (wmt, "de"),
    }


def shifted(pairs: Sequence[Pair], start: int, count: int, shift: int) -> list[Pair]:
    """With `count` targets moved down by `shift`. Those that fall off one end fill the other."""
    moved = ((pairs[start + at][0], pairs[start + (at - shift) % count][1]) for at in range(count))
    return [*pairs[:start], *moved, *pairs[start + count :]]


def drift_findings(folder: Path, pairs: Sequence[Pair], tag: str) -> list[loaders.Finding]:
    _write(folder, "train", tag, pairs)
    dataset = loaders.load(folder, source="en", target=tag, cache=False, on_error="skip")
    return [f for f in check_pairs(dataset, "source", "target") if f.code == "shifted-lines"]


def planted_drift(folder: Path, pairs: Sequence[Pair], tag: str, seed: int) -> Counter[str]:
    """Plants five stretches. One is `found` by a single finding, which must give its shift."""
    rng, part, shifts = random.Random(seed), len(pairs) // _STRETCHES, {}
    for number in range(_STRETCHES):
        start = number * part + rng.randrange(20, part - _STRETCH_ROWS - 20)
        shifts[start] = rng.choice([-1, 1]) * rng.randint(1, 5)
        pairs = shifted(pairs, start, _STRETCH_ROWS, shifts[start])
    findings = drift_findings(folder, pairs, tag)
    counts = Counter({"false": len(findings)})
    covered = [{line for _, line in finding.covers or ()} for finding in findings]
    for start, shift in shifts.items():
        lines = set(range(start + 1, start + 1 + _STRETCH_ROWS))
        own = [(f, each) for f, each in zip(findings, covered, strict=True) if each & lines]
        counts["false"] -= len(own)
        if len(own) == 1 and own[0][0].shift == shift:
            counts["found"] += 1
            counts["near"] += abs((own[0][0].line or 0) - min(lines)) <= 2
            counts["missed rows"] += len(lines - own[0][1])
            counts["extra rows"] += len(own[0][1] - lines)
    return counts


def _drift_row(scratch: Path, name: str, pairs: Sequence[Pair], tag: str) -> Row:
    folder = scratch.with_suffix(f".{tag}")
    counts = Counter({"false": len(drift_findings(folder, pairs, tag))})
    for seed in range(_DRIFT_SEEDS):
        counts.update(planted_drift(folder, pairs, tag, seed))
    total = _STRETCHES * _DRIFT_SEEDS
    ends = (
        f"{counts['near']} within 2 lines, {counts['missed rows']} wrong pairs left, "
        f"{counts['extra rows']} right ones taken"
    )
    found = f"{counts['found']} of {total}, {counts['false']} false"
    met = counts["found"] == total and not counts["false"]
    return Row(
        f"{name}, {len(pairs):,} pairs: shifted stretches", "", found, "", ends, "all, none false", met
    )


def _memory(rows: str, folder: Path) -> Row:
    """Both processes open the corpus from the cache."""
    run_job(_OPEN, folder)
    opened, checked = (run_job(code, folder).peak for code in (_OPEN, f"{_OPEN}; loaders.check(dataset)"))
    added, size = checked - opened, sum(file.stat().st_size for file in folder.iterdir())
    return Row(
        f"{_PAIRS:,} {rows}: memory that the checks add",
        "the files",
        f"{added / 1e6:,.0f} MB",
        f"{size / 1e6:,.0f} MB",
        f"{added / size:.1f}x the size",
    )


def _noise(data: Path, name: str) -> Row:
    dataset = loaders.load(data / name, on_error="skip", review=False)
    findings, total = loaders.check(dataset).findings, sum(map(len, dataset.rows.values()))
    rows = {
        code: {(f.split, f.line) for f in findings if f.code == code} for code in (*_CODES, "missing-answer")
    }
    counts = ", ".join(f"{len(each)} {code}" for code, each in rows.items() if each)
    share = len(set().union(*rows.values())) / total
    return Row(f"{name}: rows flagged, of {total:,}", "", counts or "none", "", f"{share:.2%}")


def _times(scratch: Path, pairs: Sequence[Pair]) -> list[Row]:
    """Each pair joins halves of two real ones, so it has a language. A hundred have an English target."""
    (before := scratch / "before").mkdir()
    archive = subprocess.check_output(["git", "archive", _BEFORE, "loaders"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x"], input=archive, cwd=before, check=True)
    halves = [[_halves(text) for text in pair] for pair in pairs]
    rows, seconds = [], []
    for size in (_PAIRS // 4, _PAIRS):
        rng, folder = random.Random(0), scratch / str(size)
        picks = (divmod(number, len(pairs)) for number in rng.sample(range(len(pairs) ** 2), size))
        made = [(halves[a][0][0] + halves[b][0][1], halves[a][1][0] + halves[b][1][1]) for a, b in picks]
        wrong = rng.sample(range(size), 100)
        for row in wrong:
            made[row] = made[row][0], rng.choice(pairs)[0]
        _write(folder, "train", "de", made)
        (ours, lines), (theirs, _) = (
            min(run_job(_JOB, folder, tree).result for _ in range(3)) for tree in (None, before)
        )
        seconds.append(ours)
        work, found = f"{size:,} pairs", len({row + 1 for row in wrong} & set(lines))
        times = duration(ours), duration(theirs), f"{ours / theirs:.1f}x the time"
        rows.append(Row(f"{work}: all checks, CPU time", _BEFORE, *times, "10x", ours <= 10 * theirs))
        rows.append(Row(f"{work}: English as the target", "", f"{found} of 100", "", "", "90%", found >= 90))
    growth = seconds[1] / seconds[0]
    return [*rows, Row("Four times the pairs", "", "", "", f"{growth:.1f}x the time", "4x", growth < 5)]


def _halves(text: str) -> tuple[str, str]:
    words = text.split(" ")
    return " ".join(words[: len(words) // 2]) + " ", " ".join(words[len(words) // 2 :])
