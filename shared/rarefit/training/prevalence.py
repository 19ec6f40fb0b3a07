"""Move a model from the training table's share of positives to the true one, by Bayes' rule."""

from dataclasses import replace

import numpy as np

from rarefit.scoring.model import HeldOut, Model
from rarefit.tables.dataset import Dataset
from rarefit.tables.schema import Floats, Integers


def at_prevalence(model: Model, prevalence: float | None) -> Model:
    if prevalence is None:
        return model
    rows = model.held_out
    factors = _factors(rows.y, rows.weights, len(model.classes), prevalence)
    intercepts = model.calibration.intercepts + np.log(factors)
    return replace(
        model,
        calibration=replace(model.calibration, intercepts=tuple(intercepts.tolist())),
        held_out=reweighted(rows, prevalence),
    )


def reweighted(held_out: HeldOut, prevalence: float | None) -> HeldOut:
    if prevalence is None:
        return held_out
    factors = _factors(held_out.y, held_out.weights, held_out.probabilities.shape[1], prevalence)
    odds = held_out.probabilities * factors
    return replace(
        held_out,
        probabilities=odds / odds.sum(axis=1, keepdims=True),
        weights=held_out.weights * factors[held_out.y],
    )


def weights_at(test: Dataset, prevalence: float | None) -> Floats:
    """A test table may be downsampled as the training table was, which would favour more alerts."""
    if prevalence is None or not 0 < test.class_counts[-1] < len(test):
        return test.row_weights
    factors = _factors(test.y, test.row_weights, len(test.classes), prevalence)
    return test.row_weights * factors[test.y]


def _factors(y: Integers, weights: Floats, n_classes: int, prevalence: float) -> Floats:
    """How many times commoner each class is in truth than in the table."""
    positive = n_classes - 1
    seen = np.average(y == positive, weights=weights)
    return np.array([(1 - prevalence) / (1 - seen)] * positive + [prevalence / seen])
