"""Jinja's sandbox, with a meter.

A value is paid for by its size wherever it is used, before the work is done. So is each turn of a loop and
each call. Outside a rendering there is no budget and all of that fails, which also keeps Jinja from
computing constants while it compiles.
"""

from __future__ import annotations

from collections.abc import Callable, MutableMapping, Sequence
from contextvars import ContextVar
from functools import wraps
from types import GeneratorType
from typing import Any, ClassVar

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter
from jinja2.visitor import NodeTransformer

from loaders.kinds.chat import costs
from loaders.kinds.chat.budget import ITEM, STEP, Budget

#: The budget of the rendering that is under way.
BUDGET: ContextVar[Budget] = ContextVar("budget")

#: These take no longer for a larger value.
_FREE_FILTERS = {"length", "count", "first", "last", "default", "d", "items"}
_FREE_TESTS = {"defined", "undefined", "none", "boolean", "false", "true", "integer", "float", "number"}
_FREE_TESTS |= {"string", "mapping", "sequence", "iterable", "callable", "sameas"}
#: What a node of a loop's or a macro's body counts for. Most are in branches that are not taken.
_NODE = 4


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    _verdicts: ClassVar[dict[tuple[type, str], bool]] = {}

    def metered(self, source: str) -> jinja2.Template:
        """The template, to be rendered while `BUDGET` is set. Call this once, after adding filters."""
        del self.globals["lipsum"]
        for name, each in self.filters.items():
            if name not in _FREE_FILTERS:
                self.filters[name] = _paid(each, costs.OF_FILTERS.get(name))
        for name, test in self.tests.items():
            if name not in _FREE_TESTS:
                self.tests[name] = _paid(test, costs.OF_FILTERS.get(name))
        self.filters |= {"_used": _used, "_copied": _copied, "_step": _step}
        tree = _Meter().visit(self.parse(source))
        return self.from_string(tree.set_environment(self))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        budget = BUDGET.get()
        budget.spend(costs.of_operator(budget, operator, left, right))
        return self.binop_table[operator](left, right)

    def call(self, context: Context, function: Any, /, *given: Any, **named: Any) -> Any:
        budget = BUDGET.get()
        budget.spend(STEP + ITEM * (len(given) + len(named)))
        # A macro's body pays for what it uses.
        if not isinstance(function, Macro | LoopContext):
            given = tuple(_argument(budget, each) for each in given)
            own = {k: v for k, v in named.items() if k not in ("_loop_vars", "_block_vars")}
            if own:
                budget.weigh(own)
            self._pay_for_method(budget, function, given, own)
        return _checked(super().call(context, function, *given, **named))

    def _pay_for_method(self, budget: Budget, function: Any, given: Sequence[Any], named: Any) -> None:
        # Jinja wraps `str.format`.
        owner = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        if owner is None or isinstance(owner, LoopContext):
            return
        name = function.__name__
        if isinstance(owner, dict):
            budget.spend(ITEM * len(owner) if name == "copy" else 0)
            return
        budget.weigh(owner)
        if name == "format":
            _Trial(self).vformat(owner, given, named)
        elif name == "format_map" and given:
            _Trial(self).vformat(owner, (), given[0])
        elif name in costs.OF_METHODS:
            budget.spend(costs.OF_METHODS[name](budget, owner, *given, **named))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's verdict depends only on the type and the name, and each chat would pay for it again."""
        if (key := (type(obj), attr)) not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Each rendering copies them, which is slow for Jinja's ChainMap."""
        return {**self.globals, **(d or {})}


