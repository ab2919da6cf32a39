"""Export: a recipe that makes training iterate the batches shown here, and a clean copy of the data."""

from pathlib import Path

import streamlit as st

from app import blends, copies, recipes, reviewing, saving, state, ui, undecided, wording
from app.memo import cached
from loaders.analysis.padding import summarise
from loaders.blended import BlendedDataset
from loaders.core.spelling import count_of
from loaders.core.splits import is_held_out
from loaders.recipe.blends import BlendRecipe, recipe_of
from loaders.recipe.renewing import cap_sentences

VERDICT_HEIGHT = 34  # pixels, kept free so that Save does not move when the checks end


def show_recipe(chosen: state.Selection) -> Path | None:
    """Gives the file that it is for."""
    with st.spinner("Fingerprinting the data…"):
        plan = chosen.plan()
        recipe = cached(recipe_of, chosen.dataset, chosen.batching, chosen.seed, split=chosen.split)
    if state.warn_of_no_batch(plan):
        return None
    ui.headline(
        f"With this recipe, training gets the batches shown here: {count_of(len(plan), 'step')} over "
        f"{count_of(len(plan.indices), 'example')} in the first epoch of {chosen.split}."
    )
    ui.numbers(
        {
            "Steps": len(plan),
            "Examples": len(plan.indices),
            "Dropped by batching": sum(cached(summarise, plan).dropped.values()),
            "Excluded by the review": chosen.corpus.ledger.excluded,
            "Rejected in reading": sum(chosen.corpus.ledger.rejected.values()),
        },
        help={"Rejected in reading": "Rows that cannot be read. They count here even if you excluded them."},
    )
    if capping := list(cap_sentences(chosen.dataset, chosen.batching, recipe.batching)):
        ui.notice("warning", "Some examples are left out", "\n".join(capping))
    if is_held_out(chosen.split):
        advice = "The code below trains on it. Choose another split in the sidebar, unless you mean that."
        ui.notice("warning", "This split is for evaluation", advice)
    left, right = st.columns([7, 4])
    with left:
        with ui.card("Save the recipe", "Its paths are relative, so it moves along with the data."):
            file = saving.offer(recipe, chosen.dataset)
            if isinstance(recipe, BlendRecipe):
                ui.note("Each source obeys its own review.")
            elif recipe.review.text is not None:
                ui.note("It obeys the review, and holds a copy for machines that lack that.")
            elif review := chosen.dataset.review:
                ui.note(f"It obeys the review in {wording.of_reading(review)}. Move that file along with it.")
                reviewing.offer_review_file(chosen.dataset, "Download the review")
        with ui.card("Train from it"):
            saving.show_snippet(recipe, chosen.dataset.kind, file)
    with right, ui.card("The recipe"):
        text = recipe.to_toml(file.parent if file else saving.folder(chosen.dataset))
        st.code(text, "toml", wrap_lines=True, height=520)
    return file


chosen, file, verdict = state.selection(), None, None
if isinstance(chosen.dataset, BlendedDataset):
    if undecided.all_settled(chosen.dataset):
        verdict = st.container(height=VERDICT_HEIGHT, border=False)
        file = show_recipe(chosen)
    with ui.card("A clean copy", "Each source has its own. Choose one."), st.container(horizontal=True):
        for name in chosen.dataset.sources:
            st.button(ui.literal(name), f"export.copy.{name}", on_click=state.show_source, args=(name,))
elif undecided.settled(chosen.dataset):
    verdict = st.container(height=VERDICT_HEIGHT, border=False)
    if state.settings().blend is None:
        file = show_recipe(chosen)
    else:
        ui.headline("This is one source. The recipe is that of the whole blend.")
        st.button("Show the blend's recipe", type="primary", on_click=state.show_source, args=(None,))
    with ui.card("A clean copy", "The reviewed data in its own format and file names, to hand on."):
        copies.offer(chosen.dataset)

with ui.card("Open a recipe", "Type its path in the sidebar, or upload it here."):
    recipes.offer_to_open(file.parent if file else saving.folder(chosen.dataset))

# Last, since the checks can be slow and nothing above needs them.
if verdict is not None:
    with ui.progress() as progress:
        result = blends.verdict(chosen.dataset, progress)
    with verdict:
        reviewing.link_to_findings(result)
