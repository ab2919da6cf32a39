"""Every file, column and key is used, listed or asked about."""

import bz2
import csv
import json
import pickle
import random
import shutil

import pandas as pd
import pyarrow as pa
import pytest

import loaders
from loaders.checks.summary import reading_sentence
from loaders.demo import DEMOS, demo_path
from loaders.report.as_json import result_json
from tests.corpora.helpers import asked, clean, only, refusal, skip, texts, write
from tests.corpora.saved import OTHER, PROSE, TURNS, save

PAIRS = [
    ("Good morning.", "Guten Morgen."),
    ("Thank you very much.", "Vielen Dank."),
    ("Sit down.", "Setz dich."),
]
SIDES = {
    f"train.{tag}": "".join(f"{pair[at]}\n" for pair in PAIRS * 3) for at, tag in enumerate(("en", "de"))
}


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def reading(dataset):
    return result_json(loaders.check(dataset))["reading"]


CONTAINERS = ["train.jsonl", "train.json", "train.csv", "train.parquet"]
SHAPES = {
    "table": {"text": PROSE},
    "chat": {"messages": TURNS},
    "prompts": {"prompt": PROSE, "completion": PROSE[::-1]},
    "translation": {
        "en": PROSE,
        "de": ["Die Flut kommt.", "Bienen machen Honig.", "Acht Beine.", "Es regnet."],
    },
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_ids_scores_dates_addresses_and_credits_are_meta(tmp_path, shape, container):
    meta = {
        "id": ["a1", "a2", "a3", "a4"],
        "score": [0.5, 1.25, 3.5, 2.75],
        "created_at": [f"Mon Jan {day} 10:00:00 2020" for day in range(1, 5)],
        "url": [f"https://example.org/{n}" for n in range(4)],
        "attribution": [f"Written by the harbour office, part {n}." for n in range(4)],
    }
    plain = clean(save(tmp_path / f"plain-{container}", SHAPES[shape]))
    dataset = clean(save(tmp_path / container, meta | SHAPES[shape]))
    assert dataset.kind == {"prompts": "chat"}.get(shape, shape)
    assert only(dataset).fingerprint == only(plain).fingerprint
    roles = {**dict.fromkeys(meta, "meta"), "id": "id", **dict.fromkeys(SHAPES[shape], "field")}
    assert reading(dataset)["columns"] == roles
    assert "does not get the columns id, score, created_at, url and attribution." in reading_sentence(dataset)
    picked = pickle.loads(pickle.dumps(only(dataset).take([2, 0])))
    for name, values in meta.items():
        assert list(map(str, picked.meta[name].to_pylist())) == [str(values[2]), str(values[0])]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_further_column_of_prose_is_read_or_asked_about(tmp_path, shape, container):
    path = save(tmp_path / container, SHAPES[shape] | {"background": OTHER})
    if shape == "table":
        assert list(only(clean(path)).fields) == ["text", "background"]
        return
    dataset, question = asked(path)
    assert ("background" in question.text, only(dataset).meta["background"].to_pylist()) == (True, OTHER)
    assert all(clean(path, **answer) for answer in question.answers)


def test_a_context_can_join_the_question(tmp_path):
    path = save(tmp_path / "a.jsonl", {"prompt": PROSE, "context": OTHER, "response": ["Yes."] * 4})
    corpus = only(clean(path, **refusal(path).question.answers[1]))
    assert json.loads(corpus.meta["messages"][1].as_py()) == [
        {"role": "user", "content": f"{PROSE[1]}\n\n{OTHER[1]}"},
        {"role": "assistant", "content": "Yes."},
    ]


def test_a_column_that_repeats_the_chat_asks_nothing(tmp_path):
    assert clean(save(tmp_path / "a.jsonl", {"prompt": PROSE, "messages": TURNS})).kind == "chat"
    rendered = [f"### Instruction:\n{a}\n### Response:\n{b}" for a, b in zip(PROSE, OTHER, strict=True)]
    assert clean(save(tmp_path / "b.jsonl", {"instruction": PROSE, "output": OTHER, "text": rendered}))


def test_a_numbered_label_beside_chats_is_asked_about(tmp_path):
    assert "label" in str(refusal(save(tmp_path / "a.jsonl", {"messages": TURNS, "label": [1, 0] * 2})))


@pytest.mark.parametrize("rows", [4, 500])
@pytest.mark.parametrize("container", ["a.jsonl", "a.csv"])
def test_a_column_that_only_later_rows_fill_is_asked_about_and_can_be_named(tmp_path, container, rows):
    early = [{"title": f"Number {n} of the list", "body": PROSE[n % 4]} for n in range(rows)]
    late = [row | {"note": "It is said again here.", "score": 3} for row in early]
    path = tmp_path / container
    if container == "a.csv":
        pd.DataFrame(early + late).to_csv(path, index=False)
    else:
        path.write_text(jsonl(early + late))
    error = refusal(path)
    assert "note" in str(error)
    assert error.line == (None if rows == 4 else rows + 1 + (container == "a.csv"))
    without, named = (clean(path, columns=columns) for columns in error.choices["columns"][:2])
    assert reading(without)["columns"] == {"title": "field", "body": "field", "note": "meta", "score": "meta"}
    assert only(named).lengths("note").tolist() == [0] * rows + [5] * rows
    assert loaders.check(named).errors == 0


def test_meta_follows_corrections_and_exclusions(tmp_path):
    rows = [{"text": text, "score": n} for n, text in enumerate(PROSE)]
    write(tmp_path, {"a.jsonl": jsonl(rows[:2]) + "broken\n" + jsonl(rows[2:])})
    loaders.decide(skip(tmp_path), "correct", [("a.jsonl", 3)], text={"": '{"text": "x", "score": 9.5}'})
    loaders.decide(skip(tmp_path), "exclude", [("a.jsonl", 1)])
    assert only(loaders.load(tmp_path)).meta["score"].to_pylist() == [1, 9.5, 2, 3]


def test_a_smaller_file_beside_named_splits_is_only_listed(tmp_path):
    glossary = "English;Deutsch\nThe door is open.;Die Tür ist offen.\n"
    dataset = clean(write(tmp_path, SIDES | {"glossary.csv": glossary, "README.md": "On this."}))
    assert (dataset.kind, texts(only(dataset))) == ("translation", PAIRS * 3)
    roles = {"train.en": "train", "train.de": "train", "glossary.csv": "not read", "README.md": "document"}
    assert reading(dataset)["files"] == roles
    assert (
        reading_sentence(dataset)
        == "The model gets source and target. The direction is from train.en to train.de. "
        "It does not get what is in glossary.csv."
    )


@pytest.mark.parametrize(
    "files",
    [
        SIDES | {"test.csv": "en,de\nThe door is open.,Die Tür ist offen.\n"},
        SIDES | {"pairs.jsonl": jsonl({"text": text} for text in PROSE * 9)},
        {
            "notes.txt": "On this data.\n",
            "a/train.jsonl": jsonl([{"text": "a b"}]),
            "b/x.txt": "Some words.\n",
        },
    ],
    ids=["a split", "a larger table", "folders"],
)
def test_other_data_beside_a_corpus_is_a_question_that_offers_each(tmp_path, files):
    choices = refusal(write(tmp_path, files)).choices["files"]
    read = [file for choice in choices for file in clean(tmp_path, files=choice).files]
    assert sorted(read) == sorted(files)


@pytest.mark.parametrize("kind", DEMOS)
def test_a_file_or_folder_added_to_any_demo_is_used_listed_or_asked_about(tmp_path, kind):
    rng = random.Random(kind)
    added = {
        "extra.jsonl": jsonl({"text": text} for text in PROSE),
        "notes.txt": "\n".join(PROSE),
        "test2.csv": "text\n" + "\n".join(OTHER),
        "more/train.txt": "\n".join(OTHER),
        "big.txt.bz2": bz2.compress("\n".join(OTHER * 5000).encode()),
        "picture.png": b"\x89PNG",
    }
    for at, name in enumerate(rng.sample(sorted(added), 4)):
        folder = write(shutil.copytree(demo_path(kind), tmp_path / str(at)), {name: added[name]})
        try:
            spec = skip(folder).source.spec
            named = {each.rstrip("/") for each in (*spec.ignored, *(file.name for file in spec.files))}
        except loaders.DataError as error:
            named = str(error) if error.choices else ""
        assert name in named or name.partition("/")[0] in named


def test_a_repository_opens_as_the_one_corpus_in_it(tmp_path):
    files = {f"datasets/mt/{name}": text for name, text in SIDES.items()} | dict.fromkeys(
        ["README_zh.txt", "CC-BY-4.0.txt", "requirements.txt", "src/a.py"], "Some words.\n"
    )
    dataset = clean(write(tmp_path, files))
    assert (texts(only(dataset)), only(dataset).place(0)) == (PAIRS * 3, ("datasets/mt/train.en", 1))
    write(tmp_path, {"datasets/mt/dev.en": "Hi.\n"})
    assert texts(only(asked(tmp_path)[0])) == PAIRS * 3


def test_a_list_of_classes_is_no_split(tmp_path):
    save(tmp_path / "train.csv", {"id": range(4), "text": PROSE})
    save(tmp_path / "extra.csv", {"id": range(2), "text": OTHER[:2]})
    dataset = clean(write(tmp_path, {"categories.json": '["tides", "bees"]'}))
    assert (list(dataset), dataset.source.spec.ignored) == (
        ["train", "extra"],
        {"categories.json": "not read"},
    )


def test_an_id_before_each_line_is_no_word(tmp_path):
    lines = "".join(f"B7_{n} {text}\n" for n, text in enumerate(PROSE))
    corpus = only(clean(write(tmp_path, {"dev.syllable.txt": lines})))
    assert (texts(corpus), corpus.meta["id"][3].as_py()) == ([(text,) for text in PROSE], "B7_3")


def test_only_the_latest_save_to_disk_is_read(tmp_path):
    def shard(name, rows):
        table = pa.table({"text": rows})
        with pa.ipc.new_stream(str(tmp_path / name), table.schema) as writer:
            writer.write_table(table)

    for at in range(2):
        shard(f"data-0000{at}-of-00002.arrow", OTHER)
    shard("data-00000-of-00001.arrow", PROSE)
    write(tmp_path, {"state.json": json.dumps({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]})})
    assert texts(only(clean(tmp_path))) == [(text,) for text in PROSE]
    (tmp_path / "data-00000-of-00001.arrow").unlink()
    assert "missing" in str(refusal(tmp_path))


