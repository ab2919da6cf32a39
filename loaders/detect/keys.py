"""A key on each line of a text, such as an id or a label. It is a column, and no part of the text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from loaders.detect.cells import column_shape, is_sentence
from loaders.detect.long_marks import long_mark
from loaders.detect.samples import first_lines, once, sampled
from loaders.formats.marked import MARKINGS, Marked, Marking, match_line
from loaders.formats.options import BARS
from loaders.formats.rows import SAMPLE_ROWS
from loaders.io.listing import AUDIO

ID, LABEL, TEXT = "id", "label", "text"

#: No sentence begins with these: utt_17, 1089-134686-0000, 000017, wavs/17.wav.
_SURE_ID = re.compile(
    r"(?=.*[0-9])[A-Za-z][-A-Za-z0-9_./]*[A-Za-z0-9]|(?![0-9]{2,4}-[0-9]{2}-[0-9]{2,4}$)[0-9]+([-_][A-Za-z0-9]+){2,}|"
    rf"[0-9]+_[A-Za-z0-9]+|0[0-9]{{3,}}|(?=.*[0-9])[0-9a-f]{{12,}}|[^,;|]+\.({AUDIO})"
)
#: The number of a line or of a verse, a time, and a name such as ann_reads_aloud.
_LIKELY_ID = re.compile(
    r"#?[0-9]+([-:./_][0-9]+)*[.):]?|([0-9] ?)?[^\W\d]+\.? ?[0-9]+:[0-9]+|[A-Za-z]+([_.][A-Za-z]+){2,}"
)
_CLASS = re.compile(r"[-+]?[0-9]{1,2}|[A-Z]+:[a-z]+|(?i:pos|neg|positive|negative|neutral|spam|ham)")
_ENDING_CLASS = re.compile(r"[-+]?\w+")
_FEWEST_LINES, _SEVERAL, _MOST_CLASSES, _JUDGED_CHARACTERS = 3, 20, 60, 2000
_NEARLY_ALL = 0.9


class Keys(NamedTuple):
    table: Marked
    #: Otherwise they may belong to the text, as the numbers of verses do.
    are_sure: bool


def find_keys(path: Path, encoding: str | None) -> Keys | None:
    lines = [line for line in first_lines(path, encoding)[:SAMPLE_ROWS] if line.strip()]
    if len(lines) < _FEWEST_LINES:
        return None
    for marking in MARKINGS:
        # A line above the others may be a title, or the header of a table.
        if not (from_top := _could_be_keyed(lines[0], marking)) and not _could_be_keyed(lines[1], marking):
            continue
        found = [match for line in lines if (match := match_line(line, marking))]
        keys, texts = [each["key"] for each in found], [each["text"] for each in found]
        if len(found) < _NEARLY_ALL * len(lines) or not _are_texts(texts, marking):
            continue
        if role := _role_of(keys, marking):
            delimiter, names = _columns_in(texts)
            table = Marked(
                sampled(path), encoding, marking=marking, names=(role[0], *names), delimiter=delimiter
            )
            return Keys(table, role[1] and from_top)
    return None


def sure_ids(path: Path, encoding: str | None) -> tuple[str, ...]:
    """Those of the first lines. There are none unless they are surely ids."""
    keys = once(find_keys, path, encoding)
    return tuple(keys.table.sample().get(ID, ())) if keys and keys.are_sure else ()


def has_mark_after_key(path: Path, encoding: str | None) -> bool:
    """Whether more than a space parts each line's key from its text, as in `utt1 - text`."""
    lines = first_lines(path, encoding)
    seconds = Counter(" ".join(line.split()[1:2]) for line in lines[:SAMPLE_ROWS] if line.strip())
    marks = sum(count for second, count in seconds.items() if not any(map(str.isalnum, second)))
    if marks < _NEARLY_ALL * seconds.total():
        return False
    keys = once(find_keys, path, encoding)
    is_marked = keys and keys.are_sure and keys.table.marking != "space"
    return bool(is_marked or long_mark(lines) or seconds[BARS])


