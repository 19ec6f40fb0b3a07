"""A gunicorn worker that no slow or silent client can hold."""

import errno
import select
import socket
import time
from contextlib import suppress
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

from rarefit.settings import Settings

LINGER_SECONDS = 0.02
HANG_UP_SECONDS = 2


class TooSlow(ConnectionResetError):
    MESSAGE = (
        "The request arrived too slowly. The limits are set by RAREFIT_SLOW_CLIENT_SECONDS and "
        "RAREFIT_SLOW_CLIENT_BYTES_PER_SECOND."
    )


class PacedSocket(socket.socket):
    """Waiting for bytes spends the client's allowance of time, and their arrival earns it back."""

    def __init__(self, plain: socket.socket, settings: Settings) -> None:
        super().__init__(plain.family, plain.type, plain.proto, plain.detach())
        self._most = self._allowance = settings.slow_client_seconds
        self._rate = settings.slow_client_bytes_per_second
        self._poller = select.poll()
        self._poller.register(self, select.POLLIN)

    def begin_request(self) -> None:
        self._allowance = self._most

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if self.gettimeout() is not None:  # gunicorn is keeping a deadline of its own
            return super().recv(size, flags)
        while True:
            try:
                data = super().recv(size, flags | socket.MSG_DONTWAIT)
            except BlockingIOError:
                self._wait()
            else:
                self._allowance = min(self._most, self._allowance + len(data) / self._rate)
                return data

    def has_bytes_within(self, seconds: float) -> bool:
        return bool(self._poller.poll(seconds * 1000))

    def hang_up(self) -> None:
        """Closing on unread bytes sends a reset, which loses the client our refusal."""
        deadline = time.monotonic() + HANG_UP_SECONDS
        with suppress(OSError):
            self.shutdown(socket.SHUT_WR)
            while (left := deadline - time.monotonic()) > 0 and self.has_bytes_within(left):
                if not super().recv(2**18):
                    break
            # Or gunicorn would wait for the client once more, in the thread that accepts everyone.
            self.shutdown(socket.SHUT_RD)

    def _wait(self) -> None:
        started = time.monotonic()
        is_ready = self.has_bytes_within(max(self._allowance, 0))
        self._allowance -= time.monotonic() - started
        if not is_ready:
            raise TooSlow(errno.ECONNRESET, TooSlow.MESSAGE)


class PacedWorker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        self._settings = Settings()
        super().init_process()

    def enqueue_req(self, conn: Any) -> None:
        if not isinstance(conn.sock, PacedSocket):
            conn.sock = PacedSocket(conn.sock, self._settings)
        conn.sock.begin_request()
        super().enqueue_req(conn)

    def handle(self, conn: Any) -> Any:
        """Stay with a busy connection: passing it back and forth costs as much as a prediction."""
        while (
            (outcome := super().handle(conn)) is True
            and self.alive
            and self.nr_conns <= self.cfg.threads  # so that no other connection lacks a thread
            and conn.sock.has_bytes_within(LINGER_SECONDS)
        ):
            conn.sock.begin_request()
        if outcome is False:
            conn.sock.hang_up()
        return outcome
