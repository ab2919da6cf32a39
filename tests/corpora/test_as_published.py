"""Labels, splits and variants as data sets are published: read rightly, or asked about."""

import json
import pickle

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.checks.summary import reading_sentence
from tests.cli.running import run
from tests.corpora.helpers import asked, clean, only, refusal, skip, texts, write
from tests.corpora.saved import OTHER, PROSE, TURNS, save


def test_splits_are_known_in_any_spelling(tmp_path):
    for name in ("MTS-TrainingSet.csv", "MTS-ValidationSet.csv", "MTS-testset.csv", "latest.csv"):
        save(tmp_path / name, {"text": PROSE})
    assert list(clean(tmp_path)) == ["train", "latest", "dev", "test"]


def test_pairs_in_one_script_without_spaces_ask_about_their_label(tmp_path):
    rows = "".join(
        f"花呗怎么还款第{c}次\t花呗还款怎么办第{c}次\t{n % 2}\n" for n, c in enumerate("一二三四五六")
    )
    answer = refusal(write(tmp_path, {"train.txt": rows})).question.answers[1]
    assert only(clean(tmp_path, **answer | {"label": 3})).label.tolist() == [0, 1] * 3


@pytest.mark.parametrize("names", [["joy", "fear", "anger"], ["weak_label_source"]])
def test_columns_that_could_be_labels_are_asked_about(tmp_path, names):
    flags = {name: [(n >> at) % 2 for n in range(24)] for at, name in enumerate(names)}
    save(tmp_path / "train.csv", {"text": [f"{PROSE[n % 4]} {n}" for n in range(24)], **flags})
    assert asked(tmp_path)[1].choices == {"label": ["none", *names]}
    assert refusal(tmp_path, columns="text").choices == {"label": ["none", *names]}


def test_answers_that_are_marked_bad_are_dropped_and_counted(tmp_path):
    path = save(tmp_path / "a.jsonl", {"messages": TURNS, "label": [True, False, False, True]})
    corpus = only(clean(path, kind="chat"))
    assert (corpus.origin.lines.tolist(), corpus.ledger.dropped) == ([1, 4], {"answer marked bad": 2})


def test_questions_on_files_and_on_columns_come_together(tmp_path):
    three = {"a": PROSE, "b": OTHER, "c": PROSE[::-1]}
    for name in ("train.jsonl", "test_a.jsonl", "test_b.jsonl"):
        save(tmp_path / name, three)
    save(tmp_path / "solutions.jsonl", {"a": PROSE, "guess": OTHER})
    choices = refusal(tmp_path).choices
    assert (choices["files"][0], choices["columns"][0]) == ("train.jsonl,test_a.jsonl", "a,b,c")
    assert list(clean(tmp_path, files=choices["files"][0], columns=choices["columns"][0])) == [
        "train",
        "test",
    ]


def test_configurations_are_asked_about_with_their_columns(tmp_path):
    for name in ("val.et.jsonl", "test.et.jsonl", "val.it.jsonl", "test.it.jsonl"):
        save(tmp_path / name, {"a": PROSE, "b": OTHER, "c": PROSE[::-1]})
    answer = {
        name: values[-1 if name == "files" else 0] for name, values in refusal(tmp_path).choices.items()
    }
    assert list(clean(tmp_path, **answer)["dev"].fields) == ["a", "b", "c"]


def test_a_file_that_may_hold_all_splits_is_asked_about(tmp_path):
    for name, rows in {
        "train.csv": PROSE,
        "test.csv": OTHER,
        "all.csv": [*PROSE, *OTHER, "One more."],
    }.items():
        save(tmp_path / name, {"text": rows})
    assert list(clean(tmp_path, **refusal(tmp_path).question.answers[0])) == ["train", "test"]


def test_no_recipe_picks_one_of_several_files_by_itself(tmp_path):
    data = write(tmp_path / "data", {"law.txt": "\n".join(PROSE), "news.txt": "\n".join(OTHER)})
    assert "training takes only law, and not news" in reading_sentence(clean(data, files="*.txt"))
    plan = ("plan", data, "--batch-size", 2, "-o", tmp_path / "r.toml", "--set")
    assert [run(*plan, "files=*.txt")[0], run(*plan, "files=news.txt")[0]] == [2, 0]


def test_a_date_is_no_text_beside_an_empty_column(tmp_path):
    save(tmp_path / "a.csv", {"text": [""] * 3, "date": ["2020-01-01", "2020-01-02", "2020-01-03"]})
    assert list(only(skip(tmp_path)).fields) == ["text"]


