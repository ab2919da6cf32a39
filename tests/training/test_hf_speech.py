"""Whisper and CTC models under `loaders.hf`, beside Transformers' own preparation of the same audio."""

import copy
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile

import loaders
from loaders import Batching, Loader
from loaders.recipe import Recipe

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")
torch.set_num_threads(1)

WHISPER, WAV2VEC2 = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
TEXTS = ["HELLO THERE", "A", "IT'S ALL WELL", "NO", "ONE MORE"]
SECONDS = [1.0, 0.4, 1.3, 0.6, 0.9]
IN_ORDER = Batching(batch_size=5, shuffle=False)


def write(folder, texts=TEXTS, seconds=SECONDS):
    """The audio is off centre, so that padding would show in a row's mean."""
    folder.mkdir()
    waves = [np.random.default_rng(0).uniform(-0.1, 0.5, round(s * 16_000)).astype("f") for s in seconds]
    for at, wave in enumerate(waves):
        soundfile.write(folder / f"{at}.wav", wave, 16_000, "FLOAT")
    rows = ({"audio_filepath": f"{at}.wav", "text": text} for at, text in enumerate(texts))
    (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder, waves


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    return write(tmp_path_factory.mktemp("speech") / "data")


@cache
def _processor(name):
    prompt = {"language": "en", "task": "transcribe"} if name == WHISPER else {}
    return transformers.AutoProcessor.from_pretrained(name, **prompt)


@pytest.fixture
def processors(hub):
    return lambda name: _processor(hub(name))


def whisper(**more):
    sizes = {f"{side}_{size}": 1 for side in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    config = transformers.WhisperConfig.from_pretrained(
        WHISPER, d_model=8, encoder_ffn_dim=8, decoder_ffn_dim=8, **sizes, **more
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig.from_pretrained(WHISPER)
    return model


def ctc(family="wav2vec2", **more):
    options = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    options |= {"vocab_size": 32, "pad_token_id": 0, "apply_spec_augment": False, "conv_dim": [4] * 7}
    config = transformers.AutoConfig.for_model(family, **options | more)
    for name in config.to_dict():
        if name.endswith(("dropout", "layerdrop")):
            setattr(config, name, 0.0)
    torch.manual_seed(0)
    return transformers.AutoModelForCTC.from_config(config)


def prepared(processor, waves, texts):
    """As Transformers' scripts for speech do it: each example alone, and then padded."""
    extractor, tokenizer = processor.feature_extractor, processor.tokenizer
    alone = [extractor(wave, sampling_rate=16_000) for wave in waves]
    inputs = extractor.pad([{key: each[key][0] for key in each} for each in alone], return_tensors="pt")
    ids = tokenizer.pad(
        [{"input_ids": tokenizer(text).input_ids} for text in texts], return_attention_mask=True
    )
    labels = torch.tensor(ids["input_ids"]).masked_fill(torch.tensor(ids["attention_mask"]) == 0, -100)
    return {**inputs, "labels": labels[:, 1:] if hasattr(extractor, "n_samples") else labels}


def trainer_of(model, processor, corpus, out, batching=IN_ORDER, **arguments):
    arguments = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, **arguments}
    args = transformers.Seq2SeqTrainingArguments(str(out), **arguments)
    both = {name: Loader(corpus, batching) for name in ("train_loader", "eval_loader")}
    return loaders.hf.Seq2SeqTrainer(model, args, processing_class=processor, **both)


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in ours:
        torch.testing.assert_close(ours[key], theirs[key], check_dtype=False, atol=1e-5, rtol=0)


def test_whisper_gets_what_its_processor_gives(processors, spoken, tmp_path):
    processor, model, (folder, waves) = processors(WHISPER), whisper(), spoken
    corpus = loaders.load(folder, tokenizer=WHISPER)["train"]
    trainer, theirs = trainer_of(model, processor, corpus, tmp_path), prepared(processor, waves, TEXTS)
    (ours,) = trainer.get_train_dataloader()
    assert_same(ours, theirs)
    assert processor.tokenizer.convert_ids_to_tokens(ours["labels"][1, :5]) == [
        *("<|en|>", "<|transcribe|>", "<|notimestamps|>", "A", "<|endoftext|>")
    ]
    assert ours["labels"][1, 5:].unique().tolist() == [-100]
    uneven = trainer.evaluate(Loader(corpus, Batching(batch_size=3, fixed_shapes=True)))
    assert uneven["eval_loss"] == pytest.approx(model(**theirs).loss.item(), 1e-5)


def test_whisper_generates_in_its_processor_s_language(processors, spoken, tmp_path):
    processor, model, prompts = processors(WHISPER), whisper(), []
    corpus = loaders.load(spoken[0], tokenizer=WHISPER)["train"].take(np.arange(2))
    trainer = trainer_of(model, processor, corpus, tmp_path, predict_with_generate=True)
    model.model.decoder.embed_tokens.register_forward_pre_hook(lambda _, ids: prompts.append(ids[0][0]))
    output = trainer.predict(Loader(corpus, IN_ORDER), max_length=6)
    assert prompts[0].tolist() == processor.tokenizer.prefix_tokens
    assert len(output.predictions) == 2
    assert processor.batch_decode(output.label_ids.clip(0), skip_special_tokens=True)[0] == TEXTS[0]


def test_whisper_cuts_nothing(processors, tmp_path):
    processor = processors(WHISPER)
    folder, _ = write(tmp_path / "data", ["A", "A", "a" + " a" * 443, "a" + " a" * 444], [30, 30.01, 1, 1])
    dataset = loaders.load(folder, tokenizer=WHISPER)
    assert [f.line for f in loaders.check(dataset).findings if f.code == "too-long-for-model"] == [2, 4]
    assert not any("CTC" in note for note in dataset.notes)
    corpus, capped = dataset["train"], Batching(batch_size=4, max_length=480_000)
    with pytest.raises(ValueError, match=r"1 utterance.*train\.jsonl:2, lasts 30\.01 s.*max_length=480000"):
        trainer_of(whisper(), processor, corpus, tmp_path)
    with pytest.raises(ValueError, match=r"448 labels.*1 utterance.*train\.jsonl:4, has 449"):
        trainer_of(whisper(), processor, corpus, tmp_path, capped)
    trainer = trainer_of(whisper(), processor, corpus.take(np.arange(3)), tmp_path, capped)
    assert next(iter(trainer.get_train_dataloader()))["labels"].shape == (2, 448)

    def slower(batch, rng):
        return batch | {"feats": batch["feats"].repeat(2, 1), "feats_length": 2 * batch["feats_length"]}

    with pytest.raises(ValueError, match="transform made an utterance of 960,000 samples"):
        trainer.evaluate(Loader(corpus.take(np.arange(1)), capped, transform=slower))


@pytest.mark.parametrize(
    ("family", "extractor"),
    [
        ("wav2vec2", None),
        ("hubert", lambda: transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)),
        ("wavlm", lambda: transformers.Wav2Vec2FeatureExtractor(do_normalize=False)),
        ("wav2vec2-bert", lambda: transformers.SeamlessM4TFeatureExtractor()),
    ],
)
def test_a_ctc_model_gets_what_its_processor_gives(processors, spoken, tmp_path, family, extractor):
    processor, model, (folder, waves) = copy.copy(processors(WAV2VEC2)), ctc(family), spoken
    if extractor:
        processor.feature_extractor = extractor()
    trainer = trainer_of(model, processor, loaders.load(folder, tokenizer=WAV2VEC2)["train"], tmp_path)
    theirs = prepared(processor, waves, TEXTS)
    (ours,) = trainer.get_train_dataloader()
    assert ours.keys() == theirs.keys()
    assert trainer.evaluate()["eval_loss"] == pytest.approx(model(**theirs).loss.item(), 1e-5)
    if "input_values" in ours:
        assert_same(ours, theirs)
    assert len(trainer.predict(trainer.eval_dataset).predictions) == len(TEXTS)


@pytest.mark.parametrize(("reduction", "batches"), [("mean", 1), ("sum", 3)])
def test_utterances_weigh_the_same_in_batches_of_any_size(processors, spoken, tmp_path, reduction, batches):
    processor, (folder, waves) = copy.copy(processors(WAV2VEC2)), spoken
    processor.feature_extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    model = ctc(ctc_loss_reduction=reduction, feat_extract_norm="layer")
    whole = model(**prepared(processor, waves, TEXTS)).loss.item()
    corpus, pairs = loaders.load(folder, tokenizer=WAV2VEC2)["train"], Batching(batch_size=2)
    trainer = trainer_of(
        model, processor, corpus, tmp_path, pairs, gradient_accumulation_steps=3, max_steps=1
    )
    assert trainer.evaluate()["eval_loss"] == pytest.approx(whole / batches, 1e-4)
    assert trainer.train().training_loss == pytest.approx(whole / batches, 1e-4)


def test_labels_that_ctc_cannot_emit_are_found_and_refused(processors, tmp_path):
    """1,360 samples give 4 frames, and one fewer gives 3."""
    processor = processors(WAV2VEC2)
    folder, _ = write(tmp_path / "data", ["ALL", "ALL"], [1360 / 16_000, 1359 / 16_000])
    dataset = loaders.load(folder, tokenizer=WAV2VEC2)
    assert "The CTC blank is 0, the tokenizer's padding id." in dataset.notes
    assert [f.line for f in loaders.check(dataset).findings if f.code == "ctc-infeasible"] == [2]
    with pytest.raises(ValueError, match=r"1 utterance.*train\.jsonl:2, needs 4 and has 3"):
        trainer_of(ctc(), processor, dataset["train"], tmp_path)
    trainer = trainer_of(ctc(ctc_zero_infinity=True), processor, dataset["train"], tmp_path)
    assert np.isfinite(trainer.evaluate()["eval_loss"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, f'Read it with features="waveform" and tokenizer="{WAV2VEC2}"'),
        ({"tokenizer": WAV2VEC2, "features": "fbank"}, 'Read it with features="waveform", in'),
        ({"tokenizer": WAV2VEC2, "sample_rate": 8000}, "Read it with sample_rate=16000, in"),
    ],
)
def test_a_refusal_names_the_options_to_set(processors, spoken, tmp_path, options, words):
    processor = processors(WAV2VEC2)
    with pytest.raises(ValueError, match=words):
        trainer_of(ctc(), processor, loaders.load(spoken[0], **options)["train"], tmp_path)


