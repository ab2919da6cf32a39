"""Whether a copy reads as the reviewed dataset does.

Headers, quoting and columns are told from a file's rows, so a file with other rows may be read another way.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Origin
from loaders.core.arrays import TEXT, HashArray, is_among, mix
from loaders.core.field import hash_texts
from loaders.core.spelling import listed
from loaders.formats.rows import Format
from loaders.io.tasks import Runner
from loaders.kinds.fields import spelled_fields
from loaders.kinds.plain import to_plain
from loaders.kinds.source import source_of
from loaders.kinds.spec import Spec
from loaders.loading import locate


def differences(dataset: Dataset, copy: Path, options: Mapping[str, Any], runner: Runner) -> Iterator[str]:
    """In sentences. The copy is opened with `options`."""
    try:
        found = locate(copy, dataset.kind, review=False, **options)
        if not found.questions and _parses_alike(dataset, found.spec, runner):
            return
        opened = found.load("skip", False, runner)
    except ValueError as error:
        yield f"The copy does not open as its source does. {error}"
        return
    kept = {
        split: corpus.take(np.delete(np.arange(len(corpus)), dataset.excluded.get(split, [])))
        for split, corpus in dataset.rows.items()
    }
    ours, theirs = ({s: c for s, c in each.items() if len(c)} for each in (kept, opened.rows))
    if list(ours) != list(theirs):
        yield f"The copy opens with the splits {listed(list(theirs)) or 'empty'}, not {listed(list(ours))}."
    for old, new in zip(ours.values(), theirs.values(), strict=True) if len(ours) == len(theirs) else ():
        shared = min(len(old), len(new))
        row = int(np.append(_hashes(old)[:shared] != _hashes(new)[:shared], True).argmax())
        if row < max(len(old), len(new)):
            yield (
                "Opened with the same options, the copy is read differently from {}:{} on, since what is "
                "guessed of a file depends on its rows. Name its header, delimiter, columns or tokenizer."
            ).format(*new.place(min(row, len(new) - 1)))


def _parses_alike(dataset: Dataset, spec: Spec, runner: Runner) -> bool:
    """Whether the copy is read in the same way, and then gives the reviewed rows. Nothing is tokenised."""
    if _reading(source_of(dataset).spec) != _reading(spec):
        return False
    for split, formats in spec.splits.items():
        corpora = [dataset.kept_rows(each) for each in (spec.split_names if spec.split_by else [split])]
        kept = _in_file_order([corpus.origin for corpus in corpora])
        dropped = sum(sum(corpus.ledger.dropped.values()) for corpus in corpora)
        tasks = ((form, chunk) for form in formats for chunk in form.chunks())
        parts = runner.map(
            _parse,
            tasks,
            "Reading the copy",
            total=sum(form.file.size for form in formats),
            weigh=lambda task: task[1].size,
        )
        hashes = np.concatenate([kept[:0], *parts])
        known = hashes[is_among(hashes, kept)]
        if not np.array_equal(known, kept) or len(hashes) - len(kept) > dropped:
            return False
    return True


def _in_file_order(origins: Sequence[Origin]) -> HashArray:
    """The hashes of the rows of splits that share their files."""
    hashes = np.concatenate([np.asarray(each.hashes) for each in origins])
    if len(origins) == 1:
        return hashes
    lines = np.concatenate([each.lines for each in origins])
    return hashes[np.lexsort((lines, np.concatenate([each.file_ids for each in origins])))]


def _reading(spec: Spec) -> object:
    """All that decides the examples, but for where the files lie."""
    plain = to_plain(spec)
    return {key: value for key, value in plain.items() if key not in ("ignored", "notes", "confirming")}


def _parse(task: tuple[Format, Any]) -> HashArray:
    rows = task[0].parse(task[1])
    return rows.hashes()[rows.alive | rows.broken]


def _hashes(corpus: Corpus) -> HashArray:
    """Of the source's rows and their tokens, but not of ids: a built vocabulary is built afresh."""
    assert corpus.origin.hashes is not None
    hashes = corpus.origin.hashes
    for name in spelled_fields(corpus):
        hashes = mix(hashes * np.uint64(3) + corpus.fields[name].hashes)
    if corpus.label is None or not corpus.classes:
        return corpus.with_label_hashes(hashes)
    # By name, since a class that has lost its last row is no class of the copy.
    names = np.append(hash_texts(pa.array(corpus.classes, TEXT)), np.uint64(0))
    return mix(hashes * np.uint64(3) + names[np.where(corpus.unlabelled, -1, corpus.label)])
