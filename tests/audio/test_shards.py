"""Shards give what the same audio does as loose files, and their own libraries read the clean copy."""

import gc
import io
import json
import pickle
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from pyarrow import feather

import loaders
from benchmarks import audio_shards as shards
from benchmarks.audio_shards import Utterance, audio_table
from loaders import Batching, DataError, Loader
from loaders.analysis import listening
from loaders.audio.column import clips_of
from loaders.core.field import hash_bytes
from loaders.io.files import StoredFile
from loaders.io.spool import spool_size
from loaders.recipe.recipe import Recipe
from tests.audio.layouts import RATE, Said
from tests.corpora.helpers import write

TEXTS = ["COME IN NOW", "TAKE A SEAT", "WE SAT AT HOME", "A NEW COAT", "TEA TIME AT ONCE", "ONE MORE TIME"]


def encoded(samples, ending="flac", rate=RATE):
    options = {"format": "OGG", "subtype": "OPUS"} if ending == "opus" else {"format": ending}
    soundfile.write(file := io.BytesIO(), samples, rate, **options)
    return file.getvalue()


def utterance(at, ending="flac"):
    said = Said("train", f"19-198-{at:04}", TEXTS[at % len(TEXTS)], 0.75 + at / 8)
    return Utterance(said.id, encoded(said.samples, ending), said.text, ending)


SAID = [utterance(at, ending) for at, ending in enumerate(["flac", "wav", "flac", "mp3", "opus", "flac"])]


def table_in(folder, table, **options):
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, folder / "train.parquet", **options)
    return folder


def saved(folder, said):
    import datasets

    datasets.DatasetDict(train=shards.as_dataset(said)).save_to_disk(folder, num_shards={"train": 2})
    return folder


def compressed_arrow(folder, said):
    folder.mkdir(parents=True)
    feather.write_feather(audio_table(said), folder / "train.arrow", compression="zstd", chunksize=4)
    return folder


def bare_bytes(folder, said):
    return table_in(folder, pa.table({"blob": [u.audio for u in said], "sentence": [u.text for u in said]}))


def unsorted_tar(folder, said):
    members = [(f"./a/{u.name}", u.audio) for u in said] + [
        (f"./a/{u.key}.txt", u.text.encode()) for u in said
    ]
    return shards.write_tar(folder / "train.tar", members).parent


def sharded_manifests(folder, said):
    (shards.write_tarred(folder, said) / "tarred_audio_manifest.json").unlink()
    return folder


def libritts(folder, said):
    chapter = shards.write_sidecars(folder / "train" / "19" / "198", said, "normalized.txt")
    for each in said:
        (chapter / f"{each.key}.original.txt").write_text(f"Well, he said that {each.key} is another text.")
    (chapter / "19_198.trans.tsv").write_text("".join(f"{u.key}\tSome text.\tSome text.\n" for u in said))
    (folder / "SPEAKERS.txt").write_text("19 | F | train-clean-100 | 25.19 | A reader\n")
    return folder


FORMS = {
    "parquet": shards.write_parquet,
    "parquet, snappy": lambda f, said: shards.write_parquet(f, said, compression="snappy", row_group_size=2),
    "parquet, dictionary": lambda f, said: shards.write_parquet(f, said, compression="none"),
    "parquet, bare bytes": bare_bytes,
    "save_to_disk": saved,
    "arrow, compressed": compressed_arrow,
    "webdataset": shards.write_webdataset,
    "webdataset, json": lambda folder, said: shards.write_webdataset(folder, said, as_json=True),
    "unsorted tar": unsorted_tar,
    "nemo": shards.write_tarred,
    "nemo, sharded": sharded_manifests,
    "txt": shards.write_sidecars,
    "lab": lambda folder, said: shards.write_sidecars(folder, said, "lab"),
    "json": lambda folder, said: shards.write_sidecars(folder, said, "json"),
    "libritts": libritts,
}
SOME = ["parquet", "parquet, snappy", "save_to_disk", "webdataset", "nemo", "txt"]


def batches(corpus):
    return list(Loader(corpus, Batching(batch_size=4)))


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for one, other in zip(ours, theirs, strict=True):
        assert list(one) == list(other)
        for key in one:
            np.testing.assert_array_equal(one[key], other[key])


def contents(corpus):
    clips = clips_of(corpus.fields["feats"])
    files = map(clips.file, range(len(corpus)))
    return [(file.read(0, file.size), corpus.text(row, "labels")) for row, file in enumerate(files)]


