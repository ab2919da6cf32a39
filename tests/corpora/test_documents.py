"""lm on tables: a document a row. The independent answers are plain Python and Transformers' tokenizer."""

import csv
import gzip
import json
import random
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import loaders
from loaders import Batching, DataError, Loader
from loaders.formats.lines import Lines
from loaders.io.tasks import Runner
from loaders.loading import locate
from loaders.recipe import Recipe
from tests.cli.running import run
from tests.corpora.helpers import asked
from tests.diff.helpers import PAIRS
from tests.diff.helpers import lines as write_lines

TEXTS = [
    'The ferry leaves at nine.\n\nIt stops, as the sign says, "on request" only.',
    "Bring a coat, since the wind on the water is cold in any month.",
    "The last boat back leaves at six, and there is no inn on the island. <eos>",
    "Dogs travel free of charge, but must stay on the lower deck.\n",
]
ROWS = [
    {"id": f"d{at}", "content": text, "url": f"https://example.org/{at}", "lang": "en" if at else "cy"}
    for at, text in enumerate(TEXTS)
]
WORDS = [[*text.replace("<eos>", "").split(), "<eos>"] for text in TEXTS]


def json_lines(path, rows):
    data = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def delimited(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def workbook(path, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for cells in (rows[0], *(row.values() for row in rows)):
        book.active.append(list(cells))
    book.save(path)


def shards(path, rows):
    for at in range(2):
        json_lines(path.with_name(f"c4-train.0000{at}-of-00002.json.gz"), rows[2 * at : 2 * at + 2])


WRITERS = {
    "train.jsonl": json_lines,
    "train.jsonl.gz": json_lines,
    "train.txt": json_lines,
    "train.json": lambda path, rows: path.write_text(json.dumps(rows, indent=1)),
    "train.csv": delimited,
    "train.parquet": lambda path, rows: pq.write_table(pa.Table.from_pylist(rows), path),
    "train.arrow": lambda path, rows: feather.write_feather(pa.Table.from_pylist(rows), path),
    "train.xlsx": workbook,
    "shards": shards,
}


def spelled(corpus, name="targets"):
    return [corpus.fields[name].spell(row) for row in range(len(corpus))]


@pytest.mark.parametrize("name", WRITERS)
def test_each_row_is_a_document_that_ends_in_one_separator(tmp_path, name):
    WRITERS[name](tmp_path / name, ROWS)
    for path in [tmp_path] if name == "shards" else [tmp_path, tmp_path / name]:
        (corpus,) = loaders.load(path, kind="lm").values()
        assert spelled(corpus) == WORDS
        assert spelled(corpus, "inputs") == [["<eos>", *words[:-1]] for words in WORDS]
        assert corpus.meta["url"].to_pylist() == [row["url"] for row in ROWS]


def test_only_the_kind_or_an_option_of_its_own_makes_documents_of_a_table(tmp_path):
    path = json_lines(tmp_path / "train.jsonl", ROWS)
    ways = [
        {},
        {"columns": "content"},
        {"where": "lang=en"},
        {"window": 8},
        {"window": 8, "columns": "content"},
    ]
    assert [loaders.load(path, **options).kind for options in ways] == ["table"] * 3 + ["lm"] * 2


def test_plain_text_stays_lines_whatever_it_holds_or_lies_beside(tmp_path):
    lines = ["one\ta cat sat", "two\ta dog ran, and ran", "three\tno"]
    (tmp_path / "train.txt").write_text("\n".join(lines))
    (tmp_path / "stats.json").write_text('{"lines": 3}')
    json_lines(tmp_path / "train_info.jsonl", [{"n": 1}])
    assert spelled(loaders.load(tmp_path, kind="lm")["train"]) == [[*line.split(), "<eos>"] for line in lines]
    second = loaders.load(tmp_path / "train.txt", kind="lm", columns="2")["train"]
    assert spelled(second) == [[*line.split()[1:], "<eos>"] for line in lines]


@pytest.mark.parametrize("options", [{}, {"columns": "summary,content"}, {"columns": "body"}])
def test_several_texts_are_asked_about_and_each_offer_works(tmp_path, options):
    rows = [{"summary": f"A note of few words on trip {row['id']}.", **row} for row in ROWS]
    path = json_lines(tmp_path / "train.jsonl", rows)
    with pytest.raises(DataError, match="the text of one column") as caught:
        loaders.load(path, kind="lm", **options)
    offers = [answer["columns"] for answer in caught.value.question.answers]
    assert offers[0] == "content"
    assert "summary" in offers
    for column in offers:
        assert loaders.load(path, kind="lm", columns=column)["train"].text(1, "targets") == rows[1][column]


def test_either_side_of_a_table_of_pairs_can_be_the_documents(tmp_path):
    path = write_lines(tmp_path / "train.tsv", PAIRS, ("en", "de"))
    dataset, question = asked(path, kind="lm")
    assert question.answers == [{"columns": "de"}, {"columns": "en"}]
    assert dataset["train"].text(0, "targets") == PAIRS[0][1]


def test_token_ids_are_sent_to_the_table_kind(tmp_path):
    path = json_lines(tmp_path / "train.jsonl", [{"input_ids": [5, 6, 7]}] * 3)
    with pytest.raises(DataError, match='kind="table"'):
        loaders.load(path, kind="lm")


def test_empty_documents_and_other_rows_are_counted(tmp_path):
    rows = [*ROWS, {**ROWS[1], "content": " \n"}, {**ROWS[1], "content": "<eos>"}]
    corpus = loaders.load(json_lines(tmp_path / "train.jsonl", rows), kind="lm", where="lang=en")["train"]
    assert spelled(corpus) == WORDS[1:]
    assert corpus.ledger.dropped == {"empty document": 2, "another lang": 1}


@pytest.mark.parametrize("model", ["openai-community/gpt2", "google-t5/t5-small"])
def test_the_ids_are_those_of_transformers(tmp_path, hub, model):
    peer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(hub(model))
    texts = [*TEXTS, "    def f():\n\t\treturn 1\n", "渡轮九点开。\r\n好。"]
    ended = [f"The end.{peer.eos_token}", f"The end.{peer.eos_token}{peer.eos_token}\n"]
    path = json_lines(tmp_path / "train.jsonl", [{"text": text} for text in texts + ended])
    corpus = loaders.load(path, kind="lm", tokenizer=model)["train"]
    ids = peer([*texts, "The end.", "The end."], add_special_tokens=False).input_ids
    assert [example["targets"].tolist() for example in corpus] == [[*each, peer.eos_token_id] for each in ids]


def by_hand(lines, min_length, window):
    """Each window as its tokens, with the line of each."""
    groups = [[]]
    for number, words in lines.items():
        if groups[-1] and len(groups[-1]) + 1 >= min_length:
            groups.append([])
        groups[-1] += [(word, number) for word in (*words, "<eos>")]
    return [group[at : at + window] for group in groups for at in range(0, len(group), window)]


@pytest.mark.parametrize("seed", range(12))
def test_windows_hold_every_token_once(tmp_path, seed):
    rng = random.Random(seed)
    lines = {n: [f"w{n}.{at}" for at in range(rng.choice([1, 2, 3, 7, 20]))] for n in range(1, 16)}
    rows = [
        {"text": " ".join(words), "part": rng.choice("aab" if seed % 2 else "a")} for words in lines.values()
    ]
    lines = {n: words for n, words in lines.items() if rows[n - 1]["part"] == "a"}
    options = {"min_length": rng.choice([1, 5, 30]), "window": rng.choice([1, 2, 4, 8, 21, 2**62])}
    path = json_lines(tmp_path / "train.jsonl", rows)
    corpus = loaders.load(path, columns="text", where="part=a", **options)["train"]
    expected = by_hand(lines, **options)
    assert spelled(corpus) == [[word for word, _ in window] for window in expected]
    assert [*chain(*spelled(corpus, "inputs"))] == ["<eos>", *chain(*spelled(corpus))][:-1]
    assert [corpus.place(row)[1] for row in range(len(corpus))] == [window[0][1] for window in expected]

    cap = int(corpus.lengths().min())
    ledger = Loader(corpus, Batching(batch_size=2, pack=64, max_length=cap)).ledger
    kept = [token for window in expected if len(window) <= min(cap, 64) for token in window]
    assert (ledger.read, ledger.used) == (15, len({line for _, line in kept}))
    assert ledger.tokens.used == len(kept)
    assert ledger.tokens.read == sum(len(row["text"].split()) + 1 for row in rows)


def test_a_window_shows_its_own_text(tmp_path, hub):
    model = hub("openai-community/gpt2")
    path = json_lines(tmp_path / "train.jsonl", ROWS[:1])
    corpus = loaders.load(path, window=4, tokenizer=model)["train"]
    assert corpus.text(0, "targets") == "The ferry leaves at"
    assert corpus.text(1, "targets").strip() == "nine."


def test_a_window_keeps_the_cache(tmp_path):
    path, steps = json_lines(tmp_path / "train.jsonl", ROWS), []
    loaders.load(path, kind="lm")
    loaders.load(path, kind="lm", window=3, progress=lambda *step: steps.append(step))
    assert steps == []


def test_a_window_is_refused_beside_truncate():
    with pytest.raises(ValueError, match="Remove one"):
        loaders.load("demo:lm", window=8, truncate=8)


def test_rows_that_do_not_fit_are_offered_a_window_that_does(tmp_path):
    path, batching = json_lines(tmp_path / "train.jsonl", ROWS), Batching(batch_size=2, pack=10)
    with pytest.raises(ValueError, match="window=10"):
        Loader(loaders.load(path, kind="lm")["train"], batching)
    batches = Loader(loaders.load(path, window=10)["train"], batching)
    assert sum(batch["targets_length"].sum() for batch in batches) == sum(map(len, WORDS))
    with pytest.raises(ValueError, match="too small") as caught:
        Loader(loaders.load(path)["train"], batching)
    assert "window" not in str(caught.value)


def test_a_recipe_gives_the_same_windows(tmp_path):
    dataset = loaders.load(json_lines(tmp_path / "train.jsonl", ROWS), window=5)
    Recipe.of(dataset, Batching(batch_size=2, pack=16)).save(tmp_path / "recipe.toml")
    assert spelled(Loader.from_recipe(tmp_path / "recipe.toml").corpus) == spelled(dataset["train"])


@pytest.mark.parametrize("name", ["train.jsonl", "train.csv", "train.parquet"])
def test_a_review_of_the_table_holds_for_its_documents_and_all_that_follows(tmp_path, name):
    (source := tmp_path / "in").mkdir()
    WRITERS[name](source / name, [{**row, "title": "Ferry"} for row in ROWS])
    options = {"columns": "content"}
    table = loaders.load(source, **options)
    loaders.decide(table, "exclude", [table["train"].place(0)])
    documents = loaders.load(source, kind="lm", **options)
    new = "Bring a\nhat."
    loaders.decide(documents, "correct", [documents["train"].place(0)], "Shorter", {"content": new})
    with (source / "batchlens-review.toml").open("a") as review:
        review.write('\n[[rule]]\ncode = "dogs"\ncolumn = "content"\nmatches = "Dogs"\naction = "exclude"\n')

    dataset = loaders.load(source, window=3, **options)
    kept = [["Bring", "a", "hat.", "<eos>"], WORDS[2]]
    assert [*chain(*spelled(dataset["train"]))] == [*chain(*kept)]
    assert dataset["train"].ledger.tokens.excluded == len(WORDS[0]) + len(WORDS[3])
    loaders.export(dataset, tmp_path / "out")
    assert spelled(loaders.load(tmp_path / "out", kind="lm", **options)["train"]) == kept
    changes = loaders.diff(source, tmp_path / "out", kind="lm", review=False, **options).rows
    assert sorted(change.sort for change in changes) == ["changed", "removed", "removed"]
    pytest.importorskip("datasets")
    assert list(dataset["train"].to_hf()["content"]) == [new, TEXTS[2]]


@pytest.mark.parametrize("name", ["train.jsonl", "train.csv"])
def test_a_recipe_that_read_a_table_as_lines_says_so_and_can_be_renewed(tmp_path, name):
    WRITERS[name](path := tmp_path / name, ROWS)
    found = locate(path, "lm")
    lines = {"train": (Lines(found.spec.formats[0].file),)}
    raw = replace(found, spec=replace(found.spec, splits=lines, choices=None, columns={}, confirming={}))
    Recipe.of(raw.load("skip", False, Runner()), Batching(batch_size=2)).save(
        file := tmp_path / "recipe.toml"
    )
    with pytest.raises(DataError, match=f"misread {name} as running text.* Renew the recipe"):
        Loader.from_recipe(file)
    assert run("plan", file, "-o", file)[0] == 0
    assert spelled(Loader.from_recipe(file).corpus) == WORDS


def test_the_verdict_points_only_a_table_of_long_texts_to_lm(tmp_path):
    long = json_lines(tmp_path / "long.jsonl", [{"text": text * 5} for text in TEXTS])
    assert 'kind="lm"' in run("check", long)[1]
    assert 'kind="lm"' not in run("check", long, "--kind", "lm")[1]
    assert 'kind="lm"' not in run("check", json_lines(tmp_path / "short.jsonl", ROWS))[1]
