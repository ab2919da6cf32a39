"""Findings as CSV that a spreadsheet opens with hanzi intact, and with no cell run as a formula."""

from __future__ import annotations

import csv
import io

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.core.spelling import visible
from loaders.review.matching import Matcher

_OF_FINDING = ("severity", "code", "split", "file", "line", "position", "message")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_CELL_CHARACTERS = 2000


def findings_csv(result: CheckResult) -> bytes:
    """UTF-8 with a BOM, without which Excel takes the locale's encoding. Settled findings come last."""
    matcher = Matcher(result.dataset)
    decided = [
        *((finding, "", "") for finding in result.findings),
        *((finding, "accepted", note) for finding, note in result.accepted),
        *((finding, "excluded", "") for finding in result.excluded),
    ]
    output = io.StringIO()
    # Every text is quoted, so that a semicolon cannot start a cell where that is the locale's separator.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_OF_FINDING, "effect", "row", "decision", "note"])
    for f, decision, note in decided:
        row = (matcher.text(matcher.place(f)) or f.text or "").replace("\t", " | ")
        cells = (*(getattr(f, name) for name in _OF_FINDING), meaning(f.code).effect, row, decision, note)
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return output.getvalue().encode("utf-8-sig")


def _inert(text: str) -> str:
    text = visible(text[:_CELL_CHARACTERS])
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
