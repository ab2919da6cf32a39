"""A recipe: a TOML file that names the data, its options, the batching and the seed.

Paths in the file are relative to the file, so that it moves to a cluster along with the data. It
also records each vocabulary and each split as they were reviewed, and refuses to give other batches.
"""

from __future__ import annotations

import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import tomli_w

from loaders.batching.caps import capped
from loaders.batching.settings import Batching, from_dict, to_dict, whole_number
from loaders.core import Corpus, DataError, Dataset
from loaders.corpora.kinds import KINDS
from loaders.corpora.speech import description
from loaders.corpora.splits import is_held_out
from loaders.demo import DEMO, data_path, demo_name
from loaders.io.access import confine, existing
from loaders.io.atomic import write_atomic
from loaders.loading import load, refuse_bad_rows
from loaders.recipe import upgrade
from loaders.recipe.lock import Lock
from loaders.recipe.paths import is_stored_path, relative_path, stored_option, with_full_paths
from loaders.recipe.reviews import ObeyedReview
from loaders.recipe.schema import FORMAT, checked_data, checked_lock
from loaders.recipe.snippets import OWN_LOOP, snippet
from loaders.review.places import NAME
from loaders.review.rejected import refuse_undecided

SUFFIX = ".toml"

_HEADER = "# A Batchlens recipe, for loaders.Loader.from_recipe. Paths are relative to this file.\n"
_LONGEST_NAME = 100

#: The options that choose one of several corpora at a path.
_CHOOSERS = ("source", "target", "columns", "files")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """In memory, every path is absolute."""

    #: A file, a folder or "demo:<kind>".
    path: str
    kind: str
    #: The split that was on show. The recipe serves all of them.
    split: str | None
    #: Only a recipe that was written by hand, or by Batchlens 0.1, skips rows.
    on_error: Literal["raise", "skip"] = "raise"
    review: ObeyedReview
    options: Mapping[str, Any]
    batching: Batching
    seed: int
    lock: Lock
    #: The file that it was read from, for messages.
    name: str = field(default="recipe.toml", compare=False)

    @classmethod
    def of(cls, dataset: Dataset, batching: Batching, seed: int = 0, *, split: str | None = None) -> Recipe:
        """The recipe that gives this dataset again, with a `max_length` if some examples do not fit."""
        refuse_undecided(dataset, "no recipe is written")
        return cls(
            path=demo_name(dataset.path),
            kind=dataset.kind,
            split=split,
            review=ObeyedReview.of(dataset),
            options=with_full_paths(dataset),
            batching=capped(batching, dataset),
            seed=int(seed),
            lock=Lock.of(dataset),
        )

    @classmethod
    def open(cls, file: PathLike, *, within: Path | None = None) -> Recipe:
        """Read a recipe. With `within`, it and every path that it names must lie in that folder."""
        file = existing(confine(file, within), "recipe")
        try:
            content = file.read_bytes()
        except OSError as error:
            raise _bad(f"The recipe cannot be read: {error.strerror}.", str(file)) from error
        return cls.parse(content, file.parent, within=within, name=str(file))

    @classmethod
    def parse(
        cls, content: str | bytes, folder: PathLike, *, within: Path | None = None, name: str = "recipe.toml"
    ) -> Recipe:
        """A recipe's text, as if it lay in `folder`. Errors call it `name`."""
        try:
            text = content if isinstance(content, str) else content.decode("utf-8-sig")
            return replace(_from_document(tomllib.loads(text), Path(folder).resolve(), within), name=name)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _bad(f"This is not a TOML file: {error}.", name) from error
        except DataError:
            raise
        except (ValueError, TypeError) as error:
            raise _bad(str(error), name) from error

    def to_toml(self, folder: PathLike) -> str:
        """The text of this recipe for a file in `folder`."""
        base = Path(folder).resolve()
        data: dict[str, Any] = {
            "path": self.path if self.path.startswith(DEMO) else relative_path(Path(self.path), base),
            "kind": self.kind,
            "split": self.split,
            "on_error": self.on_error,
            **self.review.keys(data_path(self.path), base),
        }
        tables = {
            "data": data,
            "options": {name: stored_option(value, base) for name, value in self.options.items()},
            "batching": to_dict(self.batching),
            **asdict(self.lock),
        }
        filled = {
            title: {key: value for key, value in table.items() if value is not None}
            for title, table in tables.items()
            if table
        }
        return _HEADER + tomli_w.dumps(
            {"format": FORMAT, "seed": self.seed, **filled}, multiline_strings=True
        )

    def save(self, file: PathLike) -> None:
        refuse_reserved(Path(file))
        write_atomic(file, self.to_toml(Path(file).parent))

    def file_name(self, folder: Path) -> str:
        """A name in `folder` that tells its data from other data. Only the folder's own is `recipe.toml`."""
        own = [] if Path(self.path) == folder else [Path(self.path).name]
        words = re.findall(r"\w+", " ".join(own + self._chosen()))
        return ".".join(filter(None, ["-".join(words)[:_LONGEST_NAME], "recipe.toml"]))

    def data_name(self) -> str:
        """The data's path, and the files or columns that were chosen there."""
        return self.path + (f" ({', '.join(self._chosen())})" if self._chosen() else "")

    def reads_as(self, other: Recipe) -> bool:
        """Whether both name the same corpus, however they tokenise and batch it."""
        mine, theirs = ((data_path(each.path).resolve(), each.kind, each._chosen()) for each in (self, other))
        return mine == theirs

    def moved(self, path: Path) -> Recipe:
        """This recipe for data that lies at `path`. Its other files that are missing move along with it."""

        def move(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(move, value))
            if not isinstance(value, Path) or value.exists():
                return value
            return Path(os.path.normpath(path / os.path.relpath(value, self.path)))

        options = {name: move(value) for name, value in self.options.items()}
        review = replace(self.review, review=move(self.review.review))
        return replace(self, path=str(path), review=review, options=options)

    def read(self, split: str | None = None, *, within: Path | None = None, **running: Any) -> Dataset:
        """Today's data and review, whatever has changed. `running` goes to `loaders.load`, as `progress`."""
        review = self.review.for_load(data_path(self.path))

        def read_with(options: Mapping[str, Any]) -> Dataset:
            dataset = load(self.path, self.kind, "skip", review=review, within=within, **running, **options)
            return dataset.holding(next((n for n in self.lock.fingerprints if n in dataset.aliases), None))

        dataset = read_with(self.options)
        if any(self.lock.vocabulary_changes(dataset)):
            for options in upgrade.former_readings(self.lock, dataset, split):
                with suppress(DataError):
                    if not any(
                        self.lock.vocabulary_changes(former := read_with({**self.options, **options}))
                    ):
                        return former
        return dataset

    def load(self, split: str | None = None, *, within: Path | None = None, **running: Any) -> Dataset:
        """As `read`, but refused if `split`, or without one any split, is not as the recipe recorded it."""
        dataset = self.read(split, within=within, **running)
        self._refuse_changes(dataset, split)
        return dataset

    def training_data(self, split: str | None = None) -> tuple[Corpus, Batching]:
        """One split: by default `train`, or without one the split that was on show, or else the first."""
        shown = None if "train" in self.lock.fingerprints else self.split
        dataset = self.read(split or shown)
        if split is None:
            split = "train" if "train" in dataset else self.split or _first_split(dataset, self.name)
        if split in dataset or split in self.lock.fingerprints:
            self._refuse_changes(dataset, None if split in dataset.aliases else split)
        return dataset[split], upgrade.upgraded_batching(self.lock, self.batching, dataset, split)

    def snippet(self, file: PathLike, way: str = OWN_LOOP) -> str:
        """Python to paste into a training script in any folder, for this recipe saved as `file`."""
        return snippet(way, str(Path(file).absolute()), self.kind, self.split)

    def _refuse_changes(self, dataset: Dataset, split: str | None) -> None:
        renewal = shlex.join(["batchlens", "plan", self.name, "-o", self.name])
        if changes := self.lock.changes(dataset, split):
            cause = (
                f"These would not be the batches that were reviewed. {' '.join(changes)} Restore the data "
                f"and its review, or look at what changed and then renew the recipe: {renewal}"
            )
            code = "vocabulary-changed" if any(self.lock.vocabulary_changes(dataset)) else "data-changed"
            raise DataError(cause, self.name, code=code)
        if self.on_error == "raise":
            refuse_bad_rows(dataset, f"Correct or exclude what is wrong, and renew the recipe: {renewal}")

    def _chosen(self) -> list[str]:
        values = (value for name in _CHOOSERS for value in self.options.get(name) or ())
        return [value.name if isinstance(value, Path) else value for value in values]


