"""Nearest neighbours whose answer does not hang on the order in which rows are searched."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from rarefit.scoring.neighbours import Neighbours
from rarefit.tables.schema import Floats

_POWERS = {"manhattan": 1, "euclidean": 2}


def neighbours_of(classifier: KNeighborsClassifier) -> Neighbours:
    metric, weights = classifier.effective_metric_, classifier.weights
    if metric not in _POWERS or weights not in ("uniform", "distance"):
        raise NotImplementedError(f"Neighbours with {metric=} and {weights=} cannot be stored.")
    # scikit-learn has no public name for the rows that it keeps.
    return Neighbours.among(
        classifier._fit_X,
        classifier._y,
        k=min(classifier.n_neighbors, classifier.n_samples_fit_),
        p=_POWERS[metric],
        by_distance=weights == "distance",
    )


class TieSharingKNeighborsClassifier(KNeighborsClassifier):  # type: ignore[misc]
    """`KNeighborsClassifier`, except that rows tied for the last places share those votes.

    Duplicate rows and categories make such ties common. scikit-learn settles them by the order of
    its search, which a stored model could not repeat.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.neighbours_ = neighbours_of(super().fit(X, y))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.neighbours_(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels
