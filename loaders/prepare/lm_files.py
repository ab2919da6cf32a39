"""Raw text to the files of CNTK's word language model.

One pass counts the tokens, and a second writes each line with its separator. CNTK stops at a token
that its vocabulary lacks, so such tokens are written as `<unk>`.
"""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, BoolArray, IntArray, as_lines, to_numpy
from loaders.core.spelling import count_of
from loaders.core.splits import ROLES, role_of
from loaders.core.vocab import MISSING
from loaders.formats.lines import split_lines
from loaders.io.addresses import as_path
from loaders.io.output import Output, open_output
from loaders.io.tasks import Progress, Runner
from loaders.io.text import TextChunk
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.read import UNKNOWN
from loaders.prepare.account import BLANK, EXCLUDED, Account, Tally, close_account
from loaders.prepare.raw import excluded_lines, keyed, map_chunks, text_files
from loaders.prepare.reviewed import Review, Reviews
from loaders.tokenizers.base import Whitespace
from loaders.tokenizers.counting import Counted, Counts
from loaders.tokenizers.fields import end_lines
from loaders.tokenizers.vocabs import Specials, build_vocab

_FILES = {"train": "train.txt", "dev": "valid.txt", "test": "test.txt"}
_VOCAB_FILES = r"(token2id|token2freq|vocab|freq)\.txt"


@dataclass(frozen=True)
class _Rules:
    """`split` is where the lines of a file go; None deals them to all three splits."""

    separator: str
    holdout: float
    seed: int
    split: str | None = None
    known: pa.Array | None = None


