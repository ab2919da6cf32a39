"""Whether the two sides of each pair look like translations of each other."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, Array, IntArray, to_numpy
from loaders.core.field import hash_texts
from loaders.core.languages import language_words, side_of
from loaders.core.spelling import quote
from loaders.core.values import convert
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


def sides_of(dataset: Dataset) -> tuple[str, ...]:
    """The source's field and the target's, if the rows are pairs.

    A table's are if the option `pair` says so, or if its two fields are named after languages.
    """
    names = tuple(next(iter(dataset.rows.values())).fields) if dataset.rows else ()
    if dataset.kind != "table":
        return names if dataset.kind == "translation" else ()
    given = convert(dataset.options.get("pair") or (), tuple[str, ...])
    named = len(names) == 2 and all(side_of(name.rpartition(".")[2]) in language_words() for name in names)
    sides = given or (names if named else ())
    return (
        sides
        if all(name in c.fields and c.fields[name].is_tokens for c in dataset.rows.values() for name in sides)
        else ()
    )


def check_pairs(splits: Mapping[str, Corpus], source: str, target: str) -> Iterator[Finding]:
    yield from _ratios(splits, (source, target))
    for corpus in splits.values():
        yield from _copies(corpus, corpus.fields[source], corpus.fields[target])


def eos_id(field: Field) -> int | None:
    return _EOS_ID if field.vocab is None else field.vocab.eos_id


def _letters(field: Field) -> pa.Array:
    """Each spelling without what depends on the tokenizer: spaces, word ends and EOS."""
    return pc.if_else(field.table_ids == eos_id(field), pa.scalar("", TEXT), _bare(field.token_table))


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


def _ratios(splits: Mapping[str, Corpus], sides: tuple[str, str]) -> Iterator[Finding]:
    sizes = {split: [_size(corpus.fields[side]) for side in sides] for split, corpus in splits.items()}
    source, target = map(np.concatenate, zip(*sizes.values(), strict=True))
    filled = (source > 0) & (target > 0)
    if filled.sum() < _MIN_PAIRS:
        return
    usual = float(np.median(target[filled] / source[filled]))
    slack = max(3.0, _SLACK * float(np.median(source)))

    def offset(source: IntArray, target: IntArray) -> Array:
        return np.asarray(np.abs(np.log((target / usual + slack) / (source + slack))))

    limit = max(_DEVIATIONS * 1.4826 * float(np.median(offset(source, target)[filled])), np.log(_FACTOR))
    for split, corpus in splits.items():
        source, target = sizes[split]
        unit = "tokens" if corpus.fields[sides[0]].token_table is None else "characters"
        for row in np.flatnonzero((offset(source, target) > limit) & (source > 0) & (target > 0)).tolist():
            message = (
                f"The target has {target[row]:,} {unit} to the source's {source[row]:,}: a ratio of "
                f"{target[row] / source[row]:.2f}, where this corpus has {usual:.2f}."
            )
            yield corpus.finding(row, "length-ratio", "warning", message)


def _copies(corpus: Corpus, source: Field, target: Field) -> Iterator[Finding]:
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
