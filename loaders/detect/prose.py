"""Whether lines look like running text. Almost anything can be read as lines, so that needs evidence too.

Prose is mostly words, and its lines have no shape in common.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from loaders.core.languages import UNSPACED
from loaders.detect.cells import cell_shape, is_sentence, is_unspaced
from loaders.detect.headers import LANGUAGES
from loaders.detect.records import find_records
from loaders.detect.sniffing import has_cells_of_several_lines
from loaders.detect.splits import named_split
from loaders.io.access import plain_name

_LINES, _SEVERAL = 40, 10
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"[][(){}|\\=]|\w/\w|\w_\w+_|</\w\w")
_ADDRESS = re.compile(r"((https?|ftp)://|www\.)\S+")
_COUNTED = re.compile(r"(\S+) [-+]?[0-9.]+")
_PLAIN_START = re.compile(r"""<\w+>|["'“‘«„¿¡▁]*[^\W_][\w'’.@-]*[,.:;!?"”]*""")
#: Tokenised text has these apart from the word that they open.
_OPENING = re.compile(r"""^(["'`“”‘’«»„‹¿¡—–…(]+ +|[—–…]|\.\.\. *)+""")
_TEXT_SUFFIXES = frozenset(["", "txt", "text", "tokens", "raw", "tok", "bpe"]) | LANGUAGES
#: A shape, the share of the lines that must have it, and what that says.
_SHAPES = (
    (r".*\S\t+\S.*", 0.2, "many lines hold a TAB"),
    (r".* (\|{1,3}|[-+$#=:>]{2,}|__\w+__|<sep>|\[SEP\]) .*", 0.9, "every line has a separator"),
    (r"\S+  +\S.*|.*\S   +\S.*|[^-]+ - [^-]+", 0.9, "every line has a separator"),
    (r"\S+ .*[.!?]( | ?[@#;:] ?)\w+", 0.9, "the lines end in labels"),
    (r'.*\S,[A-Za-z"].*', 0.9, "every line has a comma without a space"),
    (r"__\w+__\S+ .*", 0.9, "the lines begin with labels"),
    (r"</?[a-z]{2,}( [^>]*)?>(?<!<unk>)(?<!<eos>)(.*</[a-z]+>)?", 0.05, "some lines are markup"),
    (r"(- )?[\w.-]+ ?[:=]( .*|\S*)", 0.9, "the lines are keys and values"),
    (r"\[?[0-9]+([-/:.][0-9]+){2}.*|[0-9]+[.):]? +\D.*", 0.9, "the lines begin with numbers or times"),
)


def unlike_prose(file: Path, sample: Sequence[str], by_word: bool) -> str | None:
    """Completes "It may be no prose: ...", or is None. `by_word` is how it will be split."""
    # Sorted lines begin alike, whatever they hold.
    step = max(1, len(sample) // _LINES) if list(sample[:_LINES]) == sorted(sample[:_LINES]) else 1
    lines = [line.strip()[:500] for line in sample[::step][:_LINES] if line.strip()]
    if len(lines) < 2:
        return None
    if records := find_records(sample):
        return f"it comes in {records.description}"
    if has_cells_of_several_lines(sample):
        return "its quotes run over the ends of lines, as those of CSV cells do"
    why = _odd_shape(file, lines, by_word)
    return None if why and _goes_on_as_prose(file, sample, by_word) else why


def is_address_list(sample: Sequence[str]) -> bool:
    """Whether the lines are web addresses, but for comments."""
    lines = [line for line in map(str.strip, sample) if line and not line.startswith("#")]
    addresses = sum(bool(_ADDRESS.fullmatch(line)) for line in lines)
    return addresses >= max(2, 0.9 * len(lines))


def _goes_on_as_prose(file: Path, sample: Sequence[str], by_word: bool) -> bool:
    """Whether an odd beginning, such as a table of contents, is a small part of plain sentences."""
    lines = [line for line in map(str.strip, sample) if line]
    ends = list(accumulate(map(len, lines)))
    start = max(_LINES, bisect(ends, ends[-1] / 10))
    rest = lines[start:]
    if len(rest) < _SEVERAL or 2 * sum(len(line) for line in rest if is_sentence(line)) < ends[-1]:
        return False
    spread = [line[:500] for line in rest[:: max(1, len(rest) // _LINES)]]
    return _odd_shape(file, spread, by_word, strictness=2) is None


def _odd_shape(file: Path, lines: Sequence[str], by_word: bool, strictness: int = 1) -> str | None:
    """With a `strictness` of 2, half as many lines of one shape are odd."""

    def most(count: int, share: float = 0.9) -> bool:
        return count >= max(2, share * len(lines) / strictness)

    for shape, share, why in _SHAPES:
        if most(sum(map(bool, map(re.compile(shape).fullmatch, lines))), share):
            return why
    if most(len({found[1] for line in lines if (found := _COUNTED.fullmatch(line))})):
        return "each line is another word and a number"
    if is_unspaced(lines[::2]) != is_unspaced(lines[1::2]) and len(lines) >= 4:
        return "its lines take turns between two scripts"
    rows = [line.split() for line in lines if not UNSPACED.match(line)]
    tokens = [token for row in rows[:30] for token in row]
    if most(sum(len(row) == 1 and cell_shape(row[0]) == "path" for row in rows), 0.8):
        return "the lines are paths"
    if most(sum(len(row) > 1 and _is_key(row[0]) and not _is_key(row[-1]) for row in rows)):
        return "the lines begin with ids"
    if sum(bool(_LETTER.search(token)) and not _CODE.search(token) for token in tokens) < 0.4 * len(tokens):
        return "few of its tokens are words"
    # Under a name that promises no text, less is enough.
    suffix = Path(plain_name(file)).suffix[1:].lower()
    unusual = suffix not in _TEXT_SUFFIXES and suffix[0].isalpha() and named_split(suffix) is None
    starts = Counter(row[0] for row in rows)
    openings = (_OPENING.sub("", " ".join(row)).partition(" ")[0] for row in rows)
    marked = sum(not _PLAIN_START.fullmatch(start) for start in openings)
    if most(marked, 0.4 if unusual else 0.9) or (unusual and len(starts) <= 3 and len(rows) >= 6):
        return "the lines begin with markers"
    short = len({tuple(row) for row in rows if len(row) == len(rows[0]) <= 2 and "".join(row).isalpha()})
    return "it looks like a list of words" if by_word and len(rows) >= _SEVERAL and most(short) else None


def _is_key(token: str) -> bool:
    return (role := cell_shape(token)) == "path" or (role == "key" and (len(token) > 4 or "-" in token))
