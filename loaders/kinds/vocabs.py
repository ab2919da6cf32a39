"""Giving the text of every split one vocabulary: the steps that corpus kinds share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset, Field, Vocab
from loaders.core.arrays import TEXT, matches
from loaders.core.finding import raise_first_error
from loaders.core.holdout import cut_splits
from loaders.core.phrases import option
from loaders.core.spelling import count_of, quote
from loaders.core.splits import training_splits
from loaders.core.vocab import MISSING
from loaders.kinds.context import ReadContext
from loaders.kinds.fields import spelled_fields
from loaders.kinds.source_rows import by_file
from loaders.kinds.tokenizing import doubled_specials, own_vocab
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.counting import Counts
from loaders.tokenizers.fields import first_token, rows_outside
from loaders.tokenizers.vocab_files import VocabFile, read_vocab
from loaders.tokenizers.vocab_formats import is_byte_level
from loaders.tokenizers.vocabs import Specials, bind, build_vocab

_SPECIALS = Specials(pad="<pad>", unk="<unk>", first=("<pad>", "<unk>"))


def open_vocab(source: VocabFile, context: ReadContext) -> Vocab:
    """Read a vocabulary file, and record its faults."""
    vocab, findings = read_vocab(source)
    if not set(findings) <= set(context.findings):  # Both sides may share one file.
        context.findings.extend(findings)
    return vocab


def refuse_cap(size: int | None, *vocabs: Vocab | None, built: bool = False) -> None:
    """`vocab_size` must not be ignored in silence, where no vocabulary is `built`."""
    if size is not None and not built:
        origin = next(
            (f"this one is {vocab.origin}" for vocab in vocabs if vocab is not None), "there is no text"
        )
        raise ValueError(
            option("vocab_size")
            + f" does not apply: it caps a vocabulary that is built from text, and {origin}."
        )


def with_separator(vocab: Vocab, separator: str, context: ReadContext) -> Vocab:
    """`vocab` with `separator` as its EOS. If it lacks that token, the error offers its own EOS."""
    if separator in vocab:
        # fairseq ends lines in its own </s>, even where the dictionary overwrites that spelling.
        vocab = replace(
            vocab, aliases={token: at for token, at in vocab.aliases.items() if token != separator}
        )
        return replace(vocab, eos_id=vocab[separator])
    own = None if vocab.eos_id is None else vocab.tokens[vocab.eos_id]
    remedy = (
        "To end lines in its own EOS, set " + option("separator", quote(own)) + "."
        if own
        else "Add it, or set " + option("separator") + "."
    )
    cause = f"The vocabulary lacks the separator {quote(separator)}."
    findings = [finding for finding in context.findings if finding.file == vocab.file]
    raise_first_error(findings, f" {cause} " + remedy)
    choices = {"separator": [own]} if own else None
    raise DataError(cause, vocab.file, code="bad-vocab", choices=choices, advice=remedy)


def training_vocab(
    splits: Mapping[str, Corpus],
    name: str,
    specials: Specials,
    size: int | None = None,
    min_count: int = 1,
    others: Sequence[str] = (),
) -> Vocab:
    """Of a field's tokens, and those of `others`, in the training splits; most frequent first."""
    if size is not None and size <= len(specials.tokens):
        raise ValueError(
            option("vocab_size")
            + f" must be more than the {len(specials.tokens)} special tokens, not {size}."
        )
    splits = cut_splits(splits)
    names, counts = training_splits(splits), Counts()
    for field in (splits[split].fields[each] for split in names for each in (name, *others)):
        counts.add(field.token_table.filter(field.counts > 0), field.counts[field.counts > 0])
    origin = f"built from the {' and '.join(names)} split" + f", with at most {size or 0:,} entries" * bool(
        size
    )
    return build_vocab(counts.ranked(min_count)[0], specials, size=size, style=field.style, origin=origin)


