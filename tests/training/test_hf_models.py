"""`loaders.hf` under models that differ from the usual: in their attention, their loss or their rows."""

from itertools import pairwise

import numpy as np
import pytest

from loaders import Batching, Corpus, Loader

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from tests.training import hf_jobs  # noqa: E402
from tests.training.hf_jobs import (  # noqa: E402
    PACKED,
    PADDED,
    WORDS,
    alone,
    brute_loss,
    corpus_of,
    model_of,
    trainer_of,
)


def attend(module, query, key, value, attention_mask, scaling=None, cu_seq_lens_q=None, **options):
    """As FlashAttention: it heeds a mask of padding or cumulative lengths, and takes no other mask."""
    rows, _, width, _ = query.shape
    allowed = torch.ones(rows, 1, width, width, dtype=torch.bool)
    if attention_mask is not None:
        allowed &= attention_mask[:, None, None, :].bool()
    elif cu_seq_lens_q is not None:
        sizes = [stop - start for start, stop in pairwise(cu_seq_lens_q.tolist())]
        assert (rows, sum(sizes), max(sizes)) == (1, width, options["max_length_q"])
        allowed &= torch.block_diag(*(torch.ones(size, size) for size in sizes)).bool()
    allowed = allowed.tril() if module.is_causal else allowed
    output = torch.nn.functional.scaled_dot_product_attention(query, key, value, allowed, scale=scaling)
    return output.transpose(1, 2).contiguous(), None


def attend_to_all(*arguments, cu_seq_lens_q=None, **options):
    return attend(*arguments, **options)


for _name, _function in {"cpu_flash": attend, "careless_flash": attend_to_all}.items():
    transformers.AttentionInterface.register(_name, _function)
    transformers.AttentionMaskInterface.register(_name, transformers.masking_utils.flash_attention_mask)


def flashing(model, attention="cpu_flash"):
    # Given to from_config, a name with "flash" in it would be looked for among the GPU's kernels.
    model.config._attn_implementation = attention
    return model


def causal(name, **options):
    sizes = {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **sizes | options)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def eval_loss(folder, model, corpus, batching):
    return trainer_of(folder, model, eval_loader=Loader(corpus, batching)).evaluate()["eval_loss"]


def test_flash_attention_is_handed_what_the_flattening_collator_makes(tmp_path):
    corpus, batching = corpus_of("chat"), Batching(batch_size=3, pack=30, fixed_shapes=True)
    model, reference = flashing(model_of("llama")), model_of("llama")
    batches = trainer_of(tmp_path, model, Loader(corpus, batching)).get_train_dataloader()
    collate = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    for inputs, batch in zip(batches, Loader(corpus, batching), strict=True):
        examples = [corpus[at] for at in batch["index"] if at >= 0]
        torch.testing.assert_close(dict(inputs), collate(examples))
        assert type(inputs["max_length_q"]) is int
        expected = torch.cat([alone(reference, example)[0] for example in examples])
        torch.testing.assert_close(model(**inputs).logits[0], expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("name", "kind"), [("llama", "chat"), ("gpt2", "lm"), ("bert", "chat")])
def test_flattened_rows_train_and_evaluate_as_examples_alone(tmp_path, monkeypatch, name, kind):
    monkeypatch.setattr(
        hf_jobs, "trainer_of", lambda folder, model, *a, **k: trainer_of(folder, flashing(model), *a, **k)
    )
    ours, theirs = hf_jobs.against_brute_force(tmp_path, name, kind, PACKED)
    assert ours == pytest.approx(theirs, abs=2e-5)


def test_under_flash_attention_predictions_and_metrics_have_a_row_an_example(tmp_path):
    corpus, reference, given = corpus_of("text"), model_of("llama"), []
    more = {"compute_metrics": lambda prediction: given.append(prediction.predictions) or {}}
    trainer = trainer_of(tmp_path, flashing(model_of("llama")), None, Loader(corpus, PACKED), more)
    trainer.evaluate()
    for logits in (given[0], trainer.predict(Loader(corpus, PACKED)).predictions):
        for row, example in zip(logits, corpus, strict=True):
            expected = alone(reference, example)[0].detach()
            np.testing.assert_allclose(row[: len(expected)], expected, atol=1e-5)


