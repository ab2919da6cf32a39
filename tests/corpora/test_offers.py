"""One answer is enough: every offer is a whole reading. `refusal` and `asked` follow each of them."""

import json
import shlex

import pandas as pd
import pytest

import loaders
from tests.cli.running import run
from tests.corpora.helpers import clean, only, refusal, skip, texts, write
from tests.corpora.test_whole_readings import as_csv, as_jsonl

PAPERS = [
    {
        "text": f"We study problem {at} in depth.",
        "summary": f"Problem {at} is hard.",
        "note": f"See page {at} too.",
    }
    | {"split": "test" if at % 4 else "train", "part": "test" if at % 2 else "train"}
    for at in range(8)
]


def films(start, stop):
    return [{"text": f"The film number {at} was long."} for at in range(start, stop)]


@pytest.fixture
def papers(tmp_path):
    """Files, columns and rows are all open."""
    return write(tmp_path, {"papers.csv": as_csv(PAPERS), "it's more.txt": "Some other text.\n"})


def test_the_first_offer_settles_files_columns_and_rows(papers):
    error = refusal(papers)
    assert error.question.offers[0] == {
        "files": "papers.csv",
        "columns": "text,summary",
        "split_column": "split",
    }
    assert list(error.choices) == ["files", "columns", "split_column", "where"]
    assert all(words in error.cause for words in ("Which files", "note", "gives the splits"))


def test_each_line_in_the_terminal_can_be_typed_and_is_stored(papers):
    status, output = run("check", papers)
    offers = [shlex.split(line) for line in output.splitlines() if line.startswith("  --")]
    assert (status, len(offers)) == (2, len(refusal(papers).question.offers))
    assert all(run("check", papers, *offer)[0] < 2 for offer in offers)
    run("review", papers, *offers[0])
    assert texts(skip(papers)["train"]) == [(row["text"], row["summary"]) for row in PAPERS[::4]]


def test_a_long_offer_is_not_cut(tmp_path):
    names = [f"{letter}_{'long_' * 30}column" for letter in "abc"]
    rows = [{name: f"{name[0]} says {at} things." for name in names} for at in range(5)]
    assert ",".join(names) in str(refusal(write(tmp_path, {"train.jsonl": as_jsonl(rows)})))


def test_a_column_that_only_another_split_fills_is_settled_too(tmp_path):
    files = {
        f"{split}.csv": as_csv([{**row, "english": english} for row in films(start, start + 4)])
        for split, english, start in (("train", "", 0), ("test", "It was long.", 4))
    }
    error = refusal(
        write(tmp_path, files | {"all.csv": as_csv([{**r, "english": ""} for r in films(0, 20)])})
    )
    assert error.question.offers[0] == {"files": "train.csv,test.csv", "columns": "text"}


def test_a_vocabulary_format_comes_with_its_separator(tmp_path):
    write(tmp_path, {"train.txt": "the cat sat\n", "words.vocab": "the 9\ncat 5\nsat 2\n"})
    offers = refusal(tmp_path, kind="lm", vocab="words.vocab").question.offers
    assert offers == [{"vocab_format": name, "separator": "</s>"} for name in ("fairseq", "opennmt")]


def test_a_manifest_that_no_answer_opens_asks_nothing(tmp_path):
    rows = [
        {"path": f"{at}.wav", "text": f"I say {at} now.", "gloss": f"It means {at} too."} for at in range(4)
    ]
    error = refusal(write(tmp_path, {"train.csv": as_csv(rows)}), kind="speech")
    assert (error.code, error.question) == ("missing-audio", None)


@pytest.mark.parametrize(
    ("key", "speakers", "roles", "offer"),
    [
        (
            "id",
            ["worker_2", "worker_1"],
            ["user", "assistant"],
            {"kind": "chat", "columns": "log", "assistant": "worker_1"},
        ),
        ("speaker", [1, 0], ["user", "assistant"], {"assistant": "0"}),
        ("speaker", ["SYSTEM", "USER"], ["assistant", "user"], {}),
    ],
)
def test_turns_that_name_their_speaker_are_a_chat(tmp_path, key, speakers, roles, offer):
    said = ["Do you need water?", "Yes, two bottles.", "You can have one.", "That is a deal."]
    rows = [{"log": [{key: speakers[at % 2], "text": text} for at, text in enumerate(said)]}] * 3
    path = write(tmp_path / "a", {"train.jsonl": as_jsonl(rows)})
    assert not offer or refusal(path).question.offers[0] == offer
    plain = [{"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(said)]}] * 3
    expected = only(skip(write(tmp_path / "b", {"train.jsonl": as_jsonl(plain)})))
    assert texts(only(skip(tmp_path / "a", **offer))) == texts(expected)
    assert len(expected) == 3


def test_a_third_speaker_is_an_error(tmp_path):
    rows = [{"log": [{"speaker": name, "text": "Hello there."} for name in names]} for names in ("ab", "abc")]
    dataset = skip(write(tmp_path, {"train.jsonl": as_jsonl(rows)}), kind="chat", columns="log")
    assert [(f.line, "two speakers" in f.message) for f in dataset.findings] == [(2, True)]


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "parquet"])
def test_alternative_references_are_not_joined(tmp_path, ending):
    references = {"train": ["It is hard.\nVery hard."], "test": ["It is so hard.", "Nobody can solve it."]}
    for split, target in references.items():
        rows = [
            {
                "source": [f"We study problem {at}.", "It turns out to be hard for all of us."],
                "target": target,
            }
            for at in range(4)
        ]
        if ending == "parquet":
            pd.DataFrame(rows).to_parquet(tmp_path / f"{split}.parquet")
        else:
            spell = {"jsonl": as_jsonl, "json": json.dumps, "csv": as_csv}[ending]
            write(tmp_path, {f"{split}.{ending}": spell(rows)})
    offer = refusal(tmp_path, kind="table").question.offers[0]
    assert offer == {"columns": "source,target", "first": "target"}
    dataset = clean(tmp_path, **offer)
    assert [corpus.text(0, "target") for corpus in dataset.values()] == [
        "It is hard. Very hard.",
        "It is so hard.",
    ]
    assert (
        run(
            "plan",
            tmp_path,
            "--set",
            "columns=source,target",
            "--set",
            "first=target",
            "--batch-size",
            2,
            "-o",
            tmp_path / "r.toml",
        )[0]
        == 0
    )
    assert next(iter(loaders.Loader.from_recipe(tmp_path / "r.toml")))["target"].shape == (2, 5)


