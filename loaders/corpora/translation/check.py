"""Whether the two sides of each pair look like translations of each other."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, to_numpy
from loaders.core.field import hash_texts
from loaders.core.spelling import quote
from loaders.core.vocab import MISSING
from loaders.corpora.translation.options import Options
from loaders.io.tasks import Runner
from loaders.tokenizers.base import Characters
from loaders.tokenizers.fields import last_values

_EOS_ID = 1  # Of shards that come without a vocabulary.
_MIN_PAIRS = 8
# A ratio is odd when it is this many robust deviations from the corpus's own, and off by this factor too.
_DEVIATIONS, _FACTOR = 6.0, 2.5
_SLACK = 0.15  # Of a side's median length: added to both sides, so that short sentences may differ more.
# A name, a number or "OK" is rightly the same in both languages. A phrase is not.
_PHRASE = re.compile(r"[^\W\d]{2}[,']? +[^\W\d]|[\u3040-\u9fff]{4}")
_COPY_SIZE = 9  # in bytes, so that a hanzi counts for more than a letter


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    sizes = {split: {side: _size(f) for side, f in c.fields.items()} for split, c in dataset.rows.items()}
    yield from _ratios(dataset, sizes)
    for corpus in dataset.rows.values():
        for side in corpus.fields:
            yield from _endings(corpus, side)
        yield from _copies(corpus)


def _eos_id(field: Field) -> int | None:
    return _EOS_ID if field.vocab is None else field.vocab.eos_id


def _letters(field: Field) -> pa.Array:
    """Each spelling without what depends on the tokenizer: spaces, word ends and EOS."""
    return pc.if_else(field.table_ids == _eos_id(field), pa.scalar("", TEXT), _bare(field.token_table))


def _bare(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"[_\s]", "")


def _size(field: Field) -> IntArray:
    """Each row's characters; its tokens if it is bare ids."""
    if field.raw is not None:
        return to_numpy(pc.utf8_length(_bare(field.raw)))
    if field.token_table is None:
        return np.where(last_values(field) == _EOS_ID, field.lengths - 1, field.lengths)
    return field.row_sums(to_numpy(pc.utf8_length(_letters(field))))


def _letter_sums(field: Field) -> IntArray:
    """A sum over each row's characters. Equal texts have equal sums, however each side cuts them."""
    if field.raw is None:
        return field.row_sums(_sums(_letters(field)))
    return np.concatenate([field.lengths[:0], *(_sums(_bare(field.raw[rows])) for rows, _ in field.blocks())])


def _sums(texts: pa.Array) -> IntArray:
    characters = Characters().encode(texts)
    return characters.row_sums((hash_texts(characters.token_table) >> np.uint64(32)).astype(np.int64))


def _endings(corpus: Corpus, side: str) -> Iterator[Finding]:
    field = corpus.fields[side]
    eos = _eos_id(field)
    if field.is_text:
        assert field.vocab is not None
        names = [field.vocab.token_table[at].as_py() for at in (field.vocab.pad_id, eos) if at is not None]
        literal = to_numpy(pc.is_in(field.token_table, pa.array(names, TEXT))) & (field.lookup == MISSING)
        for row in np.flatnonzero(field.row_sums(literal)).tolist() if literal.any() else ():
            message = f"The {side} spells out {' or '.join(names)}, which is read as an unknown token."
            yield corpus.finding(row, "reserved-token", "warning", message, field=side)
    elif eos is not None:
        ended = last_values(field) == eos
        for row in np.flatnonzero(~ended).tolist():
            message = f"The {side} does not end in EOS (id {eos})."
            yield corpus.finding(row, "missing-eos", "error", message, field=side)
        for row in np.flatnonzero(ended & (field.lengths == 1)).tolist():
            yield corpus.finding(row, "empty-side", "error", f"The {side} holds nothing but EOS.", field=side)
        for row in np.flatnonzero(_reserved_inside(field, eos, ended)).tolist():
            message = f"The {side} holds a padding or EOS id before its end."
            yield corpus.finding(row, "reserved-token", "warning", message, field=side)


def _reserved_inside(field: Field, eos: int, ended: BoolArray) -> BoolArray:
    pad = 0 if field.vocab is None else field.vocab.pad_id
    return field.row_totals(lambda values: (values == eos) | (values == pad)) > ended


def _ratios(dataset: Dataset, sizes: dict[str, dict[str, IntArray]]) -> Iterator[Finding]:
    source, target = (
        np.concatenate([split[side] for split in sizes.values()]) for side in ("source", "target")
    )
    filled = (source > 0) & (target > 0)
    if filled.sum() < _MIN_PAIRS:
        return
    usual = float(np.median(target[filled] / source[filled]))
    slack = max(3.0, _SLACK * float(np.median(source)))

    def offset(source: IntArray, target: IntArray) -> Array:
        return np.asarray(np.abs(np.log((target / usual + slack) / (source + slack))))

    limit = max(_DEVIATIONS * 1.4826 * float(np.median(offset(source, target)[filled])), np.log(_FACTOR))
    for split, corpus in dataset.rows.items():
        source, target = sizes[split]["source"], sizes[split]["target"]
        unit = "tokens" if corpus.fields["source"].token_table is None else "characters"
        for row in np.flatnonzero((offset(source, target) > limit) & (source > 0) & (target > 0)).tolist():
            message = (
                f"The target has {target[row]:,} {unit} to the source's {source[row]:,}: a ratio of "
                f"{target[row] / source[row]:.2f}, where this corpus has {usual:.2f}."
            )
            yield corpus.finding(row, "length-ratio", "warning", message)


def _copies(corpus: Corpus) -> Iterator[Finding]:
    source, target = corpus.fields["source"], corpus.fields["target"]
    if source.token_table is None or target.token_table is None:
        same = (source.hashes == target.hashes) & (source.lengths > 3)
    else:
        same = _letter_sums(source) == _letter_sums(target)
    for row in np.flatnonzero(same).tolist():
        text = target.text(row)
        worded = target.token_table is None or (_PHRASE.search(text) and len(text.encode()) > _COPY_SIZE)
        if worded and text.split() == source.text(row).split():
            yield corpus.finding(
                row, "untranslated", "warning", f"The target is a copy of the source: {quote(text)}."
            )
