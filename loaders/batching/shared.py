"""A large corpus's epochs, planned and sharded by one process of a machine and mapped by the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from loaders.batching.cursor import Position
from loaders.batching.epochs import is_weighted, most_copies, plan_epoch
from loaders.batching.plan import Plan
from loaders.batching.settings import Batching
from loaders.batching.sharding import shard
from loaders.core import Corpus
from loaders.core.arrays import IntArray
from loaders.core.sharing import Work, if_large, shared


def shared_plan(corpus: Corpus, batching: Batching, seed: int, epoch: int) -> tuple[Plan, Sequence[str]]:
    """As `plan_epoch`."""
    shelf = if_large(corpus.shelf, len(corpus))
    work = replace(_work("plan", corpus, batching, seed), turn=epoch)
    return shared(shelf, work, partial(plan_epoch, corpus, batching, seed, epoch, shelf))


def shared_shard(corpus: Corpus, plan: Plan, seed: int, world_size: int, position: Position) -> Plan:
    """As `shard`, for the corpus's `plan` of that epoch. The shapes come too: they take a pass over it."""
    cut = partial(shard, plan, world_size, position.skip, position.sorted_tail)
    if (shelf := if_large(corpus.shelf, len(corpus))) is None:
        return cut()

    def with_shapes() -> tuple[Plan, IntArray, Mapping[str, IntArray]]:
        sharded = replace(cut())
        return sharded, sharded.rows, sharded.widths

    work = _work("steps", corpus, plan.batching, seed)
    turn = position.epoch, position.skip, position.sorted_tail
    work = replace(work, settings=(work.settings, world_size), turn=turn, passed=plan)
    sharded, rows, widths = shelf.keep(work, with_shapes)
    vars(sharded).update(rows=rows, widths=widths)
    return sharded


def shared_copies(corpus: Corpus, batching: Batching, seed: int) -> IntArray | None:
    """As `most_copies`."""
    shelf = if_large(corpus.shelf, len(corpus)) if is_weighted(corpus) else None
    return shared(
        shelf, _work("copies", corpus, batching, seed), partial(most_copies, corpus, batching, seed)
    )


def _work(name: str, corpus: Corpus, batching: Batching, seed: int) -> Work:
    """All that shapes the plans of a run."""
    lengths = {field: column.lengths for field, column in corpus.fields.items()}
    if not is_weighted(corpus):
        return Work(name, lengths, (batching, seed), classes=(Plan, Batching))
    learned = [corpus.fields[field] for field in corpus.learned if corpus.mix.by == "loss_tokens"]
    blend = corpus.mix, list(corpus.sources), corpus.firsts.tolist(), corpus.counted
    return Work(name, (lengths, learned), (batching, seed, blend), classes=(Plan, Batching))
