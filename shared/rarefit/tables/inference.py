"""Decide whether a column holds numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarefit.tables import dates
from rarefit.tables.column_values import read_column, read_quickly, with_notation
from rarefit.tables.numerals import is_number
from rarefit.tables.schema import Column, Floats, Kind
from rarefit.tables.spellings import (
    MISSING_WORDS,
    commonest_first,
    listed,
    period_notes,
    quoted,
    text_of,
    usual_spellings,
)
from rarefit.tables.table import FEW_VALUES, Cells, Declared, Table

_ZERO_PADDED = r"^\s*0[0-9]+\s*$"  # 007 is a name, not a quantity
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]*\s?([^0-9\s.,]{1,12})")
_SAMPLE = 1_000


def infer_column(cells: Cells, table: Table, out: Floats) -> tuple[Column, list[str]]:
    """Describe a column and read it into `out`; also return what the user should be told."""
    if cells.declared == "nothing" and cells.is_arrow_text:
        column = with_notation(Column(cells.name, "number", decimal_mark=None), cells, table)
        if read_quickly(cells, column.decimal_mark, out) and not _zero_padded(cells):
            return column, []
    kind = _kind(cells)
    if kind == "category":
        return _read_category(cells, out)
    column = with_notation(Column(cells.name, kind, decimal_mark=None), cells, table)
    read_column(column, cells, out)
    return column, []


def _zero_padded(cells: Cells) -> bool:
    if cells.may_hold("."):
        return False
    if not cells.is_arrow_text:
        return any(re.match(_ZERO_PADDED, word) for word in cells.coded.counts)
    # Few columns have a longer cell that starts with 0 or a space, and that is quick to see.
    for chunk in cells.data.cast(pa.string()).chunks:
        _, offsets, content = chunk.buffers()
        starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        longer = starts[:-1][np.diff(starts) > 1]
        if len(longer) and np.isin(np.frombuffer(content, np.uint8)[longer], (32, 48)).any():
            return bool(pc.any(pc.match_substring_regex(cells.data, _ZERO_PADDED)).as_py())
    return False


def _kind(cells: Cells) -> Kind:
    if cells.declared in ("number", "date", "category"):
        return cells.declared
    counts = {w: n for w, n in cells.coded.counts.items() if w.lower() not in MISSING_WORDS}
    if not counts:
        return "category" if cells.declared == "text" else "number"
    if _holds(counts, lambda word: bool(dates.readings(word))):
        # A few dates that could be read both ways are as useful as categories, with no guess.
        few = len(counts) <= FEW_VALUES
        return "category" if few and dates.order_is_unknown(counts) else "date"
    all_digits = all(word.lstrip("-").isdigit() for word in cells.coded.counts)
    # Typed text is taken at its word, unless it is plainly measurements that a reader gave up on.
    if cells.declared == "text" and (all_digits or len(counts) <= FEW_VALUES):
        return "category"
    return "number" if _holds(counts, is_number) and not _zero_padded(cells) else "category"


def _holds(counts: dict[str, int], fits: Callable[[str], bool]) -> bool:
    """Whether a column is of one kind, but for stray cells that reading it will point out.

    `1, 2, 3, 4+` are categories, and so are codes of which many have letters.
    """
    strays = []
    for word, rows in counts.items():
        if not fits(word):
            strays.append(rows)
            if len(strays) > FEW_VALUES:
                return False
    rows, fitting = sum(counts.values()), len(counts) - len(strays)
    slips = sum(strays) <= min(2, rows / 5)
    among_measurements = fitting > max(FEW_VALUES, 10 * len(strays)) and sum(strays) < rows / 2
    return slips or among_measurements


def is_all_different_words(cells: Cells) -> bool:
    """Tell a long column of names or keys early: sorting out its spellings would take a while."""
    if cells.declared not in ("nothing", "text") or len(cells) < 10 * _SAMPLE:
        return False
    head = {text_of(cell) for cell in cells.first(100)}
    if len(head) < 90 or any(is_number(text) or dates.readings(text) for text in head):
        return False
    if cells.is_arrow_text:
        parts = cells.data[: 10 * _SAMPLE], cells.data
        return all(pc.count_distinct(part).as_py() == len(part) for part in parts)
    return len(cells.coded.cells) == len(cells)


def _read_category(cells: Cells, out: Floats) -> tuple[Column, list[str]]:
    coded = cells.coded
    usual = usual_spellings(coded.counts)
    counts: Counter[str] = Counter()
    for word, rows in coded.counts.items():
        counts[usual[word]] += rows
    column = Column(cells.name, "category", tuple(commonest_first(counts)))
    positions = column.vocabulary.exact
    values = np.array([positions[usual[text]] if text else np.nan for text in coded.texts], float)
    np.take(values, coded.codes, out=out, mode="clip")

    notes = period_notes(cells.name, counts)
    if merged := sorted(word for word in usual if usual[word] != word):
        notes.append(
            f"In column {quoted(cells.name)}, values that differ only in letter case, spacing or "
            f"Unicode form count as one, such as {quoted(merged[0])} and "
            f"{quoted(usual[merged[0]])}."
        )
    if reason := _why_not_measured(counts, cells.declared):
        notes.append(f"Column {quoted(cells.name)} is read as categories: {reason}.")
    return column, notes


def _why_not_measured(counts: Counter[str], declared: Declared) -> str | None:
    """For a category that the user may have meant as numbers or dates."""
    common = dict(counts.most_common(_SAMPLE))
    first = next(iter(common), "")
    if dates.readings(first) and dates.order_is_unknown(common):
        return f"{quoted(first)} could have the day or the month first. Write dates as 2024-12-31"
    units = {unit and unit[1] for unit in map(_WITH_UNIT.fullmatch, common)}
    if len(common) > FEW_VALUES and len(units) == 1 and None not in units:
        return f"its numbers carry a unit, as in {quoted(first)}. Remove it to use them as numbers"
    words = [word for word in common if declared == "nothing" and not is_number(word)]
    if 0 < sum(map(counts.__getitem__, words)) < sum(common.values()) / 2:
        return f"it has {listed(words, 3)} among its numbers"
    return None
