"""A review's own rules, against the same tests in plain Python."""

import csv
import io
import json
import random
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.recipe import Recipe
from loaders.report.as_csv import findings_csv
from loaders.review.patterns import WORD_END, WORD_START, first_matches, pattern_fault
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
        ({"train.en": "a secret\nc secret\n", "train.de": "e f\ng secret\n"}, "de", 1),
        (
            {
                "train.jsonl": jsonl(
                    *({"translation": {"de": de, "en": "A secret."}} for de in ("Ja.", "secret"))
                )
            },
            "de",
            1,
        ),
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
        (rule("a", "text", "warn", matches="\bMerkel\b"), "a backspace. Put the pattern in single quotes"),
        (rule("a", "text", "warn", matches=r"\büber\b"), "fails beside ü"),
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


def save(rows, folder, container):
    table, path = pd.DataFrame(rows), folder / f"train.{container}"
    folder.mkdir(exist_ok=True)
    if container == "jsonl":
        path.write_text(jsonl(*rows))
    elif container == "parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index=False)
    return folder


def assert_taken(folder, cases, first_line=1, **options):
    """Each case is a column, a test and the rows from 0 that it takes."""
    rules = (rule(f"r{at}", column, "warn", **test) for at, (column, test, _) in enumerate(cases))
    findings = loaders.check(loaders.load(write(folder, review(*rules)), **options)).findings
    taken = [[f.line - first_line for f in findings if f.code == f"r{at}"] for at in range(len(cases))]
    assert [(*case[:2], rows) for case, rows in zip(cases, taken, strict=True)] == cases


CHATS = [
    {"conversations": [{"from": "human", "value": asked}, {"from": role, "value": answer}]}
    for asked, role, answer in [
        ("Hi, is it late?", "gpt", 'I\'m sorry.\n\nIt is "late".'),
        ("Greet me.", "gpt", "Hi there."),
        ("Is it?\nHi again.", "function_call", '{"name": "f"}'),
    ]
]
CONTAINERS = pytest.mark.parametrize("container", ["jsonl", "parquet", "csv"])


@CONTAINERS
def test_a_pattern_is_tried_on_each_turn(tmp_path, container):
    cases = [
        ("conversations.from", {"matches": "^function_call$"}, [2]),
        ("conversations.value", {"matches": r"\?$"}, [0]),
        ("conversations.value", {"matches": r"(?m)\?$"}, [0, 2]),
        ("conversations", {"matches": "^Hi"}, [0, 1]),
        ("conversations", {"matches": "(?i)i'm sorry"}, [0]),
        ("conversations", {"matches": r"\n\n"}, [0]),
        ("conversations", {"matches": r"value|me\.\sHi|^$"}, []),
        ("conversations.0.value", {"matches": "^Hi"}, [0]),
        ("conversations.1", {"matches": "^Hi"}, [1]),
    ]
    assert_taken(save(CHATS, tmp_path, container), cases, 1 + (container == "csv"))


@CONTAINERS
def test_a_pattern_takes_the_same_values_in_every_container(tmp_path, container):
    rows = [
        {
            "text": f"row {at} of three",
            "ok": ok,
            "score": score,
            "votes": votes,
            "words": words,
            "about": {"by": by},
        }
        for at, (ok, score, votes, words, by) in enumerate(
            [
                (True, 0.0, 0, ["New", "York"], "it's"),
                (False, 1.0, 1, ["Yorkshire"], "a"),
                (True, 1e-5, 10, [], "b"),
            ]
        )
    ]
    cases = [
        *(("ok", {"matches": word}, [1]) for word in ("False", "^false$", "FALSE")),
        *(("score", {"matches": zero}, [0]) for zero in (r"^0\.0$", "^0$")),
        *(("score", {"matches": small}, [2]) for small in (r"^0\.00001$", "1e-05")),
        ("score", {"matches": "0"}, [0, 2]),
        ("votes", {"matches": "0"}, [0, 2]),
        ("votes", {"matches": r"^1\.0$"}, [1]),
        *(("words", {"matches": words}, [0]) for words in ("^York$", "New York")),
        ("words", {"matches": "^$"}, [2]),
        ("about.by", {"matches": "^it's$"}, [0]),
        ("about", {"matches": "^b"}, [2]),
    ]
    folder = save(rows, tmp_path, container)
    assert_taken(folder, cases, 1 + (container == "csv"), columns="text", label="none")


