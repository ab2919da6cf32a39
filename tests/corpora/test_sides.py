"""Line-parallel text: pairs that need no question, folders of pairs, and cells inside lines."""

import random
from string import ascii_lowercase

import pytest

import loaders
from loaders.checks.summary import reading_sentence
from tests.corpora.helpers import asked, clean, only, places, refusal, skip, texts, write


def sentences(language, topic=0, count=60):
    """Those of one topic are about equally long in every language, as translations are."""
    rng, plan = random.Random(language), random.Random(f"topic {topic}")
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(3, 7))) for _ in range(900)]
    rng.seed(f"{language} {topic}")
    lengths = [plan.randint(3, 25) + rng.randint(0, 2) for _ in range(count)]
    return [" ".join(rng.choices(words, k=length)).capitalize() + "." for length in lengths]


def lay(folder, files):
    return write(folder, {name: "\n".join(lines) + "\n" for name, lines in files.items()})


def paired(*sides):
    return list(zip(*sides, strict=True))


A, B, C, D = sentences(1), sentences(2), sentences(1, topic=1), sentences(2, topic=1)
TAGS = [" ".join("NVAP"[len(word) % 4] for word in line.split()) for line in A]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("english_train.txt", "akkadian_train.txt"),
        ("yoruba.txt", "efik.txt"),
        ("p_eng_eo.txt", "p_oro_eo.txt"),
        ("corpus.es", "corpus.cnx"),
        ("KMR-ENG.KMR_plain.txt", "KMR-ENG.ENG_plain.txt"),
        ("train.original.tok", "train.modern.tok"),
    ],
)
def test_names_and_lengths_show_a_pair(tmp_path, source, target):
    dataset = clean(lay(tmp_path, {source: A, target: B}))
    assert texts(only(dataset)) == paired(A, B)
    assert f"The direction is from {source} to {target}." in reading_sentence(dataset)


@pytest.mark.parametrize("task", ["question/answer", "post/response", "article/title", "nl/code"])
def test_the_sides_of_a_task_need_not_be_equally_long(tmp_path, task):
    source, target = task.split("/")
    files = {f"train.{source}": A, f"train.{target}": D, f"dev.{source}": C[:5], f"dev.{target}": B[:5]}
    dataset = clean(lay(tmp_path, files | {f"test.{source}": C[5:]}))
    assert {name: texts(own) for name, own in dataset.items()} == {
        "train": paired(A, D),
        "dev": paired(C[:5], B[:5]),
    }
    assert dataset.source.spec.unread == [f"test.{source}"]


@pytest.mark.parametrize(
    "files",
    [
        {"english.txt": A, "sumerian.txt": D},
        {"english.txt": sorted(A, key=len), "sumerian.txt": sorted(D, key=len)},
        {"train.first": A, "train.second": B},
        {"train.question": A[:12], "train.answer": B[:12]},
        {"train.question": A, "train.answer": ["It is so.", "Not at all."] * 30},
        {"train.original": A, "train.categories": TAGS},
        {"train.original": A, "train.lowered": [line.lower().replace(".", " .") for line in A]},
        {"train.original": A, "train.predicted": B},
        {"train.complex": A, "train.simple": B, "train.other": sentences(3)},
    ],
    ids=["unrelated", "sorted", "no direction", "few", "labels", "tags", "copy", "outputs", "three"],
)
def test_what_may_be_no_pair_is_asked_about(tmp_path, files):
    assert "equally many lines" in str(refusal(lay(tmp_path, files)))


def test_classes_of_equal_size_are_no_pair(tmp_path):
    assert only(clean(lay(tmp_path, {"reviews.pos": A, "reviews.neg": B}))).classes == ("neg", "pos")


def test_a_split_of_unequal_sides_is_an_error(tmp_path):
    lay(tmp_path, {"train.post": A, "train.reply": B, "dev.post": C[:9], "dev.reply": D[:8]})
    with pytest.raises(loaders.DataError, match=r"dev\.post has 9 lines but dev\.reply has 8"):
        loaders.load(tmp_path)


def test_targets_that_repeat_the_edits_of_m2_are_only_listed(tmp_path):
    edit = "A 0 1|||R|||So|||REQUIRED|||-NONE-|||0"
    targets = [f"So {line.partition(' ')[2]}" for line in A]
    lay(tmp_path, {"source_train.txt": [f"S {line}\n{edit}\n" for line in A], "target_train.txt": targets})
    assert texts(only(clean(tmp_path))) == paired(A, targets)
    assert refusal(lay(tmp_path, {"target_train.txt": B})).code == "choose-files"


def chapters(folder, count):
    sides = {"source": 1, "target": 2}
    files = {f"book{n}/{side}.txt": sentences(own, n, 8) for n in range(count) for side, own in sides.items()}
    lay(folder, files)
    return [pair for n in range(count) for pair in paired(sentences(1, n, 8), sentences(2, n, 8))]


def test_many_folders_of_one_pair_are_one_corpus(tmp_path):
    pairs = chapters(tmp_path, 12)
    assert texts(clean(tmp_path)["train"]) == pairs


@pytest.mark.parametrize(("count", "beside"), [(3, {}), (12, {"book3/comments.txt": C})])
def test_other_folders_of_one_pair_open_with_one_answer(tmp_path, count, beside):
    pairs = chapters(lay(tmp_path, beside), count)
    dataset, question = asked(tmp_path)
    assert question.offers[0] == {"source": "*/source.txt", "target": "*/target.txt"}
    assert texts(dataset["train"]) == pairs


