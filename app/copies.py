"""Handing on a clean copy of the reviewed data."""

from __future__ import annotations

from functools import partial

import streamlit as st

from app import state, ui, wording
from app.memo import cached
from app.settings import UPLOAD
from loaders.core import DataError, Dataset
from loaders.export.archive import copy_zip
from loaders.export.changes import CHANGELOG, row_counts
from loaders.io.access import file_in
from loaders.io.limits import MIB, size_text

#: A download passes through the server's memory.
_MAX_BYTES = 1024 * MIB


def offer(dataset: Dataset) -> None:
    """The zip file is made when the button is pressed."""
    try:
        counts = cached(row_counts, dataset)
    except DataError as error:
        ui.notice("error", "A copy cannot be made", wording.of_reading(error))
        return
    ui.note(f"{counts} {CHANGELOG} in it lists each change, and why.")
    if sum(file_in(dataset.root, name).stat().st_size for name in dataset.files) > _MAX_BYTES:
        ui.note(f"The data is over {size_text(_MAX_BYTES)}, too much for a download. Use batchlens export.")
        return
    # A folder's name can say which split it holds.
    name = "data" if state.settings().data.startswith(UPLOAD) else dataset.root.name or "data"
    make = partial(copy_zip, dataset, name)
    st.download_button(
        "Download the clean copy",
        make,
        f"{name}-clean.zip",
        "application/zip",
        icon=":material/download:",
        on_click="ignore",
    )
