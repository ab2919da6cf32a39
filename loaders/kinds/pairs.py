"""Whether the two sides of each pair look like translations of each other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, row_blocks, to_numpy
from loaders.core.languages import language_words, side_of
from loaders.core.places import Places
from loaders.core.spelling import count_of, listed
from loaders.core.values import convert
from loaders.kinds.alignment import Stretch, shifted_stretches
from loaders.tokenizers.fields import last_values

SHIFTED = "shifted-lines"

_BLOCK = 1 << 18
_EOS_ID = 1  # Of shards that come without a vocabulary.
_MIN_PAIRS = 8
# A ratio is odd when it is this many robust deviations from the corpus's own, and off by this factor too.
_DEVIATIONS, _FACTOR = 6.0, 2.5
_SLACK = 0.15  # Of a side's median length: added to both sides, so that short sentences may differ more.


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


def check_pairs(dataset: Dataset, source: str, target: str) -> Iterator[Finding]:
    """The pairs of a shifted stretch are not judged one by one: their odd ratios would bury its finding."""
    sizes, in_step = {}, {}
    for split, corpus in dataset.rows.items():
        sides = corpus.fields[source], corpus.fields[target]
        sizes[split], in_step[split] = [_size(side) for side in sides], np.ones(len(corpus), bool)
        kept = np.ones(len(corpus), bool)
        kept[np.asarray(dataset.excluded.get(split, ()), np.int64)] = False
        for stretch in shifted_stretches(*sides, sizes[split]):
            in_step[split][stretch.start : stretch.stop] = False
            yield _shifted(corpus, stretch, kept)
    yield from _ratios(dataset.rows, source, sizes, in_step)


def eos_id(field: Field) -> int | None:
    return _EOS_ID if field.vocab is None else field.vocab.eos_id


def letters(field: Field) -> pa.Array:
    """Each spelling without what depends on the tokenizer: spaces, word ends and EOS."""
    return pc.if_else(field.table_ids == eos_id(field), pa.scalar("", TEXT), bare(field.token_table))


def bare(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"[_\s]", "")


def _size(field: Field) -> IntArray:
    """Each row's characters; its tokens if it is bare ids."""
    if field.raw is not None:
        sizes = np.zeros(len(field), np.int32)
        for rows in row_blocks(field.lengths, _BLOCK):
            sizes[rows] = to_numpy(pc.utf8_length(bare(field.raw[rows])).fill_null(0))
        return sizes
    if field.token_table is None:
        return np.where(last_values(field) == _EOS_ID, field.lengths - 1, field.lengths)
    return field.row_sums(to_numpy(pc.utf8_length(letters(field)))).astype(np.int32)


def _shifted(corpus: Corpus, stretch: Stretch, kept: BoolArray) -> Finding:
    """It stands at the first row that the review keeps, and so is open until the whole stretch is out."""
    rows = np.arange(stretch.core.start, stretch.core.stop)
    if kept[rows].any():
        rows = stretch.start + np.flatnonzero(kept[stretch.start : stretch.stop])
    first, *later = map(_distance, stretch.shifts)
    further = f" Further on, it stands {listed(later)} it." if later else ""
    message = (
        f"The sides are out of step for {count_of(len(rows), 'pair')}, from here to "
        f"{_place_name(corpus, rows[-1], rows[0])}: each translation stands {first} its source.{further}"
    )
    covers, shift = Places.of(corpus, rows), stretch.shifts[0]
    return corpus.finding(int(rows[0]), SHIFTED, "warning", message, covers=covers, shift=shift)


def _distance(shift: int) -> str:
    return f"{count_of(abs(shift), 'line')} {'below' if shift > 0 else 'above'}"


def _place_name(corpus: Corpus, row: int, seen_from: int) -> str:
    file, line = corpus.place(row)
    return f"line {line}" if file == corpus.place(seen_from)[0] else f"{file}:{line}"


def _ratios(
    splits: Mapping[str, Corpus],
    side: str,
    sizes: Mapping[str, Sequence[IntArray]],
    in_step: Mapping[str, BoolArray],
) -> Iterator[Finding]:
    judged = {split: in_step[split] & (own[0] > 0) & (own[1] > 0) for split, own in sizes.items()}
    source, target = (np.concatenate([own[at][judged[s]] for s, own in sizes.items()]) for at in (0, 1))
    if len(source) < _MIN_PAIRS:
        return
    usual = float(np.median(target / source, overwrite_input=True))
    slack = max(3.0, _SLACK * float(np.median(source)))

    def offset(source: IntArray, target: IntArray) -> Array:
        return np.asarray(np.abs(np.log((target / usual + slack) / (source + slack))))

    limit = max(_DEVIATIONS * 1.4826 * float(np.median(offset(source, target))), np.log(_FACTOR))
    for split, corpus in splits.items():
        source, target = sizes[split]
        unit = "tokens" if corpus.fields[side].token_table is None else "characters"
        for row in np.flatnonzero((offset(source, target) > limit) & judged[split]).tolist():
            message = (
                f"The target has {target[row]:,} {unit} to the source's {source[row]:,}: a ratio of "
                f"{target[row] / source[row]:.2f}, where this corpus has {usual:.2f}."
            )
            yield corpus.finding(row, "length-ratio", "warning", message)
