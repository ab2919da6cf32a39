"""How pinyin is spelled, and how each character can be read.

Readings carry no tone and write ü as `v`: 绿 is `lv` or `lu`.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cache

#: The marks that the format keeps, and after which a clause ends.
MARKS = "。，！？"
#: Stands under every letter of a syllable but the first.
FILLER = "_"
#: The Han characters, as the inside of a character class for both `re` and Arrow.
HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"

ANY_HAN = re.compile(f"[{HAN}]")
_UMLAUT = re.compile("u[\u0300-\u030c]?\u0308|(?<=[ln])u:")
_ACCENT = re.compile("[\u0300-\u036f]")
_DECOMPOSE = {
    code: unicodedata.normalize("NFD", chr(code)) for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
} | {ord("ɑ"): "a", ord("ɡ"): "g"}
#: Passports, and some converters, write ü as `yu`. The letters stay as they are, since ids depend on them.
YU_SPELLINGS = {"lyu": "lv", "nyu": "nv", "lyue": "lve", "nyue": "nve"}
_SAME_READING = {"lue": "lve", "nue": "nve", **YU_SPELLINGS} | {
    initial + "v" + final: initial + "u" + final for initial in "jqxy" for final in ("", "e", "an", "n")
}

# Readings in use that the dictionary lacks or files under another spelling. The last rows are Taiwan's.
_SPOKEN = {
    "儿": "r", "兒": "r", "嗯": "en eng", "这": "zhei", "這": "zhei", "那": "nei", "哪": "nei", "一": "yao",
    "啊": "ya wa na", "诶": "ei", "誒": "ei", "欸": "ei", "呣": "mu", "唔": "en", "妳": "ni",
    "和": "han", "艘": "sao", "淆": "yao", "携": "xi", "攜": "xi", "腋": "yi", "液": "yi", "垃": "le",
    "圾": "se", "蜗": "gua", "蝸": "gua", "酵": "xiao", "堤": "ti", "崖": "yai", "骰": "shai", "括": "gua",
    "骤": "zou", "驟": "zou", "蜕": "shui", "蛻": "shui", "癣": "xian", "癬": "xian", "粳": "geng",
}  # fmt: skip


def plain(pinyin: str) -> str:
    """Lower case without tone marks, and `v` for every spelling of ü: `Lǜsè` gives `lvse`."""
    return _ACCENT.sub("", _UMLAUT.sub("v", pinyin.lower().translate(_DECOMPOSE)))


def canonical(letters: str) -> str:
    """One spelling for each reading: `lue`, `lyue` and `lve` are the same, and so are `jv` and `ju`."""
    return _SAME_READING.get(letters, letters)


def is_han(character: str) -> bool:
    return ANY_HAN.match(character) is not None


@cache
def readings(character: str) -> tuple[str, ...]:
    """Every reading on record, the usual one first. Empty for what is not a known Han character."""
    from pypinyin.pinyin_dict import pinyin_dict

    # Compatibility ideographs look the same as the characters they stand for.
    listed = pinyin_dict.get(ord(unicodedata.normalize("NFC", character)[0]), "").split(",")
    found = [*map(plain, listed), *_SPOKEN.get(character, "").split()]
    return tuple(dict.fromkeys(filter(None, found))) if is_han(character) else ()


@cache
def syllables() -> frozenset[str]:
    """Every syllable of Mandarin that has a vowel."""
    from pypinyin.pinyin_dict import pinyin_dict

    toned = set(",".join(pinyin_dict.values()).split(","))
    return frozenset(found for found in map(plain, toned) if re.search("[aeiouv]", found)) | set(
        _SAME_READING
    )


@cache
def spellings(character: str) -> tuple[str, ...]:
    """The letters that can stand for a character without being impossible, the usual reading first.

    Beside its readings, these are their other spellings, and `lu` and `nu` typed for `lv` and `nv`.
    """
    own = readings(character)
    others = [spelling for spelling, reading in _SAME_READING.items() if reading in own]
    typed = [reading.replace("v", "u") for reading in own if reading in ("lv", "nv")]
    return tuple(dict.fromkeys([*own, *others, *typed]))


def same_sign(typed: str, character: str) -> bool:
    """Whether `typed` is `character`, which is not Han, give or take its width and case."""
    return typed == character or _narrow(typed) == _narrow(character)


def _narrow(text: str) -> str:
    return plain(unicodedata.normalize("NFKC", text)).replace("。", ".").replace("、", ",")
