"""Altair charts of the frames that `loaders.analysis` returns.

Give `encode` channels, as in `alt.X2("end:Q")`. For each bare string, Altair hashes all its schemas again.
"""
