"""A recipe: a TOML file that names the data, its options, the batching and the seed.

Paths in the file are relative to the file, so that it moves to a cluster along with the data. It
also records how the data was read, and each vocabulary and split as they were reviewed. It guesses nothing
when it is opened, and refuses to give other batches.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import xxhash

from loaders.batching.caps import capped, refuse_packed_labels
from loaders.batching.settings import Batching, from_dict, whole_number
from loaders.core import Corpus, DataError, Dataset
from loaders.core.splits import is_held_out
from loaders.demo import DEMO, data_path, demo_name
from loaders.io.access import confine
from loaders.io.addresses import as_path, joined_path, listed_path, local_path, normal_path, one_listing
from loaders.io.atomic import write_atomic
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Runner
from loaders.kinds.plain import to_plain
from loaders.kinds.registry import KINDS
from loaders.kinds.source import source_of
from loaders.loading import Located, locate, refuse_bad_rows, reopen, warn_of_stale
from loaders.recipe import upgrade
from loaders.recipe.files import bad_recipe, filled, read_recipe, refuse_reserved, to_text, with_document
from loaders.recipe.lock import Lock
from loaders.recipe.paths import is_stored_path, relative_path, stored_option, with_full_paths
from loaders.recipe.reviews import ObeyedReview
from loaders.recipe.schema import checked_lock, checked_source
from loaders.recipe.snippets import OWN_LOOP, snippet
from loaders.review.rejected import refuse_lapses, refuse_undecided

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
    #: The spec as plain data. A recipe of format 1, or one that was written or changed by hand, has none.
    reading: Mapping[str, Any] | None = None
    is_former: bool = False
    #: The file that it was read from, for messages.
    name: str = field(default="recipe.toml", compare=False)

    @classmethod
    def of(cls, dataset: Dataset, batching: Batching, seed: int = 0, *, split: str | None = None) -> Recipe:
        """The recipe that gives this dataset again, with a `max_length` if some examples do not fit."""
        refuse_undecided(dataset, "no recipe is written")
        for corpus in dataset.values():
            refuse_packed_labels(corpus, batching)
        return cls(
            path=demo_name(dataset.path),
            kind=dataset.kind,
            split=split,
            review=ObeyedReview.of(dataset),
            options=with_full_paths(dataset),
            batching=capped(batching, dataset),
            seed=int(seed),
            lock=Lock.of(dataset),
            reading=to_plain(source_of(dataset).spec),
        )

    @classmethod
    def open(cls, file: PathLike, *, within: Path | None = None) -> Recipe:
        """Read a recipe. With `within`, it and every path that it names must lie in that folder."""
        path, content = read_recipe(file, within)
        return cls.parse(content, path.parent, within=within, name=str(path))

    @classmethod
    def parse(
        cls, content: str | bytes, folder: PathLike, *, within: Path | None = None, name: str = "recipe.toml"
    ) -> Recipe:
        """A recipe's text, as if it lay in `folder`. Errors call it `name`."""
        base = as_path(folder).resolve()
        return replace(
            with_document(content, name, lambda found: from_document(found, base, within)), name=name
        )

    def to_toml(self, folder: PathLike) -> str:
        """The text of this recipe for a file in `folder`."""
        return to_text(self.seed, self.split, self.batching, [self.source_table(folder)])

    def source_table(self, folder: PathLike) -> dict[str, Any]:
        base = as_path(folder).resolve()
        return {
            "path": self.path if self.path.startswith(DEMO) else relative_path(as_path(self.path), base),
            "kind": self.kind,
            "on_error": None if self.on_error == "raise" else self.on_error,
            **self.review.keys(data_path(self.path), base),
            "options": filled({name: stored_option(value, base) for name, value in self.options.items()}),
            **asdict(self.lock),
            "reading": self.reading and {"for": _digest(self.kind, self.options), **self.reading},
        }

    def save(self, file: PathLike) -> None:
        refuse_reserved(Path(file))
        write_atomic(file, self.to_toml(local_path(file).parent))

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
            return normal_path(path / os.path.relpath(str(value), self.path))

        options = {name: move(value) for name, value in self.options.items()}
        review = replace(self.review, review=move(self.review.review))
        return replace(self, path=str(path), review=review, options=options)

    def following(self, dataset: Dataset) -> Recipe:
        """With the options and the reading of a dataset that `read` gave. The lock stays as it is."""
        return replace(self, options=with_full_paths(dataset), reading=to_plain(source_of(dataset).spec))

    def reading_for(
        self, path: PathLike, kind: str | None, options: Mapping[str, Any]
    ) -> Mapping[str, Any] | None:
        """The stored reading, if it is of this data under these options."""
        is_own = data_path(str(path)).resolve() == data_path(self.path).resolve() and kind == self.kind
        return (
            self.reading
            if is_own and _digest(self.kind, options) == _digest(self.kind, self.options)
            else None
        )

    def read(self, split: str | None = None, *, within: Path | None = None, **running: Any) -> Dataset:
        """Today's data and review, whatever has changed. `running` goes to the `Runner`, as `progress`.

        It is read as the recipe says for as long as that gives the recorded batches, and otherwise afresh.
        """
        with suppress(DataError):
            if not self.lock.changes(dataset := self._read(split, within, running), split):
                return dataset
        return replace(self, reading=None, is_former=False)._read(split, within, running)

    def load(self, split: str | None = None, *, within: Path | None = None, **running: Any) -> Dataset:
        """The data, refused if `split`, or without one any split, is not as the recipe recorded it."""
        dataset = self._read(split, within, running)
        self._refuse_changes(dataset, split)
        return dataset

    def changes(self, dataset: Dataset) -> list[str]:
        """In sentences, what makes the examples differ from the recorded ones."""
        return self.lock.changes(dataset)

    def training_data(self, split: str | None = None) -> tuple[Corpus, Batching]:
        """One split: by default `train`, or without one the split that was on show, or else the first."""
        shown = "train" if "train" in self.lock.fingerprints else self.split
        dataset = self._read(split or shown, None, {})
        if split is None:
            split = "train" if "train" in dataset else self.split or _first_split(dataset, self.name)
        if split in dataset or split in self.lock.fingerprints:
            self._refuse_changes(dataset, split)
        return dataset[split], upgrade.upgraded_batching(self.lock, self.batching, dataset, split)

    def snippet(self, file: PathLike, way: str = OWN_LOOP) -> str:
        """Python to paste into a training script in any folder, for this recipe saved as `file`."""
        return snippet(way, str(Path(file).absolute()), self.kind, self.split)

    @store_faults_as_errors()
    @one_listing()
    def _read(self, split: str | None, within: Path | None, running: Mapping[str, Any]) -> Dataset:
        review = self.review.for_load(listed_path(data_path(self.path)))
        if isinstance(review, Path) and not review.exists() and data_path(self.path).exists():
            cause = (
                f"The review {review} is gone. Put it back, or go without its decisions: remove the line "
                f"`review` from the recipe, and then renew that: {self._renewal}"
            )
            raise DataError(cause, self.name, code="not-found")
        where: dict[str, Any] = {"review": review, "within": within}

        def find(more: Mapping[str, Any]) -> Located:
            return locate(self.path, **{**self.options, **more, "kind": self.kind}, **where)

        def read(found: Located) -> Dataset:
            return found.load("skip", True, Runner(**running))

        try:
            if self.reading is not None:
                found = reopen(self.path, self.kind, self.reading, **where, **self.options)
                dataset = read(upgrade.refuse_raw_tables(found))
            elif self.is_former:
                dataset = upgrade.read_as_then(self.lock, split, self.split, find, read)
            else:
                dataset = read(find({}))
        except DataError as error:
            if error.code == "data-changed":
                raise self._changed([error.finding.message], error.code) from None
            if error.code == "bad-recipe":
                raise bad_recipe(
                    error.finding.message + f" Renew the recipe: {self._renewal}", self.name
                ) from None
            if error.question is None:
                raise
            cause = error.cause
            if self.is_former and self.lock.fingerprints:
                cause = f"No reading gives this recipe's batches. {upgrade.MISREAD} " + cause
            advice = error.advice + f" To renew the recipe with that: {self._renewal} --set OPTION=VALUE"
            raise DataError(
                cause, error.file, error.line, error.code, error.choices, error.question, advice
            ) from None
        return warn_of_stale(dataset)

    @property
    def _renewal(self) -> str:
        return shlex.join(["batchlens", "plan", self.name, "-o", self.name])

    def _changed(self, changes: Sequence[str], code: str) -> DataError:
        cause = (
            f"These would not be the batches that were reviewed. {' '.join(changes)} Restore the data "
            f"and its review, or look at what changed and then renew the recipe: {self._renewal}"
        )
        return DataError(cause, self.name, code=code)

    def _refuse_changes(self, dataset: Dataset, split: str | None) -> None:
        refuse_lapses(dataset)
        if changes := self.lock.changes(dataset, split):
            changes += [upgrade.MISREAD] if self.is_former else []
            has_new_ids = any(self.lock.vocabulary_changes(dataset))
            raise self._changed(changes, "vocabulary-changed" if has_new_ids else "data-changed")
        if self.on_error == "raise":
            refuse_bad_rows(
                dataset, f"Correct or exclude what is wrong, and renew the recipe: {self._renewal}"
            )

    def _chosen(self) -> list[str]:
        values = (value for name in _CHOOSERS for value in self.options.get(name) or ())
        return [value.name if isinstance(value, Path) else value for value in values]


