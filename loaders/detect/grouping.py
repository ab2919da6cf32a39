"""Which files belong together: shards are one split, but copies and variants of a file are not."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations
from math import inf, isclose
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.core.splits import is_held_out, role_of
from loaders.detect.comparing import (
    COMPARED_FILES,
    has_only_lines_of,
    have_same_lines,
    is_cut_into,
    share_rows,
)
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.splits import named_split, split_of, stem_of, without_split
from loaders.detect.twins import spare_twins
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, grouped, named_as_piece, path_families, shared_start

_FORMATS = "gz gzip zst zstd bz2 xz xlsx txt text tsv csv json jsonl ndjson parquet arrow feather tmx"
_VERSIONS = "raw tokens tok tokenized bpe sp spm tc lc true clean cleaned norm copy old new orig backup fixed"
_SAME_DATA = frozenset([*_FORMATS.split(), *_VERSIONS.split()])

_OF = re.compile(r"[0-9]-of-([0-9]+)")
_ANNOTATION = re.compile("label|tag|answer|target|gold", re.IGNORECASE)
_LIKE_FOLDS = "could be shards, but other splits have the same numbers, as folds or classes do"
_SIZED = 8
_ODDS_BYTES, _ODDS_SHARE = 100_000, 100

#: One variant of a split: a name or a glob for each of its sides.
Variant = tuple[str, ...]


def settle_files(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    """The layout of a folder with its shards joined, and a question where files may not belong."""
    if listing.assigned:
        return _as_assigned(listing, layout)
    if layout.grouped:
        return layout
    layout = _held_out_apart(listing, _with_siblings(listing, layout), encoding)
    if not listing.patterns:
        layout = _without_strays(layout, listing)
        layout = _ask_about_gaps(listing, _ask_about_variants(listing, layout, encoding))
        _refuse_wholes(listing, layout)
    names = [name for name in layout.splits if named_split(name) is None]
    whole: dict[str, str] = {}
    for family in (family for family in families(names) if len(family) > 1):
        whole |= dict.fromkeys(family, shared_start(family).rstrip("-_. ") or "data")
    if not whole:
        return layout
    splits = grouped(
        (whole.get(split, split), file) for split, files in layout.splits.items() for file in files
    )
    return replace(layout, splits=splits)


def _as_assigned(listing: Listing, layout: Layout) -> Layout:
    """The last pattern that matches counts. No glob takes a file that is named as held out for training."""
    if layout.grouped or layout.classes:
        raise ValueError(
            "These files have a layout that gives their splits. Name no split in the option files."
        )
    own = {file: split for split, files in layout.splits.items() for file in files}
    chosen = {
        file: split
        for pattern, split in listing.assigned.items()
        for file in listing.matching(pattern)
        if file in own and (split != "train" or pattern == listing.name(file) or not is_held_out(own[file]))
    }
    sides, named = _sides(layout), list[tuple[str, Path]]()
    for split, files in layout.splits.items():
        for unit in (files[at : at + sides] for at in range(0, len(files), sides)):
            given = next((chosen[file] for file in unit if file in chosen), split)
            named += [(given, file) for file in unit]
    return replace(layout, splits=grouped(named))


def _without_strays(layout: Layout, listing: Listing) -> Layout:
    """Beside folders that are named as splits, a smaller file of another format in another folder is none."""
    named = [file for split, files in layout.splits.items() if named_split(split) for file in files]
    if not named or layout.classes or any(file.parent == listing.path for file in named):
        return layout
    suffixes, size = {file.suffix for file in named}, size_of(named)
    splits = {
        split: files
        for split, files in layout.splits.items()
        if is_held_out(split) or size_of(files) >= size or any(file.suffix in suffixes for file in files)
    }
    return replace(layout, splits=splits)


def minor_variants(listing: Listing, layout: Layout, encoding: str | None) -> list[Path]:
    """dev_news.tsv beside dev.tsv, if it is smaller, or if dev.tsv is named just as the training file is.

    And the numbered parts of a file that is there whole, odds and ends beside one large file,
    the same rows in another container, a file that is just the named splits together,
    and the pieces of a split that is there whole.
    """
    if layout.grouped or listing.patterns:
        return []
    if parts := _parts_of_wholes(layout.data_files) or _dwarfed(listing, layout):
        return parts
    if repeated := _unions_of_splits(layout, encoding) or _pieces_of_splits(layout, encoding):
        return repeated
    sides = _sides(layout)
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
        for other in others:
            if not _extends(other[0], main[0]) or not (is_sibling or size_of(other) < size_of(main)):
                return []
            if split == "train" and _ANNOTATION.search(other[0].name):
                return []
            minor += other
    return minor


def _dwarfed(listing: Listing, layout: Layout) -> list[Path]:
    """All other files, if they are of several sorts, hold no split, and are next to nothing in size."""
    if _sides(layout) > 1 or layout.extras or layout.complete or len(layout.files) >= MANY:
        return []
    main = max(layout.files, key=lambda file: file.stat().st_size)
    others = [file for file in listing.files() if file != main and file_role(file) != "aid"]
    if set(others) <= set(layout.files) or any(is_held_out(f.name) or named_split(f.name) for f in others):
        return []
    is_alone = main.parent == listing.path and all(file in (main, *others) for file in layout.files)
    return others if is_alone and size_of(others) <= min(_ODDS_BYTES, size_of([main]) // _ODDS_SHARE) else []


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
    if _sides(layout) > 1 or layout.classes or not (large := _larger_than_train(layout)):
        return []
    named = [file for split, files in layout.splits.items() if named_split(split) for file in files]
    unions = (layout.splits[s] for s in large if has_only_lines_of(layout.splits[s], named, encoding))
    return [file for files in unions for file in files]


def _pieces_of_splits(layout: Layout, encoding: str | None) -> list[Path]:
    """A split's other files, if its largest has just their lines: train.conll, and a file a document."""
    if _sides(layout) > 1 or layout.classes:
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