def _from_document(document: dict[str, Any], folder: Path, within: Path | None) -> Recipe:
    data = checked_data(document)
    options, seed = document.get("options", {}), document.get("seed", 0)
    kind = KINDS[data["kind"]]
    # This also keeps `load`'s own arguments, such as `scheduler`, out of a recipe's reach.
    settings = kind.make_options(options)

    def locate(value: str) -> Path:
        return confine(os.path.normpath(folder / value), within)

    def locate_option(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(locate_option(name, each) for each in value)
        return locate(value) if is_stored_path(name, value, folder) else value

    is_demo = data["path"].startswith(DEMO)
    place = data_path(data["path"]) if is_demo else locate(data["path"])
    review: Path | bool = document["data"].get("review", True)
    try:
        review = locate(data["review"]) if "review" in data else review
    except DataError:
        if "review_text" not in data:
            raise
        review = False
    converted = {name: getattr(settings, name) for name in options}
    return Recipe(
        path=data["path"] if is_demo else str(place),
        kind=kind.name,
        split=data.get("split"),
        on_error=data.get("on_error", "raise"),
        review=ObeyedReview(review, data.get("review_text"), data.get("review_origin")),
        options={n: locate_option(n, v) if n in kind.path_options else v for n, v in converted.items()},
        batching=from_dict(document["batching"]),
        seed=whole_number("seed", seed, 0),
        lock=checked_lock(document),
    )


def is_recipe(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def refuse_reserved(file: Path) -> None:
    """A recipe under one of these names would be taken for that file, and the data would no longer open."""
    for name, what in {NAME: "the review", description.NAME: "the description of stored speech"}.items():
        if file.name.lower() == name:
            raise ValueError(f"{name} is the name of {what}. Give the recipe another, such as recipe.toml.")


def _first_split(dataset: Dataset, name: str) -> str:
    if is_held_out(first := next(iter(dataset))) and len(dataset) > 1:
        raise _bad(f"The data has no training split. Name one of {', '.join(dataset)} as split.", name)
    return first


def _bad(cause: str, file: str) -> DataError:
    return DataError(cause, file, code="bad-recipe")
