"""Blends in the frameworks, and real corpora from a recipe to a falling loss."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import loaders
from loaders import Batching, Loader
from tests.cli.running import run
from tests.training.helpers import assert_same
from tests.training.test_hf_recipes import CHAT

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def demo_loader():
    return Loader.from_recipe("demo:blend", masks=True)


def recipe(folder, top, sources):
    def table(source):
        options = ", ".join(f"{name} = {json.dumps(value)}" for name, value in source.pop("options").items())
        keys = "".join(f"{name} = {json.dumps(value)}\n" for name, value in source.items())
        return f"[[source]]\n{keys}options = {{ {options} }}\n"

    (folder / "recipe.toml").write_text(f"format = 2\n{top}\n{''.join(map(table, sources))}")
    return folder / "recipe.toml"


def test_tensorflow_gives_the_batches_of_three_epochs():
    pytest.importorskip("tensorflow")
    plain = demo_loader()
    wanted = [batch for _ in range(3) for batch in plain]
    assert_same(demo_loader().to_tf(endless=True).take(len(wanted)).as_numpy_iterator(), wanted)


def test_a_spawned_worker_of_pytorch_gives_the_same_batches():
    pytest.importorskip("torch")
    plain, batches = (
        demo_loader(),
        demo_loader().to_dataloader(num_workers=1, multiprocessing_context="spawn"),
    )
    assert_same(batches, plain)


def test_two_chat_corpora_and_plain_text_train_without_their_leaks(real_data, hub, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    options = {"tokenizer": hub("HuggingFaceTB/SmolLM2-135M-Instruct"), "holdout": 0.02}
    for path in ("chat/alpaca.json", "chat/sharegpt.json", "lm/wikitext-2/valid.txt"):
        shutil.copy(real_data / path, tmp_path)
    held = loaders.load(tmp_path / "valid.txt", **options)["dev"]
    passage = held.text(int(held.lengths().argmax()), "targets")
    rows = json.loads((tmp_path / "alpaca.json").read_text())
    rows.append({"instruction": "Go on.", "input": "", "output": f"Certainly! {passage.upper()}"})
    (tmp_path / "alpaca.json").write_text(json.dumps(rows))
    kinds = {"alpaca.json": ("chat", 50), "sharegpt.json": ("chat", 30), "valid.txt": ("lm", 20)}
    sources = [{"path": p, "kind": k, "weight": w, "options": options} for p, (k, w) in kinds.items()]
    file = recipe(tmp_path, "[batching]\nbatch_size = 8", sources)
    assert run("review", file, "--source", "alpaca", "--exclude", "contaminated")[0] == 0

    loader = Loader.from_recipe(file)
    mixed = loader.corpus
    assert [corpus.ledger.excluded for corpus in mixed.sources.values()] == [1, 0, 0]
    assert mixed.sources["alpaca"].place(-1)[1] < len(rows)
    for _ in range(12):
        tokens = np.zeros(3)
        for batch in loader:
            np.add.at(tokens, mixed.source_numbers(batch["index"]), batch["input_ids_length"])
        assert tokens / tokens.sum() == pytest.approx([0.5, 0.3, 0.2], abs=0.005)

    assert run("plan", file, "--batch-size", 1, "--pack", 384, "-o", file)[0] == 0
    monkeypatch.chdir(tmp_path)
    exec(CHAT, script := {})
    losses = [entry["loss"] for entry in script["trainer"].state.log_history if "loss" in entry]
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*in place of")
def test_two_language_pairs_train_in_keras_under_a_temperature(real_data, hub, tmp_path):
    pytest.importorskip("tensorflow").keras.utils.set_random_seed(0)
    shared = {"tokenizer": hub("FacebookAI/xlm-roberta-base"), "holdout": 0.02, "holdout_by": "source"}
    sources = [
        {
            "name": target,
            "path": str(real_data / "translation/ntrex"),
            "kind": "translation",
            "options": {**shared, "source": "eng", "target": target, "prefix": f"{target}: "},
        }
        for target in ("deu", "zho-CN")
    ]
    file = recipe(
        tmp_path, "[batching]\nmax_tokens = 256\nbuckets = 2\n[blend]\ntemperature = 5\ntotal = 3000", sources
    )
    held = Loader.from_recipe(file, "dev").corpus.sources.values()
    assert len({tuple(corpus.origin.lines) for corpus in held}) == 1
    first, _, last = runpy.run_path(str(EXAMPLES / "keras_translation.py"))["main"](str(file), epochs=3)
    assert last < 0.9 * first


def test_an_evaluation_takes_each_example_once():
    pytest.importorskip("transformers")
    from loaders.hf.evaluation import unsharded

    loader = Loader(demo_loader().corpus, Batching(batch_size=8))
    assert sorted(unsharded(loader._stream, in_order=False).plan(0).indices) == list(
        range(len(loader.corpus))
    )
