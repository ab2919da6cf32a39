"""What a length cap would cost, and the buttons that set one."""

from __future__ import annotations

from functools import partial

import streamlit as st

from app import controls, opening, options, state, ui
from app.memo import cached
from app.state import Selection
from loaders.analysis import capping, lengths
from loaders.charts.lengths import cap_chart
from loaders.core.spelling import count_of

_WAYS = {"drop": "dropping", "truncate": "truncating"}
_BUTTONS = {"drop": "Drop above", "truncate": "Truncate to", "window": "Cut into windows of"}
#: The ways that are reading options.
_CUTS = ("truncate", "window")
_LONGEST = 2**31


def of_dropping(chosen: Selection, field: str | None) -> None:
    """For data that cannot be cut, such as audio, and for a blend."""
    corpus, given, unit = (
        chosen.served.corpus,
        chosen.batching.max_length,
        lengths.unit_of(chosen.corpus, field),
    )
    names = {"example_share": "examples", "length_share": unit}
    ui.chart(cap_chart(cached(lengths.cap_losses, corpus, field), names, unit, "Share dropped", given))
    cap = given or max(cached(lengths.length_counts, corpus, field).quantile(0.99), 1)
    loss = cached(lengths.cap_losses, corpus, field, (cap,)).to_dict("records")[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.note(
            f"A cap of {cap:,} drops {count_of(loss['examples'], 'example')} "
            f"and {ui.percent(loss['length_share'])} of the {unit}."
        )
        label, change = ("Remove the cap", None) if given else ("Use this cap", cap)
        st.button(label, key="lengths.cap", on_click=state.set_batching, args=("max_length", change))


def of_ways(chosen: Selection) -> None:
    """Dropping beside truncating and, where the kind has them, windows. All start from the whole examples."""
    dataset, by = chosen.dataset, chosen.batching.by
    cut_to = next(filter(None, map(dataset.options.get, _CUTS)), None)
    whole = opening.with_options(dataset.kind, _without_cuts()) if cut_to else dataset
    corpus, now = whole[chosen.split], cut_to or chosen.batching.max_length
    usual = now or max(cached(lengths.length_counts, corpus, by).quantile(0.99), 1)
    cap = state.picked("cap", range(1, _LONGEST), min(usual, _LONGEST))
    ways = _WAYS | ({"window": "windows"} if capping.can_window(dataset) else {})
    left, right = st.columns([3, 2] if "window" in ways else 2, gap="medium")
    with right:
        shares, what = cached(capping.curves, corpus, by)
        ui.chart(cap_chart(shares, _WAYS, "tokens", f"Share of {what} lost", cap))
    with left:
        box = controls.viewing("cap", cap)
        st.number_input("At a length of", 1, _LONGEST, width=220, **box)
        costs = cached(capping.costs, corpus, by, cap)
        table = costs[["what"]].copy()
        for way, label in ways.items():
            table[label.capitalize()] = [
                _amount(*each) for each in zip(costs[way], costs["total"], strict=True)
            ]
        if "window" in ways:
            counts = cached(capping.example_counts, corpus, by, cap)
            table.loc[len(table)] = ["Examples after it", *(f"{counts[way]:,}" for way in ways)]
        ui.table(table, columns={"what": ""})
        # The window may be all that makes documents of a table, and they stay so without it.
        use = partial(_use, box=box["key"], kind=dataset.kind if "window" in dataset.options else None)
        with st.container(horizontal=True, gap="xsmall"):
            for way in ways:
                st.button(f"{_BUTTONS[way]} {cap:,}", f"lengths.{way}", on_click=use, args=(way,))
            if now:
                st.button("Remove the cap", "lengths.remove", on_click=use, args=(None,))


def _amount(count: int, total: int) -> str:
    return f"{count:,} ({ui.percent(count / total)})" if count else "0"


def _without_cuts() -> dict[str, object]:
    return {name: value for name, value in state.settings().options.items() if name not in _CUTS}


def _use(way: str | None, box: str, kind: str | None) -> None:
    # A number that was typed without Enter arrives with the click, after the button was drawn.
    cap = st.session_state[box]
    if kind is not None:
        state.update(kind=kind)
    state.set_batching("max_length", cap if way == "drop" else None)
    options.replace_all(_without_cuts() | ({way: cap} if way in _CUTS else {}))
