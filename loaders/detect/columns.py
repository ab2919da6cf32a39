"""What becomes of the columns that a kind does not read: they are ids or meta, or they are asked about."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal

from loaders.core import Question
from loaders.core.languages import UNSPACED, words_of
from loaders.core.spelling import listed, quote
from loaders.detect.cells import (
    column_shape,
    column_type,
    ends_sentence,
    is_boilerplate,
    is_unspaced,
    word_count,
)
from loaders.formats.columns import ID_COLUMNS, is_prose
from loaders.formats.delimited import Delimited
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Sample, Table
from loaders.kinds.spec import Role

MASK = "attention_mask"
#: The names of columns that say something of an example, and are none of it.
BOOKKEEPING = re.compile(
    r"idx?|index|key|uid|url|path|name|label|split|lang|language|.*[._]id|.*\.(role|from|tool_calls\..*)|"
    rf".*({MASK}|token_type_ids|special_tokens_mask)|.*\.channel(s|_ids)?",
    re.IGNORECASE | re.DOTALL,
)

# Columns are known by the last word of their names.
_CREDITS = "author authors licence license licenses attribution credit credits copyright citation publisher"
_ABOUT = """
id uuid guid hash url urls uri link href path file filename domain email address location country city
timezone coord coords
date time timestamp at created updated added modified year month name names user username speaker annotator
source origin dataset subset split version model category categories type topic genre task subject level
tag tags keywords language lang locale
"""
_ANSWERS = "answer answers target targets output response completion solution labels golden"
_OFFSETS = "span spans offset offsets start starts begin end ends position positions"
_COUNTERS = "no num number count turn index idx"
_NESTED_META = ("meta.", "metadata.")
_LISTS = "address location tags keywords categories date time timestamp"
_LONG_WORDS, _SENTENCE_WORDS = 10, 5
_SHOWN_CHARACTERS = 30
_UNSPACED_RUN = re.compile(f"{UNSPACED.pattern}{{12}}")
_CHOICE = re.compile(
    r"(choices?|options?|op|answers?|ans|sol(ution)?|endings?|candidates?)[-_ .]?([0-9]|[a-e])|[a-e]", re.I
)


def name_words(name: str) -> list[str]:
    """Also those of a name such as questionID. There is at least one."""
    return words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)) or [""]


def is_offset(name: str, values: Sequence[Any]) -> bool:
    """Whether its numbers are places in a text, and so no token ids."""
    return name_words(name)[-1] in _OFFSETS.split() and column_type(name, values) in ("ids", "number")


def could_be_data(name: str, values: Sequence[Any]) -> bool:
    """Whether someone might want the model to get this column. Ids, scores, dates and credits are no data."""
    filled = [value for value in values if value not in (None, "", [])]
    words = name_words(name)
    if not filled or name.lower().startswith(_NESTED_META) or words[-1] in _CREDITS.split():
        return False
    if words[-1] in ("uid", "uuid", "guid", "gid"):
        return False  # Those of a list's items would look like one long text.
    kind, cells = column_type(name, filled), [as_cell(value) for value in filled]
    # Numbers in a list of objects are notes on parts of the text, such as the spans of its entities.
    if kind == "ids" and "." in name and not BOOKKEEPING.fullmatch(name):
        return words[-1] not in _COUNTERS.split()
    if kind not in ("text", "tokens"):
        are_lists = any(isinstance(value, list) and is_prose(value) for value in filled)
        return words[-1] in _ANSWERS.split() or (are_lists and not BOOKKEEPING.fullmatch(name))
    if kind == "text" and column_shape(cells) != "text":
        head = words[-2] if words[1:] and words[-1] == "text" else words[-1]
        return head in _ANSWERS.split() and column_shape(cells) != "path"
    is_long = sum(word_count(cell[:500]) for cell in cells) > _LONG_WORDS * len(cells)
    return is_long or not (BOOKKEEPING.fullmatch(name) or words[-1] in _ABOUT.split())


def numbered_choices(names: Iterable[str]) -> list[str]:
    """The columns of a multiple-choice question, such as choice0 to choice4, or A to D."""
    found = [name for name in names if _CHOICE.fullmatch(name)]
    return found if len(found) > 1 and len({name[:-1] for name in found}) == 1 else []


def is_multiple_choice(sample: Sample) -> bool:
    """Without a header: a question, its choices and the letter of the right one, as in MMLU."""
    *others, last = sample.values() or [[]]
    letters = set(ascii_uppercase[: max(0, len(others) - 1)])
    keys = {as_cell(value).strip() for value in last}
    return len(letters) > 2 and len(keys) > 1 and keys <= letters and all(map(str.isdigit, sample))


def is_answer(name: str) -> bool:
    return not set(words_of(name)).isdisjoint(_ANSWERS.split())


def as_cell(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def leftovers(sample: Sample, used: Collection[str]) -> list[str]:
    """The other columns that could be data, and do not just repeat the `used` ones."""
    others = (name for name in sample if name not in used and _may_be_wanted(name, sample[name]))
    texts = [list(map(as_cell, sample[name])) for name in used if name in sample]
    return [name for name in others if not _repeats(list(map(as_cell, sample[name])), texts)]


def roles_of(names: Iterable[str], used: Mapping[str, Role]) -> dict[str, Role]:
    return {name: used.get(name) or ("id" if name.lower() in ID_COLUMNS else "meta") for name in names}


def roles_by_place(table: Delimited) -> dict[str, Role]:
    """For a table whose columns are selected by their places."""
    selected = {each.column: key for key, each in (table.select or {}).items()}
    count = max(table.dialect.columns, table.least)
    names = (
        named_columns(table)
        if table.dialect.header
        else [selected.get(at, str(at + 1)) for at in range(count)]
    )
    used: dict[str, Role] = {
        name: "id" if selected[at] == "id" else "field" for at, name in enumerate(names) if at in selected
    }
    return roles_of(filter(None, names), used)


def named_columns(table: Delimited) -> list[str]:
    """By place. One that has neither a name nor a value stays blank."""
    header, rows = table.dialect.header or table.names, table.first_rows
    return [
        name if header[at] or any(any(row[at : at + 1]) for row in rows) else ""
        for at, name in enumerate(table.names)
    ]


def shown_columns(names: Iterable[str], sample: Sample) -> list[str]:
    """With their first values, since a number says nothing of a column: 2 ("OTHER", "OFFENSE")."""
    shown = []
    for name in names:
        cells = [cell for cell in dict.fromkeys(map(as_cell, sample.get(name, ()))) if cell][:3]
        cells = cells if sum(map(len, cells)) <= _SHOWN_CHARACTERS else cells[:1]
        values = ", ".join(quote(cell, _SHOWN_CHARACTERS) for cell in cells)
        shown.append(f"{name} ({values})" if name.isdigit() and values else name)
    return shown


def spoken_name(name: str) -> str:
    """In a sentence, a bare number would not be taken for a column."""
    return f"column {name}" if name.isdigit() else name


def judged_columns(sample: Sample) -> tuple[str, ...]:
    """Those that the sample says something of. Reading reports any other that has values."""
    return tuple(name for name, values in sample.items() if any(v not in (None, "", []) for v in values))


def common(sample: Sample) -> Sample:
    """Without the JSON keys that half of the rows lack."""
    most = max(map(len, sample.values()), default=0)
    return {name: values for name, values in sample.items() if 2 * len(values) > most or not most}


def with_named(table: Table, sample: Sample, names: Iterable[str]) -> tuple[Sample, dict[str, str]]:
    """The sample with the columns that the user names, as they are spelled there; and the file's names.

    A name may differ in case, and a JSON key may come after the sampled rows.
    """
    spelled, sample = dict[str, str](), dict(sample)
    for name in (name for name in names if name not in sample):
        if len(alike := [own for own in sample if own.strip().lower() == name.lower()]) == 1:
            spelled[name] = alike[0]
        elif isinstance(table, JsonLines) and sample and (values := table.later_values(name)):
            # As a key that half of the rows lack.
            sample[name] = values[: max(1, max(map(len, sample.values())) // 2)]
    renamed = {own: name for name, own in spelled.items()}
    return {renamed.get(name, name): values for name, values in sample.items()}, spelled


def leftover_question(rest: Sequence[str], file: str, *answers: Mapping[str, str]) -> Question:
    which = f"The column {listed(rest)}" if len(rest) == 1 else f"The columns {listed(rest, 8)}"
    text = f"{which} could be data too. Which columns should the model get?"
    return Question(text, answers, "choose-columns", file)


def splitting_for(*files: Iterable[Any]) -> Literal["whitespace", "character"]:
    """By each file's sample. Split on whitespace, unsegmented Chinese would be one token a sentence."""
    samples = ([as_cell(value) for value in values] for values in files)
    return "character" if any(map(_has_unspaced_sentences, samples)) else "whitespace"


