"""`resolve`: from a path to a spec, and the questions that are left."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core.values import convert, hints
from loaders.detect.choosing import DETECTORS, detect
from loaders.detect.layout import Resolved
from loaders.detect.leftovers import account_for_files
from loaders.detect.samples import sampling
from loaders.formats.columnar import Columnar
from loaders.formats.options import FileOptions
from loaders.io.access import folder_of
from loaders.io.listing import Listing
from loaders.kinds.plain import from_plain, to_plain
from loaders.kinds.spec import Spec


def resolve(path: Path, kind: str | None = None, *, aside: Collection[Path] = (), **options: Any) -> Resolved:
    """The spec follows the first answer of each question. A question that has no likeliest answer is raised.

    The files and folders in `aside`, such as a tokenizer's, are no data.
    """
    root = folder_of(path)
    with sampling(root):
        listing = Listing(path, convert(options.get("files"), hints(FileOptions)["files"]), aside)
        found, settings, layout, named = detect(listing, kind, options)
        spec, of_columns = DETECTORS[found.name].specify(layout, listing, settings, named)
        spec, of_files = account_for_files(replace(spec, notes=(*layout.notes, *spec.notes)), layout, listing)
        spec = _with_binary_columns(spec)
        # So that what is read is just what a recipe would store.
        spec = from_plain(to_plain(spec), found.name, settings, root)
    return spec, [*of_files, *layout.questions, *of_columns]


def _with_binary_columns(spec: Spec) -> Spec:
    """They are in no sample, since they may be huge."""
    first = next(iter(spec.formats), None)
    binary = first.binary_columns() if isinstance(first, Columnar) else []
    return replace(
        spec, columns={**spec.columns, **{name: spec.columns.get(name, "meta") for name in binary}}
    )
