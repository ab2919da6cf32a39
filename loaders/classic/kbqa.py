"""The batches of the `qa_kg` model in tensorflow/models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loaders.batching.collate import Batch
from loaders.batching.settings import Batching, whole_number
from loaders.classic.batches import Batches, Source, open_dataset, split_name, vocab_of
from loaders.core import Dataset, Field, Vocab
from loaders.core.arrays import Array, to_numpy
from loaders.core.holdout import home_split
from loaders.loader import Loader

_END = "<eos>"


@dataclass(frozen=True, eq=False)
class KbqaBatches(Batches[dict[str, Any]]):
    """Time-major dicts, under the recipe's own keys."""

    #: The one dictionary of entities, relations and words.
    vocab: Vocab
    #: The knowledge base: int32 [triples, 3] of subject, relation and object.
    kb: Array
    #: What every batch is padded to. By default, the length of the longest question in any split.
    t_encoder: int
    _layout: Array
    #: Each sample's question, and each question's answers.
    _questions: Array
    _answers: Field

    def _convert(self, batch: Batch) -> dict[str, Any]:
        words, questions = batch["question"], self._questions[batch["index"]].tolist()
        inputs = np.zeros((self.t_encoder, len(words)), np.int32)
        inputs[: words.shape[1]] = words.T
        return {
            "input_seq_batch": inputs,
            "seq_len_batch": batch["question_length"],
            "ans_label_batch": batch["answers"][:, 0].copy(),
            "gt_layout_batch": np.tile(self._layout[:, None], len(words)),
            "ans_set_labels_list": [set(self._answers[question].tolist()) for question in questions],
            "question_id_list": questions,
        }


def kbqa(
    data: Source,
    split: str | None = None,
    *,
    batch_size: int = 128,
    shuffle: bool = True,
    modules: Sequence[str] = ("_key_find", "_key_filter", "_val_desc", _END),
    layout: Sequence[str] = ("_key_find", "_key_filter", "_val_desc"),
    t_encoder: int | None = None,
    t_decoder: int = 5,
    prefetch_num: int = 2,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> KbqaBatches:
    """One sample for each answer of each question. Iterate for one pass, or call `endless()`.

    With `per_answer=False` a question is one sample, labelled with its first answer. Other `options`
    go to `loaders.load` too. `prefetch_num` is the loader's `prefetch`. The original's spellings,
    `T_encoder` and `T_decoder`, are taken as well.
    """
    t_encoder, t_decoder = options.pop("T_encoder", t_encoder), options.pop("T_decoder", t_decoder)
    prefetch = whole_number("prefetch_num", prefetch_num, 0)
    layout_ids = _layout_ids(list(modules), list(layout), t_decoder)
    dataset = open_dataset(data, "kbqa", {"per_answer": True}, options)
    name = split_name(dataset, split)
    corpus, table = dataset[name], dataset.tables["kb"]
    batching = Batching(batch_size=batch_size, shuffle=shuffle)
    return KbqaBatches(
        Loader(corpus, batching, seed, rank, world_size, prefetch=prefetch),
        vocab_of(corpus, "question"),
        np.column_stack([table[column].to_numpy() for column in ("subject", "relation", "object")]),
        _encoder_steps(dataset, name, t_encoder),
        layout_ids,
        to_numpy(corpus.attributes["question"]),
        dataset.rows[home_split(dataset, name)].fields["answers"],
    )


def _encoder_steps(dataset: Dataset, split: str, t_encoder: int | None) -> int:
    if t_encoder is None:
        return max(int(corpus.lengths("question").max(initial=0)) for corpus in dataset.values())
    longest = int(dataset[split].lengths("question").max(initial=0))
    if whole_number("t_encoder", t_encoder) < longest:
        raise ValueError(
            f"No question is cut, so the longest in {split} needs a t_encoder of {longest}, not {t_encoder}."
        )
    return int(t_encoder)


def _layout_ids(modules: list[str], layout: list[str], t_decoder: int) -> Array:
    for name in (*layout, _END):
        if name not in modules:
            raise ValueError(f"A layout needs {name!r} among the modules, which are: {', '.join(modules)}.")
    if len(layout) >= t_decoder:
        raise ValueError(
            f"This layout and its {_END} need a t_decoder of {len(layout) + 1}, not {t_decoder}."
        )
    return np.array([modules.index(name) for name in layout + [_END] * (t_decoder - len(layout))], np.int32)
