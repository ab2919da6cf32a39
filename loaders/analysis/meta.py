"""Filtering and sorting examples by a column that the model does not get."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.analysis.examples import Order
from loaders.core import Corpus
from loaders.core.arrays import BoolArray, IntArray, is_empty, to_numpy
from loaders.formats.values import trimmed_text
from loaders.review.rules import numbers_in

#: Attributes that only serve checks, or that a page shows in its own way.
_UNLISTED = ("topic", "question", "messages", "listed", "whole", "overrun")
_FILTER = re.compile(r"(<=|>=|<|>|=|)\s*(.*)", re.DOTALL)
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "=": np.equal}


class Filter(NamedTuple):
    """`sign` is a comparison, or empty for cells that hold the text. `number` is NaN if that is none."""

    sign: str
    text: str
    number: float

    @classmethod
    def parse(cls, typed: str) -> Filter:
        found = _FILTER.fullmatch(typed.strip().replace("≤", "<=").replace("≥", ">="))
        assert found is not None
        return cls(found[1], found[2], float(numbers_in(pa.array([found[2]], pa.large_string()))[0]))


def meta_names(corpus: Corpus) -> list[str]:
    return [name for name in corpus.meta if name not in _UNLISTED or name not in corpus.attributes]


def meta_texts(corpus: Corpus, name: str) -> pa.Array:
    return trimmed_text(corpus.meta_for_review[name])


def arrange(texts: pa.Array, rows: IntArray, typed: str, order: Order) -> IntArray:
    """Those of `rows` that pass the filter, in an order by value if that is asked for."""
    if typed:
        rows = rows[_passing(texts.take(rows), Filter.parse(typed))]
    return _sorted(texts, rows, order == "highest") if order in ("lowest", "highest") else rows


def _passing(texts: pa.Array, wanted: Filter) -> BoolArray:
    """Numbers are compared as numbers, and anything else, such as dates, as text in any letter case."""
    if not wanted.sign:
        return to_numpy(pc.match_substring(texts, wanted.text, ignore_case=True))
    if not np.isnan(wanted.number) and not np.isnan(numbers := numbers_in(texts)).all():
        return np.asarray(_COMPARISONS[wanted.sign](numbers, wanted.number))
    names = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "=": "equal"}
    found = to_numpy(
        pc.call_function(
            names[wanted.sign], [pc.utf8_lower(texts), pa.scalar(wanted.text.lower(), texts.type)]
        )
    )
    return found if wanted.sign == "=" else found & ~is_empty(texts)


def _sorted(texts: pa.Array, rows: IntArray, descending: bool) -> IntArray:
    """Numbers by their values, then other texts, and empty cells last."""
    own = texts.take(rows)
    numbers, order = numbers_in(own), "descending" if descending else "ascending"
    table = pa.table(
        {"empty": is_empty(own), "number": pa.array(numbers, mask=np.isnan(numbers)), "text": own}
    )
    return rows[
        to_numpy(pc.sort_indices(table, [("empty", "ascending"), ("number", order), ("text", order)]))
    ]
