import re
import runpy
from pathlib import Path

import pytest

from tests.training.processes import torch_ranks

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize("kind", ["speech", "translation", "pinyin", "kbqa", "lm"])
def test_the_loss_of_each_keras_example_falls(kind):
    pytest.importorskip("tensorflow").keras.utils.set_random_seed(0)
    first, _, last = runpy.run_path(str(EXAMPLES / f"keras_{kind}.py"))["main"](epochs=3)
    assert last < 0.95 * first


def test_the_loss_of_the_transformers_example_falls(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    first, _, last = runpy.run_path(str(EXAMPLES / "transformers_chat.py"))["main"](epochs=3)
    assert last < 0.95 * first


@pytest.mark.long
def test_the_ddp_example_learns_and_resumes_on_fewer_processes(tmp_path):
    pytest.importorskip("torch")
    command = [EXAMPLES / "torch_ddp.py", "--checkpoint", tmp_path / "model.pt", "--epochs"]
    output = torch_ranks(2, *command, 2)[0] + torch_ranks(1, *command, 3)[0]
    epochs, losses, tokens = zip(*re.findall(r"epoch (\d): loss (\S+) over (\d+)", output), strict=True)
    assert epochs == ("0", "1", "2")
    assert float(losses[0]) > float(losses[1]) > float(losses[2])
    assert len(set(tokens)) == 1