def test_the_hubs_converted_parquet_has_its_splits(tmp_path):
    for split in ("train", "validation"):
        (tmp_path / "data" / split).mkdir(parents=True)
        save(tmp_path / "data" / split / "0000.parquet", {"text": PROSE})
    assert {split: len(corpus) for split, corpus in clean(tmp_path).items()} == {"train": 4, "dev": 4}


@pytest.mark.parametrize("container", ["train.json", "train.parquet", "data/train-00000-of-00001.parquet"])
def test_hugging_faces_translation_column_is_a_translation(tmp_path, container):
    (tmp_path / "data").mkdir()
    save(tmp_path / container, {"id": ["1", "2", "3"], "translation": [{"en": a, "de": b} for a, b in PAIRS]})
    dataset = clean(tmp_path)
    assert (dataset.kind, texts(only(dataset))) == ("translation", PAIRS)
    assert texts(only(clean(tmp_path, source="de", target="en"))) == [pair[::-1] for pair in PAIRS]


def test_pairs_under_a_header_stay_a_translation_with_a_tokenizer(tmp_path):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("en", "de"), *PAIRS])
    dataset = clean(tmp_path, tokenizer="character")
    assert (dataset.kind, only(dataset).fields["source"].spell(0)[-1]) == ("translation", "<EOS>")


