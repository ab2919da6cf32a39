"""What the columns of a table are to each other: a source and its target, or audio and its transcript."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from loaders.core import DataError
from loaders.core.languages import ENGLISH, SOURCE_WORDS, TARGET_WORDS, side_of
from loaders.detect.cells import (
    Shape,
    are_written_lists,
    cell_shape,
    column_shape,
    column_shapes,
    column_type,
    ends_sentence,
    is_boilerplate,
    is_sentence,
    is_unspaced,
    word_count,
)
from loaders.detect.columns import is_multiple_choice
from loaders.detect.headerless import numbered_task
from loaders.detect.headers import direction_of, side_columns
from loaders.detect.lengths import audio_column
from loaders.formats.conll import Conll
from loaders.formats.delimited import Delimited
from loaders.formats.markup import Markup
from loaders.formats.rows import Table
from loaders.io.access import plain_name
from loaders.io.files import File
from loaders.io.listing import AUDIO
from loaders.kinds.chat.turns import LISTS

_IS_AUDIO = re.compile(rf"\.({AUDIO})$", re.IGNORECASE)
_DIGIT = re.compile("[0-9]")
_TYPED = ("number", "path", "key")
#: Beside these, input and output are parts of a chat, or have been tokenised.
_NO_PAIR = {"instruction", "prompt", "input_ids", *LISTS}
_JUDGED_ROWS = 50
_FEW_WORDS, _DATE_WORDS = 1.5, 7
_COMMONEST = 10
OF_UTTERANCES = "it looks like a list of utterances"


@dataclass(frozen=True)
class Pairing:
    """`texts` are the places of the columns that could be sides. The first two are taken."""

    texts: tuple[int, ...]
    ids: bool = False
    #: If a side hardly looks like text, which one and what it looks like.
    odd: str | None = None


def pairing(table: Table | None) -> Pairing | None:
    """None unless the table shows by its header or by its cells that it holds pairs."""
    if isinstance(table, Markup):
        return Pairing((0, 1))
    if isinstance(table, Conll):
        return None
    if table and not isinstance(table, Delimited):
        return _named_pairing(table)
    if not isinstance(table, Delimited) or table.dialect.columns < 2 or transcript_names(table):
        return None
    header, rows = table.dialect.header, table.first_rows[:_JUDGED_ROWS]
    roles = column_shapes(rows, max(table.dialect.columns, len(header or ())))
    places = side_columns(header) if header else None
    if header and {"instruction", "input", "output"} <= {name.strip().lower() for name in header}:
        return None  # Alpaca's input is only a part of its question.
    if places is None and (header or (rows and any(map(_IS_AUDIO.search, rows[0])))):
        return None
    if (
        2 * sum(len(row) > 1 and all(map(_is_ids, row[:2])) for row in rows) > len(rows)
        and "text" not in roles
        and (len(roles) == 2 or any(" " in cell for row in rows for cell in row[:2]))
    ):
        return Pairing(places or (0, 1), ids=True)
    if places is None and is_multiple_choice(table.sample()):
        return None
    texts = list(places or (at for at, role in enumerate(roles) if role == "text"))
    columns = {at: [row[at] for row in rows if at < len(row) and row[at]] for at in range(len(roles))}
    texts[2:] = [at for at in texts[2:] if not is_boilerplate(columns[at])]
    if len(texts) < 2 and len(roles) == 2 and (roles[0] == roles[1] or len(rows) < 4) and "path" not in roles:
        texts = [0, 1] if "number" not in roles else texts
    if len(texts) < 2 == len(roles) and not any(is_sentence(cell) for row in rows for cell in row):
        texts = [0, 1] if set(roles) <= {"text", "number", "key"} else texts  # Such as 14 and fourteen.
    if len(texts) < 2:
        return None
    odd = next((f"column {at + 1} looks like {roles[at]}s" for at in texts[:2] if roles[at] in _TYPED), None)
    if not places and not odd:
        odd = _oddity({at: columns[at] for at in texts[:2]}, roles, table.dialect.delimiter)
    return Pairing(tuple(texts), odd=odd)


def are_classified(table: Table | None) -> bool:
    """Whether texts that hardly look like a translation stand beside their label."""
    pair = pairing(table)
    is_doubtful = pair and pair.odd != OF_UTTERANCES and (pair.odd or pair.texts[2:])
    return bool(table and is_doubtful and numbered_task(table.sample()))


def _named_pairing(table: Table) -> Pairing | None:
    """Of JSON, Parquet or Arrow: Hugging Face's `translation`, or two texts that are named as sides."""
    try:
        sample = table.sample()
    except DataError:
        return None  # The table kind says what is wrong with it.
    names = list(sample)
    places = tuple(at for at, name in enumerate(names) if name.startswith("translation."))
    places = _in_direction(places, names, table.file) if len(places) > 1 else side_columns(names) or ()
    if not places or _NO_PAIR & {name.partition(".")[0].lower() for name in names} or audio_column(sample):
        return None
    if not table.gathered_columns().isdisjoint(names[at] for at in places):
        return None
    sides = [[value for value in sample[names[at]] if value is not None] for at in places]
    if any(map(are_written_lists, sides)):
        return None
    if all(column_type("", cells) == "text" and all(isinstance(c, str) for c in cells) for cells in sides):
        return Pairing(places) if all(column_shape(cells) in ("text", "empty") for cells in sides) else None
    return None


