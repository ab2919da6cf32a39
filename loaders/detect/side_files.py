"""The files that a clean copy keeps in step with a file of rows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loaders.detect.containers import open_table
from loaders.detect.keyed_lists import KEYED_LISTS
from loaders.detect.samples import sampled
from loaders.detect.toolkits import CLIPS, is_common_voice, label_files, open_clips, recordings_of
from loaders.formats.joined import SideFile
from loaders.formats.keyed import Keyed
from loaders.formats.lines import Lines
from loaders.formats.rows import Format
from loaders.io.access import plain_name
from loaders.kinds.spec import Spec


def side_files(form: Format, spec: Spec) -> Iterator[SideFile]:
    """Those of one file of rows. Also some that are not read, but that the toolkit needs."""
    file, options, encoding = form.file.path, spec.options, spec.options.encoding
    for split, formats in spec.splits.items():
        if (types := spec.aids.get(f"question types:{split}")) and form in formats:
            yield SideFile(Lines(types, encoding))
    if spec.toolkit == "Kaldi" and plain_name(file) == "text":
        has = {each.name for each in file.parent.iterdir() if each.is_file()}
        columns = {"id": "utt2[a-z_]+|segments|feats.scp|vad.scp"}
        columns |= {"speaker": "spk2(?!utt)[a-z_]+|cmvn.scp"} if "utt2spk" in has else {}
        for by, names in (
            *columns.items(),
            ("recording" if "segments" in has else "id", "reco2[a-z_]+|wav.scp"),
        ):
            for name in sorted(filter(re.compile(names).fullmatch, has)):
                yield SideFile(Keyed.naming(sampled(file.with_name(name)), encoding, "id", "rest"), by)
        if "spk2utt" in has:
            yield SideFile(
                Keyed.naming(sampled(file.with_name("spk2utt")), encoding, "speaker", "id"), "id", lists=True
            )
    elif spec.toolkit == KEYED_LISTS:
        for side in form.files[1:]:
            yield SideFile(Keyed.naming(side, encoding, "id", "rest"), "id")
    elif spec.toolkit == "fairseq":
        # The first is read as the column text.
        for labels in label_files(file, options)[1:]:
            yield SideFile(Lines(sampled(labels), encoding), blanks=True)
    elif spec.toolkit == "Lhotse" and (recordings := open_table(recordings_of(file), options, True)):
        yield SideFile(recordings, "recording_id")
    elif (
        spec.toolkit == "Common Voice" and file.with_name(CLIPS).is_file() and is_common_voice(file, options)
    ):
        yield SideFile(open_clips(file, options), "path", "clip")
