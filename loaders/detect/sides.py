"""Files whose lines belong together, though their names give no languages: train.article and train.title."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, permutations
from math import inf
from pathlib import Path

from loaders.core import Question
from loaders.core.languages import ENGLISH, words_of
from loaders.core.spelling import listed
from loaders.core.splits import in_order
from loaders.detect.cells import column_shape
from loaders.detect.comparing import count_lines
from loaders.detect.containers import is_plain_text
from loaders.detect.directions import FIRST, LAST
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role
from loaders.detect.headers import LANGUAGES
from loaders.detect.layout import Layout
from loaders.detect.records import find_records
from loaders.detect.samples import first_lines
from loaders.detect.splits import named_split, split_of
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.shards import families, grouped, path_families

# These only put the answers in order.
_FIRST, _LAST = FIRST | {"words", "old", "gloss"}, LAST | {"tags", "new"}
#: Fewer lines are often equal by chance, and so are fewer than `_MANY_LINES` among many files.
_SEVERAL_LINES, _MANY_LINES = 10, 100
_MOST_FILES, _OFFERED = 60, 12

#: The files of one split by their side. Several of one side are references.
Sides = dict[str, list[Path]]


def ask_about_sides(listing: Listing, encoding: str | None, read: Collection[Path] = ()) -> Question | None:
    """For files with equally many lines. Given the pairs that are `read`, only if those lack a split."""
    files = _candidates(listing)
    if read and all(file in read or not named_split(listing.name(file)) for file in files):
        return None
    places: dict[tuple[Path, str | None], list[Path]] = {}
    for file in files:
        places.setdefault((file.parent, named_split(file.name)), []).append(file)
    groups = [group for place in places.values() for group in _equally_long(place, encoding)]
    groups = _by_language([own for group in groups for own in _by_stem(group)], files)
    question = _question(groups, listing, encoding, "have equally many lines")
    if question and read:
        offered = {name for side in question.answers[0].values() for name in side.split(",")}
        return question if offered > set(map(listing.name, read)) else None
    return question


def ask_about_endings(listing: Listing, encoding: str | None) -> Question | None:
    """For files that differ only in their endings, however many lines they have."""
    stems: dict[Path, list[Path]] = {}
    for file in _candidates(listing):
        name = Path(plain_name(file))
        if name.suffix[1:].isalpha() and not named_split(name.suffix):
            stems.setdefault(file.with_name(name.stem), []).append(file)
    groups = [_texts(group, encoding) for group in stems.values() if 1 < len(group) <= _MOST_FILES]
    return _question(groups, listing, encoding, "are named alike")


def is_beside_splits(layout: Layout, listing: Listing) -> bool:
    """Whether the layout has no split's name, and is smaller than the texts beside it that have one."""
    if layout.complete or layout.classes or any(map(named_split, layout.splits)):
        return False
    texts = [file for file in _candidates(listing) if named_split(listing.name(file))]
    return size_of(layout.files) < size_of(texts)


def _candidates(listing: Listing) -> list[Path]:
    """The folder's own files, and those of the folders that are its splits."""
    if not listing.is_folder:
        return []
    folders = listing.folders()
    inner = folders if any(named_split(folder.name) for folder in folders) else []
    files = [*listing.files(), *(file for folder in inner[:_MOST_FILES] for file in listing.files(folder))]
    return [file for file in files if file_role(file) == "text"]


def _texts(files: Sequence[Path], encoding: str | None) -> list[Path]:
    """Records in two languages have equally many lines too, but are no pairs to translate."""
    plain = (file for file in files if is_plain_text(file, encoding))
    return [file for file in plain if not find_records(first_lines(file, encoding))]


def _equally_long(files: Sequence[Path], encoding: str | None) -> Iterator[list[Path]]:
    """Shards are often cut to one length, so that says nothing unless another file has it too."""
    if len(files) > _MOST_FILES or len(families(map(str, files))) < 2:
        return
    wholes = path_families(_texts(files, encoding))
    wholes.sort(key=lambda whole: sum(file.stat().st_size for file in whole))
    by_count: dict[int, list[list[Path]]] = {}
    for whole in wholes:
        limit = max(by_count, default=0) if whole is wholes[-1] else inf
        counts = {count_lines(file, encoding, limit) for file in whole}
        if len(counts) == 1:
            by_count.setdefault(counts.pop(), []).append(whole)
    for count, alike in by_count.items():
        group = sorted((file for whole in alike for file in whole), key=files.index)
        least = _SEVERAL_LINES if 2 * len(group) >= len(files) else _MANY_LINES
        if len(alike) > 1 and count >= least:
            yield group


def _by_stem(group: Sequence[Path]) -> list[list[Path]]:
    """news.en goes with news.formal.hi, and not with talks.en, though all are equally long."""
    stems = sorted({Path(plain_name(file)).stem for file in group}, key=len)
    parts = grouped(
        (next(stem for stem in stems if f"{file.name}.".startswith(f"{stem}.")), file) for file in group
    )
    return [list(own) for own in parts.values()] if all(own[1:] for own in parts.values()) else [list(group)]


