"""Make a dataset of a table whose columns have been given their roles."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rarefit.errors import InvalidInput
from rarefit.settings import Limits
from rarefit.tables.classes import BLANK, class_notes, find_classes
from rarefit.tables.dataset import Dataset, Roles
from rarefit.tables.inference import infer_column
from rarefit.tables.schema import Floats, Schema
from rarefit.tables.screening import reason_to_set_aside
from rarefit.tables.spellings import counted, listed
from rarefit.tables.table import Cells, Table


@dataclass(frozen=True)
class Parts:
    features: Table
    target: Cells


def assemble(name: str, parts: Parts, roles: Roles, fewest_rare: int, limits: Limits) -> Dataset:
    classes, y = find_classes(parts.target, roles.positive, fewest_rare, limits)
    rows = np.flatnonzero(y != BLANK)
    features = parts.features if len(rows) == len(y) else parts.features.take(rows)
    schema, values, notes = _read_features(features)
    return Dataset(
        name,
        roles,
        schema,
        values,
        y[rows],
        classes,
        notes=(*notes, *class_notes(classes, y[rows])),
    )


def _read_features(table: Table) -> tuple[Schema, Floats, list[str]]:
    values = np.empty((len(table), len(table.columns)), order="F")
    columns, notes, set_aside = [], [], defaultdict(list)
    for cells in table.columns:
        out = values[:, len(columns)]
        column, noticed = infer_column(cells, table, out)
        out[np.isinf(out)] = np.nan
        if reason := reason_to_set_aside(column, out):
            set_aside[reason].append(column.name)
        else:
            columns.append(column)
            notes += noticed
    notes += [f"Set aside as {reason}: {listed(names)}." for reason, names in set_aside.items()]
    if not columns:
        raise InvalidInput(" ".join(["No column is left to learn from.", *notes]))
    return Schema(tuple(columns)), values[:, : len(columns)], notes
