"""An answer to a question of reading is stored beside the decisions."""

import tomllib

import pytest

import loaders
from tests.cli.running import run
from tests.corpora.helpers import only, refusal, skip, write

ROWS = "Yes;Ja\nThe tide comes in.;Die Flut kommt.\nBees make wax.;Bienen bauen.\nSit down now.;Setz dich.\n"
THREE = "".join(f'{{"a": "one two {n}", "b": "three four {n}", "c": "five six {n}"}}\n' for n in range(3))


def answers(folder):
    return tomllib.loads((folder / "batchlens-review.toml").read_text()).get("answer")


def test_only_what_answers_a_question_is_stored_and_explicit_options_win(tmp_path):
    write(tmp_path, {"a.csv": ROWS})
    assert run("check", tmp_path)[0] == 2
    result = run(
        "review", tmp_path, "--set", "header=false", "--set", "tokenizer=character", "--set", "delimiter=;"
    )
    assert "header=false is saved" in result[1]
    assert answers(tmp_path) == [{"path": ".", "options": {"header": "false"}}]
    assert len(only(loaders.load(tmp_path))) == 4
    assert len(only(loaders.load(tmp_path, header=True))) == 3
    assert refusal(tmp_path, review=False).choices == {"header": ["true", "false"]}


def test_a_wrong_answer_can_be_given_again(tmp_path):
    write(tmp_path, {"a.csv": ROWS})
    for value in ("false", "true"):
        run("review", tmp_path, "--set", f"header={value}")
    assert answers(tmp_path) == [{"path": ".", "options": {"header": "true"}}]


def test_nothing_is_stored_where_nothing_is_asked(tmp_path):
    write(tmp_path, {"a.txt": "Some plain words.\n"})
    assert run("review", tmp_path, "--kind", "lm", "--set", "min_length=3")[0] == 0
    assert not (tmp_path / "batchlens-review.toml").exists()


def test_an_answer_outlasts_decisions_and_goes_with_the_clean_copy_and_the_recipe(tmp_path):
    data = write(tmp_path / "data", {"a.jsonl": THREE})
    run("review", data, "--set", "columns=a,c", "--exclude", "a.jsonl:2")
    loaders.decide(loaders.load(data), "exclude", [("a.jsonl", 3)])
    loaders.export(loaders.load(data), tmp_path / "copy")
    assert list(only(loaders.load(tmp_path / "copy")).fields) == ["a", "c"]
    assert run("plan", data, "--batch-size", 2, "-o", tmp_path / "r.toml")[0] == 0
    (batch,) = loaders.Loader.from_recipe(tmp_path / "r.toml")
    assert (batch["c"].shape, "b" in batch) == ((1, 3), False)


def test_an_answer_is_for_what_was_opened(tmp_path):
    write(tmp_path, {"a.jsonl": THREE, "b.jsonl": THREE})
    run("review", tmp_path / "a.jsonl", "--kind", "chat", "--set", "columns=a,b,c")
    assert loaders.load(tmp_path / "a.jsonl").kind == "chat"
    assert loaders.load(tmp_path / "a.jsonl", columns="b").kind == "table"
    assert refusal(tmp_path / "b.jsonl").code == "choose-columns"


def test_two_questions_are_answered_at_once(tmp_path):
    write(tmp_path, {"a.jsonl": THREE, "notes.txt": "Some words on this.\n"})
    run("review", tmp_path, "--set", "files=a.jsonl", "--set", "columns=b")
    assert list(only(loaders.load(tmp_path)).fields) == ["b"]


def test_an_older_reviews_acceptance_of_a_guess_is_an_answer(tmp_path):
    review = "format = 3\n[[accept]]\nfile = 'a.csv'\ncode = 'assumed-format'\nrows = '''\n1 0 1f 0:0 \n'''\n"
    dataset = skip(write(tmp_path, {"a.csv": ROWS, "batchlens-review.toml": review}))
    assert (len(only(dataset)), dataset.options, dataset.findings) == (3, {"header": True}, ())


@pytest.mark.parametrize("options", ["tokenizer = 'someone/model'", "header = true", "scheduler = 'tcp://x'"])
def test_an_answer_sets_only_how_files_are_read(tmp_path, options):
    review = f"format = 3\n[[answer]]\npath = '.'\n[answer.options]\n{options}\n"
    assert refusal(write(tmp_path, {"a.csv": ROWS, "batchlens-review.toml": review})).code == "bad-review"
