"""A text or a row of JSON on each line of one file, and its label or tags on the same line of others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core.languages import words_of
from loaders.detect.cells import column_shape
from loaders.detect.classes import is_one_value
from loaders.detect.containers import is_plain_text, open_table
from loaders.detect.file_questions import files_question, listed_with_sizes, patterns_of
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
from loaders.io.shards import path_families

LABEL_FILES = "label files"
#: The column of a file that has a tag for each word.
TAGS = "tags"

_LABEL_WORDS = {"label", "labels", "expected"}
_TEXT_WORDS = {"text", "texts", "txt", "sentences", "sents", "data", "input", "inputs", "seq", "in"}
_TEXT_WORDS |= {"words", "tokens", "title", "titles", "sentence", "tweets", "reviews", "docs", "content"}
_TAG_WORDS = {"tag", "tags", "slots", "ner", "pos", "bio"}
#: These name any output, so the lines must look like tags too.
_OUTPUT_WORDS = {"out", "output"}
_MAPPING_WORDS = {"mapping", "map", "label", "labels", "class", "classes", "names", "id2label", "txt", "tsv"}
_FORMATS = {"lst", "jsonl"}


def locate_label_files(listing: Listing, options: ColumnOptions) -> Layout | None:
    """As in train_text.txt with train_labels.txt. `extras` has those, by column and text."""
    if not listing.is_folder:
        return None
    if layout := _paired(listing.files(), listing, options):
        return layout
    return _paired(
        [file for file in listing.files(depth=1) if named_split(file.parent.name)], listing, options
    )


def _paired(files: Sequence[Path], listing: Listing, options: ColumnOptions) -> Layout | None:
    sides = [file for file in files if _words(file) & (_LABEL_WORDS | _TAG_WORDS | _OUTPUT_WORDS)]
    by_key: dict[tuple[Path, str], list[Path]] = {}
    if sides:
        for file in sorted(set(files) - set(sides)):
            by_key.setdefault(_key(file), []).append(file)
    pairs: dict[tuple[str, Path], Path] = {}
    for side in sides:
        if len(texts := by_key.get(_key(side), [])) != 1:
            continue
        if _words(side) & _LABEL_WORDS and _holds_labels(side, texts[0], options):
            pairs.setdefault(("label", texts[0]), side)
        elif _holds_tags(side, texts[0], options):
            pairs.setdefault((TAGS, texts[0]), side)
    if not pairs:
        return None
    # A test split may have no labels.
    patterns = {without_split(text.name) for _, text in pairs}
    texts = [file for file in files if without_split(file.name) in patterns]
    extras = {f"{column}:{text}": side for (column, text), side in pairs.items()}
    layout = Layout(group_splits(texts, listing.path), extras, LABEL_FILES, grouped=True)
    return layout if listing.patterns else _ask_about_variants(layout, pairs, listing)


def _ask_about_variants(layout: Layout, pairs: Mapping[tuple[str, Path], Path], listing: Listing) -> Layout:
    """As train_small and train_large are. Each is offered with the files that go with it."""
    variants = next((files for files in layout.splits.values() if len(path_families(files)) > 1), ())
    if not variants:
        return layout

    def choice(chosen: Sequence[Path]) -> str:
        texts = [file for file in layout.data_files if file in chosen or file not in variants]
        sides = [side for (_, text), side in pairs.items() if text in texts]
        return ",".join(patterns_of(map(listing.name, [*texts, *sides])))

    alone = [choice([file]) for file in sorted(variants, key=lambda file: -file.stat().st_size)]
    shown = listed_with_sizes(list(map(listing.name, variants)), listing)
    question = files_question(f"{shown} could be one split, or variants of it.", [choice(variants), *alone])
    first, *others = question.answers
    return replace(layout, questions=(replace(question, readings=[*others, first]),))


def open_label_files(files: Sequence[Path], layout: Layout, options: ColumnOptions) -> Iterator[Table]:
    """With the columns `tags` and `label`, and `text` or the keys of JSON Lines."""
    for file in files:
        main: Table = (JsonLines if is_json_lines(file) else Lines)(sampled(file), options.encoding)
        sides: list[Join] = []
        for column in (TAGS, "label"):
            if side := layout.extras.get(f"{column}:{file}"):
                sides.append(Join(Lines(sampled(side), options.encoding), {column: "text"}, needed=True))
        yield Joined(main.file, main=main, sides=tuple(sides))


def stated_classes(
    layout: Layout, listing: Listing, encoding: str | None
) -> tuple[Path, tuple[str, ...]] | None:
    """A file such as mapping.txt and its names, if it numbers just the classes that the labels have."""
    files = [file for file in listing.files() if _words(file) <= _MAPPING_WORDS and file not in layout.files]
    if len(files) != 1:
        return None
    lines = filter(None, map(str.strip, first_lines(files[0], encoding)))
    rows = [re.split("[ \t]+", line, maxsplit=1) for line in lines]
    numbers, names = [row[0] for row in rows], tuple(row[1] for row in rows if len(row) == 2)
    if len(set(names)) < max(2, len(rows)) or numbers != list(map(str, range(len(rows)))):
        return None
    sides = (side for role, side in layout.extras.items() if role.startswith("label:"))
    labels = {line.strip() for side in sides for line in first_lines(side, encoding)} - {""}
    are_names = not any("\t" in name or name.isdigit() for name in names)
    return (files[0], names) if are_names and labels == set(numbers) else None


def is_json_lines(file: Path) -> bool:
    return plain_name(file).endswith(".jsonl")


def _words(file: Path) -> set[str]:
    return set(words_of(plain_name(file).lower()))


def _key(file: Path) -> tuple[Path, str]:
    """What the names of a text and its sides share."""
    own = _LABEL_WORDS | _TAG_WORDS | _OUTPUT_WORDS | _TEXT_WORDS | _FORMATS
    return file.parent, ".".join(word for word in words_of(plain_name(file).lower()) if word not in own)


def _holds_tags(tags: Path, texts: Path, options: ColumnOptions) -> bool:
    """Whether nearly each line has a tag for each word of the text's line."""
    if not all(is_plain_text(file, options.encoding) for file in (tags, texts)):
        return False
    lines, sentences = (first_lines(file, options.encoding)[:SAMPLE_ROWS] for file in (tags, texts))
    counts = [(len(a.split()), len(b.split())) for a, b in zip(lines, sentences, strict=False) if b.strip()]
    if 10 * sum(a == b for a, b in counts) < 9 * len(counts) or all(b == 1 for _, b in counts):
        return False
    return not _words(tags) & _OUTPUT_WORDS or column_shape([line.strip() for line in lines]) == "tag"


def _is_of_gonito(file: Path, options: ColumnOptions) -> bool:
    """Its in.tsv and expected.tsv have no header, so without TABs they are plain lines."""
    is_named = plain_name(file) in ("in.tsv", "expected.tsv")
    return is_named and not any("\t" in line for line in first_lines(file, options.encoding))


def _are_classes_or_scores(lines: Sequence[str]) -> bool:
    return 4 * len(set(lines)) < len(lines) or column_shape([line.strip() for line in lines]) == "number"


def _holds_labels(labels: Path, texts: Path, options: ColumnOptions) -> bool:
    table = None if _is_of_gonito(texts, options) else open_table(texts, options)
    if table and is_json_lines(texts) and type(table) is JsonLines and table.lists is None:
        if {"label", "labels"} & set(table.sample()):
            return False
    elif table:
        return False
    if not _is_of_gonito(labels, options) and open_table(labels, options):
        return False
    sample = {file.name: first_lines(file, options.encoding)[:SAMPLE_ROWS] for file in (labels, texts)}
    # What is expected may as well be a short answer.
    if "expected" in _words(labels) and not _are_classes_or_scores(sample[labels.name]):
        return False
    return any(map(str.strip, sample[labels.name])) and is_one_value(labels.name, sample)
