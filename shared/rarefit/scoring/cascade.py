"""How a cascade's stages become one score."""

import numpy as np

from rarefit.tables.schema import Floats


def cascade_scores(stage_scores: Floats, thresholds: Floats, rare: int) -> Floats:
    """Above one half for rows that pass every stage; the stages' mean orders each half."""
    passes = (stage_scores >= thresholds).all(axis=1)
    score = 0.01 + 0.48 * stage_scores.mean(axis=1) + 0.5 * passes
    return np.column_stack([1 - score, score] if rare else [score, 1 - score])
