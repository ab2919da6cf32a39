"""A recipe stores how its data is read, and guesses nothing when it is opened."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import loaders
from loaders.demo import DEMOS, demo_path
from loaders.kinds.plain import to_plain
from loaders.recipe import Recipe
from tests.cli.running import run
from tests.corpora.helpers import skip, write

SAMPLES = sorted(
    path.parent for path in (Path(__file__).parents[1] / "formats").glob("recipe-1*/batches.json")
)
BATCHING = loaders.Batching(batch_size=4)
ROW = '{"text": "The tide comes in."}\n'


def saved(data, file, **options):
    Recipe.of(loaders.load(data, **options), BATCHING).save(file)
    return file


def renew(file, *more):
    status, output = run("plan", file, "-o", file, *more)
    assert status == 0, output


def batches(file):
    return [{name: values.tolist() for name, values in b.items()} for b in loaders.Loader.from_recipe(file)]


def test_opening_a_recipe_runs_nothing_in_detect(tmp_path):
    files = []
    for kind in DEMOS:
        data = shutil.copytree(demo_path(kind), tmp_path / kind)
        run("review", data, "--exclude", "rejected")
        files.append(str(saved(data, tmp_path / f"{kind}.toml")))
        assert Recipe.open(files[-1]).reading == to_plain(skip(data).source.spec)
    script = (
        "import os, sys, loaders; os.environ['BATCHLENS_CACHE'] = sys.argv[1]\n"
        "for file in sys.argv[2:]: assert list(loaders.Loader.from_recipe(file))\n"
        "print([name for name in sys.modules if name.startswith('loaders.detect')])"
    )
    command = [sys.executable, "-c", script, str(tmp_path / "cache"), *files]
    assert subprocess.check_output(command, text=True).strip() == "[]"


def test_a_small_csv_is_opened_at_most_five_times(tmp_path):
    write(tmp_path, {"train.csv": 'id,text\n1,"One, two."\n2,Three four.\n'})
    script = (
        "import sys, loaders; opened = []\n"
        "sys.addaudithook(lambda event, args: event == 'open' and opened.append(str(args[0])))\n"
        "loaders.load(sys.argv[1]); print(sum(name.endswith('train.csv') for name in opened))"
    )
    assert 1 <= int(subprocess.check_output([sys.executable, "-c", script, str(tmp_path)])) <= 5


def test_a_file_that_would_sway_detection_changes_nothing(tmp_path):
    data = write(tmp_path / "data", {"a.txt": "Some plain words.\n"})
    before = batches(file := saved(data, tmp_path / "r.toml"))
    write(data, {"train.jsonl": ROW, "token2id.txt": "x\t0\n"})
    assert batches(file) == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: write(data, {"part-2.jsonl": ROW}), "part-2.jsonl is new"),
        (lambda data: (data / "part-1.jsonl").unlink(), "part-1.jsonl is gone"),
    ],
)
def test_other_shards_stop_the_job_until_it_is_renewed(tmp_path, change, words):
    data = write(tmp_path / "data", {"part-0.jsonl": ROW, "part-1.jsonl": ROW})
    file = saved(data, tmp_path / "r.toml")
    change(data)
    with pytest.raises(loaders.DataError, match=f"{words}.*batchlens plan"):
        batches(file)
    renew(file)
    assert len(batches(file)[0]["index"]) == len(list(data.iterdir()))


def test_a_new_key_of_prose_stops_the_job_and_one_of_numbers_does_not(tmp_path):
    data = write(tmp_path / "data", {"a.jsonl": ROW})
    before = batches(file := saved(data, tmp_path / "r.toml"))
    write(data, {"a.jsonl": ROW.replace("}", ', "score": 3}')})
    assert batches(file) == before
    write(data, {"a.jsonl": ROW.replace("}", ', "reply": "It goes out again."}')})
    with pytest.raises(loaders.DataError, match=r"reply.*batchlens plan"):
        batches(file)
    renew(file, "--set", "columns=text")
    assert batches(file) == before


@pytest.mark.parametrize("name", ["job.recipe", "pyproject.toml"])
def test_a_recipe_is_named_so_and_replaces_no_other_file(tmp_path, name):
    write(tmp_path, {"data/a.jsonl": ROW, "pyproject.toml": "[project]\n"})
    assert run("plan", tmp_path / "data", "--batch-size", 2, "-o", tmp_path / name)[0] == 2
    assert [file.read_text() for file in tmp_path.glob("*.*")] == ["[project]\n"]


def test_a_review_that_is_gone_stops_the_job_and_the_advice_works(tmp_path):
    data = write(tmp_path / "data", {"a.jsonl": ROW + ROW.replace("in", "out")})
    loaders.decide(loaders.load(data), "exclude", [("a.jsonl", 1)])
    file = saved(data, tmp_path / "r.toml")
    (data / "batchlens-review.toml").unlink()
    with pytest.raises(loaders.DataError, match="remove the line `review`"):
        batches(file)
    file.write_text(re.sub(r"(?m)^review = .*\n", "", file.read_text()))
    renew(file)
    assert len(batches(file)[0]["index"]) == 2


def test_an_option_that_is_edited_takes_effect(tmp_path):
    data = write(tmp_path / "data", {"a.csv": "title,body\nOne two three.,Four five six.\n"})
    file = saved(data, tmp_path / "r.toml", columns="title")
    file.write_text(file.read_text().replace('columns = [\n    "title",', 'columns = [\n    "body",', 1))
    with pytest.raises(loaders.DataError, match="renew the recipe"):
        batches(file)
    renew(file)
    assert "body" in batches(file)[0]


@pytest.mark.parametrize(
    "edit",
    [('"delimited"', '"yaml"'), ("quoted = true", "quoted = 1"), ("least", "most"), ("splits", "parts_of")],
)
def test_a_damaged_reading_is_refused_and_can_be_renewed(tmp_path, edit):
    data = write(tmp_path / "data", {"a.csv": "title,body\nOne two three.,Four five six.\n"})
    before = batches(file := saved(data, tmp_path / "r.toml"))
    file.write_text(file.read_text().replace(*edit))
    with pytest.raises(loaders.DataError, match="stored reading is damaged"):
        batches(file)
    renew(file)
    assert batches(file) == before


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_recipe_of_format_1_renews_to_format_2_with_the_same_batches(tmp_path, sample):
    file = shutil.copytree(sample, tmp_path / "copy") / "recipe.toml"
    before = batches(file)
    if "skip" in sample.name:
        loaders.decide(
            old := Recipe.open(file).read(), "exclude", [f for f in old.findings if f.severity == "error"]
        )
    renew(file)
    assert (tomllib.loads(file.read_text())["format"], batches(file)) == (2, before)


def test_a_recipe_whose_data_was_misread_says_so_and_can_be_renewed(tmp_path):
    rows = [{"text": f"Page {n} says a few things.", "metadata": {"line_ids": [0, n]}} for n in range(3)]
    data = write(tmp_path / "data", {"a.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})
    fingerprint = loaders.load(data, columns="metadata.line_ids")["a"].fingerprint
    text = 'format = 1\n[data]\npath = "data"\nkind = "table"\n[batching]\nbatch_size = 4\n'
    text += f'[fingerprints]\na = "{fingerprint}"\n'
    file = write(tmp_path, {"r.toml": text}) / "r.toml"
    with pytest.raises(loaders.DataError, match=r"misread it.*batchlens plan"):
        batches(file)
    renew(file)
    assert "text" in batches(file)[0]
