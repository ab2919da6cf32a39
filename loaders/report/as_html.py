"""One HTML file that opens offline. It has no script: charts are drawn into it as SVG."""

from __future__ import annotations

import hashlib
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from html import escape
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import vl_convert

from loaders.analysis import overview
from loaders.analysis.coverage import reference_split
from loaders.analysis.drift import shifted_pairs
from loaders.analysis.findings import decision_table, find_decisions, finding_table, group_table
from loaders.analysis.rules import rules_at_work
from loaders.batching.settings import Batching
from loaders.charts.findings import groups_chart
from loaders.charts.theme import Chart
from loaders.checks.result import CheckResult
from loaders.checks.summary import figures, group_findings, kind_advice, reading_sentence, verdict_sentence
from loaders.core import Dataset, Finding
from loaders.core.decisions import DONE
from loaders.core.spelling import count_of, visible
from loaders.io.files import StoredFile
from loaders.report.rows import STYLE, overlap_html, shifted_html
from loaders.report.views import View, views
from loaders.review.rows import RowIndex

_LISTED, _STRETCHES, _DECIDED = 200, 50, 5000
_CHART_WIDTH = 440
_STYLE = Path(__file__).with_name("report.css")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CHART_CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#e8eaef",
        "domainColor": "#c5cad4",
        "tickColor": "#c5cad4",
        "titleFontWeight": 400,
    },
}


def report_html(result: CheckResult, batching: Batching, seed: int = 0, split: str | None = None) -> str:
    """The verdict, the findings, the views of `split` (by default the first), settings and file hashes."""
    dataset = result.dataset
    split = split or reference_split(dataset)
    numbers = count()
    body = [
        f"<h1>{_text(dataset.path.name)}</h1>",
        f'<p class="quiet">Kind: {dataset.kind}. Checked {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC.</p>',
        f'<p class="verdict {result.verdict}">{_text(verdict_sentence(result))}</p>',
        f"<p>{_text(f'{reading_sentence(dataset)} {kind_advice(dataset)}'.strip())}</p>",
        _table(pd.DataFrame([figures(result)])),
        _table(overview.ledger(dataset)),
        _table(overview.token_ledger(dataset).rename(columns={"read": "tokens read"})),
        *_findings(result, numbers),
        *_decisions(result),
        *(_view(view, numbers) for view in views(dataset, split, batching, seed)),
        "<h2>Settings</h2>",
        _facts(_settings(dataset, split, batching, seed)),
        "<h2>Files</h2>",
        _table(_hashes(dataset)),
    ]
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width">'
        f"<title>{_text(dataset.path.name)} · Batchlens</title>"
        f"<style>{_STYLE.read_text('utf-8')}{STYLE}</style></head><body>{''.join(body)}</body></html>\n"
    )


def _findings(result: CheckResult, numbers: Iterator[int]) -> Iterator[str]:
    groups, matcher = group_findings(result.findings), RowIndex(result.dataset)
    yield "<h2>Findings</h2>"
    yield _svg(groups_chart(group_table(groups)), numbers, 720) if groups else "<p>No finding is open.</p>"
    for group in groups:
        total = len(group.findings)
        rest = f"<p>These are the first {_LISTED}. The CSV export has all.</p>" if total > _LISTED else ""
        overlaps = (overlap_html(f.place, f.overlap) for f in group.findings[:_LISTED] if f.overlap)
        yield (
            f"<details{' open' * (group.severity == 'error')}><summary>"
            f'<span class="tag {group.severity}">{count_of(total, group.severity)}</span> '
            f"{_text(group.title)} <code>{_text(group.code)}</code></summary>"
            f'<p class="quiet">{_text(group.effect)}</p>'
            f"{_table(finding_table(result.dataset, group.findings[:_LISTED], matcher))}{rest}"
            f"{''.join(_stretches(result.dataset, matcher, group.findings[:_STRETCHES]))}"
            f"{''.join(overlaps)}</details>"
        )


