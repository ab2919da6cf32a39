"""One side's sentences to tokens, and its tokens to the model's ids."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Finding, Vocab
from loaders.core.arrays import matches
from loaders.kinds.context import ReadContext
from loaders.kinds.tokenizing import doubled_specials, target_language_note
from loaders.kinds.vocabs import counted_rows, keep_ids, split_note, training_vocab
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.subword import Subwords
from loaders.tokenizers.vocabs import Specials, bind, with_eos

SPECIALS = Specials(pad="<pad>", unk="UNK", eos="<EOS>", first=("<pad>", "<EOS>"), last=("UNK",))


@dataclass(frozen=True)
class Side:
    """How one side is encoded. Without a `vocab`, one is built from the training text."""

    tokenizer: Tokenizer
    vocab: Vocab | None

    @classmethod
    def of(cls, vocab: Vocab | None, tokenizer: Tokenizer) -> Side:
        """A subword vocabulary splits text itself."""
        return cls(Subwords.of(vocab) if vocab is not None and vocab.style == "subword" else tokenizer, vocab)

    def encode(self, texts: pa.Array) -> Field:
        """Each sentence's tokens, and EOS once. An empty sentence stays empty."""
        if (own := self.tokenizer.vocab()) is None:
            return with_eos(self.tokenizer.encode(texts), self.vocab)
        eos = "" if own.eos_id is None else own.token_table[own.eos_id].as_py()
        bare = pc.replace_substring_regex(texts, rf"(\s*{re.escape(eos)})+\s*$", "") if eos else texts
        field = self.tokenizer.encode(bare)
        field = replace(field, lengths=field.lengths * matches(bare, r"\S"), raw=texts)
        return field if eos in self.tokenizer.added[1] else with_eos(field, own)

    def bind(
        self, splits: dict[str, Corpus], name: str, size: int | None, context: ReadContext
    ) -> dict[str, Corpus]:
        if (vocab := self.vocab) is None:
            vocab = keep_ids(
                training_vocab(counted_rows(splits, context), name, SPECIALS, size), name, size, context
            )
        if vocab.eos_id is None:
            lacks = (
                f"The vocabulary has no {SPECIALS.eos}"
                if vocab.rules is None
                else "The tokenizer names no EOS"
            )
            message = f"{lacks}, so {name} sentences end without one."
            context.findings.append(Finding("missing-eos", "warning", message, file=vocab.file))
        context.notes.append(split_note(name, self.tokenizer, vocab))
        if name == "target" and (note := target_language_note(self.tokenizer)):
            context.notes.append(note)
        for corpus in splits.values():
            context.findings.extend(doubled_specials(corpus, name, self.tokenizer, eos=True))
        return {
            split: replace(corpus, fields={**corpus.fields, name: bound(corpus.fields[name], vocab)})
            for split, corpus in splits.items()
        }


def bound(field: Field, vocab: Vocab) -> Field:
    """A literal <EOS> or <pad> in the text must not end or pad it. A user's tokenizer decides that itself."""
    return bind(field, vocab, *([] if vocab.rules else [vocab.pad_id, vocab.eos_id]))
