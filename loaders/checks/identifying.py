"""Which language a text is in, and which of many texts are worth asking about.

py3langid names the language, but at only some thousand texts a second. So all rows are first ranked by how
unusual their spelling is for their own corpus, which takes a pass of NumPy.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, Array, IntArray, sum_rows, to_numpy

#: The chance of each of the likeliest languages, by ISO 639 code and in falling order.
Chances = Mapping[str, float]

_KEPT, _CHARACTERS = 10, 600
# The model cannot tell these apart in a sentence, or has more of one than a user would expect.
_FAMILIES = {
    member: family.split()[0]
    for family in (
        "zh wuu yue",
        "en pcm",
        "no nn",
        "hr bs sr",
        "id ms",
        "ar ary arz",
        "es an ext",
        "he hbo",
        "el grc",
    )
    for member in family.split()
}
_NO_PROSE = re.compile(r"```.*?(```|$)|\S+(://|@)\S+|[@#]\w+|<[^<>\s]+>|@@ ", re.DOTALL)
_PRESENTATION_FORMS = re.compile(r"[\ufb00-\ufdff\ufe70-\ufefc]+")

_BITS, _SCALE = 18, 16
# Each byte in lower case. ASCII that is no letter becomes a space.
_LETTERS = np.array([c if c > 127 else c | 32 if chr(c).isalpha() else 32 for c in range(256)], np.uint32)


def family(language: str) -> str:
    return _FAMILIES.get(language, language)


def prose(text: str) -> str:
    """The start of a text, without code, addresses and tags."""
    return _NO_PROSE.sub("", text[: 4 * _CHARACTERS])[:_CHARACTERS]


@lru_cache(1 << 15)
def chances(text: str) -> Chances:
    """Remembered, since the checks run again after each decision."""
    found: dict[str, float] = {}
    for language, chance in _identifier().rank(_in_plain_letters(text))[:_KEPT]:
        found[family(language)] = found.get(family(language), 0) + chance
    return dict(sorted(found.items(), key=lambda each: -each[1]))


def _in_plain_letters(text: str) -> str:
    """The model knows no ligatures and no presentation forms, and takes their bytes for Chinese."""
    return _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def spelling_model(texts: Sequence[str]) -> Array:
    """For each byte and each run of three, how much more surprising it is than those of `texts` are."""
    singles, triples, letters, _ = _grams(pa.array(texts, TEXT))
    tables = []
    for grams, size in ((triples[letters], 1 << _BITS), (singles[letters], 256)):
        counts = np.bincount(grams, minlength=size)
        # New text is as surprising as each of these would be if it had not been counted.
        usual = -np.log(counts[grams] - 0.5).mean() if len(grams) else 0
        tables.append(-np.log(counts + 0.5) - usual)
    return np.asarray(np.concatenate(tables) * _SCALE, np.int16)


def surprise(model: Array, texts: pa.Array) -> IntArray:
    """About 0 for a text like those that the model was made from, and more for any other."""
    singles, triples, letters, sizes = _grams(texts)
    return sum_rows((model.take(triples) + model[1 << _BITS :].take(singles)) * letters, sizes)


def _grams(texts: pa.Array) -> tuple[Array, Array, Array, IntArray]:
    """For each byte: itself, a hash of it with its neighbours, and whether it is part of a letter."""
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar(" ", TEXT))
    octets = _LETTERS.take(np.frombuffer(b" " + whole[0].as_buffer().to_pybytes() + b"  ", np.uint8))
    own = octets[1:-1]
    triples = (octets[:-2] << 16 | own << 8 | octets[2:]) * np.uint32(0x9E3779B1) >> (32 - _BITS)
    return own, triples, own != 32, to_numpy(pc.binary_length(texts)) + 1
