"""Which letters belong to which character.

A cell is one character with its letters. `nihao` and 你好 give the cells (你, ni) and (好, hao), and
their grid is 你_好__. In erhua, 儿 takes the `r`: `zher` and 这儿 give 这__儿.
"""

from __future__ import annotations

import heapq
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from loaders.core.spelling import quote
from loaders.pinyin.readings import FILLER, MARKS, is_han, same_sign, spellings, syllables

Cell = tuple[str, str]

_CELL = re.compile(f"[^{FILLER}]{FILLER}*|{FILLER}+")
_LETTERS = re.compile("[a-z]{1,7}")
_SURPLUS = re.compile(f"(?<=[{MARKS}])[{MARKS}]+")
_SEPARATORS = "'’-"
_TONES = "012345"
_TONE = re.compile(f"(?<=[a-z])[{_TONES}]")
#: So many impossible readings in a row are no longer slips: the columns have drifted apart.
_DRIFT = 3

# The cheapest explanation of a row wins. One lost or extra syllable must cost less than two wrong ones.
_RARE, _WRONG, _EXTRA, _TYPO, _LOST = 1, 1000, 1100, 1200, 1500
#: The search gives up after so many states, beyond the few for each character that a sound row takes.
_EFFORT = 3000


@dataclass(frozen=True)
class Break:
    """Where the two columns part. `position` counts the characters of the sentence from 0."""

    position: int
    cause: str

    @property
    def message(self) -> str:
        return (
            f"The columns part at character {self.position + 1}: {self.cause}. "
            "A model would learn letters against the wrong hanzi."
        )


def cells_of(pinyin: str, grid: str) -> list[Cell]:
    """The cells of two columns of equal length. Underscores that open the grid form a cell of their own."""
    return [(match[0][0], pinyin[match.start() : match.end()]) for match in _CELL.finditer(grid)]


def columns_of(cells: Sequence[Cell]) -> tuple[str, str]:
    """The letters and the grid."""
    grid = "".join(character.ljust(len(letters), FILLER) for character, letters in cells)
    return "".join(letters for _, letters in cells), grid


def fits(character: str, letters: str) -> bool:
    """Whether the letters can stand for the character in some context."""
    known = spellings(character)
    if known:
        return letters in known
    return letters in syllables() if is_han(character) else same_sign(letters, character)


def align(pinyin: str, sentence: str, *, spoken: bool = False) -> list[Cell] | Break:
    """Share out plain pinyin, with or without spaces and tone digits, among the characters.

    A wrong or mistyped syllable is kept under its character. A lost or extra one is a `Break`.
    A `spoken` transcript may leave out punctuation, which is then copied from the sentence.
    """
    path = _walk(pinyin, sentence) or _cheapest(pinyin, sentence, spoken)
    if isinstance(path, Break):
        return path
    cells: list[Cell] = []
    for character, letters in path:
        if not letters:
            return Break(len(cells), f"{quote(character)} has no pinyin")
        if not character:
            at = min(len(cells), max(len(sentence) - 1, 0))
            return Break(at, f"{quote(letters)} has no character")
        cells.append((character, letters))
    return _drift(cells) or cells


def find_break(cells: Sequence[Cell]) -> Break | None:
    """Where a ready-made grid stops matching its letters. A lone wrong syllable is no break."""
    for start, run in _bad_runs(cells):
        for at, (character, letters) in enumerate(run, start):
            if character == FILLER:
                return Break(0, f"{quote(letters)} has no character")
            if not is_han(character) or not (letters.isascii() and letters.isalpha()):
                return _covering(start, run[0])
            if letters not in syllables() and (len(run) > 1 or _swallows(character, letters)):
                return _covering(start if len(run) > 1 else at, run[0])
        if len(run) > 1 and _is_shifted(run):
            return _covering(start, run[0])
    return _drift(cells)


def certain_grid(pinyin: str, grid: str) -> str | None:
    """The right grid, if every letter spells its character and only underscores or marks are at fault."""
    sentence = grid.replace(FILLER, "")
    pinyin = without_surplus_marks(pinyin, sentence)
    cells = align(pinyin, sentence)
    if isinstance(cells, Break) or not all(fits(*cell) for cell in cells):
        return None
    letters, laid = columns_of(cells)
    return laid if letters in (pinyin, _TONE.sub("", pinyin)) and laid != grid else None


def without_surplus_marks(pinyin: str, sentence: str) -> str:
    """Of each run of marks just the first, unless the sentence has runs too."""
    return pinyin if _SURPLUS.search(sentence) else _SURPLUS.sub("", pinyin)


def toneless(character: str, letters: str) -> str:
    """The letters of a cell in a grid that counts a place for the tone's digit."""
    toned = is_han(character) and letters[:-1].isalpha() and letters[-1] in _TONES
    return letters[:-1] if toned else letters


def _covering(position: int, cell: Cell) -> Break:
    return Break(position, f"{quote(cell[0])} stands under {quote(cell[1])}")


