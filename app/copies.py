"""Handing on a clean copy of the reviewed data."""

from __future__ import annotations

from functools import partial

import streamlit as st

from app import downloads, state, ui, wording
from app.memo import cached
from app.settings import UPLOAD
from loaders.core import DataError, Dataset
from loaders.export.archive import copy_zip
from loaders.export.changes import CHANGELOG, changelog_bytes, row_counts
from loaders.export.copying import lapsed_decisions
from loaders.io.files import StoredFile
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
    ui.note(f"{counts} The list of changes holds the old texts, so it is a download of its own.")
    if lapsed := cached(lapsed_decisions, dataset):
        ui.notice("warning", "Some decisions are not in the copy", "\n".join(lapsed))
    if sum(StoredFile.named(dataset.root, name).size for name in dataset.files) > _MAX_BYTES:
        ui.note(f"The data is over {size_text(_MAX_BYTES)}, too much for a download. Use batchlens export.")
        return
    # A folder's name can say which split it holds.
    name = "data" if state.settings().data.startswith(UPLOAD) else dataset.root.name or "data"
    with st.container(horizontal=True):
        make = partial(copy_zip, name=name)
        downloads.offer("Download the clean copy", f"{name}-clean.zip", make, mime="application/zip")
        downloads.offer("Download the list of changes", f"{name}-clean{CHANGELOG}", changelog_bytes)
