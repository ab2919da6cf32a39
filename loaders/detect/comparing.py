"""What two files have in common. This reads past their samples, so it is only for cases of doubt."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice, pairwise
from math import inf
from pathlib import Path

import numpy as np

from loaders.core import DataError
from loaders.detect.cells import is_unspaced
from loaders.detect.samples import first_lines, sampled
from loaders.io.text import text_blocks

#: A stretch of text that no format's punctuation interrupts. A copy may have its paths in other folders.
_PHRASE = re.compile(r'[^\n\t",/|]{15,100}')
_FILLED = re.compile(r"\S")
_PHRASES, _FEWEST_PHRASES = 40, 4
_NARROW_LINE, _RUN_LINES = 15, 12
_SEARCHED_BLOCKS = 64
_MOST_TAGS, _JUDGED_LINES = 100, 200
#: Lengths agree from this correlation on. Few lines need more, so as to lie that far from chance.
_CORRELATED, _DEVIATIONS = 0.4, 4
COMPARED_FILES = 6
#: The lines of so much text are compared at every open. For more, a question costs less.
_COMPARED_CHARACTERS = 1 << 26
_COMPARED_BYTES = 4096


def count_lines(file: Path, encoding: str | None, limit: float = inf) -> int:
    """Without blank lines at the end. It is 0 for a file that has more than `limit`, or is no text."""
    breaks = lines = 0
    try:
        for block in text_blocks(sampled(file), encoding, sample=True):
            if filled := block.rstrip():
                lines = breaks + filled.count("\n") + 1
            if lines > limit:
                return 0
            breaks += block.count("\n")
    except DataError:
        return 0
    return lines


def are_translations(one: Path, other: Path, encoding: str | None) -> bool:
    """Whether both are equally many lines of varied words, and one is not the other's tokens or tags."""
    ours, theirs = (first_lines(file, encoding)[:_JUDGED_LINES] for file in (one, other))
    are_varied = min(len(_words(ours)), len(_words(theirs))) > _MOST_TAGS
    if not (are_varied and have_other_words(ours, theirs)) or are_in_step(ours, theirs):
        return False
    return 0 < (count := count_lines(one, encoding)) == count_lines(other, encoding, count)


def _words(lines: Sequence[str]) -> set[str]:
    return {word for line in lines for word in line.lower().split() if any(map(str.isalpha, word))}


