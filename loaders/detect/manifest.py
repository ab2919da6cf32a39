"""The columns of a speech manifest: its audio, its transcript, and which stretch each row is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.spelling import visible
from loaders.detect.cells import column_shape, column_type
from loaders.detect.columns import BOOKKEEPING, common, roles_of
from loaders.detect.grouping import choose_files, patterns_of
from loaders.detect.layout import Layout, Resolved
from loaders.detect.lengths import audio_column, rate_column
from loaders.detect.samples import judge_shards, sampled
from loaders.detect.toolkits import label_files, open_files
from loaders.detect.vocabs import find_vocab
from loaders.formats.columnar import Columnar
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Sample, Selected, Table
from loaders.io.access import plain_name
from loaders.io.files import local_path
from loaders.io.listing import Listing
from loaders.kinds.manifests import meta_columns, plain_column, unit_of
from loaders.kinds.spec import Spec
from loaders.kinds.speech import lhotse
from loaders.kinds.speech.choices import LIBRISPEECH, Choices
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.stretches import CHANNEL, TIMING, unsupported

#: The first name of each is NeMo's. A JSON row may have it although the first rows do not.
_NAMES = {
    "offset": ("offset", "start", "start_time", "begin", "begin_time"),
    "end": ("end_time", "end", "stop"),
    "channel": ("channel_selector", "channel"),
    "speaker": ("speaker", "speaker_id", "spk_id", "spk", "client_id"),
}
_TEXTS = ("normalized_text", "normalised_text", "wrd", "words", "txt")
_IN_SECONDS = re.compile(r"_(s|secs?|seconds)$")
_OTHER_START = re.compile(r"(offset|start|begin)(_time)?_?(ms|millis|milliseconds|samples?|frames?)")


def specify_manifest(layout: Layout, listing: Listing, options: Options) -> Resolved:
    tables = {
        local_path(table.file): table
        for files in layout.splits.values()
        for table in open_files(files, layout, options, audio=True)
    }
    selected, choices, names = _select(tables, layout, listing, options)
    splits = {s: tuple(selected[f] for f in files if f in selected) for s, files in layout.splits.items()}
    used = {each.column for table in selected.values() for each in (table.select or {}).values()}
    used -= {choices.columns.get("speaker", "speaker"), choices.columns.get("id", "id")}
    vocabs, questions = {}, list[Question]()
    if options.vocab:
        file = sampled(layout.extras["vocab"])
        vocabs["vocab"], questions = find_vocab(file, options.encoding, options.vocab_format)
    # fairseq's letters and phones stand between spaces.
    is_spaced = _label_suffix(layout, options) not in (None, ".wrd")
    spec = Spec(
        "speech",
        options,
        splits,
        roles_of(names, dict.fromkeys(map(str, used), "field")),
        choices,
        {"labels": "whitespace" if is_spaced else "character"},
        vocabs=vocabs,
        toolkit=layout.form,
    )
    return spec, questions


def _select(
    tables: Mapping[Path, Table], layout: Layout, listing: Listing, options: Options
) -> tuple[dict[Path, Table], Choices, list[str]]:
    """The tables that have rows with their columns selected, what those are, and the names of all."""

    def selecting(select: Mapping[str, Selected], nested: bool = False) -> dict[Path, Table]:
        return {file: replace(table, select=select, nested=nested) for file, table in tables.items()}

    if layout.form == LIBRISPEECH:
        names = ["id", "text"]
        return (
            selecting({n: Selected(n) for n in names}),
            Choices("columns", {n: n for n in names}, ".flac"),
            names,
        )
    samples = {f: s for f, s in judge_shards(list(tables), lambda file: _sample(tables[file])).items() if s}
    if not samples:
        raise DataError("The table is empty.", listing.name(layout.files[0]))
    tables, every = {file: tables[file] for file in samples}, _together(samples.values())
    first, sample = next(iter(samples.items()))
    if layout.form == "Lhotse":
        select = {name: Selected(name, "text" if name == "text" else "other") for name in lhotse.SUPERVISION}
        return selecting(select), Choices("supervisions"), list(every)
    if _are_cuts(sample) and isinstance(tables[first], JsonLines):
        select = {column: Selected(column, "other") for column in ("id", "supervisions.text")}
        return selecting(select, nested=True), Choices("cuts"), list(every)
    sparse = all(isinstance(table, JsonLines) for table in tables.values())
    transcript = None if _label_suffix(layout, options) == f".{options.transcript}" else options.transcript
    columns = choose_columns(every, transcript, listing.name(first), sparse)
    if layout.form == "Kaldi" and (mute := [file for file in samples if "audio" not in samples[file]]):
        raise _no_audio("There is no wav.scp beside this", listing.name(mute[0]))
    if not {"audio", "id"} & set(columns):
        raise _no_audio("No column holds audio paths", listing.name(first))
    _refuse_unlike(samples, columns, listing)
    select = {c: Selected(c, "text" if role in ("audio", "text") else "other") for role, c in columns.items()}
    selected = {
        file: replace(table, select={c: s for c, s in select.items() if sparse or c in samples[file]})
        for file, table in tables.items()
    }
    return selected, Choices("columns", columns), list(every)


def choose_columns(sample: Sample, transcript: str | None, file: str, sparse: bool) -> dict[str, str]:
    """The source's column for each role. Rows that are `sparse` may have columns that the sample lacks."""
    if "shard_id" in sample:
        raise unsupported("NeMo's tarred audio", "Open the manifest that it was made from.", file)
    shown = f"Its columns are: {visible(', '.join(sample)[:600]) or 'none'}."
    types = {name: column_type(name, values) for name, values in sample.items()}
    plain, named = {_IN_SECONDS.sub("", plain_column(name)): name for name in sample}, meta_columns(sample)
    if not set(_NAMES["offset"]) & set(plain) and (other := list(filter(_OTHER_START.fullmatch, plain))):
        raise unsupported(f"A start in the column {plain[other[0]]}", "List offset, in seconds.", file)
    columns = {
        role: found
        for role, names in _NAMES.items()
        if (found := next((plain[n] for n in names if n in plain), names[0] if sparse else None))
    }
    if not all(re.fullmatch(CHANNEL, str(v or "")) for v in sample.get("channel", ())):
        columns = {role: name for role, name in columns.items() if name != "channel"}  # A broadcaster's name.
    lengths = (n for unit in ("seconds", "milliseconds", "samples") for n in sample if unit_of(n) == unit)
    length = next((name for name in lengths if "." not in name), "duration" if sparse else None)
    others = {
        "id": named.get("id"),
        "audio": audio_column(sample),
        "length": length,
        "rate": rate_column(types, length),
    }
    columns |= {role: name for role, name in others.items() if name}
    if "recording_duration" in sample:
        columns["limit"] = "recording_duration"
    texts = [name for name in sample if types[name] in ("text", "number") and name not in columns.values()]
    prose = [n for n in texts if not BOOKKEEPING.fullmatch(n) and column_shape(_cells(sample[n])) == "text"]
    text = transcript or named.get("text") or next((plain[n] for n in _TEXTS if n in plain), None)
    if text is None and "src_text" not in plain:
        text = plain.get("tgt_text")  # With both, fairseq's manifest is one of speech translation.
    if text is None and len(prose) == 1:
        text = prose[0]
    if text is None or text not in sample:
        cause = f"The table has no column {text!r}." if text else "No column is plainly the transcript."
        remedy = "Name one with the option transcript." if texts else "As kind=table, it gives lengths alone."
        raise DataError(f"{cause} {remedy} {shown}", file, None, "choose-columns", {"transcript": texts})
    return columns | {"text": text}


def _cells(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str)]


def _together(samples: Iterable[Sample]) -> Sample:
    """Each column's values in the first file that has any."""
    every: dict[str, Sequence[Any]] = {}
    for sample in samples:
        every |= {column: values for column, values in sample.items() if not any(every.get(column, ()))}
    return every


def _no_audio(cause: str, file: str) -> DataError:
    message = f"{cause}, so it cannot be read as speech. Open it as kind=table."
    return DataError(message, file, None, "no-corpus")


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


def _sample(table: Table) -> Sample:
    if plain_name(table.file.name).endswith((".yaml", ".yml")):
        raise unsupported("A manifest in YAML", "Save it as JSON Lines.", table.file.name)
    if isinstance(table, Columnar) and (embedded := table.binary_columns()):
        what = f"Audio inside a {table.title} file, as in the column {embedded[0]},"
        raise unsupported(what, "Write it to files, and list their paths.", table.file.name)
    return common(table.sample())


def _are_cuts(sample: Sample) -> bool:
    return any(str(kind).endswith("Cut") for kind in sample.get("type", ())) or "supervisions.text" in sample
