"""Every member, key and cell of a shard is used, or has a finding that says why not."""

import gzip
import io
import json
import random
import tarfile

import numpy as np
import pyarrow as pa
import pytest
import soundfile

import loaders
from benchmarks import audio_shards as shards
from benchmarks.audio_shards import audio_table, write_tar
from loaders import DataError
from loaders.formats.samples import group_by_key
from loaders.formats.tar import members_of
from tests.audio.layouts import RATE, Said, lines
from tests.audio.test_shards import contents, encoded, table_in, utterance
from tests.corpora.helpers import skip, write

A, B, C, D = SAID = [utterance(at) for at in range(4)]


def members(*said):
    return [each for u in said for each in ((u.name, u.audio), (f"{u.key}.txt", u.text.encode()))]


def link(name, kind=tarfile.SYMTYPE):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, A.name
    return info


def faults(dataset):
    return [(finding.code, finding.file, finding.line) for finding in dataset.findings]


def pairs(*said):
    return [(each.audio, each.text) for each in said]


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        ([(B.name, B.audio)], "malformed-row", "has no transcript"),
        ([("x.txt", b"HELLO THERE")], "missing-audio", "has no audio"),
        ([(B.name, b""), *members(B)[1:]], "bad-audio", "it is empty"),
        ([(B.name, b"junk" * 99), *members(B)[1:]], "bad-audio", "not recognised"),
        ([link(B.name), *members(B)[1:]], "malformed-row", "is a link"),
        ([link(B.name, tarfile.LNKTYPE), *members(B)[1:]], "malformed-row", "is a link"),
        ([link(B.name, tarfile.FIFOTYPE), *members(B)[1:]], "malformed-row", "not a plain file"),
        (members(B._replace(key=A.key)), "malformed-row", "An earlier sample of this tar has the key"),
        ([*members(B), (f"{B.key}.wav", B.audio)], "malformed-row", "several audio files"),
        ([(B.name, B.audio), (f"{B.key}.txt", b"CAF\xc9")], "bad-encoding", "not valid UTF-8"),
        ([*members(B), (f"{B.key}.json", b"{")], "malformed-row", "not valid JSON"),
    ],
)
def test_a_broken_sample_is_rejected_and_left_out_of_the_copy(tmp_path, second, code, words):
    write_tar(tmp_path / "data" / "train.tar", [*members(A), *second, *members(C, D)])
    dataset = skip(tmp_path / "data")
    assert faults(dataset) == [(code, "train.tar", 2)]
    assert words in dataset.findings[0].message
    assert contents(dataset["train"]) == pairs(A, C, D)
    loaders.decide(dataset, "exclude", "rejected")
    assert loaders.export(loaders.load(tmp_path / "data"), tmp_path / "copy").warnings == ()
    with tarfile.open(tmp_path / "copy" / "train.tar") as tar:
        assert [(each.name, tar.extractfile(each).read()) for each in tar] == members(A, C, D)


@pytest.mark.parametrize("where", ["in audio", "in a header", "between members", "damaged header"])
def test_a_cut_tar_keeps_the_samples_before_the_cut(tmp_path, where):
    with tarfile.open(path := write_tar(tmp_path / "data" / "train.tar", members(A, B, C, D))) as tar:
        at, data = tar.getmember(C.name).offset, path.read_bytes()
    ends = {"in audio": at + 2000, "in a header": at + 100, "between members": at}
    path.write_bytes(data[: ends[where]] if where in ends else data[:at] + b"junk" + data[at + 4 :])
    dataset = skip(path.parent)
    assert faults(dataset) == [("corrupt-record", "train.tar", 3)]
    loaders.decide(dataset, "exclude", "rejected")
    loaders.export(loaders.load(path.parent), tmp_path / "copy")
    assert contents(loaders.load(tmp_path / "copy")["train"]) == pairs(A, B)


