"""Whether a file is M2, and whose edits are read."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from loaders.detect.comparing import are_same_text
from loaders.detect.samples import first_lines, sampled
from loaders.detect.splits import named_split
from loaders.formats.m2 import EDIT, M2
from loaders.io.access import plain_name


def m2_table(path: Path, encoding: str | None) -> M2 | None:
    """The first annotator has the lowest number. One who left a sentence as it was may have no line there."""
    lines = first_lines(path, encoding)
    if not next(filter(str.strip, lines), "").startswith("S "):
        return None
    annotators = [int(found["annotator"]) for line in lines if (found := EDIT.fullmatch(line))]
    if not annotators and not plain_name(path).lower().endswith(".m2"):
        return None
    return M2(sampled(path), encoding, annotator=min(annotators, default=0))


def spelled_out_targets(read: Sequence[Path], files: Sequence[Path], encoding: str | None) -> list[Path]:
    """Those of the `files` whose first lines only repeat what the edits of an M2 file that is `read` give."""
    found: list[Path] = []
    for path in read:
        if (table := m2_table(path, encoding)) is None:
            break
        targets = table.sample()["target"]
        beside = (f for f in files if f not in read and named_split(f.name) == named_split(path.name))
        found += (file for file in beside if are_same_text(targets, first_lines(file, encoding)))
    return found
