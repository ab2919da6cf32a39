"""One side's sentences to tokens, and its tokens to the model's ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from loaders.core import Corpus, Field, Finding, Vocab
from loaders.corpora.context import ReadContext
from loaders.corpora.vocabs import split_note, training_vocab, with_vocab
from loaders.tokenizers import open_tokenizer, usual_tokenizer
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.vocabs import Specials, with_eos

SPECIALS = Specials(pad="<pad>", unk="UNK", eos="<EOS>", first=("<pad>", "<EOS>"), last=("UNK",))


@dataclass(frozen=True)
class Side:
    """How one side is encoded. Without a `vocab`, one is built from the training text."""

    tokenizer: Tokenizer
    vocab: Vocab | None

    @classmethod
    def choose(cls, vocab: Vocab | None, tokenizer: str | None, sample: Sequence[str] = ()) -> Side:
        if tokenizer is None and vocab is None:
            return cls(usual_tokenizer(sample), None)
        return cls(open_tokenizer(tokenizer or "whitespace", vocab), vocab)

    def encode(self, texts: pa.Array) -> Field:
        """Each sentence's tokens and EOS. An empty sentence stays empty."""
        return with_eos(self.tokenizer.encode(texts), self.vocab)

    def bind(self, splits: dict[str, Corpus], name: str, context: ReadContext) -> dict[str, Corpus]:
        vocab = training_vocab(splits, name, SPECIALS) if self.vocab is None else self.vocab
        if vocab.eos_id is None:
            message = f"The vocabulary has no {SPECIALS.eos}, so {name} sentences end without one."
            context.findings.append(Finding("missing-eos", "warning", message, file=vocab.file))
        context.notes.append(split_note(name, self.tokenizer, vocab))
        # A literal <EOS> or <pad> in the text must not end or pad the sentence.
        return with_vocab(splits, name, vocab, vocab.pad_id, vocab.eos_id)
