"""The spec of a speech manifest, and whether a table is one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.detect.columns import as_cell, common, could_be_data, judged_columns, roles_of, with_named
from loaders.detect.file_questions import choose_files, patterns_of
from loaders.detect.layout import Layout, Resolved
from loaders.detect.lengths import AUDIO_PATH, audio_column, has_timed_length
from loaders.detect.manifest_columns import (
    ORDINARY,
    choose_columns,
    named_transcript,
    no_transcript,
    transcript_questions,
)
from loaders.detect.manifest_times import (
    counts_samples,
    evident_rate,
    lists_seconds,
    with_other_lengths,
    with_sample_times,
)
from loaders.detect.samples import judge_shards, sampled
from loaders.detect.speech_shards import TARRED
from loaders.detect.toolkits import label_files, open_files
from loaders.detect.vocabs import find_vocab
from loaders.formats.columnar import Columnar
from loaders.formats.joined import Joined
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Sample, Selected, Table
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.kinds.manifests import meta_columns
from loaders.kinds.spec import Role, Spec
from loaders.kinds.speech import lhotse
from loaders.kinds.speech.choices import LIBRISPEECH, Choices, rate_question
from loaders.kinds.speech.folders import finds_audio, finds_audio_below
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.stretches import SLICE, TIMING, refuse_paths, unsupported
from loaders.kinds.speech.tarred import ROLE

#: The form of tables in no toolkit's layout.
MANIFEST = "manifest"
#: The roles of the columns that the model's fields are not made from.
_ABOUT = ("id", "speaker", "skip", "shard")


@dataclass(frozen=True)
class _Manifest:
    #: The tables that have rows, with their samples.
    tables: Mapping[Path, Table]
    samples: Mapping[Path, Sample]
    #: Each column's values in the first file that has any.
    every: Sample
    choices: Choices
    #: Whether it gives lengths, or its audio is there.
    has_lengths: bool = True


def specify_manifest(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    manifest = _read(layout, listing, options)
    choices, first = manifest.choices, listing.name(next(iter(manifest.tables)))
    sparse = _are_sparse(manifest.tables)
    selected = {file: _selecting(manifest, file, sparse) for file in manifest.tables}
    splits = {s: tuple(selected[f] for f in files if f in selected) for s, files in layout.splits.items()}
    vocabs, questions = {}, list[Question]()
    if options.vocab:
        file = sampled(layout.extras["vocab"])
        vocabs["vocab"], questions = find_vocab(file, options.encoding, options.vocab_format)
    text, read = choices.columns["text"], choices.columns.values()
    if not options.transcript:
        # A cut's texts are its supervisions'.
        inside = "supervisions." if choices.rows == "cuts" else ""
        sample = {name: values for name, values in manifest.every.items() if name.startswith(inside)}
        questions += transcript_questions(sample, text, read, first, named)
    if questions and not manifest.has_lengths:
        # No answer would open it.
        cause = "No durations are listed, and the audio of the first rows is not found."
        advice = (
            "If it lies elsewhere, name its folder with "
            + option("audio_root")
            + ". As "
            + option("kind", "table")
            + ", it gives the texts."
        )
        raise DataError(cause + " " + advice, first, code="missing-audio")
    if choices.rate == 0:
        questions.append(rate_question(first))
    used: dict[str, Role] = {name: "field" for role, name in choices.columns.items() if role not in _ABOUT}
    # fairseq's letters and phones stand between spaces.
    is_spaced = _label_suffix(layout, options) not in (None, ".wrd")
    spec = Spec(
        "speech",
        options,
        splits,
        roles_of(manifest.every, used),
        choices,
        {"labels": "whitespace" if is_spaced else "character"},
        vocabs=vocabs,
        aids={role: sampled(file) for role, file in layout.extras.items() if role.startswith(f"{ROLE}:")},
        toolkit=layout.form,
        confirming={} if options.transcript else {"transcript": text},
    )
    return spec, questions


def is_manifest(layout: Layout, listing: Listing, options: Options) -> bool:
    """Whether tables have transcripts, and audio or lengths. Raises if they do, but speech refuses them."""
    first = next(open_files(layout.files[:1], layout, options, audio=True), None)
    if first is None or not _lists_utterances(sample := _usual(first, first.sample()), layout, first):
        return False
    manifest = _read(layout, listing, options)
    if manifest.choices.rows == "columns":
        refuse_paths(map(as_cell, sample.get(manifest.choices.columns.get("audio", ""), ())), first.file.name)
    else:
        lhotse.refuse_sample(first.sample() | _recordings_sample(first), first.file.name)
    return manifest.has_lengths


def _lists_utterances(sample: Sample, layout: Layout, table: Table) -> bool:
    """By its paths of audio and some prose; or else by its transcripts' name, beside a length or audio."""
    audio = audio_column(sample)
    paths = [as_cell(value) for value in sample.get(audio or "", ())]
    if any(map(AUDIO_PATH.search, paths)) or audio == "audio_filepath":
        texts = (name for name in sample if name != audio and not ORDINARY.fullmatch(name))
        return bool(named_transcript(sample)) or any(could_be_data(name, sample[name]) for name in texts)
    if not named_transcript(sample) or (audio == "path" and any(Path(path).suffix for path in paths)):
        return False
    ids = list(map(as_cell, sample.get(meta_columns(sample).get("id", ""), ())))
    if not audio and 2 * len(set(ids)) <= len(ids):
        return False  # Nothing tells one utterance's audio from another's.
    return layout.form != MANIFEST or has_timed_length(sample) or table.file.name.endswith("metadata.csv")