def test_a_rule_knows_a_class_by_its_name(tmp_path):
    def classes(*names):
        return {"_type": "ClassLabel", "names": names}

    features = {
        "label": classes("OFFENSE", "OTHER"),
        "stars": classes("1", "5"),
        "tags": {"_type": "List", "feature": classes("O", "B-PER")},
    }
    columns = {
        "text": ["one more row", "the last row"],
        "label": [0, 1],
        "stars": [0, 1],
        "tags": [[0], [1, 0]],
    }
    stated = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns, metadata=stated), tmp_path / "train.parquet")
    cases = [
        ("label", {"matches": "OFFENSE"}, [0]),
        ("label", {"matches": "^1$"}, [1]),
        ("label", {"above": 0}, [1]),
        ("stars", {"matches": "1"}, [0]),
        ("stars", {"above": 3}, [1]),
        ("tags", {"matches": "^B-PER O$"}, [1]),
    ]
    assert_taken(tmp_path, cases, columns="text", label="label")


@pytest.mark.parametrize(("first", "second"), [("jsonl", "csv"), ("csv", "jsonl"), ("csv", "parquet")])
def test_decisions_on_chats_hold_in_another_container(tmp_path, first, second):
    old, new = save(CHATS, tmp_path / "old", first), save(CHATS[::-1], tmp_path / "new", second)
    file, line = f"train.{first}", 1 + (first == "csv")
    loaders.decide(skip(old), "exclude", [(file, line + 1)])
    loaders.decide(skip(old), "correct", [(file, line)], text={"conversations.0.value": "Is it [X]?"})
    assert "2 carry over" in run("diff", old, new)[1]
    train = only(loaders.load(write(new, {NAME: (old / NAME).read_text()})))
    said = [train.text(row, "input_ids") for row in range(len(train))]
    assert [("Hi again" in text, "Is it [X]?" in text) for text in said] == [(True, False), (False, True)]


@pytest.mark.parametrize(
    ("pattern", "is_refused"),
    [
        *(
            (p, True)
            for p in (r"café\b", r"\b(?:a|über)", r"(?i)\b[uü]ber", r"(a|é)s?\b", r"\b\pL+", r"\b\xfc")
        ),
        *((p, False) for p in (r"\bfür\b", r"\bf(ü|ue)r\b", r"\ba\b|über", r"\\büber", r"\b€", r"\Q\bü")),
    ],
)
def test_a_word_boundary_is_refused_only_beside_a_letter_that_it_does_not_know(pattern, is_refused):
    assert bool(pattern_fault(pattern)) == is_refused


def test_the_spelling_that_is_offered_for_a_boundary_works(tmp_path):
    lines = ["über uns", "darüber", "wir reden über", "überall", "a (über) b"]
    rows = [at for at, line in enumerate(lines) if re.search(r"\büber\b", line)]
    write(tmp_path, {"train.txt": "\n".join(lines)})
    assert_taken(tmp_path, [("text", {"matches": f"{WORD_START}über{WORD_END}"}, rows)])


@pytest.mark.parametrize(
    ("pattern", "found"),
    [(r"\b-\b", "-"), (r"\Bb", "b"), (r"(a)(b)", "ab"), (r"^\C", "\ufffd"), (r"\Q-c", "üab-c")],
)
def test_any_valid_pattern_shows_what_it_found(pattern, found):
    assert first_matches(pa.array(["üab-c"], pa.large_string()), pattern).to_pylist() == [found]