def _stretches(dataset: Dataset, matcher: RowIndex, findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        if pairs := shifted_pairs(dataset, matcher, finding):
            yield f"<h3>From {_text(finding.place)}</h3>{shifted_html(pairs)}"


def _decisions(result: CheckResult) -> Iterator[str]:
    dataset, matcher = result.dataset, RowIndex(result.dataset)
    if dataset.decisions or dataset.rules:
        yield "<h2>Decisions</h2>"
    for _, effect, asked in rules_at_work(result):
        yield f"<p><b>The rule {_text(effect)}</b> {_text(asked)}</p>"
    if result.accepted:
        frame = pd.DataFrame([(f.code, note) for f, note in result.accepted], columns=["accepted", "note"])
        yield _table(frame.value_counts().reset_index(name="findings"))
        findings, notes = zip(*result.accepted[:_DECIDED], strict=True)
        table = finding_table(dataset, findings, matcher).assign(note=notes)
        table.insert(1, "finding", [finding.code for finding in findings])
        yield _folded(f"{count_of(len(result.accepted), 'finding')} accepted", table, len(result.accepted))
    for action in ("exclude", "correct"):
        if rows := [(d, place) for d, place in find_decisions(dataset) if place and d.action == action]:
            table = decision_table(dataset, rows[:_DECIDED], matcher).drop(columns="decision")
            title = f"{count_of(len({place for _, place in rows}), 'row')} {DONE[rows[0][0].action]}"
            yield _folded(title, table, len(rows))


def _folded(title: str, table: pd.DataFrame, total: int) -> str:
    rest = f"<p>These are the first {len(table):,}. The CSV export has all.</p>" if total > len(table) else ""
    return f"<details><summary>{title}</summary>{_table(table)}{rest}</details>"


def _view(view: View, numbers: Iterator[int]) -> str:
    drawn = "".join(
        f"<figure><figcaption>{_text(title)}</figcaption>{_svg(chart, numbers)}</figure>"
        for title, chart in view.charts.items()
    )
    return (
        f"<h2>{_text(view.title)}</h2><p>{_text(view.sentence)}</p>"
        f'<div class="figures">{drawn}</div>{_table(view.table, view.percent)}'
    )


def _settings(dataset: Dataset, split: str, batching: Batching, seed: int) -> dict[str, str]:
    try:
        release = version("batchlens")
    except PackageNotFoundError:
        release = "from a checkout"
    return {
        "Path": str(dataset.path),
        "Kind": dataset.kind,
        "Options": ", ".join(f"{name}={value!r}" for name, value in dataset.options.items())
        or "the defaults",
        "Split shown": split,
        "Batching": repr(batching),
        "Seed": str(seed),
        "Notes": " ".join(dataset.notes) or "none",
        "Batchlens": release,
    }


def _hashes(dataset: Dataset) -> pd.DataFrame:
    files = {name: StoredFile.named(dataset.root, name).path for name in dataset.files}
    files |= {str(each.path).removeprefix(f"{dataset.root}/"): each.path for each in dataset.reviews}
    rows = []
    for name, path in files.items():
        with path.open("rb") as file:
            rows.append((name, path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()))
    return pd.DataFrame(rows, columns=["file", "bytes", "SHA-256"])


def _svg(chart: Chart, numbers: Iterator[int], width: int = _CHART_WIDTH) -> str:
    if not _can_draw():
        return (
            '<p class="quiet">This chart could not be drawn under the limit on address space (ulimit -v).</p>'
        )
    spec = _drawable(chart.properties(width=width).to_dict())
    svg = vl_convert.vegalite_to_svg(spec, config=_CHART_CONFIG, allowed_base_urls=[])
    # Each drawing numbers its clips and gradients from 1, but a page needs its ids to differ.
    return re.sub(r'( id="|="url\(#)', rf"\g<1>c{next(numbers)}-", svg)


def _drawable(spec: Any) -> Any:
    """The drawing library aborts the process on a character that XML forbids, as a split's name may hold."""
    if isinstance(spec, dict):
        return {_drawable(key): _drawable(value) for key, value in spec.items()}
    if isinstance(spec, list):
        return list(map(_drawable, spec))
    return _NOT_XML.sub(lambda m: f"⟨U+{ord(m[0]):04X}⟩", spec) if isinstance(spec, str) else spec


@cache
def _can_draw() -> bool:
    """The JavaScript engine that draws reserves a vast address space, and aborts if it may not."""
    if sys.platform == "win32":
        return True
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return True
    trial = "import vl_convert; vl_convert.vegalite_to_svg({'mark': 'point', 'data': {'values': []}})"
    return not subprocess.run([sys.executable, "-c", trial], capture_output=True, check=False).returncode


def _table(frame: pd.DataFrame, percent: tuple[str, ...] = ()) -> str:
    def cell(name: str, value: object) -> str:
        if isinstance(value, str) or value is None or value is pd.NA or value != value:
            return f"<td>{_text(value) if isinstance(value, str) else ''}</td>"
        shown = (
            f"{value:.1%}"
            if name in percent
            else f"{value:,.1f}"
            if isinstance(value, float)
            else f"{value:,}"
        )
        return f'<td class="number">{shown}</td>'

    numeric = set(frame.select_dtypes("number"))
    head = "".join(
        f'<th class="{"number" * (name in numeric)}">{_text(str(name).replace("_", " "))}</th>'
        for name in frame
    )
    rows = (
        "".join(cell(str(name), value) for name, value in row.items()) for row in frame.to_dict("records")
    )
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _facts(values: Mapping[str, str]) -> str:
    pairs = (f"<dt>{_text(name)}</dt><dd>{_text(value)}</dd>" for name, value in values.items())
    return f"<dl>{''.join(pairs)}</dl>"


def _text(text: str) -> str:
    return escape(visible(text))
