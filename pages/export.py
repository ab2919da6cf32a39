"""Export: a recipe that makes training iterate the batches shown here, and a clean copy of the data."""

import streamlit as st

from app import copies, recipes, reviewing, saving, state, ui, wording
from app.memo import cached
from loaders.core.spelling import count_of
from loaders.recipe import Recipe

chosen = state.selection()
with st.spinner("Fingerprinting the data…"):
    plan = chosen.plan()
    recipe = cached(Recipe.of, chosen.dataset, chosen.batching, chosen.seed, split=chosen.split)

file = None
if not state.warn_of_no_batch(plan):
    ui.headline(
        f"With this recipe, training gets the batches shown here: {count_of(len(plan), 'step')} over "
        f"{count_of(len(plan.indices), 'example')} in the first epoch of {chosen.split}."
    )
    ui.numbers(
        {
            "Steps": len(plan),
            "Examples": len(plan.indices),
            "Dropped by batching": len(chosen.corpus) - len(plan.indices),
            "Excluded by the review": chosen.corpus.ledger.excluded,
            "Rejected in reading": sum(chosen.corpus.ledger.rejected.values()),
        }
    )
    left, right = st.columns([7, 4])
    with left:
        with ui.card("Save the recipe", "Its paths are relative, so it moves along with the data."):
            file = saving.offer(recipe, chosen.dataset)
            if review := chosen.dataset.review:
                ui.note(f"It obeys the review in {wording.of_reading(review)}. Move that file along with it.")
                reviewing.offer_review_file(chosen.dataset, "Download the review")
        with ui.card("Train from it"):
            saving.show_snippet(recipe, file)
    with right, ui.card("The recipe"):
        st.code(
            recipe.to_toml(file.parent if file else saving.folder(chosen.dataset)),
            "toml",
            wrap_lines=True,
            height=520,
        )

with ui.card("A clean copy", "The reviewed data in its own format and file names, to hand on."):
    copies.offer(chosen.dataset)

with ui.card("Open a recipe", "Type its path in the sidebar, or upload it here."):
    recipes.offer_to_open(file.parent if file else saving.folder(chosen.dataset))
