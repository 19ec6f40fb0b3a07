"""Logs as one JSON object a line on stderr. They hold no key, and nothing from a row."""

import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from rarefit.caller import caller


def log_event(event: str, level: str = "info", **fields: Any) -> None:
    """Write a line directly: the `logging` module would cost a tenth of a prediction's time."""
    who = caller.get()
    line = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    if who.request_id is not None:
        line["request_id"] = who.request_id
    with suppress(OSError):  # a full disk must not fail the request
        os.write(2, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


class JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"logger": record.name}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's text often quotes the value at fault, so only its place is kept.
            fields["error"] = type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            fields["traceback"] = [f"{at.filename}:{at.lineno} in {at.name}" for at in frames]
        message = record.getMessage().encode(errors="replace").decode()
        log_event(message, record.levelname.lower(), **fields)


def log_as_json() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[JsonHandler()], force=True)
    logging.captureWarnings(True)
