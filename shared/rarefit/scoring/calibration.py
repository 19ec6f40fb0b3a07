"""The map from a classifier's scores to probabilities that can be believed."""

from dataclasses import dataclass

import numpy as np

from rarefit.tables.schema import Floats


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


@dataclass(frozen=True)
class Calibration:
    """Platt scaling for any number of classes: one slope, and an intercept for each class."""

    slope: float
    intercepts: tuple[float, ...]
    floor: float  # added before the logarithm, because forests and neighbours give exact zeros

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.slope * np.log(scores + self.floor) + self.intercepts)
