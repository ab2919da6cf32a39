"""A review's own rules, against the same tests in plain Python."""

import csv
import io
import json
import random
import re

import pandas as pd
import pytest

import loaders
from loaders.recipe import Recipe
from loaders.report.as_csv import findings_csv
from loaders.review.places import NAME
from tests.cli.running import run
from tests.corpora.helpers import only, skip, texts, write
from tests.corpora.models import jsonl

MAIL = r"[\w.]+@\w+\.\w+"


def rule(code, column, action, **test):
    keys = {"code": code, "column": column, "action": action, **test}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def review(*rules):
    return {NAME: "format = 4\n" + "".join(rules)}


def delivery(seed, count=40):
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(500)] + ["ada@example.org"] * 25
    return [
        {
            "text": " ".join(rng.choices(words, k=6)),
            "score": rng.randrange(1, 11) / 2,
            "url": rng.choice(["a.org", "spam.biz"]),
        }
        for _ in range(count)
    ]


RULES = review(
    rule("no-email", "text", "error", matches=MAIL),
    rule("low-score", "Score", "exclude", below=3, note="Too poor"),
    rule("spam", "url", "warn", matches=r"\.biz$"),
)


@pytest.mark.parametrize(
    "save",
    [
        lambda table, folder: table.to_json(folder / "train.jsonl", orient="records", lines=True),
        lambda table, folder: table.to_csv(folder / "train.csv", index=False, sep=";", decimal=","),
        lambda table, folder: table.to_parquet(folder / "train.parquet"),
    ],
)
def test_rules_hold_for_every_delivery_on_columns_that_are_read_or_not(tmp_path, save):
    for seed in (0, 1):
        rows = delivery(seed)
        save(pd.DataFrame(rows), write(tmp_path, RULES))
        kept = [row for row in rows if row["score"] >= 3]
        dataset = loaders.load(tmp_path)
        assert texts(only(dataset)) == [(row["text"],) for row in kept]
        assert (only(dataset).ledger.excluded, only(dataset).ledger.rules) == (
            40 - len(kept),
            {"low-score": 40 - len(kept)},
        )
        found = [(f.code, f.severity) for f in loaders.check(dataset).findings]
        assert (
            found.count(("no-email", "error")) == sum(bool(re.search(MAIL, row["text"])) for row in kept) > 0
        )
        assert found.count(("spam", "warning")) == sum(row["url"] == "spam.biz" for row in kept) > 0
    status, printed = run("check", tmp_path)
    assert (
        status,
        'text holds "ada@example.org"' in printed,
        f"(low-score: {40 - len(kept)})" in printed,
    ) == (1, True, True)


def test_a_rule_s_findings_are_settled_like_any_and_its_rows_leave_the_copy_the_report_and_a_recipe(tmp_path):
    rows = [
        {"text": f"{name} wrote this", "score": score, "url": "a.org"}
        for name, score in (("ada@example.org", 4), ("bo@example.org", 4), ("Cy", 1), ("Dee", 5))
    ]
    data = write(tmp_path / "data", {"train.jsonl": jsonl(*rows), **RULES})
    loaders.decide(skip(data), "correct", [("train.jsonl", 1)], text={"text": "Ada wrote this"})
    assert run("review", data, "--exclude", "no-email")[1].startswith("no-email: Excluded 1 row.")
    dataset = loaders.load(data)
    assert loaders.check(dataset).verdict == "ready"
    copy = loaders.export(dataset, tmp_path / "copy")
    assert [json.loads(line)["text"] for line in (copy.folder / "train.jsonl").open()] == [
        "Ada wrote this",
        "Dee wrote this",
    ]
    assert '3,"excluded","low-score","Too poor"' in copy.changelog.read_text("utf-8-sig")
    listed = csv.DictReader(io.StringIO(findings_csv(loaders.check(dataset)).decode("utf-8-sig")))
    assert ("low-score", "3", "excluded") in [(row["code"], row["line"], row["decision"]) for row in listed]
    Recipe.of(dataset, loaders.Batching(batch_size=9)).save(tmp_path / "recipe.toml")
    assert len(next(iter(loaders.Loader.from_recipe(tmp_path / "recipe.toml")))["index"]) == 2
    loaders.decide(dataset, "correct", [("train.jsonl", 3)], text={"score": "3"})
    assert len(only(loaders.load(data))) == 3


@pytest.mark.parametrize(
    ("files", "column", "left"),
    [
        ({"train.txt": "a b\nc secret\n"}, "text", 1),
        ({"train.en": "a secret\nc d\n", "train.de": "e f\ng secret\n"}, "target", 1),
        ({"train.tsv": "A cat.\tEin secret.\nA dog.\tEin Hund.\n"}, 2, 1),
        *(
            (
                {
                    "train.jsonl": jsonl(
                        *(
                            {
                                "messages": [
                                    {"role": "user", "content": "Hi"},
                                    {"role": "assistant", "content": c},
                                ]
                            }
                            for c in ("No.", "A secret.")
                        )
                    )
                },
                column,
                1,
            )
            for column in ("messages", "messages.content")
        ),
    ],
)
def test_a_rule_names_a_column_as_the_file_or_the_reader_does(tmp_path, files, column, left):
    write(tmp_path, {**files, **review(rule("secret", column, "exclude", matches="secret"))})
    assert len(only(loaders.load(tmp_path))) == left


def test_a_rule_that_cannot_judge_says_so(tmp_path):
    write(tmp_path, {"train.csv": "text,score\nthe first row,4\nthe second row,\nthe third row,n/a\n"})
    write(tmp_path, review(rule("low", "score", "exclude", below=3)))
    (finding,) = loaders.check(loaders.load(tmp_path)).findings
    assert "cannot judge 2 rows without a number in score. The first is train.csv:3" in finding.message
    write(tmp_path, {"train.csv": "text,rating\nthe first row,1\nthe second row,4\n"})
    with pytest.raises(loaders.DataError, match='needs the column "score"'):
        loaders.load(tmp_path, label="none")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (rule("a", "text", "drop", matches="x"), "action must be warn, error or exclude"),
        (rule("a", "text", "warn"), "just one of"),
        (rule("a", "text", "warn", below=1, above=2), "just one of"),
        (rule("a", "text", "warn", below="3"), "below must be a number"),
        (rule("a b", "text", "warn", below=3), "one word"),
        (rule("a", "text", "warn", matches="(?<=a)b"), "no look-around"),
        (rule("a", "text", "warn", match="x"), '"match" is unknown'),
        ('[[rule]]\ncode = "a"\n', "column is missing"),
    ],
)
def test_a_rule_that_is_typed_wrongly_is_refused_with_its_line(tmp_path, typed, cause):
    with pytest.raises(loaders.DataError, match=cause) as raised:
        skip(write(tmp_path, {"train.txt": "a b\n", **review(typed)}))
    assert raised.value.line == 2


def test_a_pattern_that_would_never_end_in_python_takes_no_time(tmp_path):
    write(
        tmp_path,
        {
            "train.txt": "a" * 5000 + "!\naaa\n",
            **review(rule("nested", "text", "exclude", matches="^(a+)+$")),
        },
    )
    assert only(loaders.load(tmp_path)).origin.lines.tolist() == [1]
