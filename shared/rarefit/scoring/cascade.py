"""How a cascade's stages become one score."""

from dataclasses import dataclass

import numpy as np

from rarefit.scoring.steps import Step
from rarefit.tables.schema import Floats


@dataclass(frozen=True, eq=False)
class Cascade(Step):
    """Above one half for rows that pass every stage; the stages' mean orders each half."""

    thresholds: Floats
    rare: int  # the position of the class that the stages score

    def __call__(self, X: Floats) -> Floats:
        passes = (self.thresholds <= X).all(axis=1)
        score = 0.01 + 0.48 * X.mean(axis=1) + 0.5 * passes
        return np.column_stack([1 - score, score] if self.rare else [score, 1 - score])
