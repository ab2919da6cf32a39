"""Moto's S3 server on loopback. It counts requests, and can break its connections."""

import logging
import threading
from contextlib import contextmanager
from itertools import count
from urllib.parse import parse_qsl

import pytest
import s3fs
from moto.moto_server.werkzeug_app import create_backend_app
from moto.s3.models import s3_backends
from werkzeug.serving import make_server

KEY, SECRET = "AKIAMADEUPKEY0000000", "made/up+secret0000000000"
_NUMBERS = count()


class Server:
    def __init__(self):
        self._app = create_backend_app("s3")
        self.backend = s3_backends["123456789012"]["aws"]
        #: The method, the path, and the range or the prefix of each.
        self.requests = []
        #: By the end of a key, how many more responses break off in the middle.
        self.breaking = {}
        #: Whether a request is refused, by those three.
        self.denies = lambda method, path, part: False

    def __call__(self, environ, start_response):
        path = environ["PATH_INFO"]
        query = dict(parse_qsl(environ["QUERY_STRING"]))
        if "list-type" in query:
            self.requests.append(("LIST", path, query.get("prefix")))
        else:
            self.requests.append((environ["REQUEST_METHOD"], path, environ.get("HTTP_RANGE")))
        if self.denies(*self.requests[-1]):
            start_response("403 Forbidden", [("Content-Type", "application/xml")])
            return [f"<Error><Code>AccessDenied</Code><Message>Not for {KEY}</Message></Error>".encode()]
        body = b"".join(self._app(environ, start_response))
        for end, left in self.breaking.items():
            if left and path.endswith(end):
                self.breaking[end] -= 1
                return [body[: len(body) // 2]]
        return [body]

    def upload(self, files, folder="corpus"):
        """A folder, or a mapping of names to content, in a new bucket. Returns its address."""
        self.backend.create_bucket(bucket := f"bucket-{next(_NUMBERS)}", "us-east-1")
        if not isinstance(files, dict):
            files = {f.relative_to(files).as_posix(): f.read_bytes() for f in files.rglob("*") if f.is_file()}
        address = f"s3://{bucket}/{folder}".rstrip("/")
        for name, content in files.items():
            self.put(f"{address}/{name}", content)
        return address

    def put(self, address, content):
        bucket, key = address.removeprefix("s3://").split("/", 1)
        self.backend.put_object(bucket, key, content.encode() if isinstance(content, str) else content)

    def delete(self, address):
        self.backend.delete_object(*address.removeprefix("s3://").split("/", 1))

    def take_requests(self, address):
        """Those to its bucket since the last call."""
        taken, self.requests = self.requests, []
        return [each for each in taken if each[1].split("/")[1] == address.split("/")[2]]


@contextmanager
def serving(home):
    """Every client is led to it, with made-up keys and no look-up of any others."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    http = make_server("127.0.0.1", 0, server := Server(), threaded=True)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{http.port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{http.port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(home / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(home / "credentials"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
            patch.delenv(name, raising=False)
        s3fs.S3FileSystem.clear_instance_cache()
        yield server
    http.shutdown()
