"""The language-modelling kind: its options, and finding its files."""

from __future__ import annotations

import re
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

from loaders.core.finding import assumed
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.lm.options import Options
from loaders.corpora.lm.prose import unlike_prose
from loaders.corpora.lm.read import join_lines, read
from loaders.corpora.shards import judged, those
from loaders.corpora.splits import group_splits, named_split, split_files, without_split
from loaders.formats import open_table
from loaders.formats.foreign import foreign_text
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing
from loaders.io.text import head

_BESIDE = re.compile(r"(token2id|token2freq|freq|vocab|dict)(\..*)?", re.IGNORECASE)
_NOT_PROSE = re.compile(r".*\.(csv|tsv|jsonl?|ndjson|parquet|pkl|tfrecords?|model|trans\.txt)", re.IGNORECASE)
_ANSWERS = ({"kind": "lm"}, {"kind": "table"})


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, folder = listing.path, folder_of(listing.path)
    beside = (folder / name for name in ("token2id.txt", "token2id.txt.gz"))
    vocab = next((file for file in beside if file.is_file()), None)
    marked = vocab is not None
    if options.vocab is not None:
        vocab = option_path(path, options.vocab, "vocabulary file")
    files = listing.files()
    if listing.is_folder:
        files = [f for f in files if f != vocab and not _BESIDE.fullmatch(f.name)]
    if listing.is_folder or not named:
        files = [file for file in files if not _NOT_PROSE.fullmatch(plain_name(file))]
        files = files if named else those(files, lambda file: _is_text(file, options.encoding))
    files = split_files(files, listing)
    # train.article beside train.title are two sides of something, not one text.
    stems = [name.stem for name in (Path(plain_name(file)) for file in files) if _is_tag(name.suffix[1:])]
    paired = len(set(stems)) < len(stems)
    if not files or (paired and not named):
        return None
    extras = {} if vocab is None else {"vocab": vocab}
    # A split's sibling is read with it, whatever it holds.
    patterns = {without_split(file.name) for file in files if named_split(file.name)}
    siblings = [file for file in listing.files() if patterns and without_split(file.name) in patterns]
    unsure = [] if named or marked else [*files, *siblings]
    odd = judged(unsure, lambda file: unlike_prose(file, head(file, options.encoding), not options.tokenizer))
    doubts = [
        assumed(f"This was read as running text, but {why}.", listing.name(file), 1, *_ANSWERS)
        for file, why in islice(filter(itemgetter(1), odd.items()), 1)
    ]
    return Layout(group_splits(files, path), extras, confident=marked, doubts=tuple(doubts))


def _is_tag(suffix: str) -> bool:
    return suffix.isalpha() and named_split(suffix) is None


def _is_text(file: Path, encoding: str | None) -> bool:
    """Whether the file is lines of text, and no other format."""
    lines = head(file, encoding)
    return (
        bool(lines)
        and not foreign_text(file, encoding)
        and not open_table(file, ColumnOptions(encoding=encoding))
    )


KIND = Kind(
    name="lm",
    options=Options,
    locate=locate,
    open=lambda files, layout, options: (Lines(file, options.encoding) for file in files),
    read=read,
    transforms=lambda options: [partial(join_lines, min_length=options.min_length)],
    uncached_options=("min_length",),
    path_options=("vocab", "tokenizer"),
)
