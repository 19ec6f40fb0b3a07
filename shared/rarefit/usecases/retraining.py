"""Close the loop: on drift or decay, train on the kept rows, and send the result to the gate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rarefit.bodies import Json
from rarefit.errors import InvalidInput
from rarefit.monitoring.kept import schema_for
from rarefit.monitoring.records import made_at
from rarefit.progress import Progress
from rarefit.serving_bodies import CheckBody
from rarefit.storage.outcomes import Outcome
from rarefit.storage.system import System
from rarefit.tables.binding import bind_rows
from rarefit.tables.dataset import Dataset
from rarefit.training.options import TrainingOptions
from rarefit.usecases import evidence
from rarefit.usecases.evidence import MOST_OUTCOMES, Case, Evidence
from rarefit.usecases.gate import registered_at
from rarefit.usecases.jobs import Commit, submit
from rarefit.usecases.loading import load_version
from rarefit.usecases.monitoring import monitor
from rarefit.usecases.registering import prepare_version

if TYPE_CHECKING:
    from rarefit.scoring.model import Model

GATE_SHARE = 0.3  # the latest cases are held back for the gate


def check_model(system: System, name: str) -> CheckBody:
    """Queue a retraining job if the production version has alarms, and there is enough to go on."""
    state = monitor(system, name)
    body = CheckBody(
        model=name, status=state["status"], alarms=state["alarms"], job_id=None, reason=""
    )
    rollout = system.rollouts.find(name)
    if not state["alarms"]:
        body["reason"] = "There is no alarm."
    elif not rollout["keep_rows"]:
        body["reason"] = f"No rows are kept to retrain on. See `rarefit models keep {name} --help`."
    elif not rollout["retrain"]:
        body["reason"] = "Retraining is turned off."
    elif rollout["canary"] or rollout["shadow"]:
        body["reason"] = "A canary or a shadow is under way, and a new version would end it."
    else:
        outcomes = system.outcomes.latest_with_rows(name, MOST_OUTCOMES)
        if lack := _lack(system, name, state["version"], outcomes):
            body["reason"] = lack
        else:
            once = f"retrain {name}@{state['version']} through {outcomes[0].id} of {len(outcomes)}"
            job = submit(system, "retrain", {"name": name}, idempotency_key=once)
            if job["finished_at"]:
                body["reason"] = f"Job {job['id']} has tried these outcomes, and {job['status']}."
            else:
                body["job_id"], body["reason"] = job["id"], f"Job {job['id']} retrains it."
    return body


def retrain(system: System, asked: Json, progress: Progress) -> Commit:
    from rarefit.training.pipeline import train

    name = asked["name"]
    stored = system.registry.resolve(name)
    current, cases = load_version(system, stored), evidence.kept_cases(system, name)
    # Rows that a version with fewer columns kept cannot serve.
    cases = [case for case in cases if case.row.keys() >= set(current.schema.names)]
    split = len(cases) - round(GATE_SHARE * len(cases))
    dataset = _as_dataset(system, name, current, cases[:split])
    earlier = current.report["lineage"].get("options", {})
    options = earlier | {"objective": current.report["objective"], "prevalence": None}
    snapshot = system.snapshots.current()
    model = train(dataset, TrainingOptions(**options), snapshot=snapshot, progress=progress)
    origin = {"retrained_from": stored.number, "outcomes_through": cases[-1].made_at}
    model = replace(model, report=model.report | {"lineage": model.report["lineage"] | origin})

    def latest_cases(number: int, *both: "Model") -> Evidence:
        since = registered_at(system, name, number)
        later = [case for case in cases[split:] if case.made_at >= since]
        return evidence.from_cases(system, name, later, *both)

    sources = {"the latest kept rows": latest_cases}
    return prepare_version(system, name, model, training=dataset, sources=sources)


def _lack(system: System, name: str, version: int, outcomes: Sequence[Outcome]) -> str | None:
    """Why retraining would be in vain. `outcomes` are newest first."""
    from rarefit.monitoring.comparison import too_thin

    current = load_version(system, system.registry.resolve(name, version))
    if current.roles.weight:
        return f"It was trained with weights, {current.roles.weight!r}, which kept rows lack."
    classes = current.classes
    held_back = round(GATE_SHARE * len(outcomes))
    try:
        y = evidence.label_positions(classes, [outcome.label for outcome in outcomes])
    except InvalidInput as problem:
        return f"The outcomes do not suit version {version}. {problem}"
    for part, labels in (("judge it on", y[:held_back]), ("train on", y[held_back:])):
        if lack := too_thin(labels, np.arange(len(labels)), classes):
            return f"Too few kept rows have outcomes to {part}: {lack}."
    # Trying again and again on much the same rows would get a version through by luck.
    latest = system.listings.version(name, system.registry.numbers(name)[-1])
    if made_at(outcomes[held_back // 2].id) <= latest["lineage"].get("outcomes_through", 0):
        return f"Too few outcomes are new since version {latest['version']} was retrained."
    return None


def _as_dataset(system: System, name: str, current: "Model", cases: Sequence[Case]) -> Dataset:
    """With the current version's columns and classes, so that no caller has to change."""
    y = evidence.label_positions(current.classes, [case.label for case in cases])
    if len(np.unique(y)) < len(current.classes):
        raise InvalidInput(f"The kept rows of {name!r} no longer hold every class.")
    rows = [case.row for case in cases]
    schema, weights = schema_for(current.schema, rows), evidence.case_weights(system, name, cases)
    return Dataset(
        name=f"kept rows of {name}",
        roles=current.roles,
        schema=schema,
        values=bind_rows(schema, rows).values,
        y=y,
        classes=current.classes,
        weights=None if (weights == 1).all() else weights,
    )
