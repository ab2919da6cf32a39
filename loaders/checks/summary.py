"""A result in a sentence, and its findings in groups: the same in the app, the terminal and the report."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.core import Dataset, Finding, Severity
from loaders.core.spelling import count_of
from loaders.kinds.reading import model_gets
from loaders.kinds.registry import kind_of
from loaders.kinds.source import Source


@dataclass(frozen=True, eq=False)
class Group:
    code: str
    severity: Severity
    title: str
    effect: str
    findings: tuple[Finding, ...]


def group_findings(findings: Iterable[Finding]) -> list[Group]:
    """Findings by code and severity: errors first, then the largest."""
    found: dict[tuple[str, Severity], list[Finding]] = {}
    for finding in findings:
        found.setdefault((finding.code, finding.severity), []).append(finding)
    groups = [Group(code, severity, *meaning(code), tuple(each)) for (code, severity), each in found.items()]
    return sorted(groups, key=lambda g: (g.severity != "error", -len(g.findings), g.code))


def verdict_sentence(result: CheckResult) -> str:
    warnings = count_of(result.warnings, "warning")
    if result.errors:
        rest = f", and {warnings} to judge" if result.warnings else ""
        return f"Not ready to train on: {count_of(result.errors, 'error')} to fix or exclude{rest}."
    if _has_only_lengths(result.dataset):
        rest = f", and {warnings} to judge" if result.warnings else ""
        return f"Can be planned but not trained on, since it holds only lengths: no errors{rest}."
    if result.warnings:
        return f"Can be trained on: no errors, and {warnings} to judge."
    settled = result.accepted or result.excluded or result.dataset.decisions
    return f"Ready to train on: {'every finding is settled' if settled else 'no errors and no warnings'}."


def reading_sentence(dataset: Dataset) -> str:
    """What the model gets and what it does not. It goes with the verdict."""
    if not isinstance(dataset.source, Source):
        return ""
    rejected = sum(sum(corpus.ledger.rejected.values()) for corpus in dataset.values())
    return model_gets(dataset.source.spec, next((corpus.fields for corpus in dataset.values()), ()), rejected)


def _has_only_lengths(dataset: Dataset) -> bool:
    source = dataset.source
    choices = source.spec.choices if isinstance(source, Source) else None
    return choices is not None and getattr(choices, "has_only_lengths", False)


def kind_advice(dataset: Dataset) -> str:
    """Names another kind or option that may suit the data better, if there is one."""
    return kind_of(dataset).advice(dataset)


def figures(result: CheckResult) -> dict[str, int]:
    dataset = result.dataset
    decided = {place for d, place in dataset.decisions if place and d.action == "exclude"}
    ruled = sum(len(rows) for splits in dataset.ruled_out.values() for rows in splits.values())
    return {
        "Errors": result.errors,
        "Warnings": result.warnings,
        "Accepted": len(result.accepted),
        "Rows excluded": len(decided) + ruled,
        "Rows corrected": len(dataset.corrections),
        "Examples left": sum(map(len, dataset.values())),
    }
