"""A segment is read from second 0 only if its manifest means that."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from tests.audio.layouts import RATE, lines, record
from tests.corpora.helpers import clean, only, places, skip, write


@pytest.fixture
def data(tmp_path):
    for name in ("a.wav", "b.wav"):
        record(tmp_path / name, np.random.default_rng(list(name.encode())).uniform(-0.3, 0.3, 4 * RATE))
    return tmp_path


def segment(text, audio="a.wav", **more):
    return {"audio_filepath": audio, "text": text, "duration": 1.0, **more}


def said(dataset):
    return [corpus.text(row, "labels") for corpus in dataset.values() for row in range(len(corpus))]


@pytest.mark.parametrize(("form", "line"), [("jsonl", 2), ("json", 2), ("csv", 3), ("parquet", 2)])
def test_a_blank_offset_among_others_of_its_recording_is_rejected(data, form, line):
    rows = [segment("ONE", offset=1.0), segment("TWO", "./a.wav", offset=None)]
    rows += [segment("THREE", offset=3.0), segment("ALONE", "b.wav", offset=None)]
    file = data / f"train.{form}"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), file)
    elif form == "csv":
        pa.Table.from_pylist(rows).to_pandas().to_csv(file, index=False)
    else:
        file.write_text(lines(*rows) if form == "jsonl" else "[" + ",\n".join(map(json.dumps, rows)) + "]")
    dataset = skip(file, kind="speech")
    assert places(dataset.findings) == [("missing-offset", file.name, line)]
    assert (said(dataset), only(dataset).ledger.rejected) == (
        ["ONE", "THREE", "ALONE"],
        {"missing-offset": 1},
    )
    with pytest.raises(loaders.DataError, match="has no start"):
        loaders.load(file, "speech")


def test_the_other_segments_may_lie_in_another_split_and_a_table_is_told_too(data):
    manifests = {"train.jsonl": segment("ONE", offset=1.0), "dev.jsonl": segment("TWO", offset="")}
    write(data, {name: lines(row, segment(name, "b.wav")) for name, row in manifests.items()})
    expected = [("missing-offset", "dev.jsonl", 1)]
    assert places(skip(data, kind="speech").findings) == expected
    assert places(loaders.check(skip(data)).findings, "missing-offset") == expected


def test_a_row_without_the_key_starts_at_zero_unless_another_does(data):
    write(data, {"train.jsonl": lines(segment("ONE"), segment("TWO", offset=1.0))})
    assert said(clean(data, kind="speech")) == ["ONE", "TWO"]
    write(data, {"train.jsonl": lines(segment("ONE", offset=0), segment("TWO"))})
    assert places(skip(data, kind="speech").findings) == [("missing-offset", "train.jsonl", 2)]