def counted_rows(splits: Mapping[str, Corpus], context: ReadContext) -> Mapping[str, Corpus]:
    """The rows to build a vocabulary from. Under corrections only those can add a token to it."""
    if context.correcting is None:
        return splits
    lines = by_file(context.correcting.rows.corrections)

    def corrected(corpus: Corpus) -> Corpus:
        origin, rows = corpus.origin, [np.zeros(0, np.int64)]
        for at, file in enumerate(origin.files):
            if file in lines:
                start, stop = origin.file_ids.searchsorted([at, at + 1])
                rows.append(start + np.flatnonzero(np.isin(origin.lines[start:stop], list(lines[file]))))
        return corpus.take(np.concatenate(rows))

    return {split: corrected(corpus) for split, corpus in splits.items()}


def earlier_vocab(name: str, context: ReadContext) -> Vocab | None:
    """Under corrections, the one that a field had without them."""
    if context.correcting is None:
        return None
    return next(iter(context.correcting.uncorrected.rows.values())).fields[name].vocab


def added_tokens(dataset: Dataset) -> dict[str, list[str]]:
    """For each vocabulary that is built, the tokens that corrections have put after its last id."""
    before, now = (next(iter(each.rows.values())) for each in (dataset.uncorrected or dataset, dataset))
    vocabs = {name: (before.fields[name].vocab, now.fields[name].vocab) for name in spelled_fields(now)}
    return {
        _vocab_name(dataset, name, old): new.token_table[len(old) :].to_pylist()
        for name, (old, new) in vocabs.items()
        if old is not None and new is not None and old.is_built
    }


def _vocab_name(dataset: Dataset, field: str, vocab: Vocab) -> str:
    """One review may serve several corpora of a folder, and each may be split by word or by character."""
    files = next(iter(dataset.rows.values())).origin.files
    return " ".join([*files[:1], field, vocab.style])


def keep_ids(built: Vocab, name: str, size: int | None, context: ReadContext) -> Vocab:
    """Every built vocabulary passes through this, so that a correction moves no id.

    Under corrections it is that of the uncorrected field `name`, and after it the tokens that only `built`
    has, as far as `size` leaves room. A token whose correction is gone keeps its place before any other.
    """
    if (correcting := context.correcting) is None or (old := earlier_vocab(name, context)) is None:
        return built
    texts = [text for each in correcting.rows.corrections.values() for _, text in sorted(each.items())]
    held = _lacking(
        pa.array(correcting.tokens.get(_vocab_name(correcting.uncorrected, name, old), ()), TEXT), old
    )
    added = _as_they_came(_lacking(built.token_table, old), held, texts)
    unk = None if built.unk_id is None else built.token_table[built.unk_id].as_py()
    if size is not None and len(old) + len(added) > size:
        # A capped vocabulary without <unk> has kept room for it.
        last = pa.array([unk := unk or "<unk>"] * (old.unk_id is None), TEXT)
        added = pa.concat_arrays([added[: max(0, size - len(old) - len(last))], last])
    if not len(added):
        return old
    origin = f"{old.origin}, and ends in {count_of(len(added), 'token')} from corrections"
    new = replace(old, token_table=pa.concat_arrays([old.token_table, added]), origin=origin)
    return replace(new, unk_id=new[unk]) if old.unk_id is None and unk else new


def _lacking(tokens: pa.Array, vocab: Vocab) -> list[str]:
    # This way round, Arrow builds its hash table of the few.
    known = set(vocab.token_table.filter(pc.is_in(vocab.token_table, tokens)).to_pylist())
    return [token for token in dict.fromkeys(tokens.to_pylist()) if token not in known]


def _as_they_came(tokens: Sequence[str], held: Sequence[str], texts: Sequence[str]) -> pa.Array:
    """Those that are `held` first. Then by the first text that has each as a word or a character."""
    firsts = {piece: at for at, text in reversed(list(enumerate(texts))) for piece in {*text.split(), *text}}
    later = sorted(set(tokens) - set(held), key=lambda token: (firsts.get(token, len(texts)), token))
    ordered, used = [*held, *later], set(tokens)
    while ordered and ordered[-1] not in used:
        ordered.pop()
    return pa.array(ordered, TEXT)


