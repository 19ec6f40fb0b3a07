"""Meta-features on a common scale, on which distances between datasets mean something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from rarefit.knowledge.snapshot import Snapshot
from rarefit.tables.schema import Floats, Integers

NEIGHBOURHOOD = 15

Measures = Mapping[str, float | None]


def as_vector(measures: Measures, names: Sequence[str]) -> Floats:
    return np.array([measures.get(name) for name in names], dtype=np.float64)


def nearest(distances: Floats) -> Integers:
    """The known datasets that count as similar."""
    return np.argsort(distances, kind="stable")[:NEIGHBOURHOOD]


def with_known(snapshot: Snapshot, measures: Measures, names: Sequence[str]) -> Floats:
    """The known datasets' measures and then these, with zero for what could not be measured."""
    return np.nan_to_num(np.vstack([snapshot.measures(names), as_vector(measures, names)]))


@dataclass(frozen=True, eq=False)
class RankScale:
    """Each measure as its rank among the known datasets, so that none dominates by its units."""

    names: Sequence[str]
    known: Floats

    @classmethod
    def of(cls, snapshot: Snapshot, names: Sequence[str]) -> Self:
        return cls(names, snapshot.measures(names))

    def distances(self, measures: Measures) -> Floats:
        """From 0 (the same in every measure) to 1, for each known dataset."""
        ranks = _ranks(np.vstack([self.known, as_vector(measures, self.names)]))
        distances: Floats = cdist(ranks[-1:], ranks[:-1])[0]
        return distances

    def loneliest(self) -> float:
        """The farthest that a known dataset lies from its nearest neighbour."""
        ranks = _ranks(self.known)
        return float((cdist(ranks, ranks) + np.eye(len(ranks))).min(axis=1).max())


def _ranks(vectors: Floats) -> Floats:
    ranks = rankdata(np.nan_to_num(vectors), axis=0) / len(vectors)
    scaled: Floats = ranks / np.sqrt(vectors.shape[1])
    return scaled
