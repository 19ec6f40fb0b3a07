import numpy as np
import pandas as pd
import pytest

from rarefit.errors import InvalidInput
from rarefit.evaluation.copies import guard_against_copies
from rarefit.evaluation.folds import make_folds
from tests.tables_made import as_dataset, payments


def test_every_row_is_tested_once_and_the_rare_rows_are_spread_evenly():
    dataset = as_dataset(payments())
    folds = make_folds(dataset, 5, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(400))
    assert [dataset.y[fold.test].sum() for fold in folds] == [8] * 5


def test_an_entity_is_never_on_both_sides():
    dataset = as_dataset(payments(), groups=np.arange(400) // 7)
    for fold in make_folds(dataset, 5, seed=0):
        assert not set(dataset.groups[fold.train]) & set(dataset.groups[fold.test])


def test_no_fold_learns_from_the_future_or_the_same_moment():
    dataset = as_dataset(payments(), times=np.random.default_rng(0).integers(50, size=400))
    for fold in make_folds(dataset, 5, seed=0):
        assert dataset.times[fold.train].max() < dataset.times[fold.test].min()


def test_rare_rows_all_in_one_group_are_refused():
    table = payments()
    groups = np.where(table["fraud"] == "yes", 999, np.arange(400))
    with pytest.raises(InvalidInput, match="too few groups"):
        make_folds(as_dataset(table, groups=groups), 5, seed=0)


def test_oversampling_by_hand_is_undone_aloud():
    table = payments()
    guarded = guard_against_copies(
        as_dataset(pd.concat([table, *[table[table.fraud == "yes"]] * 4]))
    )
    assert guarded.class_counts.tolist() == [360, 40]
    assert "160 rows are exact copies" in guarded.notes[-1]


def test_oversampling_until_the_classes_are_level_is_undone_too():
    table = payments()
    balanced = pd.concat([table, *[table[table.fraud == "yes"]] * 8])
    assert guard_against_copies(as_dataset(balanced, positive="yes")).class_counts[1] == 40


def test_a_table_pasted_twice_keeps_each_pair_together():
    guarded = guard_against_copies(as_dataset(pd.concat([payments()] * 2)))
    assert np.array_equal(guarded.groups[:400], guarded.groups[400:])


def test_rows_that_coincide_by_chance_are_left_alone():
    dataset = as_dataset(payments()[["channel", "new_card", "fraud"]])
    assert guard_against_copies(dataset) is dataset
