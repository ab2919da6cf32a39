"""Tagged sentences in a table with a word in each row. Read row by row, the sentences would be lost."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from loaders.detect.cells import word_count
from loaders.detect.foreign import are_span_tags, is_token_a_line
from loaders.detect.headers import Schema
from loaders.detect.sniffing import sniff
from loaders.formats.conll import SENTENCE, STOPS, csv_cells
from loaders.formats.tagged import TAGS, TOKENS

_WORD = re.compile(r"(word|token|form)s?", re.IGNORECASE)
_TEXT = re.compile(r"text", re.IGNORECASE)
_TAG = re.compile(r"(.*[-_ ])?(tag|label|ner|entity|bio|iob)s?", re.IGNORECASE)
_PART_OF_SPEECH = re.compile(r"[ux]?pos", re.IGNORECASE)
_SENTENCE = re.compile(r"(sentence|sent)s?[-_. ]*(#|id|idx|index|no\.?|nr|num|number)?", re.IGNORECASE)
_LONGEST_WORD = 5
_ID = re.compile(r"[^\W\d]*[-_:# ]*[0-9][-\w.:]*")
_JUDGED_LINES, _GLANCE, _MOST_COLUMNS, _LONGEST_LINE, _NEARLY_ALL = 2000, 10, 30, 500, 0.9


class WordRows(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    #: The header's own names. There are none without one.
    headings: tuple[str, ...]
    has_blank_lines: bool


def find_word_rows(lines: Sequence[str]) -> WordRows | None:
    """Of the lines below any titles. Between TABs, those without a sentence number are plain CoNLL."""
    if not (mark := _delimiter(lines)) or not lines[0].strip():
        return None
    found = _word_rows(lines[:_JUDGED_LINES], mark)
    is_plain = found and mark == "\t" and (found.has_blank_lines or SENTENCE not in found.names)
    return None if is_plain else found


def count_titles(lines: Sequence[str]) -> int:
    """The lines above the header, or else above the first word. 0 unless rows of words follow."""
    below = lines[_GLANCE:] if len(lines) > 2 * _GLANCE else lines
    if not (mark := _delimiter(below)):
        return 0
    width = _width(below, mark)
    rows = [csv_cells(line, mark, width) for line in lines[: _GLANCE + 1]]
    headers = [at for at, cells in enumerate(rows) if len(cells) == width and _is_header(cells)]
    for at in headers:
        if at + 1 in headers:
            continue  # The lower of two names the columns.
        # Below a row of data, such words are data too.
        is_first = not any(len(cells) == width and all(cells) for cells in rows[: max(at - 1, 0)])
        if is_first and not any(are_span_tags([cell]) for cells in rows[: at + 1] for cell in cells):
            return at
    if mark == "\t" and lines[0].startswith("#") and not all(map(str.strip, below[:-1])):
        return 0  # In plain CoNLL, these are the first sentence's comments.
    are_comments = (line.startswith("#") and len(csv_cells(line, mark, width)) != width for line in lines)
    comments = len(list(takewhile(bool, are_comments)))
    if len(first := csv_cells(lines[min(comments, len(lines) - 1)], mark, width)) == width and all(first):
        return comments
    dialect = sniff(lines[comments:], Schema(mark))
    titles = comments + dialect.skip - (dialect.header is not None)
    # One word is rather a token that lacks its tag.
    is_token = dialect.doubtful and any(len(line.split()) == 1 for line in lines[comments:titles])
    return comments if is_token else titles


def _delimiter(lines: Sequence[str]) -> str | None:
    """None if the cells hold sentences, as those of most tables do. A glance shows that."""
    start = [line for line in lines[:_GLANCE] if line.strip()]
    if not start or max(map(len, start)) > _LONGEST_LINE:
        return None
    marks = [mark for mark in "\t,;" if 2 * sum(mark in line for line in start) > len(start)]
    if not marks or 2 * sum(line.count(" ") > 1 + line.count(f"{marks[0]} ") for line in start) > len(start):
        return None
    return marks[0]


def _width(lines: Sequence[str], mark: str) -> int:
    widths = Counter(len(csv_cells(line, mark)) for line in lines[:100] if line.strip(" \t" + mark))
    return widths.most_common(1)[0][0] if widths else 0


def _word_rows(lines: Sequence[str], mark: str) -> WordRows | None:
    if not 2 <= (width := _width(lines, mark)) <= _MOST_COLUMNS:
        return None
    rows = [cells if any(cells := csv_cells(line, mark, width)) else [] for line in lines]
    headings = tuple(rows[0]) if len(rows[0]) == width and _is_header(rows[0]) else ()
    rows = rows[bool(headings) :]
    even = [row for row in rows if len(row) == width]
    if len(even) < max(3, _NEARLY_ALL * sum(map(bool, rows))):
        return None
    columns, heads = list(zip(*even, strict=True)), headings or ("",) * width
    spans = [at for at in range(width) if _are_entities(columns[at])]
    is_named = [bool(_SENTENCE.fullmatch(head)) for head in heads]
    # Other groups, such as a lexicon's lessons, are no sentences.
    groups = (at for at in range(width) if is_named[at] or (spans and at not in spans and at < 2))
    sentence = min(
        (at for at in groups if numbers_sentences(columns[at])),
        key=lambda at: not is_named[at],
        default=None,
    )
    free = [at for at in range(width) if at != sentence and at not in spans and _are_words(columns[at])]
    if (tokens := min(free, key=lambda at: not _WORD.fullmatch(heads[at]), default=None)) is None:
        return None
    others = [at for at in range(width) if at not in (sentence, tokens)]
    named = [at for at in others if _TAG.fullmatch(heads[at])]
    parts = [at for at in others if _PART_OF_SPEECH.fullmatch(heads[at])]
    tags = [at for at in spans if at in named] or spans or named or parts or others[-1:]
    if not tags:
        return None
    has_blank_lines = sum(bool(row) and not after for row, after in pairwise(rows)) > (not spans)
    # Some programs write a blank line after every row.
    has_blank_lines = has_blank_lines and any(row and after for row, after in pairwise(rows))
    is_parted = has_blank_lines or sum(token in STOPS for token in columns[tokens]) > 1
    if sentence is not None:
        is_tagged = bool(spans or named or parts) or 3 * len(set(columns[tags[0]])) <= len(even)
    elif spans:
        is_tagged = is_parted
    else:
        pairs = [f"{row[tokens]} {row[tags[0]]}" if len(row) == width else "" for row in rows]
        is_tagged = is_parted and len(set(columns[tokens])) < len(even) and is_token_a_line(pairs)
    if not is_tagged:
        return None
    own = {tokens: TOKENS, **({tags[0]: TAGS} if len(tags) == 1 else {})}
    if sentence is not None:
        own[sentence] = SENTENCE
    taken = (TOKENS, TAGS, SENTENCE, "comments", "")
    names = tuple(
        own.get(at) or (head if head not in taken and heads.count(head) == 1 else f"column_{at + 1}")
        for at, head in enumerate(heads)
    )
    return WordRows(mark, names, headings, has_blank_lines)


def _is_header(cells: Sequence[str]) -> bool:
    """A first token may be such a word too, so it takes two."""
    patterns = (_WORD, _TEXT, _TAG, _PART_OF_SPEECH, _SENTENCE)
    known = sum(any(pattern.fullmatch(cell) for pattern in patterns) for cell in cells)
    return known > 1 or (known == 1 and bool(_TAG.fullmatch(cells[-1])) and not are_span_tags(cells[-1:]))


def _are_entities(cells: Sequence[str]) -> bool:
    return are_span_tags(cells) and any(cell.startswith(("B-", "I-", "S-", "U-")) for cell in cells)


def _are_words(cells: Sequence[str]) -> bool:
    """Single words, and no sentences without spaces, numbers or ids of rows."""
    is_single = sum(
        len(cell.split()) == 1 and word_count(cell) < _LONGEST_WORD for cell in cells
    ) >= _NEARLY_ALL * len(cells)
    are_ids = 2 * sum(bool(_ID.fullmatch(cell)) for cell in cells) > len(cells) and (
        len(set(cells)) == len(cells) or not any(map(str.isalpha, "".join(cells)))
    )
    return is_single and len(set(cells)) > 1 and not are_ids


def numbers_sentences(cells: Sequence[str]) -> bool:
    """Whether ids stand on each sentence's first row, or on all of its rows."""
    ids = [cell for cell, _ in groupby(cells) if cell]
    return (
        bool(cells[0])
        and all(map(_ID.fullmatch, ids))
        and 2 * len(ids) <= len(cells)
        and (len(ids) > 1 or len(cells) < 100)
    )
