"""Rules in words: what a search or a filter suggests, which rows it would take, and what saved ones do."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from loaders.analysis.examples import listed_fields
from loaders.analysis.meta import Filter
from loaders.analysis.search import field_holds
from loaders.checks.result import CheckResult
from loaders.core import Corpus, Dataset
from loaders.core.decisions import Rule
from loaders.core.spelling import count_of, listed, visible
from loaders.io.tasks import Progress, Runner
from loaders.review.rows import NONE, RowIndex
from loaders.review.rules import columns_of, taken_by

_SHOWN = 5


class Trial(NamedTuple):
    taken: int
    sentence: str
    #: The first rows that it takes.
    rows: pd.DataFrame


def suggested_rule(dataset: Dataset, corpus: Corpus, query: str, column: str | None, wanted: str) -> Rule:
    """From the filter on a column if there is one, and else from the search."""
    names = list(columns_of(dataset))
    if column in names and column is not None and wanted.strip():
        sign, text, number = Filter.parse(wanted)
        if sign in ("", "=") or math.isnan(number):
            return Rule(_code(column, text), column, "warn", _literal(text, whole=sign == "="))
        limit = math.nextafter(number, math.inf if sign == "<=" else -math.inf) if "=" in sign else number
        if sign.startswith("<"):
            return Rule(_code("low", column), column, "warn", below=_plain(limit))
        return Rule(_code("high", column), column, "warn", above=_plain(limit))
    fields = [name for name in listed_fields(corpus) if name in names]
    if len(fields) > 1 and query:
        fields.sort(key=lambda name: -np.count_nonzero(field_holds(corpus, name, query)))
    own = columns_of(dataset)[(fields or names)[0]]
    return Rule(
        _code("holds", query), own if own in names else names[0], "warn", _literal(query) if query else ""
    )


def try_rule(dataset: Dataset, rule: Rule, progress: Progress | None = None) -> Trial:
    """Over all splits. Rows that are excluded already do not count."""
    index = RowIndex(dataset)
    taken = taken_by(index, [rule], Runner(progress=progress), "a rule on trial")[rule]
    counts, kept = {}, np.ones(len(taken.rows), bool)
    for split, span in index.spans.items():
        own = (span.start <= taken.rows) & (taken.rows < span.stop)
        kept &= ~(own & np.isin(index.indices[taken.rows], dataset.excluded.get(split, [NONE - 1])))
        counts[split] = int(np.count_nonzero(own & kept))
    count, total = sum(counts.values()), len(index) - sum(map(len, dataset.excluded.values()))
    parts = [f"{each:,} in {visible(split)}" for split, each in counts.items() if each]
    sentence = f"This rule takes {count:,} of {count_of(total, 'row')}"
    sentence += f": {listed(parts)}." if len(counts) > 1 and parts else "."
    if len(taken.unjudged):
        sentence += f" It cannot judge {len(taken.unjudged):,} that hold no number there."
    first = np.flatnonzero(kept)[:_SHOWN]
    rows = {
        "place": [visible(f"{file}:{line}") for file, line in index.places(taken.rows[first])],
        "found": list(map(visible, taken.values.take(first).to_pylist())),
        "row": list(map(visible, index.previews(taken.rows[first]))),
    }
    return Trial(count, sentence, pd.DataFrame(rows))


def rules_at_work(result: CheckResult) -> Iterator[tuple[Rule, str, str]]:
    """Each rule of the review with two sentences: what it does to this delivery, and what it asks."""
    dataset, found = result.dataset, Counter(finding.code for finding in result.findings)
    for rule in dataset.rules:
        if rule.action == "exclude":
            effect = "excludes " + count_of(sum(map(len, dataset.ruled_out.get(rule, {}).values())), "row")
        else:
            effect = "has " + count_of(
                found[rule.code], "open error" if rule.action == "error" else "open warning"
            )
        yield rule, f"{rule.code} {effect}.", f"It takes rows whose {rule}. {rule.note}".strip()


def _literal(text: str, whole: bool = False) -> str:
    """A pattern for this text in any letter case and spacing."""
    words = r"\s+".join(re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", word) for word in text.split())
    return f"(?i)^{words}$" if whole else f"(?i){words}"


def _code(*words: str) -> str:
    return "-".join(re.findall(r"\w+", " ".join(words).lower()))[:40].strip("-") or "rule"


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else number