def _in_direction(places: Sequence[int], names: Sequence[str], file: File) -> tuple[int, ...]:
    """The keys of `translation`, with the source first. Their order in the file means nothing."""
    named = direction_of(file.name) or ("",)

    def rank(at: int) -> tuple[bool, bool, bool, bool, str]:
        key = names[at].removeprefix("translation.").lower()
        side = side_of(key) or key
        return side not in SOURCE_WORDS, side in TARGET_WORDS, side != named[0], side not in ENGLISH, key

    return tuple(sorted(places, key=rank))


def _oddity(sides: dict[int, list[str]], roles: Sequence[Shape], delimiter: str) -> str | None:
    """Why two columns of text that no header vouches for may be no pair."""
    words = {at: sum(map(word_count, cells)) / max(1, len(cells)) for at, cells in sides.items()}
    letters = {at: sum(map(len, cells)) for at, cells in sides.items()}
    short, long = sorted(words, key=words.__getitem__)
    lopsided = words[long] >= 3 * words[short] and letters[long] >= 3 * letters[short]
    if words[short] < _FEW_WORDS and (lopsided or roles[short] == "tag"):
        return f"column {short + 1} looks like labels"
    numbered = [at for at, cells in sides.items() if len(cells) > 2 and all(map(_DIGIT.search, cells))]
    if (
        len(numbered) == 1
        and words[numbered[0]] < _DATE_WORDS
        and not any(map(ends_sentence, sides[numbered[0]]))
    ):
        return f"column {numbered[0] + 1} looks like ids or dates"
    if roles[0] == "key" and delimiter == "|":
        return OF_UTTERANCES
    labelled = {"tag", "number"} & set(roles)
    if labelled and _in_one_language(sides[short], sides[long]):
        return "both are in one language, and have labels beside them"
    sparse, full = sorted(sides, key=lambda at: len(sides[at]))
    if "tag" in (role for at, role in enumerate(roles) if at not in sides) and 10 * len(
        sides[sparse]
    ) < 9 * len(sides[full]):
        return f"column {sparse + 1} is often empty, and another looks like labels"
    return None


def _in_one_language(short: list[str], long: list[str]) -> bool:
    """By their commonest words. Headlines lack those, but take many others from their texts."""
    own, other = _counted(short), _counted(long)
    commonest = [{word for word, _ in counts.most_common(_COMMONEST)} for counts in (own, other)]
    shared = sum(count for word, count in own.items() if word in other)
    return len(commonest[0] & commonest[1]) >= _COMMONEST // 2 or 2 * shared > own.total()


def _counted(texts: list[str]) -> Counter[str]:
    """Words, or characters in a script without spaces."""
    split = list if is_unspaced(texts) else str.split
    return Counter(word for text in texts for word in split(text.lower())[:100] if word.isalpha())


def transcript_names(table: Table | None) -> tuple[str, ...] | None:
    """Names for the columns of `path|text`, or of LJSpeech's `id|text|normalised text`."""
    if (
        not isinstance(table, Delimited)
        or table.dialect.header
        or not (rows := table.first_rows[:_JUDGED_ROWS])
    ):
        return None
    if cell_shape(rows[0][0]) not in ("path", "key"):
        return None
    roles = column_shapes(rows, table.dialect.columns)
    texts = [at for at, role in enumerate(roles) if role == "text"]
    is_audio = roles[0] == "path" and _IS_AUDIO.search(rows[0][0])
    is_metadata = plain_name(table.file.name) == "metadata.csv"
    if not (is_audio or (roles[0] == "key" and (table.dialect.delimiter == "|" or is_metadata))):
        return None
    if len(texts) == 2:
        # A normalised text is its original but for numbers and abbreviations.
        both = [[row[at].lower().split() for at in texts] for row in rows if len(row) > texts[1]]
        same = sum(2 * len(set(first) & set(second)) >= len(first) or not second for first, second in both)
        filled = all(second for _, second in both)
        texts = [texts[filled]] if 3 * same >= 2 * len(rows) else []
    if len(texts) != 1:
        return None
    names = {0: "audio" if is_audio else "id", texts[0]: "text"}
    return tuple(names.get(at, f"column {at + 1}") for at in range(len(roles)))


def _is_ids(cell: str) -> bool:
    return cell.isascii() and cell.replace(" ", "").isdigit()
