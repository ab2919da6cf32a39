"""Finding speech whose audio files each have a transcript beside them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path

from loaders.core import DataError
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.samples import first_lines, sampled
from loaders.detect.speech_shards import COMPRESSED_TAR, files_near, split_by_folder
from loaders.detect.splits import named_split
from loaders.formats.json_lines import parse_object
from loaders.formats.samples import TEXT_ENDINGS, Sidecar, group_by_key, is_audio
from loaders.io.listing import AUDIO, Listing
from loaders.io.shards import grouped
from loaders.kinds.speech.options import Options

#: The form of this layout.
SIDECARS = "sidecars"

_NAMED_AUDIO = re.compile(rf"\w\.({AUDIO})\b", re.IGNORECASE)
_DEPTH, _GLANCED_FOLDERS = 5, 30


def locate_sidecars(listing: Listing, options: Options) -> Layout | None:
    """Audio files with a transcript beside each, under its name, in any folders."""
    if not listing.is_folder:
        return None
    glanced = (folder for folder in islice(_folders(listing), _GLANCED_FOLDERS) if listing.audio_in(folder))
    if not any(_is_transcribed(_samples_in(folder, listing)) for folder in islice(glanced, 3)):
        return None
    samples, untranscribed = dict[Path, tuple[str, ...]](), []
    for folder in filter(listing.audio_in, _folders(listing)):
        own = _samples_in(folder, listing)
        if any(len(endings) > 1 for endings in own.values()):
            samples |= own
        else:
            untranscribed.append(folder)
    if listing.patterns:
        files = listing.files() or listing.chosen_audio
        chosen = {file.with_name(file.name.partition(".")[0]) for file in files}
        samples = {f: own for f, own in samples.items() if f.with_name(f.name.partition(".")[0]) in chosen}
    if any(_is_manifest(file, len(samples), options) for file in islice(samples, 3)):
        return None
    by_path = len({file.name for file in samples}) < len(samples)
    formats = {
        file: Sidecar(sampled(file), options.encoding, endings=endings, by_path=by_path)
        for file, endings in samples.items()
    }
    own_files = {each.path for form in formats.values() for each in form.files}
    sizes = (form.beside(form.endings[-1]).size for form in formats.values())
    if not samples or is_outweighed(listing.without(own_files), sizes):
        return None
    names = {
        folder: split_by_folder(file, listing) for folder, file in {f.parent: f for f in samples}.items()
    }
    splits = grouped((names[file.parent], file) for file in samples)
    return Layout(
        splits, form=SIDECARS, grouped=True, complete=True, formats=formats, unread=tuple(untranscribed)
    )


def _folders(listing: Listing) -> Iterator[Path]:
    """Depth first. A link may lead to a folder again."""
    left, seen = [(listing.path, 0)], set[Path]()
    while left:
        folder, depth = left.pop()
        with suppress(OSError, DataError):
            inner = listing.folders(folder)
            if (real := folder.resolve()) not in seen:
                seen.add(real)
                left += [(each, depth + 1) for each in reversed(inner) if depth < _DEPTH]
                yield folder


def _samples_in(folder: Path, listing: Listing) -> dict[Path, tuple[str, ...]]:
    """Each sample's first file, and the endings of all. Texts come first, and audio last."""
    files = (file for file in listing.everything(folder) if not listing.is_backup(file))
    names = [*(file.name for file in files), *sorted(listing.audio_in(folder))]
    if any(name.lower().endswith(".trans.txt") for name in names):
        return {}  # Those are LibriSpeech's transcripts, and any others an aligner's.
    samples = {}
    for key, places, is_sample, _ in group_by_key(names):
        endings = [names[at][len(key) :] for at in places]
        endings.sort(key=lambda ending: (is_audio(ending), not ending.lower().endswith(TEXT_ENDINGS)))
        if is_sample:
            samples[folder / (key + endings[0])] = tuple(endings)
    return samples


def _is_transcribed(samples: dict[Path, tuple[str, ...]]) -> bool:
    heard = [endings for endings in samples.values() if is_audio(endings[-1])]
    return bool(heard) and 2 * sum(own[0].lower().endswith(TEXT_ENDINGS) for own in heard) >= len(heard)


def _is_manifest(file: Path, count: int, options: Options) -> bool:
    """Whether one of `count` files lists the utterances in the recording that it is named after."""
    if is_audio(file.name):
        return False
    text = "\n".join(first_lines(file, options.encoding))
    if not _NAMED_AUDIO.search(text):
        return False
    with suppress(ValueError):
        return count < 3 or "offset" in parse_object(text)
    return not file.name.endswith(".json") or text.startswith("[") or len(re.findall("(?m)^{", text)) > 1


def is_outweighed(others: Listing, sizes: Iterable[int]) -> bool:
    """Whether audio files of these sizes are only some examples beside another corpus."""
    files = [file for file in files_near(others) if file_role(file) != "aid" and file.suffix != ".tar"]
    if any(named_split(file.name) and file_role(file) != "text" for file in files):
        return True
    left = size_of(
        file for file in files if not COMPRESSED_TAR.fullmatch(file.name) and file.suffix != ".zip"
    )
    return all(total < left for total in accumulate(sizes))