def test_a_model_or_processor_that_does_not_fit_is_refused(processors, spoken, tmp_path):
    processor, corpus = processors(WAV2VEC2), loaders.load(spoken[0], tokenizer=WAV2VEC2)["train"]
    (tmp_path / "vocab.json").write_text(json.dumps(processor.tokenizer.get_vocab()))
    other = copy.copy(processor)
    other.tokenizer = transformers.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json", word_delimiter_token="'")
    for model, given, words in [
        (ctc(), processor.tokenizer, "needs its processor"),
        (ctc(), other, 'other ids for "HELLO THERE"'),
        (ctc(pad_token_id=31), processor, "vocab_size=32 and pad_token_id=0"),
        (ctc(vocab_size=20), processor, "vocab_size=32 and pad_token_id=0"),
        (ctc().wav2vec2, processor, "but not Wav2Vec2Model"),
    ]:
        with pytest.raises(ValueError, match=words):
            trainer_of(model, given, corpus, tmp_path)
    with pytest.raises(ValueError, match="without pack"):
        trainer_of(ctc(), processor, corpus, tmp_path, Batching(batch_size=1, pack=50_000))


def test_lower_case_trains_an_alphabet_of_capitals_from_a_recipe(processors, tmp_path):
    processor, (folder, waves) = processors(WAV2VEC2), write(tmp_path / "data", map(str.lower, TEXTS))
    Recipe.of(loaders.load(folder, tokenizer=WAV2VEC2), IN_ORDER).save(tmp_path / "recipe.toml")
    assert 'features = "waveform"' in (tmp_path / "recipe.toml").read_text()
    trainer = trainer_of(ctc(), processor, Loader.from_recipe(tmp_path / "recipe.toml").corpus, tmp_path)
    assert_same(next(iter(trainer.get_train_dataloader())), prepared(processor, waves, TEXTS))


