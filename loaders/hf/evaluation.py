"""One evaluation by a Transformers `Trainer`, in which each example counts once.

Batch i goes to rank `i % world_size`. A rank that has none left for the last step runs a stand-in, so
that all ranks make the same collective calls, and nothing of it is kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from accelerate.utils import recursively_apply
from torch.utils.data import DataLoader

from loaders.batching.cursor import Position
from loaders.batching.settings import Batching
from loaders.batching.stream import RankBatches
from loaders.core.arrays import IntArray, offsets_of
from loaders.core.blend import Blend, Mix
from loaders.core.field import IGNORED
from loaders.frameworks.accelerate import delivered
from loaders.frameworks.torch import tensors


def unsharded(stream: RankBatches, in_order: bool) -> RankBatches:
    """The same examples for one rank, with those that `drop_last` would leave out.

    `in_order` gives each a row of its own, in the corpus's order and within the same budget.
    """
    batching = replace(stream.batching, drop_last=False)
    # An evaluation takes each example of a blend once, whatever the weights.
    corpus = replace(stream.corpus, mix=Mix()) if isinstance(stream.corpus, Blend) else stream.corpus
    collator = replace(stream.collator, copies=None)
    whole = replace(
        stream, corpus=corpus, batching=batching, collator=collator, rank=0, world_size=1, _planned=None
    )
    if not in_order:
        return whole
    plan = whole.plan(0)
    corpus = stream.corpus.take(np.sort(plan.indices))
    rows, cells = batching.batch_size, batching.max_tokens
    if batching.pack is not None:
        rows, cells = None, int(plan.rows.max(initial=1)) * batching.pack
    plain = Batching(
        batch_size=rows, max_tokens=cells, pad_to_multiple=batching.pad_to_multiple, shuffle=False
    )
    collator = replace(collator, fields=corpus.fields, label=corpus.label)
    return replace(whole, corpus=corpus, batching=plain, collator=collator, _planned=None)


def planned_rows(stream: RankBatches) -> IntArray:
    """In order, the examples that no cap leaves out."""
    return np.sort(unsharded(stream, in_order=False).plan(0).indices)


def gaps_of(stream: RankBatches) -> IntArray:
    """For each example that a cap leaves out, how many are evaluated before it."""
    kept = planned_rows(stream)
    return np.searchsorted(kept, np.setdiff1d(np.arange(len(stream.corpus)), kept))


def with_gaps(values: Any, gaps: IntArray) -> Any:
    """Predictions or labels, with a row of NaN or -100 put in before each of the rows `gaps`.

    Transformers gives an array, a list of each batch's array, or several such results in a tuple or a dict.
    """
    if isinstance(values, np.ndarray):
        return np.insert(values, gaps, np.nan if values.dtype.kind == "f" else IGNORED, axis=0)
    if isinstance(values, Mapping):
        return {key: with_gaps(each, gaps) for key, each in values.items()}
    if isinstance(values, tuple):
        return tuple(with_gaps(each, gaps) for each in values)
    if isinstance(values, list):
        starts = offsets_of(np.array([_row_count(batch) for batch in values]))[:-1]
        homes = np.searchsorted(starts, gaps, side="right") - 1
        return [with_gaps(batch, gaps[homes == at] - starts[at]) for at, batch in enumerate(values)]
    return values


def _row_count(batch: Any) -> int:
    if isinstance(batch, np.ndarray):
        return len(batch)
    return _row_count(next(iter(batch.values() if isinstance(batch, Mapping) else batch)))


@dataclass(eq=False)
class _Batches:
    stream: RankBatches

    def __len__(self) -> int:
        """The number of examples, which is what a Trainer takes a dataset's length for."""
        return len(self.stream.plan(0).indices)

    def __getitem__(self, step: int) -> dict[str, Any]:
        return tensors(self.stream.batch(Position(step=step)))


class Evaluation(DataLoader):  # type: ignore[misc]
    """This rank's batches of an unsharded `stream`, and the loss summed over them."""

    def __init__(self, stream: RankBatches, accelerator: Any, **options: Any) -> None:
        rows, world_size = stream.plan(0).rows, accelerator.num_processes
        if not len(rows):
            raise ValueError("There is no example to evaluate. See the loader's ledger for where they went.")
        #: By step and rank, the rows that count.
        self._rows = np.pad(rows, (0, -len(rows) % world_size)).reshape(-1, world_size)
        steps = np.arange(accelerator.process_index, self._rows.size, world_size) % len(rows)
        # Its own generator, so that an evaluation does not shift the dropout of the training around it.
        super().__init__(
            _Batches(stream), batch_size=None, sampler=steps.tolist(), generator=torch.Generator(), **options
        )
        self._accelerator, self._step = accelerator, 0
        self._totals = torch.zeros(2, device=accelerator.device)

    def __iter__(self) -> Iterator[Any]:
        self._totals.zero_()
        for step, batch in enumerate(delivered(self._accelerator, super().__iter__(), len(self))):
            self._step = step
            yield batch

    def add(self, loss: Any, tokens: Any) -> None:
        """Count the present batch's mean `loss` over its `tokens`."""
        if self._rows[self._step, self._accelerator.process_index] and tokens:
            self._totals += torch.stack([loss.float() * tokens, tokens])

    def loss(self) -> float:
        """The mean over the tokens of all ranks."""
        loss, tokens = self._accelerator.reduce(self._totals, "sum")
        return float(loss / tokens)

    def gather(self, nested: Any) -> Any:
        """The present step's rows from all ranks. Ranks hold different numbers of them."""
        counts = self._rows[self._step]
        most, own = int(counts.max()), int(counts[self._accelerator.process_index])
        kept = torch.from_numpy((np.arange(most) < counts[:, None]).ravel())

        def gathered(values: Any) -> Any:
            padded = values.new_zeros(most, *values.shape[1:])
            padded[:own] = values[:own]
            return self._accelerator.gather(padded)[kept]

        return recursively_apply(gathered, nested)
