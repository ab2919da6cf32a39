"""Files that only vary or repeat those of a layout, and so are listed as not read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations
from math import inf, isclose
from pathlib import Path

from loaders.core.languages import words_of
from loaders.core.splits import is_held_out
from loaders.detect.comparing import (
    has_only_lines_of,
    have_same_lines,
    is_cut_into,
    share_rows,
)
from loaders.detect.file_questions import (
    size_of,
)
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.misfit import lacks_columns, misfit
from loaders.detect.samples import first_lines
from loaders.detect.splits import named_split, without_split
from loaders.detect.twins import spare_twins
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, grouped, path_families

_FORMATS = "gz gzip zst zstd bz2 xz xlsx txt text tsv csv json jsonl ndjson parquet arrow feather tmx"
_VERSIONS = "raw tokens tok tokenized bpe sp spm tc lc true clean cleaned norm copy old new orig backup fixed"
_SAME_DATA = frozenset([*_FORMATS.split(), *_VERSIONS.split()])

_SAMPLES = frozenset(
    ["sample", "samples", "subset", "small", "mini", "tiny", "toy", "demo", "example", "debug"]
)
ANNOTATION = re.compile("label|tag|answer|target|gold", re.IGNORECASE)
_ODDS_BYTES, _ODDS_SHARE, _SPECIMEN_SHARE = 100_000, 100, 20


def minor_variants(listing: Listing, layout: Layout, encoding: str | None) -> list[Path]:
    """dev_news.tsv beside dev.tsv, if it is smaller, or if dev.tsv is named just as the training file is.

    And the numbered parts of a file that is there whole, odds and ends beside one large file,
    the same rows in another container, a file that is just the named splits together,
    and the pieces of a split that is there whole.
    """
    if layout.grouped or listing.patterns:
        return []
    if (
        parts := _parts_of_wholes(layout.data_files)
        or _dwarfed(listing, layout)
        or _row_numbers(listing, layout)
    ):
        return parts
    for find in (_unions_of_splits, _pieces_of_splits, _subsets, _same_again):
        if repeated := find(layout, encoding):
            return repeated
    sides = side_count(layout)
    if (
        sides == 1
        and not (layout.complete or layout.classes)
        and (twins := spare_twins(layout.data_files, encoding))
    ):
        return twins
    trained = [file.name for file in layout.splits.get("train", ())[::sides]]
    minor: list[Path] = []
    for split, files in layout.splits.items():
        if named_split(split) is None or len(files) <= sides:
            continue
        units = [files[at : at + sides] for at in range(0, len(files), sides)]
        main, *others = sorted(units, key=lambda unit: len(unit[0].name))
        is_sibling = split != "train" and without_split(main[0].name) in map(without_split, trained)
        if sides == len(others) == 1 and completes(others[0][0], main[0], layout, encoding):
            minor += main
            continue
        for other in others:
            if split != "train" and sides == 2 and is_other_set(other[0], main[0], encoding):
                continue
            if not extends_name(other[0], main[0]) or not (is_sibling or size_of(other) < size_of(main)):
                return []
            if split == "train" and ANNOTATION.search(other[0].name):
                return []
            minor += other
    return minor


def completes(fuller: Path, plain: Path, layout: Layout, encoding: str | None) -> bool:
    """Whether a file has the rows or columns of another, and it alone has just the other splits' columns."""
    others = (files[0] for files in layout.splits.values() if files and fuller not in files)
    if (model := next(others, None)) is None or named_split(plain.name) == "train":
        return False
    if not extends_name(fuller, plain):
        return False
    only_fuller_fits = misfit(plain, model, encoding).columns and not misfit(fuller, model, encoding).columns
    return only_fuller_fits and (
        lacks_columns(plain, fuller, encoding) or share_rows([plain, fuller], encoding, search=True)
    )


def is_other_set(variant: Path, main: Path, encoding: str | None) -> bool:
    """As out_dev is beside dev, if it has other rows."""
    return precedes_name(variant, main) and not share_rows([main, variant], encoding, search=True)


def precedes_name(variant: Path, main: Path) -> bool:
    """Whether it adds words just before the split's, as corpus.out_dev.en does to corpus.dev.en."""
    own, shared = words_of(variant.name), words_of(main.name)
    at = next((at for at, word in enumerate(shared) if named_split(word)), 0)
    return extends_name(variant, main) and own[at - len(shared) :] == shared[at:]


