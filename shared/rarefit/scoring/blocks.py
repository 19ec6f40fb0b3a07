"""Work through a matrix a few rows at a time, to bound memory and stay in the processor's cache."""

from collections.abc import Callable

import numpy as np

from rarefit.tables.schema import Floats


def in_blocks(function: Callable[[Floats], Floats], X: Floats, rows: int) -> Floats:
    rows = max(rows, 1)
    if len(X) <= rows:
        return function(X)
    return np.concatenate([function(X[start : start + rows]) for start in range(0, len(X), rows)])
