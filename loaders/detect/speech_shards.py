"""Finding speech that comes with its audio: in tars, in a table's cells, or beside each transcript."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path

import pyarrow as pa

from loaders.core import DataError
from loaders.detect.columns import common, could_be_data
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.manifest_columns import ORDINARY, named_transcript
from loaders.detect.samples import filter_files, first_lines, once_per_table, sampled
from loaders.detect.splits import group_splits, named_split
from loaders.detect.tables import find_tables, layout_of
from loaders.formats.arrow_leaves import holds_bytes
from loaders.formats.blobs import groups_of
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import parse_object
from loaders.formats.parquet import Parquet
from loaders.formats.rows import Table
from loaders.formats.samples import TEXT_ENDINGS, Sidecar, group_by_key, is_audio
from loaders.formats.tar import members_of
from loaders.io.listing import AUDIO, Listing
from loaders.io.shards import families, grouped
from loaders.io.streams import compression_of, first_bytes
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.shards import AudioArrow, AudioParquet, AudioTable
from loaders.kinds.speech.stretches import unsupported
from loaders.kinds.speech.tarred import ROLE, SHARDED

#: The forms of these layouts.
CELLS, WEBDATASET, TARRED, SIDECARS = (
    "audio cells",
    "WebDataset",
    "NeMo's tarred sets",
    "sidecars",
)

_OF_AUDIO = re.compile(
    rf"(.*_)?(audio|speech|sound|waveform|recording|{AUDIO})(_?(bytes|data))?", re.IGNORECASE
)
_AUDIO_MARK = re.compile(rb"fLaC|OggS|ID3|RIFF....WAVE|NIST_1A|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", re.DOTALL)
_AUDIO_MEMBER = re.compile(rf"\.({AUDIO})[\0\n]".encode(), re.IGNORECASE)
_COLUMNAR, _COMPRESSED_TAR = (".parquet", ".arrow", ".feather"), re.compile(r"(.+\.)(tar\.\w+|tgz|tbz2?|txz)")
_NAMED_AUDIO = re.compile(rf"\w\.({AUDIO})\b", re.IGNORECASE)
_NEMO_MANIFEST = re.compile(r"tarred_audio_manifest(?:_version_([0-9]+))?\.jsonl?")
_DEPTH, _GLANCED_FOLDERS = 5, 30
#: A tar is given up after so many members, or so many if it has audio.
_GLANCED_MEMBERS, _SEARCHED_MEMBERS = 50, 20_000


def locate_cells(listing: Listing, options: Options, named: bool) -> Layout | None:
    """Parquet or Arrow files with a column of audio and a transcript."""
    files = [*_near(listing), *_near(listing, listing.path / "data")]
    if not any(file.suffix in _COLUMNAR for file in files):
        return None
    errors: list[DataError] = []

    def is_speech(table: Table) -> bool:
        try:
            own = once_per_table(with_audio, table) if isinstance(table, Columnar) else None
            return own is not None and (named or _has_transcript(own))
        except DataError as error:
            errors.append(error)
            return False

    try:
        tables = find_tables(listing, options, False, is_speech)
    except DataError:
        return None  # As a table, it says what is wrong with it.
    if not tables:
        return None
    if errors:
        raise errors[0]
    return replace(layout_of(listing, tables, options), form=CELLS, confident=True, is_sharded=True)


def with_audio(table: Columnar) -> AudioTable | None:
    """None unless one column is plainly the audio."""
    with table.reading():
        schema = table.schema()
    stated = _features(schema)
    found = [
        field.name
        for field in schema
        if _is_decoded(field.type) or (_is_stored(field.type) and _holds_audio(table, field.name, stated))
    ]
    if "audio" not in found and len(found) != 1:
        return None
    form = AudioParquet if isinstance(table, Parquet) else AudioArrow
    return form(table.file, audio="audio" if "audio" in found else found[0])


def _features(schema: pa.Schema) -> dict[str, str]:
    """The types that `datasets` states."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {name: each["_type"] for name, each in features.items() if "_type" in each}
    return {}


def _is_stored(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind) and "bytes" in kind.names:
        kind = kind["bytes"].type
        if pa.types.is_null(kind):
            return True
    return holds_bytes(kind) and not pa.types.is_nested(kind)


