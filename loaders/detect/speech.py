"""Finding speech: stored records, a manifest of any toolkit, or LibriSpeech's folders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError
from loaders.detect.audio_folders import locate_audio_folders
from loaders.detect.clips import specify_clips
from loaders.detect.layout import Layout, Resolved
from loaders.detect.lengths import audio_column
from loaders.detect.manifest import MANIFEST, is_manifest, specify_manifest
from loaders.detect.samples import filter_files, sampled
from loaders.detect.speech_shards import (
    CELLS,
    TARRED,
    WEBDATASET,
    locate_cells,
    locate_tarred,
    locate_webdataset,
)
from loaders.detect.speech_sidecars import SIDECARS, locate_sidecars
from loaders.detect.splits import folder_split, named_split, split_of, stem_of
from loaders.detect.spread import SPREAD
from loaders.detect.toolkits import locate_tables, open_files, with_sides
from loaders.formats.tfrecord import first_keys, is_tfrecord, payloads, record_chunks
from loaders.io.access import allowed, folder_of, option_path, plain_name
from loaders.io.addresses import scan
from loaders.io.files import File
from loaders.io.listing import Listing
from loaders.io.shards import grouped
from loaders.kinds.spec import Spec
from loaders.kinds.speech.choices import LIBRISPEECH, Choices
from loaders.kinds.speech.description import NAME
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.read import frame_width
from loaders.kinds.speech.records import Utterances

TRANSCRIPTS = ".trans.txt"
#: The forms whose files come with their audio, and so are no other kind's.
WITH_AUDIO = (CELLS, SIDECARS, SPREAD, TARRED, WEBDATASET)
_DEPTH = 4  # LibriSpeech, the split, the speaker and the chapter
_SAMPLE_BYTES = 1 << 18
_SUFFIX = re.compile(r"\.tfrec(ords?)?\b", re.IGNORECASE)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    """The form of records is "". Unless speech is named, a manifest is found as tables: see `of_tables`."""
    files = filter_files(listing.files(depth=1), _is_records) if not named or options.features is None else []
    if not files and (layout := _locate_with_audio(listing, options, named)):
        return _for_speech(layout, listing, options)
    if named and not files:
        if (layout := _locate_transcripts(listing, options)) and not _is_records(layout.files[0]):
            return layout
        files = filter_files(listing.files(depth=1), lambda file: file == listing.path or _is_records(file))
    if not files or (not named and {"inputs", "targets"} <= first_keys(sampled(files[0]))):
        return None
    beside = dict.fromkeys(file.with_name(NAME) for file in files)
    extras = {f"description:{listing.name(path)}": path for path in beside if allowed(path).is_file()}
    return Layout(
        grouped((_records_split(file, listing.path), file) for file in files),
        extras,
        grouped=True,
        complete=True,
    )


def _locate_with_audio(listing: Listing, options: Options, named: bool) -> Layout | None:
    """A manifest comes before the tars that its audio came in, and before an aligner's files beside that."""
    if layout := locate_tarred(listing, options) or locate_cells(listing, options, named):
        return layout
    layout = locate_webdataset(listing, options) or locate_sidecars(listing, options)
    if (layout := layout or locate_audio_folders(listing, options)) is None:
        return None
    others = listing.without(
        [*layout.files, *(f.path for form in layout.formats.values() for f in form.files)]
    )
    with suppress(DataError):
        tables = locate_tables(others, options, False) if listing.is_folder else None
        if tables and _names_audio(tables, options):
            return None
        # A manifest may name its audio by ids alone.
        if tables and layout.form == SPREAD and of_tables(tables, others, options):
            return None
    return layout


def of_tables(tables: Layout, listing: Listing, options: Options) -> Layout | None:
    """The same files as speech, if they are a manifest. Raises `DataError` for one that is not supported."""
    layout = _for_speech(tables if tables.form else with_sides(tables, options), listing, options)
    return layout if is_manifest(layout, listing, options) else None


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    if layout.form in (CELLS, WEBDATASET, SIDECARS, SPREAD):
        return specify_clips(layout, listing, options, named)
    if layout.form:
        return specify_manifest(layout, listing, options, named)
    aids = {role: sampled(file) for role, file in layout.extras.items()}
    described = {file.path.parent: file for file in aids.values()}
    splits = {
        split: tuple(Utterances(sampled(file), description=described.get(file.parent)) for file in files)
        for split, files in layout.splits.items()
    }
    width = 0 if aids else _usual_width(list(map(sampled, layout.data_files)))
    return Spec("speech", options, splits, choices=Choices("records", width=width), aids=aids), []


