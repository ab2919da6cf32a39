"""Recipes and states that a release wrote give the batches that they gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

from loaders import Loader

SAMPLES = sorted(each.parent for each in (Path(__file__).parents[1] / "formats").glob("*/batches.json"))


def assert_as_stored(batches, expected):
    """Features were stored to three decimals."""
    batches = list(batches)
    assert [set(batch) for batch in batches] == [set(batch) for batch in expected]
    for ours, theirs in zip(batches, expected, strict=True):
        for key, values in ours.items():
            assert values.shape == np.shape(theirs[key]), key
            np.testing.assert_allclose(values, theirs[key], rtol=0, atol=2e-3, err_msg=key)


def test_the_samples_are_found():
    assert len(SAMPLES) >= 9


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_a_stored_recipe_and_its_state_give_their_batches(folder):
    expected = json.loads((folder / "batches.json").read_text())
    loader = Loader.from_recipe(folder / "recipe.toml")
    assert_as_stored(loader, expected["epoch 0"])
    loader.load_state_dict(json.loads((folder / "state.json").read_text()))
    assert_as_stored(loader, expected["after the state"])
