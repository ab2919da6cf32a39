"""Which files are partners, copies or variants, and which are no corpus at all."""

import random

import pytest

from loaders import DataError
from loaders.core import Question
from loaders.detect.resolving import resolve
from tests.corpora.helpers import clean, only, refusal, skip, texts, write

WORDS = [
    "river",
    "stone",
    "light",
    "over",
    "the",
    "small",
    "house",
    "walks",
    "green",
    "under",
    "bird",
    "sings",
]
STM = (
    "talk_1 1 ann 0.000 2.500 <o,f1,female> good morning, all\ntalk_1 1 bob 2.500 4.250 <o,f1,male> hello\n"
    * 3
)


def sentences(seed, count=12):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(6, 9))).capitalize() + "." for _ in range(count)]


def text(seed, count=12):
    return "\n".join(sentences(seed, count)) + "\n"


def files_of(spec):
    return {split: [f.name for form in forms for f in form.files] for split, forms in spec.splits.items()}


def outcome(folder, **options):
    """The spec if there is one, and the offers of the first question."""
    try:
        spec, questions = resolve(folder, **options)
    except DataError as error:
        return None, error.question.offers if error.question else []
    return spec, questions[0].offers if questions else []


@pytest.mark.parametrize("language", ["de", "chr"])
@pytest.mark.parametrize("stems", [["dev", "out_dev"], ["train", "dev", "out_dev", "test", "out_test"]])
@pytest.mark.parametrize("count", [3, 12])
def test_sets_out_of_domain_are_splits_of_their_own(tmp_path, language, stems, count):
    pairs = {stem: [f"{stem}.en", f"{stem}.{language}"] for stem in stems}
    write(tmp_path, {name: text(name, count) for pair in pairs.values() for name in pair})
    first = refusal(tmp_path).question.offers[0] if language == "chr" else {}
    for options in (first, {"source": "en", "target": language}):
        spec, questions = resolve(tmp_path, **options)
        assert (files_of(spec), questions) == (pairs, [])


@pytest.mark.parametrize(
    "pair",
    [
        ("train.in.en", "train.out.de"),
        ("train.en-de.en", "train.en-de.de"),
        ("en_train.en", "de_train.de"),
        ("train.en", "train.ref.de"),
        ("train_de.en", "train_de.de"),
    ],
)
def test_a_side_may_be_marked_twice(tmp_path, pair):
    spec, questions = resolve(write(tmp_path, {name: text(name) for name in pair}))
    assert (files_of(spec), questions) == ({"train": list(pair)}, [])


def test_files_that_are_named_as_sides_are_never_set_aside(tmp_path):
    names = ["train.x", "train.y", "train_more.x", "train_more.y"]
    write(tmp_path, {name: text(name, 3 if "more" in name else 9) for name in names})
    sides = {"source": "train.x,train_more.x", "target": "train.y,train_more.y"}
    assert len(only(skip(tmp_path, **sides))) == 12


@pytest.mark.parametrize("seed", range(60))
def test_offers_pair_only_files_that_differ_in_their_language(tmp_path, seed):
    rng = random.Random(seed)
    languages = ["en", rng.choice(["de", "chr", "fr", "bzd"])]
    form = rng.choice(["{}.{}", "{}.{}", "{}.{}.txt", "corpus.{}.{}"])
    plain = rng.sample(["train", rng.choice(["dev", "valid"]), "test"], rng.randint(1, 3))
    variants = ["out_{}", "in_{}", "news_{}", "it_{}", "{}_2017", "{}.bpe", "{}_small", "{}_out"]
    stems = {*plain, *(each.format(rng.choice(plain)) for each in rng.sample(variants, rng.randint(0, 3)))}
    stem_of = {}
    for stem in sorted(stems):
        count = rng.choice([4, 12, 12, 15])
        for language in languages:
            stem_of[name := form.format(stem, language)] = stem
            write(tmp_path, {name: text(name, count)})
    if rng.random() < 0.3:
        stem_of[name := form.format("to_test", languages[1])] = "to_test"
        write(tmp_path, {name: text(name, 12)})
    for given in ({}, {"source": "en", "target": languages[1]}):
        spec, offers = outcome(tmp_path, **given)
        assert spec or offers
        specs = [outcome(tmp_path, **given | offer)[0] for offer in offers[:4]] or [spec]
        for each in (each for each in specs if each and each.kind == "translation"):
            assert all(len({stem_of[file.name] for file in pair.files}) == 1 for pair in each.formats)
        if given or specs[0].kind == "translation":
            assert {stem_of[file.name].split("_")[0].split(".")[0] for file in specs[0].files} >= set(plain)


@pytest.mark.parametrize(
    "files",
    [{"a.stm": STM}, {"a.txt": STM}, {"stm/a.stm": ";; made by a tool, v 1\n;;\n" + STM, "stm/b.stm": STM}],
)
def test_stm_is_refused_by_name(tmp_path, files):
    write(tmp_path, files)
    for path in (tmp_path, tmp_path / next(iter(files))):
        error = refusal(path)
        assert error.code == "unsupported-format"
        assert "NIST STM" in str(error)


