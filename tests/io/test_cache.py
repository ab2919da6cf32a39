import os
import signal
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler

import pytest

import loaders
from loaders.io import cache
from loaders.kinds.context import ReadContext
from tests.corpora.helpers import only, texts, write

BUILD = """
import os, sys, time, loaders
def progress(label, done, total):
    if done:
        print("reading", flush=True)
        time.sleep(float(sys.argv[2]))
print(len(loaders.load(sys.argv[1], progress=progress)["train"]))
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    return write(tmp_path / "data", {"train.txt": "a b\nc\n"})


@pytest.fixture
def reads(monkeypatch):
    calls, original = [], ReadContext.read
    monkeypatch.setattr(ReadContext, "read", lambda *args: calls.append(1) or original(*args))
    return calls


def start(data, pause):
    return subprocess.Popen(
        [sys.executable, "-c", BUILD, data, str(pause)], stdout=subprocess.PIPE, text=True
    )


def test_a_corpus_is_parsed_once_and_its_folder_is_left_alone(data, reads):
    first, again = loaders.load(data), loaders.load(data, min_length=1)
    assert (len(reads), texts(only(first)), first.notes) == (1, texts(only(again)), again.notes)
    assert [path.name for path in data.iterdir()] == ["train.txt"]


def test_a_change_is_noticed_even_with_the_same_size_and_time(data):
    loaders.load(data)
    before = (data / "train.txt").stat()
    write(data, {"train.txt": "x y\nz\n"})
    os.utime(data / "train.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert only(loaders.load(data)).text(1, "targets") == "z"
    assert len(cache.entries()) == 1


def test_new_files_and_options_are_noticed(data):
    loaders.load(data)
    assert only(loaders.load(data, separator="</s>")).fields["targets"].spell(1) == ["c", "</s>"]
    write(data, {"token2id.txt": "c\t0\nb\t1\na\t2\n<eos>\t3\n"})
    assert only(loaders.load(data))[0]["targets"].tolist() == [2, 1, 3]


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: bytes(len(b)), lambda b: b"[]"])
def test_a_damaged_file_is_built_again(data, damage):
    expected = texts(only(loaders.load(data)))

    def files():
        return sorted(p for p in cache.cache_folder().rglob("*") if p.is_file() and p.name != "lock")

    for at in range(len(files())):
        files()[at].write_bytes(damage(files()[at].read_bytes()))
        assert texts(only(loaders.load(data))) == expected


def test_two_processes_build_it_once(data):
    outputs = [process.communicate()[0].split() for process in [start(data, 1), start(data, 1)]]
    assert sorted(outputs) == [["2"], ["reading", "2"]]


def test_a_killed_build_leaves_nothing_in_the_way(data):
    with start(data, 60) as process:
        assert process.stdout.readline() == "reading\n"
        process.send_signal(signal.SIGKILL)
    assert len(only(loaders.load(data))) == 2
    assert len(list(cache.cache_folder().glob("*/build-*"))) == 1


def test_clearing_spares_open_corpora_and_other_files(data):
    write(data, {"train.txt": "a b c d\n" * 100_000})
    corpus = only(loaders.load(data))
    write(cache.cache_folder(), {"mine/notes.txt": "keep"})
    assert [entry.label for entry in cache.clear()] == [f"lm: {data}"]
    assert (cache.entries(), corpus.text(99_999, "targets")) == ([], "a b c d")
    assert (cache.cache_folder() / "mine/notes.txt").exists()


def test_a_cache_that_cannot_be_written_is_done_without(data, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(data / "train.txt" / "cache"))
    assert len(only(loaders.load(data))) == 2


def test_a_spawned_worker_maps_the_values_instead_of_copying_them(data):
    field = only(loaders.load(write(data, {"train.txt": ("a " * 999 + "b\n") * 500}))).fields["targets"]
    sent = ForkingPickler.dumps(field)
    assert len(sent) < field.values.nbytes / 100
    assert ForkingPickler.loads(sent)[499].tolist() == field[499].tolist()


@pytest.mark.parametrize(("installed", "builds"), [("pyarrow-99.0.dist-info", 2), ("other-1.0.dist-info", 1)])
def test_another_version_of_a_library_that_shapes_the_content_is_noticed(
    data, reads, tmp_path, monkeypatch, installed, builds
):
    loaders.load(data)
    (tmp_path / "site" / installed).mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(cache, "_code_stamp", cache._code_stamp.__wrapped__)
    loaders.load(data)
    assert len(reads) == builds


def test_a_folder_is_listed_once(data, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    loaders.load(data)
    assert listed.count(data) == 1
