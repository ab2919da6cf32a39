"""Quote characters, records in text, and which files make a split."""

import csv
import io
import json
import random

import pytest

import loaders
from loaders.checks.summary import reading_sentence, verdict_sentence
from loaders.detect import offers, resolving
from loaders.io import text
from loaders.kinds.reading import files_to_train_on
from tests.corpora.helpers import clean, only, refusal, skip, texts, write
from tests.corpora.test_unseen import lines, sentences


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def cells(dataset, split="train"):
    return dataset[split].meta["note"].to_pylist()


def noted(notes):
    return [("text", "note"), *zip(sentences(len(notes)), notes, strict=True)]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quote", "'\"")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_cells_come_back_as_csv_wrote_them(tmp_path, monkeypatch, delimiter, quote, quoting):
    monkeypatch.setattr(text, "CHUNK_BYTES", 700)
    rng = random.Random(delimiter)
    pieces = ["it's", "'tis", "boys'", '"no"', f"a{delimiter}b", "up\ndown", "plain", "word"]
    notes = [" ".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(80)]
    content = written(noted(notes), delimiter=delimiter, quotechar=quote, quoting=quoting)
    dataset = clean(write(tmp_path, {"train.csv": content}), columns="text")
    assert cells(dataset) == notes
    assert dataset.source.spec.formats[0].dialect.quote == quote


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "notes",
    [
        ["'Tis late", "for the boys'", "go"],
        ["'Hello'", "'Stop'", "go"],
        ["`` no ''", "'' yes ''", "go"],
        ["'''Bold'''", "''slanted''", "go"],
        ["'s avonds", "'t is", "po'"],
    ],
)
def test_apostrophes_in_text_stay(tmp_path, delimiter, notes):
    write(tmp_path, {"train.csv": written(noted(notes * 9), delimiter=delimiter)})
    assert cells(clean(tmp_path, columns="text")) == notes * 9


def test_quotes_that_begin_late_or_in_another_split_are_found(tmp_path):
    late, test = ["plain"] * 2000 + ["it's"], ["a;b", "it's", "plain"]
    parts = {"train.csv": ["plain"] * 30, "dev.csv": late, "test.csv": test}
    write(tmp_path, {n: written(noted(own), delimiter=";", quotechar="'") for n, own in parts.items()})
    dataset = clean(tmp_path, columns="text")
    assert (cells(dataset, "dev"), cells(dataset, "test")) == (late, test)


def test_a_copy_keeps_the_apostrophes_and_quotes_a_correction_with_them(tmp_path):
    rows = noted(["it's", "a;b", "up\ndown", "plain"])
    data = write(tmp_path / "data", {"train.csv": written(rows, delimiter=";", quotechar="'")})
    loaders.decide(skip(data, columns="text"), "correct", [("train.csv", 3)], text={"text": "Don't; go."})
    loaders.export(skip(data, columns="text"), tmp_path / "copy")
    rows[2] = ("Don't; go.", "a;b")
    assert (tmp_path / "copy/train.csv").read_text() == written(rows, delimiter=";", quotechar="'")


def test_the_verdict_counts_rejected_rows(tmp_path):
    write(
        tmp_path, {"train.jsonl": lines([*(json.dumps({"text": each}) for each in sentences(9)), "{", "{"])}
    )
    assert reading_sentence(skip(tmp_path)).endswith("It does not get 2 rows that could not be read.")


def test_lengths_alone_are_not_ready_to_train_on(tmp_path):
    write(tmp_path, {"train.csv": written([("id", "duration"), *((f"u{n}", n + 1.5) for n in range(9))])})
    assert verdict_sentence(loaders.check(skip(tmp_path))).startswith("Can be planned but not trained on")


def test_capitalised_classes_are_the_label_of_documents_but_may_be_speakers_of_turns(tmp_path):
    names = ["Sport", "Web"] * 12
    documents = [" ".join(sentences(12, seed)) for seed in range(24)]
    write(tmp_path, {"a.csv": written(zip(names, documents, strict=True))})
    write(tmp_path, {"b.csv": written(zip(names, sentences(24), strict=True))})
    assert only(clean(tmp_path / "a.csv")).label.tolist() == [0, 1] * 12
    assert refusal(tmp_path / "b.csv").question


def records(seed, gap, place=0):
    rng, rows = random.Random(seed), []
    for number in range(20):
        record = sentences(4, 100 * seed + number)
        record.insert(place, rng.choice("abcd"))
        rows += [*gap, *record]
    return lines(rows)


@pytest.mark.parametrize("gap", [[], [""]])
@pytest.mark.parametrize("place", [0, 4])
def test_records_of_lines_are_asked_about_and_not_paired(tmp_path, gap, place):
    write(tmp_path, {"test.txt": records(1, gap, place), "zh_test.txt": records(2, gap, place)})
    question = refusal(tmp_path).question
    assert f"records of 5 lines, in which line {place + 1} holds only" in str(question.error())
    assert not any("source" in offer for offer in question.offers)


def test_stanzas_and_a_play_are_running_text(tmp_path):
    stanzas = [line for seed in range(20) for line in (*sentences(4, seed), "")]
    rng = random.Random(0)
    play = [
        line for n in range(30) for line in (["Ann:", "Bo:"][n % 2], *sentences(rng.randint(1, 4), n), "")
    ]
    for content in (stanzas, play):
        assert clean(write(tmp_path, {"train.txt": lines(content)})).kind == "lm"