def _larger_than_train(layout: Layout) -> list[str]:
    """The splits that are so, and whose names say nothing."""
    sizes = {split: size_of(files) for split, files in layout.splits.items()}
    return [s for s in sizes if not (named_split(s) or is_held_out(s)) and sizes[s] > sizes.get("train", inf)]


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def listed_with_sizes(patterns: Sequence[str], listing: Listing) -> str:
    """As a question names files: train.csv (1.2 MB) and test.csv (90.0 kB)."""
    sized = [f"{name} ({_spelled(_size_matching(name, listing))})" for name in patterns[: _SIZED + 1]]
    return listed([*sized, *patterns[len(sized) :]], _SIZED)


def files_question(text: str, choices: Iterable[str], file: str | None = None) -> Question:
    answers = [{"files": choice} for choice in choices]
    return Question(f"{text} Which files should be read?", answers, "choose-files", file)


def choose_files(cause: str, folder: Path, choices: Sequence[str]) -> DataError:
    """A question that has no likeliest answer."""
    return files_question(cause, choices, str(folder)).error()


def not_beside(others: Sequence[Path], read: Sequence[Path], listing: Listing) -> list[Path]:
    """Those of `others` that cannot be passed over.

    Beside files that are named as splits, a smaller file or folder that is not named so can be.
    """

    def is_split(path: Path) -> bool:
        return any(map(named_split, listing.name(path).split("/")))

    if not others or listing.patterns or not any(map(is_split, read)):
        return list(others)
    size = size_of(read)
    return [
        path
        for path in others
        if is_split(path) or size_of(listing.everything(path, 1) if path.is_dir() else [path]) >= size
    ]


def patterns_of(names: Iterable[str]) -> list[str]:
    """The files as the option `files` takes them."""
    return list(map(_pattern, families(names)))


def _pattern(names: Sequence[str]) -> str:
    """One file's name, or a glob for shards."""
    if len(names) == 1:
        return names[0]
    return f"{shared_start(names)}[0-9]*{shared_start([name[::-1] for name in names])[::-1]}"


def _size_matching(pattern: str, listing: Listing) -> int:
    file = listing.root / pattern
    return size_of([file] if file.is_file() else listing.matching(pattern))


