"""How much of the text the vocabulary covers.

A token is *unknown* if the vocabulary lacks it. A *marked* token is one that the source itself already
gives as unknown, as WikiText does with `<unk>`: no vocabulary could bring it back, so it is counted
apart. A *type* is a distinct token, but what a vocabulary of pieces lacks is counted in characters.
Counts include separators and end marks, as the model gets them.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loaders.analysis.lacking import Lacking, lacking
from loaders.core import Corpus, Dataset, Field, Vocab
from loaders.core.arrays import TEXT, BoolArray, IntArray, matches, offsets_of, to_numpy
from loaders.core.spelling import visible
from loaders.core.vocab import MISSING
from loaders.tokenizers.counting import Counts

TARGETS = (0.95, 0.99, 0.999)

_UNKNOWN_MARKS = pa.array(["<unk>", "<UNK>", "[UNK]"], TEXT)
_CURVE_POINTS = 120
_MOST_PIECES = 8


def vocab_fields(corpus: Corpus) -> list[str]:
    """The fields that have a vocabulary: the only ones that the functions here take."""
    return [name for name, field in corpus.fields.items() if field.is_tokens and field.vocab is not None]


def coverage(dataset: Dataset) -> pd.DataFrame:
    """One row per split and field: counts of `tokens`, `types` and `examples`, with what is unknown of each.

    The other columns are `unknown_tokens`, `unknown_types`, `affected_examples`, `marked_tokens`, and the
    shares `token_coverage`, `type_coverage` and `example_coverage` (examples with no unknown token).
    """
    rows = []
    for split, corpus in dataset.items():
        for name in vocab_fields(corpus):
            field = corpus.fields[name]
            counts, unknown = field.counts, _unknown(field)
            tokens, unknown_tokens = int(counts.sum()), int(counts[unknown].sum())
            unknown_types = len(_lacking(field).counts)
            types = int(np.count_nonzero(counts[~unknown])) + unknown_types
            affected = np.count_nonzero(field.row_sums(unknown)) if unknown_tokens else 0
            rows.append(
                {
                    "split": split,
                    "field": name,
                    "tokens": tokens,
                    "unknown_tokens": unknown_tokens,
                    "token_coverage": 1 - unknown_tokens / max(tokens, 1),
                    "types": types,
                    "unknown_types": unknown_types,
                    "type_coverage": 1 - unknown_types / max(types, 1),
                    "examples": len(corpus),
                    "affected_examples": affected,
                    "example_coverage": 1 - affected / max(len(corpus), 1),
                    "marked_tokens": int(counts[_marked(field)].sum()),
                }
            )
    return pd.DataFrame(rows)


def reference_split(dataset: Dataset) -> str:
    """The split that a vocabulary would be built from: the first that has examples."""
    return next((name for name, corpus in dataset.items() if len(corpus)), next(iter(dataset)))


def size_curve(dataset: Dataset, field: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each split's token coverage by the `size` most frequent types of the reference split.

    Returns the curve (`split`, `size`, `coverage`), and the least `size` for each `split` and `target`
    of `TARGETS`, which is missing where even all those types fall short.
    """
    reference = dataset[reference_split(dataset)].fields[field]
    ranked = Counts([(reference.token_table, reference.counts)]).ranked()[0]  # as `vocab_size` ranks them
    sizes = _log_spaced(len(ranked))
    curves, needs = [], []
    for split, corpus in dataset.items():
        column = corpus.fields[field]
        if not (total := int(column.counts.sum())):
            continue
        ranks = to_numpy(pc.index_in(column.token_table, value_set=ranked).fill_null(len(ranked)))
        covered = offsets_of(np.bincount(ranks, column.counts, len(ranked))[: len(ranked)].astype(np.int64))
        least = np.searchsorted(covered / total, TARGETS)
        shown = np.union1d(sizes, least[least <= len(ranked)])
        curves += [(split, size, covered[size] / total) for size in shown]
        needs += [(split, t, n if n <= len(ranked) else None) for t, n in zip(TARGETS, least, strict=True)]
    return (
        pd.DataFrame(curves, columns=["split", "size", "coverage"]),
        pd.DataFrame(needs, columns=["split", "target", "size"]).astype({"size": "Int64"}),
    )


def rank_frequency(field: Field) -> pd.DataFrame:
    """The `token` and `count` at evenly spread ranks of a log scale, and whether it is `unknown`."""
    order = _by_frequency(field.counts)
    ranks = _log_spaced(len(order))
    symbols = order[ranks - 1]
    return _listed(field, symbols).assign(rank=ranks, unknown=_unknown(field)[symbols])


def unknown_tokens(field: Field, limit: int = 200) -> pd.DataFrame:
    """The most frequent unknown types: `token`, `count`, exact `spelling`, and `symbol` for `rows_with`."""
    found = _lacking(field)
    symbols = _by_frequency(found.counts)[:limit]
    spellings = found.spellings.take(symbols).to_pylist()
    tokens = [visible(token[:80]) for token in spellings]
    return pd.DataFrame(
        {"token": tokens, "count": found.counts[symbols], "spelling": spellings, "symbol": symbols}
    )


