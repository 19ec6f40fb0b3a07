"""What a model knows of its input columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Label = str | int | float | bool
Kind = Literal["number", "category", "date"]

UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category: commonest first, ties in text order


@dataclass(frozen=True)
class Schema:
    """The columns that are learned from, in the order of a *values* matrix.

    A values matrix is a table as floats, with nothing fitted: a number is itself, a date is seconds
    since 1970, a category is its level's position or `UNSEEN`, and a missing cell is NaN.
    """

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
