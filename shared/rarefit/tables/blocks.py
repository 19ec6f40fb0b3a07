"""Work through a matrix a few rows at a time, to bound memory and stay in the processor's cache."""

from collections.abc import Callable

import numpy as np

from rarefit.tables.schema import Floats


def in_blocks(function: Callable[[Floats], Floats], X: Floats, rows: int) -> Floats:
    rows = max(rows, 1)
    first = function(X[:rows])
    if len(X) <= rows:
        return first
    # Filled in place, since joining the blocks would hold the result twice.
    result = np.empty((len(X), *first.shape[1:]), first.dtype)
    result[:rows] = first
    for start in range(rows, len(X), rows):
        result[start : start + rows] = function(X[start : start + rows])
    return result
