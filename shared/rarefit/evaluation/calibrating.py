"""Fit a calibration to out-of-fold scores."""

import numpy as np

from rarefit.scoring.calibration import Calibration, softmax
from rarefit.tables.schema import Floats, Integers

LEAST_SLOPE = 0.02  # a calibration may flatten the scores, but never turn them round
NEWTON_STEPS = 30


def fit_calibration(
    scores: Floats, y: Integers, weights: Floats | None = None, *, stiffness: float = 0.1
) -> Calibration:
    """Minimise log loss by Newton's method. `stiffness` holds the slope near one."""
    n_rows, n_classes = scores.shape
    weights = np.ones(n_rows) if weights is None else weights / weights.mean()
    counts = np.bincount(y, weights, minlength=n_classes) + 0.1
    floor = min(1e-3, float(counts.min() / counts.sum()) / 20)
    # Classes come first from here on: numpy is slow to reduce along a short last axis.
    logs = np.ascontiguousarray(np.log(scores + floor).T)
    logs -= logs[0].copy()
    # Half of Platt's doubt about each label keeps the slope finite when the classes separate.
    doubt = 0.5 / (counts + 2)[y]
    targets = np.where(np.arange(n_classes)[:, None] == y, 1 - doubt, doubt / (n_classes - 1))

    def loss_at(point: Floats) -> tuple[float, Floats]:
        probabilities = softmax((point[0] * logs + point[1:, None]).T).T
        loss = -(targets * np.log(probabilities + 1e-300)).sum(axis=0) @ weights
        return loss + stiffness * (point[0] - 1) ** 2 / 2, probabilities

    point = np.concatenate([[LEAST_SLOPE], np.log(counts / counts[0])])
    loss, probabilities = loss_at(point)
    for _ in range(NEWTON_STEPS):
        errors, weighted = (probabilities - targets) * weights, probabilities * weights
        centred = logs - (probabilities * logs).sum(axis=0)
        gradient = np.append((errors * logs).sum() + stiffness * (point[0] - 1), errors.sum(axis=1))
        hessian = np.diag(
            np.append((weighted * centred**2).sum() + stiffness, weighted.sum(axis=1)) + 1e-6
        )
        hessian[1:, 1:] -= weighted @ probabilities.T
        if point[0] > LEAST_SLOPE or gradient[0] < 0:
            hessian[0, 1:] = hessian[1:, 0] = (weighted * centred).sum(axis=1)
        step = np.linalg.solve(hessian, gradient)
        for length in 0.5 ** np.arange(12):
            trial = point - length * step
            trial[0] = max(trial[0], LEAST_SLOPE)
            trial_loss, trial_probabilities = loss_at(trial)
            if trial_loss <= loss:
                break
        gain, loss, point, probabilities = loss - trial_loss, trial_loss, trial, trial_probabilities
        if gain < 1e-4:
            break
    return Calibration(float(point[0]), tuple((point[1:] - point[1]).tolist()), floor)
