"""Tiny Transformers models, brute-force answers, and jobs that run on any number of ranks."""

import json

import numpy as np
import torch
import transformers
from torch.nn.functional import cross_entropy

import loaders
from loaders import Batching, Corpus, Loader

# On models this small, threads only wait for each other: several times as long when the cores are busy.
torch.set_num_threads(1)

WORDS, START = 40, 0
PADDED, PACKED = Batching(max_tokens=48, buckets=2), Batching(batch_size=2, pack=24)


def model_of(name, attention="sdpa", dropout=0.0, words=WORDS):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": words}
    ends = {"bos_token_id": 1, "eos_token_id": 1}
    gpt2 = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], dropout)
    bert = {"intermediate_size": 16, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    t5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2, "dropout_rate": dropout}
    bart = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": words}
    causal, pairs = transformers.AutoModelForCausalLM, transformers.AutoModelForSeq2SeqLM
    maker, options = {
        "llama": (causal, sizes | {"intermediate_size": 16}),
        "mistral": (causal, sizes | {"intermediate_size": 16, "num_key_value_heads": 2, "sliding_window": 3}),
        "gpt2": (causal, sizes | ends | gpt2),
        "bloom": (causal, sizes),
        "bert": (transformers.AutoModelForTokenClassification, sizes | bert | {"num_labels": words}),
        "t5": (pairs, t5 | {"vocab_size": words, "decoder_start_token_id": START}),
        "bart": (pairs, bart | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16}),
    }[name]
    torch.manual_seed(0)
    return maker.from_config(
        transformers.AutoConfig.for_model(name, **options), attn_implementation=attention
    )


def corpus_of(kind, count=23):
    """Rows of 2 to 12 tokens. A chat has no loss on its prompt, and its first example none at all."""
    random = np.random.default_rng(0)
    rows, others = ([random.integers(2, WORDS, n) for n in random.integers(2, 13, count)] for _ in range(2))
    labels = [np.where(np.arange(len(row)) < random.integers(len(row)), -100, row) for row in rows]
    fields = {
        "text": {"text": rows},
        "chat": {"input_ids": rows, "labels": [np.full(len(rows[0]), -100), *labels[1:]]},
        "lm": {"inputs": [np.append(1, row[:-1]) for row in rows], "targets": rows},
        "translation": {"source": rows, "target": others},
    }
    return Corpus.from_sequences(**fields[kind])


def alone(model, example):
    """One example's logits with no padding, mask or neighbour, and the label that each is scored against."""
    first, last = (torch.tensor(list(example.values())[at]).long() for at in (0, -1))
    if model.config.is_encoder_decoder:
        shifted = torch.cat([torch.tensor([START]), last[:-1]])
        return model(input_ids=first[None], decoder_input_ids=shifted[None]).logits[0], last
    if model.can_generate() and "targets" not in example:
        last = torch.cat([last[1:], torch.tensor([-100])])
    return model(input_ids=first[None]).logits[0], last


def brute_loss(model, corpus, examples, smoothing=0.0):
    logits, labels = zip(*(alone(model, corpus[at]) for at in examples), strict=True)
    return cross_entropy(torch.cat(logits), torch.cat(labels), label_smoothing=smoothing)


def weights(model):
    return torch.cat([each.detach().flatten() for each in model.parameters()]).tolist()


