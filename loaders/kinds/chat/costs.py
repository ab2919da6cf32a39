"""What an operation of a template will cost, where that can be far more than the size of what it is given.

Each estimate takes the arguments of its filter, test or method, with the value or `self` first.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sized, ValuesView
from math import prod
from typing import Any

from loaders.kinds.chat.budget import ITEM, STEP, Budget, OverBudget

#: Arithmetic on longer numbers is slow in itself.
MAX_NUMBER_BITS = 4096

_WIDTHS = r"[-+ #0]*([0-9]*)(?:\.([0-9]*))?"


def refuse_long_number(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise OverBudget("computes too large a number")


def of_operator(budget: Budget, operator: str, left: Any, right: Any) -> int:
    """For `*`, `**` and `%`."""
    if isinstance(left, int) and isinstance(right, int):
        if operator == "*":
            refuse_long_number(left.bit_length() + right.bit_length())
        elif operator == "**" and abs(left) > 1:
            refuse_long_number(left.bit_length() * right)
        return 0
    if operator == "%":
        return _percent(budget, left, right)
    if isinstance(left, int):
        left, right = right, left
    if operator == "*" and isinstance(left, Sized) and isinstance(right, int):
        return len(left) * max(0, right) * (1 if isinstance(left, str | bytes) else ITEM)
    return 0


def of_format_spec(spec: str) -> int:
    """For one field of `str.format`."""
    return sum(map(_number, re.findall(r"\d+", spec)))


def _number(digits: str) -> int:
    return int(digits.lstrip("0")[:18] or 0)


def _percent(budget: Budget, form: Any, /, *values: Any, **named: Any) -> int:
    if not isinstance(form, str | bytes):
        return 0
    text = form if isinstance(form, str) else form.decode("latin-1")
    # A width follows the % or the bracket that closes a key.
    found = re.findall(("[%)]" if "%(" in text else "%") + _WIDTHS, text)
    cost = sum(_number(width) + _number(precision) for width, precision in found)
    if "*" in text:
        cost += sum(_widths(budget, *each) if isinstance(each, tuple) else 0 for each in (values, *values))
    return cost + text.count("%") * (STEP + budget.weigh((values, named)))


def _widths(budget: Budget, /, *values: Any, **named: Any) -> int:
    return sum(abs(each) for each in (*values, *named.values()) if isinstance(each, int))


def _pieces(budget: Budget, value: Any, /, *counts: Any, **named: Any) -> int:
    return STEP * _widths(budget, *counts, **named)


def _digits(budget: Budget, value: Any, /, *precision: Any, **named: Any) -> int:
    refuse_long_number(_widths(budget, *precision, **named))
    return 0


def _product(budget: Budget, /, *values: Any, **named: Any) -> int:
    """A rough bound, for what templates seldom use."""
    every = (*values, *named.values())
    return prod(max(1, abs(each) if isinstance(each, int) else budget.weigh(each)) for each in every)


def _rescanning(budget: Budget, text: Any, /, *details: Any, **named: Any) -> int:
    """These may go over the rest of the text again at each character."""
    return _product(budget, text, *details, **named) + len(str(text)) ** 2 // STEP


def _search(budget: Budget, text: Any, /, *details: Any, **named: Any) -> int:
    """Each place in the text may be compared with all that is looked for."""
    if not details and not named:
        return 0
    return budget.weigh(text) * sum(map(budget.weigh, (*details, *named.values()))) // STEP


def _replace(budget: Budget, text: Any, /, old: Any, new: Any, count: Any = None) -> int:
    if not isinstance(text, bytes):
        text, old, new = str(text), str(old), str(new)
    return int(text.count(old)) * len(new)


def _join(budget: Budget, items: Any, /, d: Any = "", attribute: Any = None) -> int:
    return len(items) * (ITEM + len(str(d))) if isinstance(items, Sized) else 0


def _join_method(budget: Budget, between: Any, items: Any, /) -> int:
    return _join(budget, items, between)


def _indent(budget: Budget, text: Any, /, width: Any = 4, *flags: Any, **named: Any) -> int:
    return (1 + len(str(text).splitlines())) * _product(budget, width)


def _json(
    budget: Budget, value: Any, /, ensure_ascii: Any = False, indent: Any = None, **details: Any
) -> int:
    """Each item gets a separator, and an indent for each level that it lies deep."""
    if not indent and not details:
        return 0
    width, between = _product(budget, indent or 0), budget.weigh(details.get("separators"))
    cost, depth, level = width, 0, [value]
    while level:
        cost += 2 * len(level) * (depth * width + between)
        inner = (each.values() if isinstance(each, Mapping) else each for each in level)
        level = [item for each in inner if isinstance(each, list | tuple | ValuesView) for item in each]
        depth += 1
    return cost


def _sum(budget: Budget, items: Any, /, attribute: Any = None, start: Any = 0) -> int:
    """Lists are added up by copying them again and again."""
    if isinstance(start, Sized) and isinstance(items, Sized):
        return len(items) * budget.weigh((items, start))
    return 0


def _each_item(budget: Budget, items: Any, /, *details: Any, **named: Any) -> int:
    """These loop in Python, or make a list, also over the characters of a text."""
    return len(items) * (ITEM + budget.weigh((details, named))) if isinstance(items, Sized) else 0


Estimate = Callable[..., int]

#: Filters and tests.
OF_FILTERS: dict[str, Estimate] = {
    "center": _widths,
    "indent": _indent,
    "replace": _replace,
    "join": _join,
    "tojson": _json,
    "round": _digits,
    "trim": _search,
    "sum": _sum,
    **dict.fromkeys(("batch", "slice"), _pieces),
    **dict.fromkeys(("format", "odd", "even", "divisibleby"), _percent),
    **dict.fromkeys(("wordwrap", "urlize", "striptags"), _rescanning),
    **dict.fromkeys(("list", "sort", "unique", "min", "max", "groupby", "map"), _each_item),
    **dict.fromkeys(("select", "reject", "selectattr", "rejectattr"), _each_item),
}
OF_METHODS: dict[str, Estimate] = {
    "replace": _replace,
    "join": _join_method,
    **dict.fromkeys(("center", "ljust", "rjust", "zfill", "to_bytes"), _widths),
    **dict.fromkeys(("expandtabs", "translate"), _product),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rindex", "rsplit", "rpartition"), _search),
    **dict.fromkeys(("encode", "decode"), _rescanning),
}
