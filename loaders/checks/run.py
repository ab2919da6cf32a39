"""`check`: every check over a whole dataset, sorted by its review."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from loaders.checks.audio import check_audio
from loaders.checks.benchmarks import PathLike, full_paths
from loaders.checks.characters import check_mojibake, suggest_visible
from loaders.checks.contamination import check_benchmarks
from loaders.checks.corrected import check_corrected
from loaders.checks.ids import check_ids
from loaders.checks.languages import check_languages
from loaders.checks.lengths import check_empty, check_lengths
from loaders.checks.loss import check_loss
from loaders.checks.repeats import check_repeats
from loaders.checks.result import CheckResult
from loaders.checks.shifts import check_shifts
from loaders.checks.similar import check_similar
from loaders.checks.speakers import check_speakers
from loaders.checks.supervisions import check_supervisions
from loaders.checks.texts import content
from loaders.checks.timeline import Timeline
from loaders.checks.untranslated import check_untranslated
from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import HashArray, offsets_of, row_blocks
from loaders.core.field import hash_texts, hash_tokens
from loaders.core.holdout import cut_splits, holds_out, parted
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Progress, Runner
from loaders.kinds.pairs import sides_of
from loaders.kinds.registry import KINDS
from loaders.kinds.source import Source
from loaders.review.apply import sort_findings
from loaders.review.rows import RowIndex
from loaders.review.rules import rule_findings

_TASK_VALUES = 1 << 22


def check(
    dataset: Dataset,
    *,
    against: PathLike | Iterable[PathLike] = (),
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Whether a dataset can be trained on, what is wrong with it, and where.

    Load it with `on_error="skip"`, so that the faults of reading are among the findings.
    `against` names the files or folders of benchmarks to look for, besides those that the review remembers.
    `workers`, `scheduler` and `progress` are as for `load`.
    """
    return check_with(dataset, (), against, Runner(workers, scheduler, progress))


@store_faults_as_errors()
def check_with(
    dataset: Dataset, further: Iterable[Finding], against: PathLike | Iterable[PathLike], runner: Runner
) -> CheckResult:
    """As `check`, with `further` findings on the dataset's rows that come from elsewhere."""
    kind = KINDS[dataset.kind]
    contaminated, searched = check_benchmarks(dataset, full_paths(against or ()), runner)
    dataset = replace(dataset, rows={split: _hashed(rows, runner) for split, rows in dataset.rows.items()})
    # Rows are compared without the excluded ones: once the first of two copies is out, the second is fine.
    kept = {split: dataset.kept_rows(split) for split in dataset.rows}
    texts = {split: content(rows) for split, rows in dataset.rows.items()}
    sides = sides_of(dataset)
    heard = check_audio(dataset, runner)
    notes = (*searched, *heard.notes)
    dataset = replace(dataset, notes=(*dataset.notes, *notes))
    # Leaks are looked for between the splits that training gets.
    cut, timeline = cut_splits(kept), heard.timeline and _in_cut_order(heard.timeline, kept)
    repeats = list(check_repeats(cut, kind, sides, timeline, runner))
    findings = chain(
        suggest_visible(dataset.findings, texts),
        kind.check(dataset, kind.make_options(dataset.options), runner),
        check_untranslated(dataset.rows, sides),
        *map(check_supervisions, dataset.rows.values()),
        heard.findings,
        check_mojibake(texts, runner),
        check_languages(texts if kind.is_prose else {}, sides, dataset.options, runner),
        repeats,
        check_similar(cut, repeats, runner),
        contaminated,
        further,
        check_speakers(cut),
        check_corrected(dataset, runner),
        check_ids(dataset, kept, runner),
        check_empty(dataset.rows, kept),
        check_lengths(dataset.rows, _optional_fields(dataset)),
        check_loss(dataset.rows, dataset.options.get("truncate")),
        check_shifts(cut),
        rule_findings(dataset, runner),
    )
    files = {name: at for at, name in enumerate(dataset.files)}

    def place(finding: Finding) -> tuple[int, int, int]:
        return files.get(finding.file or "", -1), finding.line or 0, finding.position or 0

    found = sort_findings(dataset, _in_cut_splits(dataset, sorted(findings, key=place)))
    return CheckResult(dataset, tuple(found.open), tuple(found.accepted), tuple(found.excluded), notes)


def _in_cut_order(timeline: Timeline, kept: Mapping[str, Corpus]) -> Timeline:
    firsts = dict(zip(kept, offsets_of(np.array(list(map(len, kept.values())))), strict=False))
    return timeline.take(np.concatenate([firsts[home] + rows for home, rows in parted(kept).values()]))


def _in_cut_splits(dataset: Dataset, findings: list[Finding]) -> list[Finding]:
    """Under `holdout`, a finding on a sound row names the split that this goes to."""
    if not holds_out(dataset.rows):
        return findings
    index = RowIndex(dataset)
    splits = index.cut_splits(list(map(index.place, findings)), [finding.split for finding in findings])
    return [replace(finding, split=split) for finding, split in zip(findings, splits, strict=True)]


def _hashed(corpus: Corpus, runner: Runner) -> Corpus:
    """Hashing is the bulk of the shared checks' work, so it runs as tasks over ranges of rows."""
    fields = dict(corpus.fields)
    for name, field in corpus.fields.items():
        if field.is_tokens and field.row_hashes is None and len(field):
            table = hash_texts(field.token_table) if field.is_text else None
            blocks = list(row_blocks(field.lengths, _TASK_VALUES))
            tasks = ((Field.from_lengths(field.flat(rows), field.lengths[rows]), table) for rows in blocks)
            hashes = runner.map(_hash_block, tasks, f"Comparing the rows of {corpus.split}")
            fields[name] = replace(field, row_hashes=np.concatenate(list(hashes)))
    return replace(corpus, fields=fields)


def _hash_block(task: tuple[Field, HashArray | None]) -> HashArray:
    return hash_tokens(*task)


def _optional_fields(dataset: Dataset) -> list[str]:
    formats = dataset.source.spec.formats[:1] if isinstance(dataset.source, Source) else ()
    return [name for form in formats for name, each in (form.select or {}).items() if each.optional]
