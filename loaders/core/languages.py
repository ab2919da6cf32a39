"""The names of languages and of the sides of a translation."""

from __future__ import annotations

import re
from functools import cache
from itertools import takewhile

#: Scripts that put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

_SOURCES = "source src original 原文 lang1 input inputs in from"
_TARGETS = "target tgt trg ref reference lang2 output targets out to translation translated 译文"
SOURCE_WORDS, TARGET_WORDS = frozenset(_SOURCES.split()), frozenset(_TARGETS.split())
ENGLISH = frozenset(["en", "eng", "english", "英文", "英语"])

#: In use for corpora, but not among the library's.
_OTHER_TAGS = "chi cmn cn fre ger jp swh yue"
#: Tags that are far more often English words, or the endings that `split` gives to the pieces of a file.
_NO_TAGS = """
aa ab ae an as in io or to arg ava ave bis cat cor cos div est her lat lim lin lit mar mon nav nor pan run sag
sin sun tel ton ven
"""
_NAMES = """
arabic chinese czech dutch finnish french german hindi italian japanese korean mandarin polish portuguese
romanian russian spanish swedish turkish vietnamese
deutsch español français italiano nederlands português русский 中文 汉语 日本語 日语 德语 法语
"""
#: With its script, as FLORES and NLLB write it, any tag is a language's: ibo_Latn.
WITH_SCRIPT = re.compile(r"(?<![A-Za-z])([a-z]{2,3})[-_]([A-Z][a-z]{3})(?![A-Za-z])")

_ASIDES = ("text", "sentence", "language", "simplified", "traditional")
IDENTIFIER = re.compile(r"[^\W\d][\w .()/-]{0,40}(?<![. ])")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


@cache
def language_words() -> frozenset[str]:
    """The tags of ISO 639-1, their forms of three letters, and some languages' names."""
    from langcodes.data_dicts import LANGUAGE_ALPHA3

    tags = {tag for pair in LANGUAGE_ALPHA3.items() if len(pair[0]) == 2 for tag in pair}
    return ENGLISH | (tags - set(_NO_TAGS.split())) | {*_OTHER_TAGS.split(), *_NAMES.split()}


@cache
def language_names() -> frozenset[str]:
    """The English names of the languages of ISO 639-1, also by their last word: Modern Greek and Greek."""
    from langcodes.registry_parser import parse_registry

    registry = parse_registry()  # type: ignore[no-untyped-call]
    entries = takewhile(lambda entry: len(entry["Subtag"]) == 2, registry)
    names = [words_of(name.partition("(")[0]) for entry in entries for name in entry["Description"]]
    return frozenset(name for words in names for name in (" ".join(words), words[-1]) if len(name) > 2)


@cache
def _all_language_names() -> frozenset[str]:
    from langcodes.registry_parser import parse_registry

    registry = parse_registry()  # type: ignore[no-untyped-call]
    entries = takewhile(lambda entry: entry["Type"] == "language", registry)
    return frozenset(" ".join(words_of(n.partition("(")[0])) for e in entries for n in e["Description"])


def names_rare_language(cell: str) -> bool:
    """As `Fon_Sentence` does. Many of the thousands of names are words too, so this alone proves nothing."""
    name = " ".join(word for word in words_of(cell) if word not in {*_ASIDES, *TARGET_WORDS})
    return len(name) > 2 and bool(IDENTIFIER.fullmatch(cell)) and name in _all_language_names()


def is_language(tag: str) -> bool:
    """Whether ISO 639 has it, however rare the language is."""
    from langcodes import tag_is_valid

    return tag_is_valid(tag)


def script_tag(name: str) -> str | None:
    """The last tag with a script that a name holds, as ibo-latn."""
    tags = (f"{language}-{script}" for language, script in reversed(WITH_SCRIPT.findall(name)))
    return next((tag.lower() for tag in tags if is_language(tag)), None)


def side_of(cell: str) -> str | None:
    """The side or language that a header cell names, as in `source`, `en_text` or `zh-CN`."""
    words = [word for word in words_of(cell) if word not in _ASIDES]
    if (tag := script_tag(cell)) and words == tag.split("-"):
        return words[0] if words[0] in ENGLISH else tag
    if " ".join(words) in language_names() and IDENTIFIER.fullmatch(cell):
        return " ".join(words)
    sides = SOURCE_WORDS | TARGET_WORDS | language_words()
    is_side = 1 <= len(words) <= 2 and set(words) <= sides and IDENTIFIER.fullmatch(cell)
    # As a header, "id" means a row's id far more often than Indonesian.
    return words[0] if is_side and words[0] != "id" else None
