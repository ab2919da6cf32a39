"""The text that a corpus's rows hold, whatever its kind."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Corpus, Field
from loaders.corpora.chat.transcript import is_chat, turns


def text_fields(corpus: Corpus) -> dict[str, Field]:
    """Those that can be spelled. A language model's inputs only repeat its targets."""
    fields = {name: f for name, f in corpus.fields.items() if f.is_tokens and f.token_table is not None}
    if {"inputs", "targets"} <= set(fields) and fields["inputs"].values is fields["targets"].values:
        del fields["inputs"]
    return fields


def texts_of(corpus: Corpus, row: int) -> Iterator[tuple[str, str]]:
    """A row's texts, each with its field. A chat has one for each turn, without the template's marks."""
    if is_chat(corpus):
        return (("input_ids", text) for _, text in turns(corpus, row))
    return ((name, field.text(row)) for name, field in text_fields(corpus).items())
