"""Transcripts as speech toolkits keep them, with lengths and audio paths in files beside them."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import digits

from loaders.core.finding import WHOLE_ROW
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.core.splits import ROLES, role_of
from loaders.detect.cells import column_shapes
from loaders.detect.containers import open_table, open_tables
from loaders.detect.file_questions import files_question, patterns_of
from loaders.detect.file_roles import file_role
from loaders.detect.keyed_lists import KEYED_LISTS, lists_of, locate_keyed_lists
from loaders.detect.keys import has_mark_after_key
from loaders.detect.layout import Layout
from loaders.detect.pairing import are_classified, pairing, transcript_names
from loaders.detect.samples import filter_files, first_lines, sampled
from loaders.detect.sniffing import evidence
from loaders.detect.splits import (
    group_splits,
    named_split,
    sibling_splits,
    split_files,
    split_of,
    without_split,
)
from loaders.detect.tables import find_tables, is_open, layout_of, of_one_corpus
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.joined import Join, Joined
from loaders.formats.json_lines import JsonLines
from loaders.formats.keyed import Keyed
from loaders.formats.lines import Lines
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Table
from loaders.io.access import folder_of, plain_name
from loaders.io.listing import AUDIO, Listing
from loaders.io.shards import grouped

_KALDI = ("segments", "wav.scp", "utt2spk", "utt2dur", "utt2num_frames", "reco2dur", "feats.scp")
_LABELS = (".wrd", ".WRD", ".ltr", ".LTR", ".phn", ".PHN")
CLIPS = "clip_durations.tsv"
_AUDIO_ROW = re.compile(rf".+\.({AUDIO})\t[0-9]+\s*", re.IGNORECASE)
_WITH_IDS = "lines with ids"
_ID = re.compile(r"(?=.*[0-9])[A-Za-z][-A-Za-z0-9_]+")
_KEYED = re.compile(r"text|.*\.trans\.txt|.*transcripts?.*\.txt")


def locate_tables(listing: Listing, options: ColumnOptions, named: bool) -> Layout | None:
    """In a toolkit's layout, if they are in one."""
    tables = find_tables(listing, options, named, lambda t: named or not pairing(t) or are_classified(t))
    plain = layout_of(listing, tables, options) if tables else None
    layout = _locate(listing, options, plain)
    if layout or not plain:
        return layout and _ask_about_lost_splits(listing, layout)
    alike = of_one_corpus(tables, listing, options)
    return plain if len(alike) == len(tables) else layout_of(listing, alike, options)


def _ask_about_lost_splits(listing: Listing, layout: Layout) -> Layout:
    """A split's file may be too broken to be known for the toolkit's, or lack the file that goes with it."""
    if not layout.grouped or listing.patterns or not listing.is_folder:
        return layout
    first, read = layout.files[0], (None, *map(role_of, layout.splits))
    alike = (file for file in listing.files() if without_split(file.name) == without_split(first.name))
    if not (lost := [file.name for file in alike if role_of(file.name) not in read]):
        return layout
    text = f"{listed(lost)} is not in the layout of {layout.form}, or lacks its side file."
    read_files = ",".join(patterns_of(map(listing.name, layout.files)))
    return replace(layout, questions=(files_question(text, [read_files, ",".join(lost)]),))


def with_sides(layout: Layout, options: ColumnOptions) -> Layout:
    """Plain tables in their toolkit's layout. A file that is opened alone needs its sides to find audio."""
    first = layout.files[0]
    if "supervisions" in first.name and recordings_of(first).is_file():
        return _layout("Lhotse", layout.splits, lambda file: [recordings_of(file)])
    if is_common_voice(first, options):
        return _layout("Common Voice", layout.splits, lambda file: [file.with_name(CLIPS)])
    return layout


def open_files(
    files: Sequence[Path], layout: Layout, options: ColumnOptions, audio: bool = False
) -> Iterator[Table]:
    """With `audio`, the side files give all that it takes to find each row's stretch of it."""
    if layout.formats:
        return (layout.formats[file] for file in files)
    if layout.form == KEYED_LISTS:
        return (_join_lists(file, lists_of(file, layout), options, audio) for file in files)
    if layout.form in _FORMS:
        return (_FORMS[layout.form](file, options, audio) for file in files)
    return _with_headers(open_tables(files, options), options)


