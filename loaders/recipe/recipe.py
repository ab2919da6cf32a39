"""A recipe: a TOML file that names the data, its options, the batching and the seed.

Paths in the file are relative to the file, so that it moves to a cluster along with the data. It
also records each vocabulary and each split as they were reviewed: other ids are refused, and other
examples bring a warning.
"""

from __future__ import annotations

import os
import re
import tomllib
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import tomli_w

from loaders.batching.settings import Batching, from_dict, to_dict, whole_number
from loaders.core import Corpus, DataError, Dataset
from loaders.core.spelling import quote
from loaders.corpora.kinds import KINDS
from loaders.demo import DEMO, DEMOS, data_path, demo_path
from loaders.io.access import confine, existing, folder_of
from loaders.io.atomic import write_atomic
from loaders.loading import load
from loaders.recipe.paths import (
    is_stored_path,
    relative_path,
    review_file,
    single_review,
    stored_option,
    with_full_paths,
)
from loaders.recipe.schema import FORMAT, check_vocabulary, checked_data
from loaders.recipe.snippets import OWN_LOOP, snippet
from loaders.recipe.vocabularies import vocabularies_of
from loaders.review.places import find_review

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
    on_error: Literal["raise", "skip"]
    #: True stands for all the data's own reviews, where they lie in several folders.
    review: Path | Literal[True] | None
    options: Mapping[str, Any]
    batching: Batching
    seed: int
    #: By field: the vocabulary's size and a digest of its tokens in id order, and one of its tokenizer.
    vocabulary: Mapping[str, Any]
    #: `Corpus.fingerprint` by split.
    fingerprints: Mapping[str, str]

    @classmethod
    def of(cls, dataset: Dataset, batching: Batching, seed: int = 0, *, split: str | None = None) -> Recipe:
        """The recipe that gives this dataset again. Bad rows are skipped only if it has some now."""
        demos = {demo_path(name): DEMO + name for name in DEMOS}
        skipped = any(finding.severity == "error" for finding in dataset.findings)
        return cls(
            path=demos.get(dataset.path, str(dataset.path)),
            kind=dataset.kind,
            split=split,
            on_error="skip" if skipped else "raise",
            review=single_review(dataset),
            options=with_full_paths(dataset),
            batching=batching,
            seed=int(seed),
            vocabulary=vocabularies_of(dataset),
            fingerprints={name: corpus.fingerprint for name, corpus in dataset.items()},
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
            return _from_document(tomllib.loads(text), Path(folder).resolve(), within)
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
        }
        if self.review is True:
            data["review"] = True
        elif self.review is not None:
            # A review that lies anywhere else, as in the user's own folder, would be left behind.
            data_folder = folder_of(data_path(self.path))
            if self.review.parent.resolve() == base or self.review.is_relative_to(data_folder):
                data["review"] = relative_path(self.review, base)
            else:
                data["review_text"] = self.review.read_text("utf-8-sig")
        tables = {
            "data": data,
            "options": {name: stored_option(value, base) for name, value in self.options.items()},
            "batching": to_dict(self.batching),
            "vocabulary": self.vocabulary,
            "fingerprints": self.fingerprints,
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
        write_atomic(file, self.to_toml(Path(file).parent))

    def is_saved_as(self, file: Path) -> bool:
        """Whether `file` says just what `save` would write there, comments and layout aside."""
        return tomllib.loads(file.read_text("utf-8-sig")) == tomllib.loads(self.to_toml(file.parent))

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
        return replace(self, path=str(path), review=move(self.review), options=options)

    def load(self, *, within: Path | None = None, **running: Any) -> Dataset:
        """The dataset, refused if its ids have changed. `running` goes to `loaders.load`, as `progress`."""
        # As the corpus's own, a review may lie in the user's folder, which `within` would refuse by name.
        own = self.review is not None and self.review == find_review(data_path(self.path))
        dataset = load(
            self.path,
            self.kind,
            self.on_error,
            review=own or self.review or False,
            within=within,
            **running,
            **self.options,
        )
        dataset = dataset.holding(next((name for name in self.fingerprints if name in dataset.aliases), None))
        found = vocabularies_of(dataset)
        for name in self.changed_vocabularies(dataset):
            recorded = self.vocabulary[name]
            if found.get(name, {}).get("digest") == recorded["digest"]:
                cause = (
                    f"The tokenizer of {quote(name)} has the tokens that the recipe recorded, but other "
                    "rules, special tokens or another chat template. Restore its files, or export the "
                    "recipe again."
                )
                raise DataError(cause, code="vocabulary-changed")
            if _splits_by_character(dataset, name):
                # The recipe may have been made with text of any script split on whitespace.
                with suppress(DataError):
                    spaced = replace(self, options={**self.options, "tokenizer": "whitespace"})
                    return spaced.load(within=within, **running)
            size = found.get(name, {}).get("size", 0)
            change = "other tokens or another order" if size == recorded["size"] else f"{size:,} tokens"
            raise DataError(
                f"The vocabulary of {quote(name)} had {recorded['size']:,} tokens in the recipe, "
                f"and now has {change}, so ids would change their meaning. Restore the data or its "
                "vocabulary file, or export the recipe again.",
                code="vocabulary-changed",
            )
        return dataset

    def changed_vocabularies(self, dataset: Dataset) -> list[str]:
        """The fields whose ids have changed their meaning. An older recipe does not record the tokenizer."""
        found = vocabularies_of(dataset)
        return [
            name for name, was in self.vocabulary.items() if not was.items() <= found.get(name, {}).items()
        ]

    def changed(self, dataset: Dataset, split: str) -> bool:
        """Whether a split holds other examples than when the recipe was made."""
        return bool(self.fingerprints) and self.fingerprints.get(split) != dataset[split].fingerprint

    def corpus(self, split: str | None = None) -> Corpus:
        """One split: by default `train`, or without one the split that was on show, or else the first."""
        dataset = self.load()
        if split is None:
            split = "train" if "train" in dataset else self.split or next(iter(dataset))
        if self.changed(dataset, split):
            warnings.warn(
                f"The examples of split {quote(split)} have changed since the recipe was made, so these "
                "are not the batches that were reviewed. Export the recipe again.",
                stacklevel=3,
            )
        return dataset[split]

    def snippet(self, file: PathLike, way: str = OWN_LOOP) -> str:
        """Python to paste into a training script in any folder, for this recipe saved as `file`."""
        return snippet(way, str(Path(file).absolute()), self.kind, self.split)

    def _chosen(self) -> list[str]:
        values = (value for name in _CHOOSERS for value in self.options.get(name) or ())
        return [value.name if isinstance(value, Path) else value for value in values]


def _from_document(document: dict[str, Any], folder: Path, within: Path | None) -> Recipe:
    data = checked_data(document)
    options, seed = document.get("options", {}), document.get("seed", 0)
    kind = KINDS[data["kind"]]
    # This also keeps `load`'s own arguments, such as `scheduler`, out of a recipe's reach.
    settings = kind.make_options(options)
    vocabulary = document.get("vocabulary", {})
    check_vocabulary(vocabulary)

    def locate(value: str) -> Path:
        return confine(os.path.normpath(folder / value), within)

    def locate_option(name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(locate_option(name, each) for each in value)
        return locate(value) if is_stored_path(name, value, folder) else value

    is_demo = data["path"].startswith(DEMO)
    place = data_path(data["path"]) if is_demo else locate(data["path"])
    own: Literal[True] | None = True if document["data"].get("review") is True else None
    review: Path | Literal[True] | None = locate(data["review"]) if "review" in data else own
    converted = {name: getattr(settings, name) for name in options}
    return Recipe(
        path=data["path"] if is_demo else str(place),
        kind=kind.name,
        split=data.get("split"),
        on_error=data.get("on_error", "raise"),
        review=review_file(data["review_text"], place) if "review_text" in data else review,
        options={n: locate_option(n, v) if n in kind.path_options else v for n, v in converted.items()},
        batching=from_dict(document["batching"]),
        seed=whole_number("seed", seed, 0),
        vocabulary=vocabulary,
        fingerprints=document.get("fingerprints", {}),
    )


def _splits_by_character(dataset: Dataset, name: str) -> bool:
    """Whether that was chosen for the field, by a kind whose option `tokenizer` was left open."""
    field = next(iter(dataset.values())).fields.get(name)
    chosen = dataset.kind in ("lm", "table") and "tokenizer" not in dataset.options
    return chosen and field is not None and field.style == "char"


def _bad(cause: str, file: str) -> DataError:
    return DataError(cause, file, code="bad-recipe")
