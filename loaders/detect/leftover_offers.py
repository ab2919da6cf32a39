"""The question about files that are left over and could be data, and the order of its offers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.core import Question
from loaders.core.languages import words_of
from loaders.core.splits import is_held_out
from loaders.detect.choosing import why_unsupported
from loaders.detect.class_files import FILE_NAME, further_classes
from loaders.detect.comparing import share_rows
from loaders.detect.containers import has_segments, is_binary
from loaders.detect.file_questions import (
    choose_files,
    files_question,
    listed_with_sizes,
    patterns_of,
    size_matching,
    size_of,
)
from loaders.detect.foreign import MARKUP_ENDINGS
from loaders.detect.layout import Layout
from loaders.detect.splits import named_split, without_split
from loaders.detect.variants import extends_name
from loaders.formats.documents import Document
from loaders.formats.json_object import JsonObject
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.kinds.reading import files_to_train_on
from loaders.kinds.spec import Spec

_THROWN_OUT = frozenset(["discarded", "skipped", "rejected", "removed", "excluded", "invalid", "failed"])
_FINISHED = frozenset(["clean", "cleaned", "final"])
_WORD_LISTS = frozenset(["lexicon", "lexicons", "dictionary", "glossary", "wordlist", "vocabulary"])
#: A file that is so many times smaller than another is hardly the corpus.
_DWARFED = 50
_LOOKED_AT = 50


def ask_about_files(
    spec: Spec, read: Sequence[Path], rest: Sequence[Path], listing: Listing, layout: Layout
) -> Question:
    """Raised if its likeliest answer is not what the spec reads."""
    if any(isinstance(form, Document | JsonObject) for form in spec.formats[:1]):
        read = list(dict.fromkeys(file.parent for file in read))
    ours, theirs = patterns_of(map(listing.name, read)), patterns_of(map(listing.name, rest))
    text = (
        f"{listed_with_sizes(theirs, listing)} could be data too, beside {listed_with_sizes(ours, listing)}."
    )
    encoding = spec.options.encoding
    errors = (why_unsupported(file, encoding) for file in rest[:_LOOKED_AT] if file.is_file())
    if error := next(filter(None, errors), None):
        text += " " + str(error)
    unfit = {f for f in rest[:_LOOKED_AT] if f.is_file() and (is_binary(f) or _is_markup(f, encoding))}
    others = _together(patterns_of(listing.name(file) for file in rest if file not in unfit))[:_LOOKED_AT]
    others.sort(key=lambda names: not _THROWN_OUT.isdisjoint(words_of(names)))
    if len(spec.splits) < 2 or any(named_split(split) or is_held_out(split) for split in spec.splits):
        question = files_question(text, dict.fromkeys([",".join(ours), *others]))
        if layout.form == FILE_NAME and (classes := further_classes(layout.classes, rest, encoding)):
            every = {"files": ",".join([*ours, *map(listing.name, classes)])}
            return replace(question, answers=[*question.answers, every], readings=[every, *question.answers])
        # Any value of files settles the layout's own question too, so its offers stand for what is read.
        if asked := next((each for each in layout.questions if each.code == "choose-files"), None):
            return replace(question, readings=[*asked.offers, *question.answers[1:]])
        has_splits = any(map(named_split, spec.splits))
        # The file that is read may be one of a series.
        series = [] if has_splits else _together([*ours, *theirs])
        choices = [",".join(ours), *(names for names in series if names.startswith(f"{ours[0]},")), *others]
        if (ranked := _likeliest_first(choices, listing, has_splits)) != [
            a["files"] for a in question.answers
        ]:
            question = replace(question, readings=[{"files": names} for names in ranked])
        if spec.kind == "lm" and not spec.columns and (sides := _as_sides(read, rest, listing)):
            return replace(question, answers=[*question.answers, sides], readings=())
        return question
    # Files that are named as no split may be corpora of their own, or a whole and its parts.
    splits = [[file.path for form in forms for file in form.files] for forms in spec.splits.values()]
    splits.sort(key=size_of, reverse=True)
    alone = [",".join(patterns_of(map(listing.name, files))) for files in splits[:_LOOKED_AT]]
    choices = sorted([*alone, *others], key=_is_word_list)
    if not share_rows([files[0] for files in splits], encoding, search=True):
        # Texts are mostly the parts of one corpus, and tables mostly are not.
        joined = [files_to_train_on(spec)] if spec.kind == "lm" else []
        choices = [*joined, *choices, ",".join(ours)]
    raise choose_files(text, listing.path, list(dict.fromkeys(choices)))


def _likeliest_first(choices: Sequence[str], listing: Listing, has_splits: bool) -> list[str]:
    """Of values for `files`. The first is what is read. If it `has_splits`, it stays first unless tiny."""
    sizes = {names: sum(size_matching(name, listing) for name in names.split(",")) for names in choices}
    leads = {names: listing.root / names.partition(",")[0] for names in choices}

    def doubts(names: str) -> tuple[bool, ...]:
        is_tiny = _DWARFED * sizes[names] < max(sizes.values())
        if has_splits:
            return (is_tiny,)
        is_variant = any(extends_name(leads[names], other) for other in leads.values())
        is_split = "," in names and all(map(named_split, names.split(",")))
        return is_tiny, not is_split, _is_word_list(names), not _is_finished(names), is_variant

    return sorted(sizes, key=doubts)


def _is_markup(file: Path, encoding: str | None) -> bool:
    """Whether it is XML that no kind reads. As running text, its tags would be words."""
    is_xml = plain_name(file).lower().endswith(MARKUP_ENDINGS) and not has_segments(file, encoding)
    return is_xml and why_unsupported(file, encoding) is not None


def _is_word_list(names: str) -> bool:
    """Whether files are named as a lexicon is, which mostly serves the sentences beside it."""
    return not _WORD_LISTS.isdisjoint(words_of(names))


def _is_finished(names: str) -> bool:
    """Whether files are named as what came of the others."""
    return not _FINISHED.isdisjoint(words_of(names))


def _as_sides(read: Sequence[Path], rest: Sequence[Path], listing: Listing) -> dict[str, str] | None:
    """The answer that pairs each file with the one that is left over under its name."""
    partners = {plain_stem(file): file for file in rest if file.is_file()}
    if len(partners) != len(read) or set(partners) != set(map(plain_stem, read)):
        return None
    targets = (partners[plain_stem(file)] for file in read)
    return {"source": ",".join(map(listing.name, read)), "target": ",".join(map(listing.name, targets))}


def plain_stem(file: Path) -> Path:
    return file.with_name(file.name.partition(".")[0] or file.name)


def _together(names: Sequence[str]) -> list[str]:
    """Values for `files`, each with the splits of one corpus, or a series such as 7-A.csv and 7-B.csv."""
    groups: dict[str, list[str]] = {}
    for name in names:
        shared = re.sub("[a-z]+", lambda word: "*" if is_held_out(word[0]) else word[0], without_split(name))
        shared = re.sub(r"(?<=[-_. ])[a-z](?![a-z])", "*", shared)
        groups.setdefault(shared, []).append(name)
    return list(map(",".join, groups.values()))
