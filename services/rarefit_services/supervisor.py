"""`rarefit up`: one gunicorn with every service, and one trainer, started and stopped together."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection

from rarefit.errors import InvalidInput, Unavailable
from rarefit_services.logs import log_event

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Names the reading end of a pipe that closes when the supervisor is gone, however it went.
LIFELINE = "RAREFIT_SUPERVISOR_FD"


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InvalidInput(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port."
        ) from error


def supervise(
    listener: socket.socket, workers: int, patience: float, announce: Callable[[], None]
) -> None:
    """Run until a stop signal. A trainer that dies is replaced; if the server dies, all stops."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _frame: signals.append(number))
    lifeline, _held_open = os.pipe()
    fd = listener.fileno()
    server = _start(lifeline, "serve", "all", f"--fd={fd}", f"--workers={workers}", keep=(fd,))
    trainer = _start(lifeline, "trainer")
    threading.Thread(target=_announce_when_ready, args=(listener, announce), daemon=True).start()
    try:
        while not signals:
            if server.poll() is not None:
                raise Unavailable(f"The web server stopped with code {server.returncode}.")
            if trainer.poll() is not None:
                log_event("trainer died", "error", code=trainer.returncode)
                time.sleep(1)
                trainer = _start(lifeline, "trainer")
            time.sleep(0.2)
    finally:
        listener.close()
        _stop([server, trainer], time.monotonic() + patience, hurried=lambda: len(signals) > 1)


def stop_with_the_supervisor() -> None:
    """In a process that `supervise` started: stop gracefully if the supervisor is killed."""

    def wait(fd: int) -> None:
        os.read(fd, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if fd := os.environ.pop(LIFELINE, None):
        threading.Thread(target=wait, args=(int(fd),), daemon=True).start()


def _start(lifeline: int, *arguments: str, keep: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    # glibc would reserve 64 MB for each thread of a web worker, which counts against `ulimit -v`.
    defaults = {"MALLOC_ARENA_MAX": "2"} if arguments[0] == "serve" else {}
    # In a session of its own, Ctrl-C reaches it only as our orderly SIGTERM.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "rarefit_services", *arguments],
        env=defaults | os.environ | {LIFELINE: str(lifeline)},
        stdin=subprocess.DEVNULL,
        pass_fds=(lifeline, *keep),
        start_new_session=True,
    )


def _announce_when_ready(listener: socket.socket, announce: Callable[[], None]) -> None:
    host, port = listener.getsockname()[:2]
    connection = HTTPConnection({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
    with suppress(OSError), closing(connection):
        connection.request("GET", "/healthz")  # waits in the backlog for the first worker
        connection.getresponse()
        announce()


def _stop(
    processes: list[subprocess.Popen[bytes]], deadline: float, hurried: Callable[[], bool]
) -> None:
    for process in processes:
        process.terminate()
    while time.monotonic() < deadline and not hurried():
        if all(process.poll() is not None for process in processes):
            break
        time.sleep(0.05)
    for process in processes:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