def rows_with(field: Field, symbol: int) -> IntArray:
    """The examples that hold one of the `unknown_tokens`."""
    found, wanted = _lacking(field), np.zeros(len(field.token_table), bool)
    wanted[found.symbols[found.types == symbol]] = True
    return np.flatnonzero(field.row_sums(wanted))


def unused_entries(dataset: Dataset, field: str, limit: int = 200) -> tuple[int, pd.DataFrame]:
    """How many vocabulary entries no split uses, reserved ones aside, and the first (`id`, `token`)."""
    vocab = vocab_of(dataset[reference_split(dataset)].fields[field])
    used = np.zeros(len(vocab), bool)
    used[[at for at in (vocab.pad_id, vocab.unk_id, vocab.eos_id) if at is not None]] = True
    for corpus in dataset.values():
        for name in vocab_fields(corpus):
            column = corpus.fields[name]
            if vocab_of(column).token_table.equals(vocab.token_table):
                ids = column.table_ids[column.counts > 0]
                used[ids[(ids >= 0) & (ids < len(vocab))]] = True
    unused = np.flatnonzero(~used)
    tokens = [visible(token) for token in vocab.token_table.take(unused[:limit]).to_pylist()]
    return len(unused), pd.DataFrame({"id": unused[:limit], "token": tokens})


def pieces_per_word(field: Field) -> tuple[float, pd.DataFrame] | None:
    """The mean pieces in a word, and how many `words` take each number of `pieces`; None if not subwords.

    The last row also holds all longer words. A word is what the tokenizer marks as one.
    """
    marks = _word_marks(field)
    if marks is None:
        return None
    opens, closes = marks
    vocab = vocab_of(field)
    real = ~np.isin(field.table_ids, [at for at in (vocab.pad_id, vocab.eos_id) if at is not None])
    words, pieces = np.zeros(_MOST_PIECES + 1, np.int64), 0
    for rows, values in field.blocks():
        first = np.append(opens[values], True)
        first[1:] |= closes[values] | ~real[values]
        first[offsets_of(field.lengths[rows])] = True
        sizes = np.diff(np.flatnonzero(np.append(first[:-1][real[values]], True)))
        words += np.bincount(np.minimum(sizes, _MOST_PIECES), minlength=len(words))
        pieces += int(sizes.sum())
    total = max(int(words.sum()), 1)
    labels = [*map(str, range(1, _MOST_PIECES)), f"{_MOST_PIECES}+"]
    return pieces / total, pd.DataFrame({"pieces": labels, "words": words[1:], "share": words[1:] / total})


def vocab_of(field: Field) -> Vocab:
    if field.vocab is None:
        raise ValueError("This field has no vocabulary. Name one in the options.")
    return field.vocab


def _word_marks(field: Field) -> tuple[BoolArray, BoolArray] | None:
    """For each symbol, whether it opens a word and whether it closes one."""
    spellings = field.token_table
    never = np.zeros(len(spellings), bool)
    if field.style == "subword":
        return never, to_numpy(pc.ends_with(spellings, "_"))
    # SentencePiece and byte-level BPE mark the first piece of a word, and WordPiece the others.
    for pattern, opening in (("^[▁Ġ].", True), ("^##[^#]", False)):
        marked = matches(vocab_of(field).token_table, pattern)
        if marked.sum() > 0.05 * len(marked):
            found = matches(spellings, "^[▁Ġ]" if opening else "^##.")
            return found == opening, never
    return None


def _marked(field: Field) -> BoolArray:
    spelled: BoolArray = to_numpy(pc.is_in(field.token_table, value_set=_UNKNOWN_MARKS))
    unk_id = vocab_of(field).unk_id
    return spelled if unk_id is None else spelled | (field.table_ids == unk_id)


def _unknown(field: Field) -> BoolArray:
    return np.asarray((field.table_ids == MISSING) & ~_marked(field))


def _lacking(field: Field) -> Lacking:
    return lacking(field, vocab_of(field), np.flatnonzero(_unknown(field) & (field.counts > 0)))


def _by_frequency(counts: IntArray) -> IntArray:
    seen = np.flatnonzero(counts)
    return seen[np.argsort(-counts[seen], kind="stable")]


def _log_spaced(count: int) -> IntArray:
    return np.unique(np.geomspace(1, max(count, 1), _CURVE_POINTS).round().astype(np.int64))[:count]


def _listed(field: Field, symbols: IntArray) -> pd.DataFrame:
    tokens = [visible(token[:80]) for token in field.token_table.take(symbols).to_pylist()]
    return pd.DataFrame({"token": tokens, "count": field.counts[symbols]})
