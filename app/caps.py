"""What a length cap would cost, and the buttons that set one."""

from __future__ import annotations

import streamlit as st

from app import controls, opening, options, state, ui
from app.memo import cached
from app.state import Selection
from loaders.analysis import capping, lengths
from loaders.charts.lengths import cap_chart
from loaders.core.spelling import count_of

_WAYS = {"drop": "dropping", "truncate": "truncating"}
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


def of_both(chosen: Selection) -> None:
    """Dropping beside truncating, both from the whole examples."""
    dataset, by = chosen.dataset, chosen.batching.by
    now = {"drop": chosen.batching.max_length, "truncate": dataset.options.get("truncate")}
    whole = opening.with_options(dataset.kind, _without_truncation()) if now["truncate"] else dataset
    corpus = whole[chosen.split]
    usual = now["truncate"] or now["drop"] or max(cached(lengths.length_counts, corpus, by).quantile(0.99), 1)
    cap = state.picked("cap", range(1, _LONGEST), min(usual, _LONGEST))
    left, right = st.columns(2, gap="medium")
    with right:
        shares, what = cached(capping.curves, corpus, by)
        ui.chart(cap_chart(shares, _WAYS, "tokens", f"Share of {what} lost", cap))
    with left:
        box = controls.viewing("cap", cap)
        st.number_input("At a length of", 1, _LONGEST, width=220, **box)
        costs = cached(capping.costs, corpus, by, cap)
        cells = {
            label.capitalize(): [_amount(*each) for each in zip(costs[way], costs["total"], strict=True)]
            for way, label in _WAYS.items()
        }
        ui.table(costs[["what"]].assign(**cells), columns={"what": ""})
        with st.container(horizontal=True, gap="xsmall"):
            for way, label in (("drop", f"Drop above {cap:,}"), ("truncate", f"Truncate to {cap:,}")):
                st.button(label, f"lengths.{way}", on_click=_use, args=(way, box["key"]))
            if any(now.values()):
                st.button("Remove the cap", "lengths.remove", on_click=_use, args=(None, box["key"]))


def _amount(count: int, total: int) -> str:
    return f"{count:,} ({ui.percent(count / total)})" if count else "0"


def _without_truncation() -> dict[str, object]:
    return {name: value for name, value in state.settings().options.items() if name != "truncate"}


def _use(way: str | None, box: str) -> None:
    # A number that was typed without Enter arrives with the click, after the button was drawn.
    cap = st.session_state[box]
    state.set_batching("max_length", cap if way == "drop" else None)
    options.replace_all(_without_truncation() | ({"truncate": cap} if way == "truncate" else {}))