def test_a_shard_that_is_no_tar_is_an_error_among_the_others(tmp_path):
    shards.write_webdataset(tmp_path, SAID, 4)
    (tmp_path / "train-000000.tar").write_bytes(b"")
    (tmp_path / "train-000002.tar").write_bytes(b"<html>Not found</html>" * 99)
    dataset = skip(tmp_path)
    assert faults(dataset) == [("corrupt-record", f"train-00000{n}.tar", 1) for n in (0, 2)]
    assert contents(dataset["train"]) == pairs(B, D)


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_members_lie_where_tarfile_finds_them(tmp_path, form):
    rng, longest = random.Random(form), 90 if form == tarfile.USTAR_FORMAT else 400
    names = [f"{'é' * rng.randrange(1, 60)}/{'x' * rng.randrange(longest)}{at}" for at in range(30)]
    path = write_tar(
        tmp_path / "a.tar", [(n, rng.randbytes(rng.choice([0, 512, 700]))) for n in names], format=form
    )
    path.write_bytes(data := path.read_bytes() * 2)
    with tarfile.open(path, ignore_zeros=True) as tar, path.open("rb") as stream:
        expected = [(each.name, each.offset, each.offset_data, each.size) for each in tar]
        assert [(m.name, m.head, m.start, m.size) for m in members_of(stream, len(data))] == expected


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        ("a.flac a.txt b/a.flac b/a.json", ["a", "b/a"]),
        ("a.1.flac a.2.flac a.2.txt a.1.normalized.txt", ["a.1", "a.2"]),
        ("a.audio.flac a.text.txt a.json", ["a"]),
        ("a.flac a.txt README.txt ._a.flac __meta__/a.txt sizes.json LICENSE", ["a"]),
    ],
)
def test_files_are_grouped_by_their_audio_s_name(names, keys):
    assert [group.key for group in group_by_key(names.split()) if group.is_sample] == keys


def test_other_members_are_counted_kept_and_never_unpacked(tmp_path):
    climbing = B._replace(key="../../out")
    others = [("README.md", b"Hello"), (f"{A.key}.npy", b"\x93NUMPY\0"), (f"{A.key}.cls", b"7")]
    write_tar(tmp_path / "a" / "data" / "train.tar", [*others, *members(A, climbing, C)])
    corpus = (dataset := loaders.load(tmp_path / "a" / "data"))["train"]
    assert contents(corpus) == pairs(A, B, C)
    assert corpus.ledger.dropped == {"member of no sample": 1}
    assert corpus.meta["cls"].to_pylist() == ["7", None, None]
    assert corpus.meta["npy.bytes"].to_pylist() == [7, None, None]
    loaders.decide(dataset, "exclude", [corpus.place(2)])
    assert loaders.export(loaders.load(dataset.path), tmp_path / "a" / "copy").warnings == ()
    with tarfile.open(tmp_path / "a" / "copy" / "train.tar") as tar:
        assert tar.getnames() == [name for name, _ in (*others, *members(A, climbing))]
    assert not list(tmp_path.rglob("out.*"))


def test_a_second_text_is_asked_about_and_the_audio_cannot_be_corrected(tmp_path):
    values = [{"text": u.text, "translation": f"Das ist der Satz mit der Nummer {u.key}."} for u in SAID]
    both = (
        ((u.name, u.audio), (f"{u.key}.json", json.dumps(v).encode()))
        for u, v in zip(SAID, values, strict=True)
    )
    write_tar(tmp_path / "train.tar", [member for pair in both for member in pair])
    with pytest.raises(DataError, match="Which column is the transcript"):
        loaders.load(tmp_path)
    dataset = loaders.load(tmp_path, transcript="translation")
    assert dataset["train"].text(0, "labels") == values[0]["translation"]
    with pytest.raises(ValueError, match=r"Only the texts|no column"):
        loaders.decide(dataset, "correct", [("train.tar", 1)], text={"__audio__": "b.flac"})


@pytest.mark.parametrize("beside_plain", [False, True])
def test_a_compressed_tar_is_refused_with_the_remedy(tmp_path, beside_plain):
    shards.write_webdataset(tmp_path, SAID, 1 + beside_plain)
    first = tmp_path / "train-000000.tar"
    first.with_suffix(".tar.gz").write_bytes(gzip.compress(data := first.read_bytes()))
    first.unlink()
    with pytest.raises(DataError, match=r"decompress it to a \.tar \(gzip -d\)") as raised:
        loaders.load(tmp_path)
    assert (raised.value.file, raised.value.code) == ("train-000000.tar.gz", "unsupported-format")
    first.write_bytes(data)
    first.with_suffix(".tar.gz").unlink()
    assert contents(loaders.load(tmp_path)["train"]) == pairs(*SAID)


def with_cells(cells, said=SAID):
    table = audio_table(said)
    return table.set_column(1, "audio", pa.array(cells, table["audio"].type))


