"""The speech kind: stored records, or audio with its transcripts."""

from __future__ import annotations

from dataclasses import replace

from loaders.core import Dataset
from loaders.core.phrases import option
from loaders.kinds.context import ReadContext
from loaders.kinds.kind import Kind, Reopening
from loaders.kinds.spec import Spec
from loaders.kinds.speech import clips, description, manifest
from loaders.kinds.speech.check import check
from loaders.kinds.speech.choices import Choices
from loaders.kinds.speech.copies import copy_audio
from loaders.kinds.speech.folders import root_for_copy
from loaders.kinds.speech.models import model_defaults
from loaders.kinds.speech.options import OF_RECORDS, Options
from loaders.kinds.speech.packed import index_shards
from loaders.kinds.speech.read import read
from loaders.kinds.speech.records import attach


def _read(spec: Spec, context: ReadContext) -> Dataset:
    return (read if spec.choices.rows == "records" else manifest.read)(spec, context)


def _attach(dataset: Dataset, spec: Spec, reopening: Reopening) -> Dataset:
    if spec.choices.rows != "records":
        return clips.attach(dataset, spec, reopening)
    usual = vars(Options())
    if given := [
        name for name, value in vars(spec.options).items() if value != usual[name] and name not in OF_RECORDS
    ]:
        raise ValueError(
            option(given[0]) + " does not apply: these TFRecords hold their features and labels already."
        )
    return replace(dataset, splits=attach(dataset))


KIND = Kind(
    name="speech",
    options=Options,
    read=_read,
    choices=Choices,
    index=index_shards,
    defaults=model_defaults,
    attach=_attach,
    check=check,
    uncached_options=(
        "stride",
        "subsampling",
        "features",
        "num_mels",
        "sample_rate",
        "audio_root",
        "audio_rate",
        "decode_hours",
    ),
    path_options=("tokenizer", "vocab", "audio_root"),
    labelled=("feats", "labels"),
    sides="audio and transcript",
    is_prose=False,
    trainer="Trainer",
    needs_processor=True,
    audio_root=root_for_copy,
    copy_audio=copy_audio,
    own_files={description.NAME: "the description of stored speech"},
)
