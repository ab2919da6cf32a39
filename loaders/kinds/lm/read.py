"""Lines, or the documents of a table, to inputs and targets.

A split is stored once, as `<eos> a b <eos> c <eos>`. The first line's targets are `a b <eos>`, and its
inputs are the same stretch one step earlier.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Vocab
from loaders.core.arrays import matches
from loaders.core.holdout import cut_splits
from loaders.core.splits import training_splits
from loaders.core.vocab import MISSING
from loaders.formats.columns import as_text, as_tokens
from loaders.formats.lines import drop_blank, report_invisible
from loaders.formats.rows import Rows
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.lm.choice import TextColumn
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.transforms import with_inputs
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import doubled_specials, own_vocab, tokenizer_of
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
_EMPTY = "empty document"


def read(spec: Spec, context: ReadContext) -> Dataset:
    options: Options = spec.options
    tokenizer = tokenizer_of("targets", spec, context)
    vocab = open_vocab(spec.vocabs["vocab"], context) if spec.vocabs else own_vocab(tokenizer, context)
    refuse_cap(options.vocab_size, vocab, built=vocab is None)
    own = vocab.tokens[vocab.eos_id] if vocab and vocab.rules and vocab.eos_id is not None else None
    separator = options.separator or own or SEPARATOR
    encode = partial(_encode_documents, spec.choices) if spec.choices else _encode_lines
    splits = context.read(spec.splits, partial(encode, tokenizer, separator), tokenizer.slow)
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
        splits[split] = replace(corpus, fields=with_inputs(corpus.fields["targets"]))
    return Dataset("lm", splits)


def _encode_lines(tokenizer: Tokenizer, separator: str, rows: Rows) -> Encoded:
    texts = rows.text
    if not isinstance(tokenizer, Whitespace):
        drop_blank(rows)
        texts = pc.ascii_trim_whitespace(texts)
    return _ended(tokenizer.encode(texts), separator, rows, "blank line")


def _encode_documents(column: TextColumn, tokenizer: Tokenizer, separator: str, rows: Rows) -> Encoded:
    """A document keeps all its whitespace: that of code has a meaning."""
    cells = rows.columns[column.name]
    texts = as_text(as_tokens(cells), joiner=" ") if column.is_split else as_text(cells)
    report_invisible(rows, texts)
    bare = texts
    if pc.match_substring(texts, separator).true_count:
        bare = pc.replace_substring_regex(texts, rf"({re.escape(separator)}\s*)+$", "")
    rows.drop(~matches(bare, r"\S"), _EMPTY)
    words = tokenizer.encode(bare)
    return _ended(words if words.raw is None else replace(words, raw=texts), separator, rows, _EMPTY)


def _ended(words: Field, separator: str, rows: Rows, if_empty: str) -> Encoded:
    words, end = end_lines(replace(words, end_marks=0), separator)
    rows.drop(words.lengths == 0, if_empty)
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
