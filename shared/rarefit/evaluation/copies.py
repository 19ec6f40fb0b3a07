"""Keep rows that were copied before upload from inflating an estimate."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rarefit.errors import InvalidInput
from rarefit.evaluation.sampling import row_hashes
from rarefit.tables.dataset import Dataset
from rarefit.tables.schema import Floats, Integers

CHANCE_ROWS = 20_000


def guard_against_copies(dataset: Dataset) -> Dataset:
    """Undo oversampling by hand, and tie other copies together so that no fold parts them.

    Rows that coincide by chance, as in a table of a few categories, are left alone: new rows will
    coincide with them too.
    """
    _, identity = np.unique(row_hashes(dataset.values), return_inverse=True)
    if identity.max() + 1 == len(dataset):
        return dataset
    by_class = [np.flatnonzero(dataset.y == label) for label in range(len(dataset.classes))]
    copied = np.array([_more_alike_than_chance(dataset.values, rows) for rows in by_class])
    if not copied.any():
        return dataset
    firsts = [rows[np.unique(identity[rows], return_index=True)[1]] for rows in by_class]
    distinct = np.array([len(rows) for rows in firsts])
    repeated = 1 - distinct / np.maximum(dataset.class_counts, 1)
    oversampled = copied & (repeated > max(0.3, 5 * repeated[distinct.argmax()]))
    if oversampled.any():
        if distinct[oversampled].min() < 2:
            label = dataset.classes[int(np.flatnonzero(oversampled & (distinct < 2))[0])]
            raise InvalidInput(f"Every row of class {label!r} is a copy of one row. Add others.")
        kept = [firsts[i] if oversampled[i] else by_class[i] for i in range(len(by_class))]
        rows = np.sort(np.concatenate(kept))
        note = (
            f"{len(dataset) - len(rows):,} rows are exact copies within a rare class, as if it was "
            "oversampled before. Each row is counted once."
        )
        dataset, identity = dataset.take(rows), identity[rows]
        dataset = replace(dataset, notes=(*dataset.notes, note))
    return replace(dataset, groups=_joined(identity, dataset.groups))


def _more_alike_than_chance(values: Floats, rows: Integers) -> bool:
    random = np.random.default_rng(0)
    sample = values[random.permutation(rows)[:CHANCE_ROWS]]
    distinct = len(np.unique(row_hashes(sample)))
    by_chance = len(np.unique(row_hashes(random.permuted(sample, axis=0))))
    return distinct < 0.7 * by_chance or len(sample) - distinct > 5 * (len(sample) - by_chance)


def _joined(identity: Integers, groups: Integers | None) -> Integers:
    """Groups in which two rows are together if they are in either grouping."""
    if groups is None:
        return identity
    size = identity.max() + groups.max() + 2
    links = coo_array((np.ones(len(groups)), (identity, identity.max() + 1 + groups)), (size, size))
    joined: Integers = connected_components(links, directed=False)[1][identity].astype(np.int64)
    return joined
