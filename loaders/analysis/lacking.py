"""What a vocabulary lacks, in the terms in which a person can mend it.

A vocabulary of words lacks words. One of pieces can spell any word from its letters, so it lacks characters:
the unknown tokens of "Änderung" and "Ärzte" are both an "Ä".
"""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field, Vocab
from loaders.core.arrays import TEXT, IntArray, to_numpy


@dataclass(frozen=True, eq=False)
class Lacking:
    """The lacking types. Type `types[i]` is behind the symbol `symbols[i]` of the field's table."""

    spellings: pa.Array
    counts: IntArray
    types: IntArray
    symbols: IntArray


def lacking(field: Field, vocab: Vocab, unknown: IntArray) -> Lacking:
    """The types behind the `unknown` symbols of a field."""
    words, counts = field.token_table.take(unknown), field.counts[unknown]
    if field.style not in ("sentencepiece", "wordpiece") or not len(unknown):
        return Lacking(words, counts, np.arange(len(unknown)), unknown)

    points = np.frombuffer("".join(words.to_pylist()).encode("utf-32-le"), "<u4")
    homes = np.repeat(np.arange(len(words)), to_numpy(pc.utf8_length(words)))
    distinct, places = np.unique(points, return_inverse=True)
    characters = list(map(chr, distinct.tolist()))
    absent = np.array(_are_absent(characters, vocab), bool)[places]
    # WordPiece gives one unknown token for a word, and SentencePiece one for each run of absent characters.
    tokens = np.ones(len(words), np.int64)
    if field.style == "sentencepiece":
        continues = np.append(False, absent[:-1] & (homes[1:] == homes[:-1]))
        tokens = np.bincount(homes[absent & ~continues], minlength=len(words)).clip(1)
    # A word that no character explains, as one too long for WordPiece, stands for itself.
    whole = np.setdiff1d(np.arange(len(words)), homes[absent])
    used, types = np.unique(places[absent], return_inverse=True)
    spellings = pa.concat_arrays([pa.array(characters, TEXT).take(used), words.take(whole).cast(TEXT)])
    types, homes = np.append(types, len(used) + np.arange(len(whole))), np.append(homes[absent], whole)
    occurrences = np.bincount(types, -(-counts // tokens)[homes]).astype(np.int64)
    return Lacking(spellings, occurrences, types, unknown[homes])


def _are_absent(characters: list[str], vocab: Vocab) -> list[bool]:
    """Whether each has no piece, once it is normalised as such tokenizers do."""
    pieces = pc.replace_substring_regex(vocab.token_table, "^(▁|##)", "")
    alphabet = set(pieces.filter(pc.equal(pc.utf8_length(pieces), 1)).to_pylist())
    uncased = "a" in alphabet and not any("A" <= letter <= "Z" for letter in alphabet)

    def normalised(character: str) -> str:
        if not uncased:
            return unicodedata.normalize("NFKC", character)
        letters = unicodedata.normalize("NFKD", character.lower())
        return "".join(letter for letter in letters if not unicodedata.combining(letter))

    return [each not in alphabet and not alphabet.issuperset(normalised(each)) for each in characters]
