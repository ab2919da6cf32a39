"""Data that is read whole needs no question. Copies and editions do."""

import json
import random
from string import ascii_lowercase

import pytest

import loaders
from loaders.kinds.table.targets import label_advice
from tests.corpora.helpers import clean, only, refusal, texts, write


def sentences(seed, count=60):
    """Each seed has a language of its own."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(3, 7))) for _ in range(400)]
    return [" ".join(rng.choices(words, k=rng.randint(5, 9))).capitalize() + "." for _ in range(count)]


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_table(header, *columns, mark=","):
    return "".join(
        mark.join(map(str, row)) + "\n" for row in [*filter(None, [header]), *zip(*columns, strict=True)]
    )


def as_lines(lines):
    return "\n".join(lines) + "\n"


def offers(path):
    return list(refusal(path).question.offers)


A, B, C, D = map(sentences, range(4))
TWO = [at % 2 for at in range(60)]


@pytest.mark.parametrize(
    "names", [("context", "question", "answer"), ("passage_text", "query_text", "correct_answer")]
)
def test_a_passage_with_its_question_and_answer(tmp_path, names):
    write(tmp_path, {"train.csv": as_table(["title", *names], D, A, B, C)})
    corpus = only(clean(tmp_path))
    assert texts(corpus) == list(zip(A, B, C, strict=True))
    assert corpus.meta["title"].to_pylist() == D


def test_any_further_text_is_asked_about(tmp_path):
    write(tmp_path, {"train.csv": as_table(["context", "question", "answer", "hint"], A, B, C, D)})
    assert offers(tmp_path)[0] == {"columns": "context,question,answer"}


def test_a_text_that_comes_later_is_still_asked_about(tmp_path):
    rows = [{"context": a, "question": b, "answers": [c]} for a, b, c in zip(A, B, C, strict=True)] * 5
    write(tmp_path, {"train.jsonl": as_jsonl([*rows, rows[0] | {"hint": D[0]}])})
    assert offers(tmp_path)[0] == {"columns": "context,question,answers", "first": "answers"}


def test_several_answers_that_are_no_spans_may_all_be_needed(tmp_path):
    rows = ({"context": a, "question": b, "answers": [c, d]} for a, b, c, d in zip(A, B, C, D, strict=True))
    write(tmp_path, {"train.jsonl": as_jsonl(rows)})
    assert {"columns": "context,question,answers"} in offers(tmp_path)


def test_a_list_of_choices_beside_a_label(tmp_path):
    rows = ({"question": a, "choices": [b, c], "answer": n} for a, b, c, n in zip(A, B, C, TWO, strict=True))
    dataset = clean(write(tmp_path, {"train.jsonl": as_jsonl(rows)}))
    assert texts(only(dataset))[0] == (A[0], f"{B[0]} {C[0]}")
    assert list(only(dataset).label) == TWO
    assert "The items of choices are read as one text, each on a line." in dataset.notes


def test_texts_to_compare_beside_a_label(tmp_path):
    write(tmp_path, {"train.csv": as_table(["input", "output_1", "output_2", "label"], A, B, C, TWO)})
    assert texts(only(clean(tmp_path))) == list(zip(A, B, C, strict=True))
    write(tmp_path, {"train.csv": as_table(["reason", "output_1", "output_2", "label"], A, B, C, TWO)})
    assert refusal(tmp_path).code == "choose-columns"


def test_the_plainly_named_pair_is_offered_first(tmp_path):
    header = ["sentence_A", "sentence_B", "sentence_A_original", "sentence_B_original", "label"]
    write(tmp_path, {"train.csv": as_table(header, A, B, C, D, TWO)})
    assert offers(tmp_path)[0] == {"columns": "sentence_A,sentence_B"}


def test_columns_and_classes_in_other_letter_case(tmp_path):
    train = as_table(
        ["Headline", "Text", "Label", "Author"], A, B, ["Real", "Fake"] * 30, ["Ann Lee of the Post"] * 60
    )
    test = as_table(
        ["HEADLINE", "TEXT", "LABEL", "AUTHOR"],
        A,
        B,
        ["REAL", "fake", "Satire"] * 20,
        ["Bo Li of the Sun"] * 60,
    )
    dataset = clean(write(tmp_path, {"train.csv": train, "test.csv": test}))
    assert texts(dataset["test"]) == texts(dataset["train"])
    assert dataset["test"].classes == ("Fake", "Real", "Satire")
    assert list(dataset["test"].label[:3]) == [1, 0, 2]
    unseen = [f.line for f in loaders.check(dataset).findings if f.code == "unseen-class"]
    assert unseen == list(range(4, 62, 3))


def test_single_letters_are_classes_by_their_case(tmp_path):
    write(tmp_path, {"train.csv": as_table(["text", "label"], A, ["a", "A"] * 30)})
    assert only(clean(tmp_path)).classes == ("A", "a")


def test_a_test_set_without_its_targets_is_listed(tmp_path):
    write(
        tmp_path,
        {"train.csv": as_table(["rude", "kind"], A, B), "test.csv": as_table(["id", "rude"], range(60), C)},
    )
    dataset = clean(tmp_path)
    assert (list(dataset), dataset.source.spec.unread) == (["train"], ["test.csv"])
    assert "test.csv has no kind, so it is not read." in dataset.notes
    write(tmp_path, {"test.csv": as_table(["rude", "polite"], C, D)})
    assert refusal(tmp_path).code == "choose-files"


def test_a_test_set_with_its_targets_replaces_one_without(tmp_path):
    files = {
        "dev.csv": (["act", "said"], A, B),
        "test.csv": (["ACT"], C),
        "test_w_refs.csv": (["act", "said"], C, D),
    }
    dataset = clean(write(tmp_path, {name: as_table(*table) for name, table in files.items()}))
    assert texts(dataset["test"]) == list(zip(C, D, strict=True))


def test_a_rare_language_beside_a_common_one(tmp_path):
    write(tmp_path, {"train.es": as_lines(A), "train.bzd": as_lines(B), "test.es": as_lines(C)})
    dataset = clean(tmp_path)
    assert texts(only(dataset)) == list(zip(A, B, strict=True))
    assert dataset.source.spec.unread == ["test.es"]


@pytest.mark.parametrize(
    "other",
    [
        [line.replace(".", " .") for line in A],
        [" ".join(word[::-1] for word in line.split()) for line in A],
        [f"class {at % 3}" for at in range(60)],
    ],
    ids=["tokens", "word for word", "classes"],
)
def test_three_letters_alone_make_no_translation(tmp_path, other):
    write(tmp_path, {"train.es": as_lines(A), "train.lem": as_lines(other)})
    assert "equally many lines" in str(refusal(tmp_path))


def test_tables_in_several_languages_are_no_sides(tmp_path):
    sums = [17 * at + 3 for at in range(60)]
    write(
        tmp_path,
        {f"sums_{tag}.tsv": as_table(None, own, sums, mark="\t") for tag, own in (("de", A), ("en", B))},
    )
    dataset = clean(tmp_path, **offers(tmp_path)[0])
    assert texts(dataset["sums_de"]) == list(zip(A, map(str, sums), strict=True))


@pytest.mark.parametrize("copy", [A[::-1][:50], [line.lower() for line in A]])
def test_a_copy_is_no_further_split(tmp_path, copy):
    files = {"facts.jsonl": A, "facts_filtered.jsonl": copy}
    write(tmp_path, {name: as_jsonl({"text": line} for line in own) for name, own in files.items()})
    assert offers(tmp_path)[0] == {"files": "facts.jsonl"}


def test_books_with_one_notice_are_no_copies(tmp_path):
    books = {"emma.txt": sentences(5, 400), "walden.txt": sentences(6, 450)}
    write(tmp_path, {name: as_lines([*A, *own]) for name, own in books.items()})
    assert len(only(clean(tmp_path, **offers(tmp_path)[0]))) == 2 * len(A) + 400 + 450


@pytest.mark.parametrize(("names", "count"), [(("de", "fr"), 150), (("first", "second"), 120)])
def test_editions_are_offered_apart_before_together(tmp_path, names, count):
    editions = zip(names, (sentences(1, 120), sentences(2, count)), strict=True)
    write(
        tmp_path, {f"{name}_train.jsonl": as_jsonl({"text": line} for line in own) for name, own in editions}
    )
    assert ["," in offer["files"] for offer in offers(tmp_path)] == [False, False, True]


def test_a_tiny_example_or_a_smaller_alignment_is_only_listed(tmp_path):
    files = {
        "facts.jsonl": as_jsonl({"text": line} for line in A),
        "example.jsonl": as_jsonl([{"text": B[0]}]),
    }
    dataset = clean(write(tmp_path, files | {"links.xml": '<?xml version="1.0"?>\n<link to="1;1"/>\n' * 20}))
    assert (list(dataset), sorted(dataset.source.spec.unread)) == (["facts"], ["example.jsonl", "links.xml"])


def test_titles_with_classes_and_some_keywords_are_no_translation(tmp_path):
    keywords = [line if at % 3 else "" for at, line in enumerate(B)]
    write(tmp_path, {"news.txt": as_table(None, ["sport", "world"] * 30, A, keywords, mark="_!_")})
    assert any(offer.get("label") == "1" for offer in offers(tmp_path))


def test_lists_of_row_numbers_are_not_the_corpus(tmp_path):
    files = {
        f"ids-{split}.txt": as_lines(map(str, range(at, 60, 2))) for at, split in enumerate(("train", "test"))
    }
    dataset = clean(write(tmp_path, files | {"facts.txt": as_lines(A)}))
    assert (list(dataset), sorted(dataset.source.spec.unread)) == (["facts"], sorted(files))


def test_a_series_is_offered_whole_and_before_its_variants(tmp_path):
    for letter, own, other in (("A", A, C), ("B", B, D)):
        files = {
            f"7-{letter}.csv": as_table(["said"], own),
            f"7-{letter}_notes.csv": as_table([letter, "note"], own, other),
        }
        write(tmp_path, files)
    assert offers(tmp_path)[0]["files"] == "7-A.csv,7-B.csv"


def test_sides_that_are_named_need_no_further_answer(tmp_path):
    files = {"dev-0/in.txt": A, "dev-0/expected.txt": B, "test-A/in.txt": C, "test-A/expected.txt": D}
    write(tmp_path, {name: as_lines(own) for name, own in files.items()})
    dataset = clean(tmp_path, source=list(files)[::2], target=list(files)[1::2])
    assert {split: texts(own)[0] for split, own in dataset.items()} == {
        "dev": (A[0], B[0]),
        "test": (C[0], D[0]),
    }


def test_passages_that_repeat_make_new_words_no_shift(tmp_path):
    files = {
        "train.csv": as_table(["context", "question"], A[:20] * 3, B),
        "dev.csv": as_table(["context", "question"], A[20:40], B[:20]),
    }
    found = loaders.check(clean(write(tmp_path, files))).findings
    assert "unknown-shift" not in {finding.code for finding in found}


def test_many_texts_are_one_corpus(tmp_path):
    books = {f"{name * 4}.txt": sentences(at, 20 + at) for at, name in enumerate("abcdefghijk")}
    write(tmp_path, {name: as_lines(own) for name, own in books.items()})
    assert len(clean(tmp_path)["train"]) == sum(map(len, books.values()))
    assert len(clean(tmp_path, files="*.txt")) == len(books)


def test_many_tables_are_one_corpus_unless_they_are_languages(tmp_path):
    for at, tag in enumerate(["bn", "de", "en", "es", "fr", "ja", "ru", "sw", "te", "th"]):
        table = as_table(["text", "label"], sentences(at), TWO)
        write(tmp_path, {f"topics/on {tag * 3}.csv": table, f"languages/sums_{tag}.csv": table})
    assert len(clean(tmp_path / "topics")["train"]) == 600
    assert offers(tmp_path / "languages")[:2] == [{"files": "sums_bn.csv"}, {"files": "sums_de.csv"}]


def test_sides_are_paired_within_their_domains(tmp_path):
    names = [
        f"train.{domain}.{side}"
        for domain in ("calls", "talks")
        for side in ("en", "formal.hi", "informal.hi")
    ]
    write(tmp_path, {name: as_lines(sentences(at)) for at, name in enumerate(names)})
    first = offers(tmp_path)[0]
    assert texts(only(clean(tmp_path, **first))) == [
        *zip(A, B, strict=True),
        *zip(D, sentences(4), strict=True),
    ]


def test_an_instruction_keeps_the_input_of_its_instance(tmp_path):
    rows = (
        {"instruction": a, "orig_instruction": d, "instances": [{"input": b, "output": c}]}
        for a, b, c, d in zip(A, B, C, D, strict=True)
    )
    first = offers(write(tmp_path, {"train.jsonl": as_jsonl(rows)}))[0]
    assert (first["kind"], sorted(first["columns"].split(","))) == (
        "chat",
        ["input", "instruction", "output"],
    )


@pytest.mark.parametrize(
    ("header", "wanted"),
    [
        ("app,instruction,response1,response2", "instruction,response1,response2"),
        ("complex_title,simple_title,original,simplification", "original,simplification"),
    ],
)
def test_the_first_offer_leaves_out_what_is_only_about_the_texts(tmp_path, header, wanted):
    write(tmp_path, {"train.csv": as_table(header.split(","), A, B, C, D)})
    assert offers(tmp_path)[0] == {"columns": wanted}


def test_choices_and_their_letter_without_a_header(tmp_path):
    questions = [f"{at}の二倍は次のうちどれか" for at in range(60)]
    choices = [[f"k{at * step}" for at in range(60)] for step in (2, 3, 4, 5)]
    write(tmp_path, {"sums_test.csv": as_table(None, questions, *choices, "ABCD" * 15) + "\n"})
    corpus = only(clean(tmp_path))
    assert (list(corpus.fields), corpus.classes, len(corpus)) == (list("12345"), tuple("ABCD"), 60)


def test_numbers_about_each_line_are_no_token_ids(tmp_path):
    about = as_table(None, range(60), TWO, TWO, ["title", "list"] * 30, mark="\t")
    write(tmp_path, {"test.en": as_lines(A), "test.th": as_lines(B), "test.meta": about})
    dataset = clean(tmp_path)
    assert (texts(only(dataset)), dataset.source.spec.unread) == (list(zip(A, B, strict=True)), ["test.meta"])


def test_json_is_not_paired_line_by_line(tmp_path):
    sides = {"source": "a.jsonl", "target": "b.jsonl"}
    write(tmp_path, {name: as_jsonl({"text": line} for line in A) for name in sides.values()})
    assert "This is JSON" in str(refusal(tmp_path, **sides))


def test_yaml_is_named_before_a_picture(tmp_path):
    rows = as_lines(f"u{at}:\n  text: {line}" for at, line in enumerate(A * 5))
    write(tmp_path, {"rows.yaml": rows, "figure.png": b"\x89PNG\r\n\x1a\n" + bytes(50)})
    assert "rows.yaml: The file is YAML" in str(refusal(tmp_path))


def test_code_that_looks_like_a_list_is_not_cut(tmp_path):
    code = ["['it'] + ['was']", *C[1:]]
    rows = ({"context": a, "question": b, "answer": c} for a, b, c in zip(A, B, code, strict=True))
    assert texts(only(clean(write(tmp_path, {"train.jsonl": as_jsonl(rows)}))))[0][2] == code[0]
    rows = ({"intent": a, "prompt": b, "solution": c} for a, b, c in zip(A, B, code, strict=True))
    assert not any("first" in each for each in offers(write(tmp_path, {"train.jsonl": as_jsonl(rows)})))


def test_the_same_file_again_is_only_listed(tmp_path):
    dataset = clean(write(tmp_path, dict.fromkeys(("facts.csv", "more.csv"), as_table(["text"], A))))
    assert (list(dataset), dataset.source.spec.unread) == (["facts"], ["more.csv"])


def test_the_one_long_text_is_offered_as_documents(tmp_path):
    poems = [" ".join(A[at:] + A[:at])[:400] for at in range(60)]
    write(tmp_path, {"poems.csv": as_table(["heading", "motto", "verses"], B, C, poems)})
    assert {"kind": "lm", "columns": "verses"} in offers(tmp_path)[:3]


def test_a_class_that_no_row_has_is_named(tmp_path):
    write(tmp_path, {"train.csv": as_table(["text", "label"], A, [1, 2] * 30)})
    assert "The label is the column label, with 3 classes, of which no row has 0." in clean(tmp_path).notes


def test_json_that_is_the_splits_together_is_only_listed(tmp_path):
    files = {"train.json": (A[:40], None), "dev.json": (A[40:], None), "whole.json": (A, 2)}
    write(tmp_path, {n: json.dumps([{"text": t} for t in own], indent=i) for n, (own, i) in files.items()})
    assert clean(tmp_path).source.spec.unread == ["whole.json"]
    write(tmp_path, {"whole.json": json.dumps([{"text": text} for text in (*A, B[0])])})
    assert refusal(tmp_path).code == "choose-files"


def test_pairs_in_a_folder_for_each_split_and_a_file_for_each_language(tmp_path):
    pairs = {"train/bul": (A, B), "train/fre": (C, D), "dev/bul": (B, C), "dev/fre": (D, A)}
    write(
        tmp_path, {f"{name}_{name[:-4]}.tsv": as_table(None, *own, mark="\t") for name, own in pairs.items()}
    )
    for path in (tmp_path, tmp_path / "train"):
        first = refusal(path, kind="translation").question.offers[0]
        assert texts(clean(path, **first)["train"]) == list(zip(A, B, strict=True))


def test_each_variant_of_train_gets_the_test_set_that_is_like_it(tmp_path):
    for name, own in (("train_all", A), ("train_easy", A[:30]), ("test_2", B)):
        spaced = [" ".join(line) for line in own]
        write(
            tmp_path,
            {f"{name}.csv": as_table(["text"], own), f"{name}_spaced.csv": as_table(["text"], spaced)},
        )
    found = [offer["files"].split(",") for offer in offers(tmp_path)]
    assert ["train_all.csv", "test_2.csv"] in found
    assert all(("spaced" in train) == ("spaced" in test) for train, test in found)


def test_an_id_that_recurs_is_not_offered_as_the_label_first(tmp_path):
    scores = [f"{at % 6}.0" for at in range(60)]
    write(tmp_path, {"sts.txt": as_table(None, [at // 3 for at in range(60)], A, A[::-1], scores, mark="\t")})
    assert offers(tmp_path)[0]["label"] == "4"


def test_a_small_table_with_names_does_not_displace_splits_without(tmp_path):
    files = {f"{split}.tsv": as_table(None, own, TWO, mark="\t") for split, own in (("train", A), ("dev", B))}
    write(tmp_path, files | {"cases.jsonl": as_jsonl({"case": line} for line in C[:3])})
    assert list(clean(tmp_path, kind="table")) == ["train", "dev"]


def test_a_textgrid_is_refused_by_name(tmp_path):
    intervals = "".join(f'intervals [{at}]:\n xmin = {at}\n text = "{line}"\n' for at, line in enumerate(A))
    write(tmp_path, {"talk.TextGrid": f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{intervals}'})
    assert "Praat TextGrid" in str(refusal(tmp_path))


def test_a_header_of_odd_names_is_no_row(tmp_path):
    pairs = [
        [f"{line} Да." for line in own] for own in (["Привет, " + a for a in A], ["Вот " + b for b in B])
    ]
    names, sides = ["INPUT:source", "OUTPUT:output"], {"source": "INPUT:source", "target": "OUTPUT:output"}
    write(tmp_path, {"indexed.tsv": as_table(["", *names], range(60), *pairs, mark="\t")})
    assert texts(only(clean(tmp_path / "indexed.tsv", **offers(tmp_path)[0]))) == list(
        zip(*pairs, strict=True)
    )
    write(tmp_path, {"plain.tsv": as_table(names, *pairs, mark="\t")})
    assert offers(tmp_path / "plain.tsv")[0]["header"] == "true"
    assert len(only(clean(tmp_path / "plain.tsv", **sides))) == 60


def test_short_texts_among_sentences_under_their_ids(tmp_path):
    said = {f"clip_{at}": line if at % 7 else "Yes" for at, line in enumerate(A)}
    corpus = only(clean(write(tmp_path, {"said.json": json.dumps(said, indent=1)})))
    assert texts(corpus) == [(line,) for line in said.values()]


def test_an_answer_key_is_the_label_in_a_few_rows_too(tmp_path):
    rows = (
        {"question": A[at], "choices": [B[at], C[at], D[at]], "answer": key} for at, key in enumerate("CAB")
    )
    assert list(only(clean(write(tmp_path, {"dev.jsonl": as_jsonl(rows)}))).label) == [2, 0, 1]


def test_classes_under_any_name_are_advised_as_the_label(tmp_path):
    write(tmp_path, {"train.csv": as_table(["symptoms", "code"], A, [f"M{at % 20}" for at in range(60)])})
    dataset = clean(tmp_path)
    assert label_advice(dataset) == 'The model gets no label. To have it predict code, set label="code".'


@pytest.mark.parametrize(
    ("key", "names"), [("example", ("question", "answer")), ("Instances", ("input", "output"))]
)
def test_the_examples_in_each_of_many_files_are_the_rows(tmp_path, key, names):
    for at, letter in enumerate("abcdefghijkl"):
        items = [dict(zip(names, pair, strict=True)) for pair in zip(A[at::12], B[at::12], strict=True)]
        write(tmp_path, {f"{letter * 4}.json": json.dumps({"keywords": letter, key: items}, indent=1)})
    assert len(only(clean(tmp_path))) == 60


def test_naming_the_columns_of_its_examples_does_not_make_a_file_a_row(tmp_path):
    for name, own in (("cats", A), ("dogs", B)):
        task = {
            "Instances": [{"input": a, "output": c} for a, c in zip(own, C, strict=True)],
            "about": " ".join(own[:3]),
        }
        write(tmp_path, {f"{name}.json": json.dumps(task, indent=1)})
    assert list(map(len, clean(tmp_path, columns="input,output", files="*").values())) == [60, 60]


def test_each_text_is_offered_with_the_one_program(tmp_path):
    write(tmp_path, {"train.csv": as_table(["intent", "wish", "snippet"], A, B, C)})
    assert {"columns": "wish,snippet"} in offers(tmp_path)


def test_the_empty_cells_of_an_optional_field_are_counted(tmp_path):
    write(
        tmp_path, {"train.csv": as_table(["question", "reply"], A, [b * (at % 2) for at, b in enumerate(B)])}
    )
    assert "The column reply is empty in 30 rows, which is no fault." in clean(tmp_path).notes


def test_tagged_sentences_with_tabs_and_later_with_spaces(tmp_path):
    def tagged(line, mark):
        return (
            "".join(f"{word}{mark}{'O' if at else 'B-PER'}\n" for at, word in enumerate(line.split())) + "\n"
        )

    write(
        tmp_path,
        {"train.conll": "".join(tagged(line, "\t" if at < 50 else "  ") for at, line in enumerate(A))},
    )
    assert [tokens for tokens, _ in texts(only(clean(tmp_path)))] == A


def test_numbered_names_are_a_header(tmp_path):
    rude = [line.lower().rstrip(".") for line in A]
    write(tmp_path, {"detox.tsv": as_table(["toxic", "neutral1", "neutral2"], rude, rude, rude, mark="\t")})
    assert len(only(clean(tmp_path, **offers(tmp_path)[0]))) == 60


def test_the_letters_of_the_choices_are_no_label(tmp_path):
    def row(at):
        choices = [{"text": own[at], "label": letter} for letter, own in zip("ABC", (B, C, D), strict=True)]
        return {"question": {"stem": A[at % 60], "choices": choices}, "answerKey": "ABC"[at % 3]}

    write(tmp_path, {"train.jsonl": as_jsonl(row(at % 60) for at in range(240))})
    assert list(only(clean(tmp_path)).label) == [0, 1, 2] * 80


def test_a_category_beside_answers_is_no_label(tmp_path):
    write(tmp_path, {"train.csv": as_table(["Category", "Question", "Answer"], ["law", "myth"] * 30, A, B)})
    assert only(clean(tmp_path)).label is None


def test_a_list_that_was_cut_from_a_training_split_keeps_its_own_role(tmp_path):
    files = {"train_clean_100_train.csv": A, "train_clean_100_val.csv": B[:9]}
    dataset = clean(write(tmp_path, {name: as_table(["text"], own) for name, own in files.items()}))
    assert {split: len(own) for split, own in dataset.items()} == {"train-clean-100": 60, "dev": 9}


def test_all_the_files_of_folders_are_offered_as_globs(tmp_path):
    for at, name in enumerate(
        f"{split}/{letter * 4}{split[0]}.csv" for split in ("dev", "test") for letter in "abcdefghijk"
    ):
        write(tmp_path, {name: as_table(["text", "label"], sentences(at), TWO)})
    assert offers(tmp_path)[0] == {"files": "dev/*.csv,test/*.csv"}


def test_sides_whose_lines_have_ids_are_no_tables(tmp_path):
    ids = [f"utt_{at}" for at in range(60)]
    write(
        tmp_path,
        {f"train_{tag}.tsv": as_table(None, ids, own, mark="\t") for tag, own in (("en", A), ("de", B))},
    )
    assert texts(only(clean(tmp_path, kind="translation"))) == list(zip(A, B, strict=True))


@pytest.mark.parametrize(
    ("columns", "read", "classes"),
    [
        ((A, A[1:] + A[:1], TWO), (0, 1), ("0", "1")),
        ((["entailment", "neutral"] * 30, A, A[1:] + A[:1]), (1, 2), ("entailment", "neutral")),
        ((A, B, C, ["yes", "no"] * 30), (0, 1, 2), ("no", "yes")),
        ((range(100, 160), A, ["POS", "NEG"] * 30), (1,), ("NEG", "POS")),
    ],
)
def test_texts_beside_their_one_column_of_classes_need_no_header(tmp_path, columns, read, classes):
    corpus = only(clean(write(tmp_path, {"train.tsv": as_table(None, *columns, mark="\t")})))
    assert texts(corpus) == list(zip(*(columns[at] for at in read), strict=True))
    assert corpus.classes == classes


def test_of_two_columns_of_classes_the_last_flag_is_offered_first(tmp_path):
    columns = ([at % 7 + 1 for at in range(60)], A, A[1:] + A[:1], TWO)
    write(tmp_path, {"pairs.tsv": as_table(None, *columns, mark="\t")})
    assert [offer.get("label") for offer in offers(tmp_path)] == ["4", "1", None, None]


def test_speakers_before_their_lines_are_no_classes(tmp_path):
    write(tmp_path, {"play.tsv": as_table(None, ["Hamlet", "Ghost"] * 30, A, mark="\t")})
    assert refusal(tmp_path).question


SUMS = [str(7 * at) if at % 3 else "1, 2" if at == 9 else f"x = {at}" for at in range(60)]


@pytest.mark.parametrize(
    "table",
    [
        {"question": A, "answer": list(range(60))},
        {"problem": A, "solution": B, "answer": SUMS},
        {"question": A, "analysis": B, "answer": C},
    ],
)
def test_a_problem_is_read_with_its_working_and_its_answer(tmp_path, table):
    rows = list(zip(*table.values(), strict=True))
    write(tmp_path, {"train.jsonl": as_jsonl(dict(zip(table, row, strict=True)) for row in rows)})
    assert texts(only(clean(tmp_path))) == [tuple(map(str, row)) for row in rows]


def test_choices_may_follow_a_text_of_any_name(tmp_path):
    rows = ({"ctx": a, "endings": [b, c], "label": n} for a, b, c, n in zip(A, B, C, TWO, strict=True))
    corpus = only(clean(write(tmp_path, {"train.jsonl": as_jsonl(rows)})))
    assert (list(corpus.fields), corpus.label.tolist()) == (["ctx", "endings"], TWO)


def test_numbered_files_in_every_split_are_offered_as_classes(tmp_path):
    names = [f"style.{split}.{at}" for split in ("train", "dev") for at in (0, 1)]
    write(tmp_path, {name: as_lines(sentences(at, 60 + at)) for at, name in enumerate(names)})
    assert clean(tmp_path, **offers(tmp_path)[-1])["train"].label.tolist() == [0] * 60 + [1] * 61
