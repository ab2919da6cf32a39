"""The batches of a corpus, epoch by epoch, for one rank of a training job."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from loaders.batching import resume
from loaders.batching.caps import refuse_misfits, refuse_packed_labels
from loaders.batching.collate import Batch, Collator
from loaders.batching.cursor import Cursor, Position
from loaders.batching.settings import Batching, whole_number
from loaders.batching.shared import shared_copies
from loaders.batching.stream import RankBatches, call_before_last
from loaders.batching.transform import Transform
from loaders.core import Corpus, Ledger
from loaders.core.arrays import IntArray
from loaders.frameworks import require
from loaders.frameworks.callers import check_reader


class Loader:
    """Iterating gives an epoch of dicts of NumPy arrays: `<field>`, `<field>_length`, `index`, any `label`.

    After a finished pass, the next one is the next epoch, unless `set_epoch` chooses another. All ranks
    take equally many steps, and together they see each example once. In a job of several processes,
    iterating needs `rank` and `world_size`. Examples that fit no row or budget need `max_length`.

    `masks` adds a boolean `<field>_mask`, and `time_major` puts time before rows. A thread keeps
    `prefetch` runs of batches ready, each of about 4 MB or one larger batch; 0 starts no thread.
    `transform(batch, rng)` returns the batch to use. Its `rng` depends only on seed, epoch and batch.
    """

    def __init__(
        self,
        corpus: Corpus,
        batching: Batching,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        *,
        masks: bool = False,
        time_major: bool = False,
        prefetch: int = 2,
        transform: Transform | None = None,
    ) -> None:
        if not isinstance(corpus, Corpus):
            raise TypeError(
                f'A Loader takes one split, as in dataset["train"] or Corpus.from_sequences(...), '
                f"not a {type(corpus).__name__}."
            )
        if not isinstance(batching, Batching):
            raise TypeError(f"A Loader takes settings such as Batching(batch_size=32), not {batching!r}.")
        has_rank = rank is not None and world_size is not None
        rank = 0 if rank is None else whole_number("rank", rank, 0)
        world_size = 1 if world_size is None else whole_number("world_size", world_size)
        if rank >= world_size:
            raise ValueError(f"rank counts from 0 and must be below world_size={world_size}, not {rank}.")
        seed, prefetch = whole_number("seed", seed, 0), whole_number("prefetch", prefetch, 0)
        if transform is not None and not callable(transform):
            raise TypeError(f"transform must be a function of a batch and an rng, not {transform!r}.")
        # Settings that cannot work fail here rather than at the first step.
        refuse_packed_labels(corpus, batching)
        collator = Collator(corpus.fields, masks, time_major, corpus.label)
        collator.specs(batching)
        refuse_misfits(corpus, batching)
        if batching.pack is not None and batching.fixed_shapes:
            collator = replace(collator, copies=shared_copies(corpus, batching, seed))
        self._stream = RankBatches(
            corpus, batching, seed, rank, world_size, collator, prefetch, transform, has_rank
        )
        self._cursor = Cursor()
        self._stream.sharded(Position())

    @classmethod
    def from_recipe(
        cls,
        path: str | os.PathLike[str],
        split: str | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        *,
        masks: bool = False,
        time_major: bool = False,
        prefetch: int = 2,
        transform: Transform | None = None,
    ) -> Loader:
        """The batches that the app showed for this recipe. `split` defaults to "train" if there is one.

        Raises `DataError` if the data or its review would now give other batches than the recipe recorded.
        """
        from loaders.recipe import open_recipe

        recipe = open_recipe(path)
        corpus, batching = recipe.training_data(split)
        options: dict[str, Any] = {"masks": masks, "time_major": time_major, "prefetch": prefetch}
        return cls(corpus, batching, recipe.seed, rank, world_size, transform=transform, **options)

    def __iter__(self) -> Generator[Batch, None, None]:
        check_reader("a Loader", self._stream)
        return self._stream.counted(self._cursor, self._cursor.begin())

    def __len__(self) -> int:
        """The steps of the next pass: after a resume, those that are left of the epoch."""
        return self._stream.steps_left(self._cursor.origin)

    def __repr__(self) -> str:
        stream = self._stream
        return f"Loader({len(self):,} steps in epoch {self.epoch}, rank {stream.rank} of {stream.world_size})"

    @property
    def corpus(self) -> Corpus:
        return self._stream.corpus

    @property
    def batching(self) -> Batching:
        return self._stream.batching

    @property
    def epoch(self) -> int:
        """That of the latest pass, until the next begins."""
        return self._cursor.origin.epoch

    @property
    def dropped(self) -> Mapping[str, IntArray]:
        """The examples that no rank sees in this epoch, by the setting that left them out."""
        return self._stream.sharded(self._cursor.start).dropped

    @property
    def ledger(self) -> Ledger:
        """Where every row went, from the files to this epoch's batches on all ranks."""
        return self.corpus.ledger_without(self.dropped)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch. Naming the one that is being resumed keeps the resume point."""
        resume.set_epoch(self._cursor, epoch)

    def seek(self, step: int) -> None:
        """Resume a run in which each rank has had `step` batches since epoch 0, on this number of ranks.

        With gradient accumulation that is more than the optimizer's count of steps.
        """
        resume.seek(self._stream, self._cursor, step)

    def state_dict(self, *, steps: int | None = None) -> dict[str, Any]:
        """The position after the batches consumed so far, as JSON-able data that is the same on every rank.

        tf.data and DataLoader workers read ahead, so with them pass `steps`: how many batches the job
        has taken since the last `set_epoch`, `load_state_dict` or `seek`.
        """
        return resume.save(self._stream, self._cursor, steps)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass the rest of the saved epoch, on this or any other number of ranks."""
        resume.load(self._stream, self._cursor, state)

    def to_tf(self, *, endless: bool = False) -> Any:
        """A `tf.data.Dataset` of the same dicts. After a finished pass comes the next epoch.

        With `endless`, one pass runs through epoch after epoch. A state from the very end of an epoch
        goes on with the next, unless `set_epoch` has named the saved one since.
        """
        require("tensorflow")
        self._stream.require_rank()
        from loaders.frameworks.tensorflow import dataset

        return dataset(self._stream, self._cursor, endless)

    def to_torch(self) -> Any:
        """An `IterableDataset` of the same dicts, for `DataLoader(..., batch_size=None)`."""
        require("torch")
        from loaders.frameworks.torch import Batches

        return Batches(self._stream, self._cursor)

    def to_dataloader(self, **kwargs: Any) -> Any:
        """A PyTorch `DataLoader` of the same dicts, for Accelerate's `prepare` and Lightning's `fit`.

        Each pass is the next epoch. A loader without a rank takes that of its process. `kwargs`, such as
        `num_workers`, go to the `DataLoader`.
        """
        require("torch")
        from loaders.frameworks.dataloader import dataloader

        return dataloader(self._stream, self._cursor, kwargs)

    def batch_sampler(self) -> BatchSampler:
        """This rank's batches as lists of indices, for `DataLoader(own_dataset, batch_sampler=...)`."""
        return BatchSampler(self._stream, self._cursor)


@dataclass(frozen=True, eq=False)
class BatchSampler:
    _stream: RankBatches
    _cursor: Cursor

    def __len__(self) -> int:
        return self._stream.steps_left(self._cursor.origin)

    def __iter__(self) -> Iterator[list[int]]:
        check_reader("batch_sampler()", self._stream)
        position, finish = self._cursor.begin_uncounted()
        plan, steps = self._stream.sharded(position), self._stream.share(position)
        batches = (plan[step].tolist() for step in steps)
        return call_before_last(batches, len(steps), finish)
