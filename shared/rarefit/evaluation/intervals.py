"""How much each metric would move with another sample of rows."""

import numpy as np

from rarefit.evaluation.metrics import (
    COMPOSITE_PARTS,
    DECISION_METRICS,
    ranking_metrics,
)
from rarefit.tables.schema import Floats, Integers

WORK = 1_200_000  # rows times classes times resamples
FEWEST_RESAMPLES, MOST_RESAMPLES = 24, 300


def sampling_errors(
    y: Integers, probabilities: Floats, predicted: Integers, weights: Floats, entities: Integers
) -> dict[str, float]:
    """Standard errors by the Bayesian bootstrap over entities, which never loses a rare class."""
    n_rows, n_classes = probabilities.shape
    ranked = n_classes if n_classes > 2 else 1
    resamples = int(np.clip(WORK // (n_rows * ranked), FEWEST_RESAMPLES, MOST_RESAMPLES))
    draws = np.random.default_rng(0).standard_exponential((resamples, entities.max() + 1))
    stack = draws[:, entities] * weights
    cells = y * n_classes + predicted
    confusions = np.array([np.bincount(cells, row, n_classes**2) for row in stack], dtype=float)
    confusions = confusions.reshape(resamples, n_classes, n_classes)
    found = {name: metric(confusions) for name, metric in DECISION_METRICS.items()}
    found |= ranking_metrics(y, probabilities, stack)
    found["composite"] = np.mean([found[name] for name in COMPOSITE_PARTS], axis=0)
    # Resampling a faultless record shows no spread, though the next rare row may be a miss.
    least = 0.25 / np.count_nonzero(y != 0)
    return {name: max(float(values.std(ddof=1)), least) for name, values in found.items()}
