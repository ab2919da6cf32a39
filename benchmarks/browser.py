"""Start the app and drive it in Chromium, for the app's benchmark and its browser tests."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_SCRIPT = Path(__file__).resolve().parents[1] / "app" / "streamlit_app.py"
_QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
_SETTLED = """() => document.querySelector('[data-test-script-state=notRunning]')
    && document.querySelector('[data-testid=stMain] h1')
    && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
        .every(chart => chart.querySelector('svg.marks, canvas'))"""


@contextmanager
def serve(**environment: str) -> Iterator[str]:
    """Run the app on a free loopback port, with these environment variables. Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "streamlit", "run", str(_SCRIPT), f"--server.port={port}"]
    server = subprocess.Popen(
        [*command, "--server.headless=true"], env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    try:
        _await_port(server, port)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@contextmanager
def browser_page(*, dark: bool = False) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*_QUIET.split(), "--no-first-run"]
        )
        page = browser.new_page(
            viewport={"width": 1440, "height": 1200}, color_scheme="dark" if dark else "light"
        )
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def visit(page: Page, url: str) -> None:
    page.goto(url)
    settle(page)


def settle(page: Page, pause: int = 300) -> None:
    """Wait until the page is drawn. The pause, in milliseconds, lets a run that was just asked for begin."""
    page.wait_for_timeout(pause)
    page.wait_for_function(_SETTLED)


def _await_port(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.1)
    raise RuntimeError("The app did not start.")
