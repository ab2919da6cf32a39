"""The ledger's account of tokens."""

import json
from dataclasses import asdict

import pytest

import loaders
from loaders import Batching, Corpus, Ledger, Loader
from loaders.core import TokenLedger
from tests.cli.running import run
from tests.corpora.helpers import only, skip
from tests.diff.helpers import lines


def test_every_token_of_both_sides_goes_one_way(tmp_path):
    rows = [
        ("a b", "c", "x"),  # 3 + 2, used
        ("a b c d e f", "g", "x"),  # 7 + 2, cut to 5 + 2, and then too long
        ("h", "i j", "x"),  # 2 + 3, excluded
        ("k", "l", "y"),  # 2 + 2, another part
        ("m", "", "x"),  # rejected
    ]
    path = lines(tmp_path / "train.tsv", rows, ("source", "target", "part"))
    options = {"where": "part=x", "truncate": 5, "kind": "translation"}
    loaders.decide(skip(path, **options), "exclude", [("train.tsv", 4)])
    ledger = Loader(only(skip(path, **options)), Batching(batch_size=1, max_length=4)).ledger
    assert ledger.tokens == TokenLedger(23, 5, 5, {"another part": 4, "max_length": 7}, 2)
    assert str(ledger.tokens) == (
        "23 read = 5 used + 5 excluded + 11 dropped (another part: 4, max_length: 7) + 2 truncated"
    )
    assert (ledger + ledger).tokens.dropped == {"another part": 8, "max_length": 14}

    loaders.decide(skip(path, **options), "correct", [("train.tsv", 2)], "", {"source": "a b c"})
    assert only(skip(path, **options)).ledger.tokens == TokenLedger(24, 13, 5, {"another part": 4}, 2)


def test_rows_are_compared_and_listed_without_their_tokens():
    corpus = Corpus.from_sequences(input_ids=[[1, 2, 3], [4]], labels=[[-100, 2, 3], [4]])
    assert (corpus.ledger, asdict(corpus.ledger)) == (Ledger(2, 2), asdict(Ledger(2, 2)))
    assert corpus.ledger.tokens == TokenLedger(4, 4)
    assert Loader(corpus.take([0]), Batching(batch_size=1)).ledger.tokens == TokenLedger(3, 3)


@pytest.mark.parametrize(
    ("demo", "options", "names"),
    [
        ("lm", {"min_length": 30}, ["targets"]),
        ("chat", {"truncate": 40}, ["input_ids"]),
        ("translation", {"prefix": "to German: "}, ["source", "target"]),
        ("speech", {}, ["labels"]),
        ("kbqa", {"per_answer": True}, ["question", "answers"]),
        ("pinyin", {"clauses": True, "min_length": 11}, ["pinyin", "hanzi"]),
    ],
)
def test_the_used_tokens_are_those_in_the_batches(demo, options, names):
    dataset = skip(f"demo:{demo}", **options)
    split, corpus = next(iter(dataset.items()))
    loader = Loader(
        corpus, Batching(batch_size=7, drop_last=True, max_length=int(corpus.lengths().mean()) + 1)
    )
    assert loader.ledger.tokens.used == sum(batch[f"{n}_length"].sum() for batch in loader for n in names)
    assert loader.ledger.tokens.read == sum(dataset.rows[split].lengths(name).sum() for name in names)


def test_check_gives_the_tokens(tmp_path):
    path = lines(tmp_path / "train.txt", ["a b c d", "e"])
    arguments = "check", path, "--kind", "lm", "--set", "truncate=3"
    assert "Tokens: 7 read = 5 used + 0 excluded + 0 dropped + 2 truncated" in run(*arguments)[1]
    assert json.loads(run(*arguments, "--json")[1])["tokens"] == {
        "train": asdict(TokenLedger(7, 5, truncated=2))
    }


def test_a_held_out_split_and_a_blend_keep_the_account(tmp_path):
    rows = [{"text": " ".join([f"w{row}"] * (row + 1))} for row in range(20)]
    dataset = loaders.load(lines(tmp_path / "train.jsonl", rows), window=4, holdout=0.3)
    held = {int(dataset["dev"].place(row)[1]) for row in range(len(dataset["dev"]))}
    assert dataset["dev"].ledger.tokens.read == sum(line + 1 for line in held)
    ledger = Loader(loaders.blend(dict(dataset)), Batching(batch_size=2, max_length=3)).ledger
    rests = sum(length % 4 for length in range(2, 22))
    assert ledger.tokens == TokenLedger(230, rests, dropped={"max_length": 230 - rests})
