"""Keys that are equal for rows that differ only in case, spacing or punctuation."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from loaders.checks.copies import first_equal
from loaders.checks.texts import has_text, text_sums
from loaders.core import Field
from loaders.core.arrays import Array, HashArray, IntArray, offsets_of
from loaders.core.field import hash_bytes
from loaders.io.tasks import Runner
from loaders.tokenizers.base import Characters

_BETWEEN_DIGITS = re.compile(r"(?<=\d)([\W_]+)(?=\d)")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")


def folded(text: str) -> str:
    """Letters, digits, accents and signs such as + and =, without case: "Don't go!" gives "dontgo".

    Numbers stay apart, so that "1 23", "12 3" and "12 * 3" differ. Text that is mostly numbers is not folded.
    """
    if 2 * sum(map(str.isdigit, text)) >= sum(map(str.isalnum, text)):
        return text
    parts = _BETWEEN_DIGITS.split(text)
    return "".join(_gap(part) if at % 2 else "".join(map(_folded, part)) for at, part in enumerate(parts))


def _gap(text: str) -> str:
    return "".join(c if c in "*/" else _folded(c) for c in text) or " " * any(map(str.isspace, text))


def _breaks(text: str) -> tuple[int, ...]:
    """After how many digits punctuation that `folded` drops parts a number. Marks of thousands do not."""
    parts, digits, breaks = _BETWEEN_DIGITS.split(_THOUSANDS.sub("", text)), 0, []
    for before, gap in zip(parts[::2], parts[1::2], strict=False):
        digits += sum(map(str.isdigit, before))
        if not _gap(gap):
            breaks.append(digits)
    return tuple(breaks)


def near_keys(fields: Sequence[Field], runner: Runner) -> list[HashArray]:
    """For one field of each split: a key for each row, equal where the `folded` texts are."""
    keys = np.concatenate([field.hashes for field in fields])
    starts = offsets_of(np.array([len(field) for field in fields]))
    if all(map(has_text, fields)):
        # Folding is slow. Only rows that have the same letters as a different row, in any order, need it.
        bags = np.concatenate(
            [text_sums(f, _letter_bags, runner, "Comparing wording", by_letter=True) for f in fields]
        )
        groups = first_equal(bags)
        rows = np.flatnonzero(np.isin(groups, groups[keys != keys[groups]], kind="table"))
        firsts = rows[first_equal(keys[rows])]
        distinct = np.unique(firsts)
        usual_breaks: dict[int, tuple[int, ...]] = {}
        for number, split in zip(
            distinct.tolist(), (starts.searchsorted(distinct, "right") - 1).tolist(), strict=True
        ):
            text = fields[split].text(number - starts.item(split))
            key = hash_bytes(folded(text).encode())
            # A220 may be A22_0 without its punctuation, but A2_20 cannot.
            if (breaks := _breaks(text)) and usual_breaks.setdefault(key, breaks) != breaks:
                key = hash_bytes(ascii((key, breaks)).encode())
            keys[number] = key
        keys[rows] = keys[firsts]
    return np.split(keys, starts[1:-1])


def spacing_keys(field: Field, labels: Array, runner: Runner) -> HashArray:
    """The field's hashes, but equal for rows of different `labels` that differ only in their whitespace."""
    if not has_text(field):
        return field.hashes
    keys = field.hashes.copy()
    groups = first_equal(text_sums(field, _letter_bags, runner, "Comparing wording", by_letter=True))
    doubtful = np.intersect1d(groups[keys != keys[groups]], groups[labels != labels[groups]])
    rows = np.flatnonzero(np.isin(groups, doubtful))
    firsts = rows[first_equal(keys[rows])]
    for row in np.unique(firsts).tolist():
        keys[row] = hash_bytes(" ".join(field.text(row).split()).encode())
    keys[rows] = keys[firsts]
    return keys


def plain_character(character: str) -> str:
    """Without its case and its typographic form, and with its accents apart."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())


@cache
def _folded(character: str) -> str:
    plain = plain_character(character)
    return "".join(c for c in plain if (sort := unicodedata.category(c))[0] in "LMN" or sort in ("Sm", "So"))


@cache
def _weight(character: str) -> int:
    return sum(hash_bytes(each.encode()) >> 20 for each in _folded(character))


def _letter_bags(texts: pa.Array) -> IntArray:
    characters = Characters().encode(texts)
    return characters.row_sums(np.array([*map(_weight, characters.token_table.to_pylist())], np.int64))
