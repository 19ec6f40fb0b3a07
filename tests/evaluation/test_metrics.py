import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as reference

from rarefit.evaluation.calibrating import fit_calibration
from rarefit.evaluation.metrics import COMPOSITE_PARTS, measure
from rarefit.scoring.calibration import softmax


@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_metric_agrees_with_scikit_learn_under_weights_and_ties(n_classes):
    random = np.random.default_rng(n_classes)
    y, weights = random.integers(n_classes, size=300), random.random(300)
    truth = np.eye(n_classes)[y]
    scores = softmax(truth + random.integers(3, size=truth.shape))
    predicted = scores.argmax(axis=1)
    average, columns = ("binary", 1) if n_classes == 2 else ("macro", slice(None))
    decided = {"y_true": y, "y_pred": predicted, "sample_weight": weights}
    ranked = {"y_true": truth[:, columns], "y_score": scores[:, columns], "sample_weight": weights}
    expected = {
        "balanced_accuracy": reference.balanced_accuracy_score(**decided),
        "f1": reference.f1_score(**decided, average=average),
        "precision": reference.precision_score(**decided, average=average),
        "recall": reference.recall_score(**decided, average=average),
        "mcc": reference.matthews_corrcoef(**decided),
        "kappa": reference.cohen_kappa_score(y, predicted, sample_weight=weights),
        "roc_auc": reference.roc_auc_score(**ranked),
        "average_precision": reference.average_precision_score(**ranked),
        "brier": reference.mean_squared_error(
            truth[:, columns], scores[:, columns], sample_weight=weights
        ),
    }
    found = measure(y, scores, predicted, weights)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["composite"] == pytest.approx(np.mean([found[name] for name in COMPOSITE_PARTS]))
    assert measure(y, scores, predicted)["g_mean"] == pytest.approx(
        geometric_mean_score(y, predicted, average=average)
    )


def test_calibration_undoes_the_distortion_that_resampling_causes():
    random = np.random.default_rng(0)
    logits = np.column_stack([np.zeros(20_000), random.normal(-3, 1.2, 20_000)])
    truth = softmax(logits)
    y = (random.random(20_000) < truth[:, 1]).astype(int)
    distorted = softmax(1.5 * logits + [0, 4])
    assert np.abs(fit_calibration(distorted, y)(distorted) - truth).mean() < 0.005


def test_calibration_never_turns_scores_round():
    y = np.repeat([0, 1], [90, 10])
    backwards = softmax(np.column_stack([np.zeros(100), np.linspace(3, -3, 100)]))
    calibration = fit_calibration(backwards, y)
    assert calibration.slope > 0
    assert calibration(backwards)[:, 1].mean() == pytest.approx(0.1, abs=0.02)
