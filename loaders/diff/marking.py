"""The words or characters in which two texts differ."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loaders.core.finding import WHOLE_ROW
from loaders.core.languages import UNSPACED
from loaders.diff.result import Change

#: Stretches of a text, each with whether it differs.
Pieces = list[tuple[str, bool]]

_UNIT = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\w)+|.", re.DOTALL)
_MOST_UNITS, _CONTEXT = 20_000, 120


def compared(change: Change) -> Iterator[tuple[str, Pieces | None, Pieces | None]]:
    """Each column's name, with its old and its new text. None stands for a row that is not there."""
    old, new = (None if row is None else row.text for row in (change.old, change.new))
    if old is None or new is None:
        for name, text in (old or new or {}).items():
            whole = [(cut(text, 4 * _CONTEXT), False)]
            yield name, None if old is None else whole, None if new is None else whole
    elif WHOLE_ROW in old or WHOLE_ROW in new:
        yield WHOLE_ROW, *differences("\t".join(old.values()), "\t".join(new.values()))
    else:
        for name in new:
            # Two containers may spell one value in two ways.
            yield name, *differences((old if name in change.columns else new)[name], new[name])


def differences(old: str, new: str, context: int = _CONTEXT) -> tuple[Pieces, Pieces]:
    """Both texts in pieces. Far from any difference, what they share is cut down to `context` characters."""
    joined = _runs(old, new)
    sides: tuple[Pieces, Pieces] = [], []
    for at, (differs, *texts) in enumerate(joined):
        ends = (context * (at > 0 or len(joined) == 1), context * (at < len(joined) - 1))
        for side, text in zip(sides, texts, strict=True):
            if text:
                side.append((cut(text, *((4 * context, context) if differs else ends)), differs))
    return sides


def whole_differences(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Both texts in pieces, with nothing cut."""
    runs = _runs(old, new)
    return [(text, differs) for differs, text, _ in runs if text], [
        (text, differs) for differs, _, text in runs if text
    ]


def _runs(old: str, new: str) -> list[tuple[bool, str, str]]:
    """Whether each stretch differs, and what both texts have there."""
    from rapidfuzz.distance import Indel

    # Without spaces, as in typed pinyin, a run of letters is no word.
    first, second = (_UNIT.findall(text) if " " in old + new else list(text) for text in (old, new))
    runs = [(False, old, new)] if old == new else [(True, old, new)]
    if min(len(first), len(second)) <= _MOST_UNITS:
        runs = [
            (
                op.tag != "equal",
                "".join(first[op.src_start : op.src_end]),
                "".join(second[op.dest_start : op.dest_end]),
            )
            for op in Indel.opcodes(first, second)
        ]
    joined: list[tuple[bool, str, str]] = []
    for at, (differs, one, other) in enumerate(runs):
        # A space or a letter that two different phrases share by chance does not part them.
        differs = differs or (0 < at < len(runs) - 1 and (one == " " or (len(one) == 1 and one.isascii())))
        if joined and joined[-1][0] == differs:
            _, before, now = joined.pop()
            one, other = before + one, now + other
        joined.append((differs, one, other))
    return joined


def cut(text: str, head: int, tail: int = 0) -> str:
    """The two ends of a text, unless little would be left out."""
    return text if len(text) <= 2 * (head + tail) else f"{text[:head]}…{text[len(text) - tail :]}"