def _recordings_sample(table: Table) -> dict[str, list[Any]]:
    """That of the recordings beside Lhotse's supervisions, named as in a cut."""
    sides = table.sides if isinstance(table, Joined) else ()
    return {f"recording.{name}": values for side in sides for name, values in side.table.sample().items()}


def _read(layout: Layout, listing: Listing, options: Options) -> _Manifest:
    tables = {
        table.file.path: table
        for files in layout.splits.values()
        for table in open_files(files, layout, options, audio=True)
    }
    if layout.form == LIBRISPEECH:
        sample: Sample = {"id": (), "text": ()}
        choices = Choices("columns", {name: name for name in sample}, ".flac")
        return _Manifest(tables, dict.fromkeys(tables, sample), sample, choices)
    transcript = None if _label_suffix(layout, options) == f".{options.transcript}" else options.transcript
    found = judge_shards(list(tables), lambda file: _sample(tables[file], transcript))
    samples = {file: sample for file, sample in found.items() if sample}
    if not samples:
        raise DataError("The table is empty.", listing.name(layout.files[0]))
    tables, every = {file: tables[file] for file in samples}, _together(samples.values())
    first, sample = next(iter(samples.items()))
    if layout.form == "Lhotse" or (_are_cuts(sample) and isinstance(tables[first], JsonLines)):
        choices = _lhotse_choices(layout.form != "Lhotse", every, transcript, listing.name(first))
        return _Manifest(tables, samples, every, choices)
    usual = {
        file: _usual(tables[file], own) | {name: own[name] for name in own if name == transcript}
        for file, own in samples.items()
    }
    sample = _together(usual.values())
    columns = choose_columns(sample, transcript, listing.name(first), _are_sparse(tables))
    if not {"audio", "id"} & set(columns):
        message = (
            "No column holds audio paths or ids, so it cannot be read as speech. Open it as "
            + option("kind", "table")
            + "."
        )
        raise DataError(message, listing.name(first), None, "no-corpus")
    _refuse_unlike(usual, columns, listing)
    if layout.form == TARRED:
        return _Manifest(tables, samples, every, Choices("columns", columns | {"shard": "shard_id"}))
    manifest = _Manifest(tables, samples, every, with_sample_times(Choices("columns", columns), sample))
    return _with_lengths(manifest, sample, layout, listing, options)


def _lhotse_choices(are_cuts: bool, sample: Sample, transcript: str | None, file: str) -> Choices:
    """A supervision's text, or one of its custom values."""
    inside = "supervisions." if are_cuts else ""
    if transcript and not (transcript in sample and transcript.startswith(inside)):
        raise no_transcript(transcript, [name for name in sample if name.startswith(inside)], sample, file)
    columns = {"id": "id", "offset": "start", "length": "duration", "channel": "channel"}
    columns |= {"speaker": f"{inside}speaker", "text": transcript or f"{inside}text"}
    columns |= {"audio": "recording.sources.source" if are_cuts else "recording"}
    return Choices("cuts" if are_cuts else "supervisions", columns)


