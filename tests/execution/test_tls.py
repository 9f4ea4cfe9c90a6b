import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from distributed import Security

from exudask.execution import tls


@contextmanager
def connection(keys):
    ours, theirs = socket.socketpair()
    listening = keys.get_listen_args("scheduler")["ssl_context"]
    connecting = keys.get_connection_args("client")["ssl_context"]
    with ThreadPoolExecutor(1) as pool:
        peer = pool.submit(connecting.wrap_socket, theirs)
        with listening.wrap_socket(ours, server_side=True) as server, peer.result() as client:
            server.setblocking(False)
            yield server, client


def test_a_broken_connection_leaves_the_others_whole(monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "sslsocket_class", ssl.SSLSocket)  # To put it back.
    tls.dask_setup()
    keys = Security.temporary()
    with connection(keys) as (whole, peer), connection(keys) as (broken, gone):
        gone.close()
        with pytest.raises((ConnectionError, ssl.SSLError)):
            broken.send(b"lost")
        with pytest.raises(ssl.SSLWantReadError):
            whole.recv_into(bytearray(1))
        peer.send(b"x")
        assert whole.recv(1) == b"x"
