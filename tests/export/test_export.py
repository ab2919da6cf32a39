"""What a clean copy holds beside its rows, and when none is made."""

import csv
import io
import zipfile

import pytest

import loaders
from loaders.cli import main
from loaders.export.archive import copy_zip
from loaders.formats.lines import Lines
from tests.app.helpers import open_app, text
from tests.corpora.helpers import only, skip, texts, write

PAIRS = "Good morning.\tGuten Morgen.\nThank you.\tDanke sehr.\nGood night.\tGute Nacht.\n"


def tree(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def without(path, *places, **options):
    loaders.decide(skip(path, **options), "exclude", places)
    return skip(path, **options)


def without_rejected(path):
    loaders.decide(skip(path), "exclude", "rejected")
    return skip(path)


def test_the_changelog_says_what_went_and_why_and_runs_no_formula(tmp_path):
    source = write(tmp_path / "in", {"train.tsv": PAIRS + "=1+1\n" + "Thank you.\tDanke sehr.\n"})
    loaders.decide(skip(source), "exclude", "duplicate", "@twice")
    loaders.decide(skip(source), "correct", [("train.tsv", 1)], "Shorter", {"target": "Morgen."})
    loaders.decide(skip(source), "accept", "malformed-row")
    copy = loaders.export(skip(source), tmp_path / "out")
    error = "Expected a source and a target, separated by TAB, but found 1 column."
    assert list(csv.reader(io.StringIO((tmp_path / "out.changelog.csv").read_text("utf-8-sig"))))[1:] == [
        ["train.tsv", "1", "corrected", "", "Shorter", "target", "Guten Morgen.", "Morgen."],
        ["train.tsv", "4", "rejected", "malformed-row", error, "", "'=1+1", ""],
        ["train.tsv", "5", "excluded", "duplicate", "'@twice", "", "Thank you. | Danke sehr.", ""],
    ]
    assert (copy.changelog, copy.files) == (tmp_path / "out.changelog.csv", ("train.tsv",))


def test_a_finished_review_opens_as_ready(tmp_path):
    source = write(tmp_path / "in", {"train.tsv": PAIRS + "Thank you.\tDanke sehr.\n"})
    loaders.decide(without(source, ("train.tsv", 1)), "accept", "duplicate")
    result = loaders.check(loaders.load(loaders.export(skip(source), tmp_path / "out").folder))
    assert (result.verdict, [finding.line for finding, _ in result.accepted]) == ("ready", [3])


def test_untouched_lines_keep_their_bytes(tmp_path):
    # cp932 spells this sign in two ways, and Python writes only the first.
    source = write(tmp_path / "in", {"train.txt": b"a \x81\xe0\r\n\r\ngone\nb \x87\x90 \nlast"})
    copy = loaders.export(without(source, ("train.txt", 3), encoding="cp932"), tmp_path / "out")
    assert tree(copy.folder)["train.txt"] == b"a \x81\xe0\r\n\r\nb \x87\x90 \nlast"


@pytest.mark.parametrize("cell", [b'"Up\xe9\nand down."', b'"Up\nand d\xe9wn."'])
def test_a_bad_byte_in_a_cell_of_two_lines_costs_just_that_row(tmp_path, cell):
    start, end = b"en,de\nGo on.,Geh weiter.\n", b"Last one.,Der letzte.\n"
    dataset = without_rejected(write(tmp_path / "in", {"train.csv": start + cell + b",Auf und ab.\n" + end}))
    assert len(only(dataset)) == 2
    assert tree(loaders.export(dataset, tmp_path / "out").folder)["train.csv"] == start + end


def test_a_bad_line_of_the_target_takes_its_source_along(tmp_path):
    source = write(tmp_path / "in", {"train.en": "A b.\nC d.\nE f.\n", "train.de": b"G h.\nI \xff.\nK l.\n"})
    files = tree(loaders.export(without_rejected(source), tmp_path / "out").folder)
    assert (files["train.en"], files["train.de"]) == (b"A b.\nE f.\n", b"G h.\nK l.\n")


def test_vocabularies_and_licences_come_along_but_unread_data_does_not(tmp_path):
    carried = {"train.txt": b"a b\n", "token2id.txt": b"<eos>\na\nb\n", "LICENSE": b"Free."}
    copy = loaders.export(skip(write(tmp_path / "in", carried | {"train.txt.bak": "a\n"})), tmp_path / "out")
    assert (tree(copy.folder), copy.left_behind) == (carried, ("train.txt.bak",))


def test_files_found_above_the_folder_move_into_the_copy(tmp_path):
    questions = "who likes [Bo]\tAda\nwho likes [Cy]\tBo\n"
    files = {"kb.txt": "Ada|likes|Bo\nBo|likes|Cy\n", "1-hop/qa_dev_qtype.txt": "first\nsecond\n"}
    source = write(tmp_path / "in", files | {"1-hop/vanilla/qa_dev.txt": questions}) / "1-hop/vanilla"
    copy = loaders.export(without(source, ("qa_dev.txt", 1)), tmp_path / "a" / "b" / "out")
    assert only(loaders.load(copy.folder)).meta["type"].to_pylist() == ["second"]


def test_other_spellings_of_fairseq_labels_lose_their_lines_and_are_withheld_after_a_correction(tmp_path):
    files = {
        "train.tsv": "/audio\n1.flac\t9000\n2.flac\t9000\n",
        "train.wrd": "NO\nSO\n",
        "train.ltr": "N O |\nS O |\n",
    }
    source = write(tmp_path / "in", files)
    copy = loaders.export(without(source, ("train.tsv", 2)), tmp_path / "first")
    assert tree(copy.folder)["train.ltr"] == b"S O |\n"
    loaders.decide(skip(source), "correct", [("train.tsv", 3)], text={"text": "GO"})
    with pytest.warns(UserWarning, match="train.ltr was not copied, since it spells the transcripts as they"):
        copy = loaders.export(skip(source), tmp_path / "out")
    assert (tree(copy.folder)["train.wrd"], copy.left_behind) == (b"GO\n", ("train.ltr",))


def test_a_copy_that_would_be_read_another_way_says_so(tmp_path):
    # Only the doubled quotes of the first row show that quotes are quoting.
    source = write(tmp_path / "in", {"train.tsv": '"Say ""go""."\tSag los.\n' + PAIRS + '"Go."\tLos.\n'})
    dataset = without(source, ("train.tsv", 1))
    assert texts(only(dataset))[-1] == ("Go.", "Los.")
    with pytest.warns(UserWarning, match="read differently from train.tsv:4 on"):
        loaders.export(dataset, tmp_path / "out")


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("in", "never written over"),
        ("in/clean", "never written over"),
        ("link/x", "never"),
        (".", "holds in"),
    ],
)
def test_a_folder_in_the_way_is_refused(tmp_path, out, cause):
    source = write(tmp_path / "in", {"train.tsv": PAIRS})
    (tmp_path / "link").symlink_to(source)
    with pytest.raises(loaders.DataError, match=cause):
        loaders.export(skip(source), tmp_path / out)
    assert [path.name for path in source.iterdir()] == ["train.tsv"]


