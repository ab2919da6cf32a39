"""Files that each hold one JSON object, and objects that each hold one row under its id."""

import json
import random

import pytest

import loaders
from loaders import Batching, Loader
from loaders.detect.resolving import resolve
from loaders.kinds.spec import UNREAD
from loaders.recipe.recipe import Recipe
from tests.corpora.helpers import asked, clean, only, refusal, skip, write

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in ("a", "ee", "oo") for c in "dlmnt"]


def sentence(*seed, words=14):
    return " ".join(random.Random(str(seed)).choices(WORDS, k=words)).capitalize() + "."


def problem(at):
    return {"problem": sentence(at), "solution": sentence(at, "solved")}


def reading(at):
    questions = [{"question": sentence(at, n), "answer": sentence(at, n, "a")} for n in range(2)]
    return {"questions": questions, "article": sentence(at, words=40)}


def dialogue(at):
    turns = [{"speaker": ("user", "assistant")[n % 2], "text": sentence(at, n)} for n in range(4)]
    return {"turns": turns, "meta": {"day": at}}


def objects(folder, make, name="{at}.json", count=12, indent=2):
    return write(folder, {name.format(at=at): json.dumps(make(at), indent=indent) for at in range(count)})


def column(corpus, name):
    return [corpus.text(row, name) for row in range(len(corpus))]


@pytest.mark.parametrize(("ending", "indent"), [("json", 4), ("json", None), ("txt", None), ("txt", 1)])
def test_each_file_is_a_row_and_subfolders_are_splits(tmp_path, ending, indent):
    for folder in ("train/algebra", "train/geometry", "test/algebra"):
        objects(tmp_path, problem, f"{folder}/{{at}}.{ending}", indent=indent)
    dataset = clean(tmp_path)
    assert {split: len(rows) for split, rows in dataset.rows.items()} == {"train": 24, "test": 12}
    assert column(dataset["test"], "solution") == [sentence(at, "solved") for at in range(12)]
    assert dataset["train"].place(13) == (f"train/geometry/1.{ending}", 1)
    assert list(dataset["train"].to_hf()["folder_name"]) == ["algebra"] * 12 + ["geometry"] * 12
    Recipe.of(dataset, Batching(batch_size=1)).save(tmp_path / "recipe.toml")
    assert len(list(Loader.from_recipe(tmp_path / "recipe.toml"))) == 24


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("chat", dialogue),
        ("preference", lambda at: {name: sentence(at, name) for name in ("prompt", "chosen", "rejected")}),
        ("translation", lambda at: {name: sentence(at, name) for name in ("en", "de")}),
    ],
)
def test_the_files_give_what_their_json_lines_give(tmp_path, kind, make):
    files = clean(objects(tmp_path / "files", make, "train/{at}.json"))
    lines = clean(
        write(tmp_path / "lines", {"train.jsonl": "\n".join(json.dumps(make(n)) for n in range(12))})
    )
    assert files.kind == lines.kind == kind
    for name in only(lines).fields:
        if "labels" not in name:
            assert column(only(files), name) == column(only(lines), name)


def test_names_give_splits_only_if_most_do(tmp_path):
    for split in ("train", "test"):
        objects(tmp_path / "named", problem, f"math-{split}-{{at}}.json")
    assert list(clean(tmp_path / "named")) == ["train", "test"]
    objects(objects(tmp_path / "titled", problem, "topic_{at}.json"), problem, "blood_test.json", count=1)
    assert len(only(clean(tmp_path / "titled"))) == 13


def test_shards_that_list_their_rows_stay_shards(tmp_path):
    objects(
        tmp_path, lambda at: {"title": f"Part {at} of the whole set", "data": [problem(at), problem(-at - 1)]}
    )
    assert len(only(clean(tmp_path))) == 24


def test_a_corpus_beside_many_reports_is_still_the_corpus(tmp_path):
    objects(tmp_path, lambda at: {"note": sentence(at)}, "runs/{at}.json")
    write(tmp_path, {"train.jsonl": json.dumps(problem(0)) + "\n" + json.dumps(problem(1))})
    spec, _ = resolve(tmp_path)
    assert [file.name for file in spec.files] == ["train.jsonl"]


def test_other_data_beside_the_files_is_listed(tmp_path):
    objects(tmp_path, problem, "train/{at}.json")
    write(tmp_path, {"more.jsonl": json.dumps(problem(20)) + "\n" + json.dumps(problem(21))})
    assert resolve(tmp_path)[0].ignored == {"more.jsonl": UNREAD}


def test_folders_may_be_classes(tmp_path):
    for folder in ("reviews/pos", "reviews/neg", "news/sport", "news/tech"):
        objects(tmp_path, lambda at, own=folder: {"text": sentence(at, own)}, f"{folder}/{{at}}.json")
    assert list(only(clean(tmp_path / "reviews")).classes) == ["neg", "pos"]
    assert asked(tmp_path / "news")[1].choices["label"][0] == "folder_name"