def test_sentences_come_before_a_lexicon_and_a_build_file_is_no_corpus(tmp_path):
    files = {
        "BUILD.bazel": 'exports_files([\n    "lexicon.tsv",\n])\n',
        "lexicon.tsv": "".join(f"{a}{b}\t{' '.join(a + b)}\n" for a in WORDS for b in WORDS),
        "prompts.tsv": "".join(f"utt_{at}\t{line}\n" for at, line in enumerate(sentences(0))),
    }
    offers = refusal(write(tmp_path, files)).question.offers
    assert list(dict.fromkeys(offer["files"] for offer in offers)) == ["prompts.tsv", "lexicon.tsv"]


@pytest.mark.parametrize(("start", "count"), [('" ', 300), ("— ", 300), ("« ", 300), ("* ", 50), ("12 ", 50)])
def test_sorted_prose_may_begin_with_punctuation(tmp_path, start, count):
    lines = sorted(start + line for line in sentences(0, count)) + sorted(sentences(1, 300))
    assert clean(write(tmp_path, {"all.txt": "\n".join(lines)})).kind == "lm"


def test_sorted_lines_that_all_have_a_marker_are_asked_about(tmp_path):
    write(tmp_path, {"all.txt": "\n".join(sorted(f"* {line}" for line in sentences(0, 300)))})
    assert "markers" in str(refusal(tmp_path))


def test_markup_is_not_offered_as_running_text(tmp_path):
    names = ["KMR-ENG.ENG_no_tag.txt", "KMR-ENG.KMR_no_tag.txt"]
    markup = "".join(f'<s id="{at}">{line}</s>\n' for at, line in enumerate(sentences(0, 50)))
    write(tmp_path, {name: text(name) for name in names} | {"KMR-ENG.both.xml": markup})
    offers = refusal(tmp_path).question.offers
    assert list(skip(tmp_path, **offers[0])) == ["train"]
    assert not any("KMR-ENG.both.xml" in skip(tmp_path, **offer).files for offer in offers)


@pytest.mark.parametrize("header", ["Fon_Sentence,French_Translation", "English,Cherokee"])
def test_a_rare_language_is_a_side_beside_a_common_one(tmp_path, header):
    pairs = list(zip(sentences(0), sentences(1), strict=True))
    dataset = clean(write(tmp_path, {"all.csv": "\n".join([header, *map(",".join, pairs)])}))
    assert (dataset.kind, texts(only(dataset))) == ("translation", pairs)


def test_a_copy_under_another_name_needs_no_question_unless_a_row_differs(tmp_path):
    pairs = list(zip(sentences(0, 250), sentences(1, 250), strict=True))
    files = {"pairs.txt": "\n".join(map("\t".join, pairs))}
    write(tmp_path, files | {"pairs_250.csv": "\n".join(["en,fr", *map(",".join, pairs)])})
    assert texts(only(clean(tmp_path))) == pairs
    write(tmp_path, {"pairs_250.csv": "\n".join(["en,fr", *map(",".join, pairs[:-1]), "Yes.,Oui."])})
    spec, offers = outcome(tmp_path)
    assert offers or len(spec.files) == 2


def test_the_variant_with_the_training_tags_is_offered_first(tmp_path):
    def tagged(seed, entity):
        rows = ([f"{w}\t{entity if w == 'river' else 'O'}\n" for w in s.split()] for s in sentences(seed, 40))
        return "\n".join(map("".join, rows))

    files = {
        "train.conll": tagged(0, "B-place"),
        "test.conll": tagged(1, "B-place,B-place,O"),
        "test.annotated": tagged(1, "B-place"),
    }
    assert refusal(write(tmp_path, files)).question.offers[0]["files"] == "train.conll,test.annotated"


@pytest.mark.parametrize("options", [{}, {"label": "Score"}])
def test_the_variant_with_the_training_columns_is_read(tmp_path, options):
    def scored(seed):
        return "Text,Score\n" + "".join(f"{line},0.{at}\n" for at, line in enumerate(sentences(seed)))

    files = {"train.csv": scored(0), "dev_with_labels.csv": scored(1), "dev.csv": "Text\n" + text(1)}
    spec, questions = resolve(write(tmp_path, files), **options)
    assert (files_of(spec), questions) == ({"train": ["train.csv"], "dev": ["dev_with_labels.csv"]}, [])


def test_no_offer_is_repeated():
    answers = [{"kind": "lm", "files": "a"}, {"files": "b"}, {"files": "a", "kind": "lm"}]
    assert list(Question("Which?", answers).offers) == answers[:2]


@pytest.mark.parametrize(
    ("mapping", "classes"),
    [("0\tanger\n1\tgreat joy\n", ("anger", "great joy")), ("1 anger\n2 joy\n", ("0", "1"))],
)
def test_a_mapping_names_the_classes_that_it_numbers(tmp_path, mapping, classes):
    files = {"train_text.txt": text(0), "train_labels.txt": "0\n1\n" * 6, "mapping.txt": mapping}
    corpus = only(clean(write(tmp_path, files)))
    assert (corpus.classes, list(corpus.label)) == (classes, [0, 1] * 6)
