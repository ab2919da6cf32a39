"""From audio as it lies, through the app and a recipe, to a falling CTC loss."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import soundfile

from loaders import Batching, Loader, load
from tests.app.helpers import open_app, run
from tests.training.helpers import assert_same

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HANZI = "你好我们今天很高兴"


@pytest.fixture(scope="module")
def mandarin(tmp_path_factory):
    """Each character is a tone of its own pitch, in files of several formats and rates."""
    folder, rng, rows = tmp_path_factory.mktemp("mandarin"), np.random.default_rng(0), []
    for number in range(48):
        said, rate = rng.integers(len(HANZI), size=rng.integers(2, 6)), (16_000, 22_050)[number % 2]
        times, name = np.arange(rate // 4) / rate, f"{number}.{('wav', 'flac', 'ogg')[number % 3]}"
        samples = np.concatenate(
            [np.hanning(len(times)) * np.sin(2 * np.pi * (300 + 250 * n) * times) for n in said]
        )
        soundfile.write(folder / name, 0.3 * samples + rng.normal(0, 0.003, len(samples)), rate)
        rows.append(
            {"audio_filepath": name, "duration": len(said) / 4, "text": "".join(HANZI[n] for n in said)}
        )
    (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(params=["mandarin", "librispeech"])
def recipe(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("recipe") / "recipe.toml"
    if request.param == "mandarin":
        data, options = request.getfixturevalue("mandarin"), {"set_features": "fbank", "batch_size": 4}
    else:
        data, options = (
            request.getfixturevalue("real_data") / "speech/LibriSpeech",
            {"max_tokens": 3000, "split": "test-other"},
        )
    run(open_app("export", data, recipe=file, buckets=3, **options).button("export.save").click())
    return file, options.get("split")


@pytest.mark.parametrize(("example", "library"), [("keras", "tensorflow"), ("torch", "torch")])
def test_the_loss_falls(recipe, example, library):
    if hasattr(module := pytest.importorskip(library), "keras"):
        module.keras.utils.set_random_seed(0)
    first, *_, last = runpy.run_path(str(EXAMPLES / f"{example}_ctc.py"))["main"](*recipe, epochs=3)
    assert last < 0.9 * first


@pytest.mark.parametrize("features", ["fbank", "waveform"])
def test_ranks_a_resume_and_both_frameworks_give_the_same_batches(mandarin, features):
    corpus, batching = load(mandarin, features=features)["train"], Batching(batch_size=6, buckets=2)
    whole = list(Loader(corpus, batching))
    for rank in (0, 1):
        loader = Loader(corpus, batching, rank=rank, world_size=2)
        own = list(loader)
        loader.seek(2)
        assert_same(loader, own[2:])
        for batch in own:
            for row, feats, length in zip(batch["index"], batch["feats"], batch["feats_length"], strict=True):
                assert np.array_equal(feats[:length], corpus[row]["feats"])
    pytest.importorskip("tensorflow")
    assert_same(Loader(corpus, batching).to_tf().as_numpy_iterator(), whole)
    pytest.importorskip("torch")
    context = "spawn" if features == "fbank" else "fork"
    batches = Loader(corpus, batching).to_dataloader(num_workers=1, multiprocessing_context=context)
    assert_same(({key: values.numpy() for key, values in batch.items()} for batch in batches), whole)