def _usual_width(files: Sequence[File]) -> int:
    """The commonest frame width among the first records that are speech."""
    foreign = None
    for file in files:
        widths: Counter[int] = Counter()
        for chunk in record_chunks(file, _SAMPLE_BYTES):
            for number, payload in enumerate(payloads(chunk)[1], chunk.first_record):
                try:
                    widths.update([] if payload is None else frame_width(payload))
                except DataError as error:
                    if error.code == "other-schema" and foreign is None:
                        foreign = DataError(error.finding.message, chunk.name, number, "malformed-row")
                    widths[0] += error.code != "other-schema"
            if widths.total() >= 9 or chunk.first_record > 100:
                break
        if usable := [width for width, _ in widths.most_common() if width]:
            return usable[0]
        foreign = None if widths.total() else foreign
    if foreign is not None:
        raise foreign
    return 0


def _is_records(file: Path) -> bool:
    """A file that is named so counts even if its first bytes are damaged, so that the damage is reported."""
    name = plain_name(file)
    return bool(_SUFFIX.search(name)) or (
        not re.search(r"\.(txt|flac|wav|[ct]sv)$", name) and is_tfrecord(sampled(file))
    )


def _records_split(file: Path, opened: Path) -> str:
    """The numbered files of a folder are one split."""
    if file == opened:
        return folder_split(file, opened) or split_of(file)
    folders = [name for name in [opened.name] if name.lower() in ("train", "dev", "val", "valid", "test")]
    stem = re.sub(r"[-_.]?[0-9]+$", "", stem_of(file)) or opened.name
    return folder_split(file, opened) or split_of(file, folders, stem)


def _locate_transcripts(listing: Listing, options: Options) -> Layout | None:
    """A manifest that names audio comes before the LibriSpeech folders that may lie beside it."""
    layout = locate_tables(listing, options, True)
    if layout and not layout.form:
        layout = with_sides(layout, options)
    if not (layout and _names_audio(layout, options)):
        layout = _librispeech(listing) or layout
    return layout and _for_speech(layout, listing, options)


def _for_speech(layout: Layout, listing: Listing, options: Options) -> Layout:
    vocab = {"vocab": option_path(listing.root, options.vocab, "vocabulary file")} if options.vocab else {}
    is_toolkit = layout.form not in ("", CELLS, SIDECARS)
    notes = (f"These are transcripts in the layout of {layout.form}.",) if is_toolkit else ()
    if layout.form == SPREAD:
        return replace(layout, extras={**layout.extras, **vocab})
    return replace(layout, form=layout.form or MANIFEST, extras={**layout.extras, **vocab}, notes=notes)


def _names_audio(layout: Layout, options: Options) -> bool:
    if layout.form:
        return not layout.files[0].name.lower().endswith(TRANSCRIPTS)
    with suppress(DataError):
        return any(audio_column(table.sample()) for table in open_files(layout.files[:1], layout, options))
    return False


def _librispeech(listing: Listing) -> Layout | None:
    chosen = listing.patterns or not listing.is_folder
    files = (
        [f for f in listing.files() if f.name.lower().endswith(TRANSCRIPTS)]
        if chosen
        else list(chapters(listing.path))
    )
    # A link may lead to a chapter again, as in a circle.
    once = {file.resolve(): file for file in sorted(files, key=lambda file: -len(file.parts))}
    files = [file for file in files if once[file.resolve()] == file]
    splits = grouped((chapter_split(file, folder_of(listing.path)), file) for file in files)
    return Layout(splits, form=LIBRISPEECH, grouped=True, complete=True) if splits else None


def chapters(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """A chapter's file is named after its folders, which spares listing all the audio."""
    if (usual := folder / f"{folder.parent.name}-{folder.name}{TRANSCRIPTS}").is_file():
        yield usual
        return
    entries = sorted(
        (e for e in scan(allowed(folder)) if not e.name.startswith((".", "__"))), key=lambda e: e.name
    )
    for entry in entries:
        if entry.name.lower().endswith(TRANSCRIPTS) and entry.is_file():
            yield folder / entry.name
        elif depth and entry.is_dir():
            yield from chapters(folder / entry.name, depth - 1)


def chapter_split(file: Path, opened: Path) -> str:
    """The folder above the speaker's. One above the opened folder counts only if it names a split."""
    above = [folder for folder in file.parents[:3] if named_split(folder.name)]
    own = [folder for folder in file.parents[2:3] if folder.is_relative_to(opened) and folder != opened]
    if not (folders := own or above):
        return "train"
    name = folders[0].name
    return (named_split(name) if name.isalpha() or not own else None) or name
