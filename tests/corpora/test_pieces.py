"""Files that are named as no split, variants that go together, and corpora in two scripts."""

import json

import pytest

from tests.corpora.helpers import clean, only, texts, write
from tests.corpora.test_whole_tasks import TWO, A, B, C, D, as_jsonl, as_lines, as_table, offers, sentences

CHINESE = ["".join(chr(0x4E00 + (7 * row + at) % 500) for at in range(20)) + "。" for row in range(60)]


def test_a_few_files_of_chats_are_one_corpus(tmp_path):
    for name, asked, said in (("law", A, B), ("news", C[:50], D[:50])):
        rows = ({"prompt": a, "completion": b} for a, b in zip(asked, said, strict=True))
        write(tmp_path, {f"{name}.jsonl": as_jsonl(rows)})
    assert {split: len(corpus) for split, corpus in clean(tmp_path).items()} == {"train": 110}


@pytest.mark.parametrize("names", [("irony", "hate"), ("model=a,size=1", "model=b,size=1")])
def test_a_few_tables_may_be_different_tasks(tmp_path, names):
    for name, own in zip(names, (A, B), strict=True):
        write(tmp_path, {f"{name}.csv": as_table(["text", "label"], own, TWO)})
    joined, _, *alone, apart = (clean(tmp_path, **offer) for offer in offers(tmp_path))
    assert sorted(texts(joined["train"])) == sorted((text,) for text in (*A, *B))
    assert sorted(texts(only(each)) for each in alone) == sorted([(t,) for t in own] for own in (A, B))
    assert set(apart) == set(names)


def test_no_offer_has_a_dev_set_that_was_cut_from_its_training_file(tmp_path):
    rows = sentences(7, 200)
    parts = {"old_train": rows, "train": rows[:150], "validation": rows[150:]}
    write(
        tmp_path,
        {f"{name}.{'tsv' if '_' in name else 'csv'}": as_table(["text"], own) for name, own in parts.items()},
    )
    assert {offer["files"] for offer in offers(tmp_path)} == {"train.csv,validation.csv", "old_train.tsv"}


def test_a_training_file_is_offered_with_the_test_set_of_its_task(tmp_path):
    for task, count in (("taskA", 2), ("taskB", 4)):
        labels = [at % count for at in range(60)]
        files = {f"train-{task}.csv": A, f"gold_test_{task}_emoji.csv": B}
        write(tmp_path, {name: as_table(["text", "label"], own, labels) for name, own in files.items()})
    assert {offer["files"] for offer in offers(tmp_path)} == {
        f"train-{task}.csv,gold_test_{task}_emoji.csv" for task in ("taskA", "taskB")
    }


@pytest.mark.parametrize("shift", [0, 1])
def test_the_splits_together_are_passed_over_only_with_the_same_labels(tmp_path, shift):
    def rows(own, shift=0):
        return [{"text": text, "label": (len(text) + shift) % 2} for text in own]

    files = {"train.json": rows(A), "dev.json": rows(B), "all.json": rows([*B, *A], shift)}
    write(tmp_path, {name: json.dumps(own, indent=name == "all.json" or None) for name, own in files.items()})
    if shift:
        assert offers(tmp_path)[:2] == [{"files": "train.json,dev.json"}, {"files": "all.json"}]
    else:
        assert list(clean(tmp_path).source.spec.unread) == ["all.json"]


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": as_lines([*A, *CHINESE[:30]])},
        {"part-0.txt": as_lines(A), "part-1.txt": as_lines(CHINESE[:30])},
        {"train-0.csv": as_table(["text"], A), "train-1.csv": as_table(["text"], CHINESE[:30])},
        {"train.jsonl": as_jsonl({"prompt": a, "completion": a} for a in [*A, *CHINESE[:30]])},
    ],
)
def test_chinese_among_english_is_never_one_token_a_sentence(tmp_path, files):
    corpus = only(clean(write(tmp_path, files)))
    assert all(len(row) >= 21 for field in corpus.fields.values() for row in list(field)[-30:])


def test_a_few_chinese_quotations_leave_english_in_words(tmp_path):
    corpus = only(clean(write(tmp_path, {"train.csv": as_table(["text"], [*A, *CHINESE[:5]])})))
    assert len(corpus.fields["text"][0]) == len(A[0].split())


