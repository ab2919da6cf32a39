"""Tokens back to text, and text made safe to show."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Literal

from loaders.core.phrases import Phrase

#: How tokens join: with spaces, with nothing, as a list of names, as tensor2tensor subwords, or as
#: the pieces of byte-level BPE ("Ġthe"), of SentencePiece ("▁the") or of WordPiece ("##ing").
Style = Literal["word", "char", "list", "subword", "bytes", "sentencepiece", "wordpiece"]

PIECES: tuple[Style, ...] = ("bytes", "sentencepiece", "wordpiece")
JOINERS: dict[Style, str] = {"word": " ", "char": "", "list": " | ", "subword": ""}
JOINERS |= {"bytes": "", "sentencepiece": "", "wordpiece": " "}

# Byte-level BPE writes a printable byte as itself, and numbers the others from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTES = {
    letter: bytes([byte]).decode(errors="surrogateescape")
    for letter, byte in [*zip(_PRINTABLE, _PRINTABLE, strict=True), *enumerate(_OTHERS, 256)]
}
_BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")

_ESCAPE = re.compile(r"\\u|\\\\|\\([0-9]+);")
_UNDEFINED = "\u3013"
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp", "Zs"}


def join_tokens(tokens: Sequence[str], style: Style) -> str:
    """The text that `tokens` spell."""
    joined = JOINERS[style].join(tokens)
    if style in PIECES:
        text = piece_bytes(joined, style).decode(errors="replace")
        return text.removeprefix(" ") if style == "sentencepiece" else text
    return _join_runs(joined) if style == "subword" else joined


def piece_bytes(piece: str, style: Style) -> bytes:
    """The UTF-8 that a token stands for. It may be only a part of a character."""
    if style == "bytes":
        piece = piece.translate(_BYTES)
    elif style == "sentencepiece":
        piece = _BYTE_PIECE.sub(lambda m: bytes.fromhex(m[1]).decode(errors="surrogateescape"), piece)
        piece = piece.replace("▁", " ")
    elif style == "wordpiece":
        piece = piece.replace(" ##", "")
    return piece.encode(errors="surrogateescape")


def is_alphanumeric(character: str) -> bool:
    return unicodedata.category(character)[0] in "LN"


def visible(text: str) -> str:
    """`text` with control, format and unusual space characters written out, as in `a⟨U+200B⟩b`."""
    if text.isprintable():
        return text
    if isinstance(text, Phrase):
        return text.edited(visible)
    return "".join(
        f"⟨U+{ord(c):04X}⟩" if c != " " and unicodedata.category(c) in _UNSEEN_CATEGORIES else c for c in text
    )


def shorten(text: str, limit: int) -> str:
    """The `visible` start of `text`, with an ellipsis if there is more."""
    return visible(text[:limit]) + "…" * (len(text) > limit)


def quote(text: str, limit: int = 60) -> str:
    """A user's text as it stands in a message: quoted, visible and short."""
    return f'"{shorten(text, limit)}"'


def count_of(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _join_runs(escaped: str) -> str:
    parts: list[str] = []
    after_word = False
    for run in filter(None, escaped.split("_")):
        text = _ESCAPE.sub(_unescape, run)
        word = is_alphanumeric(text[0])
        parts.append(" " + text if word and after_word else text)
        after_word = word
    return "".join(parts)


def _unescape(match: re.Match[str]) -> str:
    digits = match[1]
    if digits is None:
        return "_" if match[0] == "\\u" else "\\"
    code = int(digits) if len(digits) < 16 else sys.maxunicode + 1
    return chr(code) if code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else _UNDEFINED


def listed(names: Sequence[str], most: int = 5) -> str:
    """`a and b`, or `a, b, c, d, e and 3 more`."""
    shown = [*map(visible, names[:most]), *[f"{len(names) - most:,} more"] * (len(names) > most)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def inert(text: str) -> str:
    """A cell that no spreadsheet runs."""
    text = visible(text)
    return "'" + text if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
