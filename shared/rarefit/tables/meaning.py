"""What one cell means in a known column: the one definition, for files, frames and requests."""

import math
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from rarefit.errors import InvalidInput
from rarefit.tables.dates import read_date, seconds_of
from rarefit.tables.numerals import read_number
from rarefit.tables.schema import UNSEEN, Column, Kind
from rarefit.tables.spellings import MISSING_WORDS, quoted, text_of


def _number(column: Column, cell: Any) -> float:
    if isinstance(cell, str):
        return read_number(cell.strip(), column.decimal_mark)
    if isinstance(cell, float | int | Real | Decimal | np.bool_):
        try:
            return float(cell)
        except OverflowError:
            return math.inf
    return read_number(text_of(cell), ".")


def _date(column: Column, cell: Any) -> float:
    if isinstance(cell, date):
        return seconds_of(cell) if cell == cell else math.nan  # pandas' NaT is a date too
    return read_date(text_of(cell), column.day_first)


def _category(column: Column, cell: Any) -> float:
    if isinstance(cell, list | dict):
        raise ValueError("is not a single value. Give a word, a number or null")
    text = text_of(cell)
    position = column.vocabulary.find(text) if text else None
    if position is None:
        return math.nan if text.lower() in MISSING_WORDS else UNSEEN
    return position


# Each returns the cell's entry in a values matrix, or raises ValueError with the end of a sentence.
MEANINGS: dict[Kind, Callable[[Column, Any], float]] = {
    "number": _number,
    "date": _date,
    "category": _category,
}


def bad_cell(column: str, row: int, cell: Any, problem: object) -> InvalidInput:
    return InvalidInput(f"Column {quoted(column)}, row {row}: {quoted(cell)} {problem}.")
