"""A request id, a log line and metrics for every request."""

import os
import re
import time
from collections.abc import Iterable
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import REGISTRY, CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.registry import Collector

from rarefit.caller import Caller, caller
from rarefit_services.logs import log_event

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_UNLOGGED_WHEN_WELL = frozenset({"/healthz", "/readyz"})


class Observed:
    """WSGI middleware. What it wraps names its route in `environ["rarefit.route"]`."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        _durations()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = os.urandom(8).hex()
        status = "500"

        def start(line: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            nonlocal status
            status = line[:3]
            headers.append(("X-Request-ID", request_id))
            return start_response(line, headers, exc_info)

        before = caller.set(Caller("anonymous", request_id))
        try:
            return self._app(environ, start)
        finally:
            _record(environ, status, time.perf_counter() - started)
            caller.reset(before)


def exposition(collectors: Iterable[Collector] = ()) -> bytes:
    """The metrics of all this server's workers, and what `collectors` read at this moment."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    for collector in collectors:
        registry.register(collector)
    return generate_latest(registry)


def _record(environ: WSGIEnvironment, status: str, seconds: float) -> None:
    # The route's pattern, never the path or the query: those are the caller's text.
    route = environ.get("rarefit.route", "unknown")
    method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "other"
    _series(method, route, status).observe(seconds)
    if status != "200" or route not in _UNLOGGED_WHEN_WELL:
        log_event(
            "request",
            method=method,
            route=route,
            status=int(status),
            ms=round(seconds * 1000, 2),
            caller=caller.get().name,
        )


@cache
def _series(method: str, route: str, status: str) -> Histogram:
    return _durations().labels(method, route, status)


@cache
def _durations() -> Histogram:
    return Histogram(
        "rarefit_http_request_duration_seconds",
        "Time taken to answer a request.",
        ["method", "route", "status"],
        buckets=[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    )
