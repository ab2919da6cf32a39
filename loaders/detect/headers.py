"""Whether a file's first row is a header, and what a column's or a file's name says that it holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

from loaders.core.languages import (
    ENGLISH,
    IDENTIFIER,
    SOURCE_WORDS,
    TARGET_WORDS,
    language_names,
    language_words,
    names_rare_language,
    side_of,
    words_of,
)
from loaders.detect.cells import Shape, cell_shape, column_shapes, ends_sentence, is_sentence
from loaders.formats.options import ColumnOptions

LANGUAGES = language_words()
SIDE_WORDS = SOURCE_WORDS | TARGET_WORDS | LANGUAGES

_HEADINGS = """
id ids idx index key text sentence label labels tokens title content question answer prompt response
summary document length duration samples frames transcript path audio name review chosen rejected
sentiment utterance intent premise hypothesis category instruction completion context caption 句子 文本 标签
"""
_COLUMN_WORDS = frozenset(_HEADINGS.split())
# These only add to the evidence, since a word list could begin with them.
_HINTS = """
article abstract highlights headline body comment message reply speaker topic tweet post query passage story
word term definition meaning gloss phrase lemma pronunciation description class tag author date score rating
frage antwort satz wort übersetzung englisch pregunta respuesta texto frase réponse texte anglais inglés
问题 答案 回答 内容 标题 摘要 评论 类别 質問 вопрос ответ текст
"""
_HINT_WORDS = (
    frozenset(_HINTS.split()) | _COLUMN_WORDS | {w for w in SIDE_WORDS | language_names() if len(w) > 3}
)
_SHORT, _SEVERAL = 60, 5

#: "open" means that the first row could be either, and nothing speaks for a header.
Verdict = Literal["header", "likely header", "likely row", "open", "row"]


def direction_of(name: str) -> tuple[str, str] | None:
    """The languages that a file's name gives, as train.de-en.en does."""
    found = re.findall(r"(?<![a-z])(?=([a-z]{2,3})-([a-z]{2,3})(?![a-z]))", name)
    return next((pair for pair in found if set(pair) <= LANGUAGES), None)


