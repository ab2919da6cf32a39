"""Telling from a file's first lines which columns hold pinyin and hanzi, and how they are written."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from loaders.detect.columns import roles_by_place
from loaders.detect.file_roles import file_role
from loaders.detect.headers import Schema
from loaders.detect.layout import Layout, Resolved
from loaders.detect.samples import filter_files, first_lines, sampled
from loaders.detect.sniffing import sniff
from loaders.detect.splits import group_splits
from loaders.formats.dialect import Dialect
from loaders.formats.options import ColumnOptions
from loaders.io.access import folder_of, option_path
from loaders.io.listing import Listing
from loaders.io.text import encoding_error
from loaders.kinds.pinyin.files import SYLLABLE, Alternating, Form, PinyinFile, TwoLines
from loaders.kinds.pinyin.options import Keyboard, Options
from loaders.kinds.spec import Spec
from loaders.pinyin.readings import ANY_HAN, FILLER, HAN, plain, spellings

#: The subfolders of the original project, of Baker and of AISHELL-3.
_FOLDERS = re.compile("data|eval|ProsodyLabeling|train|dev|test")
#: In a folder with more files than this, the first must be pinyin for the others to be looked at.
_FEW_FILES = 24
_ALTERNATING = re.compile(rf"([{HAN}]+\s+{SYLLABLE}\s*)+")
_TWO_LINES = re.compile(rf"\S+\s.*[{HAN}].*\n(\s+{SYLLABLE})+\s*")
_GRID = re.compile(f"[{HAN}]{FILLER}")
_PHRASE = re.compile(f"[{HAN}]+ *([:：])[^\\t{HAN}]+$")
_SYLLABLES = re.compile("[a-z][0-5]|[a-z] +[a-z]")
_LIKE_PINYIN = re.compile("(?:(?:[zcs]h|[b-z])?[aeiouv]++(?:(?:ng?|r)(?![aeiouv]))?[^a-z]*+)++")
_OTHER_GRID = re.compile(rf"(?=.*{FILLER})(?:[^\0-\x7f{HAN}]{FILLER}*+)++")
_PINYIN_TITLE = re.compile("pinyin|拼音", re.IGNORECASE)
_HANZI_TITLE = re.compile("expected|hanzi|汉字|漢字", re.IGNORECASE)
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLE_CHARACTERS = 60, 12, 200


class _Judged(NamedTuple):
    form: PinyinFile
    #: Whether the content bears it out, and whether the hanzi are in another encoding than was used.
    confident: bool = True
    garbled: bool = False


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    places = [None, *(folder for folder in listing.folders() if _FOLDERS.fullmatch(folder.name))]
    candidates = [f for place in places for f in listing.files(place) if file_role(f) in ("text", "columns")]
    is_pinyin = cache(lambda file: _judge(file, options).confident)
    files = filter_files(candidates, is_pinyin) if filter_files(candidates[:_FEW_FILES], is_pinyin) else []
    files = files or ((candidates if listing.is_folder else [path]) if named else [])
    # AISHELL-3 has its pinyin again, with prosody marks, beside content.txt.
    files = [file for file in files if file.name == "content.txt"] or files
    if not files:
        return None
    vocab = None if options.vocab is None else option_path(listing.root, options.vocab, "vocabulary file")
    vocab = vocab or _find_vocab(folder_of(path), options.keyboard)
    known = vocab is not None or files[0].parent != folder_of(path) or files[0].name == "content.txt"
    return Layout(group_splits(files, path), {} if vocab is None else {"vocab": vocab}, complete=known)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    found = {split: [_judge(file, options) for file in files] for split, files in layout.splits.items()}
    if garbled := next((each.form for files in found.values() for each in files if each.garbled), None):
        raise encoding_error("The column beside the pinyin holds no hanzi.", garbled.file.name, 1)
    splits = {split: tuple(each.form for each in files) for split, files in found.items()}
    aids = {role: sampled(file) for role, file in layout.extras.items()}
    return Spec("pinyin", options, splits, roles_by_place(next(iter(splits.values()))[0]), aids=aids), []


def _find_vocab(folder: Path, keyboard: Keyboard) -> Path | None:
    """The keyboard's vocabulary file in `folder` or under `data/`."""
    folders = [folder, folder / "data", *([folder.parent / "data", folder.parent] * (folder.name == "eval"))]
    files = (place / f"vocab.{keyboard}.{suffix}" for place in folders for suffix in ("json", "pkl"))
    return next((file for file in files if file.is_file()), None)


def open_evaluation(file: Path, encoding: str | None) -> PinyinFile:
    """A file that is known to hold a number, typed pinyin and the expected sentence, slips and all."""
    dialect = sniff(first_lines(file, encoding), replace(_SCHEMA, delimiters=",;\t"))
    form = PinyinFile.at(sampled(file), encoding, replace(dialect, columns=3), 1, 2)
    return replace(form, expected="NUM, PINYIN and EXPECTED", join_all=True)


def _judge(path: Path, options: ColumnOptions) -> _Judged:
    """What the file seems to be. Without any sign, its last two columns are taken."""
    file, sample = sampled(path), first_lines(path, encoding := options.encoding)
    lines = [line for line in sample if line.strip()]
    if 4 * sum(bool(_TWO_LINES.fullmatch(f"{a}\n{b}")) for a, b in pairwise(lines)) >= len(lines) > 0:
        return _Judged(replace(TwoLines.at(file, encoding, Dialect(columns=3), 1, 2), form="transcript"))
    dialect = _phrases(sample, options) or sniff(sample, _SCHEMA.under(options))
    rows = [row[:_SAMPLE_COLUMNS] for row in dialect.rows(sample[: dialect.skip + _SAMPLE_ROWS])]
    if 2 * sum(len(row) > 1 and bool(_ALTERNATING.fullmatch(row[1])) for row in rows) > len(rows):
        return _Judged(replace(Alternating.at(file, encoding, dialect, 1, 2), form="transcript"))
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
    return _Judged(replace(found, form=form), confident or garbled, garbled)


def _phrases(sample: Sequence[str], options: ColumnOptions) -> Dialect | None:
    """Of a dictionary whose lines are `火车站: huǒ chē zhàn`, below any comments."""
    skip = next((at for at, line in enumerate(sample) if line.strip() and not line.startswith("#")), 0)
    marks = Counter(found[1] for line in sample[skip:] if (found := _PHRASE.match(line)))
    mark, count = marks.most_common(1)[0] if marks else ("", 0)
    if 2 * count <= len(sample) - skip or options.delimiter not in (None, mark) or options.header:
        return None
    return Dialect(mark, columns=2, skip=skip)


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
