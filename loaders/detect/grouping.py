"""Which files belong together: shards are one split, but copies and variants of a file are not."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations
from math import isclose
from pathlib import Path

from loaders.core.languages import language_names, language_words, words_of
from loaders.core.phrases import the_option
from loaders.core.splits import is_held_out, role_of
from loaders.detect.comparing import (
    COMPARED_FILES,
    count_lines,
    share_rows,
)
from loaders.detect.file_questions import (
    choose_files,
    files_question,
    listed_with_sizes,
    pattern_of,
    patterns_of,
    size_matching,
    size_of,
)
from loaders.detect.keys import sure_ids
from loaders.detect.layout import Layout
from loaders.detect.misfit import Misfit, misfit
from loaders.detect.splits import named_split, split_of, stem_of, without_split
from loaders.detect.variants import (
    ANNOTATION,
    completes,
    content_words,
    extends_name,
    is_other_set,
    larger_than_train,
    precedes_name,
    side_count,
)
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, grouped, named_as_piece, path_families, shared_start

_OF = re.compile(r"[0-9]-of-([0-9]+)")
#: Corpora that only share a column, such as their sentences, have half in common.
_OF_COPY = 0.75
_COUNTED_LINES = 1_000_000
_LIKE_FOLDS = "could be shards, but other splits have the same numbers, as folds or classes do"

#: One variant of a split: a name or a glob for each of its sides.
Variant = tuple[str, ...]


def settle_files(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    """The layout of a folder with its shards joined, and a question where files may not belong."""
    if listing.assigned:
        return _as_assigned(listing, layout)
    if layout.grouped:
        return layout
    layout = _held_out_apart(listing, _with_siblings(listing, layout, encoding), encoding)
    if not (listing.patterns or layout.is_chosen):
        layout = _without_strays(layout, listing)
        layout = _ask_about_gaps(listing, _ask_about_variants(listing, layout, encoding))
        _refuse_wholes(listing, layout)
        _refuse_same_ids(listing, layout, encoding)
        _refuse_copies(listing, layout, encoding)
    layout = _with_shards_joined(layout)
    return layout if listing.patterns else _with_pieces_joined(layout)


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


def _with_pieces_joined(layout: Layout) -> Layout:
    """Many files that are named as no split, and for no language, are the books or topics of one corpus."""
    if len(layout.splits) < MANY or layout.complete or layout.classes:
        return layout
    if any(named_split(split) or is_held_out(split) for split in layout.splits) or _name_languages(
        layout.splits
    ):
        return layout
    note = f"None of the {len(layout.data_files):,} files is named as a split, so they are read as one."
    return replace(layout, splits={"train": tuple(layout.data_files)}, notes=(*layout.notes, note))


def _name_languages(names: Collection[str]) -> bool:
    """Whether most differ from the others in just a language."""
    words = [set(words_of(name)) for name in names]
    shared, known = set.intersection(*words), language_words() | language_names()
    return 2 * sum(bool(own - shared) and own - shared <= known for own in words) > len(words)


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
    trained = _variants(list(map(listing.name, layout.splits.get("train", ()))), sides, True)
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
    if not all(sides == 2 and is_other_set(*pair, encoding) for pair in extensions):
        return False
    if listing.patterns:
        globs = (pattern for pattern in listing.patterns if role_of(pattern) == split)
        return not any(all(fnmatchcase(name, glob) for name in names) for glob in globs)
    return len(leads) <= COMPARED_FILES and not share_rows(leads, encoding, search=True)


def _ask_about_variants(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    sides = side_count(layout)
    if all(len(files) == sides for files in layout.splits.values()):
        return layout
    doubt = None if layout.is_sharded else _why_no_shards(layout, encoding)
    variants = {
        split: _variants(list(map(listing.name, files)), sides, doubt is None)
        for split, files in layout.splits.items()
    }
    split = next((split for split, found in variants.items() if len(found) > 1), None)
    if split is None:
        return layout
    names = [variant[0] for variant in variants[split]]
    shown = listed_with_sizes(names, listing)

    # Variants are measured against a split that has none, which is train if it can be.
    plain = next((layout.splits[name][0] for name, found in variants.items() if len(found) == 1), None)

    def misfit_of(variant: Variant) -> tuple[bool, Misfit]:
        return _misfit_of(variant, layout, listing, plain, encoding)

    # Where the files of a split repeat each other, the one most like train stands for them, or the largest.
    usual = {
        name: [min(found, key=lambda variant: (misfit_of(variant), -size_matching(variant[0], listing)))]
        for name, found in variants.items()
        if len(found) > 1 and (_are_versions(found) or _overlap(found, listing, encoding))
    }
    shared = set.intersection(*({without_split(v[0]) for v in found} for found in variants.values()))

    def is_partial(variant: Variant) -> bool:
        """Whether some split lacks it."""
        return without_split(variant[0]) not in shared

    variants[split].sort(key=is_partial)
    choices = [_choice(variants, variant, {**variants, **usual}) for variant in variants[split]]
    by_choice = dict(zip(choices, variants[split], strict=True))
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
        question = files_question(text, [everything, *choices])
        if _are_editions(names, listing, encoding):
            question = replace(question, readings=[*question.answers[1:], question.answers[0]])
        return replace(layout, questions=(*layout.questions, question))
    if are_copies:
        choices.sort(key=lambda choice: is_partial(by_choice[choice]))
    if are_copies and len(choices) <= COMPARED_FILES:
        choices.sort(key=lambda choice: misfit_of(by_choice[choice]))
    raise choose_files(cause, listing.path, choices if are_copies else [*choices, everything])


def _misfit_of(
    variant: Variant, layout: Layout, listing: Listing, plain: Path | None, encoding: str | None
) -> tuple[bool, Misfit]:
    """Whether it is another set than the plainly named one, and how unlike the file `plain` it is."""
    file = listing.root / variant[0]
    if side_count(layout) > 1:
        return any(precedes_name(file, other) for other in layout.data_files), Misfit()
    return False, misfit(file, plain, encoding) if plain and file.is_file() else Misfit()


def _largest_first(choices: Sequence[str], listing: Listing) -> list[str]:
    return sorted(choices, key=lambda choice: -sum(size_matching(n, listing) for n in choice.split(",")))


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
        for family in path_families(files[:: side_count(layout)])
        if 1 < len(family) <= 2 * MANY and not named_as_piece(family[0].name)
    ]
    patterns = [tuple(without_split(file.name) for file in family) for family in numbered]
    if len(set(patterns)) < len(patterns):
        return _LIKE_FOLDS
    if any(share_rows(family, encoding, search=False) for family in numbered):
        return "are numbered as shards are, but repeat each other's rows"
    return None


def _are_versions(variants: Sequence[Variant]) -> bool:
    return len({content_words(variant[0]) for variant in variants}) < len(variants)


def _are_editions(names: Sequence[str], listing: Listing, encoding: str | None) -> bool:
    """Translations and revisions of one corpus share no phrases, but are about equally long."""
    files = [listing.root / name for name in names[:COMPARED_FILES]]
    if not all(file.is_file() for file in files):
        return False
    counts = [count_lines(file, encoding, _COUNTED_LINES) for file in files]
    # Files that could not be counted may be editions too.
    are_as_long = 0 in counts or (min(counts) > 100 and isclose(min(counts), max(counts), rel_tol=0.001))
    return are_as_long or _name_languages(names)


def _overlap(variants: Sequence[Variant], listing: Listing, encoding: str | None) -> bool:
    """Only the largest are compared, since a file that repeats others is among those."""
    largest = sorted(variants, key=lambda variant: -size_matching(variant[0], listing))[:COMPARED_FILES]
    firsts = [file for variant in largest for file in listing.matching(variant[0])[:1]]
    return share_rows(firsts, encoding, search=True)


def _refuse_wholes(listing: Listing, layout: Layout) -> None:
    """Beside a training split, a larger file that is named as no split may be all of them together."""
    if not (large := larger_than_train(layout)):
        return
    patterns = {split: patterns_of(map(listing.name, files)) for split, files in layout.splits.items()}
    names = {split: ",".join(own) for split, own in patterns.items()}
    others = ",".join(names[split] for split in names if split not in large)
    suspects = listed_with_sizes([name for split in large for name in patterns[split]], listing)
    text = f"There is more in {suspects} than in train, so that may be the other splits over again."
    raise choose_files(text, listing.path, [others, *map(names.__getitem__, large), ",".join(names.values())])


def _refuse_same_ids(listing: Listing, layout: Layout, encoding: str | None) -> None:
    """Files whose lines have the same ids are versions of each other, unless they are named as splits."""
    files = layout.data_files
    if side_count(layout) > 1 or layout.classes or not 1 < len(files) < MANY:
        return
    if any(map(named_split, layout.splits)):
        return
    by_ids: dict[object, list[str]] = {}
    for file in sorted(files, key=lambda file: len(file.name)):
        by_ids.setdefault(sure_ids(file, encoding) or file, []).append(listing.name(file))
    if len(same := max(by_ids.values(), key=len)) < 2:
        return
    choices = [",".join(own[min(at, len(own) - 1)] for own in by_ids.values()) for at in range(len(same))]
    cause = f"The lines of {listed_with_sizes(same, listing)} have the same ids."
    raise choose_files(cause, listing.path, [*choices, ",".join(map(listing.name, files))])


def _refuse_copies(listing: Listing, layout: Layout, encoding: str | None) -> None:
    """Files that are named as no split, and mostly have each other's rows, are editions of one corpus."""
    if side_count(layout) > 1 or layout.classes or layout.complete or len(layout.splits) < 2:
        return
    if any(named_split(split) or is_held_out(split) for split in layout.splits):
        return
    wholes = [family[0] for family in path_families(layout.data_files) if len(family) == 1]
    largest = sorted(wholes, key=lambda file: -size_of([file]))[:COMPARED_FILES]
    files = sorted(largest, key=lambda file: any(extends_name(file, other) for other in largest))
    if files[1:] and share_rows(files, encoding, search=True, share=_OF_COPY):
        names = list(map(listing.name, files))
        cause = f"Some of {listed_with_sizes(names, listing)} repeat the rows of others."
        every = ",".join(patterns_of(map(listing.name, layout.data_files)))
        question = files_question(cause, [*names, every], str(listing.path))
        raise replace(question, readings=question.answers[:-1]).error()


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
    return [
        tuple(map(pattern_of, zip(*(units[n] for n in family), strict=True))) for family in families(units)
    ]


def _choice(
    variants: Mapping[str, Sequence[Variant]], chosen: Variant, usual: Mapping[str, Sequence[Variant]]
) -> str:
    """The files of every split: the chosen variant where a split has it, and else its `usual` ones."""
    wanted, words = without_split(chosen[0]), set(words_of(chosen[0]))

    def kept(split: str, found: Sequence[Variant]) -> Sequence[Variant]:
        if same := [variant for variant in found if without_split(variant[0]) == wanted]:
            return same
        if len(found) == 2 and extends_name(*(Path(v[0]) for v in sorted(found, key=lambda v: -len(v[0])))):
            # train_easy_spaced goes with test_spaced, and train_easy with test.
            plain, longer = sorted(found, key=lambda variant: len(variant[0]))
            added = set(words_of(longer[0])) - set(words_of(plain[0]))
            if any(
                added <= set(words_of(v[0])) for other in variants if other != split for v in variants[other]
            ):
                return [longer if added <= words else plain]
        return usual[split]

    return ",".join(name for split, found in variants.items() for each in kept(split, found) for name in each)
