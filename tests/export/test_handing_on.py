"""What is handed on holds only what was kept, under the source's permissions."""

import io
import os
import re
import stat
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.cli import main
from loaders.export.archive import copy_zip
from tests.corpora.helpers import skip, write

TEXTS = ["call SECRET now", "the tide is in", "write to SECRET today", "we walk home", "the tide is in"]
KEPT = ["the tide is in", "write to us today", "we walk home", "the tide is in"]
LINES = "".join(f"{text}\n" for text in TEXTS)


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def reviewed(source, file, column="text", **options):
    loaders.decide(skip(source, **options), "exclude", [(file, 1)])
    loaders.decide(skip(source, **options), "correct", [(file, 3)], text={column: KEPT[1]})
    return skip(source, **options)


def all_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_no_old_text_is_in_the_copy_or_its_zip(tmp_path):
    source = write(tmp_path / "in", {"train.txt": LINES + "SECRET is gone\n"})
    loaders.decide(skip(source), "exclude", [("train.txt", 6)])
    write(source, {"train.txt": LINES})
    with pytest.warns(UserWarning, match="SECRET is gone"):
        loaders.decide(reviewed(source, "train.txt"), "accept", "duplicate")
    with pytest.warns(UserWarning, match="SECRET is gone"):
        copy = loaders.export(dataset := skip(source), tmp_path / "out")
    assert copy.files == ("batchlens-review.toml", "train.txt")
    assert b"SECRET" not in all_bytes(copy.folder)
    assert copy.changelog.read_text("utf-8-sig").count("SECRET") == 2
    archive = zipfile.ZipFile(io.BytesIO(copy_zip(dataset, "in")))
    assert not any(b"SECRET" in archive.read(name) for name in archive.namelist())


def write_table(path, table):
    if path.suffix == ".parquet":
        return pq.write_table(table, path, row_group_size=2, compression="none")
    with (pa.ipc.new_stream if path.suffix == ".arrow" else pa.ipc.new_file)(path, table.schema) as writer:
        return writer.write_table(table, 2)


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    return (pa.ipc.open_stream if path.suffix == ".arrow" else pa.ipc.open_file)(path).read_all()


@pytest.mark.parametrize("name", ["train.parquet", "train.arrow", "train.feather"])
def test_no_old_text_stays_behind_in_a_dictionary(tmp_path, name):
    authors = pa.array(["by SECRET", "b", None, "c", "b"]).dictionary_encode()
    grades = pa.DictionaryArray.from_arrays([1, 2, 2, 0, 2], ["low", "SECRET", "high"], ordered=True)
    columns = {
        "text": pa.array(TEXTS).dictionary_encode(),
        "grade": grades,
        "about": pa.StructArray.from_arrays([authors], ["author"]),
        "tags": pa.ListArray.from_arrays([0, 1, 2, 2, 4, 5], authors),
    }
    (tmp_path / "in").mkdir()
    write_table(tmp_path / "in" / name, pa.table(columns))
    copy = loaders.export(reviewed(tmp_path / "in", name, columns="text"), tmp_path / "out")
    assert b"SECRET" not in all_bytes(copy.folder)
    old, new = (read_table(folder / name) for folder in (tmp_path / "in", copy.folder))
    assert (new.schema, new["text"].to_pylist()) == (old.schema, KEPT)
    assert new.drop_columns("text").to_pylist() == old.drop_columns("text").to_pylist()[1:]
    assert new["grade"].chunk(0).dictionary.to_pylist() == ["low", "high"]


def test_a_list_of_changes_replaces_only_an_earlier_one_and_is_never_data(tmp_path):
    file = write(tmp_path, {"train.txt": LINES, "mine.changelog.csv": "a,b\n"}) / "train.txt"
    with pytest.raises(loaders.DataError, match="would replace this"):
        loaders.export(skip(file), tmp_path / "mine")
    loaders.export(skip(file), tmp_path / "out").folder.rename(tmp_path / ".first")
    assert (
        loaders.export(reviewed(file, "train.txt"), tmp_path / "out").changelog.read_text().count("\n") == 3
    )
    assert not any("changelog" in note for note in skip(tmp_path, kind="lm").notes)


@pytest.mark.parametrize(("given", "made"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o664, 0o644)])
def test_a_copy_keeps_the_mode_and_all_else_that_quotes_the_data_is_no_more_open(tmp_path, given, made):
    source = write(tmp_path / "in", {"train.txt": LINES, "test.txt": "we walk\n"})
    (source / "train.txt").chmod(given)
    copy = loaders.export(reviewed(source, "train.txt"), tmp_path / "out")
    assert [mode(copy.folder / name) for name in ("train.txt", "test.txt", ".")] == [given, 0o644, 0o755]
    loaders.prepare.lm(source, tmp_path / "prepared")
    with pytest.raises(SystemExit):
        main(["check", str(source), "--csv", str(tmp_path / "findings.csv")])
    others = [copy.changelog, source / "batchlens-review.toml", tmp_path / "findings.csv"]
    assert {mode(file) for file in [*others, *(tmp_path / "prepared").iterdir()]} == {made}


@pytest.mark.parametrize("private", [".", "train"])
def test_the_copy_of_a_private_folder_is_private(tmp_path, private):
    source = write(
        tmp_path / "in", {"train/a.jsonl": '{"text": "we walk"}\n', "test/a.jsonl": '{"text": "we"}\n'}
    )
    (source / private).chmod(0o700)
    copy = loaders.export(skip(source), tmp_path / "out")
    assert (mode(copy.folder), mode(copy.changelog)) == (0o700, 0o600)


@pytest.mark.parametrize(
    ("team", "file", "entry"), [(None, 0o644, 0o755), (0o775, 0o644, 0o755), (0o775, 0o600, 0o700)]
)
def test_a_new_cache_is_private_and_a_teams_keeps_its_mode(tmp_path, monkeypatch, team, file, entry):
    monkeypatch.setenv("BATCHLENS_CACHE", str(cache := tmp_path / "cache"))
    if team is not None:
        cache.mkdir()
        cache.chmod(team)
    (source := write(tmp_path / "in", {"train.txt": LINES}) / "train.txt").chmod(file)
    skip(source)
    assert (mode(cache), [mode(each) for each in cache.iterdir()]) == (team or 0o700, [entry])


ONE_CONFIG = """\
dataset_info:
  features:
  - name: splits
    dtype: string
-  splits:
-  - name: train
-    num_examples: 5
-  download_size: 90
-  dataset_size: 80
"""
TWO_CONFIGS = """\
dataset_info:
- config_name: a
-  splits:
-    - name: train
-      num_examples: 5
- config_name: b
-  dataset_size: 80
  features: []
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("info", [ONE_CONFIG, TWO_CONFIGS])
def test_a_dataset_card_loses_the_sizes_that_no_longer_hold(tmp_path, info, end):
    """In `info`, a dash and two spaces mark the lines that go."""
    card = f"---\n{info}other:\n  splits: 3\n---\ndataset_info:\n  splits: prose\n"
    old = re.sub("(?m)^-(?=  )", "", card).replace("\n", end).encode()
    new = re.sub("(?m)^-  .*\n", "", card).replace("\n", end).encode()
    source = write(tmp_path / "in", {"train.txt": LINES})
    (source / "README.md").write_bytes(old)
    loaders.export(skip(source), tmp_path / "same")
    loaders.export(reviewed(source, "train.txt"), tmp_path / "clean")
    assert [(tmp_path / name / "README.md").read_bytes() for name in ("same", "clean")] == [old, new]