def test_a_lone_column_of_votes_for_yes_is_asked_about(tmp_path):
    values = [1.0, 0.833, 0.5, 0.0]
    save(tmp_path / "a.csv", {"text": [f"{PROSE[n % 4]} {n}" for n in range(24)], "spam": (values * 12)[:24]})
    assert "label" in refusal(tmp_path).choices
    assert "spam as the label" in reading_sentence(clean(tmp_path, label="spam"))


def test_spans_beside_a_text_are_asked_about_and_may_be_none(tmp_path):
    spans = [[{"span": [0, 3], "type": "thing"}], [], *[[{"span": [1, 2], "type": "place"}] * 2] * 2]
    save(tmp_path / "a.jsonl", {"text": PROSE, "entities": spans})
    assert "entities.span" in asked(tmp_path)[1].text
    assert "holds objects" in str(refusal(tmp_path, columns="text,entities"))
    corpus = only(clean(tmp_path, columns="text,entities.span"))
    assert corpus.lengths("entities.span").tolist() == [2, 0, 4, 4]


@pytest.mark.parametrize("split", ["eval", "unsupervised"])
def test_a_saved_split_is_named_by_its_folder(tmp_path, split):
    for folder, rows in {"train": PROSE + PROSE, split: OTHER}.items():
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"text": rows}), tmp_path / folder / "data-00000-of-00001.parquet")
    assert list(clean(tmp_path)) == ["train", split]


def test_a_workbook_s_cells_are_documents_and_not_its_bytes(tmp_path):
    pd.DataFrame({"text": PROSE}).to_excel(tmp_path / "a.xlsx", index=False)
    (corpus,) = loaders.load(tmp_path / "a.xlsx", kind="lm").values()
    assert [corpus.text(row, "targets") for row in range(len(corpus))] == list(PROSE)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    "columns", [{"text": PROSE}, {"en": PROSE, "de": OTHER}, {"prompt": PROSE, "completion": OTHER}]
)
def test_rows_that_a_column_marks_as_test_are_not_trained_on_unasked(tmp_path, name, columns):
    data = tmp_path / "data"
    data.mkdir()
    save(data / name, {**columns, "split": ["test", "Train", "train ", "dev"]})
    assert list(map(len, clean(data).values())) == [2, 1, 1]
    corpus = only(clean(data, where="split=Train"))
    field = next(iter(corpus.fields.values()))
    assert (len(corpus), corpus.ledger.dropped["another split"]) == (2, 2)
    assert reading_sentence(clean(data, where="split=Train")).endswith("rows without split=Train.")
    assert [PROSE[row + 1] in field.text(row) for row in range(2)] == [True, True]
    assert set(field.vocab.tokens).isdisjoint(
        set(PROSE[0].split()) - set(" ".join([*PROSE[1:3], *OTHER]).split())
    )
    assert [len(only(clean(data, where=where))) for where in ("split=test", "all")] == [1, 4]
    assert run("export", data, "-o", tmp_path / "copy")[0] == 0
    assert clean(tmp_path / "copy")["train"].fingerprint == corpus.fingerprint


def test_a_column_that_repeats_its_file_s_split_asks_nothing(tmp_path):
    for split in ("train", "test"):
        save(tmp_path / f"{split}.csv", {"text": PROSE, "split": [split] * 4})
    assert list(clean(tmp_path)) == ["train", "test"]


def test_a_header_may_be_named_as_one_of_its_classes(tmp_path):
    rows = "".join(
        f"{PROSE[n % 4]} {n}\t{n % 2 == 0}\t{('hate', 'none', 'rude')[n % 3]}\n" for n in range(24)
    )
    write(tmp_path, {"train.tsv": f"comments\tis_biased\thate\n{rows}"})
    assert refusal(tmp_path).choices["label"] == ["none", "is_biased", "hate"]
    assert len(only(clean(tmp_path, label="hate"))) == 24


def test_sides_are_paired_within_the_folder_of_their_split(tmp_path):
    sides = {"seq.in": PROSE, "seq.out": OTHER}
    for split, rows in {"train": 4, "test": 2}.items():
        write(tmp_path / split, {name: "\n".join(lines[:rows]) for name, lines in sides.items()})
    dataset = clean(tmp_path, kind="translation", files="train,test")
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 4, "test": 2}


def test_devtest_is_held_out(tmp_path):
    for name in ("devtest.jsonl", "trainmodel.jsonl"):
        save(tmp_path / name, {"text": PROSE})
    assert list(clean(tmp_path)) == ["trainmodel", "devtest"]


