"""What is asked where the files of a layout may be variants, copies or only some of its shards."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import isclose
from pathlib import Path

from loaders.core.languages import language_names, language_words, names_rare_language, words_of
from loaders.core.splits import is_held_out
from loaders.detect.class_files import FILE_NAME
from loaders.detect.comparing import (
    COMPARED_FILES,
    count_lines,
    share_rows,
)
from loaders.detect.file_questions import (
    by_folder,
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
from loaders.detect.splits import named_split, without_split
from loaders.detect.variants import (
    content_words,
    extends_name,
    larger_than_train,
    precedes_name,
    side_count,
)
from loaders.io.listing import Listing
from loaders.io.shards import MANY, families, named_as_piece, path_families

_OF = re.compile(r"[0-9]-of-([0-9]+)")
#: Corpora that only share a column, such as their sentences, have half in common.
_OF_COPY = 0.75
_FEW_LINES, _COUNTED_LINES = 100, 1_000_000
_LIKE_FOLDS = "could be shards, but other splits have the same numbers, as folds or classes do"

#: One variant of a split: a name or a glob for each of its sides.
Variant = tuple[str, ...]


def question_files(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    """With the questions that have a likeliest answer. Any other is raised."""
    layout = _ask_about_gaps(listing, _ask_about_variants(listing, layout, encoding))
    _refuse_wholes(listing, layout)
    _refuse_same_ids(listing, layout, encoding)
    _refuse_copies(listing, layout, encoding)
    return layout


def name_languages(names: Collection[str]) -> bool:
    """Whether most differ from the others in just a language. Many short words are the tags of rare ones."""
    words = [set(words_of(name)) for name in names]
    shared, known = set.intersection(*words), language_words() | language_names()

    def is_language(word: str) -> bool:
        is_tag = word.isalpha() and word.isascii() and 2 <= len(word) <= 3
        return word in known or (len(names) >= MANY and (is_tag or names_rare_language(word)))

    return 2 * sum(bool(own - shared) and all(map(is_language, own - shared)) for own in words) > len(words)


def _ask_about_variants(listing: Listing, layout: Layout, encoding: str | None) -> Layout:
    sides = side_count(layout)
    if all(len(files) == sides for files in layout.splits.values()):
        return layout
    doubt = None if layout.is_sharded else _why_no_shards(layout, encoding)
    variants = {
        split: variants_of(list(map(listing.name, files)), sides, doubt is None)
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

    def choice_of(chosen: Variant) -> str:
        """A dev set that was cut from the chosen file belongs to another variant."""
        kept = _with_variant(variants, chosen, {**variants, **usual})
        others = [each for each in kept if without_split(each[0]) != without_split(chosen[0])]
        is_cut = usual and split == "train" and len(variants[split]) <= COMPARED_FILES
        inside = [each for each in others if is_cut and _overlap([chosen, each], listing, encoding)]
        return ",".join(name for each in kept if each not in inside for name in each)

    choices = list(map(choice_of, variants[split]))
    by_choice = dict(zip(choices, variants[split], strict=True))
    every = [name for found in variants.values() for variant in found for name in variant]
    is_long = len(every) > 2 * MANY and all("/" in name for name in every)
    everything = ",".join(by_folder(every, listing) if is_long else every)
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
    elif _are_subjects(variants, shared) and not name_languages(names):
        note = f"The {len(names):,} files of each split are read as one."
        return replace(layout, notes=(*layout.notes, note))
    else:
        text = f"{shown} could all be the split {split}, or be variants of it."
        question = files_question(text, [everything, *choices])
        if name_languages(names) or are_as_long(names, listing, encoding):
            question = replace(question, readings=[*question.answers[1:], question.answers[0]])
        return replace(layout, questions=(*layout.questions, question))
    if are_copies:
        choices.sort(key=lambda choice: is_partial(by_choice[choice]))
    if are_copies and len(choices) <= COMPARED_FILES:
        choices.sort(key=lambda choice: misfit_of(by_choice[choice]))
    question = files_question(cause, choices if are_copies else [*choices, everything], str(listing.path))
    if doubt == _LIKE_FOLDS:
        question = replace(question, readings=[*question.answers, {"files": everything, "label": FILE_NAME}])
    raise question.error()


def _are_subjects(variants: Mapping[str, Sequence[Variant]], shared: Collection[str]) -> bool:
    """Whether the folder of each split has the same many files, as MMLU has one for each subject."""
    are_alike = all(len(found) == len(shared) >= MANY for found in variants.values())
    in_folders = all(named_split(each[0].rpartition("/")[0]) for found in variants.values() for each in found)
    return are_alike and in_folders and len(variants) > 1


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


def are_as_long(names: Sequence[str], listing: Listing, encoding: str | None) -> bool:
    """Translations and revisions of one corpus share no phrases, but are about equally long."""
    files = [listing.root / name for name in names[:COMPARED_FILES]]
    if not all(file.is_file() for file in files):
        return False
    counts = [count_lines(file, encoding, _COUNTED_LINES) for file in files]
    # Files that could not be counted may be editions too.
    neighbours = (pair for pair in pairwise(sorted(counts)) if pair[0] > _FEW_LINES)
    return 0 in counts or any(isclose(*pair, rel_tol=0.001) for pair in neighbours)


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
    if layout.form in ("records", "ids", "parallel"):
        return layout
    for split, files in layout.splits.items():
        if (total := _OF.search(files[0].name)) and len(files) < int(total[1]):
            text = f"Only {len(files):,} of the {int(total[1]):,} shards of {split} are here."
            every = ",".join(patterns_of(map(listing.name, layout.data_files)))
            return replace(layout, questions=(*layout.questions, files_question(text, [every])))
    return layout


def variants_of(names: Sequence[str], sides: int, join_shards: bool) -> list[Variant]:
    units = dict(
        zip(names[::sides], zip(*(names[at::sides] for at in range(sides)), strict=True), strict=True)
    )
    if not join_shards:
        return list(units.values())
    return [
        tuple(map(pattern_of, zip(*(units[n] for n in family), strict=True))) for family in families(units)
    ]


def _with_variant(
    variants: Mapping[str, Sequence[Variant]], chosen: Variant, usual: Mapping[str, Sequence[Variant]]
) -> list[Variant]:
    """For every split: the chosen variant where a split has it, and else its `usual` ones."""
    wanted, words = without_split(chosen[0]), set(words_of(chosen[0]))
    rivals = next(found for found in variants.values() if chosen in found)
    common = words.intersection(*(words_of(variant[0]) for variant in rivals))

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
        if akin := _akin(found, words - common):
            return [variant for variant in akin if variant in usual[split]] or akin[:1]
        return usual[split]

    return [each for split, found in variants.items() for each in kept(split, found)]


def _akin(variants: Sequence[Variant], words: set[str]) -> list[Variant]:
    """Those whose names have the most of the `words`, unless that tells none apart."""
    shared = [len(words.intersection(words_of(variant[0]))) for variant in variants]
    return (
        []
        if len(set(shared)) == 1
        else [v for v, n in zip(variants, shared, strict=True) if n == max(shared)]
    )
