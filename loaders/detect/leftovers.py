"""Every file and folder that a spec does not read: why not, and a question if it could be data."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from loaders.core import DataError
from loaders.core.languages import words_of
from loaders.detect.cells import cell_shape, is_sentence
from loaders.detect.choosing import corpora_in, holds_audio, why_unsupported
from loaders.detect.comparing import COMPARED_FILES, count_lines
from loaders.detect.containers import is_binary, is_plain_xml
from loaders.detect.file_questions import (
    not_beside,
    size_of,
)
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout, Resolved
from loaders.detect.leftover_offers import ask_about_files, plain_stem
from loaders.detect.samples import first_lines, judge_shards, sampled
from loaders.detect.speech_shards import TARRED, WEBDATASET
from loaders.detect.splits import named_split, without_split
from loaders.detect.twins import are_twins, bare_path, is_renamed_twin
from loaders.detect.variants import is_specimen
from loaders.io.access import allowed
from loaders.io.listing import AUDIO_ENDINGS, Listing
from loaders.io.text import refuse_damaged, require_text
from loaders.kinds.spec import DOCUMENT, NO_DATA, UNREAD, Spec
from loaders.kinds.speech import description
from loaders.kinds.speech.tarred import SHARDED

#: Lhotse describes the same audio three times over.
_BESIDE_CUTS = re.compile("recordings|supervisions|features")
_OF_KALDI = re.compile(r"(utt|spk|reco)2[a-z_]+|(feats|vad|cmvn)\.scp")
_ABOUT_FILE = re.compile(r"(.+)[-_.](meta|metadata|info)", re.IGNORECASE)
_OUTPUTS = frozenset(["pred", "preds", "prediction", "predictions", "submission", "results", "metrics"])
_IDS = frozenset(["id", "ids", "index", "indices", "idx"])
_SETTINGS = (".yml", ".yaml")
#: A corpus can be written in these too.
_OF_TEXTS = (".txt", ".md", ".rst", ".html", ".log", *_SETTINGS)
_SEVERAL_DOCUMENTS, _LONG_DOCUMENT = 5, 1 << 18
_MOST_ENTERED = 200
_LOOKED_AT = 50


def account_for_files(spec: Spec, layout: Layout, listing: Listing) -> Resolved:
    read = {file.path for file in spec.files}
    # An empty file has no format, but it is one of its split's.
    empty = [file for file in layout.data_files if file not in read and _is_empty(file, spec)]
    spec = replace(spec, aids={**spec.aids, **{f"empty:{listing.name(f)}": sampled(f) for f in empty}})
    if not listing.is_folder:
        return spec, []
    read.update(empty)
    root = listing.path
    homes = {file.parent for file in read}
    entered = {root, *(up for home in homes for up in (home, *home.parents) if up.is_relative_to(root))}
    listed_folders = sorted(entered, key=lambda folder: (len(folder.parts), folder))[:_MOST_ENTERED]
    files = [file for folder in listed_folders for file in listing.everything(folder) if file not in read]
    folders = [
        inner for folder in listed_folders for inner in listing.folders(folder) if inner not in entered
    ]
    is_data = judge_shards(files, lambda file: _could_be_data(file, layout, listing, spec))
    ignored = {listing.name(file): UNREAD if is_data[file] else NO_DATA for file in files}
    documents = [
        file for folder in listed_folders for file in listing.passed_over(folder) if file not in read
    ]
    ignored |= {listing.name(file): DOCUMENT for file in documents}
    own = [file.path for form in spec.formats for file in form.files]
    settings = [file for file in files if file.suffix in _SETTINGS]
    doubtful = [] if layout.complete else _doubtful_documents([*documents, *settings], own, spec)
    ignored |= {listing.name(file): UNREAD for file in doubtful}
    ignored |= {f"{listing.name(f)}/": _folder_role(f, layout, listing, spec) for f in folders}
    ignored |= {f"{listing.name(folder)}/": UNREAD for folder in layout.unread}
    if spec.kind != "speech":
        ignored |= dict.fromkeys(_loose_audio(listed_folders, listing), UNREAD)
    settled = {*layout.variants, *(listing.root / name for name in spec.ignored)}
    spec = replace(spec, ignored=ignored)
    if layout.complete or listing.patterns or _names_sides(spec):
        return spec, []
    corpora = corpora_in([f for f in folders if f not in settled and not _serves_audio(f, spec)], listing)
    unread = [file for file in files if is_data[file] and file not in settled]
    is_aside = judge_shards(
        unread, lambda f: is_specimen(f, own) or _is_side_note(f, own, spec) or _is_no_corpus(f, own, spec)
    )
    unread = [file for file in unread if not is_aside[file]]
    corpora = [folder for folder in corpora if not _lists_only_ids(folder, listing, own, spec)]
    rest = not_beside([*unread, *doubtful, *corpora], own, listing)
    if not (rest := _without_copies(rest, own, spec.options.encoding)):
        return spec, []
    for file in rest[:_LOOKED_AT]:
        if file.is_file() and named_split(file.name):
            refuse_damaged(sampled(file))
    return spec, [ask_about_files(spec, [*own, *empty], rest, listing, layout)]


def _loose_audio(folders: Sequence[Path], listing: Listing) -> list[str]:
    """The audio that lies among the files which are read, as a glob for each folder and ending."""
    globs = {
        folder / f"*.{name.rpartition('.')[2]}" for folder in folders for name in listing.audio_in(folder)
    }
    return sorted(map(listing.name, globs))


def _without_copies(others: Sequence[Path], read: Sequence[Path], encoding: str | None) -> list[Path]:
    """A copy has the rows of a file that is read, or has its stem and a format that is not read."""
    originals = {bare_path(file): file for file in read} if others else {}

    def is_copy(file: Path) -> bool:
        if not file.is_file():
            return False
        if (original := originals.get(bare_path(file))) is None:
            return (
                len(read) == 1 and len(others) <= COMPARED_FILES and is_renamed_twin(read[0], file, encoding)
            )
        if file.suffix in _SETTINGS or is_binary(file) or why_unsupported(file, encoding):
            return True
        return is_plain_xml(file, encoding) or are_twins(original, file, encoding)

    # If dev.conll is asked about, its offer needs train.conll too.
    open_names = {without_split(f.name) for f, copied in judge_shards(others, is_copy).items() if not copied}
    return [file for file in others if without_split(file.name) in open_names]


def _is_side_note(file: Path, read: Sequence[Path], spec: Spec) -> bool:
    """Whether a smaller file is only listed.

    So is train_metadata.csv beside train.csv, and one in a format that is not read, unless it could be a
    further split.
    """
    if about := _ABOUT_FILE.fullmatch(file.stem) or _ABOUT_FILE.fullmatch(file.name):
        described = [own for own in read if own.parent == file.parent and own.stem == about[1]]
        return size_of([file]) < size_of(described)
    if (named_split(file.name) and any(map(named_split, spec.splits))) or size_of([file]) >= size_of(read):
        return False
    return why_unsupported(file, spec.options.encoding) is not None


def _is_no_corpus(file: Path, read: Sequence[Path], spec: Spec) -> bool:
    """Whether a smaller file lists ids or addresses, or is a model's output without sentences."""
    if size_of([file]) >= size_of(read) or file_role(file) == "structured":
        return False
    lines = [line.strip() for line in first_lines(file, spec.options.encoding)[:200] if line.strip()]
    if not _OUTPUTS.isdisjoint(words_of(file.name)):
        return not any(is_sentence(cell) for line in lines[1:] for cell in re.split("[\t,;]", line))
    # Ids may choose the rows of a split, unless the files that are read are splits already.
    if named_split(file.name) and not any(map(named_split, spec.splits)):
        return False
    lines = [line for line in lines if not line.startswith("#")]
    is_numbered = not _IDS.isdisjoint(words_of(file.name))
    shapes = ("key", "path", "number") if is_numbered else ("key", "path")
    return len(set(lines)) == len(lines) >= _SEVERAL_DOCUMENTS and all(
        cell_shape(each) in shapes for each in lines[1:]
    )


