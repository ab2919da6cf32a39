"""Every toolkit's layout opens where it lies, and goes through review, copy, comparison and recipe."""

import shutil

import numpy as np
import pytest
import soundfile

import loaders
from loaders import Batching, Loader, classic
from loaders.audio import files
from loaders.recipe.recipe import Recipe
from tests.audio import layouts
from tests.audio.layouts import EXPECTED, LAYOUTS, SAID, heard
from tests.corpora.helpers import clean, fingerprints, skip
from tests.prepare.helpers import run_command
from tests.training.helpers import assert_same, seen

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(params=LAYOUTS)
def data(request, tmp_path):
    request.param(tmp_path / "project" / "data")
    return tmp_path / "project" / "data"


def first_batches(dataset):
    return Loader(next(iter(dataset.values())), Batching(batch_size=2))


def test_each_row_has_its_own_audio_and_nothing_is_found(data):
    dataset = clean(data, features="waveform")
    assert (dataset.kind, heard(dataset)) == ("speech", EXPECTED)
    assert list(dataset) in (["train", "dev"], ["metadata"])
    assert list(loaders.check(dataset).findings) == []


def test_a_manifest_opens_as_speech_with_no_option(data):
    dataset = clean(data)
    assert (dataset.kind, fingerprints(dataset)) == ("speech", fingerprints(skip(data, features="fbank")))


@pytest.mark.parametrize(("write", "ending"), [(layouts.librispeech, ".txt"), (layouts.wav2vec, ".wrd")])
def test_transcripts_are_found_under_an_ending_in_capitals(tmp_path, write, ending):
    write(tmp_path)
    for file in list(tmp_path.rglob(f"*{ending}")):
        file.rename(file.with_suffix(ending.upper()))
    assert heard(clean(tmp_path, features="waveform")) == EXPECTED


def test_librispeech_may_be_converted_in_part(tmp_path):
    layouts.librispeech(tmp_path)
    for flac in sorted(tmp_path.rglob("*.flac"))[1::2]:
        soundfile.write(flac.with_suffix(".wav"), *soundfile.read(flac, dtype="int16"))
        flac.unlink()
    assert heard(clean(tmp_path, features="waveform")) == EXPECTED


