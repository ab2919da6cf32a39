"""Chinese sentences to `zh.tsv`, read in context, and both keyboards' vocabularies."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.spelling import count_of, quote
from loaders.detect.headers import Schema
from loaders.detect.sniffing import sniff
from loaders.formats.dialect import Dialect
from loaders.formats.lines import split_lines
from loaders.io.addresses import as_path
from loaders.io.files import StoredFile
from loaders.io.output import open_output
from loaders.io.tasks import Progress, Runner
from loaders.io.text import TextChunk, head
from loaders.kinds.pinyin.options import Keyboard
from loaders.kinds.pinyin.vocab import HANZI, MIN_COUNT, keyboard_vocab, vocab_json
from loaders.pinyin.alignment import columns_of
from loaders.pinyin.judge import read_aloud
from loaders.pinyin.readings import ANY_HAN, HAN, MARKS, readings
from loaders.prepare.account import BLANK, EXCLUDED, Account, Tally, close_account
from loaders.prepare.raw import RawFile, excluded_lines, map_chunks, text_files
from loaders.prepare.reviewed import Review, Reviews
from loaders.tokenizers.counting import Counts
from loaders.tokenizers.vocabs import build_vocab

_FILES = r"zh\.tsv|vocab\.(qwerty|nine)\.json"
_CHUNK_BYTES = 1 << 18
#: Each process loads the dictionaries anew, which only pays beyond this much text.
_BYTES_IN_PROCESS = 1 << 21

_DROPPED = re.compile(f"[^{HAN}{MARKS}]")
_ASCII = re.compile("[A-Za-z0-9]")
_ID = re.compile(r"[!-~]+")
# A syllable has to be typed, and nobody types these without a vowel.
_TYPED = {"n": "en", "ng": "en", "m": "mu"}


@dataclass(frozen=True)
class _Converted:
    #: Each row's own id if it has one, its line number, and its two columns.
    rows: list[tuple[str | None, int, str, str]]
    tally: Tally
    trimmed: int


def prepare(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    review: Review = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Account:
    """Write `zh.tsv`, `vocab.qwerty.json` and `vocab.nine.json`.

    `source` is a text file or a folder of them, with a sentence or `id TAB sentence` on each line. A sentence
    with ASCII letters or digits is left out. Of the others, only Han characters and `。，！？` are kept.
    `review` is as for `load`.
    """
    runner = Runner(workers, scheduler, progress)
    path = as_path(source).expanduser().absolute()
    files = text_files(path, _FILES)
    if sum(file.stat().st_size for file in files) <= _BYTES_IN_PROCESS:
        runner = replace(runner, workers=1)
    with open_output(out, "pinyin", pattern=_FILES, sources=files) as output:
        reviews = Reviews(review, encoding, runner)
        raw, notes = reviews.texts(path, files), reviews.close()
        tally, seen, trimmed = Tally(), Counter[str](), 0
        for before, part in _convert_files(raw, encoding, runner):
            lines = (f"{own or before + line}\t{pinyin}\t{grid}\n" for own, line, pinyin, grid in part.rows)
            output.append("zh.tsv", "".join(lines).encode())
            seen.update("".join(grid for *_, grid in part.rows))
            tally.add(part.tally)
            trimmed += part.trimmed
        counts = Counts([(pa.array(list(seen), TEXT), np.array(list(seen.values()), np.int64))])
        hanzi = build_vocab(counts.ranked(MIN_COUNT)[0], HANZI)
        for keyboard in get_args(Keyboard):
            output.append(f"vocab.{keyboard}.json", vocab_json(keyboard_vocab(keyboard), hanzi))
        note = f"{count_of(trimmed, 'sentence')} lost signs other than Han characters and {MARKS}"
        return close_account(output, {"zh": tally}, notes + [note] * bool(trimmed), reviews.corrected)


def _convert_files(
    files: Sequence[RawFile], encoding: str | None, runner: Runner
) -> Iterator[tuple[int, _Converted]]:
    """Each chunk's rows, with the count of lines in earlier files: a plain line's id is its number in all."""
    lines = 0
    for file in files:
        convert, before = partial(_convert, _dialect(file.path, encoding)), lines
        for part in map_chunks(convert, [file], encoding, runner, "Converting", _CHUNK_BYTES, processes=True):
            lines += part.tally.read
            yield before, part


def _dialect(file: Path, encoding: str | None) -> Dialect:
    """Commas and semicolons separate columns only where ids stand before them: prose has them too."""
    sample = head(StoredFile.at(file), encoding)
    dialect = sniff(sample, Schema(header=False))
    rows = dialect.rows(sample)
    has_ids = 2 * sum(len(row) > 1 and _ID.fullmatch(row[0]) is not None for row in rows) > len(rows)
    return dialect if has_ids else Dialect()


def _convert(dialect: Dialect, chunk: TextChunk) -> _Converted:
    lines, tally = split_lines(chunk), Tally()
    tally.leave_out_rejected(lines)
    tally.leave_out_lines(EXCLUDED, lines, excluded_lines(chunk, lines))
    kept: list[tuple[str | None, int, str]] = []
    trimmed = 0
    for number, line in zip(
        lines.numbers[lines.alive].tolist(), lines.text.filter(lines.alive).to_pylist(), strict=True
    ):
        cells = dialect.split(line)
        own = cells.pop(0) if len(cells) > 1 and _ID.fullmatch(cells[0]) else None
        text = dialect.delimiter.join(filter(None, cells)).strip()
        sentence = _DROPPED.sub("", text)
        if reason := _reason_to_leave_out(text, sentence):
            tally.leave_out(reason, chunk.name, number, quote(text) if text else "")
        else:
            kept.append((own, number, sentence))
            trimmed += sentence != "".join(text.split())
    rows = [
        (own, number, *columns_of([(c, _TYPED.get(r, r)) for c, r in zip(sentence, spoken, strict=True)]))
        for (own, number, sentence), spoken in zip(kept, read_aloud([row[2] for row in kept]), strict=True)
    ]
    tally.used = len(rows)
    return _Converted(rows, tally, trimmed)


def _reason_to_leave_out(text: str, sentence: str) -> str | None:
    if not text:
        return BLANK
    if _ASCII.search(text):
        return "has ASCII letters or digits"
    characters = ANY_HAN.findall(sentence)
    if not characters:
        return "has no Han character"
    return None if all(map(readings, characters)) else "has a character with no known reading"
