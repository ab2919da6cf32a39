"""What a recipe records of each vocabulary, to tell later whether its ids still mean the same."""

from __future__ import annotations

from typing import Any

import xxhash

from loaders.core import Dataset, Vocab
from loaders.core.field import hash_texts


def vocabularies_of(dataset: Dataset) -> dict[str, dict[str, Any]]:
    columns = next(iter(dataset.values())).fields
    return {name: _describe(column.vocab) for name, column in columns.items() if column.vocab is not None}


def _describe(vocab: Vocab) -> dict[str, Any]:
    digest = xxhash.xxh3_64(hash_texts(vocab.token_table).astype("<u8").tobytes())
    digest.update(repr(sorted(vocab.aliases.items())).encode())
    return {"size": len(vocab), "digest": digest.hexdigest()} | (
        {"tokenizer": vocab.rules} if vocab.rules else {}
    )
