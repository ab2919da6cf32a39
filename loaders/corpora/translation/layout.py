"""Which of the translation formats a path holds, and its vocabularies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError
from loaders.corpora.kind import Layout
from loaders.corpora.splits import group_splits, named_split
from loaders.corpora.translation.options import Options
from loaders.corpora.translation.sides import parallel_layout
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import sniff
from loaders.formats.headers import Schema, side_columns
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format, Selected
from loaders.formats.tfrecord import Records, first_keys, is_tfrecord
from loaders.io.access import Listing, folder_of, option_path, plain_name
from loaders.io.text import head

SIDES = ("source", "target")

_IDS = re.compile(r"[0-9]+( +[0-9]+)*")
_SHARD = re.compile(r"(.+)-(?:train|dev|test)-[0-9]+-of[-_](?:([0-9]+)|(?:un)?shuffle)")
_NOT_PAIRS = re.compile(
    r"(vocab|token2\w+|freq|kb|kb_entity_dict)\b.*|.*\.(jsonl?|ndjson|parquet|pkl|vocab|subwords)"
)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, files = listing.path, listing.files()
    if path.is_dir() or not named:
        files = [file for file in files if not _NOT_PAIRS.fullmatch(plain_name(file))]
    layout = None
    if not (options.source or options.target):
        shards = [file for file in files if _SHARD.fullmatch(plain_name(file))]
        layout = _records(path, shards or files) or _columns(path, shards or files, options, named)
    if layout is None or not layout.confident:
        layout = parallel_layout(listing, options, named) or layout
    if layout is None:
        if named and len(files) > 1:
            names = [file.name for file in files]
            cause = "No file here shows by its name which side it is. Name them with source and target."
            raise DataError(
                cause, str(path), code="choose-files", choices={"source": names, "target": names[::-1]}
            )
        return None
    extras = {side: vocab for side in SIDES if (vocab := _vocab(listing, side, options, layout.files[0]))}
    splits = {s: tuple(f for f in group if f not in extras.values()) for s, group in layout.splits.items()}
    splits = {split: group for split, group in splits.items() if group}
    return replace(layout, splits=splits, extras=extras)


def open_files(files: Sequence[Path], layout: Layout, options: Options) -> list[Format]:
    if layout.form == "parallel":
        return [Parallel(a, options.encoding, target=b) for a, b in zip(files[::2], files[1::2], strict=True)]
    if layout.form == "records":
        select = {"source": Selected("inputs", "ids"), "target": Selected("targets", "ids")}
        return [Records(file, select=select) for file in files]
    return [_open_pairs(file, options.encoding)[0] for file in files]


def _open_pairs(file: Path, encoding: str | None) -> tuple[Delimited, list[list[str]]]:
    """How a file of pairs is written, and its first rows."""
    sample = head(file, encoding)
    # Commas are no sign of columns in a file of prose.
    delimiters = "\t;," if re.search(r"\.[ct]sv$", plain_name(file), re.IGNORECASE) else "\t;"
    dialect = sniff(sample, Schema(delimiters))
    rows = dialect.rows(sample)
    # Without a header, the sides are the first two columns that are not row numbers.
    cells = ([row[at] for row in rows if at < len(row)] for at in range(min(dialect.columns, 8)))
    texts = [at for at, column in enumerate(cells) if 10 * sum(map(str.isdigit, column)) < 9 * len(column)]
    places = side_columns(dialect.header or ()) or (texts[:2] if len(texts) > 1 else (0, 1))
    select, least = dict(zip(SIDES, map(Selected, places), strict=True)), max(places) + 1
    return Delimited(
        file, encoding, select, dialect=dialect, expected="a source and a target", least=least
    ), rows


def _records(path: Path, files: Sequence[Path]) -> Layout | None:
    records = [file for file in files if is_tfrecord(file)]
    if not records or not {"inputs", "targets"} <= first_keys(records[0]):
        return None
    # A shard whose first bytes are damaged is still a shard.
    shards = [f for f in files if f in records or _SHARD.fullmatch(plain_name(f)) or ".tfrecord" in f.name]
    splits = group_splits(shards, path)
    notes = [
        f"{len(group):,} of the {int(match[2]):,} shards of {split} are here."
        for split, group in splits.items()
        if (match := _SHARD.fullmatch(plain_name(group[0]))) and match[2] and int(match[2]) != len(group)
    ]
    return Layout(splits, form="records", notes=("These are tensor2tensor TFRecord shards.", *notes))


def _columns(path: Path, files: Sequence[Path], options: Options, named: bool) -> Layout | None:
    """Id shards, or pairs of sentences in columns."""
    forms = {file: _form(file, options, named) for file in files}
    shards = [file for file in files if _SHARD.fullmatch(plain_name(file))]
    if "ids" in forms.values() or (shards and not any(forms.values())):
        chosen = shards or [file for file in files if forms[file] == "ids"]
        return Layout(group_splits(chosen, path), form="ids", notes=("These are shards of token ids.",))
    chosen = [file for file in files if forms[file]] or ([path] if named and files == [path] else [])
    chosen = [file for file in chosen if named_split(file.name)] or chosen
    if not chosen:
        return None
    confident = any(forms[file] == "named pairs" for file in chosen)
    notes = ("Each row is a pair of sentences.",)
    return Layout(group_splits(chosen, path), form="pairs", confident=confident, notes=notes)


def _form(file: Path, options: Options, named: bool) -> str | None:
    pairs, rows = _open_pairs(file, options.encoding)
    dialect = pairs.dialect
    if dialect.fit < (0.5 if dialect.delimiter == "\t" or named else 0.9):
        return None
    sides = None if dialect.header is None else side_columns(dialect.header)
    if dialect.header is not None and sides is None and not named:
        return None
    if rows and 2 * sum(len(row) > 1 and all(map(_IDS.fullmatch, row[:2])) for row in rows) > len(rows):
        return "ids"
    return "pairs" if sides is None else "named pairs"


def _vocab(listing: Listing, side: str, options: Options, first: Path) -> Path | None:
    path, option = listing.path, f"{side}_vocab"
    if (given := getattr(options, option)) is not None:
        return option_path(path, given, "vocabulary file")
    beside = listing.files(folder_of(path))
    found = [file for file in beside if re.fullmatch(rf"vocab\.{side}(\.[0-9]+)?(\.txt)?", plain_name(file))]
    if not found and (shard := _SHARD.fullmatch(plain_name(first))):
        shared = [file for file in beside if re.match(r"vocab\.(?!.*(source|target))", file.name)]
        found = [file for file in shared if file.name.startswith(f"vocab.{shard[1]}.")] or shared
    if len(found) > 1:
        names = [file.name for file in found]
        cause = f"The {side} vocabulary could be {' or '.join(names)}. Choose one with {option}."
        raise DataError(cause, str(path), code="choose-files", choices={option: names})
    return found[0] if found else None
