"""A clean copy as one zip file, for a download."""

from __future__ import annotations

import io
import tempfile
import zipfile
from pathlib import Path

from loaders.core import Dataset
from loaders.export.copying import write_copy
from loaders.io.tasks import Runner


def copy_zip(dataset: Dataset, name: str) -> bytes:
    """The copy in a folder called `name`. Its warnings, if any, lie beside that in `warnings.log`."""
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="batchlens-") as scratch:
        copy = write_copy(dataset, Path(scratch, name), Runner())
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in copy.files:
                archive.write(copy.folder / file, f"{name}/{file}")
            if copy.warnings:
                archive.writestr("warnings.log", "\n".join([*copy.warnings, ""]).replace(scratch, "."))
    return packed.getvalue()