@pytest.fixture(scope="module")
def loose(tmp_path_factory):
    return batches(loaders.load(shards.write_loose(tmp_path_factory.mktemp("loose"), SAID))["train"])


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_batches_of_loose_files_and_a_clean_copy(tmp_path, loose, form):
    dataset = loaders.load(data := FORMS[form](tmp_path / "in" / "data", SAID))
    assert (dataset.kind, list(dataset)) == ("speech", ["train"])
    corpus = dataset["train"]
    assert_same(batches(corpus), loose)
    assert list(loaders.check(dataset).findings) == []

    loaders.decide(dataset, "exclude", [corpus.place(1)])
    column = dataset.source.spec.choices.columns["text"]
    loaders.decide(loaders.load(data), "correct", [corpus.place(4)], text={column: "TEA AT TWO O'CLOCK"})
    expected = [(u.audio, "TEA AT TWO O'CLOCK" if u is SAID[4] else u.text) for u in SAID if u is not SAID[1]]
    reviewed = loaders.load(data)
    assert contents(reviewed["train"]) == expected
    assert loaders.export(reviewed, tmp_path / "copy").warnings == ()
    copy = loaders.load(tmp_path / "copy")
    assert contents(copy["train"]) == expected
    assert list(loaders.check(copy).findings) == []
    gone = SAID[1].audio[100:200]
    assert not any(gone in file.read_bytes() for file in (tmp_path / "copy").rglob("*") if file.is_file())
    counts = loaders.diff(loaders.load(data, review=False), copy).counts
    assert {sort: count for sort, count in counts.items() if count} == {
        "removed": 1,
        "changed": 1,
        "unchanged": 4,
    }

    Recipe.of(reviewed, Batching(batch_size=4)).save(data.parent / "recipe.toml")
    before = batches(reviewed["train"])
    assert_same(list(Loader.from_recipe(data.parent.rename(tmp_path / "moved") / "recipe.toml")), before)


@pytest.mark.parametrize("form", SOME)
def test_holdout_prepare_playback_and_other_processes(tmp_path, loose, form):
    dataset = loaders.load(data := FORMS[form](tmp_path / "data", SAID))
    sound = listening.sound_of(listening.clip_of(dataset, dataset["train"], 2, data))
    np.testing.assert_array_equal(sound.samples, soundfile.read(io.BytesIO(SAID[2].audio))[0])
    assert_same(batches(pickle.loads(pickle.dumps(dataset["train"]))), loose)
    parts = loaders.load(data, holdout=0.5)
    assert sorted(contents(parts["train"]) + contents(parts["dev"])) == sorted(
        (u.audio, u.text) for u in SAID
    )
    loaders.prepare.speech(data, tmp_path / "records", features="fbank")
    assert_same(batches(loaders.load(tmp_path / "records")["train"]), loose)


def exported(data, out):
    """Without the second row, and with another text in the third."""
    corpus = (dataset := loaders.load(data))["train"]
    column = dataset.source.spec.choices.columns["text"]
    loaders.decide(dataset, "correct", [corpus.place(2)], text={column: "ÉTÉ AT HOME"})
    loaders.decide(loaders.load(data), "exclude", [corpus.place(1)])
    loaders.export(loaders.load(data), out)
    return [(u.audio, "ÉTÉ AT HOME" if u is SAID[2] else u.text) for u in SAID if u is not SAID[1]]


@pytest.mark.parametrize("as_json", [False, True])
def test_webdataset_reads_the_copy(tmp_path, as_json):
    import webdataset

    expected = exported(shards.write_webdataset(tmp_path / "data", SAID, as_json=as_json), tmp_path / "copy")
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        tars = sorted(map(str, (tmp_path / "copy").glob("*.tar")))
        samples = list(webdataset.WebDataset(tars, shardshuffle=False))
    audio = [next(s[e] for e in ("flac", "mp3", "opus") if e in s) for s in samples]
    texts = [json.loads(s["json"])["text"] if as_json else s["txt"].decode() for s in samples]
    assert list(zip(audio, texts, strict=True)) == expected


@pytest.mark.parametrize("form", ["parquet", "save_to_disk"])
def test_datasets_reads_the_copy(tmp_path, form):
    import datasets

    expected, copy = exported(FORMS[form](tmp_path / "data", SAID), tmp_path / "copy"), tmp_path / "copy"
    if form == "parquet":
        files = sorted(map(str, copy.rglob("*.parquet")))
        rows = datasets.Dataset.from_parquet(files, cache_dir=str(tmp_path / "cache"))
    else:
        rows = datasets.load_from_disk(copy)["train"]
    assert rows.features["audio"] == datasets.Audio(decode=False)
    assert [(row["audio"]["bytes"], row["text"]) for row in rows] == expected
    assert "The audio is read in place from its shards." in loaders.load(copy).notes


@pytest.mark.parametrize("form", ["parquet", "webdataset"])
def test_to_hf_has_the_audio(tmp_path, form):
    rows = loaders.load(FORMS[form](tmp_path, SAID))["train"].to_hf()
    assert [cell["bytes"] for cell in rows.data["audio"].to_pylist()] == [each.audio for each in SAID]


@pytest.fixture
def bytes_read(monkeypatch):
    """The sizes of all reads through `File`. Those that tell a file's version are not among them."""
    sizes, usual = [], StoredFile.open

    class Counted(io.BufferedReader):
        def read(self, size=-1):
            sizes.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(StoredFile, "open", lambda file: Counted(usual(file).detach()))
    return sizes


