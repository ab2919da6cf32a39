"""An app that listens beyond loopback wants its token. 127.0.0.2 stands for any other address."""

import asyncio
import http.client
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from starlette.responses import PlainTextResponse
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from app.gate import Gate
from benchmarks.browser import CHROMIUM
from tests.app.helpers import ROOT, browser_page, settle, visit

OTHER = "127.0.0.2"
STREAMLIT, BATCHLENS = (
    [sys.executable, "-m", "streamlit", "run"],
    [sys.executable, "-m", "loaders.cli", "app"],
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux answers at 127.0.0.2.")


@contextmanager
def started(*command, **environment):
    """The server, and its first link."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment |= {"STREAMLIT_SERVER_PORT": str(port), "STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, urlsplit(next(line for line in server.stdout if "URL" in line).split()[-1])
        finally:
            server.kill()


def ask(host, port, path, method="GET", cookie=""):
    with closing(http.client.HTTPConnection(host, port, timeout=60)) as connection:
        connection.request(method, path, headers={"Cookie": cookie})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode(errors="replace")


def websocket(host, port, cookie=""):
    url = f"ws://{host}:{port}/_stcore/stream"
    return connect(url, additional_headers={"Cookie": cookie}, proxy=None, open_timeout=60)


def assert_wants_its_token(host, link):
    port = link.port
    for cookie in ("", f"batchlens-{port}=", f"batchlens-{port}=wrong"):
        for method, path in [
            ("GET", "/"),
            ("GET", "/?token="),
            ("GET", "/findings?token=%C3%A9"),
            ("GET", "/media/a.zip"),
            ("GET", "/_stcore/metrics"),
            ("GET", "/_stcore/health/../../media/a.zip"),
            ("PUT", "/_stcore/upload_file/a/b"),
        ]:
            status, _, body = ask(host, port, path, method, cookie)
            assert (status, "needs a token" in body) == (403, True), path
        with pytest.raises(InvalidStatus, match="403"):
            websocket(host, port, cookie)
    assert ask(host, port, "/_stcore/health")[::2] == (200, "ok")
    status, headers, _ = ask(host, port, f"/lengths?data=demo%3Alm&{link.query}")
    assert (status, headers["Location"]) == (303, "/lengths?data=demo%3Alm")
    cookie, _, flags = headers["Set-Cookie"].partition("; ")
    assert flags == "HttpOnly; Path=/; SameSite=lax"
    assert [ask(host, port, path, cookie=cookie)[0] for path in ("/", "/media/a.zip")] == [200, 404]
    with websocket(host, port, cookie) as session:
        assert session.response.status_code == 101


def test_the_command_prints_a_link_with_the_token(tmp_path):
    with started(*BATCHLENS, "--host", OTHER, "--data-root", tmp_path) as (server, link):
        assert_wants_its_token(link.hostname, link)
        server.terminate()
        assert server.wait() == 0


def test_a_flag_of_streamlit_shares_it_with_a_token_too():
    with started(*STREAMLIT, ROOT / "app", f"--server.address={OTHER}") as (_, link):
        assert_wants_its_token(link.hostname, link)


def test_and_so_does_a_variable():
    with started(*STREAMLIT, ROOT / "app", STREAMLIT_SERVER_ADDRESS=OTHER) as (_, link):
        assert_wants_its_token(link.hostname, link)


def test_and_a_configuration_that_names_no_address(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    # Streamlit's own welcome would ask a web service for this machine's address.
    config = "[logger]\nhideWelcomeMessage = true\n[browser]\ngatherUsageStats = false\n"
    (tmp_path / ".streamlit/config.toml").write_text(config)
    script = shutil.copy(ROOT / "app/streamlit_app.py", tmp_path)
    with started(*STREAMLIT, script, PYTHONPATH=str(ROOT)) as (_, link):
        assert_wants_its_token("127.0.0.1", link)


def test_on_loopback_it_wants_none_and_opens_the_browser(tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o700)
    with started(*STREAMLIT, ROOT / "app", "--server.headless=false", BROWSER=str(browser)) as (server, link):
        assert link.geturl() == f"http://127.0.0.1:{link.port}"
        assert ask("127.0.0.1", link.port, "/")[0] == 200
        assert next(line for line in server.stdout if "opened" in line).split()[1] == link.geturl()


def test_a_script_that_serves_the_pages_without_the_gate_shows_nothing(tmp_path):
    (script := tmp_path / "own.py").write_text("from app.router import main\nmain()\n")
    flags = (f"--server.address={OTHER}", "--browser.gatherUsageStats=false")
    with (
        started(*STREAMLIT, script, *flags, PYTHONPATH=str(ROOT), PYTHONUNBUFFERED="1") as (_, link),
        websocket(OTHER, link.port) as session,
    ):
        session.send(BackMsg(rerun_script={}).SerializeToString())
        shown = []
        while (message := ForwardMsg.FromString(session.recv(60))).WhichOneof("type") != "script_finished":
            if message.HasField("delta"):
                shown.append(message.delta.new_element.alert.body)
    assert [body[:34] for body in shown] == ["Batchlens cannot ask for its token"]


@pytest.mark.parametrize(("server", "status"), [(("127.0.0.1", 80), 200), ((OTHER, 80), 403), (None, 403)])
def test_under_another_server_the_sockets_own_address_decides(server, status):
    sent = []

    async def send(message):
        sent.append(message)

    gate = Gate(PlainTextResponse("data"), "secret", False, "/health", lambda *_: None)
    scope = {"type": "http", "server": server, "path": "/", "query_string": b"", "headers": []}
    asyncio.run(gate(scope, None, send))
    assert sent[0]["status"] == status


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
def test_a_visitor_gives_the_token_once_and_no_link_holds_it(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    (rows := tmp_path / "train.txt").write_text("one two\nthree four five\n")
    command = (*STREAMLIT, ROOT / "app", f"--server.address={OTHER}")
    with started(*command, TMPDIR=str(temporary)) as (server, link), browser_page() as page:
        page.goto(f"http://{link.netloc}/export?data=demo:lm")
        page.get_by_label("Token").fill(token := link.query.removeprefix("token="))
        page.get_by_role("button", name="Open").click()
        settle(page)
        assert (urlsplit(page.url).path, "demo%3Alm" in page.url) == ("/export", True)
        assert token not in page.url + page.content()

        visit(page, f"http://{link.netloc}/?data=upload:")
        page.locator("input[type=file]").first.set_input_files(rows)
        page.get_by_text("2 examples").first.wait_for()
        assert len(list(temporary.rglob("train.txt"))) == 1
        page.close()  # The server waits for its open connections.
        server.terminate()
        server.wait(60)
        assert list(temporary.rglob("train.txt")) == []
