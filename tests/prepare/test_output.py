import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from loaders.core import DataError
from loaders.io import switch
from loaders.io.output import Spill, open_output
from tests.prepare.crash import NEW, OLD, seen, write

ROOT = Path(__file__).resolve().parents[2]
MINE = {"notes": "mine"}


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and exchanges folders")
@pytest.mark.parametrize("how", ["kill", "full"])
@pytest.mark.parametrize("way", ["exchange", "links", "moves"])
def test_a_stop_at_any_file_operation_leaves_the_old_set_or_the_new(tmp_path, way, how):
    command = [sys.executable, "-m", "tests.prepare.crash", tmp_path, way, how]
    results = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    stops = [result["stop"] for result in results]
    assert (stops[0], stops[-1]) == (OLD | MINE, NEW | MINE)
    for result in results:
        if way == "moves":
            assert any(
                MINE.items() <= result["stop"].items() <= (files | MINE).items() for files in (OLD, NEW)
            )
        else:
            assert result["stop"] in (OLD | MINE, NEW | MINE)
        assert not (way == "exchange" and result["dangling"])
        assert result["rerun"] == NEW | MINE
        assert result["all"] == [
            "out",
            *(f"out/{name}" for name in sorted([".batchlens-demo.json", "test", *NEW, *MINE])),
        ]


def test_an_error_leaves_no_trace_of_a_first_run(tmp_path):
    with pytest.raises(ZeroDivisionError), open_output(tmp_path / "out", "demo", pattern="a") as output:
        output.append("a", b"%d" % (1 // 0))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["part-0", "part-7"])
def test_a_file_of_someone_else_is_neither_overwritten_nor_mixed_in(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(DataError, match=f"{name}: Batchlens did not write this file"):
        write(tmp_path, NEW)
    assert seen(tmp_path) == {name: "mine"}


def test_a_file_that_was_edited_since_is_no_longer_ours(tmp_path):
    write(tmp_path, OLD)
    (tmp_path / "part-1").write_text("OLD 1")
    with pytest.raises(DataError, match="part-1: Batchlens did not write this file, or it has changed"):
        write(tmp_path, NEW)
    assert seen(tmp_path) == OLD | {"part-1": "OLD 1"}


def test_earlier_output_that_is_now_the_source_is_not_replaced(tmp_path):
    write(tmp_path, OLD)
    with pytest.raises(DataError, match="part-1: This file is a source"):
        open_output(tmp_path, "demo", pattern="", sources=[tmp_path / "part-1"]).__enter__()
    assert seen(tmp_path) == OLD


def test_two_kinds_can_share_a_folder(tmp_path):
    write(tmp_path, OLD)
    with open_output(tmp_path, "other", pattern="other") as output:
        output.append("other", b"other")
    assert seen(tmp_path) == OLD | {"other": "other"}


def test_a_kept_file_stays_and_is_still_ours(tmp_path):
    write(tmp_path, OLD)
    with open_output(tmp_path, "demo", pattern="") as output:
        output.keep("dev/part-0")
    assert seen(tmp_path) == {"dev/part-0": "old dev"}
    write(tmp_path, NEW)
    assert seen(tmp_path) == NEW


def test_the_working_directory_and_the_folders_of_others_are_not_swapped_away(tmp_path, monkeypatch):
    (tmp_path / "a/checkpoints").mkdir(parents=True)
    inode = (tmp_path / "a/checkpoints").stat().st_ino
    write(tmp_path / "a", NEW)
    assert (tmp_path / "a/checkpoints").stat().st_ino == inode
    (tmp_path / "b").mkdir()
    monkeypatch.chdir(tmp_path / "b")
    write(".", NEW)
    assert Path("part-0").read_text() == "new 0"


def test_a_linked_folder_stays_linked_and_keeps_its_permissions(tmp_path):
    (tmp_path / "real").mkdir(mode=0o750)
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", NEW)
    assert (tmp_path / "link").is_symlink()
    assert (seen(tmp_path / "real"), (tmp_path / "real").stat().st_mode & 0o777) == (NEW, 0o750)


@pytest.mark.skipif(sys.platform != "linux", reason="exchanges folders")
def test_a_file_saved_during_the_swap_is_not_lost(tmp_path, monkeypatch):
    def swap_late(twin, folder, swap=switch._swap):
        (folder / "notes").write_text("mine")
        return swap(twin, folder)

    monkeypatch.setattr(switch, "_swap", swap_late)
    write(tmp_path / "out", NEW)
    assert seen(tmp_path / "out") == NEW | MINE


def test_a_second_run_into_the_same_folder_is_refused_and_the_first_finishes(tmp_path):
    with open_output(tmp_path, "demo", pattern="") as output:
        output.append("part-0", b"first")
        with pytest.raises(OSError, match="Another run is writing"):
            write(tmp_path, NEW)
    assert seen(tmp_path) == {"part-0": "first"}


@pytest.mark.parametrize(
    ("manifest", "cause"), [("[", "damaged"), ("[]", "damaged"), ('{"format": 2}', "format 2")]
)
def test_a_manifest_that_cannot_be_read_stops_the_run(tmp_path, manifest, cause):
    (tmp_path / ".batchlens-demo.json").write_text(manifest)
    with pytest.raises(DataError, match=cause):
        write(tmp_path, NEW)


def test_a_manifest_of_format_1_still_says_which_files_are_ours(tmp_path):
    shutil.copy(ROOT / "tests/formats/prepared-1.json", tmp_path / ".batchlens-demo.json")
    (tmp_path / "part-1").write_text("old 1")
    write(tmp_path, NEW)
    assert seen(tmp_path) == NEW


def test_a_spool_gives_back_each_key_in_order_from_disk_and_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(Spill, "_BUFFERED", 3)
    spill = Spill(tmp_path / "spill")
    for key, data in [(7, b"ab"), (2, b"cd"), (7, b"e")]:
        spill.add(key, data)
    assert [(key, spill.pop(key)) for key in spill.filled()] == [(2, b"cd"), (7, b"abe")]
