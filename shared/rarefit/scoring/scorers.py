"""A fitted pipeline as a chain of steps, which needs none of the libraries that trained it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefit.scoring.steps import Step
from rarefit.tables.blocks import in_blocks
from rarefit.tables.schema import Floats, Integers

_NUMBERS_IN_A_BLOCK = 2**17
_FEWEST_ROWS_IN_A_BLOCK = 32  # below this, matrix products lose their speed


@dataclass(frozen=True, eq=False)
class Scorer(Step):
    """An encoded matrix to class scores."""

    steps: tuple[Step, ...]

    @cached_property
    def width(self) -> int:
        return max((step.width for step in self.steps), default=1)

    def __call__(self, X: Floats) -> Floats:
        rows = _NUMBERS_IN_A_BLOCK // max(self.width, X.shape[1])
        return in_blocks(self._chain, X, max(rows, _FEWEST_ROWS_IN_A_BLOCK))

    def _chain(self, X: Floats) -> Floats:
        for step in self.steps:
            X = step(X)
        return X


@dataclass(frozen=True, eq=False)
class Branches(Step):
    """Chains side by side, each on some of the columns."""

    columns: tuple[Integers, ...]
    chains: tuple[Scorer, ...]

    def __call__(self, X: Floats) -> Floats:
        branches = zip(self.columns, self.chains, strict=True)
        return np.concatenate([chain(X.take(at, axis=1)) for at, chain in branches], axis=1)

    @property
    def width(self) -> int:
        return sum(chain.width for chain in self.chains)