class _Trial(SandboxedFormatter):
    """Pays for each field of `str.format` before it is written."""

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return super().convert_field(_step(_used(value), STEP), conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        BUDGET.get().spend(costs.of_format_spec(format_spec))
        return super().format_field(value, format_spec)


def _paid(function: Any, estimate: costs.Estimate | None) -> Callable[..., Any]:
    """A filter or a test that pays first."""
    # Jinja gives some their context, before the value.
    start = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def paid(*given: Any, **named: Any) -> Any:
        budget = BUDGET.get()
        budget.spend(STEP)
        values = [_argument(budget, each) for each in given[start:]]
        if named:
            budget.weigh(named)
        if estimate:
            budget.spend(estimate(budget, *values, **named))
        return _checked(function(*given[:start], *values, **named))

    return paid


def _argument(budget: Budget, value: Any) -> Any:
    """The value, paid for. What a generator will give is known only once it has."""
    if type(value) is str:
        budget.spend(len(value))
        return value
    if isinstance(value, GeneratorType):
        value = list(value)
    budget.weigh(value)
    return value


def _checked(result: Any) -> Any:
    if type(result) is int:
        costs.refuse_long_number(result.bit_length())
    return result


def _used(value: Any) -> Any:
    # This runs many times for each turn, so `spend` is written out.
    budget = BUDGET.get()
    if type(value) is not str:
        budget.weigh(value)
        return value
    budget.work -= len(value)
    if budget.work < 0:
        budget.overdrawn()
    return value


def _copied(value: Any) -> Any:
    """For a slice, or a part of a sum. A list's items are not copied with it."""
    return _step(value, ITEM * len(value)) if type(value) is list else _used(value)


def _step(value: Any, work: int) -> Any:
    # A template can call this too, and must get nothing back by it.
    BUDGET.get().spend(abs(int(work)))
    return value


class _Meter(NodeTransformer):
    """Adds the payments to a template's tree. Filters, tests, calls, `*`, `**` and `%` pay for themselves."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        repeats = isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block)
        work = nodes.Const(_fixed_work(node) if repeats else 0)
        node = super().generic_visit(node)
        match node:
            case nodes.For() | nodes.Macro() | nodes.CallBlock() | nodes.Block():
                node.body.insert(0, nodes.ExprStmt(_through("_step", nodes.Const(None), work)))
                if isinstance(node, nodes.For) and node.test:
                    node.test = _through("_step", node.test, work)
            case nodes.Output() | nodes.Concat():
                node.nodes = list(map(_paying, node.nodes))
            case nodes.Add() | nodes.Sub():
                payment = "_used" if _is_text(node) else "_copied"
                node.left, node.right = _paying(node.left, payment), _paying(node.right, payment)
            case nodes.Compare() if not _is_quick(node):
                node.expr = _paying(node.expr)
                for operand in node.ops:
                    operand.expr = _paying(operand.expr)
            case nodes.Pair():
                node.key = _paying(node.key)
            case nodes.Getitem(arg=nodes.Slice()):
                return _through("_copied", node)
            case nodes.Getitem():
                node.arg = _paying(node.arg)
        return node


def _fixed_work(node: nodes.Node) -> int:
    """What one run of a body costs at most, whatever its values."""
    work = STEP
    for each in node.find_all(nodes.Node):
        text = each.data if isinstance(each, nodes.TemplateData) else getattr(each, "value", None)
        work += _NODE + (len(text) if isinstance(text, str) else 0)
    return work


def _is_quick(comparison: nodes.Compare) -> bool:
    """Whether it takes no longer than its constant is long, as `role == "user"`."""
    first, *more = comparison.ops
    return not more and isinstance(first.expr, nodes.Const) and first.op not in ("in", "notin")


def _is_text(value: nodes.Expr) -> bool:
    """Whether it is a literal text, or made by joining texts."""
    if isinstance(value, nodes.Add):
        return _is_text(value.left) or _is_text(value.right)
    if isinstance(value, nodes.Const):
        return isinstance(value.value, str)
    return isinstance(value, nodes.TemplateData | nodes.Concat)


def _paying(value: nodes.Expr, payment: str = "_used") -> nodes.Expr:
    """Constants are part of the fixed work, and a joined text has paid for its parts."""
    return value if isinstance(value, nodes.Const) or _is_text(value) else _through(payment, value)


def _through(name: str, value: nodes.Node, *details: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(details), [], None, None, lineno=value.lineno or 1)
