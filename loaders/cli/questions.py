"""A question in the terminal: each offer on a line, as the arguments to add."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace

from loaders.core import DataError
from loaders.core.spelling import visible

_MOST_OFFERS = 12


def explained(error: Exception) -> str:
    """An error that is no question, or that has advice of its own, is said as it is."""
    if not (isinstance(error, DataError) and error.question and error.advice == error.question.advice):
        return str(error)
    offers = error.question.offers
    lines = [str(replace(error.finding, message=error.cause)), "Run it again with one of these:"]
    lines += [f"  {visible(_as_arguments(offer))}" for offer in offers[:_MOST_OFFERS]]
    if len(offers) > _MOST_OFFERS:
        lines.append(f"  or the like: there are {len(offers) - _MOST_OFFERS:,} more")
    return "\n".join(lines)


def _as_arguments(offer: Mapping[str, str]) -> str:
    words = []
    for name, value in offer.items():
        words += ["--kind", value] if name == "kind" else ["--set", f"{name}={value}"]
    return shlex.join(words)
