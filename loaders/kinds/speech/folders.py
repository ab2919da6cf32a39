"""Where the paths of a manifest start from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.column import clips_of
from loaders.core import Corpus, DataError, Dataset
from loaders.core.arrays import TEXT, BoolArray, matches
from loaders.core.phrases import the_option
from loaders.formats.samples import Sidecar
from loaders.formats.spread import Spread
from loaders.io.access import allowed, file_in, option_place
from loaders.io.addresses import Address
from loaders.io.files import StoredFile
from loaders.io.listing import AUDIO_ENDINGS
from loaders.io.text import head
from loaders.kinds.spec import Spec
from loaders.kinds.speech.choices import LIBRISPEECH
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.stretches import joined
from loaders.kinds.speech.subfolders import exists, folders_by_name, found_below, lies_below

_ABSOLUTE = r"^([A-Za-z]:)?/"
#: Those, addresses and commands.
_NOT_RELATIVE = rf"{_ABSOLUTE}|://|\|\s*$"
_PLACEHOLDER = r"^(\$?\{\w+\}|\$\w+)/+"
_USUAL = {"Common Voice": "clips"}
_ABOVE = 2  # A recipe runs in its own folder, and keeps manifests in data/train or data/manifests.
_LOOKED_AT = 50

#: A folder, and within it the one where each manifest's paths start.
_Way = tuple[Path, Mapping[str, str]]


def with_paths(dataset: Dataset, spec: Spec) -> tuple[Path, dict[str, Corpus]]:
    """One folder, and the splits with each row's `path` from there. No file is opened.

    Paths start beside their manifest, or else in the opened folder, or else a little above it. The first of
    these that holds each split's first file, or failing that its folder, is taken.
    """
    base = _base(dataset.root, spec.options)
    ways = _ways(base, _folders(dataset.root, spec), spec.toolkit, spec.options)
    filled = {split: _with_plain_paths(corpus, base) for split, corpus in dataset.items() if len(corpus)}
    firsts = [c.take(np.flatnonzero(_is_relative(c.attributes["audio"]))[:1]) for c in filled.values()]

    def named(way: _Way) -> list[Path]:
        files = (file_in(way[0], path) for corpus in firsts for path in _paths(corpus, way[1]).to_pylist())
        return [file for file in files if exists(file.parent)]

    root, starts = max(ways, key=lambda way: (len(named(way)), sum(map(exists, named(way)))))
    below = {}
    if spec.choices.subfolders:
        root, starts, below = base, {}, folders_by_name(base)
    for split, corpus in filled.items():
        if spec.toolkit == LIBRISPEECH:
            corpus = with_attributes(corpus, audio=_as_converted(corpus, root, starts))
        paths = _paths(corpus, starts)
        if below:
            paths = found_below(paths, split, below)
        filled[split] = with_attributes(
            corpus, path=_moved(paths, base, root) if spec.options.audio_root else paths
        )
    return root, {**dataset.splits, **filled}


def finds_audio(root: Path, toolkit: str, options: Options, names: Mapping[str, Sequence[str]]) -> bool:
    """Whether any of the audio that each manifest `names` lies where `with_paths` would look."""
    folders = {file: _folder(root, file, toolkit, options) for file in names}
    base = _base(root, options)
    for start, inside in _ways(base, folders, toolkit, options):
        for file, own in islice(names.items(), _LOOKED_AT):
            paths = _plain(pa.array([name.encode(errors="replace").decode() for name in own], TEXT), base)
            paths = _moved(paths, base, start) if options.audio_root else paths
            folder = file_in(start, inside.get(file, ""))
            if any(path and exists(file_in(folder, path)) for path in paths[:_LOOKED_AT].to_pylist()):
                return True
    return False


def finds_audio_below(root: Path, options: Options, names: Mapping[str, Sequence[str]]) -> bool:
    """Whether any lies in a folder further down, where `with_paths` looks only if the spec says so."""
    return lies_below(_base(root, options), [name for own in names.values() for name in own])


def _base(root: Path, options: Options) -> Path:
    return _audio_root(root, options.audio_root) if options.audio_root else root


def _ways(base: Path, folders: Mapping[str, str], toolkit: str, options: Options) -> list[_Way]:
    common = _common(list(folders.values()))
    own = {file: f.removeprefix(common).lstrip("/") if common else f for file, f in folders.items()}
    ways: list[_Way] = [(file_in(base, common), own), (base, own), (base, {})]
    if options.audio_root:
        return ways[posixpath.isabs(common) :]
    return ways if toolkit == LIBRISPEECH else [*ways, *((above, {}) for above in base.parents[:_ABOVE])]


def root_for_copy(dataset: Dataset, spec: Spec) -> Path | None:
    """The `audio_root` that a copy of the manifests needs, if their paths depend on where they lie."""
    if spec.choices.rows == "records" or any(isinstance(form, Sidecar) for form in spec.formats[:1]):
        return None
    folders = _folders(dataset.root, spec).values()
    if not spec.options.audio_root and all(map(posixpath.isabs, folders)):
        return None
    every = filter(None, (clips_of(corpus.fields["feats"]) for corpus in dataset.rows.values()))
    return next((clips.root for clips in every if (_is_relative(clips.paths) & ~clips.in_shards).any()), None)


def with_attributes(corpus: Corpus, **columns: pa.Array) -> Corpus:
    return replace(corpus, attributes={**corpus.attributes, **columns})


def _folders(root: Path, spec: Spec) -> dict[str, str]:
    if any(isinstance(form, Spread) for form in spec.formats[:1]):
        return {form.file.name: "" for form in spec.formats}  # It names its audio from the opened folder.
    return {
        form.file.name: _folder(root, form.file.name, spec.toolkit, spec.options) for form in spec.formats
    }


def _as_converted(corpus: Corpus, root: Path, starts: Mapping[str, str]) -> pa.Array:
    """Each utterance's file name. LibriSpeech comes as FLAC, but is often converted, wholly or in part."""

    @cache
    def names_in(chapter: str) -> set[str]:
        folder = file_in(root, starts.get(chapter, ""))
        return {file.name for file in folder.iterdir()} if exists(folder) else set()

    def found(name: str | None, file: int) -> str | None:
        if name is None or name in (there := names_in(corpus.origin.files[file])):
            return name
        endings = (*AUDIO_ENDINGS, *map(str.upper, AUDIO_ENDINGS))
        return next(filter(there.__contains__, map(name.removesuffix(".flac").__add__, endings)), name)

    return pa.array(map(found, corpus.attributes["audio"].to_pylist(), corpus.origin.file_ids.tolist()), TEXT)


