"""The learned ranking: predict every candidate's regret from a dataset's meta-features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from rarefit.knowledge.snapshot import Snapshot
from rarefit.recommender.ranking import Ranking
from rarefit.recommender.similarity import Measures, as_vector, known_vectors


def rank_learned(
    snapshot: Snapshot, measures: Measures, among: Sequence[str], metric: str
) -> Ranking:
    names = [n for n in measures if not n.startswith("pymfe.")]
    known, vector = (
        np.nan_to_num(known_vectors(snapshot, names)),
        np.nan_to_num(as_vector(measures, names)),
    )
    regrets = snapshot.regrets(metric)
    forest = ExtraTreesRegressor(50, min_samples_leaf=3, random_state=0).fit(known, regrets)
    predicted = dict(zip(snapshot.candidates, forest.predict([vector])[0]))
    distances = (forest.apply(known) != forest.apply([vector])).mean(axis=1)
    order = sorted(among, key=predicted.__getitem__)
    near = np.argsort(distances)[:3].tolist()
    best = float(np.nanmax(snapshot.table(metric)[near]))
    return Ranking(
        order, {n: best - float(predicted[n]) for n in order}, distances, dict.fromkeys(order, near)
    )
