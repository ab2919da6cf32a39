"""A review's rules: making one from a search or a threshold, and the list of those that hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import streamlit as st

from app import actions, controls, deciding, state, ui
from app.memo import cached
from app.state import Selection
from loaders.analysis.meta import Filter
from loaders.analysis.rules import rules_at_work, suggested_rule, try_rule
from loaders.checks.codes import MEANINGS
from loaders.checks.result import CheckResult
from loaders.core import Dataset
from loaders.core.decisions import Rule, RuleAction
from loaders.core.spelling import count_of, visible
from loaders.review import editing
from loaders.review.rules import columns_of, fault_of

_TESTS = {"matches": "matches the pattern", "below": "is below", "above": "is above"}
_ACTIONS = {"warn": "Warn", "error": "Fail the check", "exclude": "Exclude the row"}


def offer(chosen: Selection) -> None:
    """A fold with the rule that the search or the filter suggests, and the rows that it would take."""
    dataset = chosen.dataset
    if not deciding.is_on() or not columns_of(dataset):
        return
    with controls.fold("Make a rule for this and every later delivery", "rule"):
        if "rule" not in state.view().tabs:
            return
        rule = _form(chosen)
        if rule is None:
            return
        with ui.progress() as progress:
            trial = cached(try_rule, dataset, rule, progress=progress)
        with st.container(horizontal=True, vertical_alignment="center"):
            actions.button(
                "Save the rule",
                "rules.add",
                dataset,
                rule,
                partial(
                    _change,
                    dataset,
                    [],
                    [rule],
                    f"Added the rule {rule.code}, which takes {count_of(trial.taken, 'row')}",
                ),
                then=state.view().changed(search=state.view().search, tabs=()),
                icon=":material/rule:",
                type="primary",
            )
            ui.headed(trial.sentence, "")
        if trial.taken:
            ui.table(trial.rows)


def show(result: CheckResult) -> None:
    dataset = result.dataset
    for at, (rule, effect, asked) in enumerate(rules_at_work(result)):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            remove = partial(_change, dataset, [rule], [], f"Removed the rule {rule.code}")
            actions.button("Remove", f"rules.remove.{at}", dataset, rule, remove, icon=":material/delete:")
            ui.headed(effect, asked)


def _form(chosen: Selection) -> Rule | None:
    """None, with the reason on the page, while it is no usable rule."""
    dataset, view, names = chosen.dataset, state.view(), list(columns_of(chosen.dataset))
    start = cached(suggested_rule, dataset, chosen.corpus, view.search.strip(), view.column, view.value)
    own_test = next(test for test in _TESTS if getattr(start, test) is not None)
    column, test = (
        state.picked("rule_column", names, start.column),
        state.picked("rule_test", _TESTS, own_test),
    )
    action = state.picked("rule_action", _ACTIONS, start.action)
    value = str(getattr(start, own_test)) if view.rule_value is None else view.rule_value
    code = start.code if view.rule_code is None else view.rule_code.strip()
    places = st.columns([1.2, 1.4, 2, 1.3, 1.3])
    places[0].selectbox(
        "If the column", names, format_func=visible, **controls.viewing("rule_column", column)
    )
    places[1].selectbox(
        "Test", list(_TESTS), format_func=_TESTS.__getitem__, **controls.viewing("rule_test", test)
    )
    label = "Regular expression" if test == "matches" else "Number"
    places[2].text_input(label, **controls.viewing("rule_value", value))
    places[3].selectbox(
        "Then", list(_ACTIONS), format_func=_ACTIONS.__getitem__, **controls.viewing("rule_action", action)
    )
    places[4].text_input("Name of the rule", **controls.viewing("rule_code", code))

    rule = Rule(code, str(column), cast("RuleAction", action))
    number = Filter.parse(value).number
    if not value or (test != "matches" and math.isnan(number)):
        ui.note(f"Type a {label.lower()} to see which rows the rule takes.")
        return None
    limit = int(number) if number.is_integer() else number
    rule = rule._replace(matches=value) if test == "matches" else rule._replace(**{str(test): limit})  # type: ignore[arg-type]
    if code in MEANINGS or any(each.code == code for each in dataset.rules):
        ui.note(f"There is a check named {code} already. Give the rule another name.")
        return None
    if fault := fault_of(rule):
        ui.note(f"In this rule, {fault}.")
        return None
    return rule


def _change(dataset: Dataset, going: Sequence[Rule], coming: Sequence[Rule], sentence: str) -> actions.Done:
    within = state.within()
    editing.change_rules(dataset, going, coming, within)
    return actions.Done(sentence, True, lambda today: editing.change_rules(today, coming, going, within))
