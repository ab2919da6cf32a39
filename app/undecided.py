"""What stands between the data and a recipe or a clean copy: errors of reading that nobody has decided on."""

from __future__ import annotations

from functools import partial

import streamlit as st

from app import actions, deciding, state, ui, wording
from app.memo import cached
from app.view import View
from loaders.blended import BlendedDataset
from loaders.core import Dataset
from loaders.core.spelling import count_of
from loaders.review.rejected import open_errors, undecided_rows

_LISTED = 5


def all_settled(blended: BlendedDataset) -> bool:
    """Whether no source has any. If some have, leads to each, where they can be excluded."""
    errors = {name: found for name, own in blended.sources.items() if (found := open_errors(own))}
    if errors:
        ui.notice("warning", "Decide on the rejected rows first", "A recipe would go without this data.")
    for name, found in errors.items():
        label = ui.literal(f"Decide on {count_of(len(found), 'error')} of {name}")
        st.button(label, f"export.decide.{name}", on_click=state.show_source, args=(name,))
    return not errors


def settled(dataset: Dataset) -> bool:
    """Whether there is none. If there are some, lists them and offers to exclude their rows."""
    if not (errors := cached(open_errors, dataset)):
        return True
    rows = cached(undecided_rows, dataset)
    what = count_of(len(rows), "rejected row") if rows else count_of(len(errors), "error")
    lines = [wording.of_reading(error) for error in (rows or errors)[:_LISTED]]
    if more := len((rows or errors)[_LISTED:]):
        lines.append(f"And {more:,} more.")
    ui.notice("warning", f"Decide on {what} first", "A recipe or a clean copy would go without this data.")
    st.text("\n".join(lines))
    if not deciding.is_on():
        ui.note("The review is switched off. Switch it on in the sidebar to decide, or correct the files.")
        return False
    with st.container(horizontal=True, vertical_alignment="center"):
        if rows:
            exclude = partial(deciding.decide, dataset, "exclude", rows)
            icon = deciding.ICONS["exclude"]
            actions.button(f"Exclude {what}", "rejected", dataset, (), exclude, type="primary", icon=icon)
        group = View(group=f"{(rows or errors)[0].code}/error")
        label = f"Look at {'it' if len(rows or errors) == 1 else 'them'} on Findings"
        state.link("findings", label, ":material/fact_check:", group)
    return False
