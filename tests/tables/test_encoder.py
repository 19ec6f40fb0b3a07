import json

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from rarefit.tables.binding import bind_rows
from rarefit.tables.encoder import Encoder
from rarefit.tables.encoder_fitting import fit_encoder
from tests.tables_made import as_dataset, payments


def test_missing_unseen_and_enormous_values_become_finite_numbers():
    dataset = as_dataset(payments())
    encoder, _ = fit_encoder(dataset)
    blank = dict.fromkeys(dataset.schema.names)
    rows = [blank, blank | {"channel": "pigeon", "amount": 1.7e308, "age": -1.7e308}]
    assert np.isfinite(encoder.transform(bind_rows(dataset.schema, rows).values)).all()


def test_a_stored_encoder_gives_the_same_matrix():
    table = payments()
    table.insert(0, "shop", [f"s{i % 60}" for i in range(len(table))])
    dataset = as_dataset(table)
    encoder, _ = fit_encoder(dataset)
    stored = Encoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False)))
    assert np.array_equal(stored.transform(dataset.values), encoder.transform(dataset.values))


def test_a_category_with_many_levels_stays_narrow_and_does_not_spell_the_label():
    random = np.random.default_rng(0)
    shops = [f"s{i}" for i in random.integers(1500, size=6000)]
    dataset = as_dataset(pd.DataFrame({"shop": shops, "y": random.random(6000) < 0.2}))
    _, matrix = fit_encoder(dataset)
    assert matrix.shape[1] <= 12
    assert abs(roc_auc_score(dataset.y, matrix[:, 0]) - 0.5) < 0.04


def test_a_date_tells_its_weekday():
    days = pd.Series(pd.date_range("2024-01-01", periods=140).repeat(2))
    dataset = as_dataset(pd.DataFrame({"day": days, "sunday": days.dt.day_of_week == 6}))
    _, matrix = fit_encoder(dataset)
    assert max(roc_auc_score(dataset.y, column) for column in matrix.T) == 1


def test_a_long_table_is_encoded_as_its_parts_are():
    dataset = as_dataset(payments(rows=60_000, rare=600))
    encoder, matrix = fit_encoder(dataset)
    parts = [encoder.transform(part) for part in np.array_split(dataset.values, 7)]
    np.testing.assert_allclose(matrix, np.concatenate(parts), atol=1e-12)
