"""A dataset at a glance: the size of each split, where its rows went, and what reading found."""

from __future__ import annotations

import pandas as pd

from loaders.analysis.lengths import LengthCounts
from loaders.checks.summary import group_findings
from loaders.core import Corpus, Dataset
from loaders.core.spelling import count_of, visible


def split_sizes(dataset: Dataset) -> pd.DataFrame:
    """One row per split and field: `examples`, `total` length, `hours` for audio, and quantiles."""
    rows = []
    for split, corpus in dataset.items():
        for name, field in corpus.fields.items():
            tally = LengthCounts.of(field.lengths)
            points = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95, "longest": 1}
            rows.append(
                {
                    "split": split,
                    "field": name,
                    "unit": field.unit,
                    "examples": len(corpus),
                    "total": tally.total,
                    "hours": None if field.seconds is None else round(tally.total * field.seconds / 3600, 2),
                    **{label: tally.quantile(share) for label, share in points.items()},
                }
            )
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def volumes(dataset: Dataset) -> dict[str, str]:
    """How much the fields hold over all splits: `{"Hours of audio": "1.5", "Tokens of text": "900"}`."""
    amounts = {}
    for name, field in next(iter(dataset.values())).fields.items():
        total = sum(int(corpus.lengths(name).sum()) for corpus in dataset.values())
        if field.seconds is None:
            amounts[f"{field.unit.capitalize()} of {name}"] = f"{total:,}"
        else:
            minutes = total * field.seconds / 60
            unit, amount = ("Hours", minutes / 60) if minutes >= 60 else ("Minutes", minutes)
            amounts[f"{unit} of audio"] = f"{amount:,.1f}"
    return amounts


def ledger(dataset: Dataset) -> pd.DataFrame:
    """One row per split: `read` = `used` + `rejected` + `excluded` + `dropped`, and the `reasons`."""
    return pd.DataFrame([{"split": split, **_account(corpus)} for split, corpus in dataset.items()])


def finding_groups(dataset: Dataset) -> pd.DataFrame:
    """What reading found, errors first: `severity`, `code`, `count`, the `first` place and `message`."""
    rows = [
        (
            each.severity,
            each.code,
            len(each.findings),
            each.findings[0].place,
            visible(each.findings[0].message),
        )
        for each in group_findings(dataset.findings)
    ]
    return pd.DataFrame(rows, columns=["severity", "code", "count", "first", "message"])


def vocabularies(corpus: Corpus) -> dict[str, str]:
    """The size and origin of each vocabulary in words, by the fields that have it."""
    users: dict[str, list[str]] = {}
    for name, field in corpus.fields.items():
        if field.vocab is not None:
            size = count_of(len(field.vocab), "entry", "entries")
            users.setdefault(f"{size}, {field.vocab.origin}", []).append(name)
    return {" and ".join(names): text for text, names in users.items()}


def _account(corpus: Corpus) -> dict[str, int | str]:
    book = corpus.ledger
    reasons = [*book.rejected.items(), *book.dropped.items()]
    return {
        "read": book.read,
        "used": book.used,
        "rejected": sum(book.rejected.values()),
        "excluded": book.excluded,
        "dropped": sum(book.dropped.values()),
        "reasons": ", ".join(f"{reason} ({count:,})" for reason, count in reasons),
    }
