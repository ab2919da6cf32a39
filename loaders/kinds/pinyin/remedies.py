"""Applying a suggestion to a row's source texts. All that it does not concern stays as it was written."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from loaders.core import Finding
from loaders.core.finding import Remedy, Texts
from loaders.core.spelling import quote
from loaders.kinds.pinyin.style import Style, spell, umlauts_in
from loaders.pinyin.alignment import Break, Cell, align, cells_of, toneless, without_surplus_marks
from loaders.pinyin.readings import FILLER, canonical, is_han, plain, readings, syllables
from loaders.pinyin.tones import NEUTRAL, marked_tone, tone_of

#: What `plain` makes one letter of.
_LETTER = re.compile("(?i:(?<=[ln])u:|.)[\u0300-\u036f]*", re.DOTALL)
_BETWEEN = r"[\s'’\-0-5]*?"
_SPACE = re.compile("[ \u00a0\u3000]+")


class _Span(NamedTuple):
    """Where a character's letters stand in the source's pinyin, and the tone's digit that follows them."""

    start: int
    stop: int
    digit: str

    @property
    def end(self) -> int:
        return self.stop + len(self.digit)


def set_reading(texts: Texts, finding: Finding) -> Texts:
    """Give the finding's character the suggested reading, which may name its tone, as in `hang2`."""
    pinyin, hanzi = _columns(texts)
    cells, at = _cells(pinyin, hanzi), finding.position
    if at is None or not 0 <= at < len(cells) or not is_han(cells[at][0]):
        raise ValueError("There is no hanzi at this place in the row. Edit the row's text instead.")
    reading, tone = _parse(finding.suggested or "", cells[at][0])
    if reading == canonical(cells[at][1]) and tone is None:
        return {}
    spans, sentence = _spans(pinyin, cells), "".join(character for character, _ in cells)
    style = {**(finding.style or {}), **_style_of_row(pinyin, cells, spans)}
    letters, digit = spell(reading, tone or tone_of(sentence, at, reading), style)
    span, old = spans[at], pinyin[spans[at].start : spans[at].stop]
    if old.isupper() and (len(old) > 1 or pinyin.isupper()):
        letters = letters.upper()
    elif old[:1].isupper():
        letters = letters.capitalize()
    if not unicodedata.is_normalized("NFC", pinyin):
        letters = unicodedata.normalize("NFD", letters)
    before, after = pinyin[: span.start], pinyin[span.end :]
    if _is_erhua(cells, spans, at + 1):
        # The tone's digit stands after the r.
        letters, after = letters + after[0], pinyin[spans[at + 1].end :]
    elif _is_erhua(cells, spans, at):
        before += span.digit + " " * (" " in pinyin and FILLER not in hanzi)
    changed = before + letters + digit + after
    if FILLER in hanzi or (style.get("grid") and len(hanzi) == len(plain(pinyin))):
        cells[at] = cells[at][0], plain(letters).removesuffix("r" * _is_erhua(cells, spans, at + 1))
        return _changes(texts, changed, _grid(changed, cells, len(hanzi) != len(plain(pinyin))))
    return _changes(texts, changed, hanzi)


def lay_underscores(texts: Texts, finding: Finding) -> Texts:
    """Lay the characters of the suggested grid under their letters."""
    pinyin, hanzi = _columns(texts)
    as_written = len(hanzi) == len(pinyin)
    sentence = (finding.suggested or "").replace(FILLER, "")
    pinyin = without_surplus_marks(pinyin, sentence)
    return _changes(texts, pinyin, _grid(pinyin, _aligned(plain(pinyin), sentence), as_written))


REMEDIES: dict[str, Remedy] = {
    "impossible-reading": set_reading,
    "doubtful-reading": set_reading,
    "misaligned": lay_underscores,
    "length-mismatch": lay_underscores,
}


def _columns(texts: Texts) -> tuple[str, str]:
    if not {"pinyin", "hanzi"} <= set(texts):
        raise ValueError("This row has no columns of pinyin and hanzi. Edit its text instead.")
    return texts["pinyin"].strip(), texts["hanzi"].strip()


