"""The step from probabilities to a class."""

from dataclasses import dataclass

import numpy as np

from rarefit.tables.schema import Floats, Integers


@dataclass(frozen=True)
class Decision:
    """A threshold on the positive class's probability or, with more classes, a table of gains.

    `gains[actual][predicted]` is what a prediction is worth; the best expected gain wins.
    """

    threshold: float | None = None
    gains: tuple[tuple[float, ...], ...] = ()

    def __call__(self, probabilities: Floats) -> Integers:
        if self.threshold is not None:
            return (probabilities[:, -1] >= self.threshold).astype(np.int64)
        chosen: Integers = (probabilities @ np.array(self.gains)).argmax(axis=1)
        return chosen
