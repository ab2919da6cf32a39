"""Opening and planning a speech manifest of a million utterances, beside one of a quarter the size."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, agree, duration, run_job

_SIZES, _MOST = (250_000, 1_000_000), 5
_WORDS = "the a of and to in was he that it his her with as had for she not at but be my on you"

# With one worker, this process does all the work, and its CPU time is the whole.
_JOB = """
result, begun = [], time.process_time()
for _ in range(2):
    corpus = loaders.load(sys.argv[1], features="fbank", workers=1)["train"]
    planned = sum(map(len, loaders.plan(corpus.lengths(), loaders.Batching(max_tokens=20_000, buckets=10))))
    result.append(time.process_time() - begun - sum(result))
result.append(planned)
"""

#: From an id, seconds and a text, a line of each file.
Layout = Callable[[str, float, str], dict[str, str]]


def nemo(name: str, seconds: float, text: str) -> dict[str, str]:
    return {"train.json": json.dumps({"audio_filepath": f"{name}.flac", "duration": seconds, "text": text})}


def _kaldi(name: str, seconds: float, text: str) -> dict[str, str]:
    rests = {"text": text, "wav.scp": f"{name}.flac", "utt2dur": seconds, "utt2spk": name[:5]}
    return {file: f"{name} {rest}" for file, rest in rests.items()}


def _lhotse(name: str, seconds: float, text: str) -> dict[str, str]:
    source = {"type": "file", "channels": [0], "source": f"{name}.flac"}
    said = {"id": name, "recording_id": name, "start": 0, "duration": seconds, "channel": 0, "text": text}
    return {
        "recordings_train.jsonl": json.dumps({"id": name, "sources": [source], "duration": seconds}),
        "supervisions_train.jsonl": json.dumps(said),
    }


def write_manifest(folder: Path, layout: Layout, count: int) -> Path:
    rng, files = np.random.default_rng(0), dict[str, list[str]]()
    texts = [" ".join(rng.choice(_WORDS.split(), 4 + at % 60)) for at in range(6000)]
    for at, seconds in enumerate(rng.uniform(1, 17, count).round(2).tolist()):
        for file, line in layout(f"{at // 100:05}-{at % 100:04}", seconds, texts[at % len(texts)]).items():
            files.setdefault(file, []).append(line)
    folder.mkdir()
    for file, lines in files.items():
        (folder / file).write_text("\n".join(lines) + "\n")
    return folder


def run(scratch: Path, data: Path | None) -> list[Row]:
    rows = []
    for name, layout in {"NeMo": nemo, "Kaldi": _kaldi, "Lhotse": _lhotse}.items():
        small, large = (
            run_job(_JOB, write_manifest(scratch / f"{name}-{n}", layout, n)).result for n in _SIZES
        )
        agree((small[-1], large[-1]) == _SIZES, "utterances planned")
        for at, work in enumerate(("Open and plan", "Open again and plan")):
            ratio = large[at] / small[at]
            rows.append(
                Row(
                    f"{work} {_SIZES[1]:,} utterances of {name}, CPU time",
                    f"{_SIZES[0]:,} of them",
                    duration(large[at]),
                    duration(small[at]),
                    f"{ratio:.1f} times as long",
                    f"at most {_MOST}; linear is {_SIZES[1] // _SIZES[0]}",
                    ratio <= _MOST,
                )
            )
    return rows
