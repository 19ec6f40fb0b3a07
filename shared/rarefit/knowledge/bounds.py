"""How much of a dataset the knowledge base learns from."""

from dataclasses import dataclass

import numpy as np

from rarefit.evaluation.protocols import Protocol
from rarefit.evaluation.sampling import sample_rows
from rarefit.tables.dataset import Dataset

PROTOCOL = Protocol(as_paper=False, folds=3)


@dataclass(frozen=True)
class Bounds:
    fewest_rows: int
    most_rows: int
    most_cells: int
    keep_rare: int

    def sample(self, dataset: Dataset) -> Dataset:
        # A booster grows a tree for each class, unless there are only two.
        n_classes = len(dataset.classes)
        cells_a_row = len(dataset.schema.columns) * (n_classes if n_classes > 2 else 1)
        rows = int(np.clip(self.most_cells // cells_a_row, self.fewest_rows, self.most_rows))
        return dataset.take(sample_rows(dataset, rows, keep_rare=self.keep_rare))


BASE_BOUNDS = Bounds(fewest_rows=600, most_rows=2_500, most_cells=50_000, keep_rare=80)
GRID_BOUNDS = Bounds(fewest_rows=300, most_rows=400, most_cells=8_000, keep_rare=50)