def text_vocab(
    splits: Mapping[str, Corpus],
    name: str,
    tokenizer: Tokenizer,
    size: int | None,
    context: ReadContext,
    what: str,
    specials: Specials = _SPECIALS,
    others: Sequence[str] = (),
) -> Vocab:
    """The tokenizer's own vocabulary, or else one that is built. Notes call the field `what`.

    `others` are further fields that share it.
    """
    own = own_vocab(tokenizer, context)
    refuse_cap(size, own, built=own is None)
    vocab = own or keep_ids(
        training_vocab(counted_rows(splits, context), name, specials, size, others=others),
        name,
        size,
        context,
    )
    context.notes.append(split_note(what, tokenizer, vocab))
    context.findings.extend(
        f for corpus in splits.values() for f in doubled_specials(corpus, name, tokenizer)
    )
    return vocab


def with_vocab(
    splits: Mapping[str, Corpus], name: str, vocab: Vocab, *reserved: int | None
) -> dict[str, Corpus]:
    """The splits with one field bound to `vocab`."""
    return {
        split: replace(corpus, fields={**corpus.fields, name: bind(corpus.fields[name], vocab, *reserved)})
        for split, corpus in splits.items()
    }


def split_note(what: str, tokenizer: Tokenizer, vocab: Vocab) -> str:
    return f"The {what} is split {tokenizer.how}. Its vocabulary of {len(vocab):,} is {vocab.origin}."


def reject_unknown(corpus: Corpus, name: str, context: ReadContext) -> Corpus:
    """Reject rows with a token that the vocabulary lacks, if it has no id for unknown tokens."""
    field = corpus.fields[name]
    _refuse_unsplit_text(field)
    if field.lookup is None or field.vocab is None or field.vocab.unk_id is not None:
        return corpus
    missing = field.lookup == MISSING
    if not missing.any():
        return corpus
    where = field.vocab.file or "the vocabulary"
    return context.reject(
        corpus,
        field.row_sums(missing) > 0,
        "unknown-token",
        lambda row: (
            f"{quote(first_token(field, row, missing))} is not in {where}, which has no <unk> for it."
        ),
        name,
    )


def _refuse_unsplit_text(field: Field) -> None:
    """Byte-level BPE has "cat" and "Ġcat", so plain words would find ids, but not the model's."""
    vocab = field.vocab
    if field.lookup is None or vocab is None or vocab.file is None or vocab.rules is not None:
        return
    if not is_byte_level(vocab.token_table):
        return
    # These letters stand for the bytes that cannot be printed, the space among them.
    pieces = matches(field.token_table, "[Ā-Ń]") & (field.lookup != MISSING)
    if 20 * field.counts[pieces].sum() < field.counts.sum():
        cause = (
            "This vocabulary is byte-level BPE, as GPT-2 has, but the text is not split into its pieces, "
            'such as "Ġthe". Split the text first, or give the model\'s own tokenizer with '
            + option("tokenizer")
            + "."
        )
        raise DataError(cause, vocab.file, code="bad-vocab")


def attach_to_ids(corpus: Corpus, vocabs: Mapping[str, Vocab | None], context: ReadContext) -> Corpus:
    """Give fields of ids their vocabularies, rejecting rows with an id outside."""
    for name, vocab in vocabs.items():
        corpus = _reject_outside(corpus, name, vocab, context)
    bound = {
        name: corpus.fields[name].with_vocab(vocab) for name, vocab in vocabs.items() if vocab is not None
    }
    return replace(corpus, fields={**corpus.fields, **bound})


def _reject_outside(corpus: Corpus, name: str, vocab: Vocab | None, context: ReadContext) -> Corpus:
    field, size = corpus.fields[name], np.iinfo(np.int32).max if vocab is None else len(vocab)
    known = (
        "ids count from 0" if vocab is None else f"{vocab.file or 'the vocabulary'} has ids 0 to {size - 1}"
    )

    def explain(row: int) -> str:
        ids = field.stored(row)
        return f"The id {ids[(ids < 0) | (ids >= size)][0]} in {name} is out of range: {known}."

    return context.reject(corpus, rows_outside(field, size), "id-out-of-range", explain, name)