def shared_ids(source: Path, target: Path, encoding: str | None) -> Marking | None:
    """How two sides are marked, if the lines of both have ids."""
    ours = once(find_keys, source, encoding)
    if not ours or ours.table.names[0] != ID or not (theirs := once(find_keys, target, encoding)):
        return None
    if ours.table.marking != theirs.table.marking or theirs.table.names[0] != ID:
        return None
    if ours.are_sure:
        return ours.table.marking
    # A number may be what is translated, but then it does not count the lines.
    own, other = (
        replace(each.table, names=(ID, TEXT), delimiter=None).sample()[ID] for each in (ours, theirs)
    )
    is_counted = _counts_lines(own) and len(own) >= _SEVERAL and all(map(str.__eq__, own, other))
    return ours.table.marking if is_counted else None


def _could_be_keyed(line: str, marking: Marking) -> bool:
    """A glance at one line spares most files a closer look."""
    if not (found := match_line(line, marking)):
        return False
    is_key = any(pattern.fullmatch(found["key"]) for pattern in (_SURE_ID, _LIKELY_ID, _CLASS))
    return is_key or marking in ("festival", "fasttext", "ending")


def _are_texts(texts: Sequence[str], marking: Marking) -> bool:
    """Not if the key goes on in them, as in 1:17, or they begin with another key or a delimiter."""
    starts = [text.split(" ", 1)[0] for text in texts]
    if marking == "fasttext":
        return not any("__label__" in text for text in texts)
    goes_on = sum(bool(_SURE_ID.fullmatch(each) or re.match(r"[0-9\t|]", each)) for each in starts)
    return 2 * goes_on < len(texts) and column_shape([text[:_JUDGED_CHARACTERS] for text in texts]) == "text"


def _role_of(keys: Sequence[str], marking: Marking) -> tuple[str, bool] | None:
    """The key's column, and whether that is sure."""

    def are_all(*patterns: re.Pattern[str]) -> bool:
        return sum(any(each.fullmatch(key) for each in patterns) for key in keys) >= _NEARLY_ALL * len(keys)

    if marking in ("festival", "fasttext"):
        return ID if marking == "festival" else LABEL, True
    count = len(set(keys))
    are_few = 2 * count <= len(keys) and count <= _MOST_CLASSES
    if marking == "last":
        is_label = count > 1 and len(keys) >= _SEVERAL and not _counts_lines(keys)
        return (LABEL, False) if is_label else None
    if marking == "ending":
        return (LABEL, False) if are_few and are_all(_ENDING_CLASS) else None
    if count >= _NEARLY_ALL * len(keys) and are_all(_SURE_ID):
        return ID, True
    if marking == "space" and are_few and are_all(_CLASS) and not _counts_lines(keys):
        return LABEL, len(keys) >= _SEVERAL and set(keys) == {"0", "1"}
    # Speakers such as S1 and S2 are a part of what is said.
    return (ID, False) if are_all(_LIKELY_ID) or (not are_few and are_all(_SURE_ID, _LIKELY_ID)) else None


def _counts_lines(keys: Sequence[str]) -> bool:
    """Whether most end in a number that is one more than the last."""
    numbers = [int(found[0]) for key in keys if (found := re.search(r"[0-9]{1,9}(?=\D*$)", key[-20:]))]
    steps = sum(second == first + 1 for first, second in pairwise(numbers))
    return len(set(keys)) > 2 and 2 * steps > len(keys)


def _columns_in(texts: Sequence[str]) -> tuple[str | None, list[str]]:
    """The delimiter that parts nearly all of them alike, and the names of the parts."""
    for mark in ("\t", "|", ","):
        width, count = Counter(text.count(mark) + 1 for text in texts).most_common(1)[0]
        is_prose = mark == "," and any(", " in text for text in texts)
        if width < 2 or count < _NEARLY_ALL * len(texts) or is_prose:
            continue
        columns = list(
            zip(*(text.split(mark) for text in texts if text.count(mark) + 1 == width), strict=True)
        )
        names = [f"column_{at + 2}" for at in range(width)]
        sentences = [sum(map(is_sentence, cells)) for cells in columns]
        names[next((at for at, own in enumerate(sentences) if 2 * own > count), 0)] = TEXT
        tags = (at for at, cells in enumerate(columns) if names[at] != TEXT and 2 * len(set(cells)) <= count)
        if (tag := next(tags, None)) is not None:
            names[tag] = "tag"
        return mark, names
    return None, [TEXT]