def sentences(mark, count=12):
    return [f"{PROSE[n % 4][:-1]} on day {n} of {mark}." for n in range(count)]


def publish(folder, counts):
    """Text files whose lines say which file they are in."""
    return write(folder, {name: "\n".join(sentences(name, count)) + "\n" for name, count in counts.items()})


def after_first_answer(path):
    return clean(path, **refusal(path).question.answers[0])


def sizes(dataset):
    return {split: len(corpus) for split, corpus in dataset.items()}


@pytest.mark.parametrize(
    ("source", "target", "others"),
    [
        ("a.{}.orig", "a.{}.simp.0", [f"a.{{}}.simp.{n}" for n in range(1, 10)]),
        ("{}.src", "{}.ref0", ["{}.ref1", "{}.ref2"]),
        ("{0}/{0}.src", "{0}/{0}.ref0", ["{0}/{0}.ref1"]),
        ("{}.old", "{}.new", []),
        ("{}.src", "{}.dst", []),
        ("{}.article.txt", "{}.title.txt", []),
        ("{}_questions.txt", "{}_answers.txt", []),
        ("{}.human", "{}.model", []),
        ("s1.{}", "s2.{}", []),
    ],
)
def test_files_with_equally_many_lines_are_offered_as_sides(tmp_path, source, target, others):
    splits = {"valid": 14, "test": 12}
    publish(tmp_path, {name.format(s): n for s, n in splits.items() for name in (source, target, *others)})
    dataset = after_first_answer(tmp_path)
    assert sizes(dataset) == {"dev": 14, "test": 12}
    assert texts(dataset["dev"]) == list(
        zip(sentences(source.format("valid"), 14), sentences(target.format("valid"), 14), strict=True)
    )


def test_each_reference_is_offered_and_the_others_are_counted_alike(tmp_path):
    ends = ["orig", *(f"simp.{n}" for n in range(4))]
    publish(tmp_path, {f"a.{split}.{end}": 12 for split in ("valid", "test") for end in ends})
    offered = [answer["target"] for answer in refusal(tmp_path).question.answers[:4]]
    assert offered == [f"a.valid.simp.{n},a.test.simp.{n}" for n in range(4)]
    dataset = clean(tmp_path, source="a.valid.orig", target="a.valid.simp.0")
    assert reading_sentence(dataset).endswith("and 3 more.")
    assert dataset.notes[-1].endswith("and 3 more.")


def test_a_test_split_with_several_references_is_offered_with_its_training_pairs(tmp_path):
    publish(tmp_path, {"train.zh": 20, "train.en": 20, "test.zh": 12, "test.en0": 12, "test.en1": 12})
    assert sizes(after_first_answer(tmp_path)) == {"train": 20, "test": 12}


def test_shards_of_one_length_are_no_sides(tmp_path):
    publish(tmp_path, {"train_0.txt": 12, "train_1.txt": 12, "test.txt": 12})
    assert sizes(clean(tmp_path)) == {"train": 24, "test": 12}


def test_portuguese_is_no_checkpoint(tmp_path):
    assert clean(publish(tmp_path, {"train.en": 12, "train.pt": 12})).kind == "translation"


@pytest.mark.parametrize(
    "name", ["kb_train.jsonl", "notice_train.csv", "dict.train.csv", "config_train.parquet"]
)
def test_rows_are_data_whatever_their_name_begins_with(tmp_path, name):
    save(tmp_path / name, {"text": PROSE})
    save(tmp_path / name.replace("train", "test"), {"text": OTHER[:2]})
    assert sizes(clean(tmp_path)) == {"train": 4, "test": 2}


def test_a_script_is_asked_about_only_if_it_has_a_line_for_each_line(tmp_path):
    publish(tmp_path, {"train.en": 12})
    assert clean(write(tmp_path, {"train.py": "x = 1\n" * 5})).kind == "lm"
    answer = refusal(write(tmp_path, {"train.py": "x = 1\n" * 12})).question.answers[-1]
    assert texts(only(clean(tmp_path, **answer)))[0] == (sentences("train.en")[0], "x = 1")


def test_documents_that_outweigh_the_data_are_asked_about(tmp_path):
    publish(tmp_path, {"index.txt": 2, **{f"ch_{n}.md": 12 + n for n in range(5)}})
    assert sizes(clean(tmp_path, **refusal(tmp_path).question.answers[1])) == {"ch": 70}


