"""The parts of the page "What changed"."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Sized
from functools import partial
from html import escape

import streamlit as st

from app import actions, comparing, controls, listing, sources, state, ui, wording
from app.memo import cached
from loaders.analysis.changes import length_shares, shifts_table, splits_table
from loaders.analysis.findings import today
from loaders.charts.changes import lengths_chart
from loaders.checks.codes import meaning
from loaders.core import Dataset
from loaders.core.spelling import count_of, shorten, visible
from loaders.diff.decisions import Outcome, save_carried, unsaved_benchmarks, unsaved_rules
from loaders.diff.marking import Pieces, compared
from loaders.diff.result import SORTS, Change, Changes, Diff, Row
from loaders.diff.shifts import Profile
from loaders.diff.summary import decisions_sentence, findings_sentence
from loaders.review import editing, receipts

_ROWS, _LINES = 10, 8  # on a page
_TEXT_CHARACTERS = 240


def show_rows(result: Diff) -> None:
    lists: dict[str, Changes] = {"all": result.rows, **{sort: result.rows.only(sort) for sort in SORTS}}
    rows = lists[_switch("Rows to show", lists, "show")]
    body = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = listing.turn(len(rows), _ROWS)
    old, new = (escape(visible(name)) for name in comparing.names())
    head = (
        f'<div class="bl-change bl-sides"><span></span><p><b>Old</b> {old}</p><p><b>New</b> {new}</p></div>'
    )
    body.html(head + "".join(map(_change_html, rows[shown])))


def show_splits(result: Diff) -> None:
    ui.table(splits_table(result))


def show_shifts(result: Diff) -> None:
    shifts = {f"{shift.split}: {shift.field}": shift for shift in result.shifts}
    if not any(shift.old != shift.new for shift in result.shifts):
        ui.note("No field's lengths or tokens have shifted.")
        return
    ui.table(shifts_table(result.shifts), height=300)
    first = next(name for name, shift in shifts.items() if shift.old != shift.new)
    name = state.picked("field", shifts, first)
    if len(shifts) > 1:
        st.selectbox("Field", list(shifts), width=320, **controls.viewing("field", name))
    shift, (left, right) = shifts[name], st.columns([3, 2])
    with left:
        ui.chart(lengths_chart(cached(length_shares, result, shift), shift.unit))
    with right:
        _tokens("Tokens that are new", shift.new, "bl-come")
        _tokens("Tokens that are gone", shift.old, "bl-gone")


def show_findings(result: Diff) -> None:
    with ui.progress("Checking both deliveries") as progress:
        found = result.check(progress)
    ui.headed("", findings_sentence(result))
    lists = {"new": found.new, "fixed": found.fixed, "gone with their rows": found.removed}
    if any(lists.values()):
        name = _switch("Findings to show", lists, "group")
        body, findings = st.container(), lists[name]
        with st.container(horizontal=True, vertical_alignment="center"):
            shown = listing.turn(len(findings), _LINES, "findings_page")
        lines = [(meaning(f.code).title, f.place, wording.of_reading(f.message)) for f in findings[shown]]
        body.html(_table(("Finding", f"Place in the {'new' if name == 'new' else 'old'}", "Message"), lines))


def show_decisions(result: Diff) -> None:
    made = result.decisions
    ui.headed("", decisions_sentence(result))
    lists = {"carry over": made.carried, "built in": made.built_in, "no longer apply": made.lapsed}
    if any(lists.values()):
        _list_outcomes(lists[_switch("Decisions to show", lists, "fate")])
    counts = {
        "decision": len(made.unsaved) + len(made.unplaced),
        "rule": len(unsaved_rules(result.old, result.new)),
        "benchmark": len(unsaved_benchmarks(result.old, result.new)),
    }
    if unsaved := [count_of(count, noun) for noun, count in counts.items() if count]:
        label = f"Save {' and '.join(unsaved)} in the new delivery's review"
        carry = partial(_carry, result, comparing.reopeners(result)[1])
        actions.button(
            label, "changes.carry", result.new, result.old, carry, type="primary", icon=":material/move_down:"
        )


def _list_outcomes(outcomes: Sequence[Outcome]) -> None:
    body = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = listing.turn(len(outcomes), _LINES, "decisions_page")
    lines = [
        (
            o.decision.action.capitalize(),
            o.place + (" → {}:{}".format(*o.new) if o.new else ""),
            o.decision.text + f" (Note: {o.decision.note})" * bool(o.decision.note),
            o.reason,
        )
        for o in outcomes[shown]
    ]
    body.html(_table(("Decision", "Place", "Row", "Why"), lines))


def _carry(result: Diff, reopen_new: Callable[[], Dataset]) -> actions.Done:
    made, within = result.decisions, sources.boundary(comparing.names()[1])
    receipts.require_as_seen(result.old, {today((each.decision, each.old)) for each in made.unsaved})
    places = {each.new for each in made.unsaved if each.new}
    places |= {today((each.decision, None)) for each in made.unsaved if not each.new}
    places |= {today((d, None)) for d in made.unplaced}
    rules, benchmarks = unsaved_rules(result.old, result.new), unsaved_benchmarks(result.old, result.new)
    save = partial(save_carried, result.old, result.new, made, within)
    receipt = receipts.change_as_seen(result.new, places, save, within)
    sentence = f"Carried {count_of(receipt.count, 'decision')} over"

    def take_back(_: Dataset) -> None:
        receipts.take_back(reopen_new(), receipt, within)
        editing.change_rules(reopen_new(), rules, [], within)
        editing.change_benchmarks(reopen_new(), benchmarks, [], within)

    return actions.Done(sentence, bool(receipt or rules or benchmarks), take_back)


def _switch(label: str, lists: Mapping[str, Sized], name: str) -> str:
    """Buttons for those of the lists that are not empty, each with its count."""
    names = [each for each in lists if len(lists[each])]
    value = str(state.picked(name, names, names[0]))
    labels = {each: f"{each.capitalize()} · {len(lists[each]):,}" for each in names}
    st.segmented_control(
        label, required=True, label_visibility="collapsed", **controls.labelled(name, value, labels)
    )
    return value


def _change_html(change: Change) -> str:
    columns = list(compared(change))
    old = _side(change.old, [(name, pieces) for name, pieces, _ in columns], "del")
    new = _side(change.new, [(name, pieces) for name, _, pieces in columns], "ins")
    detail = ""
    if change.sort == "moved" and change.old and change.new:
        detail = f"<small>{escape(visible(change.old.split))} → {escape(visible(change.new.split))}</small>"
    title = f"<span><b>{change.sort.capitalize()}</b>{detail}</span>"
    return f'<div class="bl-change bl-{change.sort}">{title}{old}{new}</div>'


def _side(row: Row | None, columns: Sequence[tuple[str, Pieces | None]], tag: str) -> str:
    if row is None:
        return "<div></div>"
    about = [f"{row.file}:{row.line}", *[f"id {row.id}"] * bool(row.id), *["rejected"] * row.rejected]
    cells = "".join(
        f"<dt>{escape(visible(name))}</dt><dd dir=auto>{_marked(pieces or [], tag)}</dd>"
        for name, pieces in columns
    )
    place = escape(shorten(" · ".join(about), 160))
    return f'<div class="bl-{tag}"><small>{place}</small><dl>{cells}</dl></div>'


def _marked(pieces: Pieces, tag: str) -> str:
    """A line break or a TAB stays one, unless it is what differs."""
    return "".join(
        f"<{tag}>{escape(visible(text) if text.isspace() else _legible(text))}</{tag}>"
        if differs
        else escape(_legible(text))
        for text, differs in pieces
    )


def _legible(text: str) -> str:
    return visible(text).replace("⟨U+000A⟩", "\n").replace("⟨U+0009⟩", " ⇥ ")


def _tokens(title: str, profile: Profile, style: str) -> None:
    if profile.own_types is not None:
        more = ", the commonest first" * (profile.own_types > len(profile.own_tokens))
        ui.headed(f"{title}:", f"{profile.own_types:,}{more}")
        tags = (
            f'<span class="bl-tag {style}">{escape(shorten(token, 30))}'
            + f" <small>×{count:,}</small>" * (count > 1)
            + "</span>"
            for token, count in profile.own_tokens
        )
        st.html(f'<div class="bl-tags">{"".join(tags)}</div>')


def _table(titles: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    head = "".join(f"<th>{title}</th>" for title in titles)
    rows = ("".join(f"<td>{escape(shorten(cell, _TEXT_CHARACTERS))}</td>" for cell in line) for line in lines)
    return f'<table class="bl-fates"><tr>{head}</tr>{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'
