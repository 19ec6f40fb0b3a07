"""Blend a few trials, and estimate the blend without the flattery of having chosen it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarefit.evaluation.calibrating import fit_calibration
from rarefit.evaluation.folds import deal_folds
from rarefit.scoring.calibration import Calibration
from rarefit.scoring.model import HeldOut
from rarefit.tables.dataset import Dataset
from rarefit.tables.schema import Floats, Integers
from rarefit.training.trials import Trial

STEPS = 12
NESTED_FOLDS = 5
STIFFNESS = 10.0  # a mean of calibrated members needs little more calibration


@dataclass(frozen=True)
class Blend:
    trials: tuple[Trial, ...]
    weights: tuple[float, ...]
    member_calibrations: tuple[Calibration, ...]
    calibration: Calibration

    def mixed(self) -> Floats:
        members = zip(self.trials, self.weights, self.member_calibrations, strict=True)
        mixed: Floats = np.sum(
            [w * calibrate(trial.scores) for trial, w, calibrate in members], axis=0
        )
        return mixed


def choose_members(
    trials: Sequence[Trial], row_weights: Floats, most_members: int
) -> tuple[dict[Trial, float], float]:
    """Caruana's greedy selection with replacement: each member's weight, and the log loss."""
    likelihoods = np.array([trial.likelihoods for trial in trials], dtype=np.float32)
    shares = (row_weights / row_weights.sum()).astype(np.float32)
    picks, total = np.zeros(len(trials)), np.zeros_like(shares)
    for step in range(1, STEPS + 1):
        open_to = np.flatnonzero(picks if np.count_nonzero(picks) >= most_members else picks + 1)
        losses = -np.log((total + likelihoods[open_to]) / step + 1e-12) @ shares
        best = open_to[losses.argmin()]
        picks[best] += 1
        total += likelihoods[best]
    order = np.argsort(-picks, kind="stable")[: np.count_nonzero(picks)]
    return {trials[i]: float(picks[i] / STEPS) for i in order}, float(losses.min())


def fit_blend(trials: Sequence[Trial], rows: Dataset, most_members: int, seen: Integers) -> Blend:
    """Choose and calibrate by the labels of the `seen` held-out rows alone."""
    weights = np.zeros(len(rows))
    weights[seen] = rows.row_weights[seen]
    members, _ = choose_members(trials, weights, most_members)
    y, weights = rows.y[seen], weights[seen]
    calibrations = tuple(fit_calibration(trial.scores[seen], y, weights) for trial in members)
    blend = Blend(tuple(members), tuple(members.values()), calibrations, calibrations[0])
    calibration = fit_calibration(blend.mixed()[seen], y, weights, stiffness=STIFFNESS)
    return replace(blend, calibration=calibration)


def hold_out_fairly(
    trials: Sequence[Trial], rows: Dataset, most_members: int, seed: int
) -> HeldOut:
    """Each row's probabilities under a blend that was chosen and calibrated without it."""
    probabilities = np.empty((len(rows), len(rows.classes)))
    for fold in deal_folds(rows, NESTED_FOLDS, seed):
        if len(fold.test) and len(fold.train):
            blend = fit_blend(trials, rows, most_members, fold.train)
            probabilities[fold.test] = blend.calibration(blend.mixed()[fold.test])
    return HeldOut(probabilities, rows.y, rows.row_weights, rows.entities)
