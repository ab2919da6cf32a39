"""A recipe of several sources. Each is read, reviewed and locked as the one source of a recipe is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loaders.batching.caps import capped, refuse_packed_labels
from loaders.batching.settings import Batching
from loaders.blended import TRAIN, BlendedDataset, blend_datasets
from loaders.core import Corpus, DataError, Dataset
from loaders.core.blend import Mix
from loaders.core.spelling import quote
from loaders.io.addresses import as_path
from loaders.io.atomic import write_atomic
from loaders.recipe.files import read_recipe, refuse_reserved, to_text, with_document
from loaders.recipe.recipe import PathLike, Recipe, from_document
from loaders.recipe.schema import BLEND_SOURCE_KEYS, checked_blend, is_blend
from loaders.recipe.snippets import snippet


@dataclass(frozen=True, kw_only=True)
class BlendRecipe:
    #: By name. The `split` of each is the one that is trained on.
    sources: Mapping[str, Recipe]
    mix: Mix
    #: The split of the blend that was on show.
    split: str | None
    batching: Batching
    seed: int
    #: The file that it was read from, for messages.
    name: str = field(default="recipe.toml", compare=False)

    @classmethod
    def of(
        cls, blended: BlendedDataset, batching: Batching, seed: int = 0, *, split: str | None = None
    ) -> BlendRecipe:
        """The recipe that gives this blend again, with a `max_length` if some examples do not fit."""
        refuse_packed_labels(blended[TRAIN], batching)
        batching, sources = capped(batching, blended), {}
        for name, dataset in blended.sources.items():
            with _about(name):
                own = Recipe.of(dataset, batching, seed, split=blended.trained(name))
            sources[name] = replace(own, batching=batching)
        return cls(sources=sources, mix=blended.mix, split=split, batching=batching, seed=int(seed))

    def to_toml(self, folder: PathLike) -> str:
        """The text of this recipe for a file in `folder`."""
        mix, weights = self.mix, self.mix.weights or {}
        tables = [
            {
                "name": name,
                "weight": _plain(weights.get(name)),
                "split": each.split,
                **each.source_table(folder),
            }
            for name, each in self.sources.items()
        ]
        settings = {"by": mix.by, "temperature": _plain(mix.temperature), "total": mix.total}
        return to_text(self.seed, self.split, self.batching, tables, settings)

    def save(self, file: PathLike) -> None:
        refuse_reserved(Path(file))
        write_atomic(file, self.to_toml(Path(file).parent))

    def read(self, *, within: Path | None = None, **running: Any) -> BlendedDataset:
        """Today's data and reviews, whatever has changed. `running` goes to the `Runner`."""
        return self._blended(lambda source: source.read(within=within, **running))

    def load(self, *, within: Path | None = None, **running: Any) -> BlendedDataset:
        """The data, refused if any source is not as the recipe recorded it."""
        return self._blended(lambda source: source.load(within=within, **running))

    def changes(self, blended: Dataset) -> list[str]:
        """In sentences, what makes the sources' examples differ from the recorded ones."""
        assert isinstance(blended, BlendedDataset)
        return [
            f"In the source {quote(name)}: {change}"
            for name, source in self.sources.items()
            if name in blended.sources
            for change in source.lock.changes(blended.sources[name])
        ]

    def training_data(self, split: str | None = None) -> tuple[Corpus, Batching]:
        if split not in (None, TRAIN):
            return self.load()[split or TRAIN], self.batching
        # A dev split that has changed does not stop training, as in a recipe of one source.
        return self._blended(lambda source: source.load(source.split))[TRAIN], self.batching

    def snippet(self, file: PathLike, way: str, kind: str) -> str:
        """Python that trains from this recipe saved as `file`. `kind` is that of the blend."""
        return snippet(way, str(Path(file).absolute()), kind, self.split)

    def _blended(self, read: Callable[[Recipe], Dataset]) -> BlendedDataset:
        datasets = {}
        for name, source in self.sources.items():
            with _about(name):
                datasets[name] = read(source)
        trained = {name: each.split for name, each in self.sources.items()}
        return replace(blend_datasets(datasets, self.mix, trained), path=Path(self.name))


AnyRecipe = Recipe | BlendRecipe


def recipe_of(dataset: Dataset, batching: Batching, seed: int = 0, *, split: str | None = None) -> AnyRecipe:
    if isinstance(dataset, BlendedDataset):
        return BlendRecipe.of(dataset, batching, seed, split=split)
    return Recipe.of(dataset, batching, seed, split=split)


def open_recipe(file: PathLike, *, within: Path | None = None) -> AnyRecipe:
    """A recipe of either sort. With `within`, it and every path that it names must lie in that folder."""
    path, content = read_recipe(file, within)
    return parse_recipe(content, path.parent, within=within, name=str(path))


def parse_recipe(
    content: str | bytes, folder: PathLike, *, within: Path | None = None, name: str = "recipe.toml"
) -> AnyRecipe:
    """A recipe's text, as if it lay in `folder`. Errors call it `name`."""

    def source_of(document: dict[str, Any]) -> Recipe:
        return replace(from_document(document, as_path(folder).resolve(), within), name=name)

    def build(document: dict[str, Any]) -> AnyRecipe:
        if not is_blend(document):
            return source_of(document)
        tables, settings = checked_blend(document)
        top = {key: value for key, value in document.items() if key not in ("blend", "split")}
        sources = {}
        for own, table in tables.items():
            rest = {key: value for key, value in table.items() if key not in BLEND_SOURCE_KEYS}
            sources[own] = replace(source_of({**top, "source": [rest]}), split=table.get("split"))
        weights = {own: table["weight"] for own, table in tables.items() if "weight" in table}
        if weights and (lacking := [own for own in tables if own not in weights]):
            raise ValueError(f"The source {quote(lacking[0])} has no weight. Give each source one, or none.")
        first = next(iter(sources.values()))
        return BlendRecipe(
            sources=sources,
            mix=Mix(weights or None, **settings),
            split=document.get("split"),
            batching=first.batching,
            seed=first.seed,
            name=name,
        )

    return with_document(content, name, build)


@contextmanager
def _about(source: str) -> Iterator[None]:
    """Errors say which source they are about."""
    try:
        yield
    except DataError as error:
        cause = f"In the source {quote(source)}: " + error.cause
        details = error.code, error.choices, error.question, error.advice
        raise DataError(cause, error.file, error.line, *details) from error


def _plain(number: float | None) -> float | None:
    """50, and not 50.0."""
    return int(number) if number is not None and number == int(number) < 2**53 else number
