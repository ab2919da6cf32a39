"""Whether a file's first row is a header, and what a column's or a file's name says that it holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_SOURCES = "source src original 原文 lang1 input inputs in from"
_TARGETS = "target tgt trg ref reference lang2 output targets out to translation translated 译文"
SOURCE_WORDS, TARGET_WORDS = frozenset(_SOURCES.split()), frozenset(_TARGETS.split())
ID_COLUMNS = ("id", "utt_id", "utterance_id", "utt", "key")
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

_HEADINGS = """
id ids idx index key text sentence label labels tokens title content question answer prompt response
summary document length duration samples frames transcript path audio name review
sentiment utterance intent premise hypothesis category instruction completion context caption 句子 文本 标签
"""
_COLUMN_WORDS = frozenset(_HEADINGS.split())
_ASIDES = ("text", "sentence", "language", "simplified", "traditional")
_IDENTIFIER = re.compile(r"[^\W\d][\w .()/-]{0,40}(?<![. ])")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,]*")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def side_of(cell: str) -> str | None:
    """The side or language that a header cell names, as in `source`, `en_text` or `zh-CN`."""
    words = [word for word in words_of(cell) if word not in _ASIDES]
    known = SOURCE_WORDS | TARGET_WORDS | LANGUAGES
    is_side = 1 <= len(words) <= 2 and set(words) <= known and _IDENTIFIER.fullmatch(cell)
    # As a header, "id" means a row's id far more often than Indonesian.
    return words[0] if is_side and words[0] != "id" else None


def side_columns(header: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, if the header names exactly two sides."""
    sides = {at: side for at, cell in enumerate(header) if (side := side_of(cell))}
    if len(sides) != 2 or len(set(sides.values())) != 2:
        return None
    first, second = sides
    return (
        (second, first) if sides[first] in TARGET_WORDS or sides[second] in SOURCE_WORDS else (first, second)
    )


def is_column_name(cell: str) -> bool:
    words = re.findall(r"[^\W\d_]+", cell.lower())
    spelled = bool(words) and set(words) <= _COLUMN_WORDS
    return bool(_IDENTIFIER.fullmatch(cell)) and (spelled or ("_" in cell and " " not in cell))


@dataclass(frozen=True)
class Schema:
    """What a reader knows beforehand about a file of columns."""

    #: Earlier ones are preferred.
    delimiters: str = "\t;,"
    #: Whether there is a header. None leaves that to `is_header`.
    header: bool | None = None
    #: A pattern that the header holds, with its cells joined by TABs. None stands for common column names.
    names: str | None = None
    #: Whether cells are plainly data, and so neither a header nor a title.
    is_data: Callable[[Sequence[str]], bool] = lambda cells: False


def is_header(first: Sequence[str], rest: Sequence[Sequence[str]], schema: Schema) -> bool:
    """Whether a row names columns, rather than being one of the rows."""
    if schema.header is not None:
        return schema.header
    if schema.is_data(first):
        return False
    if schema.names is not None:
        return re.search(schema.names, "\t".join(first)) is not None
    # pandas leaves the name of its index column empty.
    names = [cell for cell in first if cell]
    if not names or not all(_IDENTIFIER.fullmatch(name) for name in names):
        return False
    if side_columns(first) is not None:
        return True
    known = sum(map(is_column_name, names))
    if known and len(set(names)) > 1:
        # In a word list, one such name is a row like any other.
        return known > 1 or _unlike(first, rest)
    return _has_numbers(first, rest)


def _unlike(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    plain = sum(all(" " not in cell and _IDENTIFIER.fullmatch(cell) for cell in row) for row in rest)
    return 2 * plain <= len(rest) or _has_numbers(first, rest)


def _has_numbers(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    columns = ([row[at] for row in rest if at < len(row)] for at, cell in enumerate(first) if cell)
    return any(column and all(map(_NUMBER.fullmatch, column)) for column in columns)
