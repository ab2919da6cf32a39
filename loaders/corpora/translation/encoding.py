"""One side's sentences to tokens, and its tokens to the model's ids."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Field, Finding, Vocab
from loaders.core.arrays import TEXT, to_numpy
from loaders.core.vocab import MISSING
from loaders.corpora.translation.subword import SubwordEncoder
from loaders.corpora.vocabs import surround, training_tokens, with_field
from loaders.io.merge import ReadContext
from loaders.io.tokens import append_value, split_characters, symbol_index
from loaders.io.words import split_words

PAD, EOS, UNK = "<pad>", "<EOS>", "UNK"

# Stands for EOS until the vocabulary is known. No token can be spelled so, but one can be spelled <EOS>.
_END = "\n\n"
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class Encoder:
    characters: bool = False
    subwords: SubwordEncoder | None = None
    #: For subwords, the id that ends a sentence, and the vocabulary's file.
    eos_id: int | None = None
    file: str | None = None

    def encode(self, texts: pa.Array) -> Field:
        """Each sentence's tokens and EOS. An empty sentence stays empty."""
        if self.subwords is None:
            split = (
                split_characters(pc.ascii_trim_whitespace(texts)) if self.characters else split_words(texts)
            )
            field, end = symbol_index(split, _END)
            return append_value(field, end, field.lengths > 0)
        try:
            field = Field.from_lengths(*self.subwords.encode_rows(pc.ascii_trim_whitespace(texts)))
        except DataError as error:
            raise DataError(error.finding.message, self.file, code=error.code) from error
        return field if self.eos_id is None else append_value(field, self.eos_id, field.lengths > 0)

    def empty(self) -> Field:
        return self.encode(pa.array([], TEXT))


def choose_encoder(vocab: Vocab | None, tokenizer: str | None, sample: Sequence[str]) -> Encoder:
    if vocab is not None and vocab.style == "subword":
        return Encoder(subwords=SubwordEncoder(vocab.tokens), eos_id=vocab.eos_id, file=vocab.file)
    if tokenizer is None and vocab is None:
        # Split on whitespace, unsegmented Chinese would be one token a sentence.
        text = "".join(sample)
        unspaced = len(_UNSPACED.findall(text))
        return Encoder(characters=2 * unspaced > len(text) and 5 * text.count(" ") < unspaced)
    return Encoder(characters=tokenizer == "character")


def finish_side(
    splits: dict[str, Corpus], side: str, encoder: Encoder, vocab: Vocab | None, context: ReadContext
) -> dict[str, Corpus]:
    """Map one side of every split to `vocab`, or to a vocabulary built from the training text."""
    if vocab is None:
        tokens, origin = training_tokens(splits, side, without=(PAD, EOS, UNK, _END))
        tokens = surround([PAD, EOS], tokens, [UNK])
        vocab = Vocab.from_tokens(
            tokens, pad=PAD, unk=UNK, eos=EOS, style="char" if encoder.characters else "word", origin=origin
        )
    if vocab.eos_id is None:
        message = f"The vocabulary has no {EOS}, so {side} sentences end without one."
        context.findings.append(Finding("missing-eos", "warning", message, file=vocab.file))
    how = "into subwords" if encoder.subwords else "by character" if encoder.characters else "on whitespace"
    context.notes.append(f"The {side} is split {how}. Its vocabulary of {len(vocab):,} is {vocab.origin}.")
    return {s: with_field(corpus, side, _mapped(corpus.fields[side], vocab)) for s, corpus in splits.items()}


def _mapped(field: Field, vocab: Vocab) -> Field:
    if field.token_table is None:
        return field.with_vocab(vocab)
    lookup = vocab.lookup(field.token_table)
    # A literal <EOS> or <pad> in the text must not end or pad the sentence.
    lookup[np.isin(lookup, [at for at in (vocab.pad_id, vocab.eos_id) if at is not None])] = MISSING
    is_end = pc.equal(field.token_table, _END)
    if vocab.eos_id is None:
        return replace(field, vocab=vocab, lookup=lookup, lengths=(field.lengths - 1).clip(0))
    lookup[to_numpy(is_end)] = vocab.eos_id
    symbols = pc.if_else(is_end, vocab.token_table[vocab.eos_id], field.token_table)
    return replace(field, vocab=vocab, token_table=symbols, lookup=lookup)
