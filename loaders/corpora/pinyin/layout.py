"""Telling from a file's first lines which columns hold pinyin and hanzi, and how they are written."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.corpora.pinyin.files import Alternating, Form, PinyinFile, TwoLines
from loaders.corpora.pinyin.readings import ANY_HAN, FILLER, HAN, plain, spellings
from loaders.formats.dialect import Dialect, sniff
from loaders.formats.headers import Schema
from loaders.formats.options import ColumnOptions
from loaders.io.text import head

DESCRIPTIONS: dict[Form, str] = {
    "aligned": "is aligned by letter, with underscores",
    "transcript": "holds separate syllables, which were aligned by letter and lost any tones",
    "typed": "holds pinyin as typed, which was aligned through each character's readings",
}

_GRID = re.compile(f"[{HAN}]{FILLER}")
_SYLLABLES = re.compile("[a-z][0-5]|[a-z] +[a-z]")
_LIKE_PINYIN = re.compile("(?:(?:[zcs]h|[b-z])?[aeiouv]++(?:(?:ng?|r)(?![aeiouv]))?[^a-z]*+)++")
_OTHER_GRID = re.compile(rf"(?=.*{FILLER})(?:[^\0-\x7f{HAN}]{FILLER}*+)++")
_PINYIN_TITLE = re.compile("pinyin|拼音", re.IGNORECASE)
_HANZI_TITLE = re.compile("expected|hanzi|汉字|漢字", re.IGNORECASE)
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLE_CHARACTERS = 60, 12, 200


def open_evaluation(file: Path, encoding: str | None) -> PinyinFile:
    """A file that is known to hold a number, typed pinyin and the expected sentence, slips and all."""
    dialect = sniff(head(file, encoding), replace(_SCHEMA, delimiters=",;\t"))
    form = PinyinFile.at(file, encoding, replace(dialect, columns=3), 1, 2)
    return replace(form, expected="NUM, PINYIN and EXPECTED", join_all=True)


def open_pinyin(file: Path, options: ColumnOptions) -> PinyinFile:
    """What the file seems to be. Without any sign, its last two columns are taken."""
    sample = head(file, encoding := options.encoding)
    if TwoLines.shows(sample):
        return replace(
            TwoLines.at(file, encoding, Dialect(columns=3), 1, 2), form="transcript", confident=True
        )
    dialect = sniff(sample, _SCHEMA.under(options))
    rows = [row[:_SAMPLE_COLUMNS] for row in dialect.rows(sample[: dialect.skip + _SAMPLE_ROWS])]
    if Alternating.shows(rows):
        return replace(Alternating.at(file, encoding, dialect, 1, 2), form="transcript", confident=True)
    votes = Counter((*pair, len(row)) for row in rows if (pair := _matching_pair(row)))
    titled = _titled(dialect.header or ())
    width = max(dialect.columns, 2)
    pinyin, hanzi, width = titled or (votes.most_common(1)[0][0] if votes else (width - 2, width - 1, width))
    pairs = [(row[pinyin], row[hanzi]) for row in rows if len(row) > max(pinyin, hanzi)]
    form: Form = "typed"
    if 4 * sum(FILLER in sentence for _, sentence in pairs) > len(pairs):
        form = "aligned"
    elif 2 * sum(bool(_SYLLABLES.search(plain(letters))) for letters, _ in pairs) > len(pairs):
        form = "transcript"
    matching = max(votes.total(), sum(bool(_GRID.search(sentence)) for _, sentence in pairs))
    # Rows with a comma in their text are wider than the rest, and so are rows padded by a spreadsheet.
    width = max(pinyin, hanzi, _last_filled(rows, width)) + 1 if not titled else width
    confident = titled is not None or (matching > 0 and 2 * matching >= len(rows))
    garbled = not votes and 2 * sum(map(_is_garbled, rows)) > len(rows)
    found = PinyinFile.at(file, encoding, replace(dialect, columns=width), pinyin, hanzi)
    return replace(found, form=form, confident=confident or garbled, garbled=garbled)


def _is_garbled(row: Sequence[str]) -> bool:
    """Whether pinyin stands beside what hanzi become in another encoding. Some GBK is valid UTF-8."""
    widths = {len(cell) for cell in row if _LIKE_PINYIN.fullmatch(cell)}
    return bool(widths) and any(
        "\ufffd" in cell or (len(cell) in widths and _OTHER_GRID.fullmatch(cell)) for cell in row
    )


def _is_data(cells: Sequence[str]) -> bool:
    return bool(_matching_pair(cells[:_SAMPLE_COLUMNS])) or any(c.isdigit() or _GRID.search(c) for c in cells)


# A header names the pinyin, or else is all in ASCII, as no row can be.
_SCHEMA = Schema(names=r"(?i:pinyin|拼音)|\A(?:[A-Za-z_ #.]*+[0-9]?(?:\t|\Z))+\Z", is_data=_is_data)


def _titled(header: Sequence[str]) -> tuple[int, int, int] | None:
    pinyin, hanzi = (
        next((at for at, cell in enumerate(header) if title.fullmatch(cell)), None)
        for title in (_PINYIN_TITLE, _HANZI_TITLE)
    )
    return (
        None if pinyin is None or hanzi is None else (pinyin, hanzi, _last_filled([header], len(header)) + 1)
    )


def _last_filled(rows: Sequence[Sequence[str]], width: int) -> int:
    return max((at for row in rows for at, cell in enumerate(row[:width]) if cell), default=0)


def _matching_pair(row: Sequence[str]) -> tuple[int, int] | None:
    """The two cells of which one best spells the other, if it spells most of it."""
    found = [ANY_HAN.findall(cell[:_SAMPLE_CHARACTERS]) for cell in row]
    fits = {
        (pinyin, hanzi): _fit(re.sub("[^a-z]", "", plain(cell[: 4 * _SAMPLE_CHARACTERS])), characters)
        for hanzi, characters in enumerate(found)
        for pinyin, cell in enumerate(row)
        if characters and not found[pinyin]
    }
    return max((pair for pair, fit in fits.items() if fit >= 0.4), key=fits.__getitem__, default=None)


def _fit(letters: str, characters: Sequence[str]) -> float:
    """English holds `de` and `an` too, so the readings found must also make up much of the letters."""
    if not letters:
        return 0
    widths = [max((len(own) for own in spellings(c) if own in letters), default=0) for c in characters]
    return min(sum(map(bool, widths)) / len(widths), sum(widths) / len(letters))