def _with_lengths(
    manifest: _Manifest, sample: Sample, layout: Layout, listing: Listing, options: Options
) -> _Manifest:
    """Where the manifest lists no seconds, the audio's headers give them. Without audio, it must."""
    choices = manifest.choices
    names = {table.file.name: _audio_names(manifest, file) for file, table in manifest.tables.items()}
    if finds_audio(listing.root, layout.form, options, names):
        return manifest
    if finds_audio_below(listing.root, options, names):
        return replace(manifest, choices=replace(choices, subfolders=True))
    if lists_seconds(choices, sample):
        return manifest
    if counts_samples(choices, sample):
        rate = options.audio_rate or evident_rate(choices.columns, sample, layout.form)
        return replace(manifest, choices=replace(choices, rate=rate))
    others = with_other_lengths(choices, sample)
    return replace(manifest, choices=others, has_lengths=others != choices)


def _audio_names(manifest: _Manifest, file: Path) -> list[str]:
    columns, sample = manifest.choices.columns, manifest.samples[file]
    if "audio" in columns:
        return [SLICE.sub(r"\g<path>", as_cell(value)) for value in sample.get(columns["audio"], ())]
    ids = sample.get(columns.get("recording") or columns["id"], ())
    return [as_cell(value) + manifest.choices.suffix for value in ids]


def _selecting(manifest: _Manifest, file: Path, sparse: bool) -> Table:
    table, sample, choices = manifest.tables[file], manifest.samples[file], manifest.choices
    text = choices.columns["text"]
    if choices.rows == "cuts":
        select = {column: Selected(column, "other") for column in ("id", text)}
        return replace(table, select=select, nested=True)
    if choices.rows == "supervisions":
        select = {name: Selected(name, "other") for name in lhotse.SUPERVISION} | {"text": Selected(text)}
    else:
        select = {
            name: Selected(name, "text" if role in ("audio", "text") else "other")
            for role, name in choices.columns.items()
            if name in sample or sparse
        }
    known = dict.fromkeys([*judged_columns(sample), *filter(ORDINARY.fullmatch, sample)])
    return replace(table, select=select, known=tuple(known) or None)


def _usual(table: Table, sample: Sample) -> dict[str, Sequence[Any]]:
    """A side file may have fewer rows than the transcripts, as one recording serves many."""
    return dict(sample if isinstance(table, Joined) else common(sample))


def _are_sparse(tables: Mapping[Path, Table]) -> bool:
    return all(isinstance(table, JsonLines) for table in tables.values())


def _together(samples: Iterable[Sample]) -> Sample:
    every: dict[str, Sequence[Any]] = {}
    for sample in samples:
        every |= {column: values for column, values in sample.items() if not any(every.get(column, ()))}
    return every


def _refuse_unlike(samples: Mapping[Path, Sample], columns: Mapping[str, str], listing: Listing) -> None:
    """A file may lack a column such as offset, but must not have it under another name."""
    needed = [columns.get("audio") or columns["id"], columns["text"]]

    def fault(file: Path) -> str | None:
        if lacking := [column for column in needed if column not in samples[file]]:
            return f"has no column {lacking[0]}, as another file has"
        own = choose_columns(samples[file], columns["text"], listing.name(file), False)
        unlike = (role for role in TIMING if role in own and own[role] != columns.get(role))
        return next((f"has {own[role]} where another file has {columns.get(role)}" for role in unlike), None)

    faults = judge_shards(list(samples), fault)
    if unlike := [file for file in samples if faults[file]]:
        groups = filter(None, ([file for file in samples if not faults[file]], unlike))
        choices = [",".join(patterns_of(listing.name(file) for file in group)) for group in groups]
        raise choose_files(f"{listing.name(unlike[0])} {faults[unlike[0]]}.", listing.path, choices)


def _label_suffix(layout: Layout, options: Options) -> str | None:
    """Which of fairseq's files of labels is read."""
    files = label_files(layout.files[0], options) if layout.form == "fairseq" else []
    return files[0].suffix.lower() if files else None


def _sample(table: Table, transcript: str | None) -> Sample:
    if plain_name(table.file.name).endswith((".yaml", ".yml")):
        raise unsupported("A manifest in YAML", "Save it as JSON Lines.", table.file.name)
    if isinstance(table, Columnar) and (embedded := table.binary_columns()):
        what = f"A column of bytes that is not plainly the audio, such as {embedded[0]},"
        remedy = "Give each row one audio file in a column named audio, or leave the column out."
        raise unsupported(what, remedy, table.file.name)
    sample, spelled = with_named(table, table.sample(), filter(None, [transcript]))
    return {spelled.get(name, name): values for name, values in sample.items()}


def _are_cuts(sample: Sample) -> bool:
    return any(str(kind).endswith("Cut") for kind in sample.get("type", ())) or "supervisions.text" in sample
