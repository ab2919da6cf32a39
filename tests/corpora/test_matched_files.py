"""Tables with a file for each text, and splits that are known by the names of their siblings."""

import random

import pytest

import loaders
from loaders import Batching, Loader
from loaders.loading import locate
from loaders.recipe.recipe import Recipe
from tests.corpora.helpers import asked, clean, only, refusal, skip, texts, write

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in ("a", "ee", "oo") for c in "dlmnt"]


def sentence(seed):
    return " ".join(random.Random(str(seed)).choices(WORDS, k=12)).capitalize() + "."


def article(at):
    return "\n".join(sentence((at, line)) for line in range(3 + at % 3))


def summary(at):
    return " ".join(sentence((at, 1)).split()[::-1])


def rows(folder, articles="articles/{at}.txt", summaries="summaries/{at}.txt", count=24):
    for at in range(count):
        names = {"at": at, "half": ("sport", "tech")[at // 12], "split": ("train", "test")[at // 12]}
        names["own"] = at % 12
        files = {articles.format(**names): article(at), summaries.format(**names): summary(at)}
        write(folder, {name: f"{text}\n" for name, text in files.items()})
    return folder


def as_words(pairs):
    return [tuple(" ".join(text.split()) for text in pair) for pair in pairs]


EXPECTED = as_words((article(at), summary(at)) for at in range(24))


@pytest.mark.parametrize(
    ("articles", "summaries", "columns", "splits"),
    [
        ("articles/{at}.txt", "summaries/{at}.txt", "articles,summaries", 1),
        ("News Articles/{half}/{own}.txt", "Summaries/{half}/{own}.txt", "news_articles,summaries", 1),
        ("{split}/doc/{own}.txt", "{split}/sum/{own}.summary", "doc,sum", 2),
        ("doc/{split}/{own}.txt", "sum/{split}/{own}.txt", "doc,sum", 2),
        ("paper_{at}/text.txt", "paper_{at}/abstract.txt", "text,abstract", 1),
        ("{split}/{own}/text.txt", "{split}/{own}/abstract.txt", "text,abstract", 2),
        ("{at}.src", "{at}.tgt", "src,tgt", 1),
        ("repo/data/doc.{at}.body.txt", "repo/data/doc.{at}.lead.txt", "body,lead", 1),
    ],
)
def test_files_of_one_name_are_a_row(tmp_path, articles, summaries, columns, splits):
    spec = locate(rows(tmp_path, articles, summaries)).spec
    assert (spec.kind, len(spec.splits), spec.unread) == ("table", splits, [])
    assert set(columns.split(",")) < set(spec.columns)
    dataset = skip(tmp_path, columns=columns, label="none")
    assert as_words(pair for corpus in dataset.values() for pair in texts(corpus)) == EXPECTED


def test_the_columns_serve_as_pairs_and_as_documents(tmp_path):
    pairs = clean(rows(tmp_path), source="articles", target="summaries")
    assert (pairs.kind, as_words(texts(only(pairs)))) == ("translation", EXPECTED)
    documents = only(clean(tmp_path, kind="lm", columns="summaries"))
    assert len(documents) == 24
    assert summary(23) in texts(documents)[23][0]


def test_a_class_folder_is_a_column(tmp_path):
    rows(tmp_path, "articles/{half}/{own}.txt", "summaries/{half}/{own}.txt")
    corpus = only(clean(tmp_path, columns="articles", label="folder_name"))
    assert (corpus.classes, list(corpus.label)) == (("sport", "tech"), [0] * 12 + [1] * 12)
    assert corpus.meta["id"][13].as_py() == "tech/1"


def test_a_test_split_may_lack_its_labels(tmp_path):
    for at in range(40):
        write(tmp_path, {f"{'train' if at < 30 else 'test'}/r{at}/text.txt": article(at)})
    write(tmp_path, {f"train/r{at}/label.txt": ("no", "yes")[at % 2] for at in range(30)})
    dataset = skip(tmp_path)
    assert list(dataset["train"].label) == [0, 1] * 15
    assert list(dataset["test"].unlabelled) == [True] * 10


def test_a_missing_or_broken_file_is_named(tmp_path):
    write(rows(tmp_path), {"summaries/5.txt": b"caf\xe9 au lait"})
    (tmp_path / "summaries/3.txt").unlink()
    (tmp_path / "articles/4.txt").unlink()
    dataset = skip(tmp_path, columns="articles,summaries")
    assert [(each.code, each.file, each.message[:35]) for each in dataset.findings] == [
        ("unmatched-rows", "articles/3.txt", "The row lacks summaries/3.txt."),
        ("unmatched-rows", "summaries/4.txt", "The row lacks articles/4.txt."),
        ("bad-encoding", "articles/5.txt", "summaries/5.txt is not valid UTF-8."),
    ]
    assert len(only(dataset)) == 21
    with pytest.raises(loaders.DataError, match="Mend the row's files"):
        loaders.decide(dataset, "correct", [("articles/3.txt", 1)], text={"summaries": "New."})
    assert len(only(skip(tmp_path, columns="articles"))) == 23


def test_a_name_that_only_an_unread_folder_has_is_dropped(tmp_path):
    (rows(tmp_path) / "articles/4.txt").unlink()
    dataset = loaders.load(tmp_path, columns="articles")
    ledger = only(dataset).ledger
    assert (ledger.used, ledger.rejected, ledger.dropped) == (23, {}, {"only files that are not read": 1})


def test_a_review_reaches_a_recipe_and_the_clean_copy(tmp_path):
    data, options = rows(tmp_path / "data"), {"columns": "articles,summaries"}
    corpus = only(dataset := clean(data, **options))
    loaders.decide(dataset, "correct", [corpus.place(1)], text={"summaries": "All new.\nIn two lines."})
    loaders.decide(skip(data, **options), "exclude", [corpus.place(0)])
    with pytest.raises(loaders.DataError, match="Rename those"):
        loaders.decide(skip(data, **options), "correct", [corpus.place(2)], text={"id": "7"})
    reviewed = skip(data, **options)
    Recipe.of(reviewed, Batching(batch_size=1)).save(tmp_path / "recipe.toml")
    assert len(list(Loader.from_recipe(tmp_path / "recipe.toml"))) == 23
    copy = loaders.export(reviewed, tmp_path / "copy").folder
    assert (copy / "summaries/1.txt").read_text() == "All new.\nIn two lines.\n"
    assert not list(copy.rglob("0.txt"))
    assert texts(only(clean(copy, **options))) == texts(only(reviewed))


def test_unrelated_texts_with_the_same_numbers_may_be_classes(tmp_path):
    write(
        tmp_path, {f"{name}/{at}.txt": sentence((name, at)) for name in ("sport", "tech") for at in range(12)}
    )
    assert asked(tmp_path)[1].answers == [{"label": "folder_name"}, {"columns": "sport,tech"}]


def test_files_whose_lines_are_pairs_stay_parallel(tmp_path):
    write(tmp_path, {f"{at:03}.{side}": article(at) for side in ("src", "tgt") for at in range(24)})
    assert locate(tmp_path).spec.kind == "translation"


SIBLINGS = {
    "text": lambda name: {f"ptb.{name}.txt": article(len(name))},
    "table": lambda name: {f"{name}.csv": f"text\n{article(len(name))}"},
    "parallel": lambda name: {
        f"{name}.{side}": article(2 if name == "train" else 3) for side in ("en", "de")
    },
    "ids": lambda name: {f"{name}.txt": "".join(f"{name}_{at} {sentence(at)}\n" for at in range(4))},
}


@pytest.mark.parametrize("word", ["cv", "tune", "eval", "trial", "dev1"])
@pytest.mark.parametrize("form", SIBLINGS)
def test_a_file_named_like_the_splits_is_one(tmp_path, form, word):
    for name in ("train", word, "test"):
        write(tmp_path, SIBLINGS[form](name))
    spec = locate(tmp_path).spec
    (split,) = set(spec.splits) - {"train", "test"}
    assert split.endswith({"cv": "dev", "dev1": "dev"}.get(word, word))
    assert word in spec.splits[split][0].file.name
    assert spec.ignored == {}


def test_cv_keeps_its_name_beside_dev(tmp_path):
    write(
        tmp_path,
        {"train.txt": article(2), "cv.txt": article(0), "dev.txt": article(3), "notes.txt": sentence(0)},
    )
    spec = locate(tmp_path).spec
    assert (list(spec.splits), spec.unread) == (["train", "cv", "dev"], ["notes.txt"])


def test_all_folders_are_counted(tmp_path):
    write(tmp_path, {f"all/set{at}/train.txt": article(at) for at in range(60)})
    assert "all/set11 and 48 more" in refusal(tmp_path).cause


def test_a_folder_is_as_large_as_all_below_it(tmp_path):
    write(tmp_path, {"train.txt": article(0), "more/a/b/x.txt": article(1) * 9, "more/a/b/y.txt": article(2)})
    question = asked(tmp_path)[1]
    assert "(0 B)" not in question.text
    assert {"files": "more/a/b"} in question.answers
