"""Which files belong together: shards are one split, but copies and variants of a file are not."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.core.splits import is_held_out
from loaders.detect.layout import Layout
from loaders.detect.splits import named_split, split_of, without_split
from loaders.io.listing import Listing
from loaders.io.shards import families, grouped, shared_start

_FORMATS = "gz gzip zst zstd bz2 xz xlsx txt text tsv csv json jsonl ndjson parquet arrow feather tmx"
_VERSIONS = "raw tokens tok tokenized bpe sp spm tc lc true clean cleaned norm copy old new orig backup fixed"
_SAME_DATA = frozenset([*_FORMATS.split(), *_VERSIONS.split()])

_OF = re.compile(r"[0-9]-of-([0-9]+)")

#: One variant of a split: a name or a glob for each of its sides.
Variant = tuple[str, ...]


def settle_files(listing: Listing, layout: Layout) -> Layout:
    """The layout of a folder with its shards joined, and a question where files may not belong."""
    if layout.grouped:
        return layout
    layout = _with_siblings(listing, layout)
    if not listing.patterns:
        layout = _ask_about_gaps(listing, _ask_about_variants(listing, layout))
        layout = _ask_about_wholes(listing, layout)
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
    size = sum(file.stat().st_size for file in read)

    def size_of(path: Path) -> int:
        return sum(file.stat().st_size for file in (listing.everything(path, 1) if path.is_dir() else [path]))

    return [path for path in others if is_split(path) or size_of(path) >= size]


def patterns_of(names: Iterable[str]) -> list[str]:
    """The files as the option `files` takes them."""
    return list(map(_pattern, families(names)))


def _pattern(names: Sequence[str]) -> str:
    """One file's name, or a glob for shards."""
    if len(names) == 1:
        return names[0]
    return f"{shared_start(names)}[0-9]*{shared_start([name[::-1] for name in names])[::-1]}"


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


def _ask_about_variants(listing: Listing, layout: Layout) -> Layout:
    sides = 2 if layout.form == "parallel" else 1
    if all(len(files) == sides for files in layout.splits.values()):
        return layout
    variants = {
        split: _variants(list(map(listing.name, files)), sides) for split, files in layout.splits.items()
    }
    split = next((split for split, found in variants.items() if len(found) > 1), None)
    if split is None:
        return layout
    names = [variant[0] for variant in variants[split]]
    choices = [_choice(variants, variant) for variant in variants[split]]
    everything = ",".join(name for found in variants.values() for variant in found for name in variant)
    if len({_content(name) for name in names}) < len(names):
        cause = f"{listed(names)} seem to hold the same data."
    elif len({re.sub("[0-9]+", "", name.rpartition("/")[0]) for name in names}) > 1:
        cause = f"{listed(names)} seem to belong to different corpora or configurations."
    else:
        text = f"{listed(names)} could all be the split {split}, or be variants of it."
        return replace(layout, questions=(*layout.questions, files_question(text, [everything, *choices])))
    raise choose_files(cause, listing.path, [*choices, everything])


def _ask_about_wholes(listing: Listing, layout: Layout) -> Layout:
    """Beside a training split, a larger file that is named as no split may be all of them together."""
    sizes = {split: sum(file.stat().st_size for file in files) for split, files in layout.splits.items()}
    large = [
        s for s in sizes if not (named_split(s) or is_held_out(s)) and sizes[s] > sizes.get("train", inf)
    ]
    if not large or layout.questions:
        return layout
    names = {split: ",".join(patterns_of(map(listing.name, files))) for split, files in layout.splits.items()}
    others = ",".join(names[split] for split in names if split not in large)
    suspects = listed([names[split] for split in large])
    text = f"There is more in {suspects} than in train, so that may be the other splits over again."
    choices = [",".join(names.values()), others, *map(names.__getitem__, large)]
    return replace(layout, questions=(files_question(text, choices),))


def _ask_about_gaps(listing: Listing, layout: Layout) -> Layout:
    """A shard's name may say how many there are. tensor2tensor's are often used a few at a time."""
    for split, files in layout.splits.items() if layout.form not in ("records", "ids", "parallel") else ():
        if (total := _OF.search(files[0].name)) and len(files) < int(total[1]):
            text = f"Only {len(files):,} of the {int(total[1]):,} shards of {split} are here."
            every = ",".join(patterns_of(map(listing.name, layout.data_files)))
            return replace(layout, questions=(*layout.questions, files_question(text, [every])))
    return layout


def _variants(names: Sequence[str], sides: int) -> list[Variant]:
    units = dict(
        zip(names[::sides], zip(*(names[at::sides] for at in range(sides)), strict=True), strict=True)
    )
    return [tuple(map(_pattern, zip(*(units[n] for n in family), strict=True))) for family in families(units)]


def _choice(variants: Mapping[str, Sequence[Variant]], chosen: Variant) -> str:
    """The files of every split, with only the chosen variant where a split has it."""
    wanted = without_split(chosen[0])
    kept = ([v for v in found if without_split(v[0]) == wanted] or found for found in variants.values())
    return ",".join(name for found in kept for variant in found for name in variant)


def _content(name: str) -> tuple[str, ...]:
    """A name without the words that only say how its data is stored or was processed."""
    name = re.sub(r"(?<=bpe|spm)[-_.]?[0-9]+k?| ?\([0-9]+\)|(?<=copy) [0-9]+", "", name.lower())
    return tuple(word for word in words_of(name) if word not in _SAME_DATA)