@pytest.mark.parametrize("form", ["parquet", "webdataset", "nemo"])
def test_a_shard_is_read_once_and_then_only_for_the_rows_that_are_used(
    tmp_path, monkeypatch, bytes_read, form
):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("loaders.detect.samples._SAMPLE_BYTES", 1024)
    said = [utterance(at) for at in range(40, 48)]
    data, total = FORMS[form](tmp_path / "data", said), sum(len(each.audio) for each in said)
    loaders.load(data)
    assert total < sum(bytes_read) < 1.25 * total
    monkeypatch.setattr("loaders.kinds.speech.index._held", {})
    monkeypatch.setattr("loaders.kinds.speech.index._scan", None)
    corpus = loaders.load(data, tokenizer="whitespace")["train"]
    bytes_read.clear()
    corpus[3]
    assert bytes_read == [len(said[3].audio)]
    assert sum(file.stat().st_size for file in (tmp_path / "cache").rglob("*")) < total / 10


def test_only_compressed_cells_are_spooled_and_nothing_is_kept_without_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(write(tmp_path / "temporary", {"other": ""})))
    forms = ("parquet", "parquet, dictionary", "save_to_disk", "webdataset", "nemo", "arrow, compressed")
    folders = [FORMS[form](tmp_path / form, SAID) for form in forms]
    for folder in folders:
        batches(loaders.load(folder, cache=False)["train"])
    gc.collect()
    assert not (tmp_path / "cache").exists()
    assert list((tmp_path / "temporary").glob("batchlens-*")) == []
    for folder in folders:
        batches(loaders.load(folder)["train"])
    assert 0 <= spool_size() - sum(len(each.audio) for each in SAID) < 100


@pytest.mark.parametrize("form", SOME[:-1])
@pytest.mark.parametrize("change", ["replaced", "gone"])
def test_a_shard_that_changes_is_named(tmp_path, form, change):
    corpus = loaders.load(data := FORMS[form](tmp_path / "data", SAID))["train"]
    batches(corpus)
    shard = clips_of(corpus.fields["feats"]).file(5).path
    other = FORMS[form](tmp_path / "other", SAID[::-1]) / shard.relative_to(data)
    shard.unlink() if change == "gone" else shard.write_bytes(other.read_bytes())
    with pytest.raises(DataError, match="has changed or gone") as raised:
        batches(corpus)
    assert (raised.value.file, raised.value.code) == (shard.relative_to(data).as_posix(), "changed-files")


@pytest.mark.parametrize("form", ["parquet", "webdataset", "nemo"])
def test_the_checks_of_audio_run_inside_shards(tmp_path, form):
    said = [utterance(at) for at in range(6)]
    said[1] = said[1]._replace(audio=encoded(np.zeros(RATE)))
    said[2] = said[2]._replace(audio=said[2].audio[:-5000])
    said[5] = said[5]._replace(audio=said[0].audio)
    corpus = (dataset := loaders.load(FORMS[form](tmp_path, said)))["train"]
    found = {(finding.code, finding.file, finding.line) for finding in loaders.check(dataset).findings}
    codes = [("silent-audio", 1), ("bad-audio", 2), ("conflicting-labels", 0), ("conflicting-labels", 5)]
    assert found == {(code, *corpus.place(row)) for code, row in codes}
    with pytest.raises(DataError, match=r"(\.tar|\.parquet): .*19-198-0002"):
        corpus[2]


def test_other_audio_under_the_same_name_is_an_edit(tmp_path):
    changed = [*SAID[:2], SAID[2]._replace(audio=utterance(9).audio), *SAID[3:]]
    old, new = (
        loaders.load(shards.write_webdataset(tmp_path / n, s)) for n, s in (("a", SAID), ("b", changed))
    )
    assert {sort: count for sort, count in loaders.diff(old, new).counts.items() if count} == {
        "changed": 1,
        "unchanged": 5,
    }


@pytest.mark.parametrize("form", ["parquet", "parquet, bare bytes", "webdataset", "txt"])
def test_diff_shows_no_internal_column(tmp_path, form):
    changed = [SAID[0], SAID[1]._replace(text="SIT DOWN"), SAID[2]._replace(audio=utterance(9).audio)]
    result = loaders.diff(FORMS[form](tmp_path / "a", SAID), FORMS[form](tmp_path / "b", changed))
    texts = [row.text for change in result.rows for row in (change.old, change.new) if row]
    assert not [name for text in texts for name in text if "__" in name]
    assert texts[0]["audio file"] == ("" if "bare" in form else "19-198-0001.wav")
    if form in ("parquet", "webdataset"):
        assert result.rows[1].columns == ("feats", "audio data")
        assert result.rows[1].new.text["audio data"] == f"checksum {hash_bytes(changed[2].audio):016x}"


def test_real_speech_in_shards_gives_the_features_of_its_files(tmp_path, real_data):
    said = shards.librispeech(real_data / "speech" / "LibriSpeech")[::12]
    expected = batches(loaders.load(shards.write_loose(tmp_path / "loose", said))["train"])
    for form in ("parquet", "webdataset"):
        assert_same(batches(loaders.load(FORMS[form](tmp_path / form, said))["train"]), expected)