@pytest.mark.parametrize(("name", "kind"), [("llama", "text"), ("bert", "chat")])
def test_an_attention_that_ignores_the_lengths_is_refused(tmp_path, name, kind):
    with pytest.raises(ValueError, match="does not keep the examples"):
        eval_loss(tmp_path, flashing(model_of(name), "careless_flash"), corpus_of(kind), PACKED)


@pytest.mark.parametrize("kind", ["chat", "lm"])
@pytest.mark.parametrize("name", ["bart", "marian", "trocr"])
def test_a_decoder_that_does_not_shift_its_labels_gets_the_next_token_loss(tmp_path, name, kind):
    model = causal(name, d_model=16, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=16)
    corpus = corpus_of(kind)
    expected = brute_loss(model, corpus, range(len(corpus))).item()
    assert eval_loss(tmp_path, model, corpus, PADDED) == pytest.approx(expected, abs=1e-5)


def test_a_model_that_neither_shifts_nor_hides_the_future_is_refused(tmp_path):
    with pytest.raises(ValueError, match="XLMWithLMHeadModel sees the tokens that follow"):
        eval_loss(tmp_path, causal("xlm", emb_dim=16, n_layers=1, n_heads=2), corpus_of("text"), PADDED)


SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_local_experts": 2}
SMALL |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 8}


def test_a_model_that_shifts_keeps_the_further_terms_of_its_loss(tmp_path):
    model = causal("mixtral", **SMALL, output_router_logits=True, router_aux_loss_coef=1.0)
    ids, corpus = torch.tensor([[5, 6, 7, 8]]), Corpus.from_sequences(text=[[5, 6, 7, 8]])
    own = model(input_ids=ids, labels=ids).loss.item()
    assert eval_loss(tmp_path, model, corpus, PADDED) == pytest.approx(own)
    assert own > brute_loss(model, corpus, [0]).item() + 1


@pytest.mark.parametrize(("name", "limit"), [("floor_scale", 15), ("attention_chunk_size", 16)])
def test_llama_4_packs_only_as_far_as_a_place_in_the_row_does_not_matter(tmp_path, name, limit):
    options = {name: 16, "no_rope_layers": [1, 0], "intermediate_size_mlp": 16, "initializer_range": 0.5}
    model, corpus = causal("llama4_text", **SMALL | options), corpus_of("lm")
    expected = brute_loss(model, corpus, range(len(corpus))).item()
    assert eval_loss(tmp_path, model, corpus, Batching(batch_size=2, pack=limit)) == pytest.approx(expected)
    with pytest.raises(ValueError, match=f"from its {name} on.*Set pack to at most {limit},"):
        eval_loss(tmp_path, model, corpus, Batching(batch_size=2, pack=limit + 1))


@pytest.mark.parametrize("method", ["PromptTuningConfig", "PrefixTuningConfig"])
def test_prompt_tuning_is_refused_packed_rows_and_scores_padded_ones(tmp_path, method):
    peft, corpus = pytest.importorskip("peft"), corpus_of("lm")
    config = getattr(peft, method)(task_type="CAUSAL_LM", num_virtual_tokens=3)
    model = peft.get_peft_model(model_of("llama"), config)
    with pytest.raises(ValueError, match=r"virtual tokens.*Batch without pack"):
        trainer_of(tmp_path, model, Loader(corpus, PACKED))
    rows = [torch.tensor(example["inputs"]).long()[None] for example in corpus]
    logits = [model(ids, torch.ones_like(ids)).logits[0, -ids.shape[1] :] for ids in rows]
    labels = torch.tensor(np.concatenate([example["targets"] for example in corpus])).long()
    expected = torch.nn.functional.cross_entropy(torch.cat(logits), labels).item()
    assert eval_loss(tmp_path, model, corpus, PADDED) == pytest.approx(expected, abs=1e-5)


def test_lora_is_flattened_as_the_model_under_it(tmp_path):
    peft, corpus = pytest.importorskip("peft"), corpus_of("chat")
    model = peft.get_peft_model(
        model_of("llama"), peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    )
    expected = brute_loss(model, corpus, range(len(corpus))).item()
    assert eval_loss(tmp_path, flashing(model), corpus, PACKED) == pytest.approx(expected, abs=1e-5)
