"""Overview: how much data there is, what was detected, and what reading found."""

import streamlit as st

from app import state, ui
from app.memo import cached
from loaders.analysis import overview
from loaders.analysis.lengths import deciding_field
from loaders.charts.overview import examples_chart, spread_chart
from loaders.core.spelling import count_of

NOUNS = {"lm": "language-modelling", "kbqa": "knowledge-base question", "table": "tabular"}

chosen = state.selection(allow_empty=True)
dataset = chosen.dataset
sizes = cached(overview.split_sizes, dataset)
volumes = cached(overview.volumes, dataset)
found = cached(overview.finding_groups, dataset)
ledger = overview.ledger(dataset)
examples, rejected = sum(map(len, dataset.values())), int(ledger["rejected"].sum())

reading = f"{count_of(rejected, 'row')} could not be read" if rejected else "no row was rejected"
size = f"{count_of(examples, 'example')} in {count_of(len(dataset), 'split')}"
ui.headline(f"This {NOUNS.get(dataset.kind, dataset.kind)} corpus has {size}, and {reading}.")
ui.numbers(
    {
        "Examples": examples,
        **dict(list(volumes.items())[:3]),
        "Findings so far": len(dataset.findings),
    },
    help={"Findings so far": "What reading the files found. The Findings page runs the full checks."},
)

left, right = st.columns(2)
with left, ui.card("Examples by split", "What each split gives the model in one epoch."):
    ui.chart(examples_chart(sizes))
field = cached(deciding_field, chosen.corpus) or next(iter(chosen.corpus.fields))
with right, ui.card("Lengths by split", f"Median, middle half, and 5% to 95%, for {field}."):
    ui.chart(spread_chart(sizes, field))

with ui.card("Findings so far"):
    if len(found):
        ui.table(found)
    else:
        ui.note("Reading the files found nothing wrong. Duplicates, overlap and outliers take a closer look.")
    state.link("findings", "Run all checks", ":material/arrow_forward:")

with ui.card("What was detected"):
    files = ", ".join(dataset.files[:8]) + f" and {len(dataset.files) - 8:,} more" * (len(dataset.files) > 8)
    vocabularies = overview.vocabularies(chosen.corpus)
    ui.facts(
        {
            "Kind": dataset.kind,
            "Files": files,
            **{f"Vocabulary of {name}": text for name, text in vocabularies.items()},
            **({"Review": str(dataset.review)} if dataset.review else {}),
            **({"Notes": "\n".join(dataset.notes)} if dataset.notes else {}),
        }
    )

with ui.card("Splits"):
    ui.table(sizes.drop(columns=["5%", "25%", "75%", "95%"]))
with ui.card(
    "Where the rows went", "Each line or record read is used, rejected, excluded by the review or dropped."
):
    ui.table(ledger)