@pytest.mark.parametrize("name", ["source", "subject", "name", "citation"])
def test_sentences_are_asked_about_whatever_their_column_is_called(tmp_path, name):
    save(tmp_path / "a.csv", {name: PROSE, "summary": OTHER})
    assert f"column {name} could be data" in asked(tmp_path)[1].text


@pytest.mark.parametrize("name", ["{split}_{n}.csv", "fold{n}/{split}.csv"])
def test_folds_are_not_joined(tmp_path, name):
    for n, split in ((n, split) for n in range(3) for split in ("train", "test")):
        (path := tmp_path / name.format(split=split, n=n)).parent.mkdir(exist_ok=True)
        save(path, {"text": sentences(f"{split} {n}")})
    assert sizes(after_first_answer(tmp_path)) == {"train": 12, "test": 12}


@pytest.mark.parametrize(
    "names", [("train_1", "train_2"), ("train_some", "train_whole"), ("train_1", "train_50")]
)
def test_no_row_of_a_subset_is_read_twice(tmp_path, names):
    rows = sentences("all", 30)
    for name, own in zip(names, (rows[20:], rows), strict=True):
        save(tmp_path / f"{name}.jsonl", {"text": own})
    # Shards are asked about. Any other subset is only listed.
    dataset = after_first_answer(tmp_path) if names[1] == "train_2" else clean(tmp_path)
    assert texts(only(dataset)) == [(row,) for row in rows]


def test_the_largest_unnamed_file_is_offered_first_with_its_size(tmp_path):
    write(tmp_path, {"a.jsonl": '{"text": "a b"}\n', "b.jsonl": '{"text": "c d"}\n' * 125, "c.txt": "Hello."})
    question = refusal(tmp_path).question
    assert question.answers[0] == {"files": "b.jsonl"}
    assert "c.txt (6 B) could be data too, beside a.jsonl (16 B) and b.jsonl (2.0 kB)" in question.text


@pytest.mark.parametrize(
    ("counts", "variant"),
    [
        ({"train": 9, "dev": 6, "dev_news": 3}, "dev_news"),
        ({"train": 9, "dev": 6, "train_small": 3}, "train_small"),
        ({"train_x": 9, "dev_x": 6, "dev_x_masked": 6}, "dev_x_masked"),
    ],
)
def test_a_lesser_variant_is_listed_as_not_read(tmp_path, counts, variant):
    for name, count in counts.items():
        save(tmp_path / f"{name}.csv", {"text": sentences("all", count)})
    assert sizes(dataset := clean(tmp_path)) == {"train": 9, "dev": 6}
    assert reading_sentence(dataset).endswith(f"what is in {variant}.csv.")


@pytest.mark.parametrize(("other", "count"), [("train_full", 12), ("train_2", 3), ("train_clean", 3)])
def test_a_larger_variant_a_sequel_or_a_copy_is_asked_about(tmp_path, other, count):
    save(tmp_path / "train.csv", {"text": sentences("one", 9)})
    save(tmp_path / f"{other}.csv", {"text": sentences("two", count)})
    assert refusal(tmp_path).code == "choose-files"


@pytest.mark.parametrize(
    ("choices", "key", "values"),
    [(["choice0", "choice1", "choice2"], "label", [0, 1]), (["A", "B"], "answer", ["A", "B"])],
)
def test_a_question_with_its_choices_asks_nothing(tmp_path, choices, key, values):
    columns = {name: sentences(name) for name in ("question", *choices)}
    corpus = only(clean(save(tmp_path / "a.jsonl", {**columns, key: values * 6})))
    assert (list(corpus.fields), corpus.label.tolist()) == (list(columns), [0, 1] * 6)
    assert refusal(save(tmp_path / "b.jsonl", columns)).code == "choose-columns"


def test_tokens_with_tags_beside_a_question_ask_nothing(tmp_path):
    tokens = [sentence.split() for sentence in PROSE]
    tags = [["B", *["O"] * (len(row) - 1)] for row in tokens]
    columns = {"question": [sentence.split() for sentence in OTHER], "passage": tokens, "seq_label": tags}
    assert list(only(clean(save(tmp_path / "a.csv", columns))).fields) == list(columns)


def test_the_likeliest_columns_come_first_and_the_label_is_named(tmp_path):
    columns = {name: sentences(name) for name in ("doc", "original_text", "reference_summary", "note")}
    question = refusal(save(tmp_path / "a.csv", {**columns, "label": [0, 1] * 6})).question
    assert question.answers[0] == {"columns": "original_text,reference_summary"}
    assert question.text.startswith("The column label is the label.")


