"""Altair charts of the frames that `loaders.analysis` returns."""
