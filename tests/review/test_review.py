import shutil
from pathlib import Path

import pandas as pd
import pytest

import loaders
from loaders.review.places import NAME
from tests.corpora.helpers import lines, only, skip, texts, write

pytestmark = pytest.mark.filterwarnings("ignore:.*The review")

ROWS = ["one\teins", "two\tzwei", "one\teins", "broken", "three\tdrei"]


def edit(folder, rows):
    return write(folder, {"p.tsv": "".join(row + "\n" for row in rows)})


def decide(folder, action, code, note=""):
    return loaders.decide(skip(folder), action, code, note)


def exclude_line(folder, file, line, note=""):
    loaders.decide(skip(folder), "exclude", [(file, line)], note)


def test_an_excluded_row_is_gone_from_the_loader_and_the_check(tmp_path):
    before = (edit(tmp_path, ROWS) / "p.tsv").read_bytes()
    assert decide(tmp_path, "exclude", "duplicate") == 1
    dataset = skip(tmp_path / "p.tsv")
    (batch,) = loaders.Loader(only(dataset), loaders.Batching(batch_size=9, shuffle=False))
    assert [only(dataset).place(row)[1] for row in batch["index"]] == [1, 2, 5]
    assert str(only(dataset).ledger) == "5 read = 3 used + 1 rejected + 1 excluded + 0 dropped"
    assert [finding.code for finding in loaders.check(dataset).findings] == ["malformed-row"]
    assert len(only(skip(tmp_path, review=False))) == 4
    assert (tmp_path / "p.tsv").read_bytes() == before


def test_excluding_the_first_copy_clears_the_second(tmp_path):
    exclude_line(edit(tmp_path, ROWS), "p.tsv", 1)
    assert not lines(loaders.check(skip(tmp_path)).findings, "duplicate")


def test_excluding_a_rejected_row_lets_a_strict_load_through(tmp_path):
    decide(edit(tmp_path, ROWS), "exclude", "malformed-row")
    assert len(only(loaders.load(tmp_path))) == 4
    with pytest.raises(loaders.DataError, match=r"p\.tsv:4"):
        loaders.load(edit(tmp_path, [*ROWS[:3], "broken anew", ROWS[4]]))


@pytest.mark.parametrize(
    ("rows", "kept", "stale"),
    [
        (["new\tneu", *ROWS], [1, 2, 3, 6], 0),  # Moved down: still the second copy.
        ([*ROWS[:2], "other\tanders", *ROWS[3:]], [1, 2, 3, 5], 1),  # Another row stands in its place.
        (ROWS[1:], [1, 2, 4], 1),  # One copy is left, and it may be the good one.
        ([*ROWS, "one\teins"], [1, 2, 5], 0),
    ],
)
def test_an_edited_corpus_never_loses_the_wrong_row(tmp_path, rows, kept, stale):
    decide(edit(tmp_path, ROWS), "exclude", "duplicate")
    dataset = skip(edit(tmp_path, rows))
    assert (only(dataset).origin.lines.tolist(), len(lines(dataset.findings, "stale-review"))) == (
        kept,
        stale,
    )


def test_an_acceptance_keeps_its_note_and_follows_its_row(tmp_path):
    decide(edit(tmp_path, ROWS), "accept", "duplicate", 'Said twice: "fine"\n好')
    result = loaders.check(skip(edit(tmp_path, ["two\tzwei", *ROWS])))
    assert [(finding.line, note) for finding, note in result.accepted] == [(4, 'Said twice: "fine"\n好')]
    assert lines(result.findings, "duplicate") == [3]


def test_a_finding_about_no_row_can_only_be_accepted(tmp_path):
    write(tmp_path, {"train.en": "a\nb\n", "train.de": "x\n"})
    assert decide(tmp_path, "exclude", "line-count-mismatch") == 0
    assert decide(tmp_path, "accept", "line-count-mismatch") == 1
    assert not loaders.check(skip(tmp_path)).findings


def test_a_finding_in_the_target_file_excludes_the_pair(tmp_path):
    decide(
        write(tmp_path, {"train.en": "a\nb\n", "train.de": "x\u200b\ny\n"}), "exclude", "invisible-character"
    )
    assert texts(loaders.load(tmp_path)["train"]) == [("b", "y")]


def test_lines_are_excluded_before_they_are_joined(tmp_path):
    exclude_line(write(tmp_path, {"train.txt": "a\nbad\nc\n"}), "train.txt", 2)
    assert only(loaders.load(tmp_path, min_length=40)).text(0, "targets") == "a <eos> c"


def test_a_decision_adds_only_its_own_lines_and_undoing_takes_them_out(tmp_path):
    decide(edit(tmp_path, ROWS), "exclude", "malformed-row")
    before = (tmp_path / NAME).read_text()
    decide(tmp_path, "exclude", "duplicate")
    assert all(block in (tmp_path / NAME).read_text() for block in before.split("\n\n"))
    assert decide(tmp_path, "undo", "duplicate") == 1
    assert (tmp_path / NAME).read_text() == before


