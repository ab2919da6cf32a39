"""Vocabulary files: a token a line, perhaps with its id, count or score, or quoted subwords."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError, Finding, Vocab
from loaders.core.finding import raise_first_error
from loaders.core.spelling import Style, count_of, quote
from loaders.formats.dialect import Dialect, sniff
from loaders.formats.headers import Schema
from loaders.formats.lines import read_lines
from loaders.io.access import existing
from loaders.io.atomic import write_atomic
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large

_PAD = ("<pad>", "<pad>_", "[PAD]", "<PAD>")
_UNK = ("<unk>", "[UNK]", "<UNK>", "UNK")
_EOS = ("<EOS>", "<EOS>_", "<eos>", "</s>")
_ID = re.compile(r"[0-9]{1,9}")
_SPACE = " \t\r\v\f"
_MAX_GAP = 1_000_000

#: A line number, a token and its id.
Entry = tuple[int, str, int]
Faults = list[tuple[int, str]]


def load_vocab(path: str | os.PathLike[str], *, encoding: str | None = None) -> Vocab:
    """Read a vocabulary file. A repeated token or a gap in the ids raises `DataError`."""
    vocab, findings = read_vocab(existing(Path(path), "vocabulary file"), os.fspath(path), encoding)
    raise_first_error(findings)
    return vocab


def save_vocab(vocab: Vocab, path: str | os.PathLike[str]) -> None:
    """Write `token TAB id` lines, or quoted pieces for subwords, which `load_vocab` reads back unchanged."""
    if vocab.style == "subword":
        lines = [f"'{token}'" for token in vocab.tokens]
    else:
        # Quoted throughout if any token needs it, since quoting is told from the whole file.
        plain = all(
            token and token == token.strip(_SPACE) and not _is_quoted(token) for token in vocab.tokens
        )
        cells = [token if plain else '"' + token.replace('"', '""') + '"' for token in vocab.tokens]
        lines = [f"{cell}\t{at}" for at, cell in enumerate(cells)]
    if any("\n" in line for line in lines):
        raise ValueError("A token holds a line break, so this vocabulary cannot be saved a token a line.")
    write_atomic(Path(path), "".join(line + "\n" for line in lines).encode())


def read_vocab(path: Path, name: str, encoding: str | None = None) -> tuple[Vocab, list[Finding]]:
    """The vocabulary, and its faults. Every sound entry keeps the id that the file gives it."""
    refuse_large(path, name, "A vocabulary file", MAX_VOCAB_BYTES)
    lines = read_lines(path, name, encoding)
    while lines and not lines[-1].strip(_SPACE):
        lines.pop()
    if not lines:
        raise DataError("The vocabulary is empty.", name, code="bad-vocab")
    faults: Faults = []
    style: Style = "word"
    trimmed = [line.strip(_SPACE) for line in lines]
    if sum(len(line) > 1 and line[0] == line[-1] and line[0] in "'\"" for line in trimmed) > 0.9 * len(lines):
        pieces = [line[1:-1] if line[:1] in ("'", '"') and line[0] == line[-1] else line for line in trimmed]
        # Subwords end words with an underscore. Without any, the quotes are a spreadsheet's.
        if any(piece.endswith("_") for piece in pieces) or trimmed[0].startswith("'"):
            style, trimmed = "subword", pieces
    named_ids = path.name.lower().startswith("token2id")
    entries = None if style == "subword" else _from_columns(lines, named_ids, faults)
    if entries is None:
        entries = [(at + 1, token, at) for at, token in enumerate(trimmed)]
    tokens = _place(entries, faults, name)
    present = set(tokens)
    pad, unk, eos = (next((t for t in names if t in present), None) for names in (_PAD, _UNK, _EOS))
    unk = None if style == "subword" else unk
    vocab = Vocab.from_tokens(tokens, pad=pad, unk=unk, eos=eos, style=style, origin=f"from {name}")
    findings = [
        Finding("bad-vocab", "error", message, file=name, line=line, text=lines[line - 1][:200])
        for line, message in sorted(faults)
    ]
    message = "This token begins with a byte order mark, so text without the mark will not match it."
    for number, line in enumerate(trimmed, 1):
        if line.startswith("\ufeff") and len(line.split("\t")[0]) > 1:
            findings.append(Finding("invisible-character", "warning", message, file=name, line=number))
    return replace(vocab, file=name), findings


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'


def _from_columns(lines: Sequence[str], named_ids: bool, faults: Faults) -> list[Entry] | None:
    """Entries of a file with a number after each token; None if it has none."""
    # A header has a word where the rows have their number.
    schema = Schema("\t;, " if named_ids else "\t", None if lines[1:] else False, r"(\A|\t)[^\W\d_]+\Z")
    dialect = sniff(lines[:2000], schema)
    if dialect.fit < 0.5:
        return None
    rows = [
        (at + 1, *_token_and_number(line, dialect)) for at, line in enumerate(lines) if at >= dialect.skip
    ]
    rows = [row for row in rows if row[1] or row[2]]
    numbers = [int(number) for _, _, number in rows if _ID.fullmatch(number)]
    # Ids start at 0, are distinct and stay near the number of lines. Counts and scores do not.
    falling = len(numbers) > 1 and numbers == sorted(numbers, reverse=True) and numbers[0] != len(rows) - 1
    distinct = 2 * len(set(numbers)) > len(rows) and 0 in numbers and max(numbers) <= 1.1 * len(rows) + 2
    distinct = distinct and not falling
    if not named_ids and not distinct:
        return [(line, token, at) for at, (line, token, _) in enumerate(rows)]
    malformed = "Expected a token, a TAB and its id."
    faults += [(line, malformed) for line, _, number in rows if not _ID.fullmatch(number)]
    return [(line, token, int(number)) for line, token, number in rows if _ID.fullmatch(number)]


def _token_and_number(line: str, dialect: Dialect) -> tuple[str, str]:
    token, mark, number = line.rstrip(_SPACE + dialect.delimiter).rpartition(dialect.delimiter)
    token, number = (token if mark else number).strip(_SPACE), number.strip(_SPACE + '"') if mark else ""
    return token[1:-1].replace('""', '"') if dialect.quoted and _is_quoted(token) else token, number


def _place(entries: Sequence[Entry], faults: Faults, name: str) -> list[str]:
    """Tokens by id. An id without a token keeps its place, so that no later id moves."""
    tokens: list[str] = []
    seen: dict[str, int] = {}
    for line, token, at in sorted(entries, key=lambda entry: entry[2]):
        if at < len(tokens):
            faults.append((line, f"{quote(token)} has the id {at}, which {quote(tokens[at])} has already."))
            continue
        if at > len(entries) + _MAX_GAP:
            raise DataError(f"The id {at:,} is far past the vocabulary's size.", name, line, "bad-vocab")
        if at > len(tokens):
            faults.append(
                (line, f"{count_of(at - len(tokens), 'id')} before {at} have no token. Ids count from 0.")
            )
            tokens += [""] * (at - len(tokens))
        if not token:
            faults.append((line, f"The token of id {at} is empty."))
        elif token in seen:
            faults.append((line, f"{quote(token)} repeats line {seen[token]}, so its id {at} is never used."))
        seen.setdefault(token, line)
        tokens.append(token)
    return tokens