def _locate(listing: Listing, options: ColumnOptions, plain: Layout | None) -> Layout | None:
    """`plain` is the layout of the same files as tables that know nothing of each other."""
    files = listing.files() or listing.files(depth=1)
    tables = [file for each in (plain.splits.values() if plain else ()) for file in each]
    texts = [file for file in listing.files(depth=1) if _is_kaldi(file, listing, options)]
    is_kaldi = any(file.with_name("wav.scp").is_file() for file in texts)
    lists = None if is_kaldi else locate_keyed_lists(listing, options.encoding)
    # A manifest that was made of the lists comes before them.
    if lists and all(file in lists.files or file_role(file) == "text" for file in tables):
        return replace(lists, notes=_notes(KEYED_LISTS))
    if texts:
        splits = grouped((_kaldi_split(file, listing, texts), file) for file in texts)
        return _layout("Kaldi", splits, lambda file: [file.with_name(name) for name in _KALDI])
    manifests = [file for file in files if file.suffix == ".tsv"]
    if manifests := filter_files(manifests, lambda file: _is_fairseq(file, options)):
        return _layout(
            "fairseq", group_splits(manifests, listing.path), lambda f: list(map(f.with_suffix, _LABELS))
        )
    if plain is None or all(file.suffix == ".txt" for file in tables):
        texts = split_files([file for file in listing.files() if plain_name(file).endswith(".txt")], listing)
        keyed = filter_files(texts, lambda file: _has_ids(file, options))
        if keyed and set(texts) - set(keyed) <= set(sibling_splits(texts)):
            return Layout(group_splits(keyed, listing.path), form=_WITH_IDS)
    if not (plain and listing.is_folder):
        return None
    supervisions = [file for file in tables if "supervisions" in file.name and recordings_of(file) in tables]
    if supervisions:
        splits = grouped(
            (split_of(file, stem="train") if len(supervisions) == 1 else split_of(file), file)
            for file in supervisions
        )
        return _layout("Lhotse", splits, lambda file: [recordings_of(file)])
    clips = [file for file in tables if file.stem in ROLES and is_common_voice(file, options)]
    if clips and len({file.parent for file in clips}) == 1:
        chosen = [file for file in tables if file.name != CLIPS] if listing.patterns else clips
        return _layout("Common Voice", group_splits(chosen, listing.path), lambda f: [f.with_name(CLIPS)])
    return None


def text_column(table: Table | None, layout: Layout, columns: Container[str]) -> tuple[str] | None:
    """The transcripts' column, if the table is in one of these layouts, or a list whose columns we named."""
    is_list = (
        isinstance(table, Delimited)
        and evidence(table.dialect).verdict == "row"
        and table.dialect.columns > 1
    )
    names = ("text", "sentence") if layout.form or is_list else ()
    return next(((name,) for name in names if name in columns), None)


def label_files(manifest: Path, options: ColumnOptions) -> list[Path]:
    """Those beside one of fairseq's manifests. Speech's option `transcript` may put another first."""
    chosen = f".{getattr(options, 'transcript', None)}"
    return sorted(
        filter(Path.is_file, map(manifest.with_suffix, _LABELS)), key=lambda f: f.suffix.lower() != chosen
    )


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
                table = Delimited.of(table.file, table.encoding, dialect)
            header = header or dialect.header
        yield table


def _layout(
    form: str, splits: Mapping[str, tuple[Path, ...]], beside: Callable[[Path], list[Path]]
) -> Layout:
    sides = (side for files in splits.values() for file in files for side in beside(file) if side.is_file())
    return Layout(
        splits,
        {str(side): side for side in sides},
        form,
        notes=_notes(form),
        grouped=form != "fairseq",
        complete=True,
    )


def _notes(form: str) -> tuple[str]:
    return (
        f"These are transcripts in the layout of {form}. Their audio is not read. If it lies elsewhere, "
        "name its folder with " + option("audio_root") + ".",
    )


def _is_kaldi(file: Path, listing: Listing, options: ColumnOptions) -> bool:
    if not _KEYED.fullmatch(plain_name(file)):
        return False
    if any(file.with_name(name).is_file() for name in _KALDI):
        return plain_name(file) == "text"
    rows = [
        line.split(maxsplit=1)
        for line in first_lines(file, options.encoding)[:50]
        if line.strip().count("\t") < 2
    ]
    near = file.parent == folder_of(listing.path) or named_split(file.parent.name) is not None
    is_keyed = near and column_shapes(rows, 2) == ("key", "text")
    return is_keyed and not has_mark_after_key(file, options.encoding)


def _has_ids(file: Path, options: ColumnOptions) -> bool:
    """Whether each line is an id of letters and digits, a space and a text."""
    lines = [line for line in first_lines(file, options.encoding)[:50] if line.strip()]
    if (
        len(lines) < 3
        or options.delimiter
        or options.header is not None
        or any("\t" in line for line in lines)
    ):
        return False
    if has_mark_after_key(file, options.encoding):
        return False
    ids = {line.split()[0] for line in lines}
    if len(ids) < 0.9 * len(lines) or not all(map(_ID.fullmatch, ids)):
        return False
    if all(len({word.rstrip(digits) for word in line.split()}) == 1 for line in lines):
        return False  # Every word is such a number, as in w12 w7 w301.
    return column_shapes([line.split(maxsplit=1) for line in lines], 2) == ("key", "text")


