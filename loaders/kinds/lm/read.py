"""Lines of tokens to inputs and targets.

A split is stored once, as `<eos> a b <eos> c <eos>`. The first line's targets are `a b <eos>`, and its
inputs are the same stretch one step earlier.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Vocab
from loaders.core.arrays import offsets_of
from loaders.core.holdout import cut_splits
from loaders.core.splits import training_splits
from loaders.core.vocab import MISSING
from loaders.formats.lines import drop_blank
from loaders.formats.rows import Rows
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.lm.options import Options
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import doubled_specials, own_vocab, tokenizer_of
from loaders.kinds.transforms import regroup
from loaders.kinds.vocabs import (
    counted_rows,
    earlier_vocab,
    keep_ids,
    open_vocab,
    refuse_cap,
    reject_unknown,
    training_vocab,
    with_separator,
    with_vocab,
)
from loaders.tokenizers.base import Tokenizer, Whitespace
from loaders.tokenizers.fields import end_lines
from loaders.tokenizers.vocabs import Specials, build_vocab

UNKNOWN, SEPARATOR = "<unk>", "<eos>"


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    tokenizer = tokenizer_of("targets", spec, context)
    vocab = open_vocab(spec.vocabs["vocab"], context) if spec.vocabs else own_vocab(tokenizer, context)
    refuse_cap(options.vocab_size, vocab, built=vocab is None)
    own = vocab.tokens[vocab.eos_id] if vocab and vocab.rules and vocab.eos_id is not None else None
    separator = options.separator or own or SEPARATOR
    splits = context.read(spec.splits, partial(_encode, tokenizer, separator), tokenizer.slow)
    if vocab is None:
        earlier = earlier_vocab("targets", context)
        built = _build_vocab(
            cut_splits(counted_rows(splits, context)), separator, options.vocab_size, earlier
        )
        vocab = keep_ids(built, "targets", options.vocab_size, context)
    else:
        vocab = with_separator(vocab, separator, context)
    context.notes.extend([f"The text is split {tokenizer.how}."] * (not isinstance(tokenizer, Whitespace)))
    context.notes.append(f"The vocabulary of {len(vocab):,} tokens is {vocab.origin}.")
    for split, corpus in with_vocab(splits, "targets", vocab).items():
        context.findings.extend(doubled_specials(corpus, "targets", tokenizer, eos=separator == own))
        corpus = reject_unknown(corpus, "targets", context)
        splits[split] = replace(corpus, fields=_both(corpus.fields["targets"]))
    return Dataset("lm", splits)


def join_lines(corpus: Corpus, min_length: int) -> Corpus:
    """Join whole lines until a sequence, with its first separator, reaches `min_length`. The tail is kept."""
    targets = corpus.fields["targets"]
    if min_length <= 2 or not len(corpus):
        return corpus
    offsets = offsets_of(targets.lengths)
    following = np.searchsorted(offsets, offsets[:-1] + min(min_length - 1, int(offsets[-1])))
    firsts, row = [], 0
    while row < len(corpus):
        firsts.append(row)
        row = following.item(row)
    cuts = np.array([*firsts, len(corpus)])
    edges = offsets[cuts]
    values, start = targets.values, int(targets.starts[0])
    if not np.array_equal(targets.starts, offsets[:-1] + start):
        # Lines were left out, so those that remain are no longer side by side.
        separator = corpus.fields["inputs"].stored(0)[:1]
        values, start = np.concatenate([separator, *(block for _, block in targets.blocks())]), 1
    joined = replace(targets, values=values, starts=edges[:-1] + start, lengths=np.diff(edges), raw=None)
    return replace(regroup(corpus, cuts[:-1], cuts[1:] - 1), fields=_both(joined))


def _both(targets: Field) -> dict[str, Field]:
    # A line that is cut short has not ended, so truncation must not keep its separator.
    targets = replace(targets, end_marks=0)
    return {"inputs": replace(targets, starts=targets.starts - 1, raw=None), "targets": targets}


def _encode(tokenizer: Tokenizer, separator: str, rows: Rows) -> Encoded:
    texts = rows.text
    if not isinstance(tokenizer, Whitespace):
        drop_blank(rows)
        texts = pc.ascii_trim_whitespace(texts)
    words, end = end_lines(replace(tokenizer.encode(texts), end_marks=0), separator)
    rows.drop(words.lengths == 0, "blank line")
    # Every chunk brings its own first separator, since the chunk before it may hold no row.
    words = replace(words, values=np.insert(words.flat(), 0, end), starts=words.starts + 1, end_marks=1)
    return {"targets": words}, {}


def _build_vocab(
    splits: Mapping[str, Corpus], separator: str, size: int | None, earlier: Vocab | None
) -> Vocab:
    specials = Specials(unk=UNKNOWN, eos=separator)
    vocab = training_vocab(splits, "targets", specials, size)
    if not len(vocab):
        vocab = build_vocab(
            vocab.token_table, replace(specials, first=(separator,)), style=vocab.style, origin=vocab.origin
        )
    others = [
        splits[name].fields["targets"] for name in splits if size or name not in training_splits(splits)
    ]
    used = (field.token_table.filter(field.counts > 0) for field in others)
    lacking = (tokens.filter(vocab.lookup(tokens) == MISSING) for tokens in used)
    if earlier is not None:
        lacking = (tokens.filter(earlier.lookup(tokens) == MISSING) for tokens in lacking if len(tokens))
    if vocab.unk_id is None and any(map(len, lacking)):
        origin = vocab.origin + f", with {UNKNOWN} added for tokens that only other splits have" * (not size)
        return build_vocab(
            vocab.token_table, replace(specials, last=(UNKNOWN,)), style=vocab.style, origin=origin
        )
    return vocab
