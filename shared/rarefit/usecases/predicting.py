"""Score rows with a registered version."""

import time
from collections.abc import Iterable
from functools import lru_cache, partial
from secrets import token_hex
from typing import TYPE_CHECKING

from rarefit.bodies import Json
from rarefit.errors import Unavailable
from rarefit.storage.registry import StoredVersion
from rarefit.storage.system import System
from rarefit.tables.binding import Bound
from rarefit.usecases.loading import load_version

if TYPE_CHECKING:
    from rarefit.scoring.model import Model

RESOLVE_EVERY_SECONDS = 0.5


class LoadedModels:
    """The versions that this process serves, by name and alias or number."""

    def __init__(self, system: System) -> None:
        self._registry = system.registry
        self._load = lru_cache(maxsize=32)(partial(load_version, system))
        self._resolved: dict[tuple[str, str | int], tuple[StoredVersion, float]] = {}

    def find(self, name: str, which: str | int) -> tuple[StoredVersion, "Model"]:
        version, fresh_until = self._resolved.get((name, which), (None, 0.0))
        if version is None or time.monotonic() > fresh_until:
            try:
                version = self._registry.resolve(name, which)
            except Unavailable:
                if version is None:
                    raise
            self._resolved[name, which] = version, time.monotonic() + RESOLVE_EVERY_SECONDS
        return version, self._load(version)


def predict(version: StoredVersion, model: "Model", batches: Iterable[Bound]) -> Json:
    predictions, warnings = [], []
    for batch in batches:
        probabilities = model.probabilities(batch.values)
        warnings += batch.warnings
        for chosen, row in zip(model.decision(probabilities), probabilities.tolist(), strict=True):
            answer = {
                "id": token_hex(12),
                "prediction": model.classes[chosen],
                "probability": row[-1],
            }
            if len(row) > 2:
                every = dict(zip(map(str, model.classes), row, strict=True))
                answer |= {"probability": row[chosen], "probabilities": every}
            predictions.append(answer)
    return {
        "model": version.model,
        "version": version.number,
        "predictions": predictions,
        "warnings": list(dict.fromkeys(warnings)),
    }