def have_other_words(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    own, other = _words(ours), _words(theirs)
    return 2 * len(own & other) < min(len(own), len(other))


def are_in_step(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether nearly each line has a word for each word of the other's, as tags and lemmas do."""
    counts = list(zip(_token_counts(ours), _token_counts(theirs), strict=False))
    return 10 * sum(one == other for one, other in counts) > 9 * len(counts)


def _token_counts(lines: Sequence[str]) -> list[int]:
    if is_unspaced(lines):
        return [len("".join(line.split())) for line in lines]
    return [len(line.split()) for line in lines]


def are_same_text(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether nearly each line is the other's, but for its letter case, spaces and marks."""
    bare = ([re.sub(r"[\W_]", "", line.lower()) for line in lines] for lines in (ours, theirs))
    same = [one == other for one, other in zip(*bare, strict=False)]
    return 20 * sum(same) > 19 * len(same)


def lengths_agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether lines grow and shrink together, by more than chance.

    Only the steps between neighbours count, since any two files that are sorted by length would agree.
    """
    count = min(len(ours), len(theirs))
    steps = [np.diff(np.log1p([len(line) for line in lines[:count]])) for lines in (ours, theirs)]
    if count < 3 or not all(own.std() for own in steps):
        return False
    return bool(np.corrcoef(np.stack(steps))[0, 1] >= max(_CORRELATED, _DEVIATIONS / count**0.5))


def is_cut_into(whole: Path, parts: Sequence[Path]) -> bool:
    """Whether each part begins with the bytes that `whole` has at its place."""
    with sampled(whole).open() as stream:
        for part, start in zip(parts, accumulate((p.stat().st_size for p in parts), initial=0), strict=False):
            with sampled(part).open() as own:
                first = own.read(_COMPARED_BYTES)
            stream.seek(start)
            if stream.read(len(first)) != first:
                return False
    return True


def has_only_lines_of(whole: Sequence[Path], parts: Sequence[Path], encoding: str | None) -> bool:
    """Whether the `parts` have each line of `whole`, and at least as often. Of JSON, each of its records."""
    if sum(file.stat().st_size for file in (*whole, *parts)) > _COMPARED_CHARACTERS:
        return False
    if whole[0].suffix == ".json":
        # The same rows may be indented, escaped and grouped otherwise.
        records = _json_records(whole, encoding)
        return bool(records) and records <= _json_records(parts, encoding)
    lines = _counted_lines(whole, encoding)
    return bool(lines) and lines <= _counted_lines(parts, encoding)


def _json_records(files: Sequence[Path], encoding: str | None) -> set[Hashable]:
    """Nothing if a file is neither JSON nor JSON Lines."""
    records, decoder = set[Hashable](), json.JSONDecoder()
    try:
        for text in _texts(files, encoding):
            end = 0
            while start := _FILLED.search(text, end):
                value, end = decoder.raw_decode(text, start.start())
                records.update(_records_in(value))
    except (ValueError, RecursionError):
        return set()
    return records


def _records_in(value: object) -> Iterator[Hashable]:
    """Each text, with the short values that stand beside it, such as its label."""
    if not isinstance(value, dict | list):
        return
    members = list(value.items()) if isinstance(value, dict) else [(None, item) for item in value]
    plain = [(key, item) for key, item in members if not isinstance(item, dict | list)]
    short = frozenset(member for member in plain if not _is_text(member[1]))
    yield from ((member, short) for member in plain if member not in short)
    for _, item in members:
        yield from _records_in(item)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and (" " in value or len(value) >= _NARROW_LINE)


def have_same_lines(ours: Sequence[Path], theirs: Sequence[Path], encoding: str | None) -> bool:
    """Whether both have each line equally often, in whatever order."""
    if sum(file.stat().st_size for file in (*ours, *theirs)) > _COMPARED_CHARACTERS:
        return False
    lines = _counted_lines(ours, encoding)
    return bool(lines) and lines == _counted_lines(theirs, encoding)


def _counted_lines(files: Sequence[Path], encoding: str | None) -> Counter[str]:
    """Without the marks between the items of a JSON array. It is empty if a file is no text, or too long."""
    lines = (line.strip("[], \r") for text in _texts(files, encoding) for line in text.split("\n"))
    return Counter(filter(None, lines))


def _texts(files: Sequence[Path], encoding: str | None) -> list[str]:
    """None at all if a file is no text, or they are too long."""
    texts, room = list[str](), _COMPARED_CHARACTERS
    for file in files:
        blocks = []
        try:
            for block in text_blocks(sampled(file), encoding, sample=True):
                if (room := room - len(block)) < 0:
                    return []
                blocks.append(block)
        except DataError:
            return []
        texts.append("".join(blocks))
    return texts


def share_rows(files: Sequence[Path], encoding: str | None, search: bool, share: float = 0.5) -> bool:
    """Whether a file repeats over a `share` of a smaller one's first rows.

    They are looked for in its sample, or with `search` further on.
    """
    by_size = sorted(files[:COMPARED_FILES], key=lambda file: file.stat().st_size)
    pairs = {*pairwise(by_size), *((file, by_size[-1]) for file in by_size[:-1])}
    return any(_repeated_share(small, large, encoding, search) > share for small, large in pairs)


def _folded(text: str) -> str:
    """A copy may be in lower case, or have its words set apart."""
    return text.lower().replace(" ", "")


def _runs(lines: Sequence[str]) -> list[str]:
    """Lines of one token hold no phrase, but several together are one, unless they are just a few labels."""
    runs = (lines[at : at + _RUN_LINES] for at in range(0, len(lines) - _RUN_LINES, _RUN_LINES // 2))
    return ["\n".join(run) for run in runs if 2 * len(set(run)) > _RUN_LINES]


def _repeated_share(small: Path, large: Path, encoding: str | None, search: bool) -> float:
    # What comes more than once in a file is a template or a key, and no row.
    lines = first_lines(small, encoding)
    is_narrow = 10 * sum(len(line) < _NARROW_LINE for line in lines) > 9 * len(lines)
    runs = _runs(lines) if is_narrow else []
    counts = Counter(runs if len(runs) >= _FEWEST_PHRASES else _PHRASE.findall("\n".join(lines)))
    phrases = [_folded(phrase) for phrase, count in counts.items() if count == 1]
    # Books of one publisher begin with the same notice.
    phrases = phrases[:: max(1, len(phrases) // _PHRASES) if search else 1][:_PHRASES]
    if len(phrases) < _FEWEST_PHRASES:
        return 0
    found: set[str] = set()
    with suppress(DataError):
        blocks = text_blocks(sampled(large), encoding, sample=True)
        for block in (
            islice(blocks, _SEARCHED_BLOCKS) if search else ["\n".join(first_lines(large, encoding))]
        ):
            text = _folded(block.replace("\r\n", "\n"))
            found.update(phrase for phrase in phrases if phrase in text)
    return len(found) / len(phrases)
