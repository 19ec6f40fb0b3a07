"""CSV that a spreadsheet opens without running any of it."""

import csv
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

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
