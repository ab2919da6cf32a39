"""The tone of a reading. Nothing is judged by it, but a corrected syllable needs its own."""

from __future__ import annotations

import unicodedata
from collections import Counter
from functools import cache

from loaders.pinyin.lexicon import LONGEST_PHRASE, simplify, toned_phrases
from loaders.pinyin.readings import plain

NEUTRAL = 5
#: The combining marks of tones 1 to 4.
TONE_MARKS = "\u0304\u0301\u030c\u0300"

# Readings that the dictionary lacks and whose tone is not that of the character's usual one, and the
# particle 得, which is `dé` only inside words.
_ALONE = {("儿", "r"): NEUTRAL, ("得", "de"): NEUTRAL, ("和", "han"): 4, ("垃", "le"): 4, ("圾", "se"): 4}


def tone_of(sentence: str, at: int, reading: str) -> int:
    """From 1 to 5: as in the longest known phrase over the place, or else the reading's commonest."""
    text, phrases = simplify(sentence), toned_phrases()
    for size in range(LONGEST_PHRASE, 1, -1):
        for start in range(max(0, at - size + 1), min(at, len(text) - size) + 1):
            phrase = phrases.get(text[start : start + size])
            for toned in phrase[at - start] if phrase else ():
                if plain(toned) == reading:
                    return marked_tone(toned) or NEUTRAL
    return _ALONE.get((text[at], reading)) or _commonest(sentence[at], text[at], reading)


def marked_tone(pinyin: str) -> int | None:
    marks = unicodedata.normalize("NFD", pinyin)
    return next((tone for tone, mark in enumerate(TONE_MARKS, 1) if mark in marks), None)


@cache
def _commonest(character: str, simple: str, reading: str) -> int:
    from pypinyin.pinyin_dict import pinyin_dict

    listed = pinyin_dict.get(ord(character), "").split(",")
    if plain(listed[0]) == reading:
        return marked_tone(listed[0]) or NEUTRAL
    used = [found[phrase.index(simple)][0] for phrase, found in toned_phrases().items() if simple in phrase]
    counts = Counter(toned for toned in [*listed, *used] if plain(toned) == reading)
    return marked_tone(counts.most_common(1)[0][0] if counts else listed[0]) or NEUTRAL
