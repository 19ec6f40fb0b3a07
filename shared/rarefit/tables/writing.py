"""CSV that a spreadsheet opens without running any of it."""

import csv
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from types import SimpleNamespace
from typing import IO, Any

from rarefit.tables.numerals import is_number

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def safe_cell(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return cell
    return cell if cell in ("+", "-") or is_number(cell) else f"'{cell}"


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as CSV lines. A header is a row like any other, and None is a blank cell."""
    # The writer quotes a carriage return only if its own lines end in one, so that is cut after.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(safe_cell, row) for row in rows)
    return "".join([line[:-2] + "\n" for line in lines])


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only once it is whole."""
    path = path.expanduser()
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    partial = path.with_name(f".{token_hex(4)}.partial")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with partial.open("wb") as stream:
            if path.exists():
                shutil.copymode(path, partial)
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