def test_a_table_whose_audio_is_all_empty_is_not_ready(tmp_path):
    table_in(tmp_path, audio_table([each._replace(audio=b"") for each in SAID]))
    with pytest.raises(DataError, match=r"train\.parquet:1: .*it is empty"):
        loaders.load(tmp_path)
    found = loaders.check(skip(tmp_path)).findings
    assert [(f.file, f.line) for f in found if f.code == "bad-audio"] == [
        ("train.parquet", n) for n in (1, 2, 3, 4)
    ]


def test_a_cut_table_among_shards_is_named(tmp_path):
    last = max(shards.write_parquet(tmp_path, SAID, compression="none").rglob("*.parquet"))
    last.write_bytes(last.read_bytes()[:-5000])
    with pytest.raises(DataError, match=r"train-00001-of-00002\.parquet: The Parquet file is damaged"):
        skip(tmp_path)


def test_cells_without_bytes_are_files_or_findings(tmp_path):
    write(tmp_path, {f"clips/{B.name}": B.audio})
    cells = [{"bytes": A.audio}, {"path": f"clips/{B.name}"}, None, {"path": "clips/gone.flac"}]
    dataset = skip(table_in(tmp_path, with_cells(cells)))
    assert faults(dataset) == [("missing-audio", "train.parquet", line) for line in (3, 4)]
    assert contents(dataset["train"]) == pairs(A, B)


def test_decoded_samples_are_read_too(tmp_path):
    samples = [Said("train", each.key, "", 1).samples for each in SAID]
    cells = [{"array": each.astype(float), "sampling_rate": RATE} for each in samples]
    table_in(tmp_path, pa.table({"audio": cells, "text": [each.text for each in SAID]}), row_group_size=3)
    corpus = loaders.load(tmp_path, features="waveform")["train"]
    np.testing.assert_array_equal([corpus[row]["feats"] for row in range(4)], samples)


@pytest.mark.parametrize("array", [[900, -900] * 800, [[0.1] * 1600] * 2], ids=["integers", "stereo"])
def test_other_decoded_samples_do_not_pass_for_a_table_of_text(tmp_path, array):
    table_in(tmp_path, pa.table({"audio": [{"array": array, "sampling_rate": RATE}], "text": [A.text]}))
    with pytest.raises(loaders.DataError, match="one channel of floats"):
        skip(tmp_path)


def test_times_beside_a_clip_do_not_cut_it_again(tmp_path):
    """GigaSpeech and AMI say where in its recording a clip was."""
    table = (
        audio_table([A, B]).append_column("begin_time", [[60.0, 70.0]]).append_column("duration", [[0.75, 9]])
    )
    dataset = loaders.load(table_in(tmp_path, table), features="waveform")
    assert faults(dataset) == [("duration-mismatch", "train.parquet", 2)]
    np.testing.assert_array_equal(dataset["train"][1]["feats"], soundfile.read(io.BytesIO(B.audio))[0])
    assert dataset["train"].meta["begin_time"].to_pylist() == [60, 70]


def test_one_of_several_rows_with_the_same_text_can_be_excluded(tmp_path):
    table_in(tmp_path, pa.table({"audio": [each.audio for each in SAID], "text": ["YES"] * 4}))
    loaders.decide(loaders.load(tmp_path), "exclude", [("train.parquet", 2)])
    assert [audio for audio, _ in contents(loaders.load(tmp_path)["train"])] == [A.audio, C.audio, D.audio]


def test_other_bytes_and_audio_without_transcripts_stay_a_table(tmp_path):
    pictures = pa.table({"image": [b"\x89PNG"] * 4, "text": [each.text for each in SAID]})
    assert loaders.load(table_in(tmp_path / "a", pictures)).kind == "table"
    assert loaders.load(table_in(tmp_path / "b", audio_table(SAID)), "table").kind == "table"


def nemo(name, shard=0, **more):
    return {"audio_filepath": name, "duration": 1.0, "text": "COME IN NOW", "shard_id": shard, **more}


