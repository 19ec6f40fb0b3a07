"""Find the columns that teach nothing, and those that teach too much."""

import re

import numpy as np

from rarefit.tables.schema import Column, Floats

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|row|rownames?|unnamed: \d+|column \d+)$)"
    r"|[a-z](Id|ID)$"
)
_FEWEST_TO_JUDGE = 20  # fewer rows are all different by chance
_NEARLY_ALL = 0.95
_GLANCE = 500


def reason_to_set_aside(column: Column, values: Floats) -> str | None:
    head = values[:_GLANCE]
    if np.isnan(head).all() and np.isnan(values).all():
        return "empty"
    # One value and some blanks is a yes-or-no column, and is kept.
    if (head == head[0]).all() and (values == head[0]).all():
        return "constant"
    return "an identifier" if _identifies_rows(column, values) else None


def _identifies_rows(column: Column, values: Floats) -> bool:
    rows = len(values)
    if rows < _FEWEST_TO_JUDGE or column.kind == "date":
        return False
    if column.kind == "category":
        return len(column.levels) >= _NEARLY_ALL * rows
    if (values[:_GLANCE] > np.floor(values[:_GLANCE])).any():
        return False
    # Whole numbers may be measurements, unless they are named as a key or leave few gaps.
    span = np.nanmax(values) - np.nanmin(values) + 1
    named = _IDENTIFIER_NAME.search(column.name)
    if span < _NEARLY_ALL * rows or not (named or span <= 2 * rows):
        return False
    distinct = np.unique(values[np.floor(values) == values])
    return len(distinct) >= _NEARLY_ALL * rows
