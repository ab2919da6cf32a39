"""Which of the translation formats a path holds, and its vocabularies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError
from loaders.core.spelling import listed
from loaders.corpora.grouping import choose_files
from loaders.corpora.kind import Layout
from loaders.corpora.shards import those
from loaders.corpora.splits import group_splits
from loaders.corpora.translation.columns import SIDES, columns_layout, open_pairs
from loaders.corpora.translation.options import Options
from loaders.corpora.translation.sides import parallel_layout
from loaders.formats.markup import Segments, has_segments
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format, Selected
from loaders.formats.tfrecord import Records, first_keys, is_tfrecord
from loaders.io.access import folder_of, option_path, plain_name
from loaders.io.listing import Listing

_SHARD = re.compile(r"(.+)-(?:train|dev|test)-[0-9]+-of[-_](?:([0-9]+)|(?:un)?shuffle)")
_NOT_PAIRS = re.compile(r"(vocab|dict|token2\w+|freq|kb|kb_entity_dict)\b.*|.*\.(pkl|vocab|subwords)")
_TABLES = re.compile(r".*\.(jsonl?|ndjson|parquet|arrow)")


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, files = listing.path, listing.files()
    if listing.is_folder or not named:
        files = [f for f in files if not _NOT_PAIRS.fullmatch(plain_name(f))]
        # Other tables are the table kind's, unless the sides are named.
        files = files if options.column_names else [f for f in files if not _TABLES.fullmatch(plain_name(f))]
    shards = [] if options.column_names else _one_problem(listing, files)
    layout = _records(path, shards or files) if not options.column_names else None
    # A name that fits both a file and a column means the file.
    if options.column_names and not all(map(str.isdecimal, options.column_names)):
        with suppress(ValueError):
            layout = parallel_layout(listing, options, named)
    layout = layout or columns_layout(listing, shards or files, shards, options, named)
    if layout is None or not layout.confident:
        layout = parallel_layout(listing, options, named) or layout
    if layout is None:
        if named and len(files) > 1:
            names = [file.name for file in files]
            cause = "No file here shows by its name which side it is. Name them with source and target."
            choices = {"source": names, "target": names[::-1]}
            raise DataError(cause, str(path), code="choose-files", choices=choices)
        return None
    extras = {side: vocab for side in SIDES if (vocab := _vocab(listing, side, options, layout.files[0]))}
    vocabs = set(extras.values())
    splits = {split: tuple(f for f in group if f not in vocabs) for split, group in layout.splits.items()}
    return replace(layout, splits={split: group for split, group in splits.items() if group}, extras=extras)


def open_files(files: Sequence[Path], layout: Layout, options: Options) -> Iterable[Format]:
    if layout.form == "parallel":
        pairs, encoding = zip(files[::2], files[1::2], strict=True), options.encoding
        return (
            (Segments if has_segments(a, encoding) else Parallel)(a, encoding, target=b) for a, b in pairs
        )
    if layout.form == "records":
        select = {"source": Selected("inputs", "ids"), "target": Selected("targets", "ids")}
        return [Records(file, select=select) for file in files]
    return open_pairs(files, layout.files[0], options)


def _one_problem(listing: Listing, files: Sequence[Path]) -> list[Path]:
    """The shards among the files. Those of two problems have different vocabularies, and must not mix."""
    shards = {file: match[1] for file in files if (match := _SHARD.fullmatch(plain_name(file)))}
    if len(problems := sorted(set(shards.values()))) > 1:
        cause = f"This folder holds the shards of {listed(problems)}."
        raise choose_files(cause, listing.path, [f"{problem}-[tde]*-of*" for problem in problems])
    return list(shards)


def _records(path: Path, files: Sequence[Path]) -> Layout | None:
    records = those(files, is_tfrecord)
    if not records or not {"inputs", "targets"} <= first_keys(records[0]):
        return None
    # A shard whose first bytes are damaged is still a shard.
    sound = set(records)
    shards = [f for f in files if f in sound or _SHARD.fullmatch(plain_name(f)) or ".tfrecord" in f.name]
    splits = group_splits(shards, path)
    notes = [
        f"{len(group):,} of the {int(match[2]):,} shards of {split} are here."
        for split, group in splits.items()
        if (match := _SHARD.fullmatch(plain_name(group[0]))) and match[2] and int(match[2]) != len(group)
    ]
    return Layout(splits, form="records", notes=("These are tensor2tensor TFRecord shards.", *notes))


def _vocab(listing: Listing, side: str, options: Options, first: Path) -> Path | None:
    path, option = listing.path, f"{side}_vocab"
    if (given := getattr(options, option)) is not None:
        return option_path(path, given, "vocabulary file")
    beside = [
        file for file in listing.everything(folder_of(path)) if re.fullmatch(r"vocab\..*[^~]", file.name)
    ]
    found = [file for file in beside if re.fullmatch(rf"vocab\.{side}(\.[0-9]+)?(\.txt)?", plain_name(file))]
    if not found and (shard := _SHARD.fullmatch(plain_name(first))):
        shared = [file for file in beside if re.match(r"vocab\.(?!.*(source|target))", file.name)]
        found = [file for file in shared if file.name.startswith(f"vocab.{shard[1]}.")] or shared
    if len(found) > 1:
        names = [file.name for file in found]
        cause = f"The {side} vocabulary could be {' or '.join(names)}. Choose one with {option}."
        raise DataError(cause, str(path), code="choose-files", choices={option: names})
    return found[0] if found else None
