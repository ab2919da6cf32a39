"""The Overview's lines, against the checks, the loader's batches and plain counting."""

import pytest

import loaders
from app.settings import DEFAULT_BATCHING
from loaders import check, load
from loaders.analysis.overview import misaligned_rows
from loaders.checks.codes import meaning
from tests.app.helpers import open_app, text
from tests.corpora.helpers import write


def said(app):
    return " ".join(text(app).split())


@pytest.mark.parametrize("kind", ["speech", "translation", "pinyin", "kbqa", "lm"])
def test_it_names_every_finding_and_gives_lengths_and_padding(kind):
    dataset, page = loaders.load(f"demo:{kind}", on_error="skip"), said(open_app(data=f"demo:{kind}"))
    codes = [finding.code for finding in loaders.check(dataset).findings]
    for code in codes:
        assert f"{meaning(code).title} {codes.count(code)}" in page
    corpus = next(iter(dataset.values()))
    assert f"run from {corpus.lengths().min():,} to {corpus.lengths().max():,}" in page
    batches = list(loaders.Loader(corpus, DEFAULT_BATCHING))
    real = sum(batch[f"{name}_length"].sum() for batch in batches for name in corpus.fields)
    cells = sum(len(batch[name]) * batch[name].shape[1] for batch in batches for name in corpus.fields)
    assert f"{1 - real / cells:.1%} of the cells are padding, over {len(batches)} steps" in page


def test_it_gives_the_lowest_coverage_and_a_cap_for_a_long_tail(tmp_path):
    files = {"train.txt": "a b\n" * 199 + "a " * 40 + "\n", "test.txt": "a new b\n"}
    page = said(open_app(data=write(tmp_path, files)))
    assert "covers 75.0% of the inputs tokens in test, its worst split" in page
    assert "A “Length cap” of 3 would drop 1 example." in page


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"train.tsv": "a dog\tein Hund\nno target\t\nyes\tja\n"}, "may not match in 1 of 3 rows"),
        ({"train.en": "one\ntwo\n", "train.de": "eins\nzwei\ndrei\n"}, "may not match in 3 of 3 rows"),
        (
            {"zh.tsv": "1\tyinxing\t银__行___\n2\tnihao\t你_好__\n3\tnihao\t你_\n"},
            "3 rows, 1 is broken and 1 may",
        ),
    ],
)
def test_it_counts_the_rows_whose_sides_do_not_line_up(tmp_path, files, line):
    assert line in said(open_app(data=write(tmp_path, files)))


def test_it_gives_a_vocabularys_size_once():
    size = len(loaders.load("demo:translation")["train"].fields["source"].vocab)
    assert text(open_app()).count(f"{size:,}") == 1


def test_blank_lines_and_headers_are_not_counted_as_pairs(tmp_path):
    (tmp_path / "p.tsv").write_text("en\tde\nGood morning.\tGuten Morgen.\n\nIt rains.\t\n")
    assert misaligned_rows(check(load(tmp_path, on_error="skip"))) == (1, 2)
