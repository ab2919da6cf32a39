"""Transcripts as speech toolkits keep them, with lengths and audio paths in files beside them."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Finding
from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, assumed
from loaders.core.spelling import count_of, listed
from loaders.corpora.context import ReadContext
from loaders.corpora.grouping import patterns_of
from loaders.corpora.kind import Layout
from loaders.corpora.shards import those
from loaders.corpora.splits import ROLES, group_splits, grouped, named_split, role_of, split_of, without_split
from loaders.corpora.tables import find_tables, is_open, layout_of
from loaders.formats import open_table, open_tables
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.joined import Joined, Keyed, Lookup, SideFile, read_whole
from loaders.formats.json_lines import JsonLines
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.pairs import pairing, stays_table, transcript_names
from loaders.formats.roles import NUMBER, column_roles
from loaders.formats.rows import Format, Selected, Table
from loaders.io.access import folder_of, plain_name
from loaders.io.listing import AUDIO, Listing
from loaders.io.text import head

_KALDI = ("segments", "wav.scp", "utt2spk", "utt2dur", "utt2num_frames", "reco2dur", "feats.scp")
_LABELS = (".wrd", ".WRD", ".ltr", ".LTR", ".phn", ".PHN")
_CLIPS = "clip_durations.tsv"
_AUDIO_ROW = re.compile(rf".+\.({AUDIO})\t[0-9]+\s*", re.IGNORECASE)
_KEYED = re.compile(r"text|.*\.trans\.txt|.*transcripts?.*\.txt")


def locate_tables(
    listing: Listing, options: ColumnOptions, named: bool, tokenizer: str | None
) -> Layout | None:
    """In a toolkit's layout, if they are in one."""
    tables = find_tables(listing, options, named, lambda t: not pairing(t) or stays_table(t, tokenizer))
    plain = layout_of(listing, tables, options) if tables else None
    layout = _locate(listing, options, plain)
    return _doubt_lost_splits(listing, layout) if layout else plain


def _doubt_lost_splits(listing: Listing, layout: Layout) -> Layout:
    """A split's file may be too broken to be known for the toolkit's, or lack the file that goes with it."""
    if not layout.grouped or listing.patterns or not listing.is_folder:
        return layout
    first, read = layout.files[0], (None, *map(role_of, layout.splits))
    alike = (file for file in listing.files() if without_split(file.name) == without_split(first.name))
    if not (lost := [file.name for file in alike if role_of(file.name) not in read]):
        return layout
    statement = (
        f"Reading left out {listed(lost)}, as not in the layout of {layout.form} or without its side file."
    )
    doubt = assumed(statement, None, None, {"files": ",".join(patterns_of(map(listing.name, layout.files)))})
    return replace(layout, doubts=(doubt,))


def with_sides(layout: Layout, options: ColumnOptions) -> Layout:
    """Plain tables in their toolkit's layout. A file that is opened alone needs its sides to find audio."""
    first = layout.files[0]
    if "supervisions" in first.name and _recordings(first).is_file():
        return _layout("Lhotse", layout.splits, lambda file: [_recordings(file)])
    if _is_common_voice(first, options):
        return _layout("Common Voice", layout.splits, lambda file: [file.with_name(_CLIPS)])
    return layout


def open_files(
    files: Sequence[Path], layout: Layout, options: ColumnOptions, audio: bool = False
) -> Iterator[Table]:
    """With `audio`, the side files give all that it takes to find each row's stretch of it."""
    if layout.form in _FORMS:
        return (_FORMS[layout.form](file, options, audio) for file in files)
    return _with_headers(open_tables(files, options), options)