@pytest.mark.parametrize(
    "tags", [("en", "ig"), ("eng_Latn", "ibo_Latn"), ("eng_Latn", "ace_Arab"), ("eng", "ibo")]
)
def test_any_languages_tag_names_a_side(tmp_path, tags):
    write(tmp_path, {f"train.{tag}": text for tag, text in zip(tags, SIDES.values(), strict=True)})
    assert texts(only(clean(tmp_path))) == PAIRS * 3
    assert texts(only(clean(tmp_path, source=tags[1], target=tags[0])))[0] == PAIRS[0][::-1]


def test_sides_of_other_names_take_one_answer_and_pieces_of_a_file_are_none(tmp_path):
    write(tmp_path, {f"a/train.{tag}": text for tag, text in zip(("en", "pcm"), SIDES.values(), strict=True)})
    assert texts(only(clean(tmp_path / "a", **refusal(tmp_path / "a").question.answers[0]))) == PAIRS * 3
    write(tmp_path, {"b/wiki_aa": SIDES["train.en"], "b/wiki_ab": SIDES["train.en"]})
    assert clean(tmp_path / "b").kind == "lm"


def test_a_dictionary_of_phrases_is_pinyin(tmp_path):
    lines = "# version: 1\n# from: a list\n火车站: huǒ chē zhàn\n图书馆: tú shū guǎn\n"
    dataset = clean(write(tmp_path, {"pinyin.txt": lines}))
    assert (dataset.kind, [row[0] for row in texts(only(dataset))]) == ("pinyin", ["huochezhan", "tushuguan"])


def test_chinese_chats_are_split_by_their_turns_and_not_their_tools(tmp_path):
    turns = [{"from": "human", "value": "今天会下雨吗？"}, {"from": "gpt", "value": "今天下午有小雨。"}]
    tools = json.dumps([{"name": "weather", "description": "Look up the weather in a town " * 3}])
    corpus = only(skip(write(tmp_path, {"a.jsonl": jsonl([{"conversations": turns, "tools": tools}])})))
    assert "雨" in corpus.fields["input_ids"].spell(0)
