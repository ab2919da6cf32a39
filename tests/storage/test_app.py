"""The app asks nothing of a bucket before a click."""

import pytest

import loaders
from benchmarks.audio_shards import librispeech, write_parquet
from loaders.recipe import Recipe
from tests.app.helpers import PAGES, go, open_app, press, run, text
from tests.corpora.helpers import write
from tests.storage.server import KEY, SECRET

PAIRS = "".join(f"I see {n} cats.\tIch sehe {n} Katzen.\n" for n in [*range(12), 3])


def test_a_link_fetches_after_a_click_and_its_recipe_trains(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = s3.upload({"train.tsv": PAIRS})
    app = open_app(data=address)
    for page in ("findings", "blend", "changes", "export"):
        assert "Fetch this from object storage?" in text(go(app, page))
    assert s3.take_requests(address) == []

    press(app, "Fetch")
    press(go(app, "findings"), "Exclude this row")
    for page in ("overview", "examples", "vocabulary"):
        assert "Fetch this" not in text(go(app, page))
    press(go(app, "export"), "Save")
    (recipe,) = tmp_path.glob("*.toml")
    assert len(loaders.Loader.from_recipe(recipe).corpus) == 12


@pytest.mark.parametrize("way", ["review", "set_tokenizer", "browse", "other", "recipe"])
def test_no_other_part_of_a_link_fetches(s3, tmp_path, way):
    address, local = s3.upload({"train.tsv": PAIRS}), write(tmp_path / "data", {"train.tsv": PAIRS})
    if way == "recipe":
        Recipe.of(loaders.load(address), loaders.Batching(batch_size=2)).save(tmp_path / "recipe.toml")
        s3.take_requests(address)
    query = {"data": tmp_path / "recipe.toml"} if way == "recipe" else {"data": local, way: address}
    assert "Fetch this from object storage?" in text(open_app("changes", **query))
    assert s3.take_requests(address) == []


def test_under_a_data_root_only_what_lies_inside_it_is_fetched(s3, tmp_path, monkeypatch):
    address = s3.upload({"shared/a/train.tsv": PAIRS, "private/train.tsv": PAIRS})
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(tmp_path))
    assert "outside the data folder" in text(open_app(data=f"{address}/shared/a"))
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", f"{address}/shared")
    for data in (f"{address}/private", "../private", tmp_path):
        assert "outside the data folder" in text(open_app(data=data))
    assert s3.take_requests(address) == []

    app = open_app("export", data="a")
    press(app, "Fetch")
    assert "13 examples" in text(app)
    assert {"Download", "Save"} & {button.label for button in app.button} == {"Download"}
    assert all("corpus/shared/" in f"{path} {part}" for _, path, part in s3.take_requests(address))


def test_a_key_that_is_typed_into_an_address_reaches_no_link(s3, tmp_path):
    app = open_app(data=write(tmp_path, {"train.tsv": PAIRS}))
    (path,) = (box for box in app.text_input if box.label == "Path")
    run(path.set_value(f"s3://{KEY}:{SECRET}@bucket/corpus"))
    assert "must not hold a key" in text(app)
    assert KEY not in text(app) + str(app.query_params)


@pytest.mark.long
def test_librispeech_as_parquet_goes_from_the_app_to_a_falling_whisper_loss(
    s3, hub, real_data, tmp_path, monkeypatch
):
    import transformers

    monkeypatch.chdir(tmp_path)
    name, said = hub("openai/whisper-tiny"), librispeech(real_data / "speech/LibriSpeech")
    folder = write_parquet(tmp_path / "hub", said[8:], 3)
    address = s3.upload(write_parquet(folder, said[:8], 1, "validation"))
    app = press(open_app(data=address, set_tokenizer=name, batch_size=4), "Fetch")
    assert "speech · train · 88 examples" in text(app)
    for page in PAGES:
        go(app, page)
    press(go(app, "export"), "Save")

    (recipe,) = tmp_path.glob("*.toml")
    train, dev = (loaders.Loader.from_recipe(recipe, split=split) for split in ("train", "dev"))
    trainer = loaders.hf.Trainer(
        transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name),
        transformers.TrainingArguments(
            "out", max_steps=6, learning_rate=5e-5, use_cpu=True, save_strategy="no"
        ),
        train_loader=train,
        eval_loader=dev,
        processing_class=transformers.AutoProcessor.from_pretrained(name, language="en", task="transcribe"),
    )
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
