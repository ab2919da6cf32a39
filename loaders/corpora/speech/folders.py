"""Where the paths of a manifest start from."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Dataset
from loaders.core.arrays import TEXT, BoolArray, matches
from loaders.corpora.kind import Layout
from loaders.corpora.speech.layout import LIBRISPEECH
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.stretches import joined
from loaders.io.access import allowed, file_in, option_place
from loaders.io.text import head

#: Absolute paths, addresses and commands.
_NOT_RELATIVE = r"^([A-Za-z]:)?[/\\]|://|\|\s*$"
_USUAL = {"Common Voice": "clips"}
_ABOVE = 2  # A recipe runs in its own folder, and keeps manifests in data/train or data/manifests.


def audio_paths(dataset: Dataset, options: Options, layout: Layout) -> tuple[Path, dict[str, pa.Array]]:
    """One folder, and each split's paths from there. Only folders are looked at, and no file.

    Paths start beside their manifest, or else in the opened folder, or else a little above it. The first of
    these that holds the folders which they name is taken.
    """
    folders = {file: _folder(dataset.root, file, options, layout) for file in _files(dataset)}
    common = _common(list(folders.values()))
    own = {
        file: folder.removeprefix(common).lstrip("/") if common else folder
        for file, folder in folders.items()
    }
    base = _audio_root(dataset.path, options.audio_root) if options.audio_root else dataset.root
    ways = [(file_in(base, common), own), (base, own), (base, {})]
    if options.audio_root:
        ways = ways[posixpath.isabs(common) :]
    elif layout.form != LIBRISPEECH:
        ways += [(above, {}) for above in base.parents[:_ABOVE]]
    firsts = [c.take(np.flatnonzero(_is_relative(c))[:1]) for c in dataset.values() if len(c)]

    def fit(way: tuple[Path, Mapping[str, str]]) -> int:
        return sum(
            _is_folder(file_in(way[0], p).parent) for c in firsts for p in _paths(c, way[1]).to_pylist()
        )

    root, starts = max(ways, key=fit)
    return root, {split: _paths(corpus, starts) for split, corpus in dataset.items() if len(corpus)}


def _files(dataset: Dataset) -> set[str]:
    return {file for corpus in dataset.values() for file in corpus.origin.files}


def _folder(root: Path, file: str, options: Options, layout: Layout) -> str:
    """Where the layout keeps the audio of one file of transcripts."""
    inside = _USUAL.get(layout.form, "")
    if layout.form == "fairseq":
        inside = next(filter(None, map(str.strip, head(file_in(root, file), options.encoding, 4096))))
    elif posixpath.basename(file) == "metadata.csv" and file_in(root, file).with_name("wavs").is_dir():
        inside = "wavs"
    folder = posixpath.normpath(posixpath.join(posixpath.dirname(file), inside))
    return "" if folder == "." else folder


def _common(folders: list[str]) -> str:
    try:
        return posixpath.commonpath(folders)
    except ValueError:  # There are none, or only some are absolute.
        return ""


def _audio_root(corpus: Path, given: str) -> Path:
    if not allowed(place := option_place(corpus, given)).is_dir():
        raise DataError(
            "There is no such folder. Correct the option audio_root.", str(place), code="not-found"
        )
    return place


def _is_folder(path: Path) -> bool:
    try:
        return os.path.isdir(allowed(path))  # noqa: PTH112 - Path.is_dir raises for a name that is too long.
    except (DataError, ValueError):
        return False


def _is_relative(corpus: Corpus) -> BoolArray:
    return ~matches(corpus.meta["audio"], _NOT_RELATIVE)


def _paths(corpus: Corpus, starts: Mapping[str, str]) -> pa.Array:
    if not any(starts.values()):
        return corpus.meta["audio"]
    before = pa.array([starts[file] and f"{starts[file]}/" for file in corpus.origin.files], TEXT)
    paths = joined(before.take(corpus.origin.file_ids), corpus.meta["audio"])
    return pc.if_else(_is_relative(corpus), paths, corpus.meta["audio"])
