"""A text or a row of JSON on each line of one file, and its label on the same line of another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from loaders.core.languages import words_of
from loaders.detect.containers import open_table
from loaders.detect.labels import is_one_value
from loaders.detect.layout import Layout
from loaders.detect.samples import first_lines, sampled
from loaders.detect.splits import group_splits, named_split, without_split
from loaders.formats.joined import Join, Joined
from loaders.formats.json_lines import JsonLines
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import SAMPLE_ROWS, Table
from loaders.io.access import plain_name
from loaders.io.listing import Listing

LABEL_FILES = "label files"

_LABEL_WORDS = {"label", "labels"}
_TEXT_WORDS = {"text", "texts", "txt", "sentences", "sents", "data", "input", "inputs", "seq", "in"}
_FORMATS = {"lst", "jsonl"}


def locate_label_files(listing: Listing, options: ColumnOptions) -> Layout | None:
    """As in train_text.txt with train_labels.txt. `extras` has the labels, by the path of their texts."""
    if not listing.is_folder:
        return None
    if layout := _paired(listing.files(), listing, options):
        return layout
    return _paired(
        [file for file in listing.files(depth=1) if named_split(file.parent.name)], listing, options
    )


def _paired(files: Sequence[Path], listing: Listing, options: ColumnOptions) -> Layout | None:
    pairs = {}
    for labels in filter(_names_labels, files):
        texts = [file for file in files if not _names_labels(file) and _key(file) == _key(labels)]
        if len(texts) == 1 and _holds_labels(labels, texts[0], options):
            pairs[texts[0]] = labels
    if not pairs:
        return None
    # A test split may have no labels.
    patterns = {without_split(file.name) for file in pairs}
    texts = [file for file in files if without_split(file.name) in patterns]
    extras = {str(text): labels for text, labels in pairs.items()}
    return Layout(group_splits(texts, listing.path), extras, LABEL_FILES, grouped=True)


def open_label_files(files: Sequence[Path], layout: Layout, options: ColumnOptions) -> Iterator[Table]:
    """With the column `label`, and `text` or the keys of JSON Lines."""
    for file in files:
        main: Table = (JsonLines if is_json_lines(file) else Lines)(sampled(file), options.encoding)
        sides: list[Join] = []
        if labels := layout.extras.get(str(file)):
            sides.append(Join(Lines(sampled(labels), options.encoding), {"label": "text"}, needed=True))
        yield Joined(main.file, main=main, sides=tuple(sides))


def is_json_lines(file: Path) -> bool:
    return plain_name(file).endswith(".jsonl")


def _names_labels(file: Path) -> bool:
    return "label" in file.name.lower() and not _LABEL_WORDS.isdisjoint(words_of(plain_name(file).lower()))


def _key(file: Path) -> tuple[Path, list[str]]:
    """What the names of a pair share."""
    words = words_of(plain_name(file).lower())
    return file.parent, [word for word in words if word not in _LABEL_WORDS | _TEXT_WORDS | _FORMATS]


def _holds_labels(labels: Path, texts: Path, options: ColumnOptions) -> bool:
    table = open_table(texts, options)
    if table and is_json_lines(texts) and type(table) is JsonLines and table.lists is None:
        if {"label", "labels"} & set(table.sample()):
            return False
    elif table:
        return False
    if open_table(labels, options):
        return False
    sample = {file.name: first_lines(file, options.encoding)[:SAMPLE_ROWS] for file in (labels, texts)}
    return any(map(str.strip, sample[labels.name])) and is_one_value(labels.name, sample)