def _spelled(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def _sides(layout: Layout) -> int:
    return 2 if layout.form == "parallel" else 1


def _extends(variant: Path, main: Path) -> bool:
    """Whether a name adds words to another. A copy may be the one to read, and train_2 may be a shard."""
    own, shared = words_of(variant.name), words_of(main.name)
    added = "_".join(word for word in own if word not in shared)
    is_beside = variant.parent == main.parent and variant.suffix == main.suffix and set(shared) < set(own)
    goes_on = re.fullmatch("((part|shard|chunk)_?)?[0-9]{1,3}", added)
    return is_beside and not goes_on and _content(variant.name) != _content(main.name)


def _with_siblings(listing: Listing, layout: Layout) -> Layout:
    """If train.tsv is read then so is dev.tsv, however broken: that is for its findings to say."""
    if layout.form == "parallel":
        return layout
    known = set(layout.files)
    if not (others := [file for file in listing.files() if file not in known and named_split(file.name)]):
        return layout
    patterns = {
        without_split(f.name) for files in layout.splits.values() for f in files if f.parent == listing.path
    }
    strays = [file for file in others if without_split(file.name) in patterns]
    present = ((split, file) for split, files in layout.splits.items() for file in files)
    return replace(layout, splits=grouped([*present, *((split_of(file), file) for file in strays)]))


def _held_out_apart(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    """Beside one training set, test_2016 and test_2017 are two splits: a score on both would be neither's."""
    sides = _sides(layout)
    if len(_variants(list(map(listing.name, layout.splits.get("train", ()))), sides, True)) != 1:
        return layout
    named: list[tuple[str, Path]] = []
    for split, files in layout.splits.items():
        is_apart = split in ("dev", "test") and _are_separate_sets(split, files, sides, listing, encoding)
        named += [(stem_of(files[at - at % sides]) if is_apart else split, f) for at, f in enumerate(files)]
    return replace(layout, splits=grouped(named))


def _are_separate_sets(
    split: str, files: Sequence[Path], sides: int, listing: Listing, encoding: str | None
) -> bool:
    """Not if they are shards, copies or parts of each other, or if a glob such as test_* joins them."""
    leads = files[::sides]
    names, stems = list(map(listing.name, leads)), set(map(stem_of, leads))
    if len(leads) < 2 or len({file.parent for file in files}) > 1 or len(families(names)) < len(names):
        return False
    if len(stems) < len(leads) or any(role_of(stem) != split for stem in stems):
        return False
    if len(set(map(_content, names))) < len(names) or any(map(_ANNOTATION.search, stems)):
        return False
    if any(_extends(one, other) for one, other in permutations(leads, 2)):
        return False
    if listing.patterns:
        globs = (pattern for pattern in listing.patterns if role_of(pattern) == split)
        return not any(all(fnmatchcase(name, glob) for name in names) for glob in globs)
    return len(leads) <= COMPARED_FILES and not share_rows(leads, encoding, search=True)


def _ask_about_variants(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    sides = _sides(layout)
    if all(len(files) == sides for files in layout.splits.values()):
        return layout
    doubt = _why_no_shards(layout, encoding)
    variants = {
        split: _variants(list(map(listing.name, files)), sides, doubt is None)
        for split, files in layout.splits.items()
    }
    split = next((split for split, found in variants.items() if len(found) > 1), None)
    if split is None:
        return layout
    names = [variant[0] for variant in variants[split]]
    shown = listed_with_sizes(names, listing)
    # Where the files of a split repeat each other, the largest stands for them.
    usual = {
        name: [max(found, key=lambda variant: _size_matching(variant[0], listing))]
        for name, found in variants.items()
        if len(found) > 1 and (_are_versions(found) or _overlap(found, listing, encoding))
    }
    choices = [_choice(variants, variant, {**variants, **usual}) for variant in variants[split]]
    everything = ",".join(name for found in variants.values() for variant in found for name in variant)
    are_copies = True
    if doubt:
        cause, are_copies = f"{shown} {doubt}.", doubt != _LIKE_FOLDS
        choices = choices if doubt == _LIKE_FOLDS else _largest_first(choices, listing)
    elif _are_versions(variants[split]):
        cause = f"{shown} seem to hold the same data."
    elif not _are_one_folder({name.rpartition("/")[0] for name in names}):
        cause = f"{shown} seem to belong to different corpora, configurations or folds."
        are_copies = False
    elif usual:
        cause = f"{shown} are variants of the split {split}, and some files repeat the rows of others."
        choices = _largest_first(choices, listing)
    else:
        text = f"{shown} could all be the split {split}, or be variants of it."
        return replace(layout, questions=(*layout.questions, files_question(text, [everything, *choices])))
    raise choose_files(cause, listing.path, choices if are_copies else [*choices, everything])


def _largest_first(choices: Sequence[str], listing: Listing) -> list[str]:
    return sorted(choices, key=lambda choice: -sum(_size_matching(n, listing) for n in choice.split(",")))


def _are_one_folder(folders: Collection[str]) -> bool:
    """Or its shards, as part1 and part2 are, and fold1 and fold2 are not."""
    alike = len({re.sub("[0-9]+", "", folder) for folder in folders}) == 1
    return len(folders) == 1 or (alike and all(map(named_as_piece, folders)))


def _why_no_shards(layout: Layout, encoding: str | None) -> str | None:
    """A bare number makes files shards only if nothing speaks against that."""
    numbered = [
        family
        for split, files in layout.splits.items()
        if named_split(split)
        for family in path_families(files[:: _sides(layout)])
        if 1 < len(family) <= 2 * MANY and not named_as_piece(family[0].name)
    ]
    patterns = [tuple(without_split(file.name) for file in family) for family in numbered]
    if len(set(patterns)) < len(patterns):
        return _LIKE_FOLDS
    if any(share_rows(family, encoding, search=False) for family in numbered):
        return "are numbered as shards are, but repeat each other's rows"
    return None


def _are_versions(variants: Sequence[Variant]) -> bool:
    return len({_content(variant[0]) for variant in variants}) < len(variants)


def _overlap(variants: Sequence[Variant], listing: Listing, encoding: str | None) -> bool:
    """Only the largest are compared, since a file that repeats others is among those."""
    largest = sorted(variants, key=lambda variant: -_size_matching(variant[0], listing))[:COMPARED_FILES]
    firsts = [file for variant in largest for file in listing.matching(variant[0])[:1]]
    return share_rows(firsts, encoding, search=True)


def _refuse_wholes(listing: Listing, layout: Layout) -> None:
    """Beside a training split, a larger file that is named as no split may be all of them together."""
    if not (large := _larger_than_train(layout)):
        return
    patterns = {split: patterns_of(map(listing.name, files)) for split, files in layout.splits.items()}
    names = {split: ",".join(own) for split, own in patterns.items()}
    others = ",".join(names[split] for split in names if split not in large)
    suspects = listed_with_sizes([name for split in large for name in patterns[split]], listing)
    text = f"There is more in {suspects} than in train, so that may be the other splits over again."
    raise choose_files(text, listing.path, [others, *map(names.__getitem__, large), ",".join(names.values())])


def _ask_about_gaps(listing: Listing, layout: Layout) -> Layout:
    """A shard's name may say how many there are. tensor2tensor's are often used a few at a time."""
    for split, files in layout.splits.items() if layout.form not in ("records", "ids", "parallel") else ():
        if (total := _OF.search(files[0].name)) and len(files) < int(total[1]):
            text = f"Only {len(files):,} of the {int(total[1]):,} shards of {split} are here."
            every = ",".join(patterns_of(map(listing.name, layout.data_files)))
            return replace(layout, questions=(*layout.questions, files_question(text, [every])))
    return layout


def _variants(names: Sequence[str], sides: int, join_shards: bool) -> list[Variant]:
    units = dict(
        zip(names[::sides], zip(*(names[at::sides] for at in range(sides)), strict=True), strict=True)
    )
    if not join_shards:
        return list(units.values())
    return [tuple(map(_pattern, zip(*(units[n] for n in family), strict=True))) for family in families(units)]


def _choice(
    variants: Mapping[str, Sequence[Variant]], chosen: Variant, usual: Mapping[str, Sequence[Variant]]
) -> str:
    """The files of every split: the chosen variant where a split has it, and else its `usual` ones."""
    wanted = without_split(chosen[0])
    kept = (
        [v for v in found if without_split(v[0]) == wanted] or usual[split]
        for split, found in variants.items()
    )
    return ",".join(name for found in kept for variant in found for name in variant)


def _content(name: str) -> tuple[str, ...]:
    """A name without the words that only say how its data is stored or was processed."""
    name = re.sub(r"(?<=bpe|spm)[-_.]?[0-9]+k?| ?\([0-9]+\)|(?<=copy) [0-9]+", "", name.lower())
    return tuple(word for word in words_of(name) if word not in _SAME_DATA)
