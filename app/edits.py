"""What a change to one batch control means for the batch settings."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import combinations
from typing import Any

from app.settings import sized
from loaders.batching.settings import Batching, to_dict
from loaders.core.spelling import quote


def with_setting(before: Batching, name: str, value: Any) -> Batching:
    """`before` with one setting changed. The fewest others that cannot stand beside it are cleared."""
    others = {other: held for other, held in to_dict(before).items() if other != name}
    if value and name == "max_tokens" and before.max_tokens is None:
        # Left in place, the batch size would cap the rows and hide what the budget does.
        del others["batch_size"]

    def keeping(kept: tuple[str, ...]) -> Batching:
        given = {other: others[other] for other in kept} | {name: value}
        return Batching(**sized(given))

    for count in range(len(others), 0, -1):
        for kept in combinations(others, count):
            with suppress(ValueError):
                return keeping(kept)
    # If even this is refused, the fault is the new value's own.
    return keeping(())


def parse_lengths(text: str, longest: int) -> tuple[int, ...]:
    """Lengths as they are typed, or copied from a page: "800, 1,200" gives 800 and 1200.

    A comma before three digits may also part two lengths, as in "100,200". It marks thousands if a 0
    follows it, or if the whole number is at most the corpus's `longest` length. After one digit it does so
    too, unless only the parts would be of use: "8,128" is two lengths where the longest is 430.
    Lengths increase, so "8,128,256" is three of them.
    """
    if not re.fullmatch(r"[0-9,\s]*", text):
        raise ValueError(f"Type whole numbers, as in 20, 40. {quote(text)} holds something else.")
    numbers: list[int] = []
    for match in re.finditer(r"(?<=[0-9],)([0-9]{3})(?![0-9])|[0-9]+", text):
        if match[1] and _marks_thousands(numbers, match[1], longest):
            numbers[-1] = numbers[-1] * 1000 + int(match[1])
        else:
            numbers.append(int(match[0]))
    apart = [int(digits) for digits in re.findall("[0-9]+", text)]
    if numbers != sorted(numbers) and apart == sorted(apart):
        numbers = apart
    if max(numbers, default=0) >= 2**63:
        raise ValueError(f"{quote(text)} holds a number that is too large for a length.")
    return tuple(numbers)


def _marks_thousands(before: list[int], digits: str, longest: int) -> bool:
    lead, rest = before[-1], int(digits)
    if digits[0] == "0" or lead * 1000 + rest <= longest:
        return True
    useful_apart = max(before[:-1], default=1) < lead and rest <= longest
    return lead < 10 and not useful_apart
