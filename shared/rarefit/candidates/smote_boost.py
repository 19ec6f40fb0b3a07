"""SMOTEBoost, of Chawla, Lazarevic, Hall and Bowyer (2003)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_scalar

from rarefit.candidates.tree_ensemble import MaxFeatures, Rows, TreeEnsemble, boost
from rarefit.tables.schema import Floats, Integers


@dataclass(frozen=True)
class _RareClass:
    rows: Integers
    neighbours: Integers  # for each of `rows`, the nearest others of the class
    n_synthetic: int

    def draw_pairs(self, random: np.random.RandomState) -> Integers:
        """Seed rows, above a neighbour of each."""
        seeds = random.randint(len(self.rows), size=self.n_synthetic)
        picks = random.randint(self.neighbours.shape[1], size=self.n_synthetic)
        return np.stack([self.rows[seeds], self.neighbours[seeds, picks]])


class SMOTEBoostClassifier(TreeEnsemble):
    """AdaBoost in which each round's tree also sees fresh SMOTE rows.

    A synthetic row lies between a row of a smaller class and one of its neighbours in that class,
    and has that row's weight. The error and the weight update use the original rows only.

    Parameters
    ----------
    n_estimators : int, default=50
        The rounds of boosting.
    amount : float, default=1.0
        Synthetic rows in each round for each real row of a class, though no class outgrows the
        largest. Choose it on validation data, as in the example.
    k_neighbors : int, default=5
        The neighbours that a row may be paired with, found on standardised columns.
    categorical_features : list of int, callable or None, default=None
        The positions of the columns that are copied from the seed row, not interpolated, or a
        function from the training matrix to those positions.
    max_depth : int or None, default=3
        The depth of each tree; None for no limit.
    min_samples_leaf : int, default=1
        The fewest rows in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=0.3
        The columns tried at each split, as in `DecisionTreeClassifier`.
    random_state : int, RandomState or None, default=None
        Seeds the synthetic rows and the trees.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    vote_ : Vote
        The trees and their weights.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.model_selection import GridSearchCV
    >>> X, y = make_classification(500, weights=[0.9], random_state=0)
    >>> booster = SMOTEBoostClassifier(n_estimators=10, random_state=0)
    >>> search = GridSearchCV(booster, {"amount": [1, 3]}, scoring="average_precision", cv=3)
    >>> search.fit(X, y).predict_proba(X[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        amount: float = 1.0,
        k_neighbors: int = 5,
        categorical_features: Iterable[int] | Callable[[Rows], Iterable[int]] | None = None,
        max_depth: int | None = 3,
        min_samples_leaf: int = 1,
        max_features: MaxFeatures = 0.3,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.amount = amount
        self.k_neighbors = k_neighbors
        self.categorical_features = categorical_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.random_state = random_state

    def _fit(self, X: Rows, y: Integers, random: np.random.RandomState) -> None:
        check_scalar(self.amount, "amount", Real, min_val=0)
        check_scalar(self.k_neighbors, "k_neighbors", Integral, min_val=1)
        interpolated = self._interpolated_columns(X)
        rare_classes = self._rare_classes(X, y)

        def grow(weights: Floats) -> DecisionTreeClassifier:
            if not rare_classes:
                return self._grow(X, y, random, weights)
            seeds, neighbours = np.hstack([rare.draw_pairs(random) for rare in rare_classes])
            steps = random.random_sample((len(seeds), 1)).astype(np.float32) * interpolated
            synthetic = X[seeds] + steps * (X[neighbours] - X[seeds])
            return self._grow(
                np.concatenate([X, synthetic]),
                np.concatenate([y, y[seeds]]),
                random,
                np.concatenate([weights, weights[seeds]]),
            )

        self.vote_ = boost(X, y, self.n_estimators, grow)

    def _interpolated_columns(self, X: Rows) -> Rows:
        given = () if self.categorical_features is None else self.categorical_features
        interpolated = np.ones(X.shape[1], dtype=np.float32)
        last = X.shape[1] - 1
        for position in given(X) if callable(given) else given:
            check_scalar(position, "categorical_features", Integral, min_val=0, max_val=last)
            interpolated[position] = 0
        return interpolated

    def _rare_classes(self, X: Rows, y: Integers) -> list[_RareClass]:
        counts = np.bincount(y)
        wanted = np.minimum(np.ceil(self.amount * counts), counts.max() - counts).astype(int)
        scaler = StandardScaler().fit(X)
        rare_classes = []
        for label in np.flatnonzero((wanted > 0) & (counts > 1)):
            rows = np.flatnonzero(y == label)
            search = NearestNeighbors(n_neighbors=min(self.k_neighbors, len(rows) - 1))
            nearest = search.fit(scaler.transform(X[rows])).kneighbors(return_distance=False)
            rare_classes.append(_RareClass(rows, rows[nearest], wanted[label]))
        return rare_classes