def test_nemo_s_segments_share_a_member_which_stays_while_one_needs_it(tmp_path):
    samples = Said("train", "call", "", 3).samples
    write_tar(tmp_path / "data" / "audio_0.tar", [("call.flac", encoded(samples))])
    write_tar(tmp_path / "data" / "audio_1.tar", [("call.flac", encoded(samples[::-1]))])
    rows = nemo("call.flac"), nemo("call-sub1.flac", offset=1.5), nemo("call.wav", 1, offset=2)
    data = write(tmp_path / "data", {"tarred_audio_manifest.json": lines(*rows)})
    corpus = (dataset := loaders.load(data, features="waveform"))["train"]
    expected = [samples[:RATE], samples[24_000:40_000], samples[::-1][32_000:]]
    np.testing.assert_array_equal([corpus[row]["feats"] for row in range(3)], expected)
    loaders.decide(dataset, "exclude", [corpus.place(0), corpus.place(2)])
    loaders.export(loaders.load(data), tmp_path / "copy")
    copy = loaders.load(tmp_path / "copy", features="waveform")["train"]
    np.testing.assert_array_equal([copy[row]["feats"] for row in range(len(copy))], expected[1:2])
    assert not any((tmp_path / "copy" / "audio_1.tar").read_bytes())


def test_nemo_s_rows_and_members_are_matched_both_ways(tmp_path):
    write_tar(tmp_path / "audio_0.tar", [(C.name, C.audio), link("b.flac"), (D.name, D.audio)])
    rows = nemo(C.name), nemo("b.flac"), nemo("gone.flac"), nemo(C.name, 7)
    dataset = skip(write(tmp_path, {"tarred_audio_manifest.json": lines(*rows)}))
    rejected = [("missing-audio", "tarred_audio_manifest.json", line) for line in (2, 3, 4)]
    assert faults(dataset) == [("unmatched-rows", "audio_0.tar", None), *rejected]
    assert "is not in the tar of shard 7" in dataset.findings[-1].message


def test_nemo_s_sets_and_buckets_are_splits(tmp_path):
    for folder, said in {"train/bucket1": [A], "train/bucket2": [B], "dev": [C, D]}.items():
        shards.write_tarred(tmp_path / folder, said, len(said))
    assert {s: contents(c) for s, c in loaders.load(tmp_path).items()} == {
        "train": pairs(A, B),
        "dev": pairs(C, D),
    }
    for manifest, said in {
        "tarred_audio_manifest.json": [C, D],
        "sharded_manifests/manifest_1.json": [D],
    }.items():
        assert [contents(c) for c in loaders.load(tmp_path / "dev" / manifest).values()] == [pairs(*said)]


def test_a_long_member_is_read_by_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr("loaders.audio.files._FETCHED_BYTES", 1000)
    corpus = loaders.load(shards.write_tarred(tmp_path, SAID), features="waveform")["train"]
    np.testing.assert_array_equal(corpus[1]["feats"], soundfile.read(io.BytesIO(B.audio))[0])
    (tmp_path / "audio_0.tar").write_bytes(b"")
    with pytest.raises(DataError, match="has changed"):
        corpus[1]


def test_audio_and_text_that_lack_each_other_in_a_folder(tmp_path):
    shards.write_sidecars(tmp_path / "train", SAID)
    (tmp_path / "train" / B.name).unlink()
    (tmp_path / "train" / f"{C.key}.txt").unlink()
    write(tmp_path, {"train/README.txt": "About these.", f"noise/{A.name}": A.audio})
    dataset = skip(tmp_path)
    assert faults(dataset) == [
        ("missing-audio", f"train/{B.key}.txt", 1),
        ("malformed-row", f"train/{C.name}", 1),
    ]
    assert (contents(dataset["train"]), dataset.source.spec.unread) == (pairs(A, D), ["noise/"])


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        ("train/0.tar train/1.tar valid/0.tar valid/1.tar", {"train": 2, "dev": 2}),
        ("shard-000000.tar shard-000001.tar", {"train": 2}),
    ],
)
def test_numbered_tars_are_shards(tmp_path, names, splits):
    for name, each in zip(names.split(), SAID, strict=False):
        write_tar(tmp_path / name, members(each))
    assert {split: len(corpus) for split, corpus in loaders.load(tmp_path).items()} == splits


def test_a_manifest_or_a_larger_text_comes_before_sidecars_and_tars(tmp_path):
    shards.write_sidecars(shards.write_loose(tmp_path / "a", SAID) / "audio", SAID[:3], "lab")
    write_tar(tmp_path / "a" / "download.tar", members(A))
    assert loaders.load(tmp_path / "a").files == ("train.jsonl",)
    shards.write_sidecars(tmp_path / "b" / "examples", [A])
    write(tmp_path / "b", {"train.txt": lines(*(f"This is the sentence number {n}." for n in range(2000)))})
    assert loaders.load(tmp_path / "b").kind == "lm"
