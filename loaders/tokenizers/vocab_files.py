"""Reading a vocabulary file with the ids that its own tool gives, and writing one."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError, Finding, Vocab
from loaders.core.finding import ASSUMED, assumed, raise_first_error
from loaders.core.spelling import count_of, quote
from loaders.formats.lines import read_lines
from loaders.io.access import existing, plain_name
from loaders.io.atomic import write_atomic
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.tokenizers.vocab_formats import (
    BY_NUMBER,
    FAIRSEQ_SPECIALS,
    READINGS,
    Entry,
    VocabFormat,
    give_ids,
    has_other_fields,
    likely_formats,
    special_tokens,
)
from loaders.tokenizers.vocab_rows import NUMBER, OVERWRITE, SPACE, VocabRows, is_json, is_quoted, parse_rows

_MAX_GAP = 1_000_000

#: Line numbers, each with what is wrong there.
Faults = list[tuple[int, str]]


def load_vocab(
    path: str | os.PathLike[str], *, encoding: str | None = None, vocab_format: VocabFormat | None = None
) -> Vocab:
    """Read a vocabulary file. A repeated token or a gap in the ids raises `DataError`.

    If tools would give the file different ids and `vocab_format` names none, there is a `UserWarning`.
    """
    if vocab_format is not None and vocab_format not in READINGS:
        raise ValueError(f"vocab_format must be one of {', '.join(READINGS)}; not {vocab_format!r}.")
    file = existing(Path(path), "vocabulary file")
    vocab, findings = read_vocab(file, os.fspath(path), encoding, vocab_format)
    guess = next((finding for finding in findings if finding.code == ASSUMED), None)
    raise_first_error(findings, f" {guess.message}" if guess else "")
    if guess:
        warnings.warn(f"{guess} [{ASSUMED}]", stacklevel=2)
    return vocab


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


def read_vocab(
    path: Path, name: str, encoding: str | None = None, format: VocabFormat | None = None
) -> tuple[Vocab, list[Finding]]:
    """The vocabulary, and its faults and guesses. Every sound entry keeps the id that the file gives it."""
    refuse_large(path, name, "A vocabulary file", MAX_VOCAB_BYTES)
    lines = read_lines(path, name, encoding)
    while lines and not lines[-1].strip(SPACE):
        lines.pop()
    if not lines:
        raise DataError("The vocabulary is empty.", name, code="bad-vocab")
    named_ids = path.name.lower().startswith("token2id")
    parsed = parse_rows(lines, name, named_ids)
    if named_ids and parsed.layout == "columns":
        format = format or "ids"
    format, findings = _choose_format(parsed, plain_name(path), name, format)
    entries, faults = give_ids(parsed.rows, format), _missing_numbers(parsed, format)
    if parsed.layout != "json":  # There an empty token is no slip: Whisper has one.
        faults += [(row.line, f"The token of id {at} is empty.") for row, at in entries if not row.token]
    tokens, aliases = _place(entries, faults, name)
    pad, unk, eos = special_tokens(tokens, format)
    if parsed.layout == "subwords":
        vocab = Vocab.from_tokens(tokens, pad=pad, eos=eos, style="subword")
    else:
        vocab = Vocab.from_tokens(tokens, pad=pad, unk=unk, eos=eos)
    findings += [
        Finding("bad-vocab", "error", message, file=name, line=line, text=lines[line - 1][:200])
        if line
        else Finding("bad-vocab", "error", message, file=name)
        for line, message in sorted(faults)
    ]
    message = "This token begins with a byte order mark, so text without the mark will not match it."
    for row in parsed.rows:
        if row.token.startswith("\ufeff") and len(row.token) > 1:
            findings.append(Finding("invisible-character", "warning", message, file=name, line=row.line))
    origin = f"from {name}" + ("" if format in ("lines", "ids") else f", read {READINGS[format]}")
    return replace(vocab, aliases=aliases, origin=origin, file=name), findings


def _choose_format(
    parsed: VocabRows, file: str, name: str, given: VocabFormat | None
) -> tuple[VocabFormat, list[Finding]]:
    """The format, and a warning if it is a guess. JSON and quoted subwords can be read in one way only."""
    if parsed.layout == "subwords":
        return "lines", []
    if parsed.layout == "json":
        return "ids", []
    if given in BY_NUMBER and parsed.layout == "list":
        cause = f'There are no ids after these tokens, as vocab_format="{given}" needs. Set another one.'
        others = [format for format in READINGS if format not in BY_NUMBER]
        raise DataError(cause, name, code="bad-vocab", choices={"vocab_format": others})
    if given is not None:
        return given, []
    formats = likely_formats(parsed, file)
    if has_other_fields(parsed):
        first = quote(parsed.rows[0].token)
        doubt = f"These lines hold more than a token and a number, so {first} was taken for a token."
    elif len(formats) > 1:
        doubt = "Tools give a vocabulary like this one different ids."
    else:
        return formats[0], []
    answers = ({"vocab_format": format} for format in formats)
    return formats[0], [assumed(f"{doubt} The file was read {READINGS[formats[0]]}.", name, None, *answers)]


def _missing_numbers(parsed: VocabRows, format: VocabFormat) -> Faults:
    if format in BY_NUMBER:
        message = f"Expected a token{', a TAB' * (parsed.layout == 'columns')} and its id."
        return [(row.line, message) for row in parsed.rows if row.integer is None]
    if parsed.layout == "spaced" or (parsed.layout == "columns" and format != "lines"):
        message = "Expected a token and its count."
        return [(row.line, message) for row in parsed.rows if not NUMBER.fullmatch(row.number)]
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
