"""The server's start and end: whether it wants a token, and the link that it prints."""

from __future__ import annotations

import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.types import ASGIApp

from app import internals, uploads
from app.gate import PARAMETER, Gate
from loaders.io.access import LOOPBACK

_TOKEN = secrets.token_hex(24)
_EVERY_ADDRESS = ("", "0.0.0.0", "::")

_guarded, _announced = threading.Event(), threading.Event()


def guard(app: ASGIApp) -> ASGIApp:
    """`app` behind the gate."""
    _guarded.set()
    return Gate(app, _TOKEN, _is_shared(), f"{_base_path()}/_stcore/health", _announce)


def require_guard() -> None:
    """End the page if another script serves it beyond loopback, and so without the gate."""
    # Only a page that was asked for over the network has headers.
    if not _guarded.is_set() and _is_shared() and st.context.headers:
        st.error("Batchlens cannot ask for its token when started this way. Start it with `batchlens app`.")
        st.stop()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    address, port = _address(), st.get_option("server.port")
    if _is_shared():
        if sorted(st.get_option("server.allowedHosts")) == sorted(LOOPBACK):
            # Those names keep other sites from a private app. Here the token does, and visitors use others.
            internals.allow_any_host()
        _announce(address, port)
    else:
        link = _link(st.get_option("browser.serverAddress") if _is_renamed() else address, port)
        print(f"\n  Batchlens is running.\n\n  URL: {link}\n", flush=True)
        if not st.get_option("server.headless"):
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    try:
        yield
    finally:
        # After SIGTERM the process ends without running its exit handlers.
        uploads.remove_all()


def _announce(address: str, port: int | None) -> None:
    """Print the link with the token, once."""
    if _announced.is_set():
        return
    _announced.set()
    hosts = [socket.gethostname(), "127.0.0.1"] if address in _EVERY_ADDRESS else [address]
    if _is_renamed():
        hosts = [st.get_option("browser.serverAddress")]
    links = "".join(f"  URL: {_link(host, port)}/?{PARAMETER}={_TOKEN}\n" for host in hosts)
    print(
        f"\n  Batchlens is shared. Whoever has this link can read its data and save reviews.\n\n{links}",
        flush=True,
    )


def _link(host: str, port: int | None) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    name = f"[{host.strip('[]')}]" if ":" in host else host
    return f"{scheme}://{name}:{port}{_base_path()}"


def _address() -> str:
    """Empty stands for every interface."""
    return st.get_option("server.address") or ""


def _is_shared() -> bool:
    return _address() not in LOOPBACK


def _is_renamed() -> bool:
    """Whether the user has said under which name browsers reach the app."""
    return bool(st.get_option("browser.serverAddress") != "localhost")


def _base_path() -> str:
    path = st.get_option("server.baseUrlPath").strip("/")
    return f"/{path}" if path else ""
