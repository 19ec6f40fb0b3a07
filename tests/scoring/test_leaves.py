import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from rarefit.candidates.export import export


@pytest.mark.parametrize(("n_trees", "depth"), [(3, 1), (20, 3), (60, None)])
def test_small_and_large_forests_score_a_row_identically_in_any_batch(n_trees, depth):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, 5)), random.integers(0, 2, 1000)
    forest = ExtraTreesClassifier(n_trees, max_depth=depth, random_state=0).fit(X, y)
    scorer, X_new = export(forest), random.normal(size=(3000, 5))
    together = scorer(np.asfortranarray(X_new))
    np.testing.assert_allclose(together, forest.predict_proba(X_new), rtol=0, atol=1e-12)
    for size in (1, 2, 31, 32):
        assert (scorer(X_new[:size]) == together[:size]).all()


def test_a_value_too_large_for_float32_is_beyond_every_threshold():
    scorer = export(ExtraTreesClassifier(3).fit([[0], [1]], [0, 1]))
    assert scorer(np.array([[-1e300], [1e300]])).argmax(axis=1).tolist() == [0, 1]
