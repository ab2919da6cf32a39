"""`contaminated`: rows that hold a passage of a benchmark."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loaders.checks.benchmarks import Benchmark, benchmark_names, loaded_benchmark, read_benchmark, within_of
from loaders.checks.passages import Items, PassageIndex, Search, passages_of
from loaders.checks.row_texts import CorpusTexts, RowTexts
from loaders.checks.words import character_spans
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import Array, IntArray, offsets_of
from loaders.core.finding import Excerpt, Overlap
from loaders.core.holdout import cut_rows, cut_splits
from loaders.core.spelling import count_of, quote, visible
from loaders.core.splits import is_held_out
from loaders.io.access import file_in
from loaders.io.tasks import Runner

CONTAMINATED, MISSING_BENCHMARK = "contaminated", "missing-benchmark"

# The index goes with each task, so a task is large.
_TASK_BYTES = 1 << 23
_BEFORE, _SHARED, _AFTER, _IN_MESSAGE = 60, 400, 100, 160  # characters
_SPACE = re.compile(r"\s+")


class _Sought(NamedTuple):
    benchmark: Benchmark
    passages: Array


def check_against_datasets(
    dataset: Dataset,
    splits: Iterable[str],
    benchmarks: Mapping[str, tuple[Dataset, Iterable[str]]],
    runner: Runner | None = None,
) -> list[Finding]:
    """The rows of `splits` that hold a passage of the named splits of other datasets, of any kinds.

    Splits go by the names that training has for them, as `dev` under `holdout`.
    Rows that a review excludes are left out on both sides. Findings that it accepts are not.
    """
    runner = runner or Runner()
    loaded = (loaded_benchmark(name, _kept(other, own)) for name, (other, own) in benchmarks.items())
    return list(_contaminated(_kept(dataset, splits), [_sought(each, runner) for each in loaded], runner))


def _kept(dataset: Dataset, splits: Iterable[str]) -> Iterator[Corpus]:
    return map(cut_rows(dataset).kept_rows, splits)


def check_benchmarks(
    dataset: Dataset, against: Sequence[Path], runner: Runner
) -> tuple[list[Finding], list[str]]:
    """The findings and the notes for the remembered benchmarks, and those in `against`.

    One of the latter that cannot be used raises `DataError`; one of the former is a finding.
    """
    paths = list(dict.fromkeys([*dataset.benchmarks, *against]))
    benchmarks, findings = list[Benchmark](), list[Finding]()
    for path, name in zip(paths, benchmark_names(paths), strict=True):
        try:
            benchmarks.append(open_benchmark(dataset, path, name, runner))
        except DataError as error:
            if path in against:
                raise
            why = "It is not there." if error.code == "not-found" else str(error)
            message = (
                f"The review names the benchmark {path}, but it was not looked for. "
                + why
                + " Put it back, or remove it from the review."
            )
            findings.append(Finding(MISSING_BENCHMARK, "warning", message, pattern=name))
    if not benchmarks:
        return findings, []
    own_files = frozenset().union(*(benchmark.paths for benchmark in benchmarks))
    corpora = [_outside(own_files, corpus, dataset.root) for corpus in cut_splits(dataset.rows).values()]
    sought = [_sought(benchmark, runner) for benchmark in benchmarks]
    notes = list(map(_note, sought))
    return [*findings, *_contaminated(corpora, sought, runner)], notes


def open_benchmark(dataset: Dataset, path: Path, name: str, runner: Runner) -> Benchmark:
    """Raises `DataError` unless the dataset can be searched for it."""
    benchmark = read_benchmark(path, name, within_of(dataset), runner)
    corpora = [corpus for corpus in dataset.rows.values() if len(corpus)]
    if corpora and not any(len(_outside(benchmark.paths, corpus, dataset.root)) for corpus in corpora):
        raise DataError("This is the data itself. Name the benchmark's own file or folder.", str(path))
    if corpora and not any(len(CorpusTexts(corpus).sizes) for corpus in corpora):
        cause = "The data has no text to search for this benchmark. If it holds ids, give their tokenizer."
        raise DataError(cause, str(path))
    return benchmark


def _sought(benchmark: Benchmark, runner: Runner) -> _Sought:
    return _Sought(benchmark, passages_of(Items(benchmark.texts, benchmark.items), runner))


def _note(sought: _Sought) -> str:
    benchmark, rows = sought.benchmark, count_of(len(sought.benchmark.places), "row")
    note = f"The data was searched for the benchmark {visible(benchmark.name)}, of {rows}."
    if short := benchmark.count_without(np.flatnonzero(np.bincount(sought.passages["text"]))):
        note += f" Of those, {count_of(short, 'is', 'are')} too short to be told from chance."
    return note


def _contaminated(corpora: Iterable[Corpus], sought: Sequence[_Sought], runner: Runner) -> Iterator[Finding]:
    """One finding for a row, with the longest passage that it shares."""
    if not any(len(each.passages) for each in sought):
        return
    benchmarks = [each.benchmark for each in sought]
    firsts = offsets_of(np.array([len(benchmark.texts) for benchmark in benchmarks]))
    search = partial(_search, PassageIndex.of([each.passages for each in sought], firsts[:-1]))
    sources = pa.concat_arrays([benchmark.texts for benchmark in benchmarks])
    for corpus in corpora:
        texts, split = CorpusTexts(corpus), corpus.split or ""
        blocks = texts.blocks(_TASK_BYTES)
        results = runner.map(search, map(texts.take, blocks), f"Searching {split}", total=len(blocks))
        for block, (rows, found, here) in zip(blocks, results, strict=True):
            sizes = found["stop"] - found["start"]
            there = _excerpts(sources.take(found["source"].copy()), found["source_start"], sizes)
            for row, source, *excerpts in zip(block[rows], found["source"], here, there, strict=True):
                at = int(firsts.searchsorted(source, "right")) - 1
                benchmark = benchmarks[at]
                place = benchmark.places[benchmark.items[source - firsts[at]]]
                yield _finding(corpus, int(row), Overlap(benchmark.name, *place, *excerpts))


def _finding(corpus: Corpus, row: int, overlap: Overlap) -> Finding:
    words = quote(overlap.here.shared, _IN_MESSAGE)
    message = f"This row shares a passage with {overlap.file}:{overlap.line}: {words}."
    held_out = corpus.split and is_held_out(corpus.split)
    pattern = f"{overlap.benchmark}, in {corpus.split}" if held_out else overlap.benchmark
    return corpus.finding(row, CONTAMINATED, "warning", message, pattern=pattern, overlap=overlap)


def _outside(files: frozenset[Path], corpus: Corpus, root: Path) -> Corpus:
    """Without the rows of these files: a corpus's test file may be named as a benchmark."""
    inside = np.array([file_in(root, name).resolve() in files for name in corpus.origin.files], bool)
    return corpus.take(~inside[corpus.origin.file_ids]) if inside.any() else corpus


