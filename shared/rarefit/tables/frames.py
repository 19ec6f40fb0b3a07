"""DataFrames, arrays and lists as tables."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarefit.errors import InvalidInput
from rarefit.tables.names import header_names
from rarefit.tables.table import Cells, Coded, Table
from rarefit.tables.typed import arrow_cells, object_cells


def as_frame(X: Any) -> tuple[pd.DataFrame, list[str] | None]:
    """`X` as a DataFrame over the same memory, and its columns' names if it came with any."""
    if isinstance(X, str | PathLike):
        raise InvalidInput(f"X is {X!r:.80}, not a table. Read it first, as with pandas.read_csv.")
    if hasattr(X, "toarray"):
        raise InvalidInput("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if not isinstance(X, pd.DataFrame | pd.Series) and hasattr(X, "__arrow_c_stream__"):
        X = pa.table(X).to_pandas()
    elif isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
        try:
            X = pd.DataFrame(X)
        except (ValueError, TypeError) as problem:
            raise InvalidInput(f"X is not a table: {problem}.") from None
    if isinstance(X, pd.DataFrame):
        return X, None if isinstance(X.columns, pd.RangeIndex) else header_names(X.columns)
    array = _as_array(X)
    if array.ndim != 2:
        raise InvalidInput(
            f"X must have rows of equal length, but its shape is {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) for a single column, or X.reshape(1, -1) for a single row."
        )
    return pd.DataFrame(array, dtype=object if array.dtype == object else None, copy=False), None


def frame_table(frame: pd.DataFrame, names: Sequence[str]) -> Table:
    columns = (series for _, series in frame.items())
    return Table([_cells(name, series) for name, series in zip(names, columns, strict=True)])


def vector_cells(name: str, vector: Any, rows: int) -> Cells:
    """One value for each row of X, such as `y`."""
    if not isinstance(vector, pd.Series):
        array = _as_array(vector)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            given = f"of shape {array.shape}" if array.ndim else f"{vector!r:.80}"
            raise InvalidInput(f"{name} should be a 1d array, one value a row, but is {given}.")
        vector = pd.Series(array, copy=False)
    if len(vector) != rows:
        raise InvalidInput(f"X has {rows:,} rows, but {name} has {len(vector):,}. Give one a row.")
    return _cells(name, vector)


def _as_array(values: Any) -> np.ndarray:
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    with suppress(ValueError):
        if (array := np.asarray(values)).dtype.kind in "biuf":
            return array
    try:
        return np.asarray(values, dtype=object)  # or numpy would turn numbers beside words to text
    except ValueError as problem:
        raise InvalidInput(f"The rows are not of one shape: {problem}.") from None


def _cells(name: str, series: pd.Series) -> Cells:
    kind = series.dtype
    if kind.kind == "c":
        raise InvalidInput(f"Complex data not supported: column {name!r} must hold real numbers.")
    if isinstance(kind, np.dtype) and kind.kind in "biuf":
        return Cells(name, series.to_numpy(), "category" if kind.kind == "b" else "number")
    if isinstance(kind, pd.SparseDtype):
        return _cells(name, series.sparse.to_dense())
    if isinstance(kind, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy().astype(np.int32) + 1  # pandas has -1 for missing
        return Cells(name, Coded.of_used([None, *kind.categories.tolist()], codes), "category")
    with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
        data = pa.array(series, from_pandas=True)
        if not isinstance(data.type, pa.BaseExtensionType):
            chunks = data.chunks if isinstance(data, pa.ChunkedArray) else [data]
            return arrow_cells(name, pa.chunked_array(chunks, data.type))
    return object_cells(name, series.astype(object).where(series.notna(), None).tolist())
