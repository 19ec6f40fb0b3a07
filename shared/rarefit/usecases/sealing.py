"""Turn answered requests into a batch with its tally, and write the two together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rarefit.monitoring.kept import pack_rows
from rarefit.monitoring.records import made_at, make_records, new_batch_id
from rarefit.monitoring.tally import Tally
from rarefit.storage.predictions import Batch
from rarefit.storage.system import System
from rarefit.storage.tallies import hour_of, log_lock
from rarefit.tables.bound import Bound
from rarefit.tables.schema import Floats, Integers, Schema
from rarefit.usecases.outcomes import count_waiting
from rarefit.usecases.routing import Served


class Shadowing(NamedTuple):
    version: Served
    bind: Callable[[Schema], Bound]  # the request's own cells: the shadow has its own schema


class Answered(NamedTuple):
    tokens: bytes
    bound: Bound
    probabilities: Floats
    predicted: Integers
    shadowing: Shadowing | None


@dataclass(eq=False)
class Gathering:
    served: Served
    keeps_rows: bool
    shadow: Served | None
    id: str = field(default_factory=new_batch_id)
    requests: list[Answered] = field(default_factory=list)
    rows: int = 0
    size: int = 0


class Sealed(NamedTuple):
    batch: Batch
    tally: Tally
    counts: Floats

    @property
    def size(self) -> int:
        return self.batch.records.nbytes + len(self.batch.kept or b"") + self.counts.nbytes


def seal_answers(gathering: Gathering) -> Sealed:
    served = gathering.served
    tokens, bounds, probabilities, predicted, _ = zip(*gathering.requests, strict=True)
    values = np.concatenate([bound.values for bound in bounds])
    records = make_records(
        b"".join(tokens), values, *map(np.concatenate, (probabilities, predicted))
    )
    kept = pack_rows(served.model.schema, bounds) if gathering.keeps_rows else None
    return _tallied(
        Batch(gathering.id, served.name, served.number, False, records, kept), served, values
    )


def seal_shadow(
    gathering: Gathering, shadow: Served, bound: list[tuple[Answered, Floats]]
) -> Sealed:
    values = np.concatenate([values for _, values in bound])
    probabilities = shadow.model.probabilities(values)
    predicted = shadow.model.decision(probabilities)
    tokens = b"".join(request.tokens for request, _ in bound)
    records = make_records(tokens, values, probabilities, predicted)
    sealed = _tallied(
        Batch(gathering.id, shadow.name, shadow.number, True, records), shadow, values
    )
    answered = np.concatenate([request.predicted for request, _ in bound])
    is_same = [[a == b for b in shadow.model.classes] for a in gathering.served.model.classes]
    sealed.tally.shadowed[:] = len(values), np.array(is_same)[answered, predicted].sum()
    return sealed


def _tallied(batch: Batch, served: Served, values: Floats) -> Sealed:
    tally = Tally.empty(len(served.model.classes))
    tally.add_predictions(batch.records)
    return Sealed(batch, tally, served.profile.count(values))


def write_sealed(system: System, sealed: list[Sealed]) -> None:
    with system.database.write(log_lock(sealed[0].batch.model)):
        for batch, tally, counts in sealed:
            if system.predictions.add(batch):
                hour = hour_of(made_at(batch.id))
                system.tallies.add(batch.model, batch.version, hour, tally, counts)
                count_waiting(system, batch)
