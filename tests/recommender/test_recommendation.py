import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rarefit
from rarefit.candidates.catalogue import PAPER_FINALISTS, find_candidate
from rarefit.errors import InvalidInput
from rarefit.knowledge.snapshot import shipped_snapshot
from rarefit.recommender.code import plain_code
from rarefit.recommender.regret import left_out_regret
from tests.tables_made import as_dataset, faults, payments


def recommend(table, **options):
    return rarefit.recommend(table.iloc[:, :-1], table.iloc[:, -1], **options)


def test_each_pick_has_a_score_a_cost_a_reason_and_known_datasets():
    recommendation = recommend(payments())
    known = {entry.name for entry in shipped_snapshot().entries}
    assert recommendation.dataset["positive"] == "yes"
    assert [pick.id for pick in recommendation.candidates] == recommendation.ranking[:3]
    assert recommendation.cautions == []
    for pick in recommendation.candidates:
        assert 0.6 < pick.expected_score < 1
        assert pick.expected_fit_seconds > 0
        assert "similar datasets" in pick.reason
        assert {dataset.name for dataset in pick.similar_datasets} & known
    assert json.dumps(recommendation.to_json(), allow_nan=False)


def test_the_pick_follows_the_shape_of_the_problem():
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 6))
    stripes = (np.sin(4 * X[:, 0]) > 0.6) & (X[:, 1] > 0)
    plane = X.sum(axis=1) + random.normal(0, 0.5, 1200) > 3
    assert rarefit.recommend(X, stripes).candidates[0].classifier != "LogisticRegression"
    assert rarefit.recommend(X, plane).candidates[0].classifier in (
        "LogisticRegression",
        "LinearDiscriminantAnalysis",
        "MLPClassifier",
    )


def test_the_learned_ranking_beats_any_constant_pick_on_families_left_out():
    snapshot = shipped_snapshot()
    some = slice(None, None, 4)
    names = [entry.name for entry in snapshot.entries[some]]
    assert left_out_regret(snapshot, names) < snapshot.regrets("composite")[some].mean(axis=0).min()


def test_the_papers_method_gives_the_distinct_winners_of_the_nearest_datasets():
    picks = recommend(payments(), method="paper").candidates
    entries = {entry.name: entry for entry in shipped_snapshot().entries}
    distances = [pick.similar_datasets[0].distance for pick in picks]
    assert distances == sorted(distances)
    for pick in picks:
        scores = entries[pick.similar_datasets[0].name].scores
        best = max(scores[name]["own_composite"] for name in PAPER_FINALISTS if name in scores)
        assert scores[pick.id]["own_composite"] == best


def test_filters_keep_only_what_was_asked_for():
    ranking = recommend(payments(), resamplers=["smote"], classifiers=["XGBClassifier"]).ranking
    assert ranking == ["SMOTE+XGBClassifier"]
    with pytest.raises(InvalidInput, match="resampler 'SMOAT'"):
        recommend(payments(), resamplers=["SMOAT"])


def test_more_classes_leave_out_the_binary_candidates():
    ranking = recommend(faults()).ranking
    assert len(ranking) >= 45
    assert not any(find_candidate(name).preset.binary_only for name in ranking)


def test_a_table_unlike_any_known_one_is_cautioned():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 900))).rename(columns=str)
    (caution,) = recommend(wide.assign(y=np.arange(100) % 5 == 0)).cautions
    assert "number of columns is 900" in caution


def test_verifying_scores_the_shortlist_beside_the_baseline():
    recommendation = recommend(payments(), top=1, classifiers=["LogisticRegression"], verify=True)
    verified = recommendation.candidates[0].verified
    assert verified["metrics"]["roc_auc"] > 0.9
    assert recommendation.baseline["metrics"]["roc_auc"] > 0.8
    assert 0 < verified["p_value"] <= 1


def test_the_printed_code_runs_without_rarefit(tmp_path):
    table = payments().rename(columns={"channel": 'it\'s "a"\nchannel'})
    table.to_parquet(tmp_path / "table.parquet")
    names = [
        "SMOTETomek+XGBClassifier",
        "SVMSMOTE+LGBMClassifier",
        "none+LogisticRegression:spline",
        "none+SelfPacedEnsembleClassifier",
        "none+BalanceCascadeClassifier",
        "none+SMOTEBoostClassifier",
    ]
    script = "import sys, pandas\nsys.modules['rarefit'] = None\n"
    script += "table = pandas.read_parquet('table.parquet')\n"
    for name in names:
        script += plain_code(find_candidate(name), as_dataset(table)).replace(
            "# pipeline.fit", "pipeline.fit"
        )
        script += "print(pipeline.score(table, table['fraud'] == 'yes'))\n"
    (tmp_path / "script.py").write_text(script)
    ran = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert [float(score) > 0.85 for score in ran.stdout.split()] == [True] * len(names)
