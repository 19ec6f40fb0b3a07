"""On whose behalf the present work is done, for the audit log and for tracing a request."""

from contextvars import ContextVar
from typing import NamedTuple


class Caller(NamedTuple):
    name: str
    request_id: str | None = None


_NOBODY_REMOTE = Caller("local")
caller: ContextVar[Caller] = ContextVar("caller", default=_NOBODY_REMOTE)
