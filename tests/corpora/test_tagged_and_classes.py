"""CoNLL, and classes that stand in the names of files or folders."""

import pytest

import loaders
from loaders.io import text
from loaders.io.tasks import Runner
from loaders.kinds.plain import to_plain
from loaders.loading import reopen
from tests.corpora.helpers import asked, clean, fingerprints, only, places, refusal, skip, texts, write
from tests.corpora.test_unseen import A, B, C, lines, table

SENTENCES = [
    [("Mira", "NNP", "B-NP", "B-PER"), ("lives", "VBZ", "B-VP", "O"), ("here", "RB", "B-ADVP", "O")],
    [
        ("#", "SYM", "O", "O"),
        ("We", "PRP", "B-NP", "O"),
        ("like", "VBP", "B-VP", "O"),
        ("Oslo", "NNP", "B-NP", "B-LOC"),
    ],
] * 3
TAGGED = [("Mira lives here", "B-PER O O"), ("# We like Oslo", "O O O B-LOC")] * 3


def conll(pattern, above=""):
    return "".join(
        above + "".join(pattern.format(*word, at=at) + "\n" for at, word in enumerate(own, 1)) + "\n"
        for own in SENTENCES
    )


def spelled(corpus):
    return [tuple(" ".join(f.spell(row)) for f in corpus.fields.values()) for row in range(len(corpus))]


@pytest.mark.parametrize(
    "content",
    [
        conll("{0}\t{3}"),
        conll("{0} {3}").replace("\n", "\r\n").rstrip(),
        conll("{3}\t{0}"),
        "word\ttag\n" + conll("{0}\t{3}").replace("\n\n", "\n\t\n\n"),
        "-DOCSTART- -X- -X- O\n\n" + conll("{0} {1} {2} {3}"),
        conll("{0}\t{3}") + "<BODY>\t\n\n",
        conll("{0} _ _ {3}", "# id 17 domain=en\n"),
        conll("{at}\t{0}\t{3}", "#\tnews\n"),
    ],
    ids=["tabs", "spaces", "tag first", "header", "2003", "sections", "comments", "numbered"],
)
def test_conll_is_a_table_of_sentences(tmp_path, monkeypatch, content):
    monkeypatch.setattr(text, "CHUNK_BYTES", 50)
    dataset = clean(write(tmp_path, dict.fromkeys(["eng.train", "eng.testa", "eng.testb"], content)))
    assert list(dataset) == ["train", "dev", "test"]
    assert spelled(dataset["test"]) == TAGGED


def test_conllu_gives_its_words_and_their_parts_of_speech(tmp_path):
    content = conll("{at}\t{0}\t_\t{1}\t_\t_\t0\t{2}\t_\t_", "# text = x\n1-2\tdel" + "\t_" * 8 + "\n")
    dataset = clean(write(tmp_path, {"ud-train.conllu": content}))
    assert list(only(clean(tmp_path, columns="tokens,deprel")).fields) == ["tokens", "deprel"]
    assert spelled(only(dataset))[0] == ("Mira lives here", "NNP VBZ RB")
    assert only(dataset).meta["comments"][0].as_py() == "# text = x"


def test_a_broken_line_costs_its_sentence_and_can_be_corrected(tmp_path):
    content = conll("{0}\t{3}")
    path = write(tmp_path / "data", {"train.conll": content.replace("like\tO", "like", 1)})
    dataset = skip(path)
    assert (places(dataset.findings), len(only(dataset))) == ([("malformed-row", "train.conll", 5)], 5)
    loaders.decide(dataset, "correct", [("train.conll", 5)], text={"": "#\tO\nWe\tO\nlike\tO\nOslo\tB-LOC"})
    assert (loaders.export(skip(path), tmp_path / "copy").folder / "train.conll").read_text() == content
    with pytest.raises(loaders.DataError, match="tokens has 2 and tags has 3"):
        loaders.decide(skip(path), "correct", [("train.conll", 1)], text={"tokens": "Mira lives"})


def labelled(corpus):
    return sorted(
        (row[0], corpus.classes[label]) for row, label in zip(texts(corpus), corpus.label, strict=True)
    )


