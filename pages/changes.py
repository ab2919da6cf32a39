"""What changed: the rows, lengths, findings and decisions of two deliveries."""

import json

import streamlit as st

from app import changes, comparing, downloads, opening, state, ui, wording
from app.memo import cached
from loaders.diff.run import diff
from loaders.diff.summary import diff_json, rows_sentence

chosen = state.selection(allow_empty=True)
if not comparing.choose():
    st.stop()
try:
    result = comparing.compare(chosen.dataset)
except opening.EXPECTED as error:
    ui.notice("error", "The other delivery could not be compared", wording.of_reading(error))
    st.stop()

ui.headline(rows_sentence(result))
ui.numbers(
    {sort.capitalize(): count for sort, count in result.counts.items()},
    help={"Changed": "The same row, with other text.", "Moved": "The same row, in another split."},
)
for note in result.notes:
    ui.note(note)

if result:
    paired = "id" if result.by_id else "content"
    with ui.card("Rows", f"Paired by {paired}, before any review. A new order is no change."):
        changes.show_rows(result)
    if len(result.splits) > 1:
        with ui.card("By split", "A moved row is removed from one split and added to another."):
            changes.show_splits(result)

with ui.card("Lengths and vocabulary"):
    changes.show_shifts(result)

with ui.card("Findings", "As if neither delivery had a review."):
    changes.show_findings(result)

with ui.card("Decisions"):
    changes.show_decisions(result)

old, new = comparing.reopeners(result)
downloads.offer(
    "All of this as JSON", "changes.json", lambda _: json.dumps(diff_json(cached(diff, old(), new())))
)
