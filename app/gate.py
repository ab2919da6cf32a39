"""The token that a shared app wants with every request: pages, the websocket, uploads and downloads."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from urllib.parse import quote, urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from loaders.io.access import LOOPBACK

PARAMETER = "token"

_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_FORM = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Batchlens</title>
<body style="font-family: sans-serif; max-width: 32rem; margin: 20vh auto; padding: 1rem">
<h1>This app needs a token</h1>
<p>{fault}It is in the link that the app printed when it started. Open that link, or paste the token here.</p>
<form>{settings}
<label>Token <input name="token" type="password" autofocus></label> <button>Open</button></form>
"""


@dataclass(frozen=True)
class Gate:
    """ASGI middleware. A link with the token is exchanged for a cookie, and the same link without it."""

    app: ASGIApp
    token: str = field(repr=False)
    #: Whether the app was told to listen beyond loopback.
    is_shared: bool
    #: The one path that is open to all. It says only whether the server is up.
    health: str
    #: Called with the address and port of each request that is refused.
    on_refusal: Callable[[str, int | None], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        # A server other than Streamlit's chooses its own address, so the socket's is asked too.
        address, port = request.scope.get("server") or ("", None)
        if (not self.is_shared and address in LOOPBACK) or request.scope["path"] == self.health:
            return self.app
        # Browsers share cookies between the ports of a host.
        cookie, given = f"batchlens-{port}", request.query_params.get(PARAMETER)
        if not (self._fits(given) or self._fits(request.cookies.get(cookie))):
            self.on_refusal(address, port)
            return WebSocketClose(1008) if request.scope["type"] == "websocket" else _refusal(request)
        if given is None or request.scope.get("method") != "GET":
            return self.app
        # Two slashes would name another host.
        path, query = "/" + quote(request.scope["path"].lstrip("/")), urlencode(_settings(request))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303, _PRIVATE)
        response.set_cookie(cookie, self.token, secure=request.scope["scheme"] == "https", httponly=True)
        return response

    def _fits(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(given.strip().encode(), self.token.encode())


def _settings(request: HTTPConnection) -> list[tuple[str, str]]:
    return [(name, value) for name, value in request.query_params.multi_items() if name != PARAMETER]


def _refusal(request: HTTPConnection) -> Response:
    """A form that leads on to the view that the link asked for."""
    hidden = (f'<input type="hidden" name="{escape(n)}" value="{escape(v)}">' for n, v in _settings(request))
    fault = "That token is wrong. Each start makes a new one. " if PARAMETER in request.query_params else ""
    return HTMLResponse(_FORM.format(fault=fault, settings="".join(hidden)), 403, _PRIVATE)
