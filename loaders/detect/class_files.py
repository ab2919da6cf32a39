"""Texts whose class stands in the name of their file or folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed
from loaders.core.splits import SPLIT_WORDS
from loaders.detect.classes import named_labels
from loaders.detect.containers import is_plain_text, open_table
from loaders.detect.file_roles import file_role, without_aids
from loaders.detect.layout import Layout
from loaders.detect.lengths import audio_column
from loaders.detect.pairing import pairing
from loaders.detect.samples import sampled
from loaders.detect.splits import named_split, split_of
from loaders.formats import spread
from loaders.formats.documents import Document
from loaders.formats.joined import Joined
from loaders.formats.lines import Lines
from loaders.formats.rows import Table
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.shards import MANY, grouped
from loaders.kinds.table.options import Options

#: The columns that such names give. They are also the forms of the layouts.
FILE_NAME, FOLDER_NAME = "file_name", spread.FOLDER_NAME

_OPPOSITES = "pos/neg positive/negative spam/ham subj/obj subjective/objective fake/real fake/true true/false"
_BETWEEN = ("neu", "neutral", "mixed")
_MOST_CLASSES = 1000


def locate_classes(listing: Listing, options: Options) -> Layout | None:
    """Opposites such as pos and neg are classes. Other names are if the option label says so."""
    if not listing.is_folder or options.label not in (None, FILE_NAME, FOLDER_NAME):
        return None
    if options.label != FILE_NAME and (layout := _of_folders(listing, options)):
        return layout
    return None if options.label == FOLDER_NAME else _of_files(listing, options)


def open_classes(files: Sequence[Path], layout: Layout, options: Options) -> Iterator[Table]:
    for file in files:
        constants = {layout.form: layout.classes[file]}
        if layout.form == FOLDER_NAME:
            yield Document(sampled(file), options.encoding, constants=constants)
        else:
            main = open_table(file, options) or Lines(sampled(file), options.encoding)
            yield Joined(main.file, main=main, sides=(), constants=constants)


def further_classes(classes: Mapping[Path, str], others: Sequence[Path], encoding: str | None) -> list[Path]:
    """Those of `others` that are texts and named as the files of `classes` are, as q.txt beside pos.txt."""
    manners = {_manner(file) for file in classes}
    alike = (file for file in others if file.is_file() and _manner(file) in manners)
    return [file for file in alike if is_plain_text(file, encoding)]


def _manner(file: Path) -> tuple[Path, str, int]:
    return file.parent, file.suffix, len(words_of(file.name))


def _of_folders(listing: Listing, options: Options) -> Layout | None:
    """A document a file, as in train/pos/17.txt."""
    if listing.patterns:
        by_folder = grouped((str(file.parent), file) for file in listing.files())
        folders = {files[0].parent: list(files) for files in by_folder.values()}
    else:
        own = [inner for place in _places(listing) for inner in listing.folders(place)]
        folders = {folder: listing.files(folder) for folder in own} if 1 < len(own) <= _MOST_CLASSES else {}
    least = 1 if options.label or opposites_among([folder.name for folder in folders]) else MANY
    folders = {
        folder: files
        for folder, files in folders.items()
        if len(files) >= least and folder != listing.path and not named_split(folder.name)
        if not listing.folders(folder) and _are_documents(files, options)
    }
    opposites = [] if options.label else opposites_among([folder.name for folder in folders])
    if opposites:
        folders = {folder: files for folder, files in folders.items() if folder.name.lower() in opposites}
    names = list(dict.fromkeys(folder.name for folder in folders))
    if len(names) < 2 or (not options.label and any(listing.audio())):
        return None
    questions = []
    # A few files may each hold many texts, a line each.
    if not (options.label or (opposites and all(len(files) >= MANY for files in folders.values()))):
        if listing.patterns:
            return None
        text = f"Is each file in {listed(names)} one text of its folder's class? If not, open one folder."
        questions.append(Question(text, [{"label": FOLDER_NAME}], "choose-columns", str(listing.path)))
    classes = {file: folder.name for folder, files in folders.items() for file in files}
    splits = grouped((_split(file.parent, listing), file) for file in classes)
    return Layout(splits, form=FOLDER_NAME, questions=tuple(questions), grouped=True, classes=classes)


def _of_files(listing: Listing, options: Options) -> Layout | None:
    """A text on each line, or a table, as in train.pos or Fake.csv."""
    files = listing.files() if listing.patterns else [f for p in _places(listing) for f in listing.files(p)]
    if options.label:
        files = [file for file in without_aids(files, listing) if _is_readable(file, options)]
        # The files may have a column of that name.
        if any(FILE_NAME in _sample(file, options) for file in files[:1]):
            return None
        classes = _own_words(files)
    else:
        classes = _by_opposites(without_aids(_named_as_classes(files, listing), listing), listing)
        if classes and listing.patterns:
            classes = _with_other_chosen(classes, without_aids(files, listing))
        if not all(_is_readable(file, options) and _lacks_label(file, options) for file in classes):
            return None
    if len(set(classes.values())) < 2:
        return None
    splits = grouped((_split(file, listing), file) for file in classes)
    # A table may be of another kind, such as chat.
    is_text = not open_table(next(iter(classes)), options)
    return Layout(splits, form=FILE_NAME, confident=is_text, grouped=True, classes=classes)


def _places(listing: Listing) -> list[Path]:
    return [listing.path, *(folder for folder in listing.folders() if named_split(folder.name))]


def _split(path: Path, listing: Listing) -> str:
    return split_of(path, path.relative_to(listing.path).parts[:-1], "train")


def opposites_among(words: Sequence[str]) -> list[str]:
    """Those that are classes, if two of them are opposites."""
    present = {word.lower() for word in words}
    pair = next((own for pair in _OPPOSITES.split() if set(own := pair.split("/")) <= present), None)
    return [*pair, *_BETWEEN] if pair else []


def _name_words(file: Path, listing: Listing) -> list[str]:
    return words_of(listing.name(file).lower())


def _named_as_classes(files: Sequence[Path], listing: Listing) -> list[Path]:
    words = {file: _name_words(file, listing) for file in files}
    opposites = set(opposites_among([word for own in words.values() for word in own]))
    return [file for file in files if len(opposites.intersection(words[file])) == 1]


def _by_opposites(files: Sequence[Path], listing: Listing) -> dict[Path, str]:
    """Of several sets, such as pos.txt and neg.txt beside pos_full.txt and neg_full.txt, the largest."""
    opposites = opposites_among([word for file in files for word in _name_words(file, listing)])
    classes = {file: word for file in files for word in _name_words(file, listing) if word in opposites}
    sets: dict[tuple[str, ...], dict[Path, str]] = {}
    for file, name in classes.items():
        rest = (word for word in _name_words(file, listing) if word != name and word not in SPLIT_WORDS)
        sets.setdefault(tuple(rest), {})[file] = name
    whole = (own for own in sets.values() if opposites_among(list(own.values())))
    return max(whole, key=lambda own: sum(file.stat().st_size for file in own), default=classes)


def _with_other_chosen(classes: dict[Path, str], chosen: Sequence[Path]) -> dict[Path, str]:
    """Whoever chooses q.txt with pos.txt and neg.txt means a further class, if all are named alike."""
    names = _own_words(chosen)
    are_alike = len({(file.suffix, len(words_of(file.name))) for file in chosen}) == 1
    agree = all(names.get(file, "").lower() == name for file, name in classes.items())
    return {**names, **classes} if are_alike and agree else classes


def _own_words(files: Sequence[Path]) -> dict[Path, str]:
    """Each name without its split, and without the words that all begin or end with."""
    words = [[word for word in words_of(plain_name(file)) if word not in SPLIT_WORDS] for file in files]
    start = len(os.path.commonprefix(words))  # noqa: RUF071
    end = len(os.path.commonprefix([each[start:][::-1] for each in words]))  # noqa: RUF071
    names = ("_".join(each[start : len(each) - end]) for each in words)
    return {file: name or file.stem for file, name in zip(files, names, strict=True)}


def _are_documents(files: Sequence[Path], options: Options) -> bool:
    if not all(Path(plain_name(file)).suffix.lower() in ("", ".txt") for file in files[:MANY]):
        return False
    if any(file.stem.lower() in SPLIT_WORDS for file in files[:MANY]):
        return False
    return 2 * sum(is_plain_text(file, options.encoding) for file in files[:3]) > len(files[:3])


def _is_readable(file: Path, options: Options) -> bool:
    return bool(open_table(file, options)) or (
        file_role(file) == "text" and is_plain_text(file, options.encoding)
    )


def _lacks_label(file: Path, options: Options) -> bool:
    """Pairs and manifests of audio need none."""
    sample = _sample(file, options)
    return not (named_labels(sample) or audio_column(sample) or pairing(open_table(file, options)))


def _sample(file: Path, options: Options) -> Mapping[str, Sequence[object]]:
    with suppress(DataError):  # Reading says what is wrong with it.
        return table.sample() if (table := open_table(file, options)) else {}
    return {}