def test_pieces_of_a_question_are_not_offered_first(tmp_path):
    rows = [
        {"problem": f"Ann has {at} cats. How many paws?", "equation": f"{at} times four paws"}
        | {"body": f"Ann has {at} cats.", "asks": "How many paws?"}
        for at in range(8)
    ]
    offers = refusal(write(tmp_path, {"train.csv": as_csv(rows)})).question.offers
    assert offers[0] == {"columns": "problem,equation"}


@pytest.mark.parametrize(("spell", "ending"), [(as_csv, "csv"), (as_jsonl, "jsonl")])
def test_a_file_that_is_just_the_splits_together_is_listed(tmp_path, spell, ending):
    files = {"train": films(0, 6), "test": films(6, 9), "all": films(0, 9)[::-1]}
    dataset = clean(write(tmp_path, {f"{name}.{ending}": spell(rows) for name, rows in files.items()}))
    assert [len(corpus) for corpus in dataset.values()] == [6, 3]
    assert f"Not read: all.{ending}." in dataset.notes
    assert refusal(write(tmp_path, {f"all.{ending}": spell(films(0, 10))})).code == "choose-files"


def test_test_sets_that_repeat_each_other_are_still_a_question(tmp_path):
    files = {"train.csv": films(0, 9), "test_easy.csv": films(10, 20), "test_full.csv": films(10, 30)}
    assert (
        refusal(write(tmp_path, {name: as_csv(rows) for name, rows in files.items()})).code == "choose-files"
    )


def test_the_only_column_that_is_called_a_label_is_the_label(tmp_path):
    rows = [{**row, "nli_label_ja": ("yes", "no", "neutral")[at % 3]} for at, row in enumerate(films(0, 30))]
    corpus = only(clean(write(tmp_path, {"train.csv": as_csv(rows)})))
    assert [corpus.classes[each] for each in corpus.label] == [row["nli_label_ja"] for row in rows]


@pytest.mark.parametrize(("inner", "is_asked"), [("B-LOC", False), ("B-CITY", True)])
def test_a_few_nested_entities_are_no_rival_tags(tmp_path, inner, is_asked):
    sentence = f"FC B-ORG O\nOslo I-ORG {inner}\nmet O O\nAna B-PER O\nin O O\nRome B-LOC O\n\n"
    write(tmp_path, {"train.conll": sentence * 12})
    if is_asked:
        assert len(refusal(tmp_path).question.offers) == 2
    else:
        assert texts(only(clean(tmp_path)))[0][1] == "B-ORG I-ORG O B-PER O B-LOC"


def test_the_choice_of_a_reference_is_stored(tmp_path):
    rows = [
        {"source": f"We study problem {at}.", "target": [f"It is hard {at}.", "No one can do it."]}
        for at in range(4)
    ]
    offer = {"columns": "source,target", "first": "target"}
    assert offer in refusal(write(tmp_path, {"train.jsonl": as_jsonl(rows)})).question.offers[:2]
    run("review", tmp_path, "--set", "columns=source,target", "--set", "first=target")
    assert texts(only(clean(tmp_path)))[0] == ("We study problem 0.", "It is hard 0.")


def test_a_recipe_of_format_1_keeps_its_test_sets_joined(tmp_path):
    names = ("train", "test_2016", "test_2017")
    data = write(
        tmp_path / "data", {f"{name}.csv": as_csv(films(9 * at, 9 * at + 3)) for at, name in enumerate(names)}
    )
    joined = clean(data, files="train.csv,test_*")
    lock = "".join(f'{split} = "{corpus.fingerprint}"\n' for split, corpus in joined.items())
    recipe = 'format = 1\n[data]\npath = "data"\nkind = "table"\nsplit = "test"\n[batching]\nbatch_size = 9\n'
    write(tmp_path, {"r.toml": f"{recipe}[fingerprints]\n{lock}"})
    (batch,) = loaders.Loader.from_recipe(tmp_path / "r.toml", "test")
    assert len(batch["text"]) == 6
