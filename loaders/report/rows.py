"""The lines around a finding as HTML, for the findings page and the report. All text is escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import starmap

from loaders.analysis.drift import ShiftedPair
from loaders.analysis.findings import Context
from loaders.core.finding import Overlap
from loaders.core.spelling import visible

STYLE = """
.bl-rows { width: 100%; border-collapse: collapse; table-layout: fixed; }
.bl-rows th, .bl-rows td { padding: 0.35rem 0.6rem; text-align: left; vertical-align: top; border: 0;
  overflow-wrap: anywhere; }
.bl-rows th { font-weight: 400; font-size: 0.85rem; opacity: 0.7; }
.bl-rows th:first-child { width: 5.5rem; }
.bl-rows.bl-by-place th:first-child { width: 13rem; }
.bl-rows.bl-by-place td { opacity: 1; }
.bl-rows td { opacity: 0.6; font-variant-numeric: tabular-nums; }
.bl-rows .bl-error td, .bl-rows .bl-warning td { opacity: 1; }
.bl-rows .bl-error { background: #e0565b26; box-shadow: inset 3px 0 #e0565b; }
.bl-rows .bl-warning { background: #ec9a3c26; box-shadow: inset 3px 0 #ec9a3c; }
.bl-rows.bl-shifted td { opacity: 1; }
.bl-rows.bl-shifted .bl-stands { background: #ec9a3c26; }
.bl-rows.bl-shifted .bl-matches { background: #2fb5a026; }
.bl-rows.bl-shifted tr + tr td { border-top: 1px solid #8a93a533; }
.bl-rows.bl-shifted small { opacity: 0.7; white-space: nowrap; }
.bl-rows.bl-marked th:first-child, .bl-rows.bl-marked th { width: 50%; }
.bl-rows.bl-marked td { opacity: 1; }
.bl-rows.bl-marked mark { background: #f2c23066; color: inherit; }
"""


def context_html(context: Context, line: int | None, severity: str) -> str:
    """A table of the lines, with `line` marked in the colour of its severity."""
    head = "".join(f"<th>{escape(visible(name))}</th>" for name in (context.unit, *context.columns))
    body: list[str] = []
    for at, texts in context.rows.items():
        span = len(context.columns) if len(texts) == 1 else 1
        cells = "".join(f'<td colspan="{span}"><div>{escape(text)}</div></td>' for text in texts)
        # Twins are listed by their places, after the row itself.
        mark = f"bl-{severity}" if at == line or (isinstance(at, str) and not body) else ""
        label = escape(at) if isinstance(at, str) else f"{at:,}"
        body.append(f'<tr class="{mark}"><td>{label}</td>{cells}</tr>')
    return f'<table class="bl-rows bl-by-{context.unit}"><tr>{head}</tr>{"".join(body)}</table>'


def shifted_html(pairs: Sequence[ShiftedPair]) -> str:
    """Each source, between its line and two targets: the one beside it, and the one that would match."""
    titles = ("line", "source", "target, as it stands", "target, as it would match")
    head = "".join(f"<th>{title}</th>" for title in titles)
    body = "".join(
        f"<tr><td>{pair.line:,}</td><td>{escape(pair.source)}</td>"
        f'<td class="bl-stands">{escape(pair.target)}</td>'
        f'<td class="bl-matches">{escape(pair.match)} <small>line {pair.match_line:,}</small></td></tr>'
        for pair in pairs
    )
    return f'<table class="bl-rows bl-shifted"><tr>{head}</tr>{body}</table>'


def overlap_html(place: str, overlap: Overlap) -> str:
    """The row at `place` beside the benchmark's, with the words that they share marked."""
    excerpts = {place: overlap.here, f"Benchmark: {overlap.file}:{overlap.line}": overlap.there}
    return marked_html(
        {title: [(e.before, False), (e.shared, True), (e.after, False)] for title, e in excerpts.items()}
    )


def marked_html(texts: Mapping[str, Sequence[tuple[str, bool]]]) -> str:
    """Texts side by side under their titles. Each comes in pieces, of which some are marked."""

    def piece(text: str, is_marked: bool) -> str:
        return f"<mark>{escape(visible(text))}</mark>" if is_marked else escape(visible(text))

    head = "".join(f"<th>{escape(visible(title))}</th>" for title in texts)
    cells = "".join(f"<td dir=auto>{''.join(starmap(piece, pieces))}</td>" for pieces in texts.values())
    return f'<table class="bl-rows bl-marked"><tr>{head}</tr><tr>{cells}</tr></table>'
