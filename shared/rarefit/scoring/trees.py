"""Sums of decision trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rarefit.scoring.leaves import LeafFinder, Reals
from rarefit.scoring.steps import Step
from rarefit.tables.schema import Floats


@dataclass(frozen=True, eq=False)
class Trees(Step):
    """Groups of equally many trees. The output is each group's sum of leaf values, side by side.

    Nodes are listed breadth first across all the trees: the roots (one from each group in turn),
    then the left and right child of each split in order. So no links need storing. A row goes right
    where its value exceeds the threshold. Values are compared at the precision of `thresholds` and
    summed at that of `leaf_values`, as the library that grew the trees does.
    """

    features: NDArray[np.int32]  # for each node, the column that it splits on, or LEAF
    thresholds: Reals  # for each split
    leaf_values: Reals  # by leaf, output
    n_groups: int

    def __call__(self, X: Floats) -> Floats:
        leaves = self._finder(X).reshape(-1, self.n_groups, len(X))
        values = self.leaf_values.take(leaves, axis=0)
        # numpy sums a lone column pairwise, and would round differently from a batch.
        sums = values.cumsum(axis=0)[-1] if len(X) == 1 else values.sum(axis=0)
        return np.asarray(sums.swapaxes(0, 1).reshape(len(X), -1), dtype=np.float64)

    @property
    def width(self) -> int:
        return len(self._finder.roots) * (1 + len(self.leaf_values[0]))

    @cached_property
    def _finder(self) -> LeafFinder:
        return LeafFinder(self.features, self.thresholds)
