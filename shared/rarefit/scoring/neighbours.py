"""The vote of the nearest training rows, with a rule for ties that no search order can change."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from rarefit.scoring.steps import Affine, Step
from rarefit.tables.blocks import in_blocks
from rarefit.tables.schema import Floats, Integers

_TIE = 1e-9  # distances this close, relative to their size, are equal
_NUMBERS_IN_A_BLOCK = 2**19


@dataclass(frozen=True, eq=False)
class Neighbours(Step):
    """Class shares among the `k` nearest rows. Rows tied for the last places share those votes."""

    rows: Floats  # the distinct encoded training rows
    counts: Floats  # by row, class: how often it occurred
    k: int
    p: int  # 1 for Manhattan distance, 2 for Euclidean
    by_distance: bool

    @classmethod
    def among(cls, X: Floats, y: Integers, *, k: int, p: int, by_distance: bool) -> Self:
        rows, positions = np.unique(np.asarray(X, dtype=np.float64), axis=0, return_inverse=True)
        counts = np.zeros((len(rows), y.max() + 1))
        np.add.at(counts, (positions, y), 1)
        return cls(rows, counts, k, p, by_distance)

    def __call__(self, X: Floats) -> Floats:
        return self._shares(X, self.k + 2)

    def _shares(self, X: Floats, reach: int) -> Floats:
        reach = min(reach, len(self.rows))
        rows = _NUMBERS_IN_A_BLOCK // (reach * max(X.shape[1], self.counts.shape[1]))
        return in_blocks(partial(self._vote, reach=reach), X, rows)

    def _vote(self, X: Floats, reach: int) -> Floats:
        """Look at the `reach` nearest distinct rows, and further where a tie may go on."""
        nearest = self._nearest(X, reach)
        # The search is only as exact as its rounding; these distances decide.
        distances = np.linalg.norm(self.rows[nearest] - X[:, None], ord=self.p, axis=2)
        each, order = np.arange(len(X))[:, None], distances.argsort(axis=1)
        distances, counts = distances[each, order], self.counts[nearest[each, order]]
        sizes = counts.sum(axis=2)
        last = distances[each, (sizes.cumsum(axis=1) >= self.k).argmax(axis=1, keepdims=True)]
        inside = distances < last * (1 - _TIE)
        tied = ~inside & (distances <= last * (1 + _TIE))
        share = (self.k - np.vecdot(inside, sizes)) / np.vecdot(tied, sizes)
        weights = inside + tied * share[:, None]
        if self.by_distance:
            weights /= np.maximum(distances, 1e-100)  # an exact match outvotes all the rest
        votes = np.einsum("rn,rnk->rk", weights, counts)
        shares: Floats = votes / votes.sum(axis=1, keepdims=True)
        if reach < len(self.rows) and (unsettled := tied[:, -1]).any():
            shares[unsettled] = self._shares(X[unsettled], 4 * reach)
        return shares

    def _nearest(self, X: Floats, reach: int) -> Any:
        n_rows, n_columns = self.rows.shape
        # A k-d tree beats comparing with every row only if there are many rows for each column.
        if n_rows > 16 * 2**n_columns:
            return self._tree.query(X, reach, p=self.p)[1].reshape(len(X), reach)
        compare = partial(self._compare_with_all, reach=reach)
        return in_blocks(compare, X, max(_NUMBERS_IN_A_BLOCK // n_rows, 16))

    def _compare_with_all(self, X: Floats, reach: int) -> Any:
        if self.p == 2:
            farness = self._farness(X - self.rows[0])
        else:
            from scipy.spatial.distance import cdist

            farness = cdist(X, self.rows, "cityblock")
        return farness.argpartition(reach - 1, axis=1)[:, :reach].copy()

    @cached_property
    def _farness(self) -> Affine:
        """Squared distances less a constant, measured from one row to keep the rounding small."""
        rows = self.rows - self.rows[0]
        return Affine(np.ascontiguousarray(-2 * rows.T), np.vecdot(rows, rows))

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.rows)
