"""Recipes: the data, options, batching and seed of a review, in a file that training opens."""

from loaders.recipe.blends import BlendRecipe, open_recipe
from loaders.recipe.recipe import Recipe

__all__ = ["BlendRecipe", "Recipe", "open_recipe"]
