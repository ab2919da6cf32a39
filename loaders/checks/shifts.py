"""Splits that differ from the training data in length or in their share of unknown tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from loaders.core import Corpus, Field, Finding
from loaders.core.splits import training_splits
from loaders.core.vocab import MISSING
from loaders.io.shards import grouped

Share = Callable[[Field], float]

_MIN_ROWS = 20
_LENGTH_FACTOR = 1.5
_SIGMAS = 4.0  # A difference must also be beyond what sampling gives.
_UNKNOWN_POINTS, _UNKNOWN_FACTOR = 0.05, 2.0
# What a list of words may lack. A model's tokenizer spells words in pieces, and should lack next to nothing.
_UNKNOWN_SHARE, _TOKENIZER_SHARE = 0.2, 0.01


def check_shifts(splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    # MetaQA's 2-hop/dev is measured against 2-hop/train.
    families = grouped((name.rpartition("/")[0], name) for name in splits)
    bases = {
        name: base for names in families.values() for base in training_splits(names)[:1] for name in names
    }
    # What is measured of a training split is measured once, however many are compared with it.
    comparisons = {
        "length-shift": partial(_length_shift, cache(_spread)),
        "unknown-shift": partial(_unknown_shift, cache(_unknown_share), cache(_share_seen_once)),
    }
    for split, corpus in splits.items():
        base = splits[bases[split]]
        if not len(corpus) or not len(base):
            continue
        shared = [name for name in corpus.fields if name in base.fields]
        for code, compare in comparisons.items():
            # One finding says it: the fields of a row move together.
            for name in shared:
                if message := compare(corpus, base, name):
                    files = corpus.origin.field_files.get(name, corpus.origin.files)
                    yield Finding(code, "warning", message, split, files[0])
                    break


def _spread(field: Field) -> tuple[float, float]:
    """The mean length, and the variance of that mean."""
    return float(field.lengths.mean()), float(field.lengths.var() / len(field))


def _length_shift(
    spread: Callable[[Field], tuple[float, float]], corpus: Corpus, base: Corpus, name: str
) -> str | None:
    if corpus is base or min(len(corpus), len(base)) < _MIN_ROWS:
        return None
    (own, other), variances = zip(*(spread(each.fields[name]) for each in (corpus, base)), strict=True)
    noise, (low, high) = np.sqrt(sum(variances)), sorted((own, other))
    if high <= _LENGTH_FACTOR * low or high - low <= _SIGMAS * noise:
        return None
    unit = corpus.fields[name].unit
    return (
        f"The mean length of {name} is {own:,.1f} {unit} in {corpus.split}, but {other:,.1f} in {base.split}."
    )


def _unknown_shift(unknown: Share, seen_once: Share, corpus: Corpus, base: Corpus, name: str) -> str | None:
    own, other = (unknown(each.fields[name]) for each in (corpus, base))
    vocab = corpus.fields[name].vocab
    start = f"{own:.1%} of the tokens of {name} in {corpus.split} are unknown"
    is_tokenizer = vocab is not None and vocab.rules is not None and vocab.file is not None
    if is_tokenizer and own > _TOKENIZER_SHARE and (corpus is base or other <= _TOKENIZER_SHARE):
        return f"{start} to the tokenizer. Was it made for this language and script?"
    if corpus is base:
        wrong = own > _UNKNOWN_SHARE and vocab is not None and vocab.file is not None
        return f"{start}. Is the vocabulary right?" if wrong else None
    if own - other <= _UNKNOWN_POINTS:
        return None
    expected = other + seen_once(base.fields[name])
    if own - expected <= _UNKNOWN_POINTS or own < _UNKNOWN_FACTOR * expected:
        return None
    return (
        f"{own:.1%} of the tokens of {name} are unknown in {corpus.split}, against {other:.1%} in "
        f"{base.split}. New text of the same sort would have about {expected:.1%}."
    )


def _share_seen_once(field: Field) -> float:
    """Good and Turing's estimate of how much new text a vocabulary built from this field will lack."""
    if field.lookup is None or not field.lengths.any():
        return 0.0
    # A passage that comes again with each of its questions has no word just once.
    distinct = field.take(np.unique(field.hashes, return_index=True)[1])
    return float(
        np.count_nonzero((distinct.counts == 1) & (field.lookup != MISSING)) / distinct.lengths.sum()
    )


def _unknown_share(field: Field) -> float:
    """The share of tokens that reach the model as its unknown id."""
    if field.vocab is None or field.vocab.unk_id is None or not field.lengths.any():
        return 0.0
    unknown = field.table_ids == MISSING
    # GPT-2 calls its end mark the unknown token too, and knows every byte.
    if field.vocab.unk_id != field.vocab.eos_id:
        unknown |= field.table_ids == field.vocab.unk_id
    return float(field.counts[unknown].sum() / field.lengths.sum())
