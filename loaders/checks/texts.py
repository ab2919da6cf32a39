"""The text that rows hold, whatever their kind, and quick passes over all of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import IntArray, row_blocks, to_numpy
from loaders.core.field import hash_texts
from loaders.io.tasks import Runner
from loaders.kinds.conversations import is_chat, turns
from loaders.kinds.fields import spelled_fields
from loaders.kinds.utterances import transcript

_TASK_VALUES = 1 << 18


def content(corpus: Corpus) -> Corpus:
    """The corpus with each thing that a row says in one field.

    A language model's inputs and a chat's labels only repeat another field. A manifest's transcript is added.
    """
    fields = {name: corpus.fields[name] for name in spelled_fields(corpus)}
    if (said := transcript(corpus)) is not None and said not in fields:
        fields[said] = as_field(corpus.attributes[said])
    return replace(corpus, fields=fields)


def as_field(texts: pa.Array) -> Field:
    """Text that no tokenizer has split."""
    texts = texts.fill_null("")
    return Field.from_lengths(None, to_numpy(pc.utf8_length(texts)), raw=texts, row_hashes=hash_texts(texts))


def has_text(field: Field) -> bool:
    return field.raw is not None or (field.is_tokens and field.token_table is not None)


def texts_of(corpus: Corpus, row: int) -> Iterator[tuple[str, str]]:
    """A row's texts, each with its field. A chat has one for each turn, without the template's marks."""
    if is_chat(corpus):
        return (("input_ids", text) for _, text in turns(corpus, row))
    return ((name, field.text(row)) for name, field in corpus.fields.items() if has_text(field))


def text_sums(
    field: Field,
    weigh: Callable[[pa.Array], IntArray],
    runner: Runner,
    label: str,
    *,
    by_letter: bool = False,
) -> IntArray:
    """What `weigh` makes of each row. It must give a text the sum of what it gives the text's words.

    So each distinct word is weighed only once, which is many times quicker. If that holds `by_letter` too,
    the same goes for tokens that are parts of words.
    """
    words, styles = field.token_table, ("word", "list", *(("char", "subword") if by_letter else ()))
    if field.raw is None and field.style in styles and len(words) < field.lengths.sum():
        tasks = (words[rows] for rows in row_blocks(to_numpy(pc.binary_length(words)), _TASK_VALUES))
        return field.row_sums(np.concatenate([np.zeros(0, np.int64), *runner.map(weigh, tasks, label)]))
    blocks = list(row_blocks(field.lengths, _TASK_VALUES))
    sums = runner.map(weigh, map(field.joined, blocks), label, total=len(blocks))
    return np.concatenate([np.zeros(0, np.int64), *sums])
