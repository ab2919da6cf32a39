"""Reading a vocabulary file with the ids that its own tool gives, and writing one."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from loaders.core import DataError, Finding, Vocab
from loaders.core.spelling import count_of, quote
from loaders.formats.dialect import Dialect
from loaders.formats.lines import read_lines
from loaders.io.atomic import write_atomic
from loaders.io.files import File
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.tokenizers.vocab_formats import (
    BY_NUMBER,
    FAIRSEQ_SPECIALS,
    READINGS,
    Entry,
    VocabFormat,
    give_ids,
    special_tokens,
)
from loaders.tokenizers.vocab_rows import (
    NUMBER,
    OVERWRITE,
    SPACE,
    Row,
    VocabShape,
    is_json,
    is_quoted,
    parse_rows,
)

_MAX_GAP = 1_000_000

#: Line numbers, each with what is wrong there.
Faults = list[tuple[int, str]]


def save_vocab(vocab: Vocab, path: str | os.PathLike[str]) -> None:
    """Write `token TAB id` lines, or quoted pieces for subwords, which `load_vocab` reads back unchanged."""
    write_atomic(Path(path), vocab_bytes(vocab))


def vocab_bytes(vocab: Vocab) -> bytes:
    tokens = vocab.tokens
    if vocab.style == "subword":
        lines = [f"'{token}'" for token in tokens]
    elif vocab.aliases and tokens[:4] == FAIRSEQ_SPECIALS:
        # Only fairseq's own layout can give one spelling two ids.
        lines = [f"{token} 1" + f" {OVERWRITE}" * (token in vocab.aliases) for token in tokens[4:]]
    elif any(not token or "\n" in token or "\r" in token for token in tokens) and len(set(tokens)) == len(
        tokens
    ):
        # Only JSON can hold an empty token, or a line break.
        lines = json.dumps({token: at for at, token in enumerate(tokens)}, indent=0).split("\n")
    else:
        # Quoted throughout if any token needs it, since quoting is told from the whole file.
        plain = all(t and t == t.strip(SPACE) and not is_quoted(t) for t in tokens)
        plain = plain and not is_json("".join(tokens[:1]))
        cells = [token if plain else '"' + token.replace('"', '""') + '"' for token in tokens]
        lines = [f"{cell}\t{at}" for at, cell in enumerate(cells)]
    if any("\n" in line for line in lines):
        raise ValueError("A token holds a line break, so this vocabulary cannot be saved a token a line.")
    return "".join(line + "\n" for line in lines).encode()


@dataclass(frozen=True)
class VocabFile:
    """A vocabulary file, and how it is written."""

    file: File
    encoding: str | None
    shape: VocabShape
    format: VocabFormat
    dialect: Dialect = field(default_factory=Dialect)

    def lines(self) -> list[str]:
        refuse_large(self.file.size, self.file.name, "A vocabulary file", MAX_VOCAB_BYTES)
        lines = read_lines(self.file, self.encoding)
        while lines and not lines[-1].strip(SPACE):
            lines.pop()
        if not lines:
            raise DataError("The vocabulary is empty.", self.file.name, code="bad-vocab")
        return lines


def read_vocab(source: VocabFile) -> tuple[Vocab, list[Finding]]:
    """The vocabulary and its faults. Every sound entry keeps the id that the file gives it."""
    lines, name, format = source.lines(), source.file.name, source.format
    rows = parse_rows(lines, name, source.shape, source.dialect)
    entries, faults = give_ids(rows, format), _missing_numbers(rows, source.shape, format)
    if source.shape != "json":  # There an empty token is no slip: Whisper has one.
        faults += [(row.line, f"The token of id {at} is empty.") for row, at in entries if not row.token]
    tokens, aliases = _place(entries, faults, name)
    pad, unk, eos = special_tokens(tokens, format)
    if source.shape == "subwords":
        vocab = Vocab.from_tokens(tokens, pad=pad, eos=eos, style="subword")
    else:
        vocab = Vocab.from_tokens(tokens, pad=pad, unk=unk, eos=eos)
    findings = [
        Finding("bad-vocab", "error", message, file=name, line=line, text=lines[line - 1][:200])
        if line
        else Finding("bad-vocab", "error", message, file=name)
        for line, message in sorted(faults)
    ]
    message = "This token begins with a byte order mark, so text without the mark will not match it."
    for row in rows:
        if row.token.startswith("\ufeff") and len(row.token) > 1:
            findings.append(Finding("invisible-character", "warning", message, file=name, line=row.line))
    origin = f"from {name}" + ("" if format in ("lines", "ids") else f", read {READINGS[format]}")
    return replace(vocab, aliases=aliases, origin=origin, file=name), findings


def _missing_numbers(rows: Sequence[Row], shape: VocabShape, format: VocabFormat) -> Faults:
    if format in BY_NUMBER:
        message = f"Expected a token{', a TAB' * (shape == 'columns')} and its id."
        return [(row.line, message) for row in rows if row.integer is None]
    if shape == "spaced" or (shape == "columns" and format != "lines"):
        message = "Expected a token and its count."
        return [(row.line, message) for row in rows if not NUMBER.fullmatch(row.number)]
    return []


def _place(entries: Sequence[Entry], faults: Faults, name: str) -> tuple[list[str], dict[str, int]]:
    """Tokens by id, and the ids that overwrite earlier ones.

    An id without a token keeps its place, so that no later id moves.
    """
    tokens: list[str] = []
    seen: dict[str, int] = {}
    aliases: dict[str, int] = {}
    for (line, token, _, overwrites), at in sorted(entries, key=lambda entry: entry[1]):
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
        if token in seen and overwrites:
            aliases[token] = at
        elif token and token in seen:
            first = f"line {seen[token]}" if seen[token] else "a special token"
            faults.append((line, f"{quote(token)} repeats {first}, so its id {at} is never used."))
        seen.setdefault(token, line)
        tokens.append(token)
    return tokens, aliases
