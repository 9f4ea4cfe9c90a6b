"""Moto's S3 on loopback, behind a layer that logs requests and can misbehave."""

import io
import logging
import socket
import threading

import pandas as pd
from moto.server import create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from tests.support import results

KEY = "testing"


class S3Server:
    """`fault(method, path)` may give an S3 error's (status, code), "drop" or "truncate"."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        self._moto = create_backend_app("s3")
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self):
        self.requests = []
        self.fault = lambda method, path: None
        self.ignores_conditions = False

    def close(self):
        self._server.shutdown()

    def _answer(self, environ, start_response):
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        method = "LIST" if "list-type" in environ["QUERY_STRING"] else method
        self.requests.append((method, path))
        fault = self.fault(method, path)
        if f"Credential={KEY}/" not in environ.get("HTTP_AUTHORIZATION", ""):
            fault = 403, "InvalidAccessKeyId"
        if self.ignores_conditions:
            environ.pop("HTTP_IF_NONE_MATCH", None)
        if isinstance(fault, tuple):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            error = f"<Error><Code>{fault[1]}</Code><Message>No.</Message></Error>"
            yield from Response(error, fault[0], mimetype="text/xml")(environ, start_response)
            return
        body = b"".join(self._moto(environ, start_response))
        if fault != "drop":  # The request took effect, and its reply is lost.
            yield body[: len(body) // 2] if fault else body
        if fault:
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)


def upload(s3, folder, name):
    for file in folder.iterdir():
        s3.files.pipe_file(f"{s3.bucket}/{name}/{file.name}", file.read_bytes())
    return f"{s3.bucket}/{name}"


def placeless(store):
    """A store's results, without its labels or where its files were read."""
    table, *rest = results(store)
    return pd.read_csv(io.StringIO(table)).drop(
        columns=["uri", "label"], errors="ignore"
    ).to_csv(), *rest
