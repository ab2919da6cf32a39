"""The files that a recipe names, between this machine and a form that moves to another."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from loaders.core import Dataset
from loaders.demo import is_demo_folder
from loaders.io.access import option_place
from loaders.io.addresses import Address
from loaders.kinds.conversations import is_inline
from loaders.kinds.registry import KINDS
from loaders.kinds.tokenizing import TOKENIZER_OPTIONS
from loaders.tokenizers import BUILT_IN
from loaders.tokenizers.hub import is_hub_name


def with_full_paths(dataset: Dataset) -> dict[str, Any]:
    """The dataset's options, with a `Path` for each file that they name."""

    def find(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(find(name, each) for each in value)
        if _is_text(name, value):
            return value
        file = option_place(dataset.path, value)
        if not (file.exists() if name in (*TOKENIZER_OPTIONS, "audio_root") else file.is_file()):
            return value
        # Where a demo lies depends on the installation, so its files go by their bare names.
        return file.name if is_demo_folder(file.parent) else file

    names = KINDS[dataset.kind].path_options
    return {
        name: find(name, value) if name in names and value else value
        for name, value in dataset.options.items()
    }


def stored_option(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple):
        return [stored_option(item, folder) for item in value]
    if not isinstance(value, Path):
        return value
    relative = relative_path(value, folder)
    # A folder such as models/small must not be taken for a name on the Hub.
    return relative if "/" in relative and not (value.is_dir() and is_hub_name(relative)) else f"./{relative}"


def is_stored_path(name: str, value: str, folder: Path) -> bool:
    """A value that names no file in `folder` may be a language tag, or a model on the Hub."""
    if _is_text(name, value):
        return False
    if name in TOKENIZER_OPTIONS and is_hub_name(value):
        return (folder / value).exists()
    return "/" in value or name == "audio_root" or (folder / value).is_file()


def _is_text(name: str, value: str) -> bool:
    return value in BUILT_IN if name in TOKENIZER_OPTIONS else name == "template" and is_inline(value)


def relative_path(path: Path, folder: Path) -> str:
    """The shortest way from `folder`, which has no links in it, whichever of the links in `path` it takes."""
    if path.anchor != folder.anchor or isinstance(path, Address):
        return path.as_posix()
    ways = [above.resolve() / path.relative_to(above) for above in (*reversed(path.parents), path)]
    relatives = [Path(os.path.relpath(way, folder)) for way in ways if way.anchor == folder.anchor]
    return min(relatives, key=lambda relative: relative.parts.count("..")).as_posix()
