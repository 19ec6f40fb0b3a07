import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from rarefit.reports import curves
from rarefit.reports.charts import Axis, Chart, Line
from rarefit.reports.timelines import timelines
from rarefit.reports.tradeoff import Tradeoff
from rarefit.reports.wording import count, percent
from rarefit.scoring.model import HeldOut


def held_out(scores, seed=0):
    """Rows whose labels bear their scores out."""
    random = np.random.default_rng(seed)
    y = (random.random(len(scores)) < scores).astype(np.int64)
    weights = random.uniform(0.5, 2, len(y))
    return HeldOut(np.column_stack([1 - scores, scores]), y, weights, np.arange(len(y)))


@pytest.fixture(scope="module")
def rows():
    return held_out(np.random.default_rng(1).beta(0.3, 3, 20_000).round(3))


def test_each_step_counts_as_scikit_learn_does_with_ties_and_weights(rows):
    steps = Tradeoff.in_steps(rows, 0.1234)
    assert steps.thresholds[steps.step_of(0.1234)] == 0.1234
    for at in range(0, len(steps.thresholds), 9):
        flagged = rows.probabilities[:, 1] >= steps.thresholds[at]
        expected = confusion_matrix(rows.y, flagged, sample_weight=rows.weights)[:, 1]
        assert [steps.false_alarms[at], steps.caught[at]] == pytest.approx(expected)


def test_the_area_under_the_drawn_curve_is_the_roc_auc(rows):
    x, y = np.array(curves.roc(Tradeoff.in_detail(rows), np.eye(2)).lines[0].points).T
    expected = roc_auc_score(rows.y, rows.probabilities[:, 1], sample_weight=rows.weights)
    assert -np.trapezoid(y, x) == pytest.approx(expected, abs=0.002)


def test_reliability_tells_true_probabilities_from_halved_ones(rows):
    said, seen = np.array(curves.reliability(rows).lines[0].points).T
    assert seen == pytest.approx(said, abs=0.06)
    halved = HeldOut(rows.probabilities / 2, rows.y, rows.weights, rows.entities)
    said, seen = np.array(curves.reliability(halved).lines[0].points).T
    assert seen == pytest.approx(2 * said, abs=0.06)


def test_a_model_that_gives_one_probability_can_still_be_drawn():
    flat = held_out(np.full(200, 0.1))
    nothing_flagged = np.array([[180.0, 0], [20, 0]])
    for chart in (
        curves.reliability(flat),
        curves.precision_recall(Tradeoff.in_detail(flat), nothing_flagged),
        curves.threshold_tradeoff(Tradeoff.in_steps(flat, 0.5), 0.5),
    ):
        assert chart.path(chart.lines[0]).startswith("M")
        assert "nan" not in "".join(map(chart.path, chart.lines))


def test_a_missing_value_leaves_a_gap():
    line, axis = Line("", [(0, 0), (0.25, 0.5), (0.5, None), (1, 1)]), Axis.up_to("", 1)
    assert Chart("", "", axis, axis, [line]).path(line) == "M0 100L25 50M100 0"


def test_an_idle_day_has_no_predictions_and_no_alert_rate():
    point = {"predictions": 50, "alert_rate": 0.1, "outcomes": 0}
    series = [point | {"start": f"2026-03-0{day}T00:00:00Z"} for day in (1, 3)]
    body = {"step": "day", "series": series, "drift": {"alert_rate": {"expected": 0.1}}}
    traffic, alerts = ([y for _, y in chart.lines[0].points] for chart in timelines(body))
    assert (traffic, alerts) == ([50, 0, 50], [0.1, None, 0.1])


@pytest.mark.parametrize(
    ("share", "words"),
    [(0, "0%"), (0.00034, "0.034%"), (0.1, "10%"), (0.9999, ">99.9%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_none_or_all(share, words):
    assert percent(share) == words


def test_a_count_by_small_weights_is_not_rounded_to_none():
    assert list(map(count, [0, 0.043, 7, 9.97, 1234.4])) == ["0", "0.043", "7", "10", "1,234"]