def _lists_only_ids(folder: Path, listing: Listing, read: Sequence[Path], spec: Spec) -> bool:
    """As a folder of folds does."""
    files = listing.files(folder)
    is_flat = 0 < len(files) <= _LOOKED_AT and not listing.folders(folder)
    return is_flat and all(_is_no_corpus(file, read, spec) for file in files)


def _folder_role(folder: Path, layout: Layout, listing: Listing, spec: Spec) -> str:
    """One that holds just a licence or a script is no data."""
    if _serves_audio(folder, spec):
        return "audio"
    if spec.toolkit == TARRED and folder.name == SHARDED:
        return NO_DATA
    with suppress(OSError, DataError):
        entries = list(islice(allowed(folder).iterdir(), _SEVERAL_DOCUMENTS))
        if len(entries) < _SEVERAL_DOCUMENTS and not (listing.folders(folder) or holds_audio(folder)):
            is_data = any(_could_be_data(file, layout, listing, spec) for file in listing.everything(folder))
            is_long = size_of(listing.passed_over(folder)) > _LONG_DOCUMENT
            return UNREAD if is_data or is_long else NO_DATA
    return UNREAD


def _doubtful_documents(documents: Sequence[Path], read: Sequence[Path], spec: Spec) -> list[Path]:
    """Those that have a line for each line of a file that is read, or that outweigh the data."""
    doubtful, encoding = list[Path](), spec.options.encoding
    by_stem = {plain_stem(file): file for file in read} if documents and spec.kind == "lm" else {}
    for document in documents:
        if (partner := by_stem.get(plain_stem(document))) is None:
            continue
        lines = count_lines(document, encoding)
        if lines > 1 and count_lines(partner, encoding, lines) == lines:
            doubtful.append(document)
    for suffix in _OF_TEXTS:
        alike = [file for file in documents if file.suffix.lower() == suffix and file not in doubtful]
        is_much = len(alike) >= _SEVERAL_DOCUMENTS or size_of(alike) > _LONG_DOCUMENT
        if is_much and size_of(alike) > size_of(read):
            doubtful += alike
    return doubtful