def _by_language(groups: Sequence[list[Path]], files: Sequence[Path]) -> list[list[Path]]:
    """Where names differ in just a language, as dev.en and dev.chr do, those say which files are partners.

    Then dev and out_dev stay apart though they are equally long, and a split is not lost for being short.
    """
    if not groups:
        return []
    alike: dict[tuple[Path, tuple[str, ...], tuple[str, ...]], dict[str, Path]] = {}
    for file in files:
        words = tuple(words_of(plain_name(file)))
        for at, word in enumerate(words):
            alike.setdefault((file.parent, words[:at], words[at + 1 :]), {})[word] = file
    long = [set(group) for group in groups]
    likely = {
        name: own
        for name, own in alike.items()
        if len(own) > 1 and LANGUAGES & set(own) and any(set(own.values()) <= group for group in long)
    }
    if not likely:
        return list(groups)
    # The last such word is the language: it_test.en and news_test.en are two domains.
    endings = [own for (_, _, after), own in alike.items() if after in ((), ("txt",)) and len(own) > 1]
    partners = [own for own in endings if LANGUAGES & set(own)] or list(likely.values())
    fullest = max(partners, key=len)
    tags = set(fullest)
    partners = [own for own in partners if own in likely.values()]
    found = [
        [file for tag, file in own.items() if tag in tags]
        for own in alike.values()
        if len(tags & set(own)) > 1 and (own in partners or all(named_split(f.name) for f in own.values()))
    ]
    taken = {file for group in found for file in group}
    # A further file of their length, such as test.ref2, may be another side.
    if any(tags.isdisjoint(words_of(f.name)) for group in long if group & taken for f in group - taken):
        return list(groups)
    return [*found, *(group for group in groups if taken.isdisjoint(group))]


def _question(
    groups: Sequence[list[Path]], listing: Listing, encoding: str | None, why: str
) -> Question | None:
    by_split: dict[str, list[list[Path]]] = {}
    for group in groups:
        if len(group) > 1:
            by_split.setdefault(split_of(group[0], [group[0].parent.name]), []).append(group)
    ordered = [group for each in in_order(by_split).values() for group in each]
    if not ordered:
        return None
    splits = [_sides(group, encoding) for group in ordered]
    answers = list(islice(_answers(splits, listing, encoding), _OFFERED))
    names = listed(list(map(listing.name, ordered[0])))
    text = f"{names} {why}. If their lines are pairs, which is the source, and which the target?"
    return Question(text, [*answers, {"kind": "lm"}], "choose-files", str(listing.path))


def _sides(files: Sequence[Path], encoding: str | None) -> Sides:
    """A side is called by what is its own in a name, less the number of a reference."""
    words = [words_of(plain_name(file)) for file in files]
    start = len(os.path.commonprefix(words))  # noqa: RUF071
    end = len(os.path.commonprefix([each[start:][::-1] for each in words]))  # noqa: RUF071
    own = {file: ".".join(each[start : len(each) - end]) for file, each in zip(files, words, strict=True)}
    sides: Sides = {}
    for file, name in own.items():
        sides.setdefault(re.sub(r"(\.ref)?\.?[0-9]+$", "", name), []).append(file)
    # sentence1 and sentence2 are the two sides themselves.
    if sum(not holds_values(each[0], encoding) for each in sides.values()) < 2:
        return {
            name if len(set(own.values())) == len(own) else file.name: [file] for file, name in own.items()
        }
    return sides


def _answers(splits: Sequence[Sides], listing: Listing, encoding: str | None) -> Iterator[dict[str, str]]:
    """Each two sides, the likeliest first, and then those two with each further reference."""
    lead = splits[0]
    of_values = {side for side, files in lead.items() if holds_values(files[0], encoding)}

    # A test set whose answers are kept secret has only its source.
    tests = [set(words_of(file.name)) for file in _candidates(listing) if named_split(file.name) == "test"]
    blind = {side for side in lead if any(side in words for words in tests)}

    def rank(pair: tuple[str, str]) -> tuple[int, ...]:
        source, target = (_spelled_out(side) for side in pair)
        named = bool(source & _FIRST) + bool(target & _LAST) - bool(source & _LAST) - bool(target & _FIRST)
        references = len(lead[pair[0]]) - len(lead[pair[1]])
        return (
            len(of_values.intersection(pair)),
            # Where there are two languages, the task is likely to translate.
            bool(source & LANGUAGES) and source & LANGUAGES == target & LANGUAGES,
            references,
            -named,
            pair[0] not in blind,
            not source & ENGLISH,
            len(words_of(pair[1])),
        )

    def answer(source: str, target: str, reference: int) -> dict[str, str]:
        both = [sides for sides in splits if source in sides and target in sides]
        targets = (sides[target][min(reference, len(sides[target]) - 1)] for sides in both)
        return {
            "source": ",".join(listing.name(sides[source][0]) for sides in both),
            "target": ",".join(map(listing.name, targets)),
        }

    likeliest, *others = sorted(permutations(lead, 2), key=rank)
    for reference in range(max(len(sides.get(likeliest[1], ())) for sides in splits)):
        yield answer(*likeliest, reference)
    for pair in others:
        yield answer(*pair, 0)


def _spelled_out(side: str) -> set[str]:
    """Its words, and those that they may be short for, as inf is for informal."""
    words = set(words_of(side))
    short = tuple(word for word in words - _FIRST - _LAST if len(word) >= 3)
    return words | {word for word in _FIRST | _LAST if word.startswith(short)}


def holds_values(file: Path, encoding: str | None) -> bool:
    """Whether its lines are labels, scores or ids, and no text."""
    lines = [line.strip() for line in first_lines(file, encoding)[:200]]
    return column_shape(lines) != "text" and not any(" " in line for line in lines)