def test_files_of_unequal_length_are_refused(tmp_path):
    source = write(tmp_path / "in", {"train.en": "A b.\nC d.\n", "train.de": "E f.\n"})
    with pytest.raises(loaders.DataError, match="No copy is made"):
        loaders.export(skip(source), tmp_path / "out")


def test_files_that_changed_since_they_were_opened_are_refused(tmp_path):
    dataset = without(write(tmp_path / "in", {"train.tsv": PAIRS}), ("train.tsv", 1))
    write(tmp_path / "in", {"train.tsv": "New one.\tEin neuer.\n" + PAIRS})
    with pytest.raises(loaders.DataError, match="changed since"):
        loaders.export(dataset, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failure_half_way_leaves_nothing(tmp_path, monkeypatch):
    source = write(tmp_path / "in", {"train.txt": "a b\nc\n", "test.txt": "a\nb\n"})
    dataset, copy = without(source, ("train.txt", 1), ("test.txt", 1)), Lines.copy

    def fill_the_disk(self, *arguments):
        copy(self, *arguments)
        if self.file.name == "test.txt":
            raise OSError("No space left on device")

    monkeypatch.setattr(Lines, "copy", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        loaders.export(dataset, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(("flags", "lines"), [([], 2), (["--no-review"], 3)])
def test_the_command_copies_a_single_file_to_a_folder_beside_it(tmp_path, capsys, flags, lines):
    without(file := write(tmp_path, {"pairs.tsv": PAIRS}) / "pairs.tsv", ("pairs.tsv", 2))
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(file), "-o", str(tmp_path / "clean"), *flags])
    assert f"The copy has {lines} rows" in capsys.readouterr().out
    assert len(only(loaders.load(tmp_path / "clean"))) == lines


def test_the_download_holds_the_copy(tmp_path):
    source = write(tmp_path / "in", {"train.tsv": PAIRS})
    archive = zipfile.ZipFile(io.BytesIO(copy_zip(without(source, ("train.tsv", 1)), "in")))
    assert archive.namelist() == ["in/train.tsv"]
    assert archive.read("in/train.tsv").decode() == PAIRS.partition("\n")[2]
    assert "It leaves out 1 excluded." in text(open_app("export", source))
