"""Whether a correction only mends a text. In any doubt it removes something."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from itertools import groupby

_NO_LETTER = re.compile(r"[\W_]+")
_WORD = re.compile(r"[^\W\d_]+")
#: What stands in for something that was taken out, as in [name], <PHONE> and Sm*th.
_MASK = re.compile(r"[\[\]<>{}*#_█■●•…]|\.\.\.|(?i:xxx)")
_ADDRESS = re.compile(r"@|://|www\.")
_LONG_NUMBER = 5  # digits; a year or a time of day has fewer
_LONG_WORD = 8  # letters; a typo in it may have two of them wrong
_SHORTEST_NAME = 3


def letters(text: str) -> str:
    """Its letters and digits, in one case."""
    return _NO_LETTER.sub("", text).casefold()


def has_number_or_address(text: str) -> bool:
    """Such as a phone number, an account or an email address."""
    return sum(map(str.isdigit, text)) >= _LONG_NUMBER or bool(_ADDRESS.search(text))


def is_respelled(old: str, new: str) -> bool:
    """Whether each word of `old` is still in its place, at most with a typo mended. A doubled one may go."""
    from rapidfuzz.distance import Indel

    if _gains_mask(old, new):
        return False
    before, after = _words(old), _words(new)
    old_end = new_end = 0
    for same in Indel.editops(before, after).as_matching_blocks():
        went, came = before[old_end : same.a], after[new_end : same.b]
        is_spaced_anew = letters("".join(went)) == letters("".join(came))
        if not is_spaced_anew and not all(_is_typo(word, came) for word in went):
            return False
        old_end, new_end = same.a + same.size, same.b + same.size
    return True


def is_retranslated(old: str, new: str, other_side: str) -> bool:
    """Whether one side of a pair is written anew, and loses no name, long number or address by that."""
    before, after = _WORD.findall(old), set(_WORD.findall(new))
    lost = [word for word in before if word not in after]
    is_whole = 2 * len(new.encode(errors="replace")) >= len(other_side.encode(errors="replace"))
    if _gains_mask(old, new) or has_number_or_address(old) or not is_whole or 2 * len(lost) < len(before):
        return False
    # A name is spelled alike on both sides. So is all else, if the side was never translated.
    names = {word for word in _WORD.findall(other_side) if word[0].isupper() and len(word) >= _SHORTEST_NAME}
    return old == other_side or names.isdisjoint(lost)


def _gains_mask(old: str, new: str) -> bool:
    return bool(Counter(_MASK.findall(new)) - Counter(_MASK.findall(old)))


def _words(text: str) -> list[str]:
    return [word for word, _ in groupby(text.casefold().split()) if letters(word)]


def _is_typo(word: str, new_words: list[str]) -> bool:
    """Whether it is one of `new_words`, but for a wrong, a lacking or two swapped letters."""
    from rapidfuzz.distance import OSA

    own = letters(word)
    most = 2 if len(own) >= _LONG_WORD else 1
    # One digit makes another number, and one hanzi another name.
    if _ADDRESS.search(word) or any(c.isdigit() or unicodedata.east_asian_width(c) == "W" for c in own):
        most = 0
    return any(OSA.distance(own, letters(each), score_cutoff=most) <= most for each in new_words)
