"""The language-modelling kind: its options, and finding its files."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from loaders.corpora.kind import Kind, Layout
from loaders.corpora.lm.options import Options
from loaders.corpora.lm.read import join_lines, read
from loaders.corpora.splits import group_splits, named_split
from loaders.formats.dialect import sniff
from loaders.formats.headers import Schema
from loaders.formats.lines import Lines
from loaders.io.access import Listing, folder_of, option_path, plain_name
from loaders.io.text import head

_BESIDE = re.compile(r"(token2id|token2freq|freq|vocab)(\..*)?", re.IGNORECASE)
_NOT_PROSE = re.compile(r".*\.(csv|tsv|jsonl?|ndjson|parquet|pkl|tfrecords?|model|trans\.txt)", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, folder = listing.path, folder_of(listing.path)
    beside = (folder / name for name in ("token2id.txt", "token2id.txt.gz"))
    vocab = next((file for file in beside if file.is_file()), None)
    marked = vocab is not None
    if options.vocab is not None:
        vocab = option_path(path, options.vocab, "vocabulary file")
    files = listing.files()
    if path.is_dir():
        files = [f for f in files if f != vocab and not _BESIDE.fullmatch(f.name)]
    if path.is_dir() or not named:
        files = [f for f in files if not _NOT_PROSE.fullmatch(plain_name(f)) and _is_prose(f, options, named)]
    files = [file for file in files if named_split(file.name)] or files
    # train.article beside train.title are two sides of something, not one text.
    stems = [name.stem for name in (Path(plain_name(file)) for file in files) if _is_tag(name.suffix[1:])]
    paired = len(set(stems)) < len(stems)
    if not files or (paired and not named):
        return None
    extras = {} if vocab is None else {"vocab": vocab}
    return Layout(group_splits(files, path), extras, confident=marked)


def _is_tag(suffix: str) -> bool:
    return suffix.isalpha() and named_split(suffix) is None


def _is_prose(file: Path, options: Options, named: bool) -> bool:
    lines = head(file, options.encoding)
    return named or (
        bool(lines) and sniff([line.strip() for line in lines], Schema("\t", header=False)).fit < 0.5
    )


KIND = Kind(
    name="lm",
    options=Options,
    locate=locate,
    open=lambda files, layout, options: (Lines(file, options.encoding) for file in files),
    read=read,
    transforms=lambda options: [partial(join_lines, min_length=options.min_length)],
    uncached_options=("min_length",),
    path_options=("vocab",),
)
