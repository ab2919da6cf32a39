"""The examples of one split."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import xxhash

from loaders.core.arrays import TEXT, Array, BoolArray, HashArray, IntArray, combined, mix
from loaders.core.field import IGNORED, LABEL, Field, hash_texts, with_label_padding
from loaders.core.finding import Finding, Severity
from loaders.core.ledger import Ledger, TokenLedger
from loaders.core.meta import Meta, OtherColumns, refuse_rows
from loaders.core.origin import Origin
from loaders.core.sharing import Shelf, Work, if_large, shared
from loaders.core.spelling import visible
from loaders.core.tokens import counted_fields

_BLOCK = 1 << 16  # rows in one step of a pass: its temporaries stay in the processor's cache


class RowSource(Protocol):
    def rows_of(self, origin: Origin) -> Origin: ...

    def to_hf(self, rows: Origin) -> Any: ...


@dataclass(frozen=True, eq=False)
class Corpus:
    """Named fields of equal count, with each example's origin.

    `attributes` are what reading notes of each example and the model is not fed, such as an utterance id.
    `ledger` accounts for the rows of the source files.
    """

    fields: Mapping[str, Field]
    origin: Origin
    ledger: Ledger
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    split: str | None = None
    #: For each field that the option `truncate` has cut, how many tokens each example lost.
    truncated: Mapping[str, IntArray] = field(default_factory=dict)
    #: The source's other columns.
    other_columns: OtherColumns | None = None
    #: One number for each example: int64, or float32 for scores. One without a label has -100, or NaN.
    label: Array | None = None
    #: `classes[i]` names the label i, alike in all splits. Scores have no classes.
    classes: tuple[str, ...] = ()
    #: Reads the examples' rows from their files again.
    source: RowSource | None = None
    #: Before the option `holdout` has cut a training split: which of its rows go to dev.
    held_out: BoolArray | None = None
    #: In `Dataset.rows`: fields with the prefix that their examples get. Checks and reviews do not see it.
    prefixed: Mapping[str, Field] = field(default_factory=dict)
    #: Where a machine's processes share their work on it. None for data in memory, and without the cache.
    shelf: Shelf | None = None
    #: The errors on rows that hold a text which the review has replaced. `meta` and `to_hf` raise them.
    leftovers: Sequence[Finding] = ()

    def __post_init__(self) -> None:
        counts = {name: len(column) for name, column in self.fields.items()}
        if set(counts.values()) != {len(self.origin.lines)}:
            raise ValueError(f"Fields must hold equally many examples, but their counts are {counts}.")
        if self.label is not None and len(self.label) != len(self):
            raise ValueError(f"There are {len(self.label):,} labels for {len(self):,} examples.")

    @classmethod
    def from_sequences(cls, **fields: Sequence[Any]) -> Corpus:
        """From data in memory: `Corpus.from_sequences(tokens=[[5, 3], [7]])`.

        Each row is a list or array of ids, or a [frames, width] array of floats.
        `label` may be one number a row.
        """
        label = None
        if len(fields.get(LABEL, ())) and np.ndim(fields[LABEL][0]) == 0:
            label = np.asarray(fields.pop(LABEL))
            if label.dtype.kind not in "iubf":
                raise TypeError(f"A label must be a number, not {label.dtype}. Number the classes first.")
            label = label.astype(np.float32 if label.dtype.kind == "f" else np.int64)
        corpus = cls.from_fields({name: Field.from_sequences(rows) for name, rows in fields.items()})
        return replace(corpus, label=label)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Field]) -> Corpus:
        """From ready fields that come from no file."""
        if not fields:
            raise ValueError("A corpus needs at least one field, as in from_sequences(tokens=[[5, 3], [7]]).")
        for name in fields:
            if name == "index" or (name.endswith("_length") and name.removesuffix("_length") in fields):
                raise ValueError(f"Batches use the name {name!r} themselves. Give the field another.")
        count = len(next(iter(fields.values())))
        origin = Origin(("<memory>",), np.zeros(count, np.int32), np.arange(1, count + 1))
        return cls(with_label_padding(fields), origin, Ledger(count, count)).with_tokens_read()

    def __len__(self) -> int:
        return len(self.origin.lines)

    def __getitem__(self, row: int) -> dict[str, Array]:
        """One example as the model gets it: by field, and its `label`."""
        if not -len(self) <= row < len(self):
            raise IndexError(f"There is no example {row} in a corpus of {len(self):,}.")
        example = {name: column[row] for name, column in self.fields.items() if column.values is not None}
        return example if self.label is None else {**example, LABEL: self.label[row]}

    def __iter__(self) -> Iterator[dict[str, Array]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} examples of {', '.join(self.fields)})"

    @property
    def meta(self) -> Mapping[str, pa.Array]:
        """The `attributes`, and every column that is no field. Such a column is read when it is asked for."""
        return Meta(self.origin, self.attributes, self.other_columns, self.leftovers)

    @property
    def meta_for_review(self) -> Mapping[str, pa.Array]:
        """As `meta`, also where it holds a replaced text: checks and reviewers must see that."""
        return Meta(self.origin, self.attributes, self.other_columns)

    def to_hf(self) -> Any:
        """The examples' rows as a `datasets.Dataset`: with the file's own columns, and as corrected."""
        if self.source is None:
            raise ValueError("This corpus was not read from files, so it has no rows to hand on. Use load.")
        rows = self.source.rows_of(self.origin)
        refuse_rows(rows, self.leftovers)
        return self.source.to_hf(rows)

    @property
    def unlabelled(self) -> BoolArray:
        """Which examples have no label."""
        if self.label is None:
            return np.ones(len(self), bool)
        return np.asarray(np.isnan(self.label) if self.label.dtype.kind == "f" else self.label == IGNORED)

    def label_text(self, row: int) -> str:
        """One example's label for a person to read: its class or its number, or nothing if it has none."""
        if self.label is None or np.isnan(value := self.label[row]):
            return ""
        if self.label.dtype.kind == "f":
            return str(value)
        return "" if value == IGNORED else self.classes[value] if self.classes else str(value)

    def with_label_hashes(self, hashes: HashArray) -> HashArray:
        """`hashes` of the examples, made to differ where their labels do."""
        if self.label is None:
            return hashes
        return mix(hashes * np.uint64(3) + mix(self.label.astype(np.float64).view(np.uint64)))

    def lengths(self, field: str | None = None) -> IntArray:
        """Each example's length in one field, or by default in whichever of its fields is longest."""
        if field is None:
            return np.asarray(np.maximum.reduce([column.lengths for column in self.fields.values()]))
        lengths = self._field(field).lengths.view()
        lengths.flags.writeable = False
        return lengths

    def text(self, row: int, field: str) -> str:
        """One field of one example, for a person to read."""
        return self._field(field).text(row)

    def place(self, row: int, field: str | None = None) -> tuple[str, int]:
        """The file, and the line or record number from 1, that an example or one of its fields came from."""
        files = self.origin.field_files.get(field or "", self.origin.files)
        return files[self.origin.file_ids[row]], int(self.origin.lines[row])

    def finding(
        self,
        row: int,
        code: str,
        severity: Severity,
        message: str,
        *,
        field: str | None = None,
        position: int | None = None,
        **more: Any,
    ) -> Finding:
        """A finding placed at an example. Audio is named by its id too: a record number says little."""
        if "id" in self.attributes and any(column.seconds for column in self.fields.values()):
            name = self.attributes["id"][row].as_py()
            message += f" Utterance {visible(name)}." if name and f'"{name}"' not in message else ""
        return Finding(
            code, severity, message, self.split, *self.place(row, field), position, field=field, **more
        )

    def take(self, rows: Sequence[int] | IntArray | BoolArray) -> Corpus:
        """The given examples, in that order, sharing their values. The ledger is carried over as it is."""
        picked = np.asarray(rows)
        picked = np.flatnonzero(picked) if picked.dtype == bool else picked.astype(np.int64)
        return replace(
            self,
            fields={name: column.take(picked) for name, column in self.fields.items()},
            origin=self.origin.take(picked),
            attributes={name: column.take(picked) for name, column in self.attributes.items()},
            truncated={name: lost[picked] for name, lost in self.truncated.items()},
            label=None if self.label is None else self.label[picked],
            held_out=None if self.held_out is None else self.held_out[picked],
            prefixed={name: column.take(picked) for name, column in self.prefixed.items()},
        )

    @property
    def truncated_count(self) -> int:
        """How many examples have lost tokens."""
        return int(np.count_nonzero(sum(self.truncated.values())))

    def token_count(self, rows: IntArray | BoolArray | slice = slice(None)) -> int:
        """The tokens of these examples, each once: a chat's labels are no further ones, but a target is."""
        return sum(int(column.lengths[rows].sum()) for column in counted_fields(self.fields))

    def with_tokens(self, tokens: TokenLedger) -> Corpus:
        return replace(self, ledger=self.ledger.with_tokens(tokens))

    def with_tokens_read(self) -> Corpus:
        """With the tokens that it holds in its ledger, as read and used."""
        tokens = self.ledger.tokens
        return self.with_tokens(tokens.with_read(self.token_count() - tokens.used))

    def ledger_without(self, dropped: Mapping[str, IntArray]) -> Ledger:
        """The ledger once the examples in `dropped` are left out. A row is used while any part of it is."""
        ledger, origin, kept = self.ledger, self.origin, np.ones(len(self), bool)
        if ledger.used != origin.row_count():
            # The corpus is a selection, so only its own examples can be accounted for.
            ledger, origin = Ledger(len(self), len(self)), replace(origin, spans=None)
        tokens, total = ledger.tokens, self.token_count()
        if tokens.used != total:
            tokens = TokenLedger(total, total)
        for reason, examples in dropped.items():
            kept[examples] = False
            tokens = tokens.drop(tokens.used - self.token_count(kept), reason)
            ledger = ledger.drop(ledger.used - origin.row_count(kept), reason)
        return ledger.with_tokens(tokens)

    @cached_property
    def hashes(self) -> HashArray:
        """A 64-bit hash of each example's tokens, but not its label. Fingerprints and reviews store it."""
        columns = [column.hashes for column in self.fields.values()]
        if any(column.values is None for column in self.fields.values()):
            # A length alone does not tell two utterances apart; their ids and paths do.
            columns += [hash_texts(column.cast(TEXT)) for column in self.attributes.values()]
        hashes = np.empty(len(self), np.uint64)
        for start in range(0, len(self), _BLOCK):
            hashes[start : start + _BLOCK] = combined(*(column[start : start + _BLOCK] for column in columns))
        return hashes

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the examples, their order or their ids, but not with where the files lie."""
        # Frames that lie in the data's own files are not read for this where their hashes are known.
        known = [column.values for column in self.fields.values() if column.row_hashes is not None]
        work = Work("fingerprint", (self.fields, self.attributes), passed=known)
        return shared(if_large(self.shelf, len(self)), work, self._fingerprint)

    def _fingerprint(self) -> str:
        digest = xxhash.xxh3_64(self.hashes.astype("<u8", copy=False).data)
        for name, column in self.fields.items():
            digest.update((name + column.settings).encode())
            if column.model_ids is not None:
                # A sum, because the order of the token table is no part of the data.
                pairs = mix(hash_texts(column.token_table) + column.model_ids.astype(np.uint64))
                digest.update(int(pairs[column.counts > 0].sum()).to_bytes(8, "little"))
        return digest.hexdigest()

    def _field(self, name: str) -> Field:
        if name not in self.fields:
            raise KeyError(f"There is no field {name!r}. The fields are: {', '.join(self.fields)}.")
        return self.fields[name]


def shelf_of(splits: Mapping[str, Corpus]) -> Shelf | None:
    """That of a dataset's splits, if together they are large."""
    shelf = next((corpus.shelf for corpus in splits.values()), None)
    return if_large(shelf, sum(map(len, splits.values())))
