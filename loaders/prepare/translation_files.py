"""Parallel text to vocabularies and shuffled shards of ids.

A quick first pass checks that the files line up, and a second counts tokens. The third encodes the
pairs and deals them to working files, which are then shuffled one at a time.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError, Vocab
from loaders.core.arrays import TEXT, as_lines, is_empty, offsets_of
from loaders.core.spelling import count_of
from loaders.formats.lines import split_lines
from loaders.formats.parallel import Pair, Parallel
from loaders.io.access import existing
from loaders.io.addresses import as_path
from loaders.io.files import StoredFile
from loaders.io.output import Output, Spill, open_output
from loaders.io.tasks import Progress, Runner
from loaders.io.text import TextChunk
from loaders.prepare import raw
from loaders.prepare.account import BLANK, EXCLUDED, UNDECODABLE, Account, Tally, close_account
from loaders.prepare.raw import RawFile, excluded_lines, keyed, map_chunks
from loaders.prepare.reviewed import Review, Reviews
from loaders.prepare.translation_vocabs import (
    VocabType,
    as_ids,
    count_units,
    file_content,
    new_vocab,
    reused_vocab,
)
from loaders.tokenizers.counting import Counted

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

FilePair = tuple[Path, Path]
RawPair = tuple[RawFile, RawFile]

_SIDES = ("source", "target")
_SHARDS = r"translate-(train|dev)-[0-9]+-of(-shuffle|_unshuffle)"
_MOST_SHARDS = 100_000  # shard numbers have five digits


@dataclass(frozen=True)
class _Job:
    output: Output
    runner: Runner
    encoding: str | None
    vocab_type: VocabType
    notes: list[str] = field(default_factory=list)


def prepare(
    source: Files,
    target: Files,
    out: str | os.PathLike[str],
    *,
    dev_source: Files = (),
    dev_target: Files = (),
    vocab_type: VocabType = "subword",
    source_vocab_size: int = 32_000,
    target_vocab_size: int | None = None,
    shared_vocab: bool = False,
    num_shards: int = 100,
    shuffle: bool = True,
    seed: int = 0,
    encoding: str | None = None,
    review: Review = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Account:
    """Write a vocabulary for each side and shards of ids, from line-parallel files or lists of them.

    A vocabulary of the requested size that is in `out` already is reused. `target_vocab_size` defaults
    to the source's. With `shared_vocab`, one is built from both sides at the source's size.
    `review` is as for `load`.
    """
    sizes = (source_vocab_size, source_vocab_size if target_vocab_size is None else target_vocab_size)
    if vocab_type not in get_args(VocabType):
        raise ValueError(f"vocab_type must be 'subword' or 'token', not {vocab_type!r}.")
    if min(sizes) < 4:
        raise ValueError(f"A vocabulary size must be at least 4, not {min(sizes)}.")
    if not 1 <= num_shards <= _MOST_SHARDS:
        raise ValueError(f"num_shards must be from 1 to {_MOST_SHARDS:,}, not {num_shards:,}.")
    runner = Runner(workers, scheduler, progress)
    train, dev = _pair_files("train", source, target), _pair_files("dev", dev_source, dev_target)
    if not train:
        raise ValueError("There is nothing to prepare. Name at least one source file and one target file.")

    with open_output(out, "translation", pattern=_SHARDS, sources=chain(*train, *dev)) as output:
        job = _Job(output, runner, encoding, vocab_type)
        lines = {files: _count_lines(job, files) for files in [*train, *dev]}
        reviews = Reviews(review, encoding, runner)
        reviewed = {files: reviews.pair(*files) for files in lines}
        job.notes.extend(reviews.close())
        vocabs = _vocabs(job, [reviewed[files] for files in train], sizes, shared_vocab)
        tallies = {}
        for split, pairs, shards in [("train", train, num_shards), ("dev", dev, 1)]:
            if pairs:
                spill = Spill(output.scratch / split)
                tallies[split] = _encode_split(
                    job, [(reviewed[files], lines[files]) for files in pairs], vocabs, shards, spill
                )
                _write_shards(job, split, shards, spill, seed if shuffle else None)
        return close_account(output, tallies, job.notes, reviews.corrected)


def _pair_files(split: str, source: Files, target: Files) -> list[FilePair]:
    sides = [[files] if isinstance(files, str | os.PathLike) else files for files in (source, target)]
    if len(sides[0]) != len(sides[1]):
        counts = [count_of(len(files), f"{side} file") for side, files in zip(_SIDES, sides, strict=True)]
        raise ValueError(f"The {split} split has {counts[0]} but {counts[1]}. Give them in pairs.")
    paths = [[existing(as_path(file).expanduser().absolute(), "file") for file in files] for files in sides]
    return list(zip(paths[0], paths[1], strict=True))


def _chunks(job: _Job, files: FilePair) -> Iterator[Pair]:
    form = Parallel(
        StoredFile.at(files[0]), job.encoding, target=StoredFile.at(files[1]), chunk_bytes=raw.CHUNK_BYTES
    )
    return form.chunks()


def _count_lines(job: _Job, files: FilePair) -> int:
    """Raises if the files do not line up."""
    local, size = replace(job.runner, workers=1, scheduler=None), sum(file.stat().st_size for file in files)
    label = f"Checking {files[0].name}"
    return sum(local.map(_line_count, _chunks(job, files), label, total=size, weigh=attrgetter("size")))


def _line_count(pair: Pair) -> int:
    return pair.source.data.count(b"\n", 0, -1) + 1


def _vocabs(job: _Job, train: list[RawPair], sizes: tuple[int, int], shared: bool) -> list[Vocab]:
    """Each side's vocabulary: the one in the output folder, or else a new one, which is written."""
    names = [f"vocab.{side}.{size}" for side, size in zip(_SIDES, sizes, strict=True)]
    vocabs = {}
    for name in names:
        if (job.output.folder / name).is_file():
            vocabs[name] = reused_vocab(job.vocab_type, job.output.folder / name)
            job.output.keep(name)
            job.notes.append(f"Reused {name}. Delete it to build a new one.")
    if shared and len(set(map(file_content, vocabs.values()))) > 1:
        cause = f"This differs from {names[0]}, so they cannot be shared. Delete both to build a shared one."
        raise DataError(cause, str(job.output.folder / names[1]), code="bad-vocab")
    for side, name in enumerate(names):
        if name not in vocabs:
            files = list(chain(*train)) if shared else [pair[side] for pair in train]
            vocabs[name] = (
                next(iter(vocabs.values())) if shared and vocabs else _build(job, name, files, sizes[side])
            )
            job.output.append(name, file_content(vocabs[name]))
    return [vocabs[name] for name in names]


