import numpy as np
import pytest

from rarefit.errors import InvalidInput
from rarefit.training.deciding import redecide
from rarefit.training.objective import Objective
from tests.tables_made import as_dataset, faults, payments
from tests.training.test_training import LINEAR, trained

NEW = payments(rows=20_000, rare=2000, seed=1)


@pytest.fixture(scope="module")
def model():
    return trained(as_dataset(payments(rows=5000, rare=500)), LINEAR, budget=0.5)


def on_new_rows(model):
    alerted, fraud = model.predict(NEW) == "yes", (NEW["fraud"] == "yes").to_numpy()
    return {
        "precision": fraud[alerted].mean(),
        "recall": alerted[fraud].mean(),
        "alert_rate": alerted.mean(),
    }


@pytest.mark.parametrize(
    ("kind", "level", "slack"),
    [("precision", 0.9, 0.04), ("recall", 0.95, 0.025), ("alert_rate", 0.03, 0.008)],
)
def test_a_floor_or_a_rate_holds_on_new_rows(model, kind, level, slack):
    decided = redecide(model, f"{kind}:{level}")
    assert on_new_rows(decided)[kind] == pytest.approx(level, abs=slack)
    assert decided.report["metrics"][kind] == pytest.approx(level, abs=slack)
    assert decided.members is model.members


def test_costs_and_betas_move_the_threshold_the_right_way(model):
    assert redecide(model, "cost:1,19").threshold_ == pytest.approx(0.05)
    assert redecide(model, "cost:[[0,1],[19,0]]").threshold_ == pytest.approx(0.05)
    assert (
        redecide(model, "f2").threshold_
        < redecide(model, "f1").threshold_
        < redecide(model, "f0.5").threshold_
    )


def test_a_floor_that_cannot_be_met_says_so_until_the_objective_changes():
    weak = trained(as_dataset(payments(rows=2000, rare=100)[["channel", "hour", "fraud"]]), LINEAR)
    unmet = redecide(weak, "precision:0.9")
    assert any("cannot be met" in caution for caution in unmet.report["cautions"])
    assert not any("cannot be met" in c for c in redecide(unmet, "f1").report["cautions"])


def test_a_cost_matrix_is_in_sorted_label_order():
    model = trained(as_dataset(faults()), LINEAR)
    dear_cracks = redecide(model, "cost:[[0,200,200],[1,0,1],[1,1,0]]")
    cracks = [np.sum(m.predict(faults(seed=1)) == "crack") for m in (model, dear_cracks)]
    assert cracks[1] > 1.5 * cracks[0]
    with pytest.raises(InvalidInput, match="for two classes"):
        redecide(model, "recall:0.9")


@pytest.mark.parametrize(
    "text", ["f0", "precision:1.5", "recall", "cost:1", "cost:-1,2", "cost:[[0,1]]", "auc"]
)
def test_a_malformed_objective_lists_the_forms(text):
    with pytest.raises(InvalidInput, match="is not an objective"):
        Objective.parse(text)


def test_objectives_are_read_as_people_type_them():
    assert str(Objective.parse(" Alert-Rate: 2% ")) == "alert_rate:0.02"