def test_a_broken_file_costs_one_row(tmp_path):
    objects(tmp_path / "data", problem)
    write(tmp_path / "data", {"0.json": '{\n"problem": "A b c."\n"solution": ""}', "5.json": ""})
    with pytest.raises(loaders.DataError) as raised:
        loaders.load(tmp_path / "data")
    assert (raised.value.file, raised.value.line) == ("0.json", 1)
    assert "On line 3: " in str(raised.value)
    dataset = skip(tmp_path / "data")
    assert column(only(dataset), "problem") == [sentence(at) for at in range(12) if at not in (0, 5)]
    loaders.decide(dataset, "exclude", [("0.json", 1)])
    copy = loaders.export(skip(tmp_path / "data"), tmp_path / "copy")
    assert len(only(loaders.load(copy.folder))) == 10


def test_a_clean_copy_lacks_the_files_of_excluded_rows(tmp_path):
    objects(tmp_path / "data", problem, "algebra/{at}.json")
    objects(tmp_path / "data", lambda at: problem(at + 12), "geometry/{at}.json")
    dataset = clean(tmp_path / "data")
    loaders.decide(dataset, "exclude", [("algebra/3.json", 1)])
    loaders.decide(dataset, "correct", [("algebra/4.json", 1)], text={"solution": "It is four."})
    copy = loaders.export(skip(tmp_path / "data"), tmp_path / "copy").folder
    assert len(list(copy.glob("*/*.json"))) == 23
    assert not (copy / "algebra/3.json").exists()
    assert json.loads((copy / "algebra/4.json").read_text()) == problem(4) | {"solution": "It is four."}


def test_rows_leads_into_the_lists_of_every_file(tmp_path):
    options = {"rows": "questions", "columns": "article,question"}
    dataset = skip(write(objects(tmp_path / "data", reading), {"12.json": '{"article": '}), **options)
    assert column(only(dataset), "question") == [sentence(at, n) for at in range(12) for n in range(2)]
    loaders.decide(dataset, "exclude", [("1.json", 1), ("2.json", 1), ("2.json", 2), ("12.json", 1)])
    copy = loaders.export(skip(tmp_path / "data", **options), tmp_path / "copy").folder
    assert json.loads((copy / "1.json").read_text()) == reading(1) | {
        "questions": reading(1)["questions"][1:]
    }
    assert len(only(loaders.load(copy, **options))) == 21


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("order", [1, -1])
def test_one_file_is_a_row_for_whoever_names_its_kind_or_columns(tmp_path, indent, order):
    talk, text = (dict(list(make(1).items())[::order]) for make in (dialogue, reading))
    write(
        tmp_path, {"talk.json": json.dumps(talk, indent=indent), "text.json": json.dumps(text, indent=indent)}
    )
    assert len(only(loaders.load(tmp_path / "talk.json", kind="chat"))) == 1
    assert len(only(loaders.load(tmp_path / "talk.json", rows="turns", columns="text"))) == 4
    assert column(only(loaders.load(tmp_path / "text.json", columns="article")), "article") == [
        text["article"]
    ]


def test_the_refusal_of_one_file_names_what_would_read_it(tmp_path):
    message = str(refusal(objects(tmp_path, problem, count=1) / "0.json"))
    assert "name its kind or columns" in message
    assert '"problem" and "solution"' in message


def test_json_lines_with_a_long_first_line_are_not_one_object(tmp_path):
    rows = [{"text": sentence(at, words=20_000)} for at in range(2)]
    write(tmp_path, {"train.json": "\n".join(map(json.dumps, rows))})
    assert len(only(loaders.load(tmp_path / "train.json", kind="table"))) == 2


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("train.json", lambda items: json.dumps(items, indent=2)),
        ("train.json", json.dumps),
        ("train.jsonl", lambda items: "\n".join(map(json.dumps, items))),
    ],
)
def test_the_one_key_of_each_object_is_its_id(tmp_path, name, spell):
    write(tmp_path / "rows", {name: spell([{f"Problem_b{at}": problem(at)} for at in range(6)])})
    rows = only(clean(tmp_path / "rows")).to_hf().to_list()
    assert rows == [{"id": f"Problem_b{at}", **problem(at)} for at in range(6)]
    write(tmp_path / "chats", {name: spell([{f"d{at}": dialogue(at)["turns"]} for at in range(6)])})
    assert (chats := clean(tmp_path / "chats")).kind == "chat"
    assert len(only(chats)) == 6
    write(tmp_path / "nested", {name: spell([{"task2": problem(at)} for at in range(6)])})
    assert list(resolve(tmp_path / "nested")[0].columns) == ["task2.problem", "task2.solution"]