def _locate(listing: Listing, options: ColumnOptions, plain: Layout | None) -> Layout | None:
    """`plain` is the layout of the same files as tables that know nothing of each other."""
    files = listing.files() or listing.files(depth=1)
    tables = [file for each in (plain.splits.values() if plain else ()) for file in each]
    if texts := [file for file in listing.files(depth=1) if _is_kaldi(file, listing, options)]:
        splits = grouped((_kaldi_split(file, listing, texts), file) for file in texts)
        return _layout("Kaldi", splits, lambda file: [file.with_name(name) for name in _KALDI])
    manifests = [file for file in files if file.suffix == ".tsv"]
    if manifests := those(manifests, lambda file: _is_fairseq(file, options)):
        return _layout(
            "fairseq", group_splits(manifests, listing.path), lambda f: list(map(f.with_suffix, _LABELS))
        )
    if not (plain and listing.is_folder):
        return None
    supervisions = [file for file in tables if "supervisions" in file.name and _recordings(file) in tables]
    if supervisions:
        splits = grouped(
            (split_of(file, stem="train") if len(supervisions) == 1 else split_of(file), file)
            for file in supervisions
        )
        return replace(_layout("Lhotse", splits, lambda file: [_recordings(file)]), by_file=plain)
    clips = [file for file in tables if file.stem in ROLES and _is_common_voice(file, options)]
    if clips and len({file.parent for file in clips}) == 1:
        others = [file for file in tables if file.name != _CLIPS]
        whole, chosen = (
            _layout("Common Voice", group_splits(each, listing.path), lambda file: [file.with_name(_CLIPS)])
            for each in (others, clips)
        )
        return whole if listing.patterns else replace(chosen, by_file=whole)
    return None


def text_column(table: Table | None, layout: Layout, columns: Container[str]) -> tuple[str] | None:
    """The transcripts' column, if the table is in one of these layouts, or a list whose columns we named."""
    is_list = isinstance(table, Delimited) and table.dialect.verdict == "row" and table.dialect.columns > 1
    names = ("text", "sentence") if layout.form or is_list else ()
    return next(((name,) for name in names if name in columns), None)


def side_files(file: Path, layout: Layout, options: ColumnOptions) -> Iterator[SideFile]:
    """Also those that are not read, but that the toolkit needs."""
    encoding = options.encoding
    if layout.form == "Kaldi" and plain_name(file) == "text":
        has = {each.name for each in file.parent.iterdir() if each.is_file()}
        columns = {"id": "utt2[a-z_]+|segments|feats.scp|vad.scp"}
        columns |= {"speaker": "spk2(?!utt)[a-z_]+|cmvn.scp"} if "utt2spk" in has else {}
        for by, names in (
            *columns.items(),
            ("recording" if "segments" in has else "id", "reco2[a-z_]+|wav.scp"),
        ):
            for name in sorted(filter(re.compile(names).fullmatch, has)):
                yield SideFile(Keyed.naming(file.with_name(name), encoding, "id", "rest"), by)
        if "spk2utt" in has:
            yield SideFile(
                Keyed.naming(file.with_name("spk2utt"), encoding, "speaker", "id"), "id", lists=True
            )
    elif layout.form == "fairseq":
        # The first is read as the column text.
        for labels in label_files(file, options)[1:]:
            yield SideFile(Lines(labels, encoding), blanks=True)
    elif layout.form == "Lhotse" and (recordings := open_table(_recordings(file), options, True)):
        yield SideFile(recordings, "recording_id")
    elif (
        layout.form == "Common Voice" and file.with_name(_CLIPS).is_file() and _is_common_voice(file, options)
    ):
        yield SideFile(_open_clips(file, options), "path", "clip")


def label_files(manifest: Path, options: ColumnOptions) -> list[Path]:
    """Those beside one of fairseq's manifests. Speech's option `transcript` may put another first."""
    chosen = f".{getattr(options, 'transcript', None)}"
    return sorted(
        filter(Path.is_file, map(manifest.with_suffix, _LABELS)), key=lambda f: f.suffix.lower() != chosen
    )


def untranscribed(formats: Sequence[Format], corpus: Corpus, context: ReadContext) -> Iterator[Finding]:
    """A side file with a line for each utterance may list more than the transcripts do."""
    read = corpus.ledger.read - sum(corpus.ledger.dropped.values())
    lookups = [
        each for form in formats if isinstance(form, Joined) for each in form.lookups if each.by == "id"
    ]
    if longer := next((lookup for lookup in lookups if len(lookup.keys) > read), None):
        message = (
            f"This lists {count_of(len(longer.keys), 'utterance')}, but only {read:,} have a transcript."
        )
        yield Finding("unmatched-rows", "warning", message, corpus.split, context.name(longer.path))


