"""Our batches and our rows under TRL."""

import runpy
from copy import deepcopy
from pathlib import Path

import pytest

import loaders
from tests.corpora.helpers import only
from tests.preference.helpers import PAIRS, assistant, save, user

torch, transformers, trl = map(pytest.importorskip, ("torch", "transformers", "trl"))
EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "torch_dpo.py"))


def tiny(seed, words=49152):
    transformers.set_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=words, initializer_range=0.5, **sizes)
    )


@pytest.mark.parametrize("prompt_inside", [False, True])
def test_the_dpo_loss_of_our_batches_is_trl_s(tmp_path, hub, prompt_inside):
    name, rows = hub("HuggingFaceTB/SmolLM2-135M-Instruct"), []
    for at, (q, a, b) in enumerate(PAIRS):
        prompt = [*[user("Hello."), assistant("Good day.")] * (at % 2), user(q)]
        sides = {"chosen": [assistant(a)], "rejected": [assistant(b)]}
        rows.append(
            {n: prompt + s for n, s in sides.items()} if prompt_inside else {"prompt": prompt, **sides}
        )
    corpus = only(loaders.load(save(tmp_path / "pairs.jsonl", rows), tokenizer=name))
    model, reference = tiny(0), tiny(1)
    trainer = trl.DPOTrainer(
        deepcopy(model),
        deepcopy(reference),
        trl.DPOConfig(str(tmp_path / "out"), use_cpu=True, bf16=False),
        train_dataset=corpus.to_hf(),
        processing_class=transformers.AutoTokenizer.from_pretrained(name),
    )
    for batch in loaders.Loader(corpus, loaders.Batching(batch_size=2)).to_torch():
        theirs = trainer.data_collator([trainer.train_dataset[at] for at in batch["index"].tolist()])
        labels = torch.cat([batch["chosen_labels"].flatten(), batch["rejected_labels"].flatten()])
        assert labels[labels != -100].tolist() == theirs["input_ids"][theirs["completion_mask"] == 1].tolist()
        loss = EXAMPLE["dpo_loss"](model, reference, batch).item()
        assert loss == pytest.approx(trainer.compute_loss(trainer.model, theirs).item(), rel=1e-4)
        assert loss != pytest.approx(0.693, abs=0.01)


def test_the_loss_of_the_example_falls():
    first, last = EXAMPLE["main"](epochs=2)
    assert last < 0.95 * first


def test_our_trainer_refuses_preference_data(tmp_path):
    import loaders.hf

    rows = [{"prompt": q, "completion": a, "label": False} for q, a, _ in PAIRS]
    args = transformers.TrainingArguments(str(tmp_path / "out"), use_cpu=True)
    for path in ("demo:preference", save(tmp_path / "train.jsonl", rows)):
        loader = loaders.Loader(loaders.load(path)["train"], loaders.Batching(batch_size=2))
        with pytest.raises(ValueError, match="DPOTrainer or KTOTrainer"):
            loaders.hf.Trainer(tiny(0, 500), args, train_loader=loader)
