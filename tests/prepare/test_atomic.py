import errno
import os

import pytest

from loaders.io.atomic import write_atomic


def test_text_is_written_as_utf8_into_a_new_folder(tmp_path):
    write_atomic(tmp_path / "new/a.txt", "北京\n")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == ["北京\n".encode()]


def test_a_link_stays_a_link_and_the_file_keeps_its_permissions(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to(file)
    write_atomic(link, b"new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*a\.txt"):
        write_atomic(tmp_path / "a.txt", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
