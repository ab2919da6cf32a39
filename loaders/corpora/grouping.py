"""Which files belong together: shards are one split, but copies and variants of a file are not."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError
from loaders.core.finding import assumed
from loaders.core.spelling import listed
from loaders.corpora.kind import Layout
from loaders.corpora.shards import families, shared_start
from loaders.corpora.splits import grouped, named_split, split_of, without_split
from loaders.formats.headers import words_of
from loaders.io.listing import Listing

_FORMATS = "gz gzip txt text tsv csv json jsonl ndjson parquet arrow feather tmx"
_VERSIONS = "raw tokens tok tokenized bpe sp spm tc lc true clean cleaned norm copy old new orig backup fixed"
_SAME_DATA = frozenset([*_FORMATS.split(), *_VERSIONS.split()])

_OF = re.compile(r"[0-9]-of-([0-9]+)")

#: One variant of a split: a name or a glob for each of its sides.
Variant = tuple[str, ...]


def settle_files(listing: Listing, layout: Layout) -> Layout:
    """The layout of a folder with its shards joined, and a doubt or a question where files may not belong."""
    if layout.grouped:
        return layout
    layout = _with_siblings(listing, layout)
    if not listing.patterns:
        layout = _doubt_gaps(listing, _doubt_variants(listing, layout))
    names = [name for name in layout.splits if named_split(name) is None]
    whole: dict[str, str] = {}
    for family in (family for family in families(names) if len(family) > 1):
        whole |= dict.fromkeys(family, shared_start(family).rstrip("-_. ") or "data")
    if not whole:
        return layout
    splits = grouped(
        (whole.get(split, split), file) for split, files in layout.splits.items() for file in files
    )
    return replace(layout, splits=splits, by_file=layout)


def choose_files(cause: str, folder: Path, choices: Sequence[str]) -> DataError:
    cause = f'{cause} Choose with the option files, as in files="{choices[0]}".'
    return DataError(cause, str(folder), code="choose-files", choices={"files": choices})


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
    known = set(layout.files)
    if not (others := [file for file in listing.files() if file not in known and named_split(file.name)]):
        return layout
    patterns = {
        without_split(f.name) for files in layout.splits.values() for f in files if f.parent == listing.path
    }
    strays = [file for file in others if without_split(file.name) in patterns]
    if layout.form == "parallel":
        return replace(layout, unpaired=tuple(strays))
    present = ((split, file) for split, files in layout.splits.items() for file in files)
    return replace(layout, splits=grouped([*present, *((split_of(file), file) for file in strays)]))


def _doubt_variants(listing: Listing, layout: Layout) -> Layout:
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
        answers = [{"files": each} for each in (everything, *choices)]
        doubt = assumed(f"{listed(names)} were joined into the split {split}.", None, None, *answers)
        return replace(layout, doubts=(*layout.doubts, doubt))
    raise choose_files(cause, listing.path, [*choices, everything])


def _doubt_gaps(listing: Listing, layout: Layout) -> Layout:
    """A shard's name may say how many there are. tensor2tensor's are often used a few at a time."""
    for split, files in layout.splits.items() if layout.form not in ("records", "ids", "parallel") else ():
        if (total := _OF.search(files[0].name)) and len(files) < int(total[1]):
            statement = f"{len(files):,} of the {int(total[1]):,} shards were taken for all of {split}."
            every = patterns_of(listing.name(file) for each in layout.splits.values() for file in each)
            doubt = assumed(statement, None, None, {"files": ",".join(every)})
            return replace(layout, doubts=(*layout.doubts, doubt))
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
