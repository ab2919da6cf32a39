"""Figures about a dataset or a plan, as DataFrames. Pages, the report and the terminal all show these."""
