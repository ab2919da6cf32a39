"""The batches of Ford's deepSpeech recipe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loaders.batching.collate import Batch
from loaders.batching.settings import Batching
from loaders.classic.batches import Batches, Source, Sparse, mapped_in_tf, open_dataset, real_cells, vocab_of
from loaders.core import Corpus, Dataset, Field, Ledger
from loaders.core.arrays import Array, offsets_of
from loaders.core.column import Chain
from loaders.core.origin import Origin
from loaders.core.spelling import visible
from loaders.loader import Loader

_BOUNDARIES = tuple(range(100, 1900, 100))
_PREFIXES = {"train": "train", "val": "dev", "valid": "dev", "dev": "dev", "test": "test"}


@dataclass(frozen=True, eq=False)
class SpeechBatches(Batches[tuple[Array, Sparse, Array]]):
    """`(feats, labels, seq_len)`: float32 [B, T, width], sparse int32 [B, L] and int32 [B]."""

    #: The character of each label. U+FFFD stands for a longer token, such as <unk>.
    alphabet: str

    @property
    def num_classes(self) -> int:
        """The labels and the CTC blank, which comes last."""
        return len(self.alphabet) + 1

    def to_tf(self, *, endless: bool = False) -> Any:
        """The same as a `tf.data.Dataset`, with the labels as a `SparseTensor`."""
        return mapped_in_tf(self.loader, endless, "speech")

    def _convert(self, batch: Batch) -> tuple[Array, Sparse, Array]:
        labels, real = batch["labels"], real_cells(batch, "labels")
        sparse = Sparse(np.argwhere(real), labels[real], np.array(labels.shape, np.int64))
        return batch["feats"], sparse, batch["feats_length"]


def speech(
    data: Source,
    split: str | Sequence[str] = "train",
    *,
    batch_size: int = 32,
    shuffle: bool = True,
    shortest_first: bool = False,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> SpeechBatches:
    """Utterances in 19 buckets. `shortest_first` runs epoch 0 by rising length (SortaGrad).

    "train" joins all train splits. "val" and "test" each need to match one split: to join several,
    list their names. `options` go to `loaders.load`.
    """
    dataset = open_dataset(data, "speech", {}, options)
    corpora = [dataset[name] for name in _split_names(dataset, split)]
    if corpora[0].fields["feats"].unit != "frames":
        raise ValueError(
            "The recipe's buckets count frames. Choose features='mfcc' or 'fbank', or use Loader."
        )
    batching = Batching(
        batch_size=batch_size, buckets=_BOUNDARIES, by="feats", shuffle=shuffle, shortest_first=shortest_first
    )
    loader = Loader(_joined(corpora), batching, seed, rank, world_size)
    tokens = vocab_of(corpora[0], "labels").tokens
    return SpeechBatches(loader, "".join(token if len(token) == 1 else "\ufffd" for token in tokens))


def _split_names(dataset: Dataset, split: str | Sequence[str]) -> list[str]:
    if not isinstance(split, str):
        if not split:
            raise ValueError(f"Name at least one split of: {visible(', '.join(dataset))}.")
        return list(dict.fromkeys(split))
    if split in dataset or split not in _PREFIXES:
        return [split]
    names = [name for name in dataset if name.startswith(_PREFIXES[split])]
    if len(names) > 1 and split != "train":
        raise ValueError(
            f"{split!r} could mean {visible(' or '.join(names))}. Name one, or pass {names} to join them."
        )
    return names or [split]


def _joined(corpora: list[Corpus]) -> Corpus:
    if len(corpora) == 1:
        return corpora[0]
    fields = {name: _chain([corpus.fields[name] for corpus in corpora]) for name in ("feats", "labels")}
    origin = _origins([corpus.origin for corpus in corpora])
    return Corpus(fields, origin, sum((corpus.ledger for corpus in corpora), Ledger(0, 0)))


def _origins(origins: list[Origin]) -> Origin:
    firsts = offsets_of(np.array([len(origin.files) for origin in origins]))[:-1]
    return Origin(
        tuple(file for origin in origins for file in origin.files),
        np.concatenate([origin.file_ids + first for origin, first in zip(origins, firsts, strict=True)]),
        np.concatenate([origin.lines for origin in origins]),
    )


def _chain(fields: list[Field]) -> Field:
    values, hashes = Chain(fields), np.concatenate([field.hashes for field in fields])
    if fields[0].is_tokens:
        # Each split numbers the tokens of its own text, so the ids are joined in their place.
        flat = np.concatenate([f.flat() if f.model_ids is None else f.model_ids[f.flat()] for f in fields])
        first = replace(fields[0], token_table=None, lookup=None, raw=None)
        return replace(first, values=flat, starts=offsets_of(values.lengths)[:-1], lengths=values.lengths)
    return replace(
        fields[0], values=values, starts=np.arange(len(hashes)), lengths=values.lengths, row_hashes=hashes
    )
