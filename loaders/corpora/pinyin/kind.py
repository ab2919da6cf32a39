"""The pinyin kind: its options, and finding its files."""

from __future__ import annotations

import re
from pathlib import Path

from loaders.corpora.kind import Kind, Layout
from loaders.corpora.pinyin.check import check
from loaders.corpora.pinyin.layout import open_pinyin
from loaders.corpora.pinyin.options import Keyboard, Options
from loaders.corpora.pinyin.read import read
from loaders.corpora.pinyin.transforms import transforms
from loaders.corpora.splits import group_splits
from loaders.io.access import Listing, folder_of, option_path, plain_name

_NOT_ROWS = re.compile(r".*\.(pkl|jsonl?|ndjson|parquet|tfrecords?|model|wav|flac|trans\.txt)", re.IGNORECASE)
#: In a folder with more files than this, the first must be pinyin for the others to be looked at.
_FEW_FILES = 24


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    # The original project keeps its corpus under data/ and its evaluation file under eval/.
    places = [path, *(path / name for name in ("data", "eval") if (path / name).is_dir())]
    candidates = [
        f for place in places for f in listing.files(place) if not _NOT_ROWS.fullmatch(plain_name(f))
    ]
    files = [file for file in candidates[:_FEW_FILES] if open_pinyin(file, options.encoding).confident]
    if files:
        files += [file for file in candidates[_FEW_FILES:] if open_pinyin(file, options.encoding).confident]
    elif named:
        files = candidates if path.is_dir() else [path]
    if not files:
        return None
    vocab = None if options.vocab is None else option_path(path, options.vocab, "vocabulary file")
    vocab = vocab or find_vocab(folder_of(path), options.keyboard)
    return Layout(group_splits(files, path), {} if vocab is None else {"vocab": vocab})


def find_vocab(folder: Path, keyboard: Keyboard) -> Path | None:
    """The keyboard's vocabulary file in `folder` or under `data/`."""
    folders = [folder, folder / "data", *([folder.parent / "data", folder.parent] * (folder.name == "eval"))]
    files = (place / f"vocab.{keyboard}.{suffix}" for place in folders for suffix in ("json", "pkl"))
    return next((file for file in files if file.is_file()), None)


KIND = Kind(
    name="pinyin",
    options=Options,
    locate=locate,
    open=lambda files, layout, options: (open_pinyin(file, options.encoding) for file in files),
    read=read,
    check=check,
    transforms=transforms,
    uncached_options=("clauses", "min_length", "max_length"),
    path_options=("vocab",),
)
