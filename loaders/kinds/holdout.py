"""The option `holdout`: which rows of the training split make a dev split.

A row's side follows from a hash of its own content, so equal rows share it and no other row can change it.
Reading only marks the rows. Reviews, copies and comparisons go by the files' own splits, and the cut comes
after them.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import (
    TEXT,
    HashArray,
    combined,
    is_empty,
    row_blocks,
    to_numpy,
    without_zero_fractions,
)
from loaders.core.field import hash_bytes
from loaders.core.holdout import HELD_OUT, holds_out, parted
from loaders.core.phrases import option, the_option
from loaders.core.spelling import count_of, listed, quote, visible
from loaders.core.splits import role_of, training_splits
from loaders.formats.columns import as_text
from loaders.formats.rows import Table
from loaders.io.tasks import Runner
from loaders.kinds.source import Source
from loaders.kinds.source_rows import SourceRows
from loaders.kinds.spec import Spec

_NO_LETTER = re.compile(r"[\W_]+")
_ASCII_NO_LETTER = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TASK_SIZE = 1 << 18
#: What says which stretch of audio a row is, or stands for a content that lies elsewhere.
_RECORDING = ("audio", "offset")


def refuse_own_dev(spec: Spec) -> None:
    """A file that is opened alone is there to be trained on, whatever it is called."""
    own = [split for split in spec.split_names if role_of(split) == "dev"]
    if own and len(spec.split_names) > 1:
        if spec.split_by:
            raise ValueError(
                option("holdout")
                + f" makes a dev split, but the column {visible(spec.split_by.column)} gives one. Remove "
                + option("holdout")
                + "."
            )
        file = spec.splits[own[0]][0].file.name if spec.splits[own[0]] else own[0]
        raise ValueError(
            option("holdout")
            + f" makes a dev split, but the data has one: {visible(file)}. Remove "
            + option("holdout")
            + ", or leave that file out with "
            + the_option("files")
            + "."
        )


def marked(source: Source, runner: Runner, corpus: Corpus) -> Corpus:
    """A training split with `held_out` set, and any other as it is."""
    if corpus.split not in training_splits(source.spec.splits):
        return corpus
    # A sentence with several translations, also into other languages, is scored only if none was trained on.
    is_pair = {"source", "target"} == {name for name in corpus.fields if not name.startswith("_")}
    hashes = (
        combined(field_hashes(corpus.fields["source"], runner)) if is_pair else content_hashes(corpus, runner)
    )
    if (column := source.options.holdout_by) is not None and len(corpus):
        cells = without_zero_fractions(pc.utf8_trim_whitespace(as_text(_cells(source, corpus, column))))
        hashes = np.where(is_empty(cells), hashes, combined(_folded_hashes(cells)))
    return replace(corpus, held_out=(hashes >> np.uint64(11)) * 2.0**-53 < source.options.holdout)


def holdout_notes(spec: Spec, rows: Mapping[str, Corpus]) -> list[str]:
    """What was held out, in sentences. Raises if that is nothing or everything."""
    if not holds_out(rows):
        return []
    share, column, notes = spec.options.holdout, spec.options.holdout_by, []
    how = f"by the column {visible(column)}" if column else "by a hash of their content"
    for name, (home, held) in parted(rows).items():
        if rows[home].held_out is None or role_of(name) != HELD_OUT:
            continue
        whole = visible(f"of the {count_of(len(rows[home]), 'row')} of {home}")
        if len(rows[home]) and len(held) in (0, len(rows[home])):
            what, remedy = ("all", "Lower") if len(held) else ("none", "Raise")
            other = ", or choose a column with more values" if column else ""
            raise ValueError(
                option("holdout", f"{share:g}")
                + f" takes {what} {whole}, which are chosen {how}. {remedy} it{other}."
            )
        notes.append(f"The split {visible(name)} is {len(held):,} {whole}, held out {how}.")
    return notes


def content_hashes(corpus: Corpus, runner: Runner) -> HashArray:
    """Of what the model is given, less the label. No tokenizer, template, id or container changes them."""

    def of_texts(texts: pa.Array) -> HashArray:
        blocks = row_blocks(to_numpy(pc.binary_length(texts.fill_null(""))), _TASK_SIZE)
        return _hashed((texts[rows] for rows in blocks), runner)

    attributes = corpus.attributes
    if "messages" in attributes:
        return combined(of_texts(attributes["messages"]))
    fields = [field for name, field in corpus.fields.items() if not name.startswith("_")]
    names = [name for name in _RECORDING if name in attributes]
    if any(field.values is None for field in fields):
        names = [name for name in attributes if not name.startswith("_")]
    return combined(
        *(field_hashes(field, runner) for field in fields),
        *(of_texts(attributes[name].cast(TEXT)) for name in names),
    )


def field_hashes(field: Field, runner: Runner) -> HashArray:
    """The same for one field."""
    if field.raw is None and field.token_table is None:
        return field.hashes
    return _hashed(map(_without_marks(field).joined, row_blocks(field.lengths, _TASK_SIZE)), runner)


def _without_marks(field: Field) -> Field:
    return replace(field, lengths=np.maximum(field.lengths - field.end_marks, 0))


def _hashed(blocks: Iterable[pa.Array], runner: Runner) -> HashArray:
    return np.concatenate([np.zeros(0, np.uint64), *runner.map(_folded_hashes, blocks, "Hashing the rows")])


def _folded_hashes(texts: pa.Array) -> HashArray:
    """Equal for texts that differ only in case, accents, spacing or punctuation. Recipes depend on them."""
    return np.fromiter((hash_bytes(_folded(text or "")) for text in texts.to_pylist()), np.uint64, len(texts))


def _folded(text: str) -> bytes:
    if text.isascii():
        return text.encode().lower().translate(None, _ASCII_NO_LETTER)
    return _NO_LETTER.sub("", unicodedata.normalize("NFKD", text).casefold()).encode()


def _cells(source: Source, corpus: Corpus, column: str) -> pa.Array:
    """Each row's value in a column of its file, in an attribute or in a field. Corrections do not count."""
    of_files = source.spec.columns if all(isinstance(form, Table) for form in source.spec.formats) else {}
    own = [name for name in (*corpus.attributes, *corpus.fields) if not name.startswith("_")]
    known = list(dict.fromkeys([*of_files, *own]))
    name = column if column in known else next((n for n in known if n.lower() == column.lower()), None)
    if name is None:
        raise ValueError(
            option("holdout_by")
            + f" must name a column, and there is no {quote(column)}. There is: {listed(known, 12)}."
        )
    if name in corpus.attributes:
        return corpus.attributes[name]
    if name in of_files:
        return SourceRows(source).read(name, corpus.origin)
    return _without_marks(corpus.fields[name]).joined(slice(None))
