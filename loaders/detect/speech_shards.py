"""Finding speech that comes with its audio: in tars, or in a table's cells."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from loaders.core import DataError
from loaders.detect.columns import common, could_be_data
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.manifest_columns import ORDINARY, named_transcript
from loaders.detect.samples import filter_files, first_lines, once_per_table, sampled
from loaders.detect.splits import group_splits, named_split
from loaders.detect.tables import find_tables, layout_of
from loaders.formats.arrow_leaves import holds_bytes
from loaders.formats.blobs import groups_of
from loaders.formats.columnar import Columnar
from loaders.formats.parquet import Parquet
from loaders.formats.rows import Table
from loaders.formats.samples import TEXT_ENDINGS, is_audio
from loaders.formats.tar import members_of
from loaders.io.listing import AUDIO, Listing
from loaders.io.shards import families, grouped
from loaders.io.streams import compression_of, first_bytes
from loaders.kinds.speech.lhotse import SHAR
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.shards import AudioArrow, AudioParquet, AudioTable
from loaders.kinds.speech.stretches import unsupported
from loaders.kinds.speech.tarred import ROLE, SHARDED

#: The forms of these layouts.
CELLS, WEBDATASET, TARRED = "audio cells", "WebDataset", "NeMo's tarred sets"

_OF_AUDIO = re.compile(
    rf"(.*_)?(audio|speech|sound|waveform|recording|{AUDIO})(_?(bytes|data))?", re.IGNORECASE
)
_AUDIO_MARK = re.compile(rb"fLaC|OggS|ID3|RIFF....WAVE|NIST_1A|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", re.DOTALL)
_AUDIO_MEMBER = re.compile(rf"\.({AUDIO})[\0\n]".encode(), re.IGNORECASE)
_COLUMNAR, COMPRESSED_TAR = (".parquet", ".arrow", ".feather"), re.compile(r"(.+\.)(tar\.\w+|tgz|tbz2?|txz)")
_NEMO_MANIFEST = re.compile(r"tarred_audio_manifest(?:_version_([0-9]+))?\.jsonl?")
_SHAR_FIELD = re.compile(r"(\w+)(\.[0-9]+)?\.jsonl(\.gz)?")
_SHAR_SOURCE = re.compile(rb'"sources":\s*\[\s*\{\s*"type":\s*"shar"')
#: A tar is given up after so many members, or so many if it has audio.
_GLANCED_MEMBERS, _SEARCHED_MEMBERS = 50, 20_000


def locate_cells(listing: Listing, options: Options, named: bool) -> Layout | None:
    """Parquet or Arrow files with a column of audio and a transcript."""
    files = [*files_near(listing), *files_near(listing, listing.path / "data")]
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
        files = [*files_near(listing), *(file for folder in bucketed for file in files_near(listing, folder))]
        folders = dict.fromkeys(file.parent for file in files if file.suffix == ".tar")
        manifests = [file for folder in folders for file in _manifests_in(folder, listing, options)]
    if not manifests:
        return None
    tars = (
        file for folder in dict.fromkeys(map(_tars_folder, manifests)) for file in _tars_in(folder, listing)
    )
    extras = {f"{ROLE}:{listing.name(file)}": file for file in tars}
    splits = grouped((split_by_folder(file, listing, named_split(file.name)), file) for file in manifests)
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
    files = files_near(listing)
    tars = {str(file): file for file in files if file.suffix == ".tar"}
    found = [
        tars[name]
        for family in families(tars)
        if any(once_per_table(_has_samples, tars[name]) for name in family[:3])
        for name in family
    ]
    if not found:
        return None
    if once_per_table(_is_shar, found[0]) and not _may_have_manifest(files, found):
        raise unsupported(*SHAR, listing.name(found[0]))
    for file in files:
        packed = COMPRESSED_TAR.fullmatch(str(file))
        if packed and f"{packed[1]}tar" not in tars and (error := compressed_tar(file)):
            raise error
    splits = group_splits(found, listing.path)
    if len(families(map(str, found))) == 1 and not any(map(named_split, splits)):
        splits = {split_by_folder(found[0], listing): tuple(found)}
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


def _may_have_manifest(files: Sequence[Path], tars: Sequence[Path]) -> bool:
    """Whether anything beside Shar's tars may open instead. Its cuts do, unless it has further fields."""
    folders, fields = {file.parent for file in tars}, set[str]()
    for file in files:
        if file.parent in folders and (field := _SHAR_FIELD.fullmatch(file.name)):
            fields.add(field[1])
        elif file.suffix != ".tar" and file_role(file) != "aid":
            return True
    return fields == {"cuts"} if "cuts" in fields else bool(fields)


def _is_shar(path: Path) -> bool:
    """Lhotse Shar follows each audio file with its recording as JSON, whose source has the type shar."""
    file = sampled(path)
    with file.open() as stream:
        members = islice(members_of(stream, file.size), _GLANCED_MEMBERS)
        first = next((member for member in members if member.name.endswith(".json")), None)
        if first is None:
            return False
        return bool(_SHAR_SOURCE.search(stream.read(min(first.size, 1 << 16))))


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


def files_near(listing: Listing, place: Path | None = None) -> list[Path]:
    """The files that are chosen, or else those of a folder and its folders, as far as they may be listed."""
    for depth in (1, 0):
        with suppress(OSError, DataError):
            return listing.files(place, depth)
    return []


def split_by_folder(file: Path, listing: Listing, own: str | None = None) -> str:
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
