"""Samples of a dataset that do not depend on the order of its rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rarefit.tables.dataset import Dataset
from rarefit.tables.schema import Floats, Integers

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Bounds:
    """How large a sample may be: wide tables and those with many classes get fewer rows."""

    fewest_rows: int
    most_rows: int
    most_cells: int
    keep_rare: int

    def sample(self, dataset: Dataset, seed: int = 0) -> Dataset:
        # A booster grows a tree for each class, unless there are only two.
        n_classes = len(dataset.classes)
        cells_a_row = len(dataset.schema.columns) * (n_classes if n_classes > 2 else 1)
        rows = int(np.clip(self.most_cells // cells_a_row, self.fewest_rows, self.most_rows))
        return dataset.take(sample_rows(dataset, rows, keep_rare=self.keep_rare, seed=seed))


def row_hashes(values: Floats) -> NDArray[np.uint64]:
    hashes = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        # NaN and zero each have several bit patterns.
        hashes ^= (np.fmax(column, -np.inf) + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _GOLDEN
        hashes += _GOLDEN
    return hashes


def sample_rows(dataset: Dataset, most_rows: int, *, keep_rare: int, seed: int = 0) -> Integers:
    """About `most_rows` shuffled rows, in proportion except that a class keeps `keep_rare`."""
    random = np.random.default_rng(seed)
    counts = dataset.class_counts
    kept = np.minimum(counts, min(keep_rare, max(most_rows // len(counts), 5)))
    proportional = counts * min(1.0, most_rows / len(dataset))
    lifted = proportional < kept
    rest = max(most_rows - kept[lifted].sum(), 0) / max(counts[~lifted].sum(), 1)
    quotas = np.clip(np.round(counts * rest), kept, counts).astype(np.int64)
    order = np.argsort(row_hashes(dataset.values))
    labels = dataset.y[order]
    rows = [
        random.choice(order[labels == label], quota, replace=False)
        for label, quota in enumerate(quotas)
    ]
    return random.permutation(np.concatenate(rows))


def separation(matrix: Floats, y: Integers) -> Floats:
    """For each column, how far its means differ between the classes."""
    centred = matrix - matrix.mean(axis=0)
    means = np.array([centred[y == label].mean(axis=0) for label in np.unique(y)])
    ratios: Floats = means.var(axis=0) / (centred.var(axis=0) + 1e-12)
    return ratios


def most_separating(matrix: Floats, y: Integers, count: int) -> Integers:
    """The columns that separate the classes best, in their own order."""
    return np.sort(np.argsort(-separation(matrix, y), kind="stable")[:count])
