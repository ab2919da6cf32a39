"""A rule's regular expression: what is wrong with one, and what it finds."""

from __future__ import annotations

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, matches

MAX_PATTERN = 2000
WORD_START, WORD_END = r"(?:^|[^\pL\pM\pN_])", r"(?:$|[^\pL\pM\pN_])"

#: TAB, the line breaks and the form feed are left out: their escapes mean the same to TOML and to RE2.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f]")
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\."
_PIECE = re.compile(
    r"(?P<flags>\(\?[-a-zA-Z]*\))|(?P<open>\((\?[-a-zA-Z]*:|\?P?<\w+>)?)"
    r"|(?P<optional>[?*]\??|\{0(,[0-9]*)?\}\??)|(?P<repeated>\+\??|\{[0-9]+(,[0-9]*)?\}\??)"
    rf"|\[\^?\]?(\[:\^?\w+:\]|\\.|[^]])*\]|{_ESCAPE}|.",
    re.DOTALL,
)
_MARK = "\0\x1f"


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern cannot run, or would miss what its writer means."""
    if not 0 < len(pattern) <= MAX_PATTERN:
        return f"the pattern must have from 1 to {MAX_PATTERN:,} characters"
    if control := _CONTROL.search(pattern):
        code = ord(control[0])
        what, escape = ("a backspace", r"\b") if code == 8 else ("a control character", rf"\x{code:02x}")
        return f"the pattern holds {what}. Put the pattern in single quotes, and write {escape} there"
    try:
        matches(pa.array([""], TEXT), pattern)
    except pa.ArrowInvalid as error:
        why = str(error).removeprefix("Invalid regular expression: ")
        return f"the pattern is not RE2, which has no look-around and no back-references: {why}"
    if letter := _letter_at_boundary(pattern):
        return (
            rf"\b knows only ASCII letters, so it fails beside {letter}. "
            f"In its place, write {WORD_START} before a word and {WORD_END} after it"
        )
    return None


def first_matches(texts: pa.Array, pattern: str) -> pa.Array:
    """The part of each text that the pattern matches first, or else the whole text."""
    try:
        # To replace just one match, Arrow matches it again without its neighbours, and fails on a \b.
        marked = pc.replace_substring_regex(texts, pattern, rf"{_MARK}\0{_MARK}")
    except pa.ArrowInvalid:
        return texts  # Arrow puts the pattern in brackets, which an open \Q swallows.
    # A match may begin or end inside a character.
    parts = (text.split(_MARK.encode(), 2) for text in marked.cast(pa.large_binary()).to_pylist())
    return pa.array((each[:2][-1].decode(errors="replace") for each in parts), TEXT)


def _letter_at_boundary(pattern: str) -> str | None:
    r"""A piece of a valid pattern that stands for a letter outside ASCII, and can be next to a \b."""
    # The pieces that can come just before this place, and before the last piece or group.
    last, earlier = set[str](), set[str]()
    groups = [(last, set[str]())]
    pattern = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", lambda m: re.escape(m[1]) if m[1] else m[0], pattern)
    for found in _PIECE.finditer(pattern):
        if (piece := found[0]) == "|":
            last, ends = groups[-1][0], last
            groups[-1][1].update(ends)
        elif piece == ")" and groups[1:]:
            earlier, ends = groups.pop()
            last = last | ends
        elif found["open"]:
            groups.append((last, set()))
        elif found["optional"]:
            last = last | earlier
        elif not found["flags"] and not found["repeated"]:
            neighbours = sorted(last) if piece in (r"\b", r"\B") else []
            if last & {r"\b", r"\B"}:
                neighbours.append(piece)
            if letter := next(filter(_is_beyond_ascii, neighbours), None):
                return letter
            earlier, last = last, {piece}
    return None


def _is_beyond_ascii(piece: str) -> bool:
    """Whether a character, an escape or a class names a letter, a mark or a digit outside ASCII."""
    if piece.startswith("[^"):
        return False
    for item in re.findall(rf"(?s){_ESCAPE}|.", piece):
        if item.startswith(r"\p") and not re.fullmatch(r"[CPSZ][a-z]?|\^.*", item[2:].strip("{}")):
            return True
        character = chr(int(item[2:].strip("{}"), 16)) if item.startswith(r"\x") else item[-1]
        if not character.isascii() and unicodedata.category(character)[0] in "LMN":
            return True
    return False