def _kaldi_split(file: Path, listing: Listing, texts: list[Path]) -> str:
    """Each folder is a split. Those of one role, such as train and train_sp, keep their names."""
    roles = [named_split(each.parent.name) for each in texts]
    role = named_split(file.parent.name)
    if file.parent == folder_of(listing.path):
        return split_of(file, [file.parent.name], "train")
    return role if role and roles.count(role) == 1 else file.parent.name


def _open_kaldi(text: Path, options: ColumnOptions, audio: bool) -> Table:
    beside = {name: text.with_name(name) for name in _KALDI}
    return _join_lists(text, {name: file for name, file in beside.items() if file.is_file()}, options, audio)


def _join_lists(text: Path, lists: Mapping[str, Path], options: ColumnOptions, audio: bool) -> Table:
    """`lists` has the side files by Kaldi's names for them."""

    def side(name: str, *columns: str, by: str = "id") -> Join | None:
        if (path := lists.get(name)) is None:
            return None
        table = Keyed.naming(sampled(path), options.encoding, "id", *columns)
        return Join(table, {column: column for column in columns}, by)

    segments = side("segments", "recording", "start", "end")
    recording = "recording" if segments else "id"
    sides = [segments and replace(segments, needed=audio, unique=audio)]
    if segments and audio:
        sides.append(side("reco2dur", "recording_duration", by=recording))
    else:
        timed = side("utt2dur", "duration") or (segments and replace(segments, columns={}, span="duration"))
        frames, whole = side("utt2num_frames", "num_frames"), side("reco2dur", "duration")
        # A count of frames leaves out the last part of a window, so speech takes it only for want of audio.
        timed = timed or ((whole or frames) if audio else (frames or whole))
        sides.insert(0, timed and replace(timed, needed=not audio))
    files = side("wav.scp", "audio", by=recording)
    sides += [files and replace(files, needed=audio, unique=audio), side("utt2spk", "speaker")]
    main = Keyed.naming(sampled(text), options.encoding, "id", "text")
    return Joined(main.file, main=main, sides=tuple(filter(None, sides)))


def _is_fairseq(file: Path, options: ColumnOptions) -> bool:
    """The first line is the audio's folder."""
    root, *rows = [line for line in first_lines(file, options.encoding, 4096)[:20] if line.strip()] or [""]
    return "\t" not in root.strip() and bool(rows) and all(map(_AUDIO_ROW.fullmatch, rows))


def _open_fairseq(file: Path, options: ColumnOptions, audio: bool) -> Table:
    dialect = Dialect("\t", columns=2, header=("audio", "samples"), skip=1)
    main = Delimited.of(sampled(file), options.encoding, dialect)
    if (labels := next(iter(label_files(file, options)), None)) is None:
        return main
    side = Join(Lines(sampled(labels), options.encoding), {"text": "text"}, needed=True)
    return Joined(main.file, main=main, sides=(side,))


def recordings_of(supervisions: Path) -> Path:
    return supervisions.with_name(supervisions.name.replace("supervisions", "recordings"))


def _open_lhotse(file: Path, options: ColumnOptions, audio: bool) -> Table:
    main, recordings = (
        open_table(each, options, True) or JsonLines(sampled(each)) for each in (file, recordings_of(file))
    )
    # Which file to read depends on the supervision's channel, so each is given its whole recording.
    columns = {"recording": WHOLE_ROW} if audio else {"audio": "sources.source"}
    side = Join(recordings, columns, "recording_id", needed=audio, unique=audio)
    return Joined(main.file, main=main, sides=(side,))


def is_common_voice(file: Path, options: ColumnOptions) -> bool:
    table = open_table(file, options)
    return isinstance(table, Delimited) and {"client_id", "path", "sentence"} <= set(
        table.dialect.header or ()
    )


def open_clips(file: Path, options: ColumnOptions) -> Table:
    dialect = Dialect("\t", columns=2, header=("clip", "duration_ms"), skip=1)
    return Delimited.of(sampled(file.with_name(CLIPS)), options.encoding, dialect)


def _open_common_voice(file: Path, options: ColumnOptions, audio: bool) -> Table:
    main = open_table(file, options, True) or JsonLines(sampled(file))
    clips = file.with_name(CLIPS)
    if not (clips.is_file() and is_common_voice(file, options)):
        return main
    side = Join(open_clips(file, options), {"duration_ms": "duration_ms"}, "path", "clip", needed=not audio)
    return Joined(main.file, main=main, sides=(side,))


_FORMS: dict[str, Callable[[Path, ColumnOptions, bool], Table]] = {
    "LibriSpeech": lambda file, options, audio: Keyed.naming(sampled(file), options.encoding, "id", "text"),
    _WITH_IDS: lambda file, options, audio: Keyed.naming(sampled(file), options.encoding, "id", "text"),
    "Kaldi": _open_kaldi,
    "fairseq": _open_fairseq,
    "Lhotse": _open_lhotse,
    "Common Voice": _open_common_voice,
}
