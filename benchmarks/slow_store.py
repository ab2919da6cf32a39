"""As much of S3 as reading needs, on loopback, with a delay before each answer.

Moto spends more processor time on a request than decoding its audio takes, and shares this machine's cores.
"""

from __future__ import annotations

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from xml.sax.saxutils import escape

from aiohttp import web

BUCKET = "corpora"


@contextmanager
def serving(folder: Path, delay: float) -> Iterator[str]:
    """The folder's address. Meanwhile every S3 client of this process is led there, with made-up keys."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, handle = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        command = [sys.executable, "-m", __name__, str(folder), str(delay), str(handle)]
        server = subprocess.Popen(command, pass_fds=[handle])
    settings = {
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    try:
        with patch.dict(os.environ, settings):
            yield f"s3://{BUCKET}"
    finally:
        server.kill()
        server.wait()


def _application(folder: Path, delay: float) -> web.Application:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}

    async def listing(request: web.Request) -> web.Response:
        await asyncio.sleep(delay)
        prefix, entries = request.query.get("prefix", ""), dict[str, str]()
        for key in (key for key in sizes if key.startswith(prefix)):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and request.query.get("delimiter"):
                entries[name] = f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix></CommonPrefixes>"
            else:
                facts = f'<Key>{escape(key)}</Key><Size>{sizes[key]}</Size><ETag>"{sizes[key]}"</ETag>'
                entries[key] = f"<Contents>{facts}</Contents>"
        return web.Response(text=f"<ListBucketResult>{''.join(entries.values())}</ListBucketResult>")

    async def part(request: web.Request) -> web.Response:
        await asyncio.sleep(delay)
        key, wanted = request.match_info["key"], request.http_range
        if key not in sizes:
            raise web.HTTPNotFound
        with (folder / key).open("rb") as file:
            file.seek(wanted.start)
            body = file.read(wanted.stop - wanted.start)
        return web.Response(status=206, body=body, headers={"ETag": f'"{sizes[key]}"'})

    application = web.Application()
    application.add_routes([web.get(f"/{BUCKET}", listing), web.get(f"/{BUCKET}/{{key:.+}}", part)])
    return application


if __name__ == "__main__":
    served = _application(Path(sys.argv[1]), float(sys.argv[2]))
    web.run_app(served, sock=socket.socket(fileno=int(sys.argv[3])), print=None)
