import json

import pandas as pd
import pytest

from rarefit.metafeatures.extraction import extract
from tests.tables_made import as_dataset, payments


@pytest.fixture(scope="module")
def measures():
    return extract(as_dataset(payments(rows=2500, rare=200)))


def test_row_order_and_label_spelling_change_nothing(measures):
    table = payments(rows=2500, rare=200).sample(frac=1, random_state=0)
    table["fraud"] = table["fraud"].map({"yes": 0, "no": 1})
    assert extract(as_dataset(table)) == measures


def test_all_seven_groups_and_four_summaries_are_measured(measures):
    one_of_each = ["n1", "conceptvar.mean", "nr_attr", "one_itemset.sd", "best_node.mean", "leaves"]
    for name in [*one_of_each, "cor.kurtosis", "cor.skewness"]:
        assert measures[f"pymfe.{name}"] is not None
    assert json.dumps(measures, allow_nan=False)


def test_sizes_are_those_of_the_whole_table_not_of_the_sample(measures):
    assert measures["size.rows"] == measures["pymfe.nr_inst"] == 2500
    assert measures["size.imbalance_ratio"] == 11.5


def test_a_table_of_many_classes_is_measured_on_some_and_counts_them_all():
    table = payments(rows=1500, rare=100)
    table["fraud"] = pd.qcut(table["amount"], 30, labels=False).astype(str)
    measures = extract(as_dataset(table), with_pymfe=False)
    assert measures["size.classes"] == 30
    assert measures["landmark.linear.roc_auc"] > 0.7