def test_beside_test_alone_the_vocabulary_comes_from_eval(tmp_path):
    write(tmp_path, {"Eval.txt": "a cat sat down\n", "Test.txt": "a dog sat down\n"})
    dataset = clean(tmp_path)
    assert list(dataset) == ["Eval", "test"]
    tokens = dataset["test"].fields["targets"].vocab.tokens
    assert ("cat" in tokens, "dog" in tokens) == (True, False)
    write(tmp_path, {"dev.txt": "a cow sat down\n"})
    assert list(clean(tmp_path, files="*.txt")) == ["dev", "test", "Eval"]


def conll(count, seed):
    return "".join(
        lines(f"{word} {'B-PER' if at == 0 else 'O'}" for at, word in enumerate(each.split())) + "\n"
        for each in sentences(count, seed)
    )


def test_a_split_that_is_there_whole_is_read_without_its_documents(tmp_path):
    for seed, split in enumerate(["train", "dev"]):
        pieces = {f"{split}/{name}.conll": conll(5, 10 * seed + at) for at, name in enumerate("abc")}
        write(tmp_path, {**pieces, f"{split}/{split}.conll": "".join(pieces.values())})
    write(tmp_path, {"raw/about.json": '[{"title": "Some words about it.", "year": 2018}]'})
    assert {split: len(corpus) for split, corpus in clean(tmp_path).items()} == {"train": 15, "dev": 15}
    # With a document that the whole lacks, it asks. No offer reads a whole beside its pieces.
    write(tmp_path, {"train/d.conll": conll(5, 77), "dev/e.conll": conll(5, 78)})
    for offer in refusal(tmp_path).question.offers:
        names = offer["files"].split(",")
        assert sorted(name.partition("/")[0] for name in names) == ["dev", "train"]


def test_copies_with_paths_in_another_folder_are_not_offered_together(tmp_path):
    for name, folder in [("dev.csv", ""), ("asr_valid_list.csv", "./audio/")]:
        rows = ((f"{folder}speaker_{n}_take_{7 * n}.wav", n + 1.5) for n in range(30))
        write(tmp_path, {name: written([("audio_path", "duration"), *rows])})
    assert [len(skip(tmp_path, **offer)["dev"]) for offer in refusal(tmp_path).question.offers] == [30, 30]


def test_trials_stop_at_a_number_of_files(tmp_path, monkeypatch):
    write(tmp_path, {f"train_{name}.txt": lines(sentences(5 + at, at)) for at, name in enumerate("abcdefgh")})
    monkeypatch.setattr(offers, "_TRIED_FILES", 8)
    calls, real = [], resolving._resolve
    monkeypatch.setattr(resolving, "_resolve", lambda *given: calls.append(given) or real(*given))
    _, (question,) = resolving.resolve(tmp_path)
    assert (len(calls), len(question.offers)) == (2, 9)


BOOKS = {"emma.txt": sentences(5, 1), "kim.txt": sentences(7, 2), "she.text": sentences(9, 3)}


@pytest.mark.parametrize("folder", ["", "texts/"])
def test_the_verdict_says_how_to_train_on_all_texts(tmp_path, folder):
    write(tmp_path, {folder + name: lines(own) for name, own in BOOKS.items()})
    apart = clean(tmp_path, files=f"{folder}*")
    assert list(apart) == ["emma", "kim", "she"]
    value = files_to_train_on(apart.source.spec)
    assert f"set files={value}" in reading_sentence(apart)
    joined = clean(tmp_path, files=value)["train"]
    assert [row[1].removesuffix(" <eos>") for row in texts(joined)] == [
        s for own in BOOKS.values() for s in own
    ]
    assert texts(clean(tmp_path, **refusal(tmp_path).question.offers[0])["train"]) == texts(joined)


def test_files_can_name_splits_and_a_glob_takes_no_test_file_for_training(tmp_path):
    write(tmp_path, {name: lines(own) for name, own in {**BOOKS, "test.txt": sentences(3)}.items()})
    dataset = clean(tmp_path, files="train=*,dev=kim.txt")
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 14, "dev": 7, "test": 3}
    assert list(clean(tmp_path, files="*.txt")) == ["emma", "kim", "test"]


def test_a_question_that_is_a_tag_goes_with_its_choices(tmp_path):
    columns = zip(sentences(24, 1), sentences(24, 2), sentences(24, 3), ["cause", "effect"] * 12, strict=True)
    names = ["premise", "choice1", "choice2", "question"]
    rows = ({**dict(zip(names, row, strict=True)), "label": at % 3 % 2} for at, row in enumerate(columns))
    assert list(only(clean(write(tmp_path, {"a.jsonl": lines(map(json.dumps, rows))}))).fields) == names


def test_a_label_may_name_its_language_beside_other_classes(tmp_path):
    rows = zip(sentences(24), ["yes", "no"] * 12, ["short", "long", "mid"] * 8, strict=True)
    write(tmp_path, {"a.csv": written([("text", "nli_label_ja", "size"), *rows])})
    assert only(clean(tmp_path)).label.tolist() == [1, 0] * 12
