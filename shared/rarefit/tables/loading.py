"""Datasets from files and from arrays."""

from pathlib import Path
from typing import Any

from rarefit.settings import Limits
from rarefit.tables.assembly import Parts, assemble
from rarefit.tables.dataset import Dataset, Roles
from rarefit.tables.names import find_column
from rarefit.tables.schema import Label
from rarefit.tables.sources import read_table
from rarefit.tables.table import Table


def load_dataset(source: str | Path, roles: Roles, *, name: str | None = None) -> Dataset:
    table = read_table(source)
    at = find_column(roles.target, table.names, "to use as the target")
    features = Table([c for i, c in enumerate(table.columns) if i != at], table.delimiter)
    return assemble(
        name or Path(source).name, Parts(features, table.columns[at]), roles, 5, Limits()
    )


def make_dataset(
    X: Any,
    y: Any,
    *,
    positive: Label | None = None,
    groups: Any = None,
    times: Any = None,
    weights: Any = None,
    name: str = "table",
    fewest_rare: int = 5,
) -> Dataset:
    from rarefit.tables.frames import as_frame, frame_names, frame_table, vector_cells

    frame, named = as_frame(X)
    parts = Parts(frame_table(frame, frame_names(frame, named)), vector_cells("y", y, len(frame)))
    return assemble(name, parts, Roles("y", positive), fewest_rare, Limits())
