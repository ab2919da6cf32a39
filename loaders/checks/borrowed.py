"""Text that is rightly in another language, or the same in two: names, quotations, and what was asked for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from loaders.checks.language_names import mentions_language

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_NAME_WORDS, _SHOUTED_WORDS = 8, 3
# With these small words, a name has no full stop: "Tom and Mary." is an answer.
_PARTICLES = """
al am and bin da das de degli dei del della delle dem den der des di do dos du e el en et for im la las le les
los of the und v van von vs y zu
"""
# English headlines are capitalised like names, but most have one of these.
_SENTENCE_WORDS = """
about after an are be can did didn't does don't from has have he her his how i is isn't it it's not she that
they this to was we were what when who why with you your
"""
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s*$")
_QUOTATION = re.compile(
    r'"[^"]*"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|»[^«]*«|「[^」]*」|《[^》]*》|\([^)]*\)|（[^）]*）|'
    r"(?<!\w)['‘](?:[^'’]|['’](?=\w))*['’](?!\w)"
)
_LATIN = "A-Za-z\u00c0-\u024f\u1e00-\u1eff"
_SCRIPTS = (re.compile(f"[{_LATIN}]+"), re.compile(f"[^\\W\\d{_LATIN}]+"))
# With less of its own script, a text is a foreign one that holds a term or a name.
_FRAME_SHARE = 0.25
#: How "translate" begins, by language.
_TRANSLATE = {
    **dict.fromkeys(("ca", "es", "fr", "it", "pt", "ro"), "tradu"),
    **dict.fromkeys(("ar", "fa", "ur"), "ترجم"),
    **dict.fromkeys(("da", "no", "sv"), "[oö]vers[eæä]t"),
    "cs": "přelož|překl[aá]d",
    "de": "übersetz",
    "en": "translat",
    "hi": "अनुवाद",
    "id": "terjemah",
    "ja": "訳",
    "ko": "번역",
    "nl": "vertaa?l",
    "pl": "tłumacz",
    "ru": "перев[ео]",
    "th": "แปล",
    "tr": "çevir",
    "uk": "переклад",
    "vi": "dịch",
    "zh": "[译譯]|[英法德日韩俄][语文]",
}


def is_name(text: str) -> bool:
    """Whether a text is only names and numbers, as "Brighton and Hove Albion 2-1 FC Porto" is."""
    words = _WORD.findall(text)
    small = [word for word in words if word == word.lower()]
    if not words or len(words) - len(small) > (_SHOUTED_WORDS if text.isupper() else _NAME_WORDS):
        return False
    if not set(_SENTENCE_WORDS.split()).isdisjoint(word.lower() for word in words):
        return False
    if not small:
        return not (text.isupper() and _SENTENCE_END.search(text))
    are_particles = set(small) <= set(_PARTICLES.split())
    are_inside = words[0] not in small and words[-1] not in small
    return are_particles and are_inside and not _SENTENCE_END.search(text)


def frames(text: str, introduced: bool) -> Iterator[str]:
    """What is left of a text without each sort of thing that it may borrow, where it has that.

    If a quotation may be `introduced` by a colon alone, that is one such sort.
    """
    words = text.split()
    found = [
        _QUOTATION.sub(" ", text),
        " ".join([*words[:1], *(word for word in words[1:] if word == word.lower())]),
        re.split("[:：]", text)[0] if introduced else text,
    ]
    for script in _SCRIPTS:
        frame = script.sub(" ", text)
        if _letters(frame) >= _FRAME_SHARE * _letters(text):
            found.append(frame)
    return (frame for frame in found if frame.split() != words)


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def asks_for_another_language(texts: Iterable[str], language: str) -> bool:
    """Whether one of the texts speaks of translating, in English or in `language`, or names a language."""
    verb = re.compile(f"{_TRANSLATE['en']}|{_TRANSLATE.get(language, _TRANSLATE['en'])}", re.IGNORECASE)
    return any(verb.search(text) or mentions_language(text, language) for text in texts)