def test_a_missing_file_does_not_shift_the_pairs_of_globs(tmp_path):
    chapters(tmp_path, 4)
    (tmp_path / "book1/target.txt").unlink()
    (tmp_path / "book2/source.txt").unlink()
    error = refusal(tmp_path, source="*/source.txt", target="*/target.txt")
    assert (error.file, "no partner" in str(error)) == ("book1/source.txt", True)


def test_globs_reverse_a_direction(tmp_path):
    lay(tmp_path, {"english_train.txt": A, "akkadian_train.txt": B})
    assert texts(only(clean(tmp_path, source="akkadian_*", target="english_*"))) == paired(B, A)


GONITO = {"train/in.tsv": A, "train/expected.tsv": D, "dev-0/in.tsv": C, "dev-0/expected.tsv": B}
GONITO |= {"test-A/in.tsv": sentences(1, 2), "config.txt": ["--metric BLEU"]}


@pytest.mark.parametrize("options", [{}, {"source": "*/in.tsv", "target": "*/expected.tsv"}])
def test_gonito(tmp_path, options):
    dataset = clean(lay(tmp_path, GONITO), **options)
    assert {name: texts(own) for name, own in dataset.items()} == {"train": paired(A, D), "dev": paired(C, B)}
    assert "test-A/in.tsv has no target, so it is not read." in dataset.notes


@pytest.mark.parametrize("labels", [["0", "1"] * 30, ["good", "bad"] * 30])
def test_gonito_with_labels(tmp_path, labels):
    dataset = clean(lay(tmp_path, GONITO | {"train/expected.tsv": labels, "dev-0/expected.tsv": labels}))
    train = dataset["train"]
    assert texts(train) == paired(A)
    assert [str(train.classes[at]) for at in train.label] == labels


def test_alternative_answers_are_asked_about(tmp_path):
    answers = [line if at % 10 else f"{line}\t{D[at]}" for at, line in enumerate(B)]
    error = refusal(lay(tmp_path, {"train.en": A, "train.de": answers}))
    assert (error.file, error.line, error.question.offers[0]) == ("train.de", 1, {"target_cell": "1"})
    first = clean(tmp_path, target_cell=1)
    assert texts(only(first)) == paired(A, B)
    assert "more than cell 1 of the target's lines" in reading_sentence(first)
    assert texts(only(clean(tmp_path, target_cell="all")))[0] == (A[0], f"{B[0]} {D[0]}")


def test_of_further_columns_the_text_is_offered_first(tmp_path):
    rows = [f"{'news' if at else ''}\t{line}\t0.5" for at, line in enumerate(A)]
    assert refusal(lay(tmp_path, {"train.en": rows, "train.de": B})).question.offers[0] == {
        "source_cell": "2"
    }
    assert texts(only(clean(tmp_path, source_cell=2))) == paired(A, B)


def test_a_line_without_the_cell_is_rejected(tmp_path):
    lay(tmp_path, {"train.en": A[:2], "train.de": [f"x\t{B[0]}", B[1]]})
    assert places(skip(tmp_path, target_cell=2).findings) == [("empty-side", "train.de", 2)]


def test_stray_tabs_and_indents_are_whitespace(tmp_path):
    lay(tmp_path, {"train.en": [f"\t{line}\t" for line in A], "train.de": [B[0].replace(" ", "\t"), *B[1:]]})
    assert texts(only(clean(tmp_path))) == paired(A, B)


@pytest.mark.parametrize(("name", "cell"), [("train.tsv", 1), ("train.en", 0)])
def test_a_cell_that_cannot_be_meant_is_refused(tmp_path, name, cell):
    lay(tmp_path, {name: [f"{a}\t{b}" for a, b in paired(A, B)]})
    with pytest.raises(ValueError, match="source_cell"):
        loaders.load(tmp_path, source_cell=cell)


def test_capital_marks_name_the_columns(tmp_path):
    lines = [f"IN: {a} OUT: {b}" for a, b in paired(A, B)]
    assert texts(only(clean(lay(tmp_path, {"train.txt": lines})))) == paired(A, B)
    assert texts(only(clean(tmp_path, kind="lm")))[0][1].startswith(lines[0])
    lay(tmp_path, {"train.txt": [*lines, "IN: a OUT: b OUT: c", "OUT: b IN: a", "IN: NB: a OUT: b"]})
    dataset = skip(tmp_path)
    assert places(dataset.findings) == [("malformed-row", "train.txt", line) for line in (61, 62)]
    assert texts(only(dataset))[-1] == ("NB: a", "b")


def test_any_capital_marks_do(tmp_path):
    lay(tmp_path, {"train.txt": [f"TEXT: {line} LABEL: {at % 2}" for at, line in enumerate(A)]})
    corpus = only(clean(tmp_path))
    assert (texts(corpus), list(corpus.label)) == (paired(A), [0, 1] * 30)


def test_speakers_who_take_turns_are_no_columns(tmp_path):
    lay(tmp_path, {"train.txt": [f"A: {a} B: {b} A: {c}" for a, b, c in paired(A, B, C)]})
    assert refusal(tmp_path).code == "ambiguous-kind"
