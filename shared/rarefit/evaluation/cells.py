"""The engine's unit of work: one fold, resampled once, for several classifiers."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from rarefit.candidates.building import build_classifier
from rarefit.candidates.catalogue import Candidate
from rarefit.candidates.fitting import checked_scores, failure_reason, fit_classifier
from rarefit.candidates.presets import NO_RESAMPLER
from rarefit.candidates.resampling import resample, resample_as_paper
from rarefit.tables.schema import Floats, Integers


@dataclass(frozen=True, eq=False)
class Batch:
    fold: int
    candidates: tuple[Candidate, ...]  # all with one resampler
    as_paper: bool
    train: Floats
    y: Integers
    weights: Floats | None
    test: Floats


@dataclass(frozen=True, eq=False)
class Cell:
    """One candidate on one fold. Its seconds are CPU time, so other work does not skew them."""

    candidate: str
    fold: int
    scores: Floats | None = None
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    error: str | None = None
    stopped: bool = False  # by a limit or a crash, so another run may do better


def run_batch(batch: Batch) -> Iterator[Cell | None]:
    """Yield None once the fold is resampled, then a cell for each candidate in turn."""
    resampler, n_classes = batch.candidates[0].resampler, int(batch.y.max()) + 1
    weights = batch.weights if resampler == NO_RESAMPLER else None
    started = time.process_time()
    try:
        matrix, y = (resample_as_paper if batch.as_paper else resample)(
            batch.train, batch.y, resampler
        )
    except Exception as error:  # a library may fail in any way; the reason is the result
        yield None
        for candidate in batch.candidates:
            yield Cell(candidate.id, batch.fold, error=failure_reason(error))
        return
    resampling = time.process_time() - started
    yield None
    for candidate in batch.candidates:
        if obstacle := candidate.obstacle(matrix.shape[1], n_classes):
            yield Cell(candidate.id, batch.fold, error=obstacle)
            continue
        try:
            estimator = build_classifier(candidate.preset, as_paper=batch.as_paper)
            started = time.process_time()
            fit_classifier(estimator, matrix, y, weights)
            fitted = time.process_time()
            scores = checked_scores(estimator, batch.test, n_classes)
        except Exception as error:
            yield Cell(candidate.id, batch.fold, error=failure_reason(error))
        else:
            seconds = resampling + fitted - started, time.process_time() - fitted
            yield Cell(candidate.id, batch.fold, scores, *seconds)