def prepare(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    vocab_size: int | None = None,
    separator: str = "<eos>",
    holdout: float = 0.05,
    seed: int = 0,
    encoding: str | None = None,
    review: Review = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Account:
    """Write `train.txt`, `valid.txt`, `test.txt`, `token2id.txt` and the frequency files.

    `source` is a text file or a folder of them. Files whose names say train, valid or test keep their
    splits. Otherwise dev and test each get the share `holdout` of the lines, chosen by content and `seed`.
    `vocab_size` keeps only that many tokens, the separator and `<unk>` among them.
    `review` is as for `load`.
    """
    Options(separator=separator)
    if vocab_size is not None and vocab_size < 3:
        raise ValueError(f"vocab_size must be at least 3, not {vocab_size}.")
    if not 0 <= holdout < 0.5:
        raise ValueError(f"holdout must be at least 0 and below 0.5, not {holdout}.")
    runner, rules = Runner(workers, scheduler, progress), _Rules(separator, holdout, seed)
    path = as_path(source).expanduser().absolute()
    candidates = text_files(path, _VOCAB_FILES)
    pattern = rf"(train|valid|test)\.txt|{_VOCAB_FILES}"
    with open_output(out, "lm", pattern=pattern) as output:
        chosen, notes = _choose(path, candidates, output)
        output.protect(read := [file for files in chosen.values() for file in files])
        reviews = Reviews(review, encoding, runner)
        raw = dict(zip(read, reviews.texts(path, read), strict=True))
        sources = {split: [raw[file] for file in files] for split, files in chosen.items()}
        notes += reviews.close()

        counts: defaultdict[str, Counts] = defaultdict(Counts)
        for split, files in sources.items():
            count = partial(_count, replace(rules, split=split))
            for found in map_chunks(count, files, encoding, runner, "Counting"):
                for name, tokens in found.items():
                    counts[name].add(*tokens)
        first = next((split for split in ROLES if split in counts), "train")
        vocab = _capped(*counts[first].ranked(), separator, vocab_size)
        if first != "train":
            notes.append(f"There is no train split, so the vocabulary comes from the {first} split.")

        tallies: defaultdict[str, Tally] = defaultdict(Tally)
        unknown: Counter[str] = Counter()
        for split, files in sources.items():
            known = None if split == first and vocab_size is None else vocab[0]
            rewrite = partial(_rewrite, replace(rules, split=split, known=known))
            for written in map_chunks(rewrite, files, encoding, runner, "Writing"):
                for name, (text, tally, replaced) in written.items():
                    if text:
                        output.append(_FILES[name], text)
                    tallies[name].add(tally)
                    unknown[name] += replaced
        _write_vocab(output, *vocab, unknown[first], needs_unknown=unknown.total() > 0)
        notes += [
            f"{count_of(unknown[split], 'token')} outside the vocabulary became {UNKNOWN} in {file}."
            for split, file in _FILES.items()
            if unknown[split]
        ]
        return close_account(
            output, {split: tallies[split] for split in ROLES if split in tallies}, notes, reviews.corrected
        )


def _choose(path: Path, files: list[Path], output: Output) -> tuple[dict[str | None, list[Path]], list[str]]:
    """The source files by split, and notes on that choice."""
    if path.is_dir():
        earlier = {output.folder / name for name in output.earlier}
        files = [file for file in files if file.resolve() not in earlier] or files
    named: dict[str | None, list[Path]] = {
        split: found for split in ROLES if (found := [file for file in files if role_of(file.name) == split])
    }
    if not named:
        return {None: files}, ["No file name says train, valid or test, so lines were dealt to the splits."]
    others = [file.name for file in files if role_of(file.name) is None]
    return named, [f"Not read, since their names give no split: {', '.join(others)}."] if others else []


def _parse(rules: _Rules, chunk: TextChunk) -> tuple[Field, dict[str, BoolArray], Tally]:
    """A chunk's lines with their separators, the rows of each split, and the account of the others."""
    lines, tally = split_lines(chunk), Tally()
    tally.leave_out_rejected(lines)
    tally.leave_out_lines(EXCLUDED, lines, excluded_lines(chunk, lines))
    words, _ = end_lines(Whitespace().encode(lines.text), rules.separator)
    tally.leave_out_lines(BLANK, lines, words.lengths == 0)
    if rules.split is not None:
        return words, {rules.split: lines.alive}, tally
    # By content, so that a repeated line cannot land in two splits.
    draw = keyed(words.hashes, rules.seed) / 2.0**64
    places = np.digitize(draw, [rules.holdout, 2 * rules.holdout])
    rows = {name: (places == at) & lines.alive for name, at in (("train", 2), ("dev", 0), ("test", 1))}
    return words, rows, tally


def _count(rules: _Rules, chunk: TextChunk) -> dict[str, Counted]:
    words, rows, _ = _parse(rules, chunk)
    return {
        split: (words.token_table, words.take(np.flatnonzero(mask)).counts)
        for split, mask in rows.items()
        if mask.any()
    }


def _rewrite(rules: _Rules, chunk: TextChunk) -> dict[str, tuple[bytes, Tally, int]]:
    """For each split: its text, its account, and how many tokens became unknown."""
    words, rows, left_out = _parse(rules, chunk)
    known = np.ones(len(words.token_table), np.bool_)
    if rules.known is not None:
        known = to_numpy(pc.is_in(words.token_table, value_set=rules.known))
        words = replace(words, token_table=pc.if_else(known, words.token_table, pa.scalar(UNKNOWN, TEXT)))
    written: dict[str, tuple[bytes, Tally, int]] = {}
    for split, mask in rows.items():
        part = words.take(np.flatnonzero(mask))
        tally = Tally() if written else left_out
        tally.used = len(part)
        if tally.used or tally.dropped:
            written[split] = as_lines(part.joined(slice(None))), tally, int(part.counts[~known].sum())
    return written


def _capped(tokens: pa.Array, counts: IntArray, separator: str, size: int | None) -> Counted:
    """The most frequent tokens, with the separator, and with room for the unknown token."""
    vocab = build_vocab(tokens, Specials(unk=UNKNOWN, eos=separator), size=size)
    kept = vocab.lookup(tokens) != MISSING
    return tokens.filter(kept), counts[kept]


def _write_vocab(
    output: Output, tokens: pa.Array, counts: IntArray, replaced: int, needs_unknown: bool
) -> None:
    tokens, counts = Counts([(tokens, counts), (pa.array([UNKNOWN], TEXT), np.array([replaced]))]).ranked()
    if needs_unknown and pc.index(tokens, UNKNOWN).as_py() < 0:
        tokens, counts = pa.concat_arrays([tokens, pa.array([UNKNOWN], TEXT)]), np.append(counts, 0)
    ids, frequencies = (pa.array(numbers).cast(TEXT) for numbers in (np.arange(len(tokens)), counts))
    output.append("token2id.txt", as_lines(tokens, ids))
    output.append("token2freq.txt", as_lines(tokens, frequencies))
    output.append("vocab.txt", as_lines(tokens))
    output.append("freq.txt", as_lines(frequencies))
