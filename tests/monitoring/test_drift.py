from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks.drift import alarms, with_doubled_prevalence
from rarefit.monitoring.profile import make_profile
from rarefit.usecases.monitoring import monitor
from tests.tables_made import payments
from tests.versions_made import RIDGE, fit, register, send

THYROID = Path(__file__).parents[2] / "examples" / "thyroid.csv"
WINDOWS = 15


@cache
def real_table(name):
    """The label is last."""
    if name == "thyroid":
        return pd.read_csv(THYROID)
    table = (load_digits if name == "digits" else load_breast_cancer)(as_frame=True).frame
    return table.assign(target=table["target"] == 8) if name == "digits" else table


@cache
def split(name, seed, candidate=RIDGE):
    """A model and its profile from a half of the table, and the other half."""
    table = real_table(name).sample(frac=1, random_state=seed)
    model, dataset = fit(table[: len(table) // 2], candidate)
    return model, make_profile(model, dataset), table[len(table) // 2 :]


@pytest.mark.parametrize("name", ["thyroid", "digits", "cancer"])
def test_undisturbed_windows_of_real_tables_seldom_raise_an_alarm(name):
    raised = []
    for seed, candidate in enumerate([RIDGE, RIDGE, RIDGE, "none+LGBMClassifier"]):
        model, profile, rest = split(name, seed, candidate)
        for size in np.linspace(100, len(rest), WINDOWS, dtype=int):
            raised.append(alarms(model, profile, rest.sample(size, random_state=size)))
    assert np.mean([bool(each) for each in raised]) < 0.05, raised


@pytest.mark.parametrize(
    ("column", "disturb"),
    [
        ("age", lambda age: age + 10),
        ("TSH", lambda tsh: tsh * 1000),
        ("TT4", lambda thyroxine: thyroxine / 12.87),
        ("T4U", lambda uptake: uptake.where(np.arange(len(uptake)) % 3 > 0)),
        ("sex", lambda sex: sex.replace({"F": "female"})),
    ],
    ids=["shifted", "a larger unit", "a smaller unit", "missing", "unseen"],
)
def test_a_disturbed_column_is_named(column, disturb):
    model, profile, rest = split("thyroid", 0, RIDGE)
    window = rest[:500].assign(**{column: lambda table: disturb(table[column])})
    assert alarms(model, profile, window) & set(rest.columns) == {column}


@pytest.mark.parametrize("name", ["thyroid", "digits"])
def test_a_doubled_prevalence_is_caught(name):
    model, profile, rest = split(name, 3, "none+LGBMClassifier")
    window = with_doubled_prevalence(rest, model.classes[-1], 2000)
    assert "prevalence" in alarms(model, profile, window)


def test_a_doubled_prevalence_shows_in_the_alert_rate_before_any_outcome(fitted):
    window = with_doubled_prevalence(payments(4000, 400, seed=1), "yes", 2000)
    assert "alert_rate" in alarms(fitted[0], make_profile(*fitted), window, with_outcomes=False)


def test_a_downsampled_table_is_profiled_at_its_true_prevalence():
    whole = payments(20_000, 400)
    model, dataset = fit(whole[(whole["fraud"] == "yes") | (whole.index < 800)], prevalence=0.02)
    assert alarms(model, make_profile(model, dataset), payments(5000, 100, seed=1)) == set()


def test_dates_that_move_on_are_no_drift():
    table = payments(1000, 100)
    table.insert(0, "day", pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index % 90, "D"))
    model, dataset = fit(table)
    next_year = table.assign(day=table["day"] + pd.Timedelta(days=365))
    assert "day" not in alarms(model, make_profile(model, dataset), next_year)


def test_an_alarm_passes_once_the_traffic_is_mended(system, fitted, later):
    register(system, "fraud", fitted)
    table = payments(2000, 200, seed=1)
    send(system, "fraud", table[:50].assign(amount=0))
    assert monitor(system, "fraud")["status"] == "too few"
    send(system, "fraud", table.assign(amount=table["amount"] * 100))
    body = monitor(system, "fraud")
    assert body["alarms"][0]["message"] == "Column 'amount' has higher values than in training."
    later(30)
    send(system, "fraud", table)
    body = monitor(system, "fraud")
    assert (body["status"], len(body["series"])) == ("ok", 2)
