"""The names of languages and of the sides of a translation."""

from __future__ import annotations

import re

#: Scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

_SOURCES = "source src original 原文 lang1 input inputs in from"
_TARGETS = "target tgt trg ref reference lang2 output targets out to translation translated 译文"
SOURCE_WORDS, TARGET_WORDS = frozenset(_SOURCES.split()), frozenset(_TARGETS.split())
ENGLISH = frozenset(["en", "eng", "english", "英文", "英语"])

_CODES = """
af am ar az be bg bn bs ca cn cs cy da de el eo es et eu fa fi fr ga gl gu ha he hi hr hu hy id is it ja
jp ka kk km kn ko lt lv mk ml mn mr ms mt my nb ne nl no pa pl ps pt ro ru si sk sl sq sr sv sw ta te th
tl tr uk ur uz vi xh yo zh zu ara ben bul ces chi cmn dan deu ell fas fin fra fre ger heb hin hun ind ita
jpn kor nld nob pol por ron rus spa swe swh tam tha tur ukr urd vie yue zho
"""
_NAMES = """
arabic chinese czech dutch finnish french german hindi italian japanese korean mandarin polish portuguese
romanian russian spanish swedish turkish vietnamese
deutsch español français italiano nederlands português русский 中文 汉语 日本語 日语 德语 法语
"""
LANGUAGES = ENGLISH | frozenset((_CODES + _NAMES).split())

SIDE_WORDS = SOURCE_WORDS | TARGET_WORDS | LANGUAGES

_ASIDES = ("text", "sentence", "language", "simplified", "traditional")
IDENTIFIER = re.compile(r"[^\W\d][\w .()/-]{0,40}(?<![. ])")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def side_of(cell: str) -> str | None:
    """The side or language that a header cell names, as in `source`, `en_text` or `zh-CN`."""
    words = [word for word in words_of(cell) if word not in _ASIDES]
    is_side = 1 <= len(words) <= 2 and set(words) <= SIDE_WORDS and IDENTIFIER.fullmatch(cell)
    # As a header, "id" means a row's id far more often than Indonesian.
    return words[0] if is_side and words[0] != "id" else None
