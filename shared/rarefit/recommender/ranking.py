"""What a recommending method returns."""

from dataclasses import dataclass

from rarefit.tables.schema import Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    order: list[str]  # candidates, best first
    expected: dict[str, float]  # each one's score
    distances: Floats  # to each of the snapshot's datasets
    evidence: dict[str, list[int]]  # for each candidate, the datasets that speak for it
