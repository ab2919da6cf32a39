"""Opening and packing chats, beside Hugging Face's datasets and TRL. `make bench` installs those."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import loaders
from benchmarks.harness import Row, agree, best_time, duration, run_job, speed_row
from loaders.kinds.chat.turns import to_chat

_MODEL, _CHATS, _WIDTH, _RUNS = "HuggingFaceTB/SmolLM2-135M-Instruct", 30_000, 1024, 3

_OPEN = f"""
from loaders.io import cache
from loaders.tokenizers import open_tokenizer
from pathlib import Path
import tokenizers
cache.clear()
lap("start")
corpus = loaders.load(sys.argv[1], tokenizer={_MODEL!r}, workers=2)["train"]
lap("open")
field = corpus.fields["input_ids"]
texts, model = field.raw.to_pylist(), open_tokenizer({_MODEL!r}, Path())._loaded.model
lap("start")
for at in range(0, len(texts), 1000):
    model._batch(texts[at : at + 1000], add_special_tokens=False)
lap("limit")
result = tokenizers.__version__, [int(field.lengths.sum()), int(field.counts @ field.model_ids)]
"""


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    file = scratch / "train.jsonl"
    sources = islice(cycle(json.loads((data / "chat/alpaca.json").read_bytes())), _CHATS)
    file.write_text("".join(json.dumps({"messages": to_chat(row).messages}) + "\n" for row in sources))
    peers = [_peer(file) for _ in range(_RUNS)]
    theirs, rows = min(peer["open"] for peer in peers), []
    for beside, target in ((Path(sys.prefix, "tokenizers-1"), 2.5), (None, None)):
        with patch.dict(os.environ, {"PYTHONPATH": str(beside)} if beside else {}):
            jobs = [run_job(_OPEN, file) for _ in range(_RUNS)]
        version, totals = jobs[0].result
        agree(totals == peers[0]["totals"], "the count and the sum of the ids")
        ours, limit = (min(job.seconds[step] for job in jobs) for step in ("open", "limit"))
        work = f"First open of {_CHATS:,} chats, {totals[0] / 1e6:.1f} million tokens, tokenizers {version}"
        rows.append(speed_row(work, "`datasets.map` on two processes", ours, theirs, target))
        beside_limit = "The limit: the tokenizer's batch call alone"
        rows.append(
            Row("The same", beside_limit, duration(ours), duration(limit), f"{limit / ours:.0%} of it")
        )
    return rows + _packing(file, min(peers, key=lambda peer: peer["pack"]))


def _packing(file: Path, peer: dict[str, Any]) -> list[Row]:
    corpus = loaders.load(file, tokenizer=_MODEL)["train"]
    corpus = corpus.take(corpus.lengths() <= _WIDTH)
    batching = loaders.Batching(batch_size=8, pack=_WIDTH)
    ours, count = best_time(lambda: sum(len(b["input_ids"]) for b in loaders.Loader(corpus, batching)))
    fills = [corpus.lengths().sum() / (rows * _WIDTH) for rows in (count, peer["rows"])]
    work, beside = f"Pack them in rows of {_WIDTH:,}", "TRL's `pack_dataset`"
    return [
        speed_row(f"{work}, and make every batch", beside, ours, peer["pack"], 1),
        Row(f"{work}: fill", beside, f"{fills[0]:.2%}", f"{fills[1]:.2%}", "", "fuller", fills[0] > fills[1]),
    ]


def _peer(file: Path) -> dict[str, Any]:
    python, script = Path(sys.prefix, "peers/bin/python"), Path(__file__).with_name("chat_peer.py")
    # -P keeps this folder's modules from hiding those of the peers.
    printed = subprocess.check_output([python, "-P", script, file, _MODEL, str(_WIDTH)])
    return dict(json.loads(printed.splitlines()[-1]))
