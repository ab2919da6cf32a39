"""Overview: the review in one screen, and below it what was read."""

import streamlit as st

from app import audio, blends, glances, reviewing, state, ui, wording
from app.memo import cached
from loaders.analysis import labels, overview
from loaders.analysis.lengths import deciding_field
from loaders.analysis.roles import role_lists
from loaders.blended import BlendedDataset
from loaders.charts.labels import labels_chart
from loaders.charts.overview import examples_chart, spread_chart
from loaders.kinds.registry import kind_of

chosen = state.selection(allow_empty=True)
dataset, is_aligned = chosen.dataset, kind_of(chosen.dataset).is_aligned
blended, served = dataset if isinstance(dataset, BlendedDataset) else None, chosen.served_splits

# All is laid out first, and then filled in from the quickest part to the slowest.
alert, verdict = st.container(), st.container(key="bl-verdict")
with st.container(border=True, gap=None, key="bl-glances"):
    findings = glances.Line("Findings", "findings", picture=False)
    if blended:
        glances.of_blend(glances.Line("Blend", "blend"), chosen)
    lengths = glances.Line("Lengths", "lengths")
    coverage = glances.Line("Coverage", "vocabulary")
    if not blended:
        alignment = glances.Line("Alignment", "pinyin" if is_aligned else "findings")
    padding = glances.Line("Padding", "padding")
state.link("export", "When it looks right, export the recipe", ":material/download:")

st.subheader("What was read", anchor=False)
ui.numbers(
    {"Examples": sum(map(len, dataset.values())), **dict(list(cached(overview.volumes, dataset).items())[:3])}
)
left, right = st.columns(2)
with left:
    epoch = ui.card("Examples by split", "What each split gives the model in one epoch.")
field = cached(deciding_field, chosen.corpus) or next(iter(chosen.corpus.fields))
with right, ui.card("Lengths by split", f"Median, middle half, and 5% to 95%, for {field}."):
    ui.chart(spread_chart(cached(overview.spreads, served, field), chosen.corpus.fields[field].unit))
hours = st.container()
if labels.has_labels(dataset):
    with ui.card("Labels by split", cached(labels.label_sentence, served)):
        counts = cached(labels.label_counts, served)
        shares, figures = st.columns([3, 2], gap="large")
        with shares:
            ui.chart(labels_chart(counts))
        with figures:
            ui.table(labels.label_table(counts))

with ui.card("What was detected"):
    ui.facts(
        {
            **({} if blended else {"Kind": dataset.kind}),
            **cached(role_lists, dataset),
            **({"Review": wording.of_reading(dataset.review)} if dataset.review else {}),
            **({"Notes": "\n".join(map(wording.of_reading, dataset.notes))} if dataset.notes else {}),
        }
    )
reviewing.show_ledger(dataset)
tokens = st.container()

if len(chosen.corpus):
    glances.of_lengths(lengths, chosen)
    glances.of_padding(padding, chosen)
    with alert:
        state.warn_of_no_batch(chosen.ordinary_plan())
else:
    for line in (lengths, padding):
        line.say(f"The split {chosen.split} has no examples.")
        line.advise("See below where its rows went, or choose another split.")
glances.of_coverage(coverage, chosen)
with hours:
    audio.show_hours(served)
with verdict:
    with ui.progress("Running the checks") as progress:
        result = blends.verdict(dataset, progress)
    reviewing.show_verdict(result)
if blended:
    glances.of_sources(findings, blends.check_all(blended, None))
else:
    glances.of_findings(findings, result)
    if is_aligned:
        glances.of_pinyin(alignment, chosen)
    else:
        glances.of_pairs(alignment, result)
with epoch:
    ui.chart(examples_chart(cached(overview.epoch_sizes, dataset, chosen.batching, chosen.seed)))
with tokens:
    reviewing.show_token_ledger(chosen)
if len(chosen.corpus) and len(chosen.ordinary_plan()):
    glances.advise_on_padding(padding, chosen)