def _build(job: _Job, name: str, files: list[RawFile], size: int) -> Vocab:
    found = map_chunks(partial(_count, job.vocab_type), files, job.encoding, job.runner, "Counting")
    vocab = new_vocab(
        job.vocab_type, found, size, lambda tries: job.runner.report(f"Building {name}", tries, 0)
    )
    if abs(len(vocab) - size) * 20 > size:
        job.notes.append(f"{name} has {len(vocab):,} entries: this text allows nothing nearer to {size:,}.")
    return vocab


def _count(vocab_type: VocabType, chunk: TextChunk) -> Counted:
    lines = split_lines(chunk)
    return count_units(vocab_type, pc.ascii_trim_whitespace(lines.text).filter(lines.alive))


def _encode_split(
    job: _Job, pairs: list[tuple[RawPair, int]], vocabs: list[Vocab], shards: int, spill: Spill
) -> Tally:
    """Encode the pairs of files, each given with its line count. Pair i goes to shard i mod `shards`."""
    tally, before = Tally(), 0
    for files, total in pairs:
        encode, label = partial(_encode, vocabs, shards, before), f"Encoding {files[0].path.name}"
        run = partial(job.runner.map, processes=job.vocab_type == "subword", total=total, weigh=_line_count)
        chunks = _chunks(job, (files[0].path, files[1].path))
        edited = (Pair(*map(RawFile.edited, files, pair)) for pair in chunks)
        for by_shard, part in run(encode, edited, label):
            for shard, rows in by_shard.items():
                spill.add(shard, rows)
            tally.add(part)
        before += total
    return tally


def _encode(vocabs: list[Vocab], shards: int, before: int, chunks: Pair) -> tuple[dict[int, bytes], Tally]:
    source, target = map(split_lines, chunks)
    source_text, target_text = (pc.ascii_trim_whitespace(side.text) for side in (source, target))
    tally = Tally()
    tally.note_invisible(source)
    tally.note_invisible(target)
    excluded = excluded_lines(chunks.source, source) | excluded_lines(chunks.target, target)
    tally.leave_out_rejected(source)
    # From here on the sides share one mask, so that a pair is left out once.
    target_rejected, target.alive = ~target.alive, source.alive
    tally.leave_out_lines(UNDECODABLE, target, target_rejected)
    tally.leave_out_lines(EXCLUDED, source, excluded)
    tally.leave_out_lines(BLANK, source, is_empty(source_text) & is_empty(target_text))
    tally.leave_out_lines("empty side", source, is_empty(source_text))
    tally.leave_out_lines("empty side", target, is_empty(target_text))

    rows = np.flatnonzero(source.alive)
    tally.used = len(rows)
    shard_of = (before + source.numbers[rows] - 1) % shards
    rows = rows[np.argsort(shard_of, kind="stable")]
    sides = [
        as_ids(vocab, text.take(rows)) for vocab, text in zip(vocabs, (source_text, target_text), strict=True)
    ]
    filled, sizes = np.unique(shard_of, return_counts=True)
    stretches = zip(filled.tolist(), pairwise(offsets_of(sizes).tolist()), strict=True)
    return {
        shard: as_lines(*(side[start:stop] for side in sides)) for shard, (start, stop) in stretches
    }, tally


def _write_shards(job: _Job, split: str, shards: int, spill: Spill, seed: int | None) -> None:
    for shard in range(shards):
        content = spill.pop(shard)
        if seed is not None and content:
            rows = pc.split_pattern(pa.array([content], TEXT), "\n").flatten()[:-1]
            content = as_lines(rows.take(np.argsort(keyed(np.arange(len(rows)), seed, shard))))
        job.output.append(
            f"translate-{split}-{shard:05}-of{'_unshuffle' if seed is None else '-shuffle'}", content
        )
        job.runner.report(f"Writing {split} shards", shard + 1, shards)
