import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from rarefit import RarefitClassifier, RarefitError
from tests.tables_made import payments


@parametrize_with_checks([RarefitClassifier(time_budget=0.2, n_jobs=1)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_is_searched_inside_a_pipeline_on_a_frame_of_mixed_types():
    table = payments()
    y = table.pop("fraud")
    pipeline = make_pipeline(FunctionTransformer(), RarefitClassifier(time_budget=0.2, n_jobs=1))
    grid = {"rarefitclassifier__objective": ["f1", "alert_rate:0.9"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="accuracy").fit(table, y)
    assert search.best_params_ == {"rarefitclassifier__objective": "f1"}


def test_the_rare_class_may_sort_first_and_columns_bind_by_name():
    table = payments()
    y = (table.pop("fraud") == "no").astype(int)
    classifier = pickle.loads(pickle.dumps(RarefitClassifier(time_budget=0.5).fit(table, y)))
    probabilities = classifier.predict_proba(table[table.columns[::-1]].assign(extra=1))
    assert (classifier.positive_, classifier.classes_.tolist()) == (0, [0, 1])
    assert np.array_equal(
        classifier.predict(table) == 0, probabilities[:, 0] >= classifier.threshold_
    )
    assert classifier.explain(table.head(1))[0][0]["column"] in table


def test_an_option_out_of_range_is_one_of_our_errors():
    with pytest.raises(RarefitError, match=r"^budget: .* greater than 0, not 0\.$"):
        RarefitClassifier(time_budget=0).fit([[0], [1]], [0, 1])
