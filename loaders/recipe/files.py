"""A recipe's file: its name, its text, and the files that it must not replace."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from loaders.batching.settings import Batching, to_dict
from loaders.core import DataError
from loaders.demo import BLEND_DEMO, data_path
from loaders.io.access import confine, existing
from loaders.io.files import StoredFile
from loaders.io.stores import store_faults_as_errors
from loaders.io.text import head
from loaders.kinds.registry import KINDS
from loaders.recipe.schema import FORMAT
from loaders.review.places import NAME

SUFFIX = ".toml"

_HEADER = "# A Batchlens recipe, for loaders.Loader.from_recipe. Paths are relative to this file.\n"

Built = TypeVar("Built")


@store_faults_as_errors()
def read_recipe(file: str | os.PathLike[str], within: Path | None) -> tuple[Path, bytes]:
    path = data_path(BLEND_DEMO) if file == BLEND_DEMO else existing(confine(file, within), "recipe")
    try:
        return path, path.read_bytes()
    except OSError as error:
        raise bad_recipe(f"The recipe cannot be read: {error.strerror}.", str(path)) from error


def with_document(content: str | bytes, name: str, build: Callable[[dict[str, Any]], Built]) -> Built:
    """What `build` makes of the parsed text. Any fault in it is a `DataError` about the file `name`."""
    try:
        return build(tomllib.loads(content if isinstance(content, str) else content.decode("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise bad_recipe(f"This is not a TOML file: {error}.", name) from error
    except DataError:
        raise
    except (ValueError, TypeError) as error:
        raise bad_recipe(str(error), name) from error


def to_text(
    seed: int,
    split: str | None,
    batching: Batching,
    sources: Sequence[Mapping[str, Any]],
    blend: Mapping[str, Any] | None = None,
) -> str:
    top = {"format": FORMAT, "seed": seed, "split": split, "batching": filled(to_dict(batching))}
    parts = [_HEADER + tomli_w.dumps(filled({**top, "blend": filled(blend or {})}))]
    for source in sources:
        # Written apart, since a short source would become an inline table.
        own = tomli_w.dumps({"source": filled(source)}, multiline_strings=True)
        parts.append(own.replace("[source]", "[[source]]", 1))
    return "\n".join(parts)


def filled(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, {})}


def bad_recipe(cause: str, file: str) -> DataError:
    return DataError(cause, file, code="bad-recipe")


def is_recipe(path: str) -> bool:
    return path == BLEND_DEMO or path.lower().endswith(SUFFIX)


def refuse_reserved(file: Path) -> None:
    """A recipe under one of these names would be taken for that file, and the data would no longer open."""
    of_kinds = {name: what for kind in KINDS.values() for name, what in kind.own_files.items()}
    for name, what in {NAME: "the review", **of_kinds}.items():
        if file.name.lower() == name:
            raise ValueError(f"{name} is the name of {what}. Give the recipe another, such as recipe.toml.")


def refuse_other_file(file: Path) -> None:
    """A recipe is known by its name's ending, and replaces nothing but a recipe."""
    if not is_recipe(file.name):
        raise ValueError(f"A recipe's name must end in {SUFFIX}, as in recipe.toml.")
    refuse_reserved(file)
    if file.exists() and not (file.is_file() and (not file.stat().st_size or _is_a_recipe(file))):
        raise ValueError(f"{file} exists and is not a recipe. Choose another name.")


def _is_a_recipe(file: Path) -> bool:
    """Also one that is damaged."""
    lines = [line.strip() for line in head(StoredFile.at(file))]
    return "[batching]" in lines or _HEADER.strip() in lines