def test_planning_decodes_nothing_and_batches_keep_to_the_plan(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(soundfile.SoundFile, "read")
        corpus = next(iter(skip(data, features="fbank").values()))
        loader = Loader(corpus, Batching(max_tokens=250, buckets=2))
        assert (len(loader) > 1, list(corpus.lengths()[:3])) == (True, [100, 75, 125])
    for batch in loader:
        assert list(batch["feats_length"]) == list(corpus.lengths()[batch["index"]])
        assert batch["feats"].shape[1:] == (batch["feats_length"].max(), 80)


@pytest.mark.parametrize("layout", [layouts.nemo, layouts.lhotse_cuts, layouts.kaldi_segments])
def test_listed_lengths_open_no_audio(tmp_path, monkeypatch, layout):
    layout(tmp_path)
    monkeypatch.delattr(files, "_opened")
    assert list(clean(tmp_path, features="waveform")["dev"].lengths()) == [8000, 24_000]


def test_a_review_a_clean_copy_and_their_comparison(data, tmp_path, request):
    before = skip(data, features="waveform")
    corpus = next(iter(before.values()))
    column = loaders.kinds.source_rows.source_rows(before).texts([corpus.place(1)])[corpus.place(1)]
    name = next(name for name, value in column.items() if value == SAID[1].text)
    loaders.decide(before, "exclude", [corpus.place(0)])
    loaders.decide(before, "correct", [corpus.place(1)], text={name: "TAKE A BOX"})
    if "ljspeech" in request.node.name:
        # LJSpeech has each transcript twice.
        with pytest.raises(loaders.DataError, match='still holds, in "column 2"'):
            loaders.export(half_done := skip(data), tmp_path / "refused")
        loaders.decide(half_done, "correct", [corpus.place(1)], text={"column 2": "Take a box."})
    reviewed, expected = skip(data, features="waveform"), [("TAKE A BOX", SAID[1].id), *EXPECTED[2:]]
    assert heard(reviewed) == expected
    with pytest.warns(UserWarning, match="audio_root=|Make it again"):
        warnings = loaders.export(reviewed, tmp_path / "copy").warnings
    (root,) = (each.partition("audio_root=")[2] for each in warnings if "Make it again" not in each)
    copy = clean(tmp_path / "copy", features="waveform", audio_root=root)
    assert heard(copy) == expected
    changes = next(iter(loaders.diff(skip(data, features="waveform", review=False), copy).splits.values()))
    assert (len(changes.added), len(changes.removed), len(changes.changed)) == (0, 1, 1)


@pytest.mark.parametrize("layout", [layouts.librispeech, layouts.kaldi_segments, layouts.wav2vec])
def test_a_recipe_moves_with_the_data(tmp_path, layout):
    layout(data := tmp_path / "project" / "data")
    dataset = skip(data, features="fbank", num_mels=23, sample_rate=8000)
    Recipe.of(dataset, Batching(batch_size=2)).save(data.parent / "recipe.toml")
    batches = list(first_batches(dataset))
    assert_same(Loader.from_recipe(data.parent.rename(tmp_path / "moved") / "recipe.toml"), batches)


@pytest.mark.parametrize("layout", [layouts.librispeech, layouts.lhotse_pairs, layouts.kaldi_segments])
def test_ranks_share_an_epoch_and_a_job_resumes_where_the_data_has_moved(tmp_path, layout):
    layout(tmp_path / "a")
    corpus, batching = skip(tmp_path / "a", features="fbank")["train"], Batching(batch_size=1)
    assert seen(b for rank in range(3) for b in Loader(corpus, batching, rank=rank, world_size=3)) == [
        0,
        1,
        2,
    ]
    whole, loader = list(Loader(corpus, batching)), Loader(corpus, batching)
    next(iter(loader))
    state = loader.state_dict()
    moved = skip((tmp_path / "a").rename(tmp_path / "b"), features="fbank")["train"]
    (resumed := Loader(moved, batching)).load_state_dict(state)
    assert_same(resumed, whole[1:])


@pytest.mark.parametrize("library", ["tensorflow", "torch"])
def test_a_framework_gets_each_segment_s_own_channel(tmp_path, library):
    pytest.importorskip(library)
    layouts.lhotse_cuts(tmp_path)
    loader = Loader(skip(tmp_path, features="waveform")["dev"], Batching(batch_size=1, shuffle=False))
    for batch, said in zip(
        loader.to_torch() if library == "torch" else loader.to_tf(), SAID[3:], strict=True
    ):
        assert np.array_equal(batch["feats"][0].numpy(), said.samples)


def test_the_audio_moves_away_from_its_transcripts(data, tmp_path):
    for file in [file for file in data.rglob("*") if file.suffix in (".wav", ".flac")]:
        (target := data.parent / "far" / file.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
    dataset = clean(data, features="waveform", audio_root="../far")
    assert heard(dataset) == EXPECTED
    Recipe.of(dataset, Batching(batch_size=2)).save(data.parent / "recipe.toml")
    batches = list(first_batches(dataset))
    assert_same(Loader.from_recipe(data.parent.rename(tmp_path / "moved") / "recipe.toml"), batches)


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        (layouts.librispeech, "dev"),
        (layouts.librispeech, "dev/84"),
        (layouts.librispeech, "dev/84/121"),
        (layouts.librispeech, "dev/84/121/84-121.trans.txt"),
        (layouts.nemo, "dev_manifest.json"),
        (layouts.lhotse_pairs, "supervisions_dev.jsonl"),
        (layouts.kaldi, "dev"),
        (layouts.kaldi_segments, "dev/text"),
        (layouts.wav2vec, "valid.tsv"),
        (layouts.common_voice, "dev.tsv"),
    ],
)
def test_one_split_opens_alone(tmp_path, layout, part):
    layout(tmp_path)
    dataset = clean(tmp_path / part, features="waveform")
    assert (list(dataset), heard(dataset)) == (["dev"], EXPECTED[3:])


def test_common_voice_in_mp3(tmp_path):
    layouts.common_voice(tmp_path, ".mp3")
    dataset = clean(tmp_path, features="waveform")
    assert list(loaders.check(dataset).findings) == []
    assert np.corrcoef(dataset["dev"][1]["feats"], SAID[4].samples)[0, 1] > 0.8


def test_the_classic_batches_join_splits(tmp_path):
    layouts.nemo(tmp_path)
    batches = classic.speech(tmp_path, ["train", "dev"], features="mfcc", batch_size=1)
    found = {"".join(batches.alphabet[at] for at in labels.values): f.shape for f, labels, _ in batches}
    assert found == {each.text: (1, round(each.seconds * 100) - 1, 13) for each in SAID}
    with pytest.raises(ValueError, match="count frames"):
        classic.speech(tmp_path, features="waveform")


def test_the_commands(tmp_path):
    layouts.kaldi_segments(data := tmp_path / "data")
    assert run_command("check", data, "--kind", "speech") == 0
    assert run_command("plan", data, "--set", "features=waveform", "--max-tokens", 40_000) == 0
