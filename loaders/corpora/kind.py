"""What a corpus kind provides. Adding one takes its own folder and a line in `loaders.corpora.kinds`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from loaders.core import Dataset, Finding
from loaders.core.finding import Remedy
from loaders.core.values import convert, hints
from loaders.corpora.context import ReadContext, Sources
from loaders.corpora.transforms import Transform
from loaders.formats.joined import SideFile
from loaders.formats.rows import Format
from loaders.io.access import allowed
from loaders.io.cache import stamp_files
from loaders.io.listing import Listing
from loaders.io.tasks import Runner
from loaders.tokenizers.base import Tokenizer


@dataclass(frozen=True)
class Layout:
    """The files that a kind found at a path.

    `splits` lists each split's files, and `extras` the files that serve all splits, by role ("vocab").
    `form` names which of the kind's formats this is. A layout that is not `confident` is plausible but
    bears none of the kind's marks, as any text could be a language-modelling corpus: detection
    prefers a confident one.
    """

    splits: Mapping[str, tuple[Path, ...]]
    extras: Mapping[str, Path] = field(default_factory=dict)
    form: str = ""
    confident: bool = True
    notes: tuple[str, ...] = ()
    #: In the form "parallel", whose splits list files in pairs, those that have no partner.
    unpaired: tuple[Path, ...] = ()
    #: What was guessed. Naming the kind settles some guesses, so they are not cached.
    doubts: tuple[Finding, ...] = field(default=(), repr=False)
    #: Whether the kind has itself decided which files belong together.
    grouped: bool = False
    #: The same corpus with a split for each file, where that differs. Those names stay usable.
    by_file: Layout | None = field(default=None, repr=False)
    #: Those that the options name, by option. A kind need not look for them.
    tokenizers: Mapping[str, Tokenizer] = field(default_factory=dict, repr=False)

    @property
    def digest(self) -> str:
        """Changes when a file is added, removed, renamed or given another role."""
        listed = {split: list(map(str, files)) for split, files in self.splits.items()}
        return xxhash.xxh3_64_hexdigest(ascii((listed, replace(self, splits={}))).encode())

    def stamp(self) -> str:
        """Changes whenever the files do."""
        # A tokenizer's files were confined when it was opened, unless they lie in the Hub's cache.
        others = [file for each in self.tokenizers.values() for file in each.files]
        return f"{stamp_files([*map(allowed, self.files), *others])}-{self.digest}"

    @cached_property
    def files(self) -> list[Path]:
        return list(
            dict.fromkeys([*(f for files in self.splits.values() for f in files), *self.extras.values()])
        )


@dataclass(frozen=True)
class Reopening:
    """What `Kind.attach` may use."""

    #: The folder that files must lie in.
    within: Any
    runner: Runner
    #: `cached(name, stamp, build)` keeps a value beside the corpus's own entry, until its stamp changes.
    cached: Callable[[str, str, Callable[[Any], Any]], Any]


def as_opened(sources: Sources, layout: Layout, options: Any, root: Path) -> Iterable[Format]:
    return (form for formats in sources.values() for form in formats)


@dataclass(frozen=True)
class Kind:
    name: str
    #: A frozen dataclass of the kind's options, with their defaults. Its instance is passed below.
    options: Callable[..., Any]
    #: Finds the files from names and first bytes, or returns None. The flag says that the user named
    #: this kind, so doubtful files should be taken and their faults reported by reading them.
    locate: Callable[[Listing, Any, bool], Layout | None]
    #: Says how the files of one split are written.
    open: Callable[[Sequence[Path], Layout, Any], Iterable[Format]]
    #: Encodes one example per sound row. Findings and notes go on the `ReadContext`. The result is cached.
    read: Callable[[Sources, Layout, Any, ReadContext], Dataset]
    #: Every file of rows as `read` parses it, if that selects columns or reads files of no split.
    formats: Callable[[Sources, Layout, Any, Path], Iterable[Format]] = as_opened
    #: The files that a clean copy keeps in step with one file of rows.
    side_files: Callable[[Path, Layout, Any], Iterable[SideFile]] = lambda file, layout, options: ()
    #: After the cache: gives fields the `Column`s that fetch their values from the corpus's own files.
    attach: Callable[[Dataset, Any, Layout, Reopening], Dataset] = lambda dataset, *_: dataset
    #: The checks that only this kind has, over `dataset.rows`.
    check: Callable[[Dataset, Any, Runner], Iterable[Finding]] = lambda dataset, options, runner: ()
    #: How the suggestions of those checks are applied, by code.
    remedies: Mapping[str, Remedy] = field(default_factory=dict, hash=False)
    #: What cuts, joins or drops rows under these options, in order.
    transforms: Callable[[Any], Iterable[Transform]] = lambda options: ()
    #: Options that `read` ignores, so that changing them keeps the cache.
    uncached_options: tuple[str, ...] = ()
    #: Options that name files: a recipe stores them relative to itself, and a shared app confines them.
    path_options: tuple[str, ...] = ()
    #: The input field and its label, where one input should have one label.
    labelled: tuple[str, str] | None = None

    def make_options(self, given: Mapping[str, Any]) -> Any:
        """An instance of `options`. Text is converted to the type that each option wants."""
        types = hints(self.options)
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in types:
                known = ", ".join(types)
                raise ValueError(f"The {self.name} kind has no option {name!r}. Its options are: {known}.")
            try:
                values |= {} if value is None else {name: convert(value, types[name])}
            except ValueError as error:
                raise ValueError(f"The option {name} {error}.") from None
        return self.options(**values)
