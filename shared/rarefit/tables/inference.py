"""Decide whether a column holds numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from rarefit.tables import dates
from rarefit.tables.numerals import is_number
from rarefit.tables.reading import read_column, read_quickly, with_notation
from rarefit.tables.schema import Column, Floats, Kind
from rarefit.tables.spellings import MISSING_WORDS, commonest_first, listed, quoted, usual_spellings
from rarefit.tables.table import Cells, Table

_ZERO_PADDED = r"^\s*0[0-9]+\s*$"  # 007 is a name, not a quantity
_FEW_CODES = 20
_SAMPLE = 1_000


def infer_column(cells: Cells, table: Table, out: Floats) -> tuple[Column, list[str]]:
    """Describe a column and read it into `out`; also return what the user should be told."""
    if cells.declared == "nothing" and cells.is_arrow_text:
        column = with_notation(Column(cells.name, "number"), cells, table)
        if read_quickly(cells, column.decimal_mark, out) and not _zero_padded(cells, out):
            return column, []
    kind = _kind(cells)
    if kind == "category":
        return _read_category(cells, out)
    column = with_notation(Column(cells.name, kind), cells, table)
    read_column(column, cells, out)
    return column, []


def _zero_padded(cells: Cells, numbers: Floats) -> bool:
    if (numbers[:_SAMPLE] > np.floor(numbers[:_SAMPLE])).any():
        return False
    return bool(pc.any(pc.match_substring_regex(cells.data, _ZERO_PADDED)).as_py())


def _kind(cells: Cells) -> Kind:
    if cells.declared in ("number", "date", "category"):
        return cells.declared
    counts = {w: n for w, n in cells.coded.counts.items() if w.lower() not in MISSING_WORDS}
    if not counts:
        return "category" if cells.declared == "text" else "number"
    if _holds(counts, lambda word: bool(dates.readings(word))):
        return "date"
    all_digits = all(word.lstrip("-").isdigit() for word in cells.coded.counts)
    # Typed text is taken at its word, unless it is plainly measurements that a reader gave up on.
    if cells.declared == "text" and (all_digits or len(counts) <= _FEW_CODES):
        return "category"
    if any(map(re.compile(_ZERO_PADDED).match, counts)) and not any("." in w for w in counts):
        return "category"
    return "number" if _holds(counts, is_number) else "category"


def _holds(counts: dict[str, int], fits: Callable[[str], bool]) -> bool:
    """Whether a column is of one kind, but for stray cells that reading it will point out.

    `1, 2, 3, 4+` are categories, and so are codes of which many have letters.
    """
    strays = []
    for word, rows in counts.items():
        if not fits(word):
            strays.append(rows)
            if len(strays) > _FEW_CODES:
                return False
    rows, fitting = sum(counts.values()), len(counts) - len(strays)
    slips = sum(strays) <= min(2, rows / 5)
    among_measurements = fitting > max(_FEW_CODES, 10 * len(strays)) and sum(strays) < rows / 2
    return slips or among_measurements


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

    notes = []
    if merged := sorted(word for word in usual if usual[word] != word):
        notes.append(
            f"In column {quoted(cells.name)}, values that differ only in letter case or spacing "
            f"count as one, such as {quoted(merged[0])} and {quoted(usual[merged[0]])}."
        )
    common = column.levels[:_SAMPLE]
    words = [level for level in common if not is_number(level)]
    mostly_numbers = sum(counts[w] for w in words) < sum(counts[w] for w in common) / 2
    if words and mostly_numbers and cells.declared == "nothing":
        notes.append(
            f"Column {quoted(cells.name)} is read as categories: "
            f"it has {listed(words, 3)} among its numbers."
        )
    return column, notes