def side_columns(header: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, if the header names exactly two sides."""
    sides = {at: side for at, cell in enumerate(header) if (side := side_of(cell))}
    if len(header) == 2 and len(sides) == 1 and set(sides.values()) <= language_names():
        # Beside French, Fon is a language too.
        sides = {
            at: sides.get(at, cell)
            for at, cell in enumerate(header)
            if at in sides or names_rare_language(cell)
        }
    if len(sides) != 2 or len(set(sides.values())) != 2:
        return None
    first, second = sides
    return (
        (second, first) if sides[first] in TARGET_WORDS or sides[second] in SOURCE_WORDS else (first, second)
    )


def is_column_name(cell: str) -> bool:
    words = re.findall(r"[^\W\d_]+", cell.lower())
    spelled = bool(words) and set(words) <= _COLUMN_WORDS
    return bool(IDENTIFIER.fullmatch(cell)) and (spelled or ("_" in cell and " " not in cell))


@dataclass(frozen=True)
class Schema:
    """What a reader knows beforehand about a file of columns."""

    #: Earlier ones are preferred.
    delimiters: Sequence[str] = "\t;,"
    #: Whether there is a header. None leaves that to `judge_header`.
    header: bool | None = None
    #: A pattern that the header holds, with its cells joined by TABs. None stands for common column names.
    names: str | None = None
    #: Whether cells are plainly data, and so neither a header nor a title.
    is_data: Callable[[Sequence[str]], bool] = lambda cells: False
    #: Whether the file calls itself CSV, which mostly has a header and may hold TABs as text.
    csv: bool = False
    #: The columns that the user has asked for.
    wanted: tuple[str, ...] = ()

    def under(self, options: ColumnOptions) -> Schema:
        """With what the user has said in place of what would be guessed."""
        delimiters = (options.delimiter,) if options.delimiter else self.delimiters
        header = self.header if options.header is None else options.header
        return replace(self, delimiters=delimiters, header=header, wanted=options.column_names)


def judge_header(first: Sequence[str], rest: Sequence[Sequence[str]], schema: Schema) -> Verdict:
    """Whether a row names columns, by how each of its cells differs from the column below it."""
    if schema.header is not None:
        return "header" if schema.header else "row"
    if schema.is_data(first):
        return "row"
    if schema.names is not None:
        return "header" if re.search(schema.names, "\t".join(first)) else "row"
    # pandas leaves the name of its index column empty, and numbers the columns that have no names.
    names = [cell for cell in first if cell]
    rest = [row for row in rest if row != first]
    below = [[row[at] for row in rest if at < len(row)] for at, cell in enumerate(first) if cell]
    columns = list(zip(names, below, compress(column_shapes(rest, len(first)), first), strict=True))
    if any(name.lower() in map(str.lower, schema.wanted) for name in names if not name.isdigit()):
        return "header"
    if all(map(IDENTIFIER.fullmatch, names)) and any(_holds_objects(cells) for _, cells, _ in columns):
        return "header"
    if names == list(map(str, range(max(2, len(names))))) and all(role == "text" for *_, role in columns):
        return "header"
    if names and _heads_index(first, rest) and could_name(names):
        return "header"
    if not names or any(_is_one_of(*column) for column in columns):
        return "row"
    if any(role in ("number", "ids", "path", "key") for *_, role in columns):
        return "header" if could_name(names) else _judge_above_numbers(columns)
    if not all(map(IDENTIFIER.fullmatch, names)):
        # Such as INPUT:source, above sentences.
        are_words = could_name(names) and len(names) > 1 and not any(" " in name for name in names)
        stand_out = len(rest) >= _SEVERAL and all(_contrast(*column) >= 3 for column in columns)
        return "likely header" if are_words and stand_out else "row"
    return _judge_words(columns, 2 * sum(map(_is_plain_words, rest)) > len(rest), schema.csv)


def _heads_index(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Whether the first cell is blank, above whole numbers in every row."""
    return not first[0] and len(rest) >= _SEVERAL and all(row[0].isdecimal() for row in rest if row)


def could_name(cells: Sequence[str]) -> bool:
    """False if the cells are too much like data to be the names of columns."""
    shapes = all(cell_shape(cell) in ("text", "key") for cell in cells)
    return shapes and all(len(cell) <= _SHORT and not cell.endswith((".", "!", "。")) for cell in cells)


def _judge_above_numbers(columns: Sequence[tuple[str, Sequence[str], Shape]]) -> Verdict:
    """For a row with a cell that is too long for a name, or ends in a full stop, as "Sr No." does."""
    above = [name for name, _, role in columns if role == "number"]
    if not above or not all(cell_shape(name) in ("text", "key") for name in above):
        return "row"
    others = [name for name, _, role in columns if role != "number"]
    if could_name([*others, *(name.rstrip(".") for name in above)]):
        return "header"
    # A row may say "unknown" for its numbers, but hardly something else for each.
    is_named = len(set(above)) > 1 or could_name([name.rstrip(".") for name in (*others, *above)])
    return "likely header" if is_named and not all(map(is_sentence, others)) else "row"


def _judge_words(columns: Sequence[tuple[str, Sequence[str], Shape]], word_list: bool, csv: bool) -> Verdict:
    """For a row of cells that could all be names, above columns of text."""
    names = [name for name, *_ in columns]
    # A name with an underscore says nothing above others that have one.
    plain = (name for name, cells, _ in columns if 2 * sum(map(is_column_name, cells)) <= len(cells))
    known = sum(map(is_column_name, plain)) if len(set(names)) > 1 else 0
    if (places := side_columns(names)) is not None:
        sides = {side_of(names[at]) or "" for at in places}
        # In a word list, `it` and `es` may be English and German words.
        if not word_list or sides & ENGLISH or min(map(len, sides)) > 3 or sides & {"src", "tgt", "trg"}:
            return "header"
        return "likely header" if sides <= LANGUAGES or not sides & LANGUAGES else "row"
    stems = [name[:-1] for name in dict.fromkeys(names) if name[-1].isdigit() and name[:-1].isalpha()]
    if known > 1 or (len(set(stems)) < len(stems) and not word_list):  # As in neutral1 and neutral2.
        return "header"
    # A column may be named as one of its classes is, such as hate. That all are is no chance.
    recurs = [name in cells for name, cells, role in columns if role == "tag"]
    if len(set(names)) == 1 < len(names) or (any(recurs) and (all(recurs) or not known)):
        return "row"
    if known and not word_list:
        return "header"
    hints = sum(set(words_of(name)) <= _HINT_WORDS for name in names)
    contrast = sum(_contrast(*column) for column in columns)
    # One short row among a few sentences means little.
    several = min(len(cells) for _, cells, _ in columns) >= (1 if csv or hints else 3)
    points = hints + contrast * several + (csv and len(names) == 1)
    if points + csv + (contrast > 1 and len(columns[0][1]) >= 5) >= 4 and (csv or hints):
        return "header"
    # One Latin word above each of several columns of sentences in another script is no row.
    if sum(_contrast(*column) >= 3 for column in columns) >= max(3, 2 * len(columns) / 3) and several:
        return "header"
    # Longer names, such as "Text in English", differ from sentences only by their lack of a full stop.
    hinted = all(_HINT_WORDS.intersection(words_of(name)) for name in names)
    stopped = all(10 * sum(map(ends_sentence, cells)) >= 9 * len(cells) > 0 for _, cells, _ in columns)
    if csv and (points >= 2 - bool(hints) or (hinted and stopped)):
        return "likely header"
    return "likely row" if points >= 2 - csv or (stopped and (csv or hinted)) else "open"


def _is_one_of(name: str, cells: Sequence[str], role: Shape) -> bool:
    """Whether a first cell has the shape of its column, as a number above numbers does."""
    own = cell_shape(name)
    if own == "key" and is_column_name(name):
        return re.sub("[0-9]", "", name) in {re.sub("[0-9]", "", cell) for cell in cells}
    return own != "text" and (
        own == role or {own, role} <= {"number", "ids"} or (own, role) == ("number", "key")
    )


def _holds_objects(cells: Sequence[str]) -> bool:
    """Whether they are lists of objects, as the turns of a chat are."""
    return bool(cells) and all(re.match(r"""\[\s*\{\s*["']""", cell) for cell in cells)


def _is_plain_words(row: Sequence[str]) -> bool:
    return all(" " not in cell and IDENTIFIER.fullmatch(cell) for cell in row)


def _contrast(name: str, cells: Sequence[str], role: Shape) -> int:
    """Points for each way in which a first cell is unlike nine tenths of its column."""

    def unlike(test: Callable[[str], bool]) -> bool:
        return bool(filled) and 10 * sum(test(cell) != test(name) for cell in filled) >= 9 * len(filled)

    filled = list(filter(None, cells))
    shorter = not is_sentence(name) and unlike(is_sentence)
    script = name.isascii() and unlike(lambda cell: ord(max(cell[:8])) < 0x250)
    case = len(filled) >= 3 and not script and unlike(lambda cell: cell[0].isupper())
    return shorter + 2 * script + case + (role == "tag")