def _has_unspaced_sentences(texts: Sequence[str]) -> bool:
    """Also if just a fifth of the texts have one, as where two languages are mixed."""
    return is_unspaced(texts) or 5 * sum(bool(_UNSPACED_RUN.search(text)) for text in texts) > len(texts)


def _may_be_wanted(name: str, values: Sequence[Any]) -> bool:
    """A name such as source or subject sets a column aside only if that holds no sentences of its own."""
    if could_be_data(name, values):
        return True
    cells = [as_cell(v) for v in values if v and (isinstance(v, str) or _lists_sentences(v))]
    if name.lower().startswith(_NESTED_META) or len(set(cells)) <= max(2, len(values) / 2):
        return False
    if is_boilerplate(cells) or column_shape(cells) != "text":
        return False
    words = [word_count(cell[:500]) for cell in cells]
    whole = sum(ends_sentence(cell) and count >= 3 for cell, count in zip(cells, words, strict=True))
    is_list = not set(words_of(name)).isdisjoint([*_CREDITS.split(), *_LISTS.split()])
    return 2 * whole > len(cells) or (not is_list and sum(words) >= _SENTENCE_WORDS * len(cells))


def _lists_sentences(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and ends_sentence(item) for item in value)


def _repeats(cells: list[str], used: list[list[str]]) -> bool:
    """Whether nearly each cell is whole lines of a used text, or else those texts in a template."""
    aligned = [texts for texts in used if len(texts) == len(cells)]
    longest = sorted(aligned, key=lambda texts: -sum(map(len, texts)))[:2]

    def is_repeat(row: int, cell: str) -> bool:
        if any(f"\n{cell.strip()}\n" in f"\n{texts[row].strip()}\n" for texts in aligned):
            return True
        return len(longest) > 1 and all(texts[row].strip() in cell for texts in longest)

    filled = [(row, cell) for row, cell in enumerate(cells) if cell]
    return bool(aligned) and 10 * sum(is_repeat(*each) for each in filled) >= 9 * len(filled)
