"""Log predictions off the request path: a request hands them over, and a thread writes them."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Literal

from rarefit.errors import Unavailable
from rarefit.monitoring.records import TOKEN_BYTES, new_batch_id, prediction_ids
from rarefit.storage.system import System
from rarefit.storage.tallies import HOUR
from rarefit.tables.bound import Bound
from rarefit.tables.schema import Floats, Integers
from rarefit.usecases.monitoring import forget_old_predictions
from rarefit.usecases.routing import Served
from rarefit.usecases.sealing import (
    Answered,
    Gathering,
    Sealed,
    Shadowing,
    seal_answers,
    seal_shadow,
    write_sealed,
)

FLUSH_SECONDS = 1.0
BATCH_ROWS = 10_000
# A shadow shares the worker's core with the replies, so it scores only so much.
SHADOW_ROWS_A_SECOND, SHADOW_BURST_ROWS = 1_000, 20_000
_BYTES_FOR_A_REQUEST = 1_000
_TEXT_BYTES_PER_VALUE_BYTE = 10

Fault = Literal["dropped", "shadow_skipped", "shadow_failed"]
log = logging.getLogger(__name__)


class PredictionLog:
    """`on_fault` is told what went wrong, for which model, and for how many rows."""

    def __init__(
        self, system: System, on_fault: Callable[[Fault, str, int], None] = lambda *_: None
    ) -> None:
        self._system = system
        self._on_fault = on_fault
        self._open: dict[tuple[Served, bool, Served | None], Gathering] = {}
        self._gathered: list[Gathering] = []
        self._unwritten: deque[list[Sealed]] = deque()  # a batch, and perhaps its shadow
        self._held_bytes = 0
        self._shadow_paid_until = 0.0
        self._adding, self._flushing = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._flush_regularly, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        try:
            self.flush()
        except Unavailable:
            lost = sum(len(sealed[0].batch.records) for sealed in self._unwritten)
            log.error("%s predictions were not logged: the database is unavailable.", lost)

    def add(
        self,
        served: Served,
        bound: Bound,
        probabilities: Floats,
        predicted: Integers,
        *,
        keeps_rows: bool = False,
        shadowing: Shadowing | None = None,
    ) -> list[str]:
        """Give the predictions their ids. It never waits for the database, and never fails."""
        rows = len(predicted)
        if not rows:
            return []
        tokens, shadow = os.urandom(TOKEN_BYTES * rows), shadowing.version if shadowing else None
        size = bound.values.nbytes * (_TEXT_BYTES_PER_VALUE_BYTE if keeps_rows else 1)
        with self._adding:
            if self._held_bytes > self._system.settings.prediction_log_bytes:
                self._on_fault("dropped", served.name, rows)
                return prediction_ids(new_batch_id(), tokens)
            if shadowing and not self._can_shadow(rows):
                self._on_fault("shadow_skipped", served.name, rows)
                shadowing = None
            gathering = self._open.get(key := (served, keeps_rows, shadow))
            if gathering is None or gathering.rows >= BATCH_ROWS:
                self._gathered.append(gathering := Gathering(*key))
                self._open[key] = gathering
            gathering.requests.append(Answered(tokens, bound, probabilities, predicted, shadowing))
            gathering.rows += rows
            gathering.size += size + _BYTES_FOR_A_REQUEST
            self._held_bytes += size + _BYTES_FOR_A_REQUEST
        return prediction_ids(gathering.id, tokens)

    def flush(self) -> None:
        """Write all that was added. What `Unavailable` interrupts is held for the next time."""
        with self._flushing:
            with self._adding:
                gathered, self._gathered, self._open = self._gathered, [], {}
            for gathering in gathered:
                try:
                    self._unwritten.append(sealed := self._seal(gathering))
                    self._hold(sum(each.size for each in sealed))
                except Exception:
                    self._drop(gathering.served.name, gathering.rows)
                self._hold(-gathering.size)
            while self._unwritten:
                batch = self._unwritten[0][0].batch
                try:
                    write_sealed(self._system, self._unwritten[0])
                except Unavailable:
                    raise
                except Exception:  # a batch that can never be written must not hold up the rest
                    self._drop(batch.model, len(batch.records))
                self._hold(-sum(each.size for each in self._unwritten.popleft()))

    def _hold(self, size: int) -> None:
        with self._adding:
            self._held_bytes += size

    def _drop(self, name: str, rows: int) -> None:
        log.exception("%s predictions of %s could not be logged", rows, name)
        self._on_fault("dropped", name, rows)

    def _can_shadow(self, rows: int) -> bool:
        now = time.monotonic()
        if self._shadow_paid_until > now + SHADOW_BURST_ROWS / SHADOW_ROWS_A_SECOND:
            return False
        self._shadow_paid_until = max(self._shadow_paid_until, now) + rows / SHADOW_ROWS_A_SECOND
        return True

    def _seal(self, gathering: Gathering) -> list[Sealed]:
        sealed = [seal_answers(gathering)]
        bound: list[tuple[Answered, Floats]] = []
        for request in gathering.requests:
            try:
                if shadowing := request.shadowing:
                    bound.append((request, shadowing.bind(shadowing.version.model.schema).values))
            except Exception:  # most likely a column that only the shadow needs
                self._on_fault("shadow_failed", gathering.served.name, len(request.predicted))
        if gathering.shadow and bound:
            try:
                sealed.append(seal_shadow(gathering, gathering.shadow, bound))
            except Exception:
                log.exception("The shadow of %s failed", gathering.served.name)
                self._on_fault(
                    "shadow_failed", gathering.served.name, sum(len(v) for _, v in bound)
                )
        return sealed

    def _flush_regularly(self) -> None:
        next_purge = time.monotonic() + 60
        while not self._closed.wait(FLUSH_SECONDS):
            try:
                self.flush()
                if time.monotonic() > next_purge:
                    next_purge = time.monotonic() + HOUR
                    forget_old_predictions(self._system)
            except Unavailable:
                continue
            except Exception:
                log.exception("Old predictions could not be deleted")
