"""The speech kind: its options, and finding its files."""

from __future__ import annotations

import re
from pathlib import Path

from loaders.corpora.kind import Kind, Layout
from loaders.corpora.shards import those
from loaders.corpora.speech.check import check
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import read
from loaders.corpora.speech.records import Utterances, attach
from loaders.corpora.splits import folder_split, grouped, split_of, stem_of
from loaders.formats.tfrecord import first_keys, is_tfrecord
from loaders.io.access import plain_name
from loaders.io.listing import Listing

_SUFFIX = re.compile(r"\.tfrec(ords?)?\b", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    files = those(listing.files(depth=1), lambda file: _is_records(file) or (named and file == path))
    if not files or (not named and {"inputs", "targets"} <= first_keys(files[0])):
        return None
    return Layout(grouped((_split(file, path), file) for file in files), grouped=True)


def _is_records(file: Path) -> bool:
    """A file that is named so counts even if its first bytes are damaged, so that the damage is reported."""
    name = plain_name(file)
    return bool(_SUFFIX.search(name)) or (
        not re.search(r"\.(txt|flac|wav|[ct]sv)$", name) and is_tfrecord(file)
    )


def _split(file: Path, opened: Path) -> str:
    """The numbered files of a folder are one split."""
    if file == opened:
        return folder_split(file, opened) or split_of(file)
    folders = [name for name in [opened.name] if name.lower() in ("train", "dev", "val", "valid", "test")]
    stem = re.sub(r"[-_.]?[0-9]+$", "", stem_of(file)) or opened.name
    return folder_split(file, opened) or split_of(file, folders, stem)


KIND = Kind(
    name="speech",
    options=Options,
    locate=locate,
    open=lambda files, layout, options: map(Utterances, files),
    read=read,
    attach=attach,
    check=check,
    uncached_options=("stride", "subsampling"),
    labelled=("feats", "labels"),
)