def _folder(root: Path, file: str, toolkit: str, options: Options) -> str:
    """Where the layout keeps the audio of one file of transcripts."""
    inside = _USUAL.get(toolkit, "")
    if toolkit == "fairseq":
        inside = next(
            filter(None, map(str.strip, head(StoredFile.named(root, file), options.encoding, 4096))), ""
        )
    elif posixpath.basename(file) == "metadata.csv" and file_in(root, file).with_name("wavs").is_dir():
        inside = "wavs"
    folder = posixpath.normpath(posixpath.join(posixpath.dirname(file), inside))
    return "" if folder == "." else folder


def _common(folders: list[str]) -> str:
    try:
        return posixpath.commonpath(folders)
    except ValueError:  # There are none, or only some are absolute.
        return ""


def _audio_root(corpus: Path, given: str) -> Path:
    if not allowed(place := option_place(corpus, given)).is_dir():
        raise DataError(
            "There is no such folder. Correct " + the_option("audio_root") + ".", str(place), code="not-found"
        )
    return place


def _with_plain_paths(corpus: Corpus, base: Path) -> Corpus:
    return with_attributes(corpus, audio=_plain(corpus.attributes["audio"], base))


def _plain(paths: pa.Array, base: Path) -> pa.Array:
    """A manifest may have been written on Windows, or by SpeechBrain, whose placeholder is `audio_root`.

    An address counts only if it lies in `base`, which the user has named.
    """
    if isinstance(base, Address):
        inside = pc.utf8_slice_codeunits(paths, len(f"{base}/"))
        paths = pc.if_else(pc.starts_with(paths, f"{base}/"), inside, paths)
    return pc.replace_substring_regex(pc.replace_substring(paths, "\\", "/"), _PLACEHOLDER, "")


def _moved(paths: pa.Array, folder: Path, root: Path) -> pa.Array:
    """Absolute paths that lead nowhere, from `root`. Their longest end that lies in `folder` is kept."""
    first = paths.filter(matches(paths, _ABSOLUTE))[:1].to_pylist()
    if not first or folder != root or exists(file_in(Path(), first[0])):
        return paths
    cuts = (slash.end() for slash in re.finditer("/+", first[0]))
    cut = next((at for at in cuts if exists(file_in(root, first[0][at:]))), 0)
    return pc.if_else(pc.starts_with(paths, first[0][:cut]), pc.utf8_slice_codeunits(paths, cut), paths)


def _is_relative(paths: pa.Array) -> BoolArray:
    return ~matches(paths, _NOT_RELATIVE)


def _paths(corpus: Corpus, starts: Mapping[str, str]) -> pa.Array:
    if not any(starts.values()):
        return corpus.attributes["audio"]
    before = pa.array([starts[file] and f"{starts[file]}/" for file in corpus.origin.files], TEXT)
    paths = joined(before.take(corpus.origin.file_ids), corpus.attributes["audio"])
    return pc.if_else(_is_relative(corpus.attributes["audio"]), paths, corpus.attributes["audio"])
