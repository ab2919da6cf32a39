"""The speech kind: its options, and finding its files."""

from __future__ import annotations

import re
from pathlib import Path

from loaders.corpora.kind import Kind, Layout
from loaders.corpora.speech.check import check
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import read
from loaders.corpora.splits import grouped, named_split, plain_name, split_of
from loaders.io.access import data_files
from loaders.io.tfrecord import first_keys, is_tfrecord

_SUFFIX = re.compile(r"\.tfrec(ords?)?\b", re.IGNORECASE)


def locate(path: Path, options: Options, named: bool) -> Layout | None:
    files = [file for file in data_files(path, depth=1) if _is_records(file) or (named and file == path)]
    if not files or (not named and {"inputs", "targets"} <= first_keys(files[0])):
        return None
    return Layout(grouped((_split(file, path), file) for file in files))


def _is_records(file: Path) -> bool:
    """A file that is named so counts even if its first bytes are damaged, so that the damage is reported."""
    name = plain_name(file)
    return bool(_SUFFIX.search(name)) or (
        not re.search(r"\.(txt|flac|wav|[ct]sv)$", name) and is_tfrecord(file)
    )


def _split(file: Path, opened: Path) -> str:
    """A folder names its split, since the recipe's files in train-clean-100 are called train_7."""
    folder, own = named_split(file.parent.name), named_split(plain_name(file))
    if file.parent != opened and file != opened:
        return file.parent.name if folder is None or not file.parent.name.isalpha() else folder
    if folder is not None and "-" in folder and own in (None, folder.split("-")[0]):
        return folder
    if file == opened:
        return split_of(file, opened)
    if own is None and file.parent.name.lower() in ("train", "dev", "val", "valid", "test"):
        return folder or file.parent.name
    return own or re.sub(r"[-_.]?[0-9]+$", "", split_of(file, opened)) or file.parent.name


KIND = Kind(
    name="speech",
    options=Options,
    locate=locate,
    read=read,
    check=check,
    uncached_options=("stride",),
    labelled=("feats", "labels"),
)
