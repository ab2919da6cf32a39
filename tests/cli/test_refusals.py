"""What the system or the input refuses is said with its path or its limit, and never as a crash."""

import errno
import fcntl
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from loaders.io.output import Output
from loaders.io.store import Store
from tests.corpora.helpers import write
from tests.prepare.helpers import run_command

COMMAND = [sys.executable, "-m", "loaders.cli"]
needs_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no /dev/full.")


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    return write(tmp_path / "data", {"train.txt": "a b\nc d e\n"})


def refusal(capsys, *arguments):
    assert run_command(*arguments) == 2
    message = capsys.readouterr().err
    assert message.startswith("Error: ")
    return message


def test_a_report_on_a_file_whose_name_holds_escape(tmp_path):
    data = write(tmp_path / "data", {"a\x1b[2J\uffff.tsv": "a b\tx\nc\ty z\n"})
    # In a process of its own, since the fault would abort this one.
    subprocess.run([*COMMAND, "report", data, "-o", tmp_path / "r.html"], check=True)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "\x1b" not in page
    assert any("a⟨U+001B⟩[2J" in drawing.partition("</svg>")[0] for drawing in page.split("<svg")[1:])


@needs_full_disk
@pytest.mark.parametrize("full", range(1, 7))
def test_a_full_disk_under_any_file_of_the_cache(data, tmp_path, monkeypatch, capsys, full):
    def new_file(store, suffix, real=Store.new_file):
        path = real(store, suffix)
        if path.stem == str(full):
            path.symlink_to("/dev/full")
        return path

    monkeypatch.setattr(Store, "new_file", new_file)
    message = refusal(capsys, "check", data)
    assert f"No space left on device, while writing to {tmp_path / 'cache'}" in message
    assert "BATCHLENS_CACHE" in message
    assert not list((tmp_path / "cache").glob("*/build-*"))


@needs_full_disk
def test_a_full_disk_under_the_output(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Output, "path", lambda output, name: Path("/dev/full"))
    message = refusal(capsys, "prepare", "lm", data, "--out", tmp_path / "out")
    assert f"No space left on device, while writing to {tmp_path / 'out'}" in message
    assert not (tmp_path / "out").exists()


def test_a_file_system_without_locks(data, tmp_path, monkeypatch, capsys):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    assert run_command("check", data) == 0
    monkeypatch.setattr(fcntl, "flock", flock)
    assert run_command("check", data, "--set", "min_length=3") == 0
    assert f"refuses a lock in {tmp_path / 'cache'}" in refusal(capsys, "cache", "clear")
    message = refusal(capsys, "prepare", "lm", data, "--out", tmp_path / "out")
    assert f"refuses a lock in {tmp_path / 'out'}" in message


@pytest.mark.parametrize("flag", ["--batch-size", "--max-tokens", "--buckets", "--max-length", "--pack"])
def test_a_size_past_64_bits(data, capsys, flag):
    size = [] if flag in ("--batch-size", "--max-tokens") else ["--batch-size", 2]
    assert "at most 9,223,372,036,854,775,807" in refusal(capsys, "plan", data, *size, flag, 10**20)


def test_the_app_on_ipv6_loopback_takes_its_own_name_and_no_other(tmp_path):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
            port = probe.getsockname()[1]
    except OSError:
        pytest.skip("There is no IPv6 loopback.")

    def shake_hands(host):
        with socket.create_connection(("::1", port)) as own:
            url = f"ws://{host}:{port}/_stcore/stream"
            with connect(url, sock=own, origin=f"http://{host}:{port}", open_timeout=60) as session:
                return session.response.status_code

    command = [*COMMAND, "app", "--host", "::1", "--port", str(port), "--headless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert next(line for line in server.stdout if "URL" in line).split()[-1] == f"http://[::1]:{port}"
            assert shake_hands("[::1]") == 101
            with pytest.raises(InvalidStatus, match="403"):
                shake_hands("other.invalid")
        finally:
            server.kill()
