"""Findings as CSV that a spreadsheet opens with hanzi intact, and with no cell run as a formula."""

from __future__ import annotations

import csv
import io

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.core import Finding
from loaders.core.spelling import visible
from loaders.review.decisions import DONE
from loaders.review.matching import Matcher

_OF_FINDING = ("severity", "code", "split", "file", "line", "position", "message")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_CELL_CHARACTERS = 2000


def findings_csv(result: CheckResult) -> bytes:
    """UTF-8 with a BOM, without which Excel takes the locale's encoding. Settled findings come last.

    Every excluded or corrected row is listed, also if no finding is left on it.
    """
    matcher = Matcher(result.dataset)
    dataset = result.dataset
    changed = {(DONE[d.action], place): d for d, place in dataset.decisions if place and d.action != "accept"}
    listed = {("excluded", matcher.place(finding)) for finding in result.excluded}
    decided = [
        *((finding, "", "") for finding in result.findings),
        *((finding, "accepted", note) for finding, note in result.accepted),
        *((f, "excluded", changed["excluded", matcher.place(f)].note) for f in result.excluded),
        *(
            (Finding(d.code, "warning", "", matcher.files[place[0]][0], *place), done, d.note)
            for (done, place), d in changed.items()
            if (done, place) not in listed
        ),
    ]
    output = io.StringIO()
    # Every text is quoted, so that a semicolon cannot start a cell where that is the locale's separator.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_OF_FINDING, "effect", "row", "decision", "note", "suggested"])
    texts = matcher.texts([matcher.place(finding) for finding, *_ in decided])
    for (f, decision, note), text in zip(decided, texts, strict=True):
        row, found = (text or f.text or "").replace("\t", " | "), bool(f.message)
        own = (getattr(f, name) if found or name != "severity" else "" for name in _OF_FINDING)
        cells = (*own, meaning(f.code).effect, row, decision, note, f.suggested or "")
        writer.writerow([inert(cell[:_CELL_CHARACTERS]) if isinstance(cell, str) else cell for cell in cells])
    return output.getvalue().encode("utf-8-sig")


def inert(text: str) -> str:
    """A cell that no spreadsheet runs."""
    text = visible(text)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
