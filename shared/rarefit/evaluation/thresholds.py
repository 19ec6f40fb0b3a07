"""Choose the decision that a metric likes best."""

from collections.abc import Callable

import numpy as np

from rarefit.evaluation.metrics import counts_above, decided_composite
from rarefit.scoring.decision import Decision
from rarefit.tables.schema import Floats

Gain = Callable[[Floats], Floats]  # from a stack of confusion matrices to how good each is


def threshold_curve(scores: Floats, positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    """Every distinct threshold, highest first, and the confusion matrix at each."""
    distinct, caught, alarms = counts_above(scores, positives, negatives)
    cells = np.array([[alarms[-1] - alarms, alarms], [caught[-1] - caught, caught]])
    # Midway to the next score, so that rounding cannot move a row across.
    return (distinct + np.append(distinct[1:], 0.0)) / 2, cells.transpose(2, 0, 1)


def best_decision(
    probabilities: Floats, weights: Floats | None = None, gain: Gain = decided_composite
) -> Decision:
    """Maximise the gain on *expected* counts: calibrated probabilities stand in for the labels.

    With few positives, the best threshold on the labels themselves is mostly noise.
    """
    expected = probabilities if weights is None else probabilities * weights[:, None]
    n_classes = probabilities.shape[1]
    if n_classes == 2:
        thresholds, confusions = threshold_curve(
            probabilities[:, 1], expected[:, 1], expected[:, 0]
        )
        return Decision(threshold=float(thresholds[gain(confusions).argmax()]))
    # From "the likeliest class" to "the class most lifted above its prevalence".
    lifts = [(expected.sum(axis=0) / expected.sum()) ** -power for power in np.linspace(0, 1, 11)]
    chosen = (np.eye(n_classes)[(probabilities * lift).argmax(axis=1)] for lift in lifts)
    best = lifts[gain(np.array([expected.T @ one_hot for one_hot in chosen])).argmax()]
    return Decision(gains=tuple(map(tuple, np.diag(best).tolist())))
