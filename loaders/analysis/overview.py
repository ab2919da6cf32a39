"""A dataset at a glance: the size of each split, and where its rows went."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from loaders.analysis.examples import is_pinyin
from loaders.analysis.lengths import length_counts
from loaders.analysis.padding import lost, plan_of
from loaders.batching.settings import Batching
from loaders.checks.result import CheckResult
from loaders.core import Corpus, Dataset, Field
from loaders.core.arrays import matches
from loaders.pinyin.readings import HAN

#: The findings that a row's two sides do not match.
MISALIGNED = {"empty-side", "length-ratio", "untranslated", "ctc-infeasible", "speech-rate"}
MISALIGNED |= {"duration-mismatch", "silent-audio"}
MISALIGNED |= {"role-order", "empty-answer", "empty-prompt", "different-prompts"}

_UNPAIRED = "line-count-mismatch"
_POINTS = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95, "longest": 1}


def epoch_sizes(dataset: Dataset, batching: Batching, seed: int) -> pd.DataFrame:
    """One row per `split`: the `examples` in the batches of its first epoch, and those `dropped`."""
    rows = []
    for split, corpus in dataset.items():
        if not len(corpus):
            rows.append((split, 0, 0))
            continue
        plan = plan_of(corpus, batching, seed)
        rows.append((split, len(plan.indices), sum(map(len, lost(plan).values()))))
    return pd.DataFrame(rows, columns=["split", "examples", "dropped"])


def spreads(dataset: Dataset, field: str) -> pd.DataFrame:
    """One row per `split`, with quantiles of one field's length from `5%` to `longest`."""
    tallies = {split: length_counts(corpus, field) for split, corpus in dataset.items()}
    rows = [(split, *map(tally.quantile, _POINTS.values())) for split, tally in tallies.items()]
    return pd.DataFrame(rows, columns=["split", *_POINTS])


def volumes(dataset: Dataset) -> dict[str, str]:
    """How much the fields hold over all splits: `{"Hours of audio": "1.5", "Tokens of text": "900"}`."""
    amounts, first = {}, next(iter(dataset.values()))
    for name, field in first.fields.items():
        total = sum(int(corpus.lengths(name).sum()) for corpus in dataset.values())
        if name == "hanzi" and is_pinyin(first):
            amounts["Hanzi"] = f"{sum(_count_hanzi(corpus.fields[name]) for corpus in dataset.values()):,}"
        elif field.ignores:
            labels = (each for corpus in dataset.values() for each in corpus.fields.values() if each.ignores)
            counts = (int(each.loss_counts.sum()) for each in labels)
            amounts["Tokens with loss"] = f"{sum(counts):,}"
        elif field.seconds is None:
            amounts[f"{field.unit.capitalize()} of {name}"] = f"{total:,}"
        else:
            minutes = total * field.seconds / 60
            unit, amount = ("Hours", minutes / 60) if minutes >= 60 else ("Minutes", minutes)
            amounts[f"{unit} of audio"] = f"{amount:,.1f}"
    return amounts


def misaligned_rows(result: CheckResult) -> tuple[int, int]:
    """How many rows have an open finding that their two sides do not match, and how many have sides."""
    books = [corpus.ledger for corpus in result.dataset.values()]
    places = {(f.split, f.file, f.line) for f in result.findings if f.code in MISALIGNED}
    unpaired = sum(book.rejected.get(_UNPAIRED, 0) for book in books)
    # Blank lines and headers are read too, but are no pairs. Audio that cannot be read was not compared.
    unheard = sum(book.rejected.get(code, 0) for book in books for code in ("bad-audio", "missing-audio"))
    return len(places) + unpaired, sum(book.read - sum(book.dropped.values()) for book in books) - unheard


def ledger(dataset: Dataset, word: Callable[[str], str] = str) -> pd.DataFrame:
    """One row per split: `read` = `used` + `rejected` + `excluded` + `dropped`, and the `reasons`.

    `word` gives a reason as it is to be shown.
    """
    return pd.DataFrame([{"split": split, **_account(corpus, word)} for split, corpus in dataset.items()])


def token_ledger(dataset: Dataset, word: Callable[[str], str] = str) -> pd.DataFrame:
    """One row per split: `read` + any `added` = `used` + `excluded` + `dropped` + `truncated`."""
    books = {split: corpus.ledger.tokens for split, corpus in dataset.items()}
    frame = pd.DataFrame(
        {
            "split": split,
            "read": book.read,
            "added": book.added,
            "used": book.used,
            "excluded": book.excluded,
            "dropped": sum(book.dropped.values()),
            "truncated": book.truncated,
            "reasons": ", ".join(f"{word(reason)} ({count:,})" for reason, count in book.dropped.items()),
        }
        for split, book in books.items()
    )
    return frame if frame["added"].any() else frame.drop(columns="added")


def with_epoch_ledgers(dataset: Dataset, batching: Batching, seed: int) -> Dataset:
    """With a `Loader`'s ledgers, which also count what the batch settings leave out of the first epoch."""
    splits = {
        split: replace(corpus, ledger=corpus.ledger_without(plan_of(corpus, batching, seed).dropped))
        for split, corpus in dataset.items()
        if len(corpus)
    }
    return replace(dataset, splits={**dataset.splits, **splits})


def _count_hanzi(grid: Field) -> int:
    """Underscores and punctuation are no hanzi."""
    return int(grid.counts[matches(grid.token_table, f"[{HAN}]")].sum())


def _account(corpus: Corpus, word: Callable[[str], str]) -> dict[str, int | str]:
    book = corpus.ledger
    reasons = [
        *book.rejected.items(),
        *((f"the rule {code}", n) for code, n in book.rules.items()),
        *book.dropped.items(),
    ]
    reasons += [("used, but truncated", corpus.truncated_count)] * bool(corpus.truncated)
    return {
        "read": book.read,
        "used": book.used,
        "rejected": sum(book.rejected.values()),
        "excluded": book.excluded,
        "dropped": sum(book.dropped.values()),
        "reasons": ", ".join(f"{word(reason)} ({count:,})" for reason, count in reasons),
    }
