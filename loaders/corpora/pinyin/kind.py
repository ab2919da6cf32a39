"""The pinyin kind: its options, and finding its files."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from loaders.corpora.kind import Kind, Layout
from loaders.corpora.pinyin.check import check
from loaders.corpora.pinyin.layout import open_pinyin
from loaders.corpora.pinyin.options import Keyboard, Options
from loaders.corpora.pinyin.read import read
from loaders.corpora.pinyin.remedies import REMEDIES
from loaders.corpora.pinyin.transforms import transforms
from loaders.corpora.shards import those
from loaders.corpora.splits import group_splits
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing

_NOT_ROWS = re.compile(r".*\.(pkl|jsonl?|ndjson|parquet|tfrecords?|model|wav|flac|trans\.txt)", re.IGNORECASE)
#: The subfolders of the original project, of Baker and of AISHELL-3.
_FOLDERS = re.compile("data|eval|ProsodyLabeling|train|dev|test")
#: In a folder with more files than this, the first must be pinyin for the others to be looked at.
_FEW_FILES = 24


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    places = [None, *(folder for folder in listing.folders() if _FOLDERS.fullmatch(folder.name))]
    candidates = [
        f for place in places for f in listing.files(place) if not _NOT_ROWS.fullmatch(plain_name(f))
    ]
    is_pinyin = cache(lambda file: open_pinyin(file, options).confident)
    files = those(candidates, is_pinyin) if those(candidates[:_FEW_FILES], is_pinyin) else []
    files = files or ((candidates if listing.is_folder else [path]) if named else [])
    # AISHELL-3 has its pinyin again, with prosody marks, beside content.txt.
    files = [file for file in files if file.name == "content.txt"] or files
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
    open=lambda files, layout, options: (open_pinyin(file, options) for file in files),
    read=read,
    check=check,
    remedies=REMEDIES,
    transforms=transforms,
    uncached_options=("clauses", "min_length", "max_length"),
    path_options=("vocab",),
)
