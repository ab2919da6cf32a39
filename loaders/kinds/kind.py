"""What a kind provides. Adding one takes a folder here, a line in `registry`, and its detection."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Any

from loaders.core import Dataset, Field, Finding
from loaders.core.finding import Place, Remedy
from loaders.core.phrases import join_phrases, option, the_option
from loaders.core.values import convert, hints
from loaders.formats.rows import Targets
from loaders.io.tasks import Runner
from loaders.kinds.context import ReadContext
from loaders.kinds.fields import spells_unknown
from loaders.kinds.spec import Spec
from loaders.kinds.transforms import Transform
from loaders.tokenizers.base import Tokenizer


@dataclass(frozen=True)
class Reopening:
    """What `Kind.attach` may use."""

    #: The folder that files must lie in.
    within: Any
    runner: Runner
    #: `cached(name, stamp, build)` keeps a value beside the corpus's own entry, until its stamp changes.
    cached: Callable[[str, str, Callable[[Any], Any]], Any]
    #: If not, nothing of the data may stay on disk.
    uses_cache: bool


@dataclass(frozen=True)
class Kind:
    name: str
    #: A frozen dataclass of the kind's options, with their defaults. Its instance is passed below.
    options: Callable[..., Any]
    #: Encodes one example per sound row. Findings and notes go on the `ReadContext`. The result is cached.
    read: Callable[[Spec, ReadContext], Dataset]
    #: A frozen dataclass of what else `read` must be told, such as which column holds the lengths.
    choices: type | UnionType | None = None
    #: Before a first `read`: learns of each file what no option changes. The flag allows it to use the cache.
    index: Callable[[Spec, Runner, bool], None] = lambda spec, runner, keep: None
    #: The options that its tokenizers imply. Those that the user leaves open are set so, as if given.
    defaults: Callable[[Mapping[str, Tokenizer]], Mapping[str, Any]] = lambda tokenizers: {}
    #: After the cache: gives fields the `Column`s that fetch their values from the corpus's own files.
    attach: Callable[[Dataset, Spec, Reopening], Dataset] = lambda dataset, *_: dataset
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
    #: The two sides of a row that its checks hold against each other, in words.
    sides: str | None = None
    #: Whether its text could be in any language.
    is_prose: bool = True
    #: Whether each label stands over its own letters, so that rows can be graded reading by reading.
    is_aligned: bool = False
    #: What a person calls a row's one text, where its field has another name; and the columns it is made of.
    text_name: str | None = None
    text_columns: frozenset[str] = frozenset()
    #: Whether its option `columns` takes no more than one.
    reads_one_column: bool = False
    #: The class of `loaders.hf` that can hand its batches to a model.
    trainer: str | None = None
    #: Whether that must be given the model's processor.
    needs_processor: bool = False
    #: How many ids of a vocabulary that is built for a field go to other things than its text's tokens.
    reserved_ids: Callable[[Dataset, Field], int] = lambda dataset, field: 2 - spells_unknown(field)
    #: The folder of audio that a copy of the files must be opened with, if any.
    audio_root: Callable[[Dataset, Spec], Path | None] = lambda dataset, spec: None
    #: Writes the audio that belongs in a copy, given the rows that the copy lacks.
    copy_audio: Callable[[Spec, Collection[Place], Targets], None] = lambda spec, removed, targets: None
    #: Files that it finds by their names, each with what it is.
    own_files: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: A sentence for the verdict, where another kind or option may be what the user wants.
    advice: Callable[[Dataset], str] = lambda dataset: ""
    #: What a user says to choose it, where "It is" and its name would not do.
    answer: str | None = None

    def make_options(self, given: Mapping[str, Any]) -> Any:
        """An instance of `options`. Text is converted to the type that each option wants."""
        types = hints(self.options)
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in types:
                known = join_phrases(", ", map(option, types))
                raise ValueError(
                    f"The {self.name} kind has no option {name!r}. Its options are: " + known + "."
                )
            if name == "label" and type(value) is int:
                value = str(value)  # A column is named by its number where there is no header.
            try:
                values |= {} if value is None else {name: convert(value, types[name])}
            except ValueError as error:
                raise ValueError(the_option(name, "The") + f" {error}.") from None
        return self.options(**values)
