"""A recipe gives the batches that it recorded, or stops and says how to renew it."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import loaders
from loaders import DataError, Loader
from loaders.cli import main
from tests.corpora.helpers import skip, write
from tests.training.helpers import seen

FORMATS = Path(__file__).parents[1] / "formats"
TEXTS = [f"row {at} of the island guide" for at in range(99)]
RECIPE = "recipe.toml"


def rows(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "data", {"train.jsonl": rows(TEXTS), "dev.jsonl": rows(["row of the guide"])})


@pytest.fixture
def command(capsys):
    """Runs a command line, checks its exit status, and gives all that it printed."""

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line.removeprefix("batchlens ")))
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run


def refusal(file=RECIPE, split=None):
    with pytest.raises(DataError) as raised:
        Loader.from_recipe(file, split)
    return str(raised.value)


def advice(message):
    """The command that a message ends in."""
    return re.search("batchlens (plan|review) .*", message)[0]


def lines(file=RECIPE):
    return Loader.from_recipe(file).corpus.origin.lines.tolist()


def saved(file=RECIPE):
    return tomllib.loads(Path(file).read_text("utf-8"))


def make_read_only(monkeypatch):
    monkeypatch.setattr("loaders.review.places.is_writable", lambda folder: False)


@pytest.mark.parametrize("begun", ["before", "after"])
@pytest.mark.parametrize("place", ["beside the data", "in the user's folder", "named"])
def test_a_later_exclusion_stops_the_recipe_until_it_is_renewed(command, monkeypatch, place, begun):
    if place == "in the user's folder":
        make_read_only(monkeypatch)
    named = " --review elsewhere/mine.toml" if place == "named" else ""
    if begun == "before" or named:
        command(f"review data --exclude train.jsonl:1{named}")
    command(f"plan data --batch-size 8 --buckets 2 --seed 4 -o {RECIPE}{named}")
    before, settings = lines(), (saved()["batching"], saved()["seed"])

    command(f"review data --exclude train.jsonl:7{named}")
    message = refusal()
    assert f"had {len(before)} examples and now has {len(before) - 1} (excluded rows: " in message
    assert len(Loader.from_recipe(RECIPE, "dev").corpus) == 1
    assert f"had {len(before)} examples" in command(advice(message))
    assert (lines(), saved()["batching"], saved()["seed"]) == ([n for n in before if n != 7], *settings)

    command(f"review data --undo train.jsonl:7{named}")
    command(advice(refusal()))
    assert lines() == before
    assert "Nothing has changed" in command(f"plan {RECIPE} -o {RECIPE}")


def test_a_correction_stops_it_and_an_acceptance_or_a_note_does_not(command, data):
    write(data, {"train.jsonl": rows([*TEXTS, TEXTS[0]])})
    command("review data --exclude train.jsonl:2")
    command(f"plan data --batch-size 8 -o {RECIPE}")
    command("review data --accept duplicate --exclude train.jsonl:2 --note 'Looked at twice'")
    assert len(lines()) == 99
    command("review data --correct train.jsonl:3 --text 'text=row of the guide island'")
    assert "as many, with other content or in another order (corrected rows: 0, now 1)" in refusal()


def test_damaged_rows_stop_it_and_each_advice_works_when_it_is_followed(command, data):
    command(f"plan data --batch-size 8 --set vocab_size=5 -o {RECIPE}")
    write(data, {"train.jsonl": rows(TEXTS[:9]) + "".join(f'{{"text": "cut {at}\n' for at in range(90))})
    message, before = refusal(), Path(RECIPE).read_bytes()
    assert "had 99 examples and now has 9 (rejected rows: 0, now 90)" in message
    undecided = command(advice(message), status=2)
    assert "train.jsonl:10: " in undecided
    assert "90 rows are rejected and undecided" in undecided
    assert Path(RECIPE).read_bytes() == before
    command(advice(undecided))
    command(advice(message))
    assert (lines(), "on_error" in saved()["source"][0]) == (list(range(1, 10)), False)


def test_a_further_row_that_cannot_be_read_stops_it_too(command, data):
    command(f"plan data --batch-size 8 -o {RECIPE}")
    write(data, {"train.jsonl": rows(TEXTS) + "{cut\n"})
    assert re.match(r"train.jsonl:100: .*renew the recipe: batchlens plan", refusal())


@pytest.mark.parametrize("line", [f"plan data --batch-size 8 -o {RECIPE}", "export data -o clean"])
@pytest.mark.parametrize(
    "decision", ["--exclude rejected", """--correct train.jsonl:2 --text '={"text": "a"}'"""]
)
def test_nothing_is_written_while_a_rejected_row_is_undecided(command, data, tmp_path, line, decision):
    write(data, {"train.jsonl": rows(["a b"]) + "{cut\n"})
    assert "train.jsonl:2" in command(line, status=2)
    assert [each.name for each in tmp_path.iterdir()] == ["data"]
    assert "1 rejected" in command("plan data --batch-size 8")
    command(f"review data {decision}")
    command(line)


def test_the_exclusion_of_rejected_rows_can_be_undone(command, data):
    write(data, {"train.jsonl": rows(["a b"]) + "{cut\n"})
    command("review data --exclude rejected --exclude train.jsonl:1")
    assert "Undid 1 decision" in command("review data --undo rejected")
    assert [(d.action, d.line) for d, _ in skip(data).decisions] == [("exclude", 1)]


def test_no_review_is_written_down_and_holds(command):
    command("review data --exclude train.jsonl:1")
    command(f"plan data --batch-size 8 --no-review -o {RECIPE}")
    command("review data --exclude train.jsonl:2")
    command(f"plan {RECIPE} -o {RECIPE}")
    assert (saved()["source"][0]["review"], len(lines())) == (False, 99)


def test_a_recipe_without_fingerprints_obeys_the_review_and_locks_nothing(command, data):
    Path(RECIPE).write_text('format = 1\n[data]\npath = "data"\nkind = "table"\n[batching]\nbatch_size = 2\n')
    command("review data --exclude train.jsonl:1")
    write(data, {"train.jsonl": rows(TEXTS[:3])})
    assert lines() == [2, 3]
    assert "had no fingerprints" in command(f"plan {RECIPE} -o {RECIPE}")
    command("review data --exclude train.jsonl:2")
    assert "had 2 examples and now has 1" in refusal()


def test_a_review_from_the_users_folder_travels_and_joins_one_that_is_begun_elsewhere(command, monkeypatch):
    with monkeypatch.context() as patch:
        make_read_only(patch)
        command("review data --exclude train.jsonl:1")
        command(f"plan data --batch-size 8 -o {RECIPE}")
    assert TEXTS[0] not in Path(RECIPE).read_text()
    monkeypatch.setenv("BATCHLENS_HOME", "another user")
    assert lines()[0] == 2
    command("review data --exclude train.jsonl:2")
    command(advice(refusal()))
    assert lines()[0] == 3


def test_flags_beside_a_recipe_replace_just_their_settings(command):
    command(f"plan data --max-tokens 64 --buckets 2 --seed 3 --no-shuffle -o {RECIPE}")
    told = json.loads(command(f"plan {RECIPE} --batch-size 4 --json -o other.toml"))["changes"]
    assert told == ["max_tokens was 64 and is now not set.", "batch_size was not set and is now 4."]
    other = saved("other.toml")
    assert (other["batching"], other["seed"]) == ({"batch_size": 4, "buckets": 2, "shuffle": False}, 3)


@pytest.mark.parametrize("split", ["train", "dev"])
@pytest.mark.parametrize("size", ["--batch-size 2 --pack 8", "--max-tokens 11 --pad-to-multiple 4"])
def test_plan_shows_what_does_not_fit_and_writes_the_cap(command, data, size, split):
    write(data, {f"{split}.jsonl": rows(["a b", "a " * 18])})
    printed = command(f"plan data {size} -o {RECIPE}")
    assert f'In "{split}" that leaves out 1 of 2 examples, with 18 of 20 tokens (90.0%).' in printed
    assert Loader.from_recipe(RECIPE, split).ledger.dropped == {"max_length": 1}
    Path(RECIPE).write_text(Path(RECIPE).read_text().replace("max_length = 8\n", ""))
    with pytest.raises(ValueError, match="too small for 1 of 2 examples"):
        Loader.from_recipe(RECIPE, split)


@pytest.mark.parametrize("benchmark", ["gsm8k_test", "eval"])
def test_beside_a_benchmark_the_other_split_is_trained_on_and_loses_the_overlap(command, tmp_path, benchmark):
    write(tmp_path / "mix", {"sft.jsonl": rows(TEXTS), f"{benchmark}.jsonl": rows([TEXTS[4], "a sum"])})
    command("review mix --exclude split-overlap")
    assert [len(corpus) for corpus in loaders.load("mix").values()] == [98, 2]
    command(f"plan mix --batch-size 8 -o {RECIPE}")
    loader = Loader.from_recipe(RECIPE)
    assert (loader.corpus.split, len(seen(loader))) == ("sft", 98)
    text = loader.corpus.fields["text"]
    assert not any(text.vocab.unk_id in text[row] for row in range(98))


def test_a_dev_or_test_split_is_written_only_if_it_is_named(command, data):
    (data / "train.jsonl").rename(data / "test.jsonl")
    assert "name it: --split dev" in command(f"plan data --batch-size 8 -o {RECIPE}", status=2)
    command(f"plan data --batch-size 8 --split test -o {RECIPE}")
    command(f"plan {RECIPE} -o {RECIPE}")
    assert Loader.from_recipe(RECIPE).corpus.split == "test"
    Path(RECIPE).write_text(Path(RECIPE).read_text().replace('split = "test"\n', "", 1))
    assert "no training split" in refusal()


@pytest.mark.parametrize("name", ["batchlens-review.toml", "Batchlens-Speech.toml"])
def test_a_recipe_cannot_take_the_name_of_one_of_the_datas_own_files(command, data, name):
    assert "Give the recipe another" in command(f"plan data --batch-size 8 -o data/{name}", status=2)
    assert not (data / name).exists()


def test_an_old_recipe_that_skips_rows_stops_when_more_are_damaged(tmp_path):
    folder = shutil.copytree(FORMATS / "recipe-1-skip", tmp_path / "old")
    file = folder / "data/train.jsonl"
    file.write_text(file.read_text().replace('"we go in"}', '"we go in'))
    assert "has changed, and now has 5 examples (2 rejected)" in refusal(folder / RECIPE)


def test_an_old_recipe_obeys_a_review_that_was_begun_later(command, tmp_path):
    folder = shutil.copytree(FORMATS / "recipe-1-prompts", tmp_path / "old")
    command("review old/data --exclude train.jsonl:2")
    assert "now has 5 examples (1 excluded)" in refusal(folder / RECIPE)
    (folder / RECIPE).write_text(
        (folder / RECIPE).read_text().replace("[data]\n", "[data]\nreview = false\n")
    )
    assert len(lines(folder / RECIPE)) == 6


@pytest.mark.parametrize("name", ["chinese", "shards", "long-rows", "long-targets", "reviewed", "speech"])
@pytest.mark.filterwarnings("ignore:1 example does not fit")
def test_renewing_an_old_recipe_keeps_its_batches(command, tmp_path, name):
    file = shutil.copytree(FORMATS / f"recipe-1-{name}", tmp_path / "old") / RECIPE
    before = Loader.from_recipe(file).state_dict(steps=1)
    command(f"plan {file} -o {file}")
    assert (Loader.from_recipe(file).state_dict(steps=1), "counts" in saved(file)["source"][0]) == (
        before,
        True,
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", ["--batch-size 1 --pack", "--max-tokens"])
def test_a_renewal_with_another_limit_says_what_the_cap_leaves_out(command, data, limit):
    write(data, {"train.jsonl": rows(["a b", "a " * 6, "a " * 12])})
    command(f"plan data {limit} 8 -o {RECIPE}")

    printed = command(f"plan {RECIPE} {limit} 4 -o {RECIPE}")
    assert "max_length was 8 and is now 4." in printed
    assert 'In "train" that leaves out 2 of 3 examples, with 18 of 20 tokens (90.0%).' in printed
    assert Loader.from_recipe(RECIPE).ledger.dropped == {"max_length": 2}

    printed = command(f"plan {RECIPE} {limit} 10 -o {RECIPE}")
    assert "max_length is still 4, and leaves out 1 of 3 examples, with 6 of 20 tokens" in printed
    assert "still" not in command(f"plan {RECIPE} {re.search('add (--.*)', printed)[1]} -o {RECIPE}")
    assert seen(Loader.from_recipe(RECIPE)) == [0, 1]


@pytest.mark.parametrize(
    ("flags", "reason"), [("--max-tokens 2", "max_tokens"), ("--batch-size 100 --drop-last", "drop_last")]
)
def test_no_recipe_is_written_that_gives_no_batch(command, flags, reason):
    assert f"99 dropped ({reason}: 99)" in command(f"plan data {flags} -o {RECIPE}", status=2)
    assert not Path(RECIPE).exists()


def test_plan_says_that_chats_have_no_tokenizer(command):
    assert "No tokenizer is given" in command("plan demo:chat --batch-size 8")