def run_the_manual_s_example(folder, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    code = re.search(r"### Speech\n.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/speech").symlink_to(folder)
    exec(code, script := {})
    return script["trainer"]


def test_the_manual_s_example_trains(processors, spoken, tmp_path, monkeypatch):
    processor, model = processors(WHISPER), whisper()
    before = model.proj_out.weight.clone()
    monkeypatch.setattr(transformers.AutoModelForSpeechSeq2Seq, "from_pretrained", lambda name: model)
    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", lambda name, **_: processor)
    folder, _ = write(tmp_path / "one", TEXTS[:1], SECONDS[:1])
    assert run_the_manual_s_example(folder, tmp_path, monkeypatch).state.epoch == 3
    assert not torch.equal(model.proj_out.weight, before)


@pytest.mark.long
@pytest.mark.parametrize("name", [WHISPER, WAV2VEC2])
def test_the_published_weights_have_the_same_loss_and_it_falls(processors, real_data, tmp_path, name):
    processor, folder = processors(name), real_data / "speech/LibriSpeech"
    maker = transformers.AutoModelForSpeechSeq2Seq if name == WHISPER else transformers.AutoModelForCTC
    model, corpus = maker.from_pretrained(name), loaders.load(folder, tokenizer=name)["dev-clean"]
    corpus = corpus.take(np.argsort(corpus.lengths())[:3])
    said = dict(
        line.split(" ", 1) for f in folder.rglob("*.trans.txt") for line in f.read_text().splitlines()
    )
    names = list(map(str, corpus.meta["id"]))
    waves = [soundfile.read(next(folder.rglob(f"{each}.flac")), dtype="float32")[0] for each in names]
    with torch.no_grad():
        theirs = model(**prepared(processor, waves, [said[each] for each in names])).loss.item()
    # The checkpoint of wav2vec2 lacks the embedding that SpecAugment puts in.
    model.config.apply_spec_augment = False
    trainer = trainer_of(model, processor, corpus, tmp_path, max_steps=3, learning_rate=1e-5)
    before = trainer.evaluate()["eval_loss"]
    assert before == pytest.approx(theirs, 1e-4)
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
