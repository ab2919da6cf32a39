"""Pinyin rows as HTML: syllables over their hanzi, and the grid that the model gets. All text is escaped."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from html import escape

from loaders.charts.theme import BLUE, ERROR, GREY, WARNING
from loaders.core import Corpus, Finding
from loaders.core.spelling import visible
from loaders.core.vocab import MISSING
from loaders.pinyin.alignment import Cell, cells_of
from loaders.pinyin.grading import Fault
from loaders.pinyin.readings import FILLER, HAN, canonical, readings

#: The style sheet of the markup below. Its colours are translucent, for light and dark pages alike.
STYLE = f"""
.py-row {{ padding: 0.55rem 0; border-top: 1px solid {GREY}33; }}
.py-place {{ font-size: 0.8rem; opacity: 0.7; overflow-wrap: anywhere; }}
.py-ruby {{ display: flex; flex-wrap: wrap; gap: 2px; font-size: 1.45rem; line-height: 1.25; }}
.py-cell {{ display: block; padding: 0.95rem 4px 2px; min-width: 2.2rem; border-radius: 6px; }}
.py-cell {{ text-align: center; ruby-align: center; }}
.py-cell rt {{ font-size: 0.8rem; opacity: 0.85; }}
.py-doubtful {{ background: {WARNING}30; box-shadow: inset 0 -2px {WARNING}; }}
.py-impossible {{ background: {ERROR}30; box-shadow: inset 0 0 0 2px {ERROR}; }}
.py-misaligned {{ background: {ERROR}30; box-shadow: inset 3px 0 {ERROR}; border-radius: 0 6px 6px 0; }}
.py-hit {{ outline: 2px solid {BLUE}; outline-offset: -2px; }}
.py-unjudged {{ opacity: 0.5; }}
.py-why {{ font-size: 0.875rem; margin: 0.25rem 0 0; overflow-wrap: anywhere; }}
.py-why b {{ font-weight: 600; padding: 0 6px; margin-right: 6px; border-radius: 4px; }}
.py-menu {{ position: relative; }}
.py-menu summary {{ cursor: pointer; list-style: none; }}
.py-menu summary:hover, .py-menu[open] summary {{ outline: 2px solid {BLUE}; outline-offset: -2px; }}
.py-menu div {{ position: absolute; z-index: 9; display: grid; padding: 4px; border-radius: 8px; }}
.py-menu div {{ background: Canvas; color: CanvasText; box-shadow: 0 0 0 1px {GREY}66, 0 4px 14px #0003; }}
.py-pick {{ font-size: 0.95rem; padding: 5px 10px; border: 0; border-radius: 5px; background: none; }}
.py-pick {{ color: inherit; text-align: left; white-space: nowrap; }}
.py-pick small {{ opacity: 0.7; }}
.py-pick:enabled:hover, .py-row > .py-pick {{ background: {BLUE}30; }}
.py-text {{ font-size: 1.1rem; white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 3; }}
.py-grid {{ display: flex; flex-wrap: wrap; gap: 10px 5px; margin: 0.4rem 0; }}
.py-grid table {{ border-collapse: collapse; background: {GREY}1c; width: auto; margin: 0; }}
.py-grid td {{ min-width: 1.9rem; padding: 1px 3px; text-align: center; border: 0; font-size: 1.05rem; }}
.py-grid .py-ids td {{ font-size: 0.72rem; opacity: 0.7; font-variant-numeric: tabular-nums; }}
.py-grid .py-unknown {{ background: {ERROR}30; }}
"""

_MAX_CELLS, _MAX_LETTERS, _MAX_REASONS = 150, 24, 5

#: The `data-pick` of a button is a row, a position, and a reading or this.
ACCEPT = "="
#: What was searched for, by field.
Patterns = Mapping[str, re.Pattern[str]]


def row_html(
    corpus: Corpus,
    row: int,
    faults: Sequence[Fault] = (),
    patterns: Patterns | None = None,
    picks: bool = False,
) -> str:
    """One row as ruby text, with its faults coloured. Past a break, nothing was judged, so it is dimmed.

    With `picks`, each syllable of a sound row that could be read otherwise opens a menu of its readings.
    """
    cells, hits = _cells(corpus, row), _hits(corpus, row, patterns or {})
    grades = {fault.position: fault.grade for fault in faults}
    broken = min((at for at, grade in grades.items() if grade == "misaligned"), default=len(cells))
    first = max(0, min(hits or grades, default=0) - _MAX_CELLS // 2) if len(cells) > _MAX_CELLS else 0
    by_place, shown = {fault.position: fault for fault in faults}, ""
    for at, (character, letters) in enumerate(cells[first : first + _MAX_CELLS], first):
        style = (
            f"py-cell py-{grades.get(at, 'unjudged' if at > broken else 'plain')}{' py-hit' * (at in hits)}"
        )
        cell = f'class="{style}"><ruby>{_text(character)}<rt>{_text(letters[:_MAX_LETTERS])}</rt></ruby>'
        if picks and broken == len(cells) and (menu := _menu(f"{row} {at}", cells[at], by_place.get(at))):
            shown += f'<details class="py-menu"><summary {cell}</summary><div>{menu}</div></details>'
        else:
            shown += f"<span {cell}</span>"
    before, after = "…" * (first > 0), "…" * (len(cells) > first + _MAX_CELLS)
    return f'<div class="py-ruby" lang="zh">{before}{shown}{after}</div>'


def graded_html(
    corpus: Corpus,
    row: int,
    faults: Sequence[Fault],
    *,
    grid: bool = False,
    patterns: Patterns | None = None,
    picks: bool = False,
    corrected: bool = False,
) -> str:
    """A row with its place above it, and below it the reason for each fault and perhaps its grid."""
    reasons = "".join(_reason(fault.grade, _label(fault), fault.message) for fault in faults[:_MAX_REASONS])
    for fault in faults:
        if picks and fault.grade == "misaligned" and fault.expected:
            reasons += _button(
                f"{row} {fault.position} grid", f"Lay it out as {_text(fault.expected[:_MAX_CELLS])}"
            )
    return _entry(
        "{}:{}".format(*corpus.place(row)) + " · corrected" * corrected,
        row_html(corpus, row, faults, patterns, picks) + reasons + (grid_html(corpus, row) if grid else ""),
    )


def rejected_html(finding: Finding) -> str:
    """A line that could not be read, with the character at the break marked."""
    text = finding.text or ""
    shown = _text(text)
    column = re.search(f'[^\t,;"]*[{HAN}][^\t]*$', text) if finding.position is not None else None
    if column is not None:
        places = [at for at in range(column.start(), len(text)) if text[at] not in (FILLER, " ")]
        for at in places[finding.position :][:1]:
            marked = f'<span class="py-misaligned"> {_text(text[at])}</span>'
            shown = _text(text[:at]) + marked + _text(text[at + 1 :])
    reason = _reason("misaligned", "not loaded", finding.message)
    return _entry(finding.place, f'<div class="py-text" lang="zh">{shown}</div>{reason}')


def grid_html(corpus: Corpus, row: int) -> str:
    """Each position's letter and hanzi, each above the id that the model gets. Unknown tokens are marked."""
    fields = [corpus.fields[name] for name in ("pinyin", "hanzi")]
    lines: list[tuple[str, list[str]]] = []
    for field in fields:
        assert field.lookup is not None
        marks = [
            ' class="py-unknown"' * unknown
            for unknown in (field.lookup[field.stored(row)] == MISSING).tolist()
        ]
        lines.append(
            ("", [f"<td{m}>{_text(token)}</td>" for m, token in zip(marks, field.spell(row), strict=True)])
        )
        lines.append(
            ("py-ids", [f"<td{m}>{at}</td>" for m, at in zip(marks, field[row].tolist(), strict=True)])
        )
    cells, tables, start = _cells(corpus, row), [], 0
    for _, letters in cells[:_MAX_CELLS]:
        stop = start + min(len(letters), _MAX_LETTERS)
        rows = "".join(f'<tr class="{name}">{"".join(line[start:stop])}</tr>' for name, line in lines)
        tables.append(f"<table>{rows}</table>")
        start += len(letters)
    return f'<div class="py-grid" lang="zh">{"".join(tables)}{"…" * (len(cells) > _MAX_CELLS)}</div>'


def _menu(place: str, cell: Cell, fault: Fault | None) -> str:
    """The other readings, the suggested one first, and then the one written if it has a fault."""
    expected, (character, letters) = fault and fault.expected, cell
    others = [reading for reading in readings(character) if reading != canonical(letters)]
    buttons = [
        _button(f"{place} {reading}", reading + " <small>suggested</small>" * (reading == expected))
        for reading in sorted(others, key=lambda reading: reading != expected)
    ]
    if fault:
        buttons.append(_button(f"{place} {ACCEPT}", f"{_text(letters)} <small>accept as written</small>"))
    return "".join(buttons)


def _button(pick: str, markup: str) -> str:
    return f'<button class="py-pick" data-pick="{escape(pick)}">{markup}</button>'


def _label(fault: Fault) -> str:
    return fault.grade if fault.confidence is None else f"{fault.grade} · {min(fault.confidence, 0.99):.0%}"


def _cells(corpus: Corpus, row: int) -> list[Cell]:
    return cells_of(corpus.text(row, "pinyin"), corpus.text(row, "hanzi"))


def _hits(corpus: Corpus, row: int, patterns: Patterns) -> set[int]:
    """The cells that a search touches, by their letters or by their hanzi."""
    owners = [at for at, (_, letters) in enumerate(_cells(corpus, row)) for _ in letters]
    found = (patterns[name].finditer(corpus.text(row, name)) for name in patterns if name in corpus.fields)
    return {at for matches in found for match in matches for at in owners[match.start() : match.end()]}


def _entry(place: str, body: str) -> str:
    return f'<div class="py-row"><div class="py-place">{_text(place)}</div>{body}</div>'


def _reason(grade: str, label: str, message: str) -> str:
    return f'<p class="py-why"><b class="py-{grade}">{label}</b>{escape(message)}</p>'


def _text(text: str) -> str:
    return "\t".join(escape(visible(part)) for part in text.split("\t"))
