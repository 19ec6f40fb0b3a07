"""The race's sense of time: what is left, and what a recipe would cost on this machine."""

import time
from dataclasses import dataclass, field

import numpy as np

from rarefit.knowledge.costs import Costs
from rarefit.training.arena import Arena
from rarefit.training.trials import Recipe

# A tiny table is planned as if on a slow machine, so that a seed gives one result, not one for
# each state of the CPU. It has nothing to gain from the time that this leaves unused.
TINY_ROWS = 250
TINY_PACE = 2.5


@dataclass
class Clock:
    arena: Arena
    costs: Costs
    started: float
    budget: float
    threads: int
    _paces: list[float] = field(default_factory=lambda: [1.0])
    _charged: float = 0.0

    @property
    def is_tiny(self) -> bool:
        return len(self.arena.dataset) <= TINY_ROWS

    @property
    def _least_pace(self) -> float:
        return TINY_PACE if self.is_tiny else 0.0

    @property
    def left(self) -> float:
        return self.budget - max(time.perf_counter() - self.started, self._charged)

    @property
    def waves(self) -> int:
        return -(-len(self.arena.parts) // self.threads)

    @property
    def closing_seconds(self) -> float:
        """For what follows the refit: the export, the fair estimate and the importances."""
        return (
            0.15
            + 0.03 * self.budget
            + 1.2e-5 * self.arena.held_out.y.size * len(self.arena.dataset.classes)
        )

    def expected_fit(self, recipe: Recipe) -> float:
        """Seconds for one fold."""
        return self._reference(recipe) * max(float(np.median(self._paces)), self._least_pace)

    def record(self, recipe: Recipe, seconds: float, folds: int) -> float:
        """Learn from the time that a fold took, and return the time to plan with."""
        reference = self._reference(recipe)
        self._paces.append(seconds / reference)
        self._charged += reference * self._least_pace * -(-folds // self.threads)
        return max(seconds, reference * self._least_pace)

    def _reference(self, recipe: Recipe) -> float:
        dataset = self.arena.dataset
        rows = recipe.rows * len(self.arena.parts[-1].y) / len(dataset)
        seconds = self.costs.seconds(recipe.candidate, rows, self.arena.width, len(dataset.classes))
        return float(seconds * 2**recipe.doublings + 1e-3)