def test_a_lone_column_of_topics_is_the_label(tmp_path):
    save(tmp_path / "a.csv", {"headline": sentences("a", 24), "topic": ["sport", "tech", "world"] * 8})
    assert only(clean(tmp_path)).classes == ("sport", "tech", "world")


@pytest.mark.parametrize("language", ["Yoruba", "Kinyarwanda", "greek", "Scottish Gaelic"])
def test_a_header_of_language_names_is_a_translation(tmp_path, language):
    dataset = clean(save(tmp_path / "a.csv", {"English": PROSE, language: OTHER}))
    assert (dataset.kind, texts(only(dataset))) == ("translation", list(zip(PROSE, OTHER, strict=True)))


def test_the_verdict_on_speech_names_what_batches_hold(tmp_path):
    rows = {"ID": ["a1", "a2"], "AUDIO": ["a1.wav", "a2.wav"], "DURATION": [1.5, 2.5], "TEXT": PROSE[:2]}
    sentence = reading_sentence(skip(save(tmp_path / "a.csv", rows)))
    assert sentence.startswith("The model gets feats from the audio in AUDIO and labels from TEXT.")


def test_what_names_say_is_not_lost_in_silence(tmp_path):
    assert "unreadable audio" in str(refusal(write(tmp_path, {"u1.txt": PROSE[0], "u1.wav": b"RIFF"})))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("excluded", [[], [1], [3], [1, 2], [3, 4], [2, 3]])
def test_json_of_splits_opens_as_its_splits_and_is_copied(tmp_path, indent, excluded):
    rows = [{"text": text} for text in PROSE]
    document = {"train": rows[:2], "version": "1", "dev": [], "test": rows[2:]}
    path = write(tmp_path, {"a.json": json.dumps(document, indent=indent)}) / "a.json"
    assert list(clean(path)) == ["train", "test"]
    dataset = clean(path, where="split=test")
    assert texts(only(dataset)) == [(text,) for text in PROSE[2:]]
    dataset.source.spec.formats[0].copy(dict.fromkeys(excluded), lambda file: tmp_path / "copy.json")
    kept = {
        key: [rows[n - 1] for n in own if n not in excluded]
        for key, own in (("train", (1, 2)), ("test", (3, 4)))
    }
    assert json.loads((tmp_path / "copy.json").read_text()) == document | kept


def test_an_old_recipe_that_joined_variants_keeps_its_batches(tmp_path):
    for name, rows in {"train": PROSE, "train_more": OTHER[:2]}.items():
        save(tmp_path / f"{name}.jsonl", {"text": rows})
    joined = only(clean(tmp_path, files="*.jsonl")).fingerprint
    recipe = f'''format = 1
[data]
path = "."
kind = "table"
split = "train"
[batching]
batch_size = 8
[fingerprints]
train = "{joined}"
'''
    (batch,) = loaders.Loader.from_recipe(write(tmp_path, {"r.toml": recipe}) / "r.toml")
    assert len(batch["index"]) == 6


def test_an_error_keeps_its_cause_apart_from_what_to_type(tmp_path):
    error = pickle.loads(pickle.dumps(refusal(write(tmp_path, {"a.txt": "我们 的 银行\n".encode("gbk")}))))
    assert error.cause == "The file is not UTF-8."
    assert str(error) == f"a.txt:1: {error.cause} {error.advice}"
    assert 'encoding="gb18030"' in error.advice


def test_labels_beside_json_lines_are_read_and_copied(tmp_path):
    data = write(tmp_path / "data", {"train-labels.lst": "0\n1\n1\n0\n"})
    columns = {"id": list("abcd"), "goal": PROSE, "sol1": OTHER, "sol2": OTHER[::-1]}
    save(data / "train.jsonl", columns)
    save(data / "test.jsonl", {name: values[:2] for name, values in columns.items()})
    train, test = clean(data).values()
    assert texts(train) == list(zip(PROSE, OTHER, OTHER[::-1], strict=True))
    assert (train.label.tolist(), test.label.tolist()) == ([0, 1, 1, 0], [-100, -100])
    assert train.meta["id"].to_pylist() == list("abcd")
    assert run("review", data, "--exclude", "train.jsonl:2")[0] == 0
    assert run("export", data, "-o", tmp_path / "copy")[0] == 0
    assert clean(tmp_path / "copy")["train"].label.tolist() == [0, 1, 0]
