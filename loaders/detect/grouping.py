"""Which files belong together: shards are one split, but copies and variants of a file are not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path

from loaders.core import Question
from loaders.core.phrases import the_option
from loaders.core.splits import is_held_out, role_of, unnamed_rivals
from loaders.detect.class_files import FILE_NAME
from loaders.detect.comparing import COMPARED_FILES, share_rows
from loaders.detect.file_questions import by_folder, files_question, listed_with_sizes, patterns_of, size_of
from loaders.detect.layout import Layout
from loaders.detect.misfit import misfit
from loaders.detect.splits import named_split, split_of, stem_of, without_split
from loaders.detect.variant_questions import (
    are_as_long,
    name_languages,
    question_files,
    variants_of,
)
from loaders.detect.variants import (
    ANNOTATION,
    completes,
    content_words,
    extends_name,
    is_other_set,
    side_count,
)
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, grouped, shared_start

#: So many are offered singly before all of them together.
_EDITIONS = 3


def settle_files(listing: Listing, layout: Layout, encoding: str | None, are_tasks: bool) -> Layout:
    """The layout of a folder with its shards joined, and a question where files may not belong.

    Where a few files `are_tasks`, each may be another: its labels, its languages or its class may differ.
    """
    if listing.assigned:
        return _as_assigned(listing, layout)
    if layout.grouped:
        return layout
    layout = _held_out_apart(listing, _with_siblings(listing, layout, encoding), encoding)
    if not (listing.patterns or layout.is_chosen):
        layout = question_files(listing, _without_strays(layout, listing), encoding)
    layout = _with_shards_joined(layout)
    if listing.patterns or layout.is_chosen:
        return layout
    return _with_pieces_joined(listing, layout, encoding, are_tasks)


def _with_shards_joined(layout: Layout) -> Layout:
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


def _with_pieces_joined(listing: Listing, layout: Layout, encoding: str | None, are_tasks: bool) -> Layout:
    """Files that are named as no split are the books or topics of one corpus, or else a question."""
    if layout.complete or layout.classes or not (rivals := unnamed_rivals(layout.splits)):
        return layout
    pieces = {split: layout.splits[split] for split in (next(iter(layout.splits)), *rivals)}
    leads = [listing.name(files[0]) for files in pieces.values()]
    is_few = len(pieces) < MANY
    are_editions = name_languages(pieces) or (is_few and are_as_long(leads, listing, encoding))
    if are_editions or len(pieces) < len(layout.splits) or (is_few and are_tasks):
        question = _ask_about_pieces(listing, layout, pieces, are_editions)
        return replace(layout, questions=(*layout.questions, question))
    note = f"None of the {len(layout.data_files):,} files is named as a split, so they are read as one."
    return replace(layout, splits={"train": tuple(layout.data_files)}, notes=(*layout.notes, note))


def _ask_about_pieces(
    listing: Listing, layout: Layout, pieces: Mapping[str, Sequence[Path]], are_editions: bool
) -> Question:
    """Its first answer keeps a split for each."""
    each = [patterns_of(map(listing.name, files)) for files in pieces.values()]
    held = [file for split, files in layout.splits.items() if split not in pieces for file in files]
    beside, every = patterns_of(map(listing.name, held)), [name for names in each for name in names]
    whole = by_folder(every, listing)
    apart, joined = [*whole, *beside], [*(f"train={name}" for name in whole), *beside]
    alone = [[*names, *beside] for names in each]
    text = f"None of {listed_with_sizes(every, listing)} is named as the training split."
    question = files_question(text, map(",".join, [apart, joined, *alone]))
    likeliest = [*alone[:_EDITIONS], joined, *alone[_EDITIONS:]] if are_editions else [joined, *alone]
    first, *others = ({"files": ",".join(names)} for names in (*likeliest, apart))
    if held:
        # The others may be the parts of the test set.
        others.insert(0, {"files": ",".join(beside)})
    elif not are_editions:
        others.insert(0, {**question.answers[0], "label": FILE_NAME})
    return replace(question, readings=[first, *others])


def _as_assigned(listing: Listing, layout: Layout) -> Layout:
    """The last pattern that matches counts. No glob takes a file that is named as held out for training."""
    if layout.grouped or layout.classes:
        raise ValueError(
            "These files have a layout that gives their splits. Name no split in " + the_option("files") + "."
        )
    own = {file: split for split, files in layout.splits.items() for file in files}
    chosen = {
        file: split
        for pattern, split in listing.assigned.items()
        for file in listing.matching(pattern)
        if file in own and (split != "train" or pattern == listing.name(file) or not is_held_out(own[file]))
    }
    sides, named = side_count(layout), list[tuple[str, Path]]()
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


def _with_siblings(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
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
    spare = [
        file
        for file in strays
        if any(completes(own, file, layout, encoding) for own in layout.splits.get(split_of(file), ()))
    ]
    strays = [file for file in strays if file not in spare]
    layout = replace(layout, variants=(*layout.variants, *spare))
    present = ((split, file) for split, files in layout.splits.items() for file in files)
    return replace(layout, splits=grouped([*present, *((split_of(file), file) for file in strays)]))


def _held_out_apart(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    """Beside one training set, test_2016 and test_2017 are two splits: a score on both would be neither's."""
    sides = side_count(layout)
    trained = variants_of(list(map(listing.name, layout.splits.get("train", ()))), sides, True)
    if len(trained) > 1 or (not trained and sides == 1):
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
    if len(set(map(content_words, names))) < len(names) or any(map(ANNOTATION.search, stems)):
        return False
    extensions = (pair for pair in permutations(leads, 2) if extends_name(*pair))

    def is_apart(variant: Path, main: Path) -> bool:
        """A test set without labels must not be joined to one that has them."""
        if sides == 2:
            return is_other_set(variant, main, encoding)
        return bool(listing.patterns) and misfit(variant, main, encoding).columns

    if not all(is_apart(*pair) for pair in extensions):
        return False
    if listing.patterns:
        globs = (pattern for pattern in listing.patterns if role_of(pattern) == split)
        return not any(all(fnmatchcase(name, glob) for name in names) for glob in globs)
    return len(leads) <= COMPARED_FILES and not share_rows(leads, encoding, search=True)