def _dwarfed(listing: Listing, layout: Layout) -> list[Path]:
    """All other files, if they are of several sorts, hold no split, and are next to nothing in size."""
    if side_count(layout) > 1 or layout.extras or layout.complete or len(layout.files) >= MANY:
        return []
    main = max(layout.files, key=lambda file: file.stat().st_size)
    others = [file for file in listing.files() if file != main and file_role(file) != "aid"]
    if set(others) <= set(layout.files) or any(is_held_out(f.name) or named_split(f.name) for f in others):
        return []
    is_alone = main.parent == listing.path and all(file in (main, *others) for file in layout.files)
    return others if is_alone and size_of(others) <= min(_ODDS_BYTES, size_of([main]) // _ODDS_SHARE) else []


def _row_numbers(listing: Listing, layout: Layout) -> list[Path]:
    """All files, if they only list different whole numbers, and a larger one beside them has the rows."""

    def lists_numbers(file: Path) -> bool:
        lines = [line.strip() for line in first_lines(file)[:200]]
        return len(set(lines)) == len(lines) > 1 and all(map(str.isdecimal, lines))

    if layout.complete or len(layout.files) >= MANY or not all(map(lists_numbers, layout.files)):
        return []
    others = (file for file in listing.files() if file not in layout.files and file_role(file) != "aid")
    return layout.files if size_of(others) > size_of(layout.files) else []


def _parts_of_wholes(files: Sequence[Path]) -> list[Path]:
    """Shards that add up to another file's size, and each begin with its bytes at their place."""
    groups = path_families(files)
    shards = [group for group in groups if len(group) > 1]
    wholes = [group[0] for group in groups if len(group) == 1] if shards else []
    sizes = [(whole, whole.stat().st_size) for whole in wholes]
    parts = []
    for group in shards:
        total = size_of(group)
        if any(size == total and is_cut_into(whole, group) for whole, size in sizes):
            parts += group
    return parts


def _unions_of_splits(layout: Layout, encoding: str | None) -> list[Path]:
    """Larger files than train that are named as no split, and have no line that the splits lack."""
    if side_count(layout) > 1 or layout.classes or not (large := larger_than_train(layout)):
        return []
    named = [file for split, files in layout.splits.items() if named_split(split) for file in files]
    unions = (layout.splits[s] for s in large if has_only_lines_of(layout.splits[s], named, encoding))
    return [file for files in unions for file in files]


def _pieces_of_splits(layout: Layout, encoding: str | None) -> list[Path]:
    """A split's other files, if its largest has just their lines: train.conll, and a file a document."""
    if side_count(layout) > 1 or layout.classes:
        return []
    pieces: list[Path] = []
    for split, files in layout.splits.items():
        if not named_split(split) or len(files) < 3:
            continue
        *others, whole = sorted(files, key=lambda file: file.stat().st_size)
        is_as_large = isclose(size_of([whole]), size_of(others), rel_tol=0.05)
        if is_as_large and have_same_lines([whole], others, encoding):
            pieces += others
    return pieces


def _subsets(layout: Layout, encoding: str | None) -> list[Path]:
    """Training files, and files that are called samples, that have only lines of the largest."""
    if side_count(layout) > 1 or layout.classes or layout.complete or not 1 < len(layout.data_files) < MANY:
        return []
    subsets: list[Path] = []
    for split, files in layout.splits.items():
        is_sample = not (named_split(split) or is_held_out(split) or _SAMPLES.isdisjoint(words_of(split)))
        if not (is_sample or (split == "train" and len(families(map(str, files))) == len(files) > 1)):
            continue
        whole = max(layout.data_files if is_sample else files, key=lambda file: file.stat().st_size)
        # A version such as train.clean.txt may be the one to read.
        others = (file for file in files if content_words(file.name) != content_words(whole.name))
        smaller = (file for file in others if size_of([file]) < size_of([whole]))
        subsets += [
            f for f in smaller if is_specimen(f, [whole]) or has_only_lines_of([f], [whole], encoding)
        ]
    return subsets


def _same_again(layout: Layout, encoding: str | None) -> list[Path]:
    """Files that are named as no split, shard or fold, and have just the lines of an earlier one."""
    files = [own[0] for split, own in layout.splits.items() if len(own) == 1 and not named_split(split)]
    if layout.classes or layout.complete or len(files) >= MANY or any(map(is_held_out, layout.splits)):
        return []
    numbered = grouped((re.sub("[0-9]+", "", str(file)), file) for file in files)
    wholes = [own[0] for own in numbered.values() if len(own) == 1]
    pairs = (pair for pair in combinations(wholes, 2) if size_of(pair[:1]) == size_of(pair[1:]))
    return [later for first, later in pairs if have_same_lines([first], [later], encoding)]


def is_specimen(file: Path, others: Sequence[Path]) -> bool:
    """Whether it is called an example or the like, and is next to nothing beside the `others`."""
    is_named = not _SAMPLES.isdisjoint(words_of(file.name)) and not named_split(file.name)
    return is_named and _SPECIMEN_SHARE * size_of([file]) < size_of(others)


def larger_than_train(layout: Layout) -> list[str]:
    """The splits that are so, and whose names say nothing."""
    sizes = {split: size_of(files) for split, files in layout.splits.items()}
    return [s for s in sizes if not (named_split(s) or is_held_out(s)) and sizes[s] > sizes.get("train", inf)]


def side_count(layout: Layout) -> int:
    return 2 if layout.form == "parallel" else 1


def extends_name(variant: Path, main: Path) -> bool:
    """Whether a name adds words to another. A copy may be the one to read, and train_2 may be a shard."""
    own, shared = words_of(variant.name), words_of(main.name)
    added = "_".join(word for word in own if word not in shared)
    is_beside = variant.parent == main.parent and variant.suffix == main.suffix and set(shared) < set(own)
    goes_on = re.fullmatch("((part|shard|chunk)_?)?[0-9]{1,3}", added)
    return is_beside and not goes_on and content_words(variant.name) != content_words(main.name)


def content_words(name: str) -> tuple[str, ...]:
    """A name without the words that only say how its data is stored or was processed."""
    name = re.sub(r"(?<=bpe|spm)[-_.]?[0-9]+k?| ?\([0-9]+\)|(?<=copy) [0-9]+", "", name.lower())
    return tuple(word for word in words_of(name) if word not in _SAME_DATA)
