"""Whether a file is M2, and whose edits are read."""

from __future__ import annotations

from pathlib import Path

from loaders.detect.samples import first_lines, sampled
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
