"""Findings as CSV that a spreadsheet opens with hanzi intact, and with no cell run as a formula."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.core import Finding
from loaders.core.decisions import DONE, Decision
from loaders.core.finding import Place
from loaders.core.spelling import inert
from loaders.review.apply import ruled_places
from loaders.review.editing import UNNAMED
from loaders.review.rows import RowIndex

_OF_FINDING = ("severity", "code", "split", "file", "line", "position", "message")
_CELL_CHARACTERS = 2000


class _Line(NamedTuple):
    finding: Finding
    decision: str = ""
    note: str = ""
    also_found: str = ""


def findings_csv(result: CheckResult) -> bytes:
    """UTF-8 with a BOM, without which Excel takes the locale's encoding. Settled findings come last.

    Every excluded or corrected row has one line, under the code for which that was decided. `also found`
    has the codes of an excluded row's other findings.
    """
    matcher = RowIndex(result.dataset)
    lines = [
        *(_Line(finding) for finding in result.findings),
        *(_Line(finding, "accepted", note) for finding, note in result.accepted),
        *_changed_rows(result, matcher),
    ]
    output = io.StringIO()
    # Every text is quoted, so that a semicolon cannot start a cell where that is the locale's separator.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_OF_FINDING, "effect", "row", "decision", "note", "suggested", "also found"])
    texts = matcher.texts([matcher.place(line.finding) for line in lines])
    for (f, decision, note, others), text in zip(lines, texts, strict=True):
        row, found = (text or f.text or "").replace("\t", " | "), bool(f.message)
        own = (getattr(f, name) if found or name != "severity" else "" for name in _OF_FINDING)
        cells = (*own, meaning(f.code).effect, row, decision, note, f.suggested or "", others)
        writer.writerow([inert(cell[:_CELL_CHARACTERS]) if isinstance(cell, str) else cell for cell in cells])
    return output.getvalue().encode("utf-8-sig")


def _changed_rows(result: CheckResult, matcher: RowIndex) -> Iterator[_Line]:
    on_excluded = defaultdict[Place, list[Finding]](list)
    for finding in result.excluded:
        on_excluded[matcher.place(finding)].append(finding)
    changed = {
        (d.action, place): d for d, place in result.dataset.decisions if place and d.action != "accept"
    }
    for place, rule in ruled_places(result.dataset):
        changed["exclude", place] = Decision("exclude", *place, UNNAMED, code=rule.code, note=rule.note)
    for (action, place), decision in sorted(changed.items(), key=lambda each: each[0]):
        findings = on_excluded.get(place, []) if action == "exclude" else []
        # The finding that led to a decision may be gone with it, as a repeat is once its row is out.
        gone = Finding(decision.code, "warning", "", matcher.split_at(place), *place)
        reason = next((finding for finding in findings if finding.code == decision.code), gone)
        others = sorted({finding.code for finding in findings} - {decision.code})
        yield _Line(reason, DONE[action], decision.note, " ".join(others))
