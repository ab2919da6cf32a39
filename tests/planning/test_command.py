import json

import pytest

import loaders
from loaders import Batching, Loader
from loaders.cli import main


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["plan", *map(str, arguments)])
    out, err = capsys.readouterr()
    return stop.value.code, out, err


def test_json_and_recipe_describe_the_loaders_batches(capsys, tmp_path):
    recipe = tmp_path / "recipe.toml"
    flags = ["--split", "train", "--max-tokens", 400, "--buckets", 4, "--seed", 5, "--json", "-o", recipe]
    status, out, _ = run(capsys, "demo:translation", *flags)
    result, batches = json.loads(out), list(Loader.from_recipe(recipe, split="train"))
    assert (status, result["format"], result["steps"]) == (0, 1, len(batches))
    real = sum(batch["source_length"].sum() for batch in batches)
    assert result["field_padding"]["source"] == pytest.approx(
        1 - real / sum(b["source"].size for b in batches)
    )
    assert result["tf_data"]["bucket_boundaries"] == result["boundaries"]
    titles = {way["name"]: way["title"] for way in result["comparison"]}
    assert (len(set(titles.values())), titles["loose sort by both"]) == (12, "Roughly sorted by both lengths")
    corpus = loaders.load("demo:translation", on_error="skip")["train"]
    for largest in result["largest_batches"]:
        shape = (largest["rows"], largest["widths"]["target"])
        assert (len(largest["examples"]), corpus.lengths("target")[largest["examples"]].max()) == shape
        assert largest["step"] is None or batches[largest["step"]]["target"].shape == shape
    direct = Loader(corpus, Batching(max_tokens=400, buckets=4), seed=5)
    assert [batch["index"].tolist() for batch in batches] == [batch["index"].tolist() for batch in direct]


def test_the_text_names_every_way_and_what_is_dropped(capsys):
    status, out, _ = run(capsys, "demo:lm", "--batch-size", 8, "--buckets", "10,20", "--max-length", 25)
    assert status == 0
    for expected in ("Boundaries: 10,20", "longer than max_length", "\nBest buckets ", "\nPacked rows "):
        assert expected in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "either --batch-size"),
        (["--batch-size", 2, "--max-tokens", 9], "either --batch-size"),
        (["--batch-size", 2, "--max-rows", 9], "goes with --max-tokens"),
        (["--batch-size", 0], "at least 1"),
        (["--batch-size", 2, "--max-recurrence", "low"], "like 0.05 or 5%"),
        (["--batch-size", 2, "--max-recurrence", "150%"], "at most 1 (0.01 is 1%), not 1.5"),
        (["--batch-size", 2, "--buckets", "9,3"], "strictly increase"),
        (["--batch-size", 2, "--split", "nope"], "The splits are: train"),
        (["--batch-size", 2, "--by", "nope"], "The fields are: inputs, targets"),
    ],
)
def test_bad_flags_give_status_2(capsys, flags, message):
    status, out, err = run(capsys, "demo:lm", *flags)
    assert (status, out) == (2, "")
    assert message in err


def test_a_recipe_never_replaces_a_source_file(capsys, tmp_path):
    source = tmp_path / "train.txt"
    source.write_text("a b\nc\n")
    assert run(capsys, source, "--kind", "lm", "--batch-size", 2, "-o", source)[0] == 2
    assert source.read_text() == "a b\nc\n"