def _is_decoded(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {"array", "sampling_rate"} <= set(kind.names)


def _holds_audio(table: Columnar, column: str, stated: dict[str, str]) -> bool:
    """By its type or its name, or else by its first bytes."""
    if stated.get(column, "Value") != "Value":
        return stated[column] == "Audio"
    if _OF_AUDIO.fullmatch(column):
        return True
    if not named_transcript(table.sample()):
        return False
    table.refuse_expansion([column])
    for group in islice(groups_of(table, column), 1):
        cells = (cell["bytes"] if isinstance(cell, dict) else cell for cell in group.cells[:5].to_pylist())
        return any(_AUDIO_MARK.match(cell or b"") for cell in cells)
    return False


def _has_transcript(table: AudioTable) -> bool:
    sample = common(table.sample())
    texts = [name for name in sample if not ORDINARY.fullmatch(name) and could_be_data(name, sample[name])]
    return bool(named_transcript(sample)) or (len(texts) == 1 and "." not in texts[0])


def locate_tarred(listing: Listing, options: Options) -> Layout | None:
    """Manifests of NeMo beside their tars. That of a whole set comes before its sharded copies."""
    if not listing.is_folder or listing.patterns:
        manifests = filter_files(listing.files(), lambda file: _is_tarred(file, listing, options))
    else:
        # NeMo may sort a split into buckets by duration.
        bucketed = (folder for folder in listing.folders() if (folder / "bucket1").is_dir())
        files = [*_near(listing), *(file for folder in bucketed for file in _near(listing, folder))]
        folders = dict.fromkeys(file.parent for file in files if file.suffix == ".tar")
        manifests = [file for folder in folders for file in _manifests_in(folder, listing, options)]
    if not manifests:
        return None
    tars = (
        file for folder in dict.fromkeys(map(_tars_folder, manifests)) for file in _tars_in(folder, listing)
    )
    extras = {f"{ROLE}:{listing.name(file)}": file for file in tars}
    splits = grouped((_split(file, listing, named_split(file.name)), file) for file in manifests)
    return Layout(splits, extras, TARRED, grouped=True, complete=True)


def _manifests_in(folder: Path, listing: Listing, options: Options) -> list[Path]:
    files = listing.files(folder)
    whole = {int(found[1] or 0): file for file in files if (found := _NEMO_MANIFEST.fullmatch(file.name))}
    candidates = [whole[max(whole)]] if whole else listing.files(folder / SHARDED) or files
    return filter_files(candidates, lambda file: _is_tarred(file, listing, options))


def _is_tarred(file: Path, listing: Listing, options: Options) -> bool:
    """Early versions of NeMo wrote no shard_id."""
    if file.suffix not in (".json", ".jsonl"):
        return False
    first = "".join(first_lines(file, options.encoding)[:1])
    is_marked = '"shard_id"' in first or _NEMO_MANIFEST.fullmatch(file.name) or file.parent.name == SHARDED
    return bool(
        is_marked and ('"audio_filepath"' in first or not first) and _tars_in(_tars_folder(file), listing)
    )


def _tars_folder(manifest: Path) -> Path:
    return manifest.parent.parent if manifest.parent.name == SHARDED else manifest.parent


def _tars_in(folder: Path, listing: Listing) -> list[Path]:
    return [file for file in listing.everything(folder) if file.suffix == ".tar"]


def locate_webdataset(listing: Listing, options: Options) -> Layout | None:
    """If one of some numbered tars has samples of speech then all are read, however broken."""
    files = _near(listing)
    tars = {str(file): file for file in files if file.suffix == ".tar"}
    found = [
        tars[name]
        for family in families(tars)
        if any(once_per_table(_has_samples, tars[name]) for name in family[:3])
        for name in family
    ]
    if not found:
        return None
    for file in files:
        packed = _COMPRESSED_TAR.fullmatch(str(file))
        if packed and f"{packed[1]}tar" not in tars and (error := compressed_tar(file)):
            raise error
    splits = group_splits(found, listing.path)
    if len(families(map(str, found))) == 1 and not any(map(named_split, splits)):
        splits = {_split(found[0], listing): tuple(found)}
    return Layout(splits, form=WEBDATASET, is_sharded=True)


def _has_samples(path: Path) -> bool:
    """Whether some audio in it shares its name with another member."""
    file, audio, others = sampled(path), set[str](), set[str]()
    with file.open() as stream:
        for count, member in enumerate(members_of(stream, file.size)):
            if member.type != "folder":
                key = re.sub(r"\.[^/]*$", "", member.name)
                (audio if is_audio(member.name) else others).add(key)
                if key in audio and key in others:
                    return True
            is_likely = audio or member.name.lower().endswith(TEXT_ENDINGS)
            if count > (_SEARCHED_MEMBERS if is_likely else _GLANCED_MEMBERS):
                break
    return False


def compressed_tar(path: Path) -> DataError | None:
    """The refusal of a file that is a compressed tar of audio."""
    file = sampled(path)
    if (compression := compression_of(file, first_bytes(file, 16))) in (None, "xlsx"):
        return None
    start = first_bytes(file, 1 << 16, compression)
    if start[257:262] != b"ustar" or not _AUDIO_MEMBER.search(start):
        return None
    remedy = (
        f"Its members cannot be read in place. If it is a shard, decompress it to a .tar ({compression} -d), "
        "which is hardly larger. Otherwise unpack it, and open the folder."
    )
    return unsupported("A compressed tar of audio", remedy, file.name)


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
    names = {folder: _split(file, listing) for folder, file in {f.parent: f for f in samples}.items()}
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
    files = [file for file in _near(others) if file_role(file) != "aid" and file.suffix != ".tar"]
    if any(named_split(file.name) and file_role(file) != "text" for file in files):
        return True
    left = size_of(
        file for file in files if not _COMPRESSED_TAR.fullmatch(file.name) and file.suffix != ".zip"
    )
    return all(total < left for total in accumulate(sizes))


def _near(listing: Listing, place: Path | None = None) -> list[Path]:
    """The files that are chosen, or else those of a folder and its folders, as far as they may be listed."""
    for depth in (1, 0):
        with suppress(OSError, DataError):
            return listing.files(place, depth)
    return []


def _split(file: Path, listing: Listing, own: str | None = None) -> str:
    """By the topmost folder that names one. Beside such folders, any other is a split too."""
    folders = file.parts[len(listing.path.parts) : -1]
    if name := next(filter(named_split, folders), None):
        return (named_split(name) if name.isalpha() else None) or name
    if own:
        return own
    if folders and any(named_split(folder.name) for folder in listing.folders()):
        return folders[0]
    # The folder that is opened may have any name, such as test_run.
    own_name = listing.path.name if listing.is_folder else ""
    split = named_split(own_name)
    return split if split and (own_name.isalpha() or "-" in split) else "train"
