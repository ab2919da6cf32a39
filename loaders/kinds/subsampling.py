"""How many frames a model's front end leaves of T, by a formula such as `((T - 1) // 2 - 1) // 2`.

The formula may come from a URL or a recipe, so it is never run as Python: only arithmetic is understood.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from loaders.core.arrays import IntArray
from loaders.core.phrases import option
from loaders.core.spelling import quote

_LONGEST, _MOST_FRAMES, _TRIAL_FRAMES = 200, 2**62, 1000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.FloorDiv: operator.floordiv,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"ceil": math.ceil, "floor": math.floor, "min": min, "max": max}


def check_subsampling(rule: str) -> None:
    """A ValueError unless the rule is a formula of T."""
    try:
        tree = _parsed(rule)
        _value(tree, _TRIAL_FRAMES)
        if not any(isinstance(node, ast.Name) and node.id in ("T", "t") for node in ast.walk(tree)):
            raise ValueError
    except (ValueError, SyntaxError, TypeError, ZeroDivisionError):
        raise ValueError(
            option("subsampling")
            + " must be a formula of the frame count T, such as ((T - 1) // 2 - 1) // 2, made of whole "
            f"numbers, + - * / //, ceil, floor, min and max; not {quote(rule)}."
        ) from None


def subsampled(frames: IntArray, rule: str) -> IntArray:
    """Rounded down, and never below 0. Where the rule divides by zero, it leaves nothing."""
    tree = _parsed(rule)

    def left(count: int) -> int:
        try:
            return min(max(math.floor(_value(tree, count)), 0), _MOST_FRAMES)
        except ZeroDivisionError:
            return 0

    counts, groups = np.unique(frames, return_inverse=True)
    return np.array([left(count) for count in counts.tolist()], np.int64)[groups]


def _parsed(rule: str) -> ast.expr:
    if len(rule) > _LONGEST:
        raise ValueError
    return ast.parse(rule.strip(), mode="eval").body


def _value(node: ast.expr, frames: int) -> Any:
    match node:
        case ast.Name(id="T" | "t"):
            return frames
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, frames)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, frames), _value(right, frames))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(each, frames) for each in arguments))
    raise ValueError
