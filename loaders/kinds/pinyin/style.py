"""How a file spells its pinyin, and writing a reading the same way.

A style is a mapping. `tones` is "digits", "marks" or ""; `neutral` is the digit of the neutral tone, if
any; `v` and `ve` are the spellings of ü and üe; `grid` is "_" if the hanzi have underscores.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from loaders.core import DataError
from loaders.core.arrays import matches
from loaders.kinds.pinyin.files import PinyinFile
from loaders.pinyin.readings import FILLER
from loaders.pinyin.tones import NEUTRAL, TONE_MARKS

Style = Mapping[str, str]

_MARK = re.compile(f"[{TONE_MARKS}]")
# The mark goes on a or e, on the o of ou, or else on the last vowel.
_MARKED_VOWEL = re.compile("[ae]|o(?=u)|[iouv](?![aeiouv])")
# Unspaced, `nyu` is more often the middle of `jinyu`.
_UMLAUTS = {
    "v": re.compile("(?:l|n(?!y)|(?<![a-z])n)(v|u\u0308|u:|yu)"),
    "ve": re.compile("(?:l|n(?!y)|(?<![a-z])n)(v|u\u0308|u:|yu|u)e"),
}
_SAMPLE_ROWS = 500


def style_of_file(source: PinyinFile) -> Style:
    """From its first chunk. A file that is gone has no style, and cannot be corrected either."""
    try:
        written = source.parse(next(source.chunks())).columns["pinyin"].drop_null()
    except (OSError, DataError, StopIteration):
        return {}
    rare = written.filter(matches(written, r"(?i)[ln](v|[üǖǘǚǜ]|u[:e\x{308}])|(l|\bn)yu"))
    rows = [unicodedata.normalize("NFD", row).lower() for row in written[:_SAMPLE_ROWS].to_pylist()]
    tones = ("digits" if re.search("[a-z][1-4]", row) else "marks" * bool(_MARK.search(row)) for row in rows)
    neutral = (digit for row in rows for digit in re.findall("[a-z](?:([05])|(?= |$))", row))
    return {
        "tones": _commonest(tones, ""),
        "neutral": _commonest(neutral, "5"),
        "grid": FILLER * (source.form == "aligned"),
        **umlauts_in(" ".join(rare[:_SAMPLE_ROWS].to_pylist())),
    }


def umlauts_in(pinyin: str) -> Style:
    """Just the parts of a style that the text shows."""
    text = _MARK.sub("", unicodedata.normalize("NFD", pinyin).lower())
    return {
        key: found for key, pattern in _UMLAUTS.items() if (found := _commonest(pattern.findall(text), ""))
    }


def spell(reading: str, tone: int, style: Style) -> tuple[str, str]:
    """The letters, composed and in lower case, and the tone's digit if the style has one."""
    tones = style.get("tones")
    umlaut = style.get("v", "u\u0308" if tones == "marks" else "v")
    umlaut = style.get("ve", umlaut) if reading.endswith("ve") else umlaut
    if tones == "marks" and tone != NEUTRAL:
        vowel = _MARKED_VOWEL.search(reading) or re.search("[mn]", reading)
        reading = reading[: vowel.end()] + TONE_MARKS[tone - 1] + reading[vowel.end() :] if vowel else reading
    digit = "" if tones != "digits" else style.get("neutral", "5") if tone == NEUTRAL else str(tone)
    return unicodedata.normalize("NFC", reading.replace("v", umlaut)), digit


def _commonest(found: Iterable[str], default: str) -> str:
    return next((each for each, _ in Counter(found).most_common(1)), default)