def _bad_runs(cells: Sequence[Cell]) -> Iterator[tuple[int, list[Cell]]]:
    at = 0
    for good, group in groupby(cells, lambda cell: fits(*cell)):
        run = list(group)
        if not good:
            yield at, run
        at += len(run)


def _drift(cells: Sequence[Cell]) -> Break | None:
    for start, run in _bad_runs(cells):
        if len(run) >= _DRIFT:
            character, letters = run[0]
            return Break(
                start, f"{quote(character)} is not {quote(letters)}, and what follows fits no better"
            )
    return None


def _swallows(character: str, letters: str) -> bool:
    """Whether the letters are too many for a typing slip, or hold a second syllable."""
    rests = [
        cut(letters, own) for own in spellings(character) for cut in (str.removeprefix, str.removesuffix)
    ]
    return not _LETTERS.fullmatch(letters) or any(rest in syllables() or rest == "r" for rest in rests)


def _is_shifted(run: Sequence[Cell]) -> bool:
    """Whether the letters would fit these characters if they were cut elsewhere."""
    characters, letters = zip(*run, strict=True)
    cells = align("".join(letters), "".join(characters))
    return not isinstance(cells, Break) and all(fits(*cell) for cell in cells)


def _walk(pinyin: str, sentence: str) -> list[Cell] | None:
    """Take the first spelling that fits at each step. This settles most rows without the search."""
    cells, at = [], 0
    for character in sentence:
        for letters in spellings(character) or (character,):
            if pinyin.startswith(letters, at):
                break
        else:
            return None
        cells.append((character, letters))
        at += len(letters)
    return cells if at == len(pinyin) else None


def _cheapest(pinyin: str, sentence: str, spoken: bool) -> list[Cell] | Break:
    """Dijkstra's search over (characters done, letters done). A step with an empty side is a fault."""
    State = tuple[int, int]
    steps: dict[State, tuple[State, Cell]] = {}
    # Among equal costs the state furthest on comes first, so a sound row is one straight walk.
    queue: list[tuple[int, int, int, State, Cell]] = [(0, 0, 0, (0, 0), ("", ""))]
    sound = 0
    # Where the columns are different sentences, only the point at which they part is worth finding.
    limit = _WRONG if _unrelated(pinyin, sentence) else math.inf
    while queue and queue[0][0] < limit and len(steps) < _EFFORT + 4 * len(sentence):
        cost, back, left, before, cell = heapq.heappop(queue)
        state = done, read = -back, -left
        if state in steps:
            continue
        steps[state] = before, cell
        if cost < _WRONG:
            sound = max(sound, done)
        if state == (len(sentence), len(pinyin)):
            path = []
            while state != (0, 0):
                state, cell = steps[state]
                path.append(cell)
            return [cell for cell in reversed(path) if any(cell)]
        for price, width, (character, letters) in _moves(pinyin, read, sentence[done : done + 1], spoken):
            move = (cost + price, back - len(character), left - width, state, (character, letters))
            heapq.heappush(queue, move)
    at = min(sound, max(len(sentence) - 1, 0))
    return Break(at, f"the pinyin stops fitting at {quote(sentence[at : at + 1])}")


def _unrelated(pinyin: str, sentence: str) -> bool:
    characters = {character for character in sentence if spellings(character)}
    absent = sum(not any(own in pinyin for own in spellings(character)) for character in characters)
    return absent > max(_DRIFT, len(characters) // 2)


def _moves(pinyin: str, at: int, character: str, spoken: bool) -> Iterator[tuple[int, int, Cell]]:
    """The steps from one state: price, letters passed, and the cell made."""
    here = pinyin[at : at + 1]
    after_letter = pinyin[at - 1 : at].isalpha()
    if here and (here.isspace() or here in _SEPARATORS or (here in _TONES and after_letter)):
        yield 0, 1, ("", "")
    word = match[0] if (match := _LETTERS.match(pinyin, at)) else ""
    starts = [word[:width] for width in range(len(word), 0, -1)]
    known = spellings(character) if character else ()
    for letters in starts:
        if letters in known:
            yield _RARE * (letters != known[0]), len(letters), (character, letters)
        elif letters in syllables():
            if is_han(character):
                yield _WRONG if known else _RARE, len(letters), (character, letters)
        elif any(_one_slip_apart(letters, reading) for reading in known):
            yield _TYPO, len(letters), (character, letters)
        if letters in syllables():
            yield _EXTRA, len(letters), ("", letters)
    if here:
        yield _LOST, 1, ("", here)
    if character:
        yield _LOST, 0, (character, "")
        if here and not is_han(character) and same_sign(here, character):
            yield 0, 1, (character, here)
        elif spoken and unicodedata.category(character)[0] == "P":
            yield _RARE, 0, (character, character)


def _one_slip_apart(typed: str, reading: str) -> bool:
    """One letter added, lost or changed, or two neighbours swapped."""
    if abs(len(typed) - len(reading)) > 1:
        return False
    same = next((at for at, (a, b) in enumerate(zip(typed, reading, strict=False)) if a != b), None)
    if same is None:
        return True
    a, b = typed[same:], reading[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
