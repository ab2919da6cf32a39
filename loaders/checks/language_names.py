"""What languages are called: in a message, and in the name of a file or a column."""

from __future__ import annotations

import re

from loaders.core.languages import words_of

# The identifier's code, the English name, and the other tags in use.
_TABLE = """
af Afrikaans; am Amharic; ar Arabic ara; bg Bulgarian bul; bn Bengali ben; ca Catalan; cs Czech ces; cy Welsh;
da Danish dan; de German deu ger deutsch; el Greek ell; en English eng; eo Esperanto; es Spanish spa;
et Estonian; eu Basque; fa Persian fas; fi Finnish fin; fr French fra fre; ga Irish; gl Galician; gu Gujarati;
he Hebrew heb; hi Hindi hin; hr Serbo-Croatian bs sr; hu Hungarian hun; id Indonesian ind ms; is Icelandic;
it Italian ita; ja Japanese jpn jp; ka Georgian; kk Kazakh; ko Korean kor; la Latin; lb Luxembourgish;
lt Lithuanian; lv Latvian; nl Dutch nld; no Norwegian nb nob; pl Polish pol; pt Portuguese por;
ro Romanian ron; ru Russian rus; sk Slovak; sl Slovene; sv Swedish swe; sw Swahili swh; ta Tamil tam;
th Thai tha; tl Tagalog; tr Turkish tur; uk Ukrainian ukr; ur Urdu urd; vi Vietnamese vie;
zh Chinese zho chi cmn cn yue mandarin
"""
_ROWS = [row.split() for row in _TABLE.split(";")]
_NAMES = {code: name for code, name, *_ in _ROWS}
_CODES = {tag.lower(): row[0] for row in _ROWS for tag in row}


def language_name(code: str) -> str:
    return _NAMES.get(code, f'the language "{code}"')


def mentions_language(text: str, other_than: str) -> bool:
    """Whether English text has such words as "in French" or "to Japanese"."""
    names = re.findall(r"\b(?:in|into|to|from) (\w+)", text, re.IGNORECASE)
    return any(_CODES.get(name.lower(), other_than) != other_than for name in names if _is_full(name))


def _is_full(name: str) -> bool:
    return name.capitalize() in _NAMES.values()


def claimed_language(name: str) -> str | None:
    """The last that a name mentions: train.de-en.de is German."""
    return next((_CODES[word] for word in words_of(name.rpartition("/")[2])[::-1] if word in _CODES), None)
