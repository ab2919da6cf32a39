"""The tokens of a vocabulary file and the number beside each, whatever that number means."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from loaders.core import DataError
from loaders.core.phrases import the_option
from loaders.formats.dialect import Dialect

SPACE = " \t\r\v\f"
#: After a count, this lets a token of fairseq's take over the spelling of an earlier one.
OVERWRITE = "#fairseq:overwrite"
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")

FLAT_JSON = 'A vocabulary in JSON is one flat object of tokens and their ids, as in {"the": 0}.'
_ID = re.compile(r"[0-9]{1,9}")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
# A bracket alone is no sign of JSON: lists begin with tokens such as [PAD].
_JSON = re.compile(
    rf"\s*(\{{\s*{_STRING.pattern}\s*:|\[\s*({_STRING.pattern}\s*[,\]]|[\[{{]\s*\"\w)|\{{\}}\Z)"
)

#: `spaced` has a space before each number, and `columns` a TAB or a spreadsheet's delimiter.
VocabShape = Literal["list", "subwords", "spaced", "columns", "json"]


class Row(NamedTuple):
    #: 0 for a token that is not in the file, but that its tool adds.
    line: int
    token: str
    number: str = ""
    overwrites: bool = False

    @property
    def integer(self) -> int | None:
        return int(self.number) if _ID.fullmatch(self.number) else None


def parse_rows(lines: Sequence[str], name: str, shape: VocabShape, dialect: Dialect) -> list[Row]:
    if shape == "json":
        return _json_rows("\n".join(lines), name)
    if shape == "spaced":
        return [_spaced_row(at, line) for at, line in enumerate(lines, 1) if line.strip(SPACE)]
    if shape == "columns":
        rows = [_column_row(at, line, dialect) for at, line in enumerate(lines, 1) if at > dialect.skip]
        return [row for row in rows if row.token or row.number]
    tokens = [line.strip(SPACE) for line in lines]
    return [Row(at, unquoted(token) if shape == "subwords" else token) for at, token in enumerate(tokens, 1)]


def unquoted(piece: str) -> str:
    return piece[1:-1] if piece[:1] in ("'", '"') and piece[0] == piece[-1] else piece


def is_json(text: str) -> bool:
    return _JSON.match(text) is not None


def is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'


def _spaced_row(at: int, line: str) -> Row:
    line = line.rstrip(SPACE).replace("\t", " ")
    token, mark, number = line.removesuffix(f" {OVERWRITE}").rstrip(SPACE).rpartition(" ")
    if not mark:
        return Row(at, number)
    # In a table of characters, the space is a token too.
    return Row(at, token.strip(SPACE) or token[:1], number, line.endswith(f" {OVERWRITE}"))


def _column_row(at: int, line: str, dialect: Dialect) -> Row:
    token, mark, number = line.rstrip(SPACE + dialect.delimiter).rpartition(dialect.delimiter)
    token, number = (token if mark else number).strip(SPACE), number.strip(SPACE + '"') if mark else ""
    return Row(at, token[1:-1].replace('""', '"') if dialect.quoted and is_quoted(token) else token, number)


def _json_rows(text: str, name: str) -> list[Row]:
    """Of an object from token to id, or of an array of tokens."""
    bare = _STRING.sub("", text)
    # Nested JSON is never parsed, so its depth costs nothing.
    if bare.count("{") + bare.count("[") > 1:
        cause = f"This JSON is nested, or holds several values. {FLAT_JSON}"
        if re.search(r'"model"\s*:\s*\{', text):
            cause = (
                "This is a tokenizer.json, not a vocabulary file. A table takes it as "
                + the_option("tokenizer")
                + "."
            )
        raise DataError(cause, name, code="unsupported-format")
    try:
        # Pairs rather than a dict, which would hide a repeated token.
        value = json.loads(text, object_pairs_hook=tuple)
    except ValueError as error:
        cause = (
            f"This is not valid JSON: {getattr(error, 'msg', 'a number is too long').removesuffix(' at')}."
        )
        raise DataError(cause, name, getattr(error, "lineno", None), "bad-vocab") from None
    pairs = value if isinstance(value, tuple) else [(token, at) for at, token in enumerate(value)]
    if not pairs or any(type(token) is not str or type(number) is not int for token, number in pairs):
        raise DataError(f"This JSON is no vocabulary. {FLAT_JSON}", name, code="unsupported-format")
    lines = [at for at, line in enumerate(text.split("\n"), 1) for _ in _STRING.finditer(line)]
    rows = [Row(line, token, str(number)) for line, (token, number) in zip(lines, pairs, strict=True)]
    if broken := next((row for row in rows if re.search("[\ud800-\udfff]", row.token)), None):
        cause = "A token holds half of a surrogate pair, which is no character."
        raise DataError(cause, name, broken.line, "bad-vocab")
    return rows
