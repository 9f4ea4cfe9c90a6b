"""Keeping one broken TLS connection from breaking the others: `--preload exudask.execution.tls`.

After a failed write, Python leaves OpenSSL's error in a queue that the whole thread shares, and
reports it for every connection that has nothing to read (CPython's bug gh-148594). A scheduler
would thus lose its client when a worker goes.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def _asking_twice(operation: Callable[..., Any]) -> Callable[..., Any]:
    def method(*arguments: Any, **options: Any) -> Any:
        try:
            return operation(*arguments, **options)
        except ConnectionError:
            with suppress(ssl.SSLError):  # Refusing this also empties the queue.
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("")
            return operation(*arguments, **options)  # A connection that is broken stays so.

    return method


class Socket(ssl.SSLSocket):
    do_handshake = _asking_twice(ssl.SSLSocket.do_handshake)
    read = _asking_twice(ssl.SSLSocket.read)
    send = _asking_twice(ssl.SSLSocket.send)


def dask_setup(server: object = None) -> None:
    """This holds for the whole process, so it is for one that runs nothing but Dask."""
    ssl.SSLContext.sslsocket_class = Socket
