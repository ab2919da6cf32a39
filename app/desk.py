"""The Findings page's first screen: a group's list, the picked finding with its row, and the buttons.

The list and the finding have a fixed height and each button a fixed place, so nothing moves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from html import escape
from itertools import islice

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import actions, audio, controls, deciding, editing, listing, reviewing, state, ui, wording
from app.memo import cached
from app.view import View
from loaders.analysis import findings as tables
from loaders.analysis.choices import Choice, choices
from loaders.analysis.drift import shifted_pairs
from loaders.analysis.near_copies import near_copy
from loaders.analysis.pinyin import grade_split
from loaders.charts import ruby
from loaders.checks.codes import MEANINGS, meaning
from loaders.checks.summary import Group
from loaders.core import Dataset, Finding
from loaders.core.spelling import count_of, visible
from loaders.kinds.registry import kind_of
from loaders.report import rows
from loaders.review.rows import RowIndex

_PAGE_SIZE, _PATTERNS, _SUGGESTED_CHARACTERS = 8, 500, 600

#: The three places for a decision on one finding. A way that it does not offer keeps its place, disabled.
_PLACES = (
    Choice("Apply the suggestion", "correct", possible=False),
    Choice("Exclude this row", "exclude", possible=False),
    Choice("Accept this finding", "accept", possible=False),
)
_KEYS = {"correct": "S", "exclude": "E", "exclude.later": "X", "accept": "A"}


def show(dataset: Dataset, groups: Sequence[Group]) -> None:
    desk, below = st.container(key="bl-desk", gap="xsmall"), st.container()
    with desk:
        with st.container(key="bl-groups", horizontal=True, gap="xsmall"):
            whole = _choose_group(groups, below)
            group = whole and _choose_pattern(whole)
        panes = st.container(key="bl-panes", horizontal=True, gap=None)
        buttons = st.container(key="bl-buttons", horizontal=True, gap="xsmall")
        if group is None:
            _show_settled(panes, buttons, whole or groups[0], whole is not None)
            return
        names = cached(_names, group)
        with panes.container(key="bl-list", gap=None):
            place = _choose_finding(dataset, group, names)
        finding = group.findings[place]
        # The view may leave the group and the finding to their defaults, which a decision would change.
        at = replace(state.view(), group=reviewing.name_of(group), finding=names[place], page=None)
        editable = deciding.is_on() and cached(RowIndex, dataset).can_exclude(finding)
        with panes.container(key="bl-finding", gap="xsmall"):
            _show_finding(dataset, group, finding, at if editable else None)
        with buttons:
            then = replace(at, finding=tables.after_settling(names, place), edit=False)
            _offer_one(dataset, finding, at, then)
            editing.offer(at, editable)
            listing.steps(names, place, "finding", at)
        with st.container(key="bl-extras", horizontal=True, gap="xsmall", vertical_alignment="center"):
            if not deciding.is_on():
                ui.note("The review is switched off in the sidebar, so no decision can be saved.")
            else:
                deciding.note_field()
                _offer_all(dataset, group, at)


def _choose_group(groups: Sequence[Group], below: DeltaGenerator) -> Group | None:
    """None once the chosen group is settled: the page does not move to another by itself.

    A link that names no group is told so `below` the desk, where the notice moves no button.
    """
    by_name = {reviewing.name_of(group): group for group in groups}
    labels = {name: _label(group) for name, group in by_name.items()}
    code, _, severity = (wanted := state.view().group or "").partition("/")
    if wanted not in labels and code in MEANINGS and severity in ("error", "warning"):
        labels[wanted] = f"{meaning(code).title} · no open {severity}s"
    # A link may give the code alone. Errors are listed before warnings.
    of_code = [name for name, group in by_name.items() if group.code == wanted]
    with below:
        chosen = of_code[0] if of_code else state.picked("group", labels, next(iter(labels)))
    st.selectbox("Group", label_visibility="collapsed", **controls.labelled("group", chosen, labels))
    return by_name.get(chosen)


def _choose_pattern(group: Group) -> Group | None:
    """The part of the group that has the chosen pattern, or None once that is settled."""
    patterns, pattern = cached(_patterns, group), state.view().pattern
    if pattern or len(patterns) > 1:
        listed = [*islice(patterns, _PATTERNS), *filter(None, [pattern])]
        labels = {name: f"{name} · {patterns.get(name, 0):,}" for name in listed}
        picking = controls.labelled("pattern", pattern, labels, group=reviewing.name_of(group))
        blank = f"All {count_of(len(patterns), 'pattern')}"
        st.selectbox("Pattern", index=None, placeholder=blank, label_visibility="collapsed", **picking)
    if not pattern:
        return group
    return cached(_narrowed, group, pattern) if pattern in patterns else None


def _choose_finding(dataset: Dataset, group: Group, names: list[str]) -> int:
    """Where the picked finding has been settled, by whomever, the next one takes its place."""

    def table(shown: slice) -> pd.DataFrame:
        return tables.finding_table(
            dataset, group.findings[shown], cached(RowIndex, dataset), wording.of_reading
        )

    last = state.view().finding
    following = tables.next_after(last, names, dataset.files) if last else None
    place = listing.browse(names, table, "finding", size=_PAGE_SIZE, default=following, beside=["row"])
    return place or 0


def _show_finding(dataset: Dataset, group: Group, finding: Finding, editable_at: View | None) -> None:
    matcher = cached(RowIndex, dataset)
    st.html(f"<style>{rows.STYLE}{ruby.STYLE}</style>")
    place, message = visible(finding.place) or "All files", wording.of_reading(finding.message)
    if finding.overlap:
        message = "This row shares the marked passage with one that is there for evaluation."
    st.html(f'<p class="bl-what"><small>{escape(place)}</small>{escape(message)}</p>')
    if editable_at is not None:
        editing.show(dataset, finding, editable_at)
    if kind_of(dataset).is_aligned and (found := matcher.row(matcher.place(finding))):
        faults = cached(grade_split, dataset, found[0]).faults_of(found[1])
        own = [fault for fault in faults if fault.position == finding.position]
        st.html(ruby.row_html(dataset.rows[found[0]], found[1], own or faults))
    if finding.suggested is not None:
        ui.facts({"Suggested": visible(finding.suggested[:_SUGGESTED_CHARACTERS].replace("\t", " ⇥ "))})
    if pairs := shifted_pairs(dataset, matcher, finding):
        st.html(rows.shifted_html(pairs))
    elif finding.overlap:
        st.html(rows.overlap_html("This row", finding.overlap))
    elif texts := near_copy(dataset, matcher, finding):
        st.html(rows.marked_html(texts))
        ui.note("Marked: where they differ.")
    elif around := (
        tables.with_twins(dataset, matcher, finding) or cached(tables.context, dataset, matcher, finding)
    ):
        st.html(rows.context_html(around, finding.line, finding.severity))
    audio.of_finding(dataset, finding)
    ui.note(f"In training: {wording.of_batching(group.effect)}")


def _show_settled(panes: DeltaGenerator, buttons: DeltaGenerator, following: Group, of_pattern: bool) -> None:
    with panes.container(key="bl-settled", horizontal_alignment="center", vertical_alignment="center"):
        st.html(
            f'<p class="bl-headline">Nothing is open in this {"pattern" if of_pattern else "group"}.</p>'
            f'<p class="bl-note">Next goes on to {escape(_label(following))}.</p>'
        )
    with buttons:
        for label, action, _, _ in _PLACES:
            st.button(label, icon=deciding.ICONS[action], disabled=True, width="stretch")
        editing.offer(state.view(), possible=False)
        listing.step_button("Previous", None)
        listing.step_button("Next", partial(state.look, group=reviewing.name_of(following)))


def _offer_one(dataset: Dataset, finding: Finding, at: View, then: View) -> None:
    ways = choices(dataset, cached(RowIndex, dataset), [finding])
    if not deciding.is_on():
        ways = []
    # A leak has no suggestion, so its second way to exclude takes that place.
    placed = {"correct" if way.leaks == "later" else way.action: way for way in ways}
    for blank in _PLACES:
        way = placed.get(blank.action, blank)
        actions.button(
            way.label,
            f"findings.one.{_name(way)}",
            dataset,
            (at.group, at.pattern, at.finding),
            partial(deciding.decide, dataset, way.action, [finding], leaks=way.leaks),
            at=at,
            then=then,
            icon=deciding.ICONS[way.action],
            type="primary" if way.possible and way == ways[0] and not at.edit else "secondary",
            disabled=not way.possible,
            shortcut=None if at.edit else _KEYS[_name(way)],
            width="stretch",
        )


def _offer_all(dataset: Dataset, group: Group, at: View) -> None:
    if len(group.findings) == 1:
        return
    which = f"“{group.title}” with the pattern “{at.pattern}”" if at.pattern else f"“{group.title}”"
    for way in cached(_ways, dataset, group):
        actions.button(
            way.label,
            f"findings.all.{_name(way)}",
            dataset,
            (at.group, at.pattern),
            partial(deciding.decide, dataset, way.action, group.findings, leaks=way.leaks),
            at=at,
            ask=f"This is for every finding of {which}, seen or not. Undo takes it back.",
            disabled=not way.possible,
        )


def _name(way: Choice) -> str:
    return f"{way.action}.later" if way.leaks == "later" else way.action


def _label(group: Group) -> str:
    return f"{group.title} · {count_of(len(group.findings), group.severity)}"


def _names(group: Group) -> list[str]:
    return tables.names_of((finding.file or "", finding.line or 0) for finding in group.findings)


def _patterns(group: Group) -> dict[str, int]:
    return tables.patterns_of(group.findings)


def _narrowed(group: Group, pattern: str) -> Group:
    return replace(group, findings=tuple(finding for finding in group.findings if finding.pattern == pattern))


def _ways(dataset: Dataset, group: Group) -> list[Choice]:
    return choices(dataset, cached(RowIndex, dataset), group.findings)