def _changes(texts: Texts, pinyin: str, hanzi: str) -> Texts:
    """The columns that differ, each with the spaces that stood around it."""
    new = {"pinyin": pinyin, "hanzi": hanzi}
    old = {name: texts[name].strip() for name in new}
    return {name: texts[name].replace(old[name], text, 1) for name, text in new.items() if text != old[name]}


def _parse(suggested: str, character: str) -> tuple[str, int | None]:
    found = re.fullmatch("([a-z]+)([0-5]?)", plain(suggested.strip()))
    reading, known = canonical(found[1]) if found else "", readings(character)
    if not found or reading not in (known or syllables()):
        choices = f" Its readings are: {', '.join(known)}." * bool(known)
        raise ValueError(f"{character} is never read {quote(suggested)}.{choices}")
    return reading, (int(found[2]) or NEUTRAL) if found[2] else marked_tone(suggested)


def _cells(pinyin: str, hanzi: str) -> list[Cell]:
    """As reading the row would give them."""
    letters = plain(pinyin)
    if FILLER in hanzi:
        for text in (letters, pinyin):
            if len(text) == len(hanzi):
                cells = [(character, plain(own)) for character, own in cells_of(text, hanzi)]
                return [(character, toneless(character, own)) for character, own in cells]
        raise ValueError("The pinyin and the hanzi differ in length. Correct that first.")
    sentence, words = _SPACE.sub("", hanzi), re.sub("[0-5]", " ", letters).split()
    if len(words) == len(sentence) and all(map(is_han, sentence)) and re.fullmatch("[a-z]+", "".join(words)):
        return list(zip(sentence, words, strict=True))
    return _aligned(letters, sentence)


def _aligned(letters: str, sentence: str) -> list[Cell]:
    cells = align(letters, sentence, spoken=True)
    if isinstance(cells, Break):
        raise ValueError(f"The columns part where {cells.cause}. Edit the row's text instead.")
    return cells


def _spans(pinyin: str, cells: Sequence[Cell]) -> list[_Span]:
    """Punctuation that only the hanzi have gets an empty span."""
    starts = [each.start() for each in _LETTER.finditer(pinyin) for _ in plain(each[0][0])]
    starts.append(len(pinyin))
    text, at, spans = plain(pinyin), 0, []
    for (character, letters), (_, following) in zip(cells, [*cells[1:], ("", "")], strict=True):
        # A digit is no tone if the sentence itself goes on with it.
        own = rf"(?=\s*{following})" * following.isdigit()
        tone = f"(?:[0-5]{own})?" * is_han(character)
        found = re.compile(f"{_BETWEEN}({re.escape(letters)})({tone})").match(text, at)
        start, stop, at = (*found.span(1), found.end()) if found else (at, at, at)
        spans.append(_Span(starts[start], starts[stop], text[stop:at]))
    return spans


def _is_erhua(cells: Sequence[Cell], spans: Sequence[_Span], at: int) -> bool:
    follows_hanzi = 0 < at < len(cells) and is_han(cells[at - 1][0])
    return follows_hanzi and cells[at][1] == "r" and spans[at].start == spans[at - 1].stop


def _style_of_row(pinyin: str, cells: Sequence[Cell], spans: Sequence[_Span]) -> Style:
    """What the row shows goes before what its file does."""
    style = dict(umlauts_in(pinyin))
    digits = {
        span.digit
        for at, span in enumerate(spans)
        if is_han(cells[at][0]) and not _is_erhua(cells, spans, at + 1)
    }
    if any(digits):
        style["tones"] = "digits"
        if neutral := digits & {"", "0", "5"}:
            style["neutral"] = max(neutral)
    elif marked_tone(pinyin):
        style["tones"] = "marks"
    elif len(cells) > 2:
        style["tones"] = ""
    return style


def _grid(pinyin: str, cells: Sequence[Cell], as_written: bool) -> str:
    """A grid may count a place for each combining mark and for the colon of `lu:`, `as_written`, or not."""
    starts = [span.start for span in _spans(pinyin, cells)]
    parts = (pinyin[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))
    widths = (len(part if as_written else plain(part)) for part in parts)
    return "".join(
        character.ljust(width, FILLER) for (character, _), width in zip(cells, widths, strict=True)
    )
