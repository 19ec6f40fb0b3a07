"""Sums of decision trees, scored with numpy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarefit.scoring.steps import Step
from rarefit.tables.schema import Floats, Integers

LEAF = -1
Reals = NDArray[np.floating[Any]]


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
        leaves = self._nodes.leaves(X.astype(self.thresholds.dtype, copy=False))
        values = self.leaf_values.take(leaves.reshape(-1, self.n_groups, len(X)), axis=0)
        # numpy sums a lone column pairwise, and would round differently from a batch.
        sums = values.cumsum(axis=0)[-1] if len(X) == 1 else values.sum(axis=0)
        return np.asarray(sums.swapaxes(0, 1).reshape(len(X), -1), dtype=np.float64)

    @cached_property
    def _nodes(self) -> "_Nodes":
        return _Nodes(self.features, self.thresholds)


class _Nodes:
    def __init__(self, features: NDArray[np.int32], thresholds: Reals) -> None:
        splits = features != LEAF
        n_trees = len(features) - 2 * len(thresholds)
        splits_so_far = splits.cumsum()
        self.roots = np.arange(n_trees)
        self.features = np.maximum(features, 0).astype(np.int64)
        self.thresholds = np.full(len(features), np.inf, dtype=thresholds.dtype)
        self.thresholds[splits] = thresholds
        self.left = np.where(splits, n_trees + 2 * splits_so_far - 2, np.arange(len(features)))
        self.leaf_numbers = np.arange(len(features)) - splits_so_far
        self.depth, end = 0, n_trees
        while end < len(features):
            self.depth, end = self.depth + 1, n_trees + 2 * splits_so_far[end - 1]

    def leaves(self, X: Reals) -> Integers:
        nodes = self.roots.repeat(len(X))
        starts = np.tile(np.arange(len(X)) * X.shape[1], len(self.roots))
        for _ in range(self.depth):
            nodes = self.left.take(nodes) + (
                X.take(self.features.take(nodes) + starts) > self.thresholds.take(nodes)
            )
        return self.leaf_numbers.take(nodes)
