"""Filtering and sorting by a meta column, and making a rule of a search or a threshold."""

import datetime

import pytest

import loaders
from loaders.analysis import meta
from tests.app.helpers import action, go, listed, open_app, run, text
from tests.corpora.helpers import only, skip, write
from tests.corpora.models import jsonl

ROWS = [
    ("Write to Ada (a+b) today.", 4, "2024-03-01"),
    ("The river runs.", 10, "2023-12-24"),
    ("Nobody came.", 2.5, None),
    ("Light falls.", None, "2024-01-05"),
    ("Stones lie still.", 3, "2022-07-07"),
]


@pytest.fixture
def data(tmp_path):
    return write(
        tmp_path,
        {"train.jsonl": jsonl(*(dict(zip(("text", "score", "date"), row, strict=True)) for row in ROWS))},
    )


@pytest.mark.parametrize(
    ("column", "value", "order", "rows"),
    [
        ("score", "", "lowest", [2, 4, 0, 1, 3]),
        ("score", "", "highest", [1, 0, 4, 2, 3]),
        ("score", "<= 3", "file", [2, 4]),
        ("score", "=4.0", "file", [0]),
        ("score", "> 2,5", "highest", [1, 0, 4]),
        ("date", "< 2024", "lowest", [4, 1]),
        ("date", ">= 2024-01", "lowest", [3, 0]),
        ("date", "-07", "file", [4]),
    ],
)
def test_numbers_are_compared_as_numbers_and_dates_as_text(data, column, value, order, rows):
    corpus = only(skip(data))
    every = corpus.origin.lines - 1
    assert meta.arrange(meta.meta_texts(corpus, column), every, value, order).tolist() == rows


def test_a_threshold_becomes_a_rule_that_says_what_it_takes_and_can_be_undone_and_removed(data):
    app = open_app(
        "examples", data, column="score", value="< 3", order="lowest", tabs="rule", rule_action="exclude"
    )
    assert listed(app, "score")["score"].tolist() == ["2.5"]
    assert "This rule takes 1 of 5 rows. It cannot judge 1" in text(app)
    run(action(app, "rules.add").click())
    assert only(loaders.load(data)).ledger.rules == {"low-score": 1}
    run(action(app, "undo").click())
    assert skip(data).rules == ()
    run(action(app, "rules.add").click())
    assert "low-score excludes 1 row" in text(go(app, "findings"))
    run(action(app, "rules.remove.0").click())
    assert skip(data).rules == ()


def test_a_search_becomes_a_rule_and_a_decision_on_its_finding_bears_the_reviewer_s_name(data):
    app = open_app("examples", data, search="ada (A+b)", tabs="rule")
    assert "This rule takes 1 of 5 rows." in text(app)
    run(action(app, "rules.add").click())
    go(app, "findings")
    assert 'text holds "Ada (a+b)"' in text(app)
    run(app.text_input(key="reviewer.field").set_value("the data team"))
    run(action(app, "findings.one.exclude").click())
    ((decision, _),) = skip(data).decisions
    assert (decision.code, decision.reviewer, decision.date) == (
        "holds-ada-a-b",
        "the data team",
        str(datetime.date.today()),
    )
    bad = open_app("examples", data, search="river", tabs="rule", rule_value="(?=a)")
    assert "no look-around" in text(bad)
