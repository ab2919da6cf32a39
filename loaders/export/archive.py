"""A clean copy as one zip file, for a download."""

from __future__ import annotations

import io
import tempfile
import zipfile
from pathlib import Path

from loaders.core import Dataset
from loaders.export.copying import lapsed_decisions, write_copy
from loaders.io.tasks import Runner


def copy_zip(dataset: Dataset, name: str) -> bytes:
    """The copy in a folder called `name`. Warnings that quote no row lie beside that in `warnings.log`."""
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="batchlens-") as scratch:
        copy = write_copy(dataset, Path(scratch, name), Runner())
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in copy.files:
                archive.write(copy.folder / file, f"{name}/{file}")
            lapsed = set(lapsed_decisions(dataset))
            if told := [warning for warning in copy.warnings if warning not in lapsed]:
                archive.writestr("warnings.log", "\n".join([*told, ""]).replace(scratch, "."))
    return packed.getvalue()
