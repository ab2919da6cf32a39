"""The files that a recipe names, between this machine and a form that moves to another."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import xxhash

from loaders.core import DataError, Dataset
from loaders.corpora.kinds import KINDS
from loaders.demo import DEMOS, demo_path
from loaders.io.access import option_path
from loaders.io.atomic import write_atomic
from loaders.io.cache import cache_folder
from loaders.review.places import NAME, find_review


def review_file(text: str, data: Path) -> Path:
    """A file that holds the review `text`: the data's own if it says the same, or a copy in the cache."""
    copy = cache_folder() / "reviews" / xxhash.xxh3_128_hexdigest(text.encode()) / NAME
    for file in (find_review(data, True), copy):
        if file is not None and file.is_file() and file.read_text("utf-8-sig") == text:
            return file
    write_atomic(copy, text)
    return copy


def with_full_paths(dataset: Dataset) -> dict[str, Any]:
    """The dataset's options, with a `Path` for each file that they name."""

    def find(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(find, value))
        try:
            file = option_path(dataset.path, value, "file")
        except DataError:
            return value
        # Where a demo lies depends on the installation, so its files go by their bare names.
        return file.name if file.parent in map(demo_path, DEMOS) else file

    names = KINDS[dataset.kind].path_options
    return {
        name: find(value) if name in names and value else value for name, value in dataset.options.items()
    }


def stored_option(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple):
        return [stored_option(item, folder) for item in value]
    if not isinstance(value, Path):
        return value
    relative = relative_path(value, folder)
    return relative if "/" in relative else f"./{relative}"


def relative_path(path: Path, folder: Path) -> str:
    """The shortest way from `folder`, which has no links in it, whichever of the links in `path` it takes."""
    if path.anchor != folder.anchor:
        return path.as_posix()
    ways = [above.resolve() / path.relative_to(above) for above in (*reversed(path.parents), path)]
    relatives = [Path(os.path.relpath(way, folder)) for way in ways if way.anchor == folder.anchor]
    return min(relatives, key=lambda relative: relative.parts.count("..")).as_posix()
