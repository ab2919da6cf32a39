"""`prepare speech`: features that are computed once, and stored as TFRecords."""

from __future__ import annotations

import os
from typing import Any

from loaders.io.access import confine, restrict_to
from loaders.io.addresses import as_path
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Progress, Runner
from loaders.prepare import speech_original
from loaders.prepare.account import Account
from loaders.prepare.reviewed import Review
from loaders.prepare.speech_loaded import as_loaded, left_out, open_speech, store


@store_faults_as_errors()
def prepare(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    review: Review = True,
    within: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Account:
    """Write TFRecords of features and labels for a speech corpus, each split in a folder of its name.

    `source` and `options` are those of `load(source, "speech", **options)`, whose corpus the output equals.
    But a LibriSpeech folder with no option other than `encoding` gives the original recipe's records:
    13 MFCCs, and the letters A to Z.

    Preparing one split leaves the others in `out` as they are. With `within`, every file must really lie in
    that folder. `review` is as for `load`.
    """
    runner = Runner(workers, scheduler, progress)
    within_folder = None if within is None else as_path(within).resolve()
    root = confine(as_path(source).expanduser(), within_folder).resolve()
    given = {name: value for name, value in options.items() if value is not None}
    with restrict_to(within_folder):
        is_original = not given and root.is_dir() and speech_original.has_chapters(root)
    options = {**(speech_original.OPTIONS if is_original else given), "encoding": encoding}
    dataset = open_speech(source, options, review, within_folder, runner)
    tallies = {split: left_out(dataset, split) for split in dataset}
    if is_original:
        contents = speech_original.as_the_original(dataset, tallies, runner)
    else:
        contents = as_loaded(dataset, tallies)
    return store(dataset, contents, out, within_folder, runner)
