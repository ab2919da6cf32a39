"""How a corpus is read, down to each file and column. Reading obeys this, and guesses nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from loaders.core.spelling import listed
from loaders.core.splits import in_order
from loaders.formats.rows import Format
from loaders.io.files import File
from loaders.tokenizers.vocab_files import VocabFile

#: What becomes of a column. The model gets fields and the label.
Role = Literal["field", "label", "id", "meta"]
#: Why a file is ignored. One that is `UNREAD` could be data.
UNREAD, NO_DATA, DOCUMENT = "not read", "not data", "document"
#: The split of the rows that a column of splits leaves blank.
UNASSIGNED = "unassigned"


@dataclass(frozen=True)
class SplitColumn:
    """A column that gives each row's split."""

    column: str
    #: By the cell's text, trimmed.
    values: Mapping[str, str]
    #: By file: the split of the rows whose cell is blank or absent.
    blank: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return list(in_order(dict.fromkeys([*self.values.values(), *self.blank.values()])))

    def split_of(self, value: str, file: str) -> str | None:
        """A correction may also give a split's own name."""
        if not value:
            return self.blank.get(file)
        return self.values.get(value, value if value in self.names else None)


@dataclass(frozen=True)
class Spec:
    kind: str
    #: An instance of the kind's `options`.
    options: Any
    #: Each split's files, with how they are written and which of their columns are read.
    splits: Mapping[str, tuple[Format, ...]]
    #: Every column, by the name that its file gives it.
    columns: Mapping[str, Role] = field(default_factory=dict)
    #: An instance of the kind's `choices`, if it has any.
    choices: Any = None
    #: By field: the built-in tokenizer that splits it, unless an option names one.
    splitting: Mapping[str, Literal["whitespace", "character"]] = field(default_factory=dict)
    #: By role, the files that serve all splits: rows such as a knowledge base, vocabularies, and any other.
    tables: Mapping[str, Format] = field(default_factory=dict)
    vocabs: Mapping[str, VocabFile] = field(default_factory=dict)
    aids: Mapping[str, File] = field(default_factory=dict)
    #: Every other file, and every folder that was not entered, with the reason.
    ignored: Mapping[str, str] = field(default_factory=dict)
    #: The toolkit in whose layout the files are.
    toolkit: str = ""
    #: The options that would confirm the choice of columns. None are left if the user has made it.
    confirming: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: If a column gives the splits, `splits` has all files under the name of the first.
    split_by: SplitColumn | None = None

    @property
    def split_names(self) -> list[str]:
        return self.split_by.names if self.split_by else list(self.splits)

    def formats_of(self, split: str) -> Sequence[Format]:
        """The files that may hold rows of a split."""
        return self.formats if self.split_by else self.splits[split]

    @property
    def unread(self) -> list[str]:
        """The ignored files and folders that could be data."""
        return [name for name, why in self.ignored.items() if why == UNREAD]

    @property
    def ignored_note(self) -> str:
        """Names the files that are `passed_over`. It is empty if there are none."""
        others = [name for name, why in self.ignored.items() if why == NO_DATA]
        groups = {"Not read": self.unread, "Not data": others}
        return " ".join(f"{why}: {listed(names)}." for why, names in groups.items() if names)

    @property
    def passed_over(self) -> list[str]:
        """The ignored files and folders, but for READMEs and the like, and for audio."""
        return [name for name, why in self.ignored.items() if why in (UNREAD, NO_DATA)]

    @cached_property
    def formats(self) -> list[Format]:
        return [form for formats in self.splits.values() for form in formats]

    @cached_property
    def files(self) -> dict[File, str]:
        """All that are read, each with its role."""
        roles = [(f, split) for split, forms in self.splits.items() for form in forms for f in form.files]
        if self.split_by:
            roles = [(file, ", ".join(self.split_names)) for file, _ in roles]
        roles += [(file, role) for role, table in self.tables.items() for file in table.files]
        roles += [(vocab.file, role) for role, vocab in self.vocabs.items()]
        roles += [(file, role.partition(":")[0]) for role, file in self.aids.items()]
        files: dict[File, str] = {}
        for file, role in roles:
            files.setdefault(file, role)
        return files
