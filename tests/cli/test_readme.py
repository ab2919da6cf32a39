"""The README's walk from a delivery to a training job runs as it is written."""

import re
import shlex
from pathlib import Path

import pytest

from loaders.cli import main

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
SHELL, PYTHON = re.findall(r"```\w+\n(.*?)```", README.partition("## From a delivery")[2], re.DOTALL)[:2]


@pytest.mark.parametrize(("data", "examples"), [("demo:pinyin", 264), ("chat/alpaca.json", 999)])
def test_the_walk_ends_in_batches_of_every_example(request, tmp_path, monkeypatch, data, examples):
    path = data if data.startswith("demo:") else request.getfixturevalue("real_data") / data
    monkeypatch.setenv("BATCHLENS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for command in re.split(r"\n|&&", SHELL.strip().replace("demo:pinyin", shlex.quote(str(path)))):
        _, *words = shlex.split(command, comments=True)
        if words[0] != "app":
            with pytest.raises(SystemExit) as stopped:
                main(words)
            assert stopped.value.code in ((0, 1) if words[0] == "check" else (0,)), command
    names = {}
    exec(PYTHON, names)
    assert (names["loader"].epoch, names["loader"].ledger.used) == (9, examples)
