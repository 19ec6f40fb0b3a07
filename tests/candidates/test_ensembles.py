import doctest
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score, balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

from rarefit.candidates.balance_cascade import BalanceCascadeClassifier
from rarefit.candidates.self_paced import SelfPacedEnsembleClassifier
from rarefit.candidates.smote_boost import SMOTEBoostClassifier

ENSEMBLES = [BalanceCascadeClassifier, SelfPacedEnsembleClassifier, SMOTEBoostClassifier]


def rare_rows(weights=(0.92, 0.08)):
    return make_classification(
        1200, 8, n_informative=4, n_classes=len(weights), weights=list(weights), random_state=0
    )


@pytest.fixture
def samples(monkeypatch):
    """The rows and labels that each tree is grown on."""
    seen, fit = [], DecisionTreeClassifier.fit

    def record(tree, X, y, **options):
        if len(X) > 1:
            seen.append((X, y))
        return fit(tree, X, y, **options)

    monkeypatch.setattr(DecisionTreeClassifier, "fit", record)
    return seen


@pytest.mark.parametrize(
    "estimator",
    [
        BalanceCascadeClassifier(3, n_estimators=2),
        SelfPacedEnsembleClassifier(5),
        SMOTEBoostClassifier(5),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_the_estimator_checks(estimator):
    for instance, check in estimator_checks_generator(estimator):
        if "array_api" not in check.func.__name__:  # skips itself unless SciPy is set up for it
            check(instance)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_the_documented_example_runs(ensemble):
    failed, tried = doctest.testmod(sys.modules[ensemble.__module__])
    assert tried and not failed


@pytest.mark.parametrize("ensemble", ENSEMBLES)
@pytest.mark.parametrize("rare_label", [0, 1])
def test_finds_the_rare_class_whichever_label_it_has(ensemble, rare_label):
    X, y = rare_rows()
    X, X_new, y, y_new = train_test_split(X, y if rare_label else 1 - y, random_state=0)
    scores = ensemble(random_state=0).fit(X, y).predict_proba(X_new)[:, rare_label]
    assert average_precision_score(y_new == rare_label, scores) > 0.4


@pytest.mark.parametrize("ensemble", [SelfPacedEnsembleClassifier, SMOTEBoostClassifier])
def test_learns_three_classes(ensemble):
    X, X_new, y, y_new = train_test_split(*rare_rows((0.7, 0.2, 0.1)), random_state=0)
    assert balanced_accuracy_score(y_new, ensemble(random_state=0).fit(X, y).predict(X_new)) > 0.6


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_separable_classes_are_separated(ensemble):
    y = (np.arange(200) < 20).astype(int)
    X = y[:, None].astype(float)
    assert (ensemble(random_state=0).fit(X, y).predict(X) == y).all()


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_a_single_rare_row_is_enough_to_fit(ensemble):
    X = np.random.default_rng(0).normal(size=(40, 3))
    assert np.isfinite(ensemble(random_state=0).fit(X, np.arange(40) == 0).predict_proba(X)).all()


def test_a_cascade_says_rare_only_if_every_stage_does():
    X, y = rare_rows()
    cascade = BalanceCascadeClassifier(random_state=0).fit(X, y)
    stage_scores = np.column_stack([stage(X.astype("f4"))[:, 1] for stage in cascade.stages_])
    passes = stage_scores >= cascade.thresholds_
    assert (cascade.predict(X) == passes.all(axis=1)).all()
    assert (cascade.predict_proba(X)[:, 1] > 0.5).tolist() == passes.all(axis=1).tolist()


def test_a_stage_passes_the_planned_share_of_common_rows():
    X, y = rare_rows()
    cascade = BalanceCascadeClassifier(3, n_estimators=20, max_depth=2, random_state=0).fit(X, y)
    passes = cascade.stages_[0](X[y == 0].astype("f4"))[:, 1] >= cascade.thresholds_[0]
    assert passes.mean() == pytest.approx((y.sum() / (y == 0).sum()) ** 0.5, abs=0.01)


def test_self_paced_samples_are_balanced_and_move_towards_the_rare_class(samples):
    y = (np.arange(4000) < 200).astype(int)
    X = np.random.default_rng(0).normal(size=(4000, 1)) + 2 * y[:, None]
    SelfPacedEnsembleClassifier(max_depth=2, random_state=0).fit(X, y)
    assert all(np.bincount(labels).tolist() == [200, 200] for _, labels in samples)
    centres = [rows[labels == 0].mean() for rows, labels in samples]
    assert np.mean(centres[-10:]) > np.mean(centres[:5]) + 0.3


@pytest.mark.parametrize("categorical", [[0], lambda matrix: np.array([0])])
def test_each_round_has_fresh_synthetic_rows_with_whole_categories(samples, categorical):
    X, y = rare_rows()
    X[:, 0] = np.arange(len(X)) % 3
    SMOTEBoostClassifier(2, amount=2, categorical_features=categorical, random_state=0).fit(X, y)
    first, second = (rows[len(X) :] for rows, _ in samples)
    assert len(first) == 2 * y.sum()
    assert not np.array_equal(first, second)
    assert set(first[:, 0]) == {0, 1, 2}
    assert not np.isin(first[:, 1], X[:, 1].astype("f4")).all()


def test_a_categorical_position_past_the_last_column_is_refused():
    with pytest.raises(ValueError, match="categorical_features == 8, must be <= 7"):
        SMOTEBoostClassifier(categorical_features=[8]).fit(*rare_rows())
