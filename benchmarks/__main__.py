"""Run benchmarks by name, or all of them, and print a Markdown table for each."""

from __future__ import annotations

import argparse
import importlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Row

NAMES = (
    "epoch",
    "speech_epoch",
    "reading",
    "tables",
    "chat",
    "checks",
    "leaks",
    "shards",
    "parts",
    "planning",
    "blend",
    "manifest",
    "subwords",
    "mfcc",
    "fbank",
    "speech_shards",
    "bucket",
    "scale",
    "ranks",
    "review",
    "diff",
    "memory",
    "app",
    "padding",
    "pairs",
    "profile",
    "readings",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"There is no benchmark {min(unknown)}. Choose from {', '.join(NAMES)}.")
    if len(names) > 1:
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)
        # A process each, so that one benchmark's threads and memory do not weigh on the next.
        return max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in names)
    data = Path(
        os.environ.get("BATCHLENS_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
    )
    with tempfile.TemporaryDirectory(prefix="batchlens-benchmark-") as scratch:
        os.environ["BATCHLENS_CACHE"] = str(Path(scratch) / "cache")
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        rows = importlib.import_module(f"benchmarks.{names[0]}").run(
            Path(scratch), data if data.is_dir() else None
        )
    print(f"\n## {names[0]}\n\n{_table(rows)}")
    return 0


def _table(rows: list[Row]) -> str:
    if not rows:
        return "Skipped: set BATCHLENS_TEST_DATA to the folder of real corpora."
    marks = {None: "", True: ", met", False: ", missed"}
    cells = [(r.work, r.beside, r.ours, r.theirs, r.result, r.target + marks[r.met]) for r in rows]
    head = [("Work", "Beside", "Ours", "Theirs", "Result", "Target"), ("---",) * 6]
    return "\n".join(f"| {' | '.join(row)} |" for row in [*head, *cells])


if __name__ == "__main__":
    sys.exit(main())
