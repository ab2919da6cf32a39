"""The speech kind: its options, and finding its files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import Dataset
from loaders.corpora.context import ReadContext, Sources
from loaders.corpora.kind import Kind, Layout, Reopening, as_opened
from loaders.corpora.shards import those
from loaders.corpora.speech import clips, manifest
from loaders.corpora.speech.check import check
from loaders.corpora.speech.description import descriptions_beside
from loaders.corpora.speech.layout import locate_transcripts
from loaders.corpora.speech.options import OF_RECORDS, Options
from loaders.corpora.speech.read import read
from loaders.corpora.speech.records import Utterances, attach
from loaders.corpora.splits import folder_split, grouped, split_of, stem_of
from loaders.corpora.transcripts import open_files, side_files
from loaders.formats.rows import Format
from loaders.formats.tfrecord import first_keys, is_tfrecord
from loaders.io.access import plain_name
from loaders.io.listing import Listing

_SUFFIX = re.compile(r"\.tfrec(ords?)?\b", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    """The form of records is "". Transcripts are taken only when asked for, since they are tables too."""
    files = those(listing.files(depth=1), _is_records) if not named or options.features is None else []
    if named and not files:
        if (layout := locate_transcripts(listing, options)) and not _is_records(layout.files[0]):
            return layout
        files = those(listing.files(depth=1), lambda file: file == listing.path or _is_records(file))
    if not files or (not named and {"inputs", "targets"} <= first_keys(files[0])):
        return None
    extras = {listing.name(path): path for path in descriptions_beside(files)}
    return Layout(grouped((_split(file, listing.path), file) for file in files), extras, grouped=True)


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


def _open(files: Sequence[Path], layout: Layout, options: Options) -> Iterable[Format]:
    return open_files(files, layout, options, audio=True) if layout.form else map(Utterances, files)


def _read(sources: Sources, layout: Layout, options: Options, context: ReadContext) -> Dataset:
    return (manifest.read if layout.form else read)(sources, layout, options, context)


def _formats(sources: Sources, layout: Layout, options: Options, root: Path) -> Iterable[Format]:
    return (manifest.formats if layout.form else as_opened)(sources, layout, options, root)


def _attach(dataset: Dataset, options: Options, layout: Layout, reopening: Reopening) -> Dataset:
    if layout.form:
        return clips.attach(dataset, options, layout, reopening)
    usual = vars(Options())
    if given := [
        name for name, value in vars(options).items() if value != usual[name] and name not in OF_RECORDS
    ]:
        raise ValueError(
            f"{given[0]} does not apply: these TFRecords hold their features and labels already."
        )
    return replace(dataset, splits=attach(dataset, options, layout, reopening.within))


KIND = Kind(
    name="speech",
    options=Options,
    locate=locate,
    open=_open,
    read=_read,
    formats=_formats,
    side_files=side_files,
    attach=_attach,
    check=check,
    uncached_options=(
        "stride",
        "subsampling",
        "features",
        "num_mels",
        "sample_rate",
        "audio_root",
        "decode_hours",
    ),
    path_options=("tokenizer", "vocab", "audio_root"),
    labelled=("feats", "labels"),
)
