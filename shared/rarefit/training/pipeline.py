"""From a dataset to a finished model: race, blend, refit, export, decide, report."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from threadpoolctl import threadpool_limits

from rarefit.candidates.catalogue import BASELINE, Candidate, catalogue, find_candidate
from rarefit.candidates.fitting import trusting_own_input
from rarefit.evaluation.workers import cores
from rarefit.knowledge.costs import fit_costs
from rarefit.knowledge.snapshot import Snapshot
from rarefit.progress import Progress, unreported
from rarefit.recommender.portfolio import order_for_race
from rarefit.scoring.decision import Decision
from rarefit.scoring.model import Model
from rarefit.tables.dataset import Dataset
from rarefit.training.arena import Arena
from rarefit.training.blending import calibrate_blend, hold_out_fairly
from rarefit.training.clock import Clock
from rarefit.training.deciding import redecide
from rarefit.training.importance import column_importance, reference_rows
from rarefit.training.objective import Objective
from rarefit.training.options import TrainingOptions
from rarefit.training.prevalence import at_prevalence
from rarefit.training.race import Race
from rarefit.training.refitting import refit
from rarefit.training.report import describe_race, lineage, score_on

OPENER = "none+LogisticRegression:ridge"  # quick and sure, so that there is always a model


def train(
    dataset: Dataset,
    options: TrainingOptions,
    *,
    snapshot: Snapshot,
    only: str | None = None,
    among: Sequence[str] | None = None,
    test: Dataset | None = None,
    progress: Progress = unreported,
) -> Model:
    """Train exactly the candidate `only`, or race those `among` a ranking, or else all known."""
    started = time.perf_counter()
    Objective.parse(options.objective).require_fit(len(dataset.classes))
    threads = cores(options.n_jobs)
    progress(0.0, "Preparing the folds")
    # The folds run side by side, so each library is held to one thread.
    with trusting_own_input(), threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        arena = Arena.of(dataset, options.budget, options.seed, fewest_folds=threads)
        clock = Clock(arena, fit_costs(snapshot), started, options.budget, threads)
        race = Race(arena, clock, pool, options.max_members, options.seed, progress)
        if only:
            race.run_alone(find_candidate(only))
        else:
            race.run(_lineup(arena, snapshot, among, options.budget))
        progress(0.9, "Fitting the winners on all rows")
        rows = arena.held_out
        encoder, members = refit(race, exactly=bool(only))
        model = Model(
            schema=dataset.schema,
            encoder=encoder,
            classes=dataset.classes,
            roles=dataset.roles,
            members=members,
            calibration=calibrate_blend(race.members, rows),
            decision=Decision(threshold=0.5),
            held_out=hold_out_fairly(race.trials, rows, options.max_members, options.seed),
            reference=reference_rows(arena.dataset),
            report={"cautions": [*arena.dataset.notes, *arena.narrowing.notes]},
        )
        model = redecide(at_prevalence(model, options.prevalence), options.objective)
        report = describe_race(race, model, options) | {
            "test": None if test is None else score_on(model, test, options.prevalence),
            "importance": column_importance(model, arena.dataset, options.budget),
            "dataset": dataset.summary(),
            "lineage": lineage(dataset, snapshot, options),
        }
    progress(1.0, "Trained")
    return replace(model, report=model.report | report | {"seconds": time.perf_counter() - started})


def _lineup(
    arena: Arena, snapshot: Snapshot, among: Sequence[str] | None, budget: float
) -> list[Candidate]:
    known = [name for name in among or snapshot.candidates if name in catalogue()]
    first = [name for name in (OPENER, BASELINE) if name in known] + (known[:1] if among else [])
    return order_for_race(arena.dataset, snapshot, known, first, budget)