def _search(index: PassageIndex, texts: RowTexts) -> tuple[IntArray, Array, list[Excerpt]]:
    """The rows that hold a passage, the longest `MATCH` of each, and its words."""
    search, rows, longest, holders = Search(index), [], [], []
    for first, step in texts.steps():
        parts = step.parts()
        matches = search.matches(parts.texts)
        matches = matches[np.argsort(matches["start"] - matches["stop"], kind="stable")]
        own, at = np.unique(parts.rows[matches["text"]], return_index=True)
        rows.append(first + own)
        longest.append(matches[at])
        holders.append(parts.texts.take(matches["text"][at]))
    found = np.concatenate(longest)
    here = _excerpts(pa.concat_arrays(holders), found["start"], found["stop"] - found["start"])
    return np.concatenate(rows), found, here


def _excerpts(texts: pa.Array, starts: IntArray, sizes: IntArray) -> list[Excerpt]:
    """`starts` and `sizes` count in each text's letters."""
    excerpts: list[Excerpt] = []
    for first, step in RowTexts((texts,)).steps():
        (own,), rows = step.columns, slice(first, first + len(step))
        begins, ends = character_spans(own, starts[rows], starts[rows] + sizes[rows])
        excerpts += map(_excerpt, own.to_pylist(), begins.tolist(), ends.tolist())
    return excerpts


def _excerpt(text: str, start: int, stop: int) -> Excerpt:
    before, shared, after = (
        text[max(start - _BEFORE, 0) : start],
        text[start:stop],
        text[stop : stop + _AFTER],
    )
    if start > _BEFORE:
        before = "…" + before
    if len(shared) > _SHARED:
        shared = f"{shared[: _SHARED - _AFTER]} … {shared[-_AFTER:]}"
    if stop + _AFTER < len(text):
        after += "…"
    return Excerpt(*(_SPACE.sub(" ", piece) for piece in (before, shared, after)))
