"""Move a model from the training table's share of positives to the true one, by Bayes' rule."""

from dataclasses import replace

import numpy as np

from rarefit.scoring.model import HeldOut, Model
from rarefit.tables.schema import Floats


def at_prevalence(model: Model, prevalence: float | None) -> Model:
    if prevalence is None:
        return model
    intercepts = model.calibration.intercepts + np.log(_factors(model.held_out, prevalence))
    return replace(
        model,
        calibration=replace(model.calibration, intercepts=tuple(intercepts.tolist())),
        held_out=reweighted(model.held_out, prevalence),
    )


def reweighted(held_out: HeldOut, prevalence: float | None) -> HeldOut:
    if prevalence is None:
        return held_out
    factors = _factors(held_out, prevalence)
    odds = held_out.probabilities * factors
    return replace(
        held_out,
        probabilities=odds / odds.sum(axis=1, keepdims=True),
        weights=held_out.weights * factors[held_out.y],
    )


def _factors(held_out: HeldOut, prevalence: float) -> Floats:
    """How many times commoner each class is in truth than in the table."""
    positive = held_out.probabilities.shape[1] - 1
    seen = np.average(held_out.y == positive, weights=held_out.weights)
    return np.array([(1 - prevalence) / (1 - seen)] * positive + [prevalence / seen])
