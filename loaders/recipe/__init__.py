"""Recipes: the data, options, batching and seed of a review, in a file that training opens."""

from loaders.recipe.recipe import Recipe

__all__ = ["Recipe"]
