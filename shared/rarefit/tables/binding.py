"""Bind new rows to a model's schema. pyarrow and pandas are imported only by what needs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rarefit.errors import InvalidInput
from rarefit.tables.meaning import MEANINGS, bad_cell
from rarefit.tables.names import find_columns
from rarefit.tables.schema import UNSEEN, Column, Floats, Schema
from rarefit.tables.spellings import listed, quoted, text_of

if TYPE_CHECKING:
    from rarefit.tables.table import Cells, Table


@dataclass(frozen=True)
class Bound:
    values: Floats  # one row for each row given, in order
    warnings: list[str] = field(default_factory=list)
    kept: dict[str, list[str]] = field(default_factory=dict)  # columns carried along, as text


def bind_rows(schema: Schema, rows: Sequence[Mapping[str, Any]]) -> Bound:
    """Bind rows of a request, each a mapping from column name to cell."""
    names = schema.names
    cells = [_ordered(names, row, number) for number, row in enumerate(rows, start=1)]
    values = np.empty((len(rows), len(names)))
    warnings = []
    for at, (column, given) in enumerate(zip(schema.columns, zip(*cells))):
        meaning = MEANINGS[column.kind]
        for row, cell in enumerate(given):
            try:
                values[row, at] = meaning(column, cell)
            except ValueError as problem:
                raise bad_cell(column.name, row + 1, cell, problem) from None
        if column.kind == "category" and (values[:, at] == UNSEEN).any():
            warnings.append(f"Column {quoted(column.name)} has values not seen in training.")
    values[np.isinf(values)] = np.nan
    return Bound(values, warnings)


def _ordered(names: list[str], row: Mapping[str, Any], number: int) -> Sequence[Any]:
    cells = list(row.values())
    return [cells[at] for at in find_columns(names, list(row))]


def bind_frame(schema: Schema, X: Any) -> Bound:
    """Bind a DataFrame by its column names, or an array by position."""
    from rarefit.tables.frames import as_frame, frame_names, frame_table

    frame, named = as_frame(X)
    return _bind(
        schema,
        frame_table(
            frame,
            frame_names(frame, named) if named or schema.names[0].startswith("x") else schema.names,
        ),
    )


def bind_file(
    schema: Schema, source: str | Path | bytes, *, keep: Sequence[str] = ()
) -> Iterator[Bound]:
    """Bind a file in batches of rows."""
    from rarefit.tables.sources import read_table

    yield _bind(schema, read_table(source), keep)


def _bind(schema: Schema, table: "Table", keep: Sequence[str] = ()) -> Bound:
    from rarefit.tables.reading import read_column, with_notation

    values = np.empty((len(table), len(schema.columns)), order="F")
    for column, at, out in zip(
        schema.columns, find_columns(schema.names, table.names), values.T, strict=True
    ):
        read_column(with_notation(column, table.columns[at], table), table.columns[at], out)
    values[np.isinf(values)] = np.nan
    kept = {
        n: [text_of(c) for c in table.columns[at].first(len(table))]
        for n, at in zip(keep, find_columns(keep, table.names), strict=True)
    }
    return Bound(values, [], kept)
