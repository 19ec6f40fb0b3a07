"""Callers that stall, drip or crawl, on a real server with one thread."""

import socket
import time
from contextlib import ExitStack

import httpx
import pytest

from tests.servers import ADMIN_KEY, serving

BODY = b'{"name": "slow", "scope": "predict"}'
HEAD = (
    f"POST /v1/keys HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    "Content-Type: application/json\r\nContent-Length: 100000\r\n\r\n"
).encode()
PROGRESS = b" " * (100_000 - len(BODY))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A stall after progress may outlast any test; `PROGRESS` earns 100 s of it."""
    pace = {"slow_client_seconds": 600, "slow_client_bytes_per_second": 1000}
    command = ("serve", "models", "--workers=1", "--threads=1")
    with serving(tmp_path_factory.mktemp("slow") / "home", *command, **pace) as server:
        yield server.url


@pytest.fixture
def call(url):
    with ExitStack() as closing:

        def call(beginning):
            address = ("127.0.0.1", httpx.URL(url).port)
            connection = closing.enter_context(socket.create_connection(address, 60))
            connection.sendall(beginning)
            return connection

        yield call


def test_a_silent_or_dripping_body_is_refused_while_one_that_made_progress_may_stall(call):
    stalled, silent, dripping = call(HEAD + PROGRESS), call(HEAD), call(HEAD)
    dripping.settimeout(0)
    reply = b""
    while not reply:
        time.sleep(0.1)
        try:
            reply = dripping.recv(4096)
        except BlockingIOError:
            dripping.sendall(b" ")
    assert reply.startswith(b"HTTP/1.1 408")
    assert silent.recv(4096).startswith(b"HTTP/1.1 408")
    stalled.sendall(BODY)
    assert stalled.recv(4096).startswith(b"HTTP/1.1 201")


def test_callers_that_are_waited_for_keep_nobody_else_waiting(call, url):
    stalled = [call(HEAD + PROGRESS) for _ in range(5)]
    for beginning in (b"", b"POST /v1/ke") * 5:
        call(beginning)
    assert httpx.get(f"{url}/healthz", timeout=60).is_success
    for connection in stalled:  # none of them had to be refused to make room
        connection.sendall(BODY)
        assert connection.recv(4096).startswith(b"HTTP/1.1 201")