def _is_empty(file: Path, spec: Spec) -> bool:
    lines = first_lines(file, spec.options.encoding)
    return "".join("".join(lines).split()) in ("", "[]") and (bool(lines) or file.stat().st_size < 100)


def _names_sides(spec: Spec) -> bool:
    """`source` and `target` choose among the files, unless they name columns."""
    given = getattr(spec.options, "source", None) or getattr(spec.options, "target", None)
    return bool(given) and not spec.columns


def _serves_audio(folder: Path, spec: Spec) -> bool:
    """Whether it holds a manifest's audio, or records that were prepared from audio."""
    is_speech = spec.kind == "speech" or bool(spec.toolkit)
    return is_speech and holds_audio(folder, (*AUDIO_ENDINGS, description.NAME))


def _could_be_data(file: Path, layout: Layout, listing: Listing, spec: Spec) -> bool:
    if (
        file_role(file) == "aid"
        or file.suffix in _SETTINGS
        or listing.is_backup(file)
        or not file.stat().st_size
    ):
        return False
    if _BESIDE_CUTS.search(file.name) and "cuts" in words_of(layout.files[0].name):
        return False
    if spec.toolkit == "Kaldi" and _OF_KALDI.fullmatch(file.name):
        return False
    if named_split(file.name) or (spec.toolkit == WEBDATASET and file.suffix == ".tar"):
        return True
    if is_binary(file):
        return False
    try:
        require_text(sampled(file), spec.options.encoding)
    except DataError as error:
        # An archive is mostly what the corpus came in. Parquet and records hold NUL bytes.
        return error.code != "unsupported-format"
    return True