@pytest.mark.parametrize("letters", [3, 5])
def test_the_subjects_in_the_folder_of_each_split_are_joined_but_no_languages(tmp_path, letters):
    for at, split in enumerate(["dev", "test"]):
        for number, letter in enumerate("abcdefghij"):
            table = as_table(["text", "label"], sentences(10 * at + number), TWO)
            write(tmp_path, {f"{split}/on_{letter * letters}.csv": table})
    if letters == 3:
        assert offers(tmp_path)[0] == {"files": "dev/on_aaa.csv,test/on_aaa.csv"}
    else:
        assert {split: len(corpus) for split, corpus in clean(tmp_path).items()} == {"dev": 600, "test": 600}


def test_another_object_above_the_folders_of_rows_is_no_row(tmp_path):
    rows = {f"rows/{at}.json": json.dumps({"text": text, "label": at % 2}) for at, text in enumerate(A)}
    write(tmp_path, rows | {"people.json": json.dumps({"p1": {"age": 30}, "p2": {"age": 40}})})
    dataset = clean(tmp_path)
    assert list(dataset.source.spec.unread) == ["people.json"]
    assert sorted(texts(only(dataset))) == sorted((text,) for text in A)


def test_a_folder_of_folds_that_lists_ids_is_only_listed(tmp_path):
    folds = {f"folds/fold{n}.txt": as_lines(f"row-{at:04}" for at in range(n, 60, 2)) for n in (0, 1)}
    table = as_table(["Body", "Question", "Formula", "Answer"], A, B, C, range(60))
    dataset = clean(write(tmp_path, {"problems.csv": table, **folds}))
    assert (list(only(dataset).fields), list(dataset.source.spec.unread)) == (
        ["Body", "Question", "Formula", "Answer"],
        ["folds/"],
    )


def test_pairs_of_lines_between_rules_are_asked_about(tmp_path):
    write(tmp_path, {"pairs.txt": "".join(f"{a}\n{b}\n*******\n" for a, b in zip(A, B, strict=True))})
    assert texts(only(clean(tmp_path, **offers(tmp_path)[0]))) == list(zip(A, B, strict=True))


def test_chosen_test_sets_with_and_without_labels_stay_apart(tmp_path):
    files = {
        "train.csv": as_table(["text", "label"], A, TWO),
        "test.csv": as_table(["id", "text"], range(60), B),
    }
    write(tmp_path, files | {"test_public.csv": as_table(["text", "label"], C, TWO)})
    dataset = clean(tmp_path, files="train.csv,test.csv,test_public.csv")
    assert {split: int(own.unlabelled.sum()) for split, own in dataset.items()} == {
        "train": 0,
        "test": 60,
        "test_public": 0,
    }


def test_a_numbered_readme_is_a_document(tmp_path):
    files = {"train.csv": as_table(["text"], A), "00-readme.train.txt": as_lines(B)}
    assert clean(write(tmp_path, files)).source.spec.ignored == {"00-readme.train.txt": "document"}


def test_sizes_of_a_training_set_with_files_of_labels_are_not_joined(tmp_path):
    for name, own in {"train_small": A[:20], "train_large": A, "dev": B}.items():
        labels = map(str, TWO[: len(own)])
        rows = as_jsonl({"text": text} for text in own)
        write(tmp_path, {f"{name}.jsonl": rows, f"{name}-labels.lst": as_lines(labels)})
    readings = [clean(tmp_path, **offer) for offer in offers(tmp_path)]
    assert [each["train"].label.tolist() for each in readings[:2]] == [TWO, TWO[:20]]


def test_a_few_texts_may_be_one_corpus_or_classes(tmp_path):
    write(tmp_path, {"bait.txt": as_lines(A), "plain.txt": as_lines(B[:50])})
    joined, classes, *_ = (only(clean(tmp_path, **offer)) for offer in offers(tmp_path)[:2])
    assert (len(joined), classes.classes, classes.label.tolist()) == (
        110,
        ("bait", "plain"),
        [0] * 60 + [1] * 50,
    )