def documents(folder, own):
    return {f"{folder}/{at}_7.txt": line.replace(" ", "\n", 1) for at, line in enumerate(own)}


EXPECTED = sorted([*((a, "pos") for a in A), *((b, "neg") for b in B)])


@pytest.mark.parametrize(
    "files",
    [
        {"rt.pos": lines(A), "rt.neg": lines(B)},
        {"train/pos.txt": lines(A), "train/neg.txt": lines(B)},
        {"Pos.csv": table([["text"], *zip(A)]), "Neg.csv": table([["text"], *zip(B)])},
        documents("pos", A) | documents("neg", B),
        documents("train/pos", A) | documents("train/neg", B),
    ],
    ids=range(5),
)
def test_opposite_names_are_classes(tmp_path, files):
    dataset = clean(write(tmp_path, files))
    assert labelled(dataset["train"]) == EXPECTED
    stored = reopen(tmp_path, "table", to_plain(dataset.source.spec)).load("raise", False, Runner())
    assert fingerprints(stored) == fingerprints(dataset)


def test_other_folders_are_classes_after_one_answer(tmp_path):
    files = documents("train/art", A) | documents("train/law", B) | documents("test/art", C)
    dataset, question = asked(write(tmp_path, files))
    assert question.choices == {"label": ["folder_name"]}
    assert labelled(dataset["test"]) == sorted((c, "art") for c in C)


def test_other_files_are_classes_if_the_option_says_so(tmp_path):
    write(tmp_path, {"news_art.txt": lines(A), "news_law.txt": lines(B[:9])})
    assert only(clean(tmp_path, label="file_name")).classes == ("art", "law")


def test_a_folder_of_no_class_is_asked_about(tmp_path):
    write(tmp_path, documents("train/pos", A) | documents("train/neg", B) | documents("train/unsup", C))
    assert labelled(only(clean(tmp_path, **refusal(tmp_path).question.answers[0]))) == EXPECTED


@pytest.mark.parametrize("name", ["train.txt", "train.csv"])
def test_word_lists_do_not_displace_the_corpus_beside_them(tmp_path, name):
    content = lines(A) if name.endswith("txt") else table([["text"], *zip(A)])
    write(tmp_path, {name: content, "positive.txt": "good\nfine\n", "negative.txt": "bad\npoor\n"})
    assert clean(tmp_path).files == (name,)


@pytest.mark.parametrize(
    "files", [{"a.pos": lines(A), "a.neg": lines(B)}, documents("pos", A) | documents("neg", B)], ids=range(2)
)
def test_classes_by_name_are_corrected_and_copied(tmp_path, files):
    dataset = clean(write(tmp_path / "data", files))
    loaders.decide(dataset, "correct", [only(dataset).place(1)], text={"text": "All new."})
    loaders.decide(dataset, "exclude", [only(dataset).place(0)])
    copy = loaders.export(skip(tmp_path / "data"), tmp_path / "copy").folder
    kept = [row for row in EXPECTED if row[0] not in B[:2]]
    assert labelled(only(skip(copy))) == sorted([*kept, ("All new.", "neg")])


def test_odds_and_ends_beside_one_large_file_are_only_listed(tmp_path):
    rows = lines(f'{{"text": "{a}"}}' for a in A)
    write(tmp_path, {"all.jsonl": rows * 20, "demo.jsonl": '{"text": "Try me."}\n', "sample.txt": A[0]})
    dataset = clean(tmp_path)
    assert (list(dataset), dataset.source.spec.unread) == (["all"], ["demo.jsonl", "sample.txt"])


def test_sentences_beside_plain_classes_need_no_header(tmp_path):
    write(tmp_path, {"a/train.tsv": lines(f"{label}\t{text}" for text, label in EXPECTED)})
    assert labelled(only(clean(tmp_path / "a"))) == EXPECTED
    write(tmp_path, {"b/train.tsv": lines(f"{['Ann', 'Bo'][at % 2]}\t{a}" for at, a in enumerate(A))})
    assert "label" in refusal(tmp_path / "b").choices