def from_document(document: dict[str, Any], folder: Path, within: Path | None) -> Recipe:
    is_former = upgrade.is_former(document)
    document = upgrade.as_current(document) if is_former else document
    data = checked_source(document, "[data]" if is_former else "[[source]]")
    options, seed = data.get("options", {}), document.get("seed", 0)
    kind = KINDS[data["kind"]]
    # This also keeps `load`'s own arguments, such as `scheduler`, out of a recipe's reach.
    settings = kind.make_options(options)

    def in_full(value: str) -> Path:
        return confine(joined_path(folder, value), within)

    def locate_option(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(locate_option(name, each) for each in value)
        return in_full(value) if is_stored_path(name, value, folder) else value

    is_demo = data["path"].startswith(DEMO)
    place = data_path(data["path"]) if is_demo else in_full(data["path"])
    review = data.get("review", True)
    try:
        review = in_full(review) if isinstance(review, str) else review
    except DataError:
        if "review_text" not in data:
            raise
        review = False
    converted = {name: getattr(settings, name) for name in options}
    located = {n: locate_option(n, v) if n in kind.path_options else v for n, v in converted.items()}
    reading = dict(data.get("reading", {}))
    return Recipe(
        path=data["path"] if is_demo else str(place),
        kind=kind.name,
        split=document.get("split"),
        on_error=data.get("on_error", "raise"),
        review=ObeyedReview(review, data.get("review_text"), data.get("review_origin")),
        options=located,
        batching=from_dict(document["batching"]),
        seed=whole_number("seed", seed, 0),
        lock=checked_lock(data),
        reading=reading if reading.pop("for", None) == _digest(kind.name, located) else None,
        is_former=is_former,
    )


def _digest(kind: str, options: Mapping[str, Any]) -> str:
    """Ties a reading to what it was resolved from, so that an option which is edited takes effect.

    A file counts by its own name, since it may be moved.
    """
    values = {name: value if isinstance(value, tuple) else (value,) for name, value in options.items()}
    named = sorted(
        (name, [Path(str(each)).name for each in own]) for name, own in values.items() if own != (None,)
    )
    return xxhash.xxh3_64_hexdigest(ascii((kind, named)).encode())


def _first_split(dataset: Dataset, name: str) -> str:
    if is_held_out(first := next(iter(dataset))) and len(dataset) > 1:
        raise bad_recipe(f"The data has no training split. Name one of {', '.join(dataset)} as split.", name)
    return first
