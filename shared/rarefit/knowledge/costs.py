"""Estimate how long a candidate takes, from how long it took on the known datasets."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import nnls

from rarefit.candidates.catalogue import Candidate, catalogue
from rarefit.knowledge.snapshot import Snapshot
from rarefit.tables.schema import Floats

UNKNOWN_CAUTION = 3.0  # a candidate that was never timed is taken for this many typical ones


@dataclass(frozen=True)
class Costs:
    by_candidate: dict[str, Floats]
    typical: Floats

    def seconds(self, candidate: Candidate, rows: float, columns: float, classes: int) -> float:
        """One core's time to fit on so many rows, and to score half as many."""
        rates = self.by_candidate.get(candidate.id, UNKNOWN_CAUTION * self.typical)
        return float(
            rates @ _work(np.array([[rows, columns, classes]]), candidate.compares_rows)[0]
        )


@lru_cache(maxsize=4)
def fit_costs(snapshot: Snapshot) -> Costs:
    shapes = np.array(
        [
            (e.fitted_rows, e.meta_features.get("size.encoded_columns") or e.columns, e.classes)
            for e in snapshot.entries
        ]
    )
    seconds = snapshot.table("fit_seconds") + snapshot.table("predict_seconds") * shapes[:, :1] / 2
    rates = {}
    for name, times in zip(snapshot.candidates, seconds.T, strict=True):
        if name in catalogue() and (timed := times > 0).any():
            work = _work(shapes[timed], catalogue()[name].compares_rows)
            # Halfway between relative and absolute error: large tables are what costs are for.
            scale = np.sqrt(times[timed])
            rates[name] = nnls(work / scale[:, None], scale)[0]
    return Costs(rates, np.mean(list(rates.values()), axis=0))


def _work(shapes: Floats, compares_rows: bool) -> Floats:
    """The terms that a fit's time is a sum of, in units that keep them near one."""
    rows, columns = shapes[:, 0] / 1000, shapes[:, 1] / 20
    outputs = np.where(shapes[:, 2] > 2, shapes[:, 2], 1)
    once = [np.ones_like(rows), rows, rows * columns]
    pairs = [rows**2 * compares_rows, rows**2 * columns * compares_rows]
    return np.column_stack(once + [term * outputs for term in once] + pairs)