def _with_headers(tables: Iterator[Table], options: ColumnOptions) -> Iterator[Table]:
    """A file without a header gets that of the first, or else the names of a list of transcripts."""
    header: tuple[str, ...] | None = None
    for table in tables:
        if isinstance(table, Delimited):
            dialect = table.dialect
            if dialect.header is None and not any(map(str.isdigit, options.column_names)):
                fits = header is not None and len(header) == dialect.columns
                if names := header if fits else transcript_names(table):
                    dialect = replace(dialect, header=names)
                elif is_open(table, options):
                    dialect = replace(dialect, header=tuple(table.first_rows[0]), skip=dialect.skip + 1)
                table = Delimited.of(table.path, table.encoding, dialect)
            header = header or dialect.header
        yield table


def _layout(
    form: str, splits: Mapping[str, tuple[Path, ...]], beside: Callable[[Path], list[Path]]
) -> Layout:
    sides = (side for files in splits.values() for file in files for side in beside(file) if side.is_file())
    notes = (f"These are transcripts in the layout of {form}. Their audio is not read.",)
    return Layout(splits, {str(side): side for side in sides}, form, notes=notes, grouped=form != "fairseq")


def _is_kaldi(file: Path, listing: Listing, options: ColumnOptions) -> bool:
    if not _KEYED.fullmatch(plain_name(file)):
        return False
    if any(file.with_name(name).is_file() for name in _KALDI):
        return plain_name(file) == "text"
    rows = [
        line.split(maxsplit=1) for line in head(file, options.encoding)[:50] if line.strip().count("\t") < 2
    ]
    near = file.parent == folder_of(listing.path) or named_split(file.parent.name) is not None
    return near and column_roles(rows, 2) == ("key", "text")


def _kaldi_split(file: Path, listing: Listing, texts: list[Path]) -> str:
    """Each folder is a split. Those of one role, such as train and train_sp, keep their names."""
    roles = [named_split(each.parent.name) for each in texts]
    role = named_split(file.parent.name)
    if file.parent == folder_of(listing.path):
        return split_of(file, [file.parent.name], "train")
    return role if role and roles.count(role) == 1 else file.parent.name


def _open_kaldi(text: Path, options: ColumnOptions, audio: bool) -> Table:
    def read(name: str, *columns: str) -> tuple[Path, pa.Array, dict[str, pa.Array]] | None:
        if not (path := text.with_name(name)).is_file():
            return None
        keys, *values = read_whole(Keyed.naming(path, options.encoding, "id", *columns), "id", *columns)
        return path, keys, dict(zip(columns, values, strict=True))

    lookups, recording = [], "id"
    if segments := read("segments", "recording", "start", "end"):
        lookups, recording = (
            [Lookup(segments[0], "id", *segments[1:], needed=audio, unique=audio)],
            "recording",
        )
    if segments and audio:
        if whole := read("reco2dur", "recording_duration"):
            lookups.append(Lookup(whole[0], recording, *whole[1:]))
    else:
        timed = read("utt2dur", "duration")
        if segments and not timed:
            path, keys, columns = segments
            timed = path, keys, {"duration": _between(columns["start"], columns["end"])}
        # A count of frames leaves out the last part of a window, so audio is measured instead.
        timed = timed or (None if audio else read("utt2num_frames", "num_frames"))
        if timed := timed or read("reco2dur", "duration"):
            lookups.insert(0, Lookup(timed[0], "id", *timed[1:], needed=not audio))
    if files := read("wav.scp", "audio"):
        lookups.append(Lookup(files[0], recording, *files[1:], needed=audio, unique=audio))
    if speakers := read("utt2spk", "speaker"):
        lookups.append(Lookup(speakers[0], "id", *speakers[1:]))
    return Joined(text, main=Keyed.naming(text, options.encoding, "id", "text"), lookups=lookups)


