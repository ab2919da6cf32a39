"""Words, and what the phrase dictionaries say of their readings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from loaders.pinyin.readings import plain

#: For each character of a phrase, its readings with `/` between them.
Phrase = tuple[str, ...]
#: No longer phrase is looked up.
LONGEST_PHRASE = 6

# OpenCC leaves these as they are, since each is also a simplified character in its own right.
_PARTICLE = re.compile("(?<![所显名原巨专论编土卓昭拙译遗合撰新旧])著(?![名作称述者录书]|有[《〈]|于世)")
_TAIWAN = str.maketrans("妳牠祂", "你它他")


def simplify(sentence: str) -> str:
    """The sentence in simplified characters, place for place: the dictionaries know no others."""
    converted = _converter().convert(sentence) if "\0" not in sentence else sentence
    simple = str(converted) if len(converted) == len(sentence) else sentence
    return _PARTICLE.sub("着", simple).replace("甚么", "什么").translate(_TAIWAN)


def tagged_words(sentence: str) -> list[tuple[str, str]]:
    """Words with jieba's part-of-speech tags. New words are not guessed: no dictionary would know them."""
    import rjieba

    return list(rjieba.tag(sentence, False))


@cache
def phrases() -> Mapping[str, Phrase]:
    """The `toned_phrases` without their tones."""
    toneless = cache(lambda toned: "/".join(dict.fromkeys(map(plain, toned.split()))))
    return {
        phrase: tuple([toneless(" ".join(choices)) for choices in toned])
        for phrase, toned in toned_phrases().items()
    }


@cache
def toned_phrases() -> Mapping[str, list[list[str]]]:
    """CC-CEDICT's words, and pypinyin's where the two differ. Each character has a list of readings."""
    from pypinyin.phrases_dict import phrases_dict
    from pypinyin_dict.phrase_pinyin_data import cc_cedict

    listed = cc_cedict.phrases_dict | phrases_dict
    return {phrase: toned for phrase, toned in listed.items() if len(phrase) == len(toned)}


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