def trainer_of(folder, model, train_loader=None, eval_loader=None, more=None, **options):
    seq2seq = model.config.is_encoder_decoder
    plain = {"optim": "sgd", "learning_rate": 0.1, "lr_scheduler_type": "constant", "max_grad_norm": 0}
    quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True, "save_strategy": "no"}
    arguments = transformers.Seq2SeqTrainingArguments if seq2seq else transformers.TrainingArguments
    trainer = (loaders.hf.Seq2SeqTrainer if seq2seq else loaders.hf.Trainer)(
        model=model,
        args=arguments(folder, **plain | quiet | {"logging_steps": 1} | options),
        train_loader=train_loader,
        eval_loader=eval_loader,
        **more or {},
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def against_brute_force(folder, name, kind, batching, smoothing=0.0, count=23, **options):
    """Two epochs of SGD, three batches a step, then an evaluation: by the Trainer, and example by example."""
    corpus, model, reference = corpus_of(kind, count), model_of(name), model_of(name)
    if name == "mistral":
        # It stands for the models that pass no keywords on to their loss.
        usual = model.loss_function
        model.loss_function = lambda logits, labels, vocab_size, **_: usual(logits, labels, vocab_size)
    options |= {"num_train_epochs": 2, "gradient_accumulation_steps": 3, "label_smoothing_factor": smoothing}
    trainer = trainer_of(folder, model, Loader(corpus, batching), Loader(corpus, batching), **options)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    ours = [*losses, trainer.evaluate()["eval_loss"], *weights(model)]

    world_size, theirs = trainer.args.world_size, []
    optimizer = torch.optim.SGD(reference.parameters(), 0.1)
    for epoch in range(2):
        ranks = [Loader(corpus, batching, 0, rank, world_size) for rank in range(world_size)]
        for loader in ranks:
            loader.set_epoch(epoch)
        steps = [np.concatenate([batch["index"] for batch in step]) for step in zip(*ranks, strict=True)]
        for first in range(0, len(steps), 3):
            examples = np.concatenate(steps[first : first + 3])
            loss = brute_loss(reference, corpus, examples[examples >= 0], smoothing)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            theirs.append(loss.item())
    theirs.append(brute_loss(reference, corpus, range(count), smoothing).item())
    return ours, theirs + weights(reference)


TRAININGS = {
    "padded chat": ("llama", "chat", PADDED),
    "packed chat": ("gpt2", "chat", PACKED),
    "a batch with no loss": ("llama", "chat", Batching(batch_size=1), 0.0, 8),
    "packed lm": ("llama", "lm", PACKED),
    "lm, by a model that ignores shift_labels": ("mistral", "lm", PADDED),
    "text in fixed shapes": ("gpt2", "text", Batching(batch_size=4, fixed_shapes=True)),
    "padded translation": ("t5", "translation", PADDED),
    "packed translation, smoothed": ("t5", "translation", PACKED, 0.1),
    "tagging": ("bert", "chat", PADDED),
}


RESUMED = {
    "Trainer": ("gpt2", "chat", PACKED),
    "Seq2SeqTrainer": ("t5", "translation", Batching(batch_size=8)),
}


def resumes(folder, name, kind, batching):
    """With dropout and evaluations: the batches and weights of a run, whole and from its checkpoints."""

    def run(checkpoint=None, **options):
        model, seen = model_of(name, dropout=0.2), []
        model.register_forward_pre_hook(
            lambda _, __, inputs: seen.append(inputs["input_ids"].tolist()) if model.training else None,
            with_kwargs=True,
        )
        options |= {"num_train_epochs": 3, "gradient_accumulation_steps": 2}
        options |= {"eval_strategy": "steps", "eval_steps": 4}
        train, valid = (Loader(corpus_of(kind, count), batching) for count in (70, 23))
        trainer = trainer_of(folder, model, train, valid, **options)
        trainer.train(checkpoint and str(folder / f"checkpoint-{checkpoint}"))
        trainer.accelerator.wait_for_everyone()
        return {"batches": seen, "weights": weights(model), "updates": trainer.state.global_step}

    whole = run(save_strategy="steps", save_steps=1)
    updates = whole["updates"] // 3
    return {
        "whole": whole,
        "resumed": [(step, run(step)) for step in (1, updates, updates + 2)],
        "state": json.loads((folder / "checkpoint-2/loader_state.json").read_text())["loader"],
    }


def predictions(folder):
    """From shuffled, packed rows under drop_last, in a number of batches that is odd."""
    corpus, model, given = corpus_of("translation", 19), model_of("t5"), []

    def metrics(prediction):
        given.append(prediction.label_ids.tolist())
        return {"rows": len(prediction.predictions)}

    loader = Loader(corpus, Batching(batch_size=2, pack=24, drop_last=True))
    options = {"predict_with_generate": True, "generation_max_length": 6}
    trainer = trainer_of(folder, model, None, {"dev": loader}, {"compute_metrics": metrics}, **options)
    scores, generated = trainer.evaluate(), trainer.predict(loader).predictions
    singly = [model.generate(torch.tensor(row["source"])[None].long(), max_length=6)[0] for row in corpus]
    return {
        "rows": scores["eval_dev_rows"],
        "losses": [scores["eval_dev_loss"], brute_loss(model, corpus, range(19)).item()],
        "labels": [[label for label in row if label > 0] for row in given[0]],
        "generated": [[[int(id) for id in row if id > 0] for row in rows] for rows in (generated, singly)],
    }


def hf_jobs(folder):
    log = {name: against_brute_force(folder, *job) for name, job in TRAININGS.items()}
    log |= {trainer: resumes(folder / trainer, *job) for trainer, job in RESUMED.items()}
    return log | {"predictions": predictions(folder)}
