"""What `loaders.hf` hands a model, and what it refuses. `test_trainers.py` trains on several ranks."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import loaders
from loaders import Batching, Corpus, Loader
from loaders.frameworks import internals

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from tests.training.hf_jobs import (  # noqa: E402
    PACKED,
    PADDED,
    against_brute_force,
    alone,
    brute_loss,
    corpus_of,
    model_of,
    trainer_of,
)


def handed(folder, model, batching, **fields):
    loader = Loader(Corpus.from_sequences(**fields), batching)
    (inputs,) = trainer_of(folder, model, loader).get_train_dataloader()
    return {key: values.tolist() for key, values in inputs.items()}


def test_padding_is_masked_and_has_no_loss_whatever_its_id(tmp_path):
    batching = Batching(batch_size=2, shuffle=False)
    assert handed(tmp_path, model_of("llama"), batching, input_ids=[[5, 0, 7], [8]]) == {
        "input_ids": [[5, 0, 7], [8, 0, 0]],
        "attention_mask": [[1, 1, 1], [1, 0, 0]],
        "labels": [[5, 0, 7], [8, -100, -100]],
    }
    assert handed(tmp_path, model_of("t5"), batching, source=[[5], [6, 7]], target=[[8, 9], [4]]) == {
        "input_ids": [[5, 0], [6, 7]],
        "attention_mask": [[1, 0], [1, 1]],
        "labels": [[8, 9], [4, -100]],
    }


def test_no_loss_crosses_from_one_packed_example_into_the_next(tmp_path):
    batching, model = Batching(batch_size=1, pack=7), model_of("llama")
    assert handed(tmp_path, model, batching, input_ids=[[5, 6, 7]] * 2) == {
        "input_ids": [[5, 6, 7, 5, 6, 7, 0]],
        "position_ids": [[0, 1, 2, 0, 1, 2, 0]],
        "labels": [[-100, 6, 7, -100, 6, 7, -100]],
    }
    lines = handed(tmp_path, model, batching, inputs=[[1, 5, 6]] * 2, targets=[[5, 6, 1]] * 2)
    assert lines["shift_labels"] == [[5, 6, 1, 5, 6, 1, -100]]


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize(
    ("name", "kind"), [("llama", "chat"), ("gpt2", "lm"), ("mistral", "text"), ("t5", "translation")]
)
def test_an_examples_logits_in_a_packed_row_equal_its_logits_alone(tmp_path, name, kind, attention):
    model, corpus = model_of(name, attention).eval(), corpus_of(kind)
    batching = Batching(batch_size=3, pack=30, fixed_shapes=True)
    batches = trainer_of(tmp_path, model, Loader(corpus, batching)).get_train_dataloader()
    last, compared = list(corpus.fields)[-1], 0
    for inputs, batch in zip(batches, Loader(corpus, batching), strict=True):
        real = inputs["labels"] != -100 if name == "t5" else torch.tensor(batch[f"{last}_segment_ids"] > 0)
        examples = batch["index"][batch["index"] >= 0]
        expected = torch.cat([alone(model, corpus[at])[0] for at in examples])
        torch.testing.assert_close(model(**inputs).logits[real], expected, atol=1e-5, rtol=0)
        compared += len(examples)
    assert compared == len(corpus) > 2 * len(batches) * 2


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [("bloom", "chat", {}), ("bart", "translation", {}), ("llama", "chat", {"use_cache": True})],
)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_model_that_would_mix_packed_examples_is_refused(tmp_path, name, kind, options, dtype):
    model = model_of(name, "eager").to(getattr(torch, dtype))
    trainer = trainer_of(tmp_path, model, Loader(corpus_of(kind), PACKED), **options)
    with pytest.raises(ValueError, match=f"{type(model).__name__} does not keep the examples"):
        trainer.train()


@pytest.mark.parametrize(("name", "kind"), [("llama", "lm"), ("t5", "translation")])
def test_packed_rows_are_scored_in_bfloat16_too(tmp_path, name, kind):
    corpus = corpus_of(kind)
    exact = brute_loss(model_of(name), corpus, range(len(corpus))).item()
    trainer = trainer_of(tmp_path, model_of(name).bfloat16(), eval_loader=Loader(corpus, PACKED))
    assert trainer.evaluate()["eval_loss"] == pytest.approx(exact, rel=0.01)


def test_workers_and_a_loss_function_of_ones_own_change_no_result(tmp_path):
    def summed(outputs, labels, num_items_in_batch):
        logits, labels = outputs.logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten()
        return torch.nn.functional.cross_entropy(logits, labels, reduction="sum") / num_items_in_batch

    options = {"more": {"compute_loss_func": summed}, "dataloader_num_workers": 1}
    ours, theirs = against_brute_force(tmp_path, "llama", "chat", PACKED, **options)
    assert ours == pytest.approx(theirs, abs=2e-5)


def test_a_checkpoint_of_other_data_or_another_step_size_is_refused(tmp_path):
    def trainer(count=23, **options):
        loader = Loader(corpus_of("chat", count), PADDED)
        return trainer_of(tmp_path, model_of("llama"), loader, max_steps=2, **options)

    trainer(save_strategy="steps", save_steps=1).train()
    checkpoint = tmp_path / "checkpoint-1"
    with pytest.raises(ValueError, match="the number of examples was 23 and is now 22"):
        trainer(22).train(str(checkpoint))
    with pytest.raises(ValueError, match="gradient_accumulation_steps must stay 1"):
        trainer(gradient_accumulation_steps=2).train(str(checkpoint))
    (checkpoint / "loader_state.json").unlink()
    with pytest.raises(ValueError, match="ignore_data_skip=True"):
        trainer().train(str(checkpoint))
    assert trainer(22, ignore_data_skip=True).train(str(checkpoint)).global_step == 2


@pytest.mark.parametrize(
    ("name", "corpus", "options", "said"),
    [
        ("llama", corpus_of("translation"), {}, "shape encoder-decoder, but LlamaForCausalLM"),
        ("t5", corpus_of("lm"), {}, "shape decoder, but T5ForConditionalGeneration"),
        ("bert", corpus_of("text"), {}, "shape decoder, but BertForTokenClassification"),
        ("llama", Corpus.from_sequences(a=[[1]], b=[[2]]), {}, "This corpus has a, b"),
        ("llama", Corpus.from_sequences(input_ids=[[1], [2]], labels=[[1], [2, 3]]), {}, "<memory>:2"),
        ("llama", corpus_of("lm"), {"more": {"compute_loss_func": print}}, "each line's last target"),
        ("llama", corpus_of("chat"), {"auto_find_batch_size": True}, "auto_find_batch_size cannot be True"),
        ("llama", corpus_of("chat"), {"dataloader_drop_last": True}, "Set drop_last in the Batching"),
        ("llama", corpus_of("chat"), {"include_num_input_tokens_seen": "non_padding"}, "packed rows lack"),
        ("llama", corpus_of("chat"), {"more": {"train_dataset": [1]}}, "not train_dataset"),
    ],
)
def test_what_cannot_be_right_is_refused_by_name(tmp_path, name, corpus, options, said):
    with pytest.raises((ValueError, TypeError), match=said):
        trainer_of(tmp_path, model_of(name), Loader(corpus, PACKED), **options)


def test_rows_come_first_and_a_dataloader_is_no_loader(tmp_path):
    with pytest.raises(ValueError, match="without time_major"):
        trainer_of(tmp_path, model_of("llama"), Loader(corpus_of("chat"), PADDED, time_major=True))
    with pytest.raises(TypeError, match=r"takes a loaders\.Loader"):
        trainer_of(tmp_path, model_of("llama"), Loader(corpus_of("chat"), PADDED).to_dataloader())


def test_transformers_own_trainer_warns_of_to_torch(tmp_path):
    class Own(transformers.Trainer):
        def get_train_dataloader(self):
            batches = Loader(corpus_of("text"), PADDED).to_torch()
            return torch.utils.data.DataLoader(batches, batch_size=None, collate_fn=as_inputs)

    def as_inputs(batch):
        return dict.fromkeys(["input_ids", "labels"], batch["text"].long())

    args = transformers.TrainingArguments(tmp_path, use_cpu=True, max_steps=1, save_strategy="no")
    with pytest.warns(UserWarning, match=r"Trainer is reading to_torch\(\).*to_dataloader"):
        Own(model_of("llama"), args).train()


@pytest.mark.parametrize(
    ("owner", "name", "bridge", "lacks"),
    [
        (
            "transformers.Trainer",
            "training_step",
            "hf/trainer",
            "transformers .* lacks loss_is_scaled_for_ga",
        ),
        (
            "accelerate.Accelerator",
            "prepare_data_loader",
            "frameworks/accelerate",
            "lacks _is_accelerate_prepared",
        ),
    ],
)
def test_a_version_without_the_hooks_that_are_needed_is_refused(monkeypatch, owner, name, bridge, lacks):
    monkeypatch.setattr(f"{owner}.{name}", lambda *arguments: None)
    with pytest.raises(ImportError, match=lacks):
        runpy.run_path(Path(loaders.__file__).parent / f"{bridge}.py")


def test_a_lightning_without_them_is_refused_too(monkeypatch):
    pytest.importorskip("lightning")
    internals._require_trainer_parts.cache_clear()
    monkeypatch.delattr("lightning.pytorch.loops.fit_loop._set_sampler_epoch")
    with pytest.raises(ImportError, match=r"lightning .* lacks _set_sampler_epoch"):
        len(Loader(corpus_of("text"), PADDED).to_dataloader())


def test_the_module_loads_at_its_first_use_and_says_what_is_missing():
    script = (
        "import sys, loaders; print('transformers' in sys.modules)\n"
        "sys.modules['transformers'] = None; loaders.hf"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stdout == "False\n"
    assert "transformers is not installed. Install Batchlens with its 'transformers' extra" in ended.stderr


@pytest.mark.parametrize(("kind", "name"), [("lm", "gpt2"), ("chat", "llama"), ("translation", "t5")])
def test_the_demos_are_scored_as_their_examples_are_alone(tmp_path, kind, name):
    corpus = loaders.load(f"demo:{kind}", on_error="skip")["train"].take(range(12))
    model = model_of(name, words=max(len(field.vocab or ()) for field in corpus.fields.values()))
    trainer = trainer_of(tmp_path, model, eval_loader=Loader(corpus, Batching(batch_size=2, pack=512)))
    assert trainer.evaluate()["eval_loss"] == pytest.approx(brute_loss(model, corpus, range(12)).item(), 1e-5)


@pytest.mark.parametrize("joined", [True, False])
@pytest.mark.parametrize("long", [[0], [3, 4], [7]])
def test_prediction_i_is_of_example_i_where_a_cap_leaves_some_out(tmp_path, long, joined):
    corpus = Corpus.from_sequences(text=[[2 + at] * (9 if at in long else 3) for at in range(8)])
    model, loader = model_of("llama").eval(), Loader(corpus, Batching(batch_size=3, max_length=5))
    output = trainer_of(tmp_path, model, None, eval_do_concat_batches=joined).predict(loader)
    logits, labels = (each if joined else np.concatenate(each) for each in output[:2])
    assert labels[:, 0].tolist() == [-100 if at in long else 2 + at for at in range(8)]
    for at, example in enumerate(corpus):
        expected = np.nan if at in long else alone(model, example)[0].detach().numpy()
        np.testing.assert_allclose(logits[at], expected, atol=1e-5)


@pytest.mark.filterwarnings("error:The loader's")
def test_a_named_model_warns_of_ids_that_were_numbered_from_the_data(tmp_path):
    (tmp_path / "train.txt").write_text("a b c\nb c\n")
    loader, model = Loader(loaders.load(tmp_path, "lm")["train"], Batching(batch_size=2)), model_of("llama")
    trainer_of(tmp_path / "out", model, loader)
    model.name_or_path = "some/model"
    with pytest.warns(UserWarning, match='numbered from the data.*tokenizer="some/model"'):
        trainer_of(tmp_path / "out", model, loader)
    trainer_of(tmp_path / "out", model, Loader(Corpus.from_sequences(input_ids=[[5, 6]]), loader.batching))
    model.config.vocab_size = len(loader.corpus.fields["inputs"].vocab)
    trainer_of(tmp_path / "out", model, loader)


def test_a_decoder_is_not_trained_on_texts_that_never_end(tmp_path):
    (path := tmp_path / "train.jsonl").write_text('{"text": "a b a"}\n{"text": "b a"}\n')
    batching, model = Batching(batch_size=2, shuffle=False), model_of("llama")
    with pytest.raises(ValueError, match=r'do not end in EOS.* kind="lm"'):
        trainer_of(tmp_path, model, Loader(loaders.load(path)["train"], batching))
    corpus = loaders.load(path, kind="lm")["train"]
    (inputs,) = trainer_of(tmp_path, model, Loader(corpus, batching)).get_train_dataloader()
    assert inputs["shift_labels"][0, -1] == corpus.fields["targets"].vocab.eos_id
