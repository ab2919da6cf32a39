"""The spec of speech whose rows are whole clips, each with its own audio."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.detect.audio_folders import choose_transcript
from loaders.detect.columns import common, judged_columns, roles_of
from loaders.detect.containers import open_table
from loaders.detect.layout import Layout, Resolved
from loaders.detect.manifest_columns import ORDINARY, clip_columns, transcript_questions
from loaders.detect.samples import judge_shards, once_per_table, sampled
from loaders.detect.speech_shards import CELLS, with_audio
from loaders.detect.spread import SPREAD
from loaders.detect.vocabs import find_vocab
from loaders.formats.columnar import Columnar
from loaders.formats.rows import SAMPLE_ROWS, Sample, Selected, Table
from loaders.formats.samples import AUDIO, HASH, KEY, is_audio
from loaders.formats.spread import Spread
from loaders.io.listing import Listing
from loaders.kinds.spec import Role, Spec
from loaders.kinds.speech.choices import Choices
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.shards import AudioTable, WebDataset

#: A folder or a tar that has these has its transcript in the first.
_OF_FILES = ("normalized_txt", "txt", "lab")
#: LibriTTS has the text before it was normalised too.
_ORIGINAL = "original_txt"


def specify_clips(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    tables = _tables(layout, options)
    sample, first = _sample(layout, tables), listing.name(layout.files[0])
    if not sample:
        raise DataError("The shard holds no samples.", first)
    sample = {name: values for name, values in sample.items() if name not in (AUDIO, HASH)}
    of_files = next((name for name in _OF_FILES if name in common(sample)), None)
    text = options.transcript or (None if layout.form == CELLS else of_files)
    of_texts: list[Question] = []
    if isinstance(row := tables[layout.files[0]], Spread) and not options.transcript:
        text, of_texts = choose_transcript(row, sample, first)
    columns = clip_columns({name: values for name, values in sample.items() if name != KEY}, text, first)
    if KEY in sample:
        columns.setdefault("id", KEY)
    vocabs, questions = {}, list[Question]()
    if options.vocab:
        file = sampled(layout.extras["vocab"])
        vocabs["vocab"], questions = find_vocab(file, options.encoding, options.vocab_format)
    questions += of_texts
    if not options.transcript and layout.form != SPREAD:
        settled = [*columns.values(), KEY, _ORIGINAL]
        questions += transcript_questions(sample, columns["text"], settled, first, named or bool(text))
    known = (*dict.fromkeys([*judged_columns(sample), *filter(ORDINARY.fullmatch, sample)]), HASH)

    def selected(file: Path) -> dict[str, Selected]:
        table = tables[file]
        has = table.sample() if isinstance(table, Columnar) else sample
        names = [name for role, name in columns.items() if role == "text" or name in has]
        select = {name: Selected(name, "other", name == columns["text"]) for name in names}
        return select | {name: Selected(name, "other") for name in (AUDIO, HASH)}

    selects = judge_shards(list(tables), selected) if layout.form == CELLS else {}
    usual = selected(layout.files[0])
    splits = {
        split: tuple(replace(tables[file], select=selects.get(file, usual), known=known) for file in files)
        for split, files in layout.splits.items()
    }
    used: dict[str, Role] = {columns["text"]: "field"}
    if "id" in columns:
        used[columns["id"]] = "id"
    if isinstance(table := tables[layout.files[0]], AudioTable):
        columns["audio"], used[table.audio] = table.audio, "field"
    spec = Spec(
        "speech",
        options,
        splits,
        roles_of([*used, *sample], used),
        Choices("clips", columns),
        {"labels": "character"},
        vocabs=vocabs,
        aids={role: sampled(file) for role, file in layout.extras.items() if role != "vocab"},
        toolkit=layout.form,
        confirming={} if options.transcript else {"transcript": columns["text"]},
    )
    return spec, questions


def _tables(layout: Layout, options: Options) -> dict[Path, Table]:
    files = layout.data_files
    if layout.formats:
        return dict(layout.formats)
    if layout.form != CELLS:
        return {file: WebDataset(sampled(file), options.encoding) for file in files}

    def opened(file: Path) -> AudioTable:
        table = open_table(file, options, True)
        own = once_per_table(with_audio, table) if isinstance(table, Columnar) else None
        if own is None:
            cause = (
                "This file has no column of audio, as the others have. Choose among the files with "
                + option("files")
                + "."
            )
            raise DataError(cause, sampled(file).name, code="choose-columns")
        return own

    return {file: replace(table, file=sampled(file)) for file, table in judge_shards(files, opened).items()}


def _sample(layout: Layout, tables: dict[Path, Table]) -> Sample:
    """That of the first shard that has one, or of the first samples in folders."""
    if not layout.formats:
        return next(filter(None, (table.sample() for table in tables.values())), {})
    columns: dict[str, list[Any]] = {}
    for file in [file for file in layout.data_files if not is_audio(file.name)][:SAMPLE_ROWS]:
        for name, values in tables[file].sample().items():
            columns.setdefault(name, []).extend(values)
    return columns