def test_the_review_of_a_read_only_folder_is_kept_elsewhere(tmp_path):
    edit(tmp_path, ROWS).chmod(0o555)
    decide(tmp_path, "exclude", "duplicate")
    tmp_path.chmod(0o755)
    assert ([path.name for path in tmp_path.iterdir()], len(only(skip(tmp_path)))) == (["p.tsv"], 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format = 1\n<<<<<<< HEAD\n", r"toml:2: .*not valid TOML"),
        ("format = 5\n", "newer Batchlens"),
        ("format = 3\n[[exclude]]\nrows = '''\n1 a b c\n=======\n'''\n", "toml:5: .*its hashes"),
        ("format = 3\n[[correct]]\nrows = ''\n", "number 1, 'text'"),
        (f'format = 2\n[[exclude]]\ncontent = "{"0" * 16}"\nsource = "x"\n', "number 1, 'source'"),
        ('format = 1\n[[exclude]]\nline = "3"\n', "number 1, 'line'"),
        ("format = 1\nexclude = 3\n", "table"),
    ],
)
def test_a_bad_review_file_stops_the_load(tmp_path, content, message):
    with pytest.raises(loaders.DataError, match=message):
        skip(write(edit(tmp_path, ROWS), {NAME: content}))


@pytest.mark.parametrize("sample", ["review-1", "review-2", "review-3"])
def test_a_stored_review_still_names_the_same_rows(tmp_path, sample):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats" / sample, tmp_path / "data")
    result = loaders.check(loaders.load(folder))
    assert only(result.dataset).origin.lines.tolist() == [1, 2, 5, 6]
    # The accepted row is a name on both sides, which is no finding any more. Its decision is still placed.
    accepted = [(place[1], d.note) for d, place in result.dataset.decisions if d.action == "accept"]
    assert (result.findings, accepted) == ((), [(6, "A product name.")])
    assert (only(result.dataset).text(1, "target") == "Berichtigt.") == (sample == "review-3")


def test_an_exclusion_holds_under_another_tokenizer(tmp_path):
    decide(edit(tmp_path, ROWS), "exclude", "duplicate")
    dataset = skip(tmp_path, source_tokenizer="character")
    assert (only(dataset).origin.lines.tolist(), lines(dataset.findings, "stale-review")) == ([1, 2, 5], [])


def test_an_exclusion_follows_a_row_that_moves_under_another_tokenizer(tmp_path):
    decide(edit(tmp_path, ROWS), "exclude", "duplicate")
    dataset = skip(edit(tmp_path, ["new\tneu", *ROWS]), source_tokenizer="character")
    assert only(dataset).origin.lines.tolist() == [1, 2, 3, 6]


def test_an_exclusion_of_format_1_outlives_a_new_decision(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/review-1", tmp_path / "data")
    exclude_line(folder, "pairs.tsv", 5)
    assert only(loaders.load(folder)).origin.lines.tolist() == [1, 2, 6]
    write(folder, {"pairs.tsv": "new\tneu\n" + (folder / "pairs.tsv").read_text()})
    assert only(skip(folder, tokenizer="character", header=False)).origin.lines.tolist() == [1, 2, 3, 7]


def recordings(folder, ids):
    return write(folder, {"p.tsv": "".join(f"{name}\tni3 hao3\t你好\n" for name in ids)})


@pytest.mark.parametrize(
    ("ids", "kept", "stale"),
    [
        ("eabcd", "eacd", 0),
        ("dcba", "dca", 0),
        ("acd", "acd", 1),  # Its twin has moved up to its line.
        ("wxyz", "wyz", 0),  # All were renamed.
    ],
)
def test_ids_tell_identical_rows_apart(tmp_path, ids, kept, stale):
    exclude_line(recordings(tmp_path, "abcd"), "p.tsv", 2)
    dataset = skip(recordings(tmp_path, ids))
    assert "".join(only(dataset).meta["id"].to_pylist()) == kept
    assert len(lines(dataset.findings, "stale-review")) == stale


def test_a_decision_on_a_twin_does_not_replace_the_first(tmp_path):
    exclude_line(recordings(tmp_path, "abcd"), "p.tsv", 2)
    exclude_line(recordings(tmp_path, "eabcd"), "p.tsv", 2)
    assert only(skip(tmp_path)).meta["id"].to_pylist() == ["e", "c", "d"]


@pytest.mark.parametrize("row", ['"one"\t"say ""hi"""', 'one \tsay  "hi"'])
def test_an_exclusion_outlives_an_edit_that_the_model_would_not_see(tmp_path, row):
    exclude_line(edit(tmp_path, ['one\tsay "hi"', "two\tzwei"]), "p.tsv", 1)
    assert texts(only(skip(edit(tmp_path, ["two\tzwei", row])))) == [("two", "zwei")]


def test_a_stored_review_of_prompts_in_parquet_holds_now_that_they_are_a_chat(tmp_path):
    prompts = [f"What is the thing number {at} here?" for at in range(20)]
    answers = [f"It is a fine thing of size {at * at}." for at in range(20)]
    table = {"prompt": prompts, "completion": answers, "url": [f"http://a.b/{at}" for at in range(20)]}
    pd.DataFrame(table).to_parquet(tmp_path / "train.parquet")
    row = "4 7ca6d38c5b331e66 4c8e2886c987a212 b2f9b617f2efabbf:b7800a59a34f4375 What is the thing number 3"
    write(tmp_path, {NAME: f"format = 3\n[[exclude]]\nfile = 'train.parquet'\nrows = '''\n{row}\n'''\n"})
    assert only(loaders.load(tmp_path)).origin.lines.tolist() == [1, 2, 3, *range(5, 21)]
