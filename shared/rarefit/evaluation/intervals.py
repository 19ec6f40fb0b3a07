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
# The held-out rows' own error, and that of new rows a third as many, add up to twice the first.
INTERVAL_ERRORS = 1.645 * 2
_LOWEST = {"kappa": -1.0, "mcc": -1.0, "composite": -0.2}


def interval(metric: str, estimate: float, error: float) -> list[float]:
    """Where the score on new rows should fall, nine times in ten.

    It is symmetric in log odds, so a nearly perfect score has more room to fall than to rise.
    """
    lowest = _LOWEST.get(metric, 0.0)
    span = 1 - lowest
    error = min(error / span, 0.25)
    share = float(np.clip((estimate - lowest) / span, error, 1 - error))
    reach = INTERVAL_ERRORS * error / (share * (1 - share))
    low, high = lowest + span / (1 + (1 / share - 1) * np.exp([reach, -reach]))
    return [min(float(low), estimate), max(float(high), estimate)]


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