def _between(starts: pa.Array, ends: pa.Array) -> pa.Array:
    """Seconds as text. What is no number gives none either, so that its row is rejected."""
    start, end = (
        pc.if_else(pc.match_substring_regex(each, f"^{NUMBER}$"), pc.replace_substring(each, ",", "."), "nan")
        for each in (starts, ends)
    )
    return pc.round(pc.subtract(end.cast(pa.float64()), start.cast(pa.float64())), 6).cast(TEXT)


def _is_fairseq(file: Path, options: ColumnOptions) -> bool:
    """The first line is the audio's folder."""
    root, *rows = [line for line in head(file, options.encoding, 4096)[:20] if line.strip()] or [""]
    return "\t" not in root.strip() and bool(rows) and all(map(_AUDIO_ROW.fullmatch, rows))


def _open_fairseq(file: Path, options: ColumnOptions, audio: bool) -> Table:
    main = Delimited.of(file, options.encoding, Dialect("\t", columns=2, header=("audio", "samples"), skip=1))
    labels = next(iter(label_files(file, options)), None)
    if labels is None:
        return main
    rows, texts = (
        read_whole(Lines(each, options.encoding), "text")[0].to_pylist() for each in (file, labels)
    )
    numbers = [number for number, row in enumerate(rows, 1) if number > 1 and row.strip()]
    if len(texts) < len(numbers) or any(map(str.strip, texts[len(numbers) :])):
        cause = f"This has {len(texts):,} lines, but {file.name} lists {len(numbers):,}. Fix the files."
        raise DataError(cause, labels.name, code="line-count-mismatch")
    columns = {"text": pc.ascii_trim_whitespace(pa.array(texts[: len(numbers)], TEXT))}
    return Joined(file, main=main, lookups=[Lookup(labels, None, pa.array(np.array(numbers)), columns, True)])


def _recordings(supervisions: Path) -> Path:
    return supervisions.with_name(supervisions.name.replace("supervisions", "recordings"))


def _open_lhotse(file: Path, options: ColumnOptions, audio: bool) -> Table:
    main, recordings = (
        open_table(each, options, True) or JsonLines(each) for each in (file, _recordings(file))
    )
    select = {"id": Selected("id"), "audio": Selected("sources.source", "other")}
    # Which file to read depends on the supervision's channel, so each is given its whole recording.
    keys, values = read_whole(replace(recordings, select=select), "id", WHOLE_ROW if audio else "audio")
    columns = {"recording" if audio else "audio": values}
    lookup = Lookup(recordings.path, "recording_id", keys, columns, needed=audio, unique=audio)
    return Joined(file, main=main, lookups=[lookup])


def _is_common_voice(file: Path, options: ColumnOptions) -> bool:
    table = open_table(file, options)
    return isinstance(table, Delimited) and {"client_id", "path", "sentence"} <= set(
        table.dialect.header or ()
    )


def _open_clips(file: Path, options: ColumnOptions) -> Table:
    dialect = Dialect("\t", columns=2, header=("clip", "duration_ms"), skip=1)
    return Delimited.of(file.with_name(_CLIPS), options.encoding, dialect)


def _open_common_voice(file: Path, options: ColumnOptions, audio: bool) -> Table:
    main = open_table(file, options, True) or JsonLines(file)
    clips = file.with_name(_CLIPS)
    if not (clips.is_file() and _is_common_voice(file, options)):
        return main
    keys, times = read_whole(_open_clips(file, options), "clip", "duration_ms")
    return Joined(file, main=main, lookups=[Lookup(clips, "path", keys, {"duration_ms": times}, not audio)])


_FORMS: dict[str, Callable[[Path, ColumnOptions, bool], Table]] = {
    "LibriSpeech": lambda file, options, audio: Keyed.naming(file, options.encoding, "id", "text"),
    "Kaldi": _open_kaldi,
    "fairseq": _open_fairseq,
    "Lhotse": _open_lhotse,
    "Common Voice": _open_common_voice,
}
