"""Finding the transcripts of audio: a manifest of any toolkit, or LibriSpeech's folders."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loaders.core import DataError
from loaders.corpora.kind import Layout
from loaders.corpora.manifests import audio_column
from loaders.corpora.speech.options import Options
from loaders.corpora.splits import grouped, named_split
from loaders.corpora.transcripts import locate_tables, open_files, with_sides
from loaders.io.access import allowed, folder_of, option_path
from loaders.io.listing import Listing

LIBRISPEECH, MANIFEST = "LibriSpeech", "manifest"

_ENDING = ".trans.txt"
_DEPTH = 4  # LibriSpeech, the split, the speaker and the chapter


def locate_transcripts(listing: Listing, options: Options) -> Layout | None:
    """A manifest that names audio comes before the LibriSpeech folders that may lie beside it."""
    layout = locate_tables(listing, options, True, None)
    if layout and not layout.form:
        layout = with_sides(layout, options)
    if not (layout and _names_audio(layout, options)):
        layout = _librispeech(listing) or layout
    return layout and _for_speech(layout, listing, options)


def _for_speech(layout: Layout, listing: Listing, options: Options) -> Layout:
    vocab = {"vocab": option_path(listing.path, options.vocab, "vocabulary file")} if options.vocab else {}
    return replace(
        layout,
        form=layout.form or MANIFEST,
        extras={**layout.extras, **vocab},
        notes=(f"These are transcripts in the layout of {layout.form}.",) * bool(layout.form),
        by_file=layout.by_file and _for_speech(layout.by_file, listing, options),
    )


def _names_audio(layout: Layout, options: Options) -> bool:
    if layout.form:
        return not layout.files[0].name.lower().endswith(_ENDING)
    with suppress(DataError):
        return any(audio_column(table.sample()) for table in open_files(layout.files[:1], layout, options))
    return False


def _librispeech(listing: Listing) -> Layout | None:
    chosen = listing.patterns or not listing.is_folder
    files = (
        [f for f in listing.files() if f.name.lower().endswith(_ENDING)]
        if chosen
        else _chapters(listing.path)
    )
    splits = grouped((_split(file, folder_of(listing.path)), file) for file in files)
    return Layout(splits, form=LIBRISPEECH, grouped=True) if splits else None


def _chapters(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """A chapter's file is named after its folders, which spares listing all the audio."""
    if (usual := folder / f"{folder.parent.name}-{folder.name}{_ENDING}").is_file():
        yield usual
        return
    with os.scandir(allowed(folder)) as scan:
        entries = sorted((e for e in scan if not e.name.startswith((".", "__"))), key=lambda e: e.name)
    for entry in entries:
        if entry.name.lower().endswith(_ENDING) and entry.is_file():
            yield folder / entry.name
        elif depth and entry.is_dir():
            yield from _chapters(folder / entry.name, depth - 1)


def _split(file: Path, opened: Path) -> str:
    """The folder above the speaker's. One above the opened folder counts only if it names a split."""
    above = [folder for folder in file.parents[:3] if named_split(folder.name)]
    own = [folder for folder in file.parents[2:3] if folder.is_relative_to(opened) and folder != opened]
    if not (folders := own or above):
        return "train"
    name = folders[0].name
    return (named_split(name) if name.isalpha() or not own else None) or name
