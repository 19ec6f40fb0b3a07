"""A million rows with 0.2% positives, beside LightGBM's defaults.

python -m benchmarks.million
"""

from functools import partial

from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score

from benchmarks.measuring import best_seconds, made_up, peak_memory, print_table
from rarefit import RarefitClassifier


def main():
    table, y = made_up(1_000_000, 30, 0.002)
    test, y_test = made_up(500_000, 30, 0.002, seed=1)
    rows = []
    for classifier in (RarefitClassifier(time_budget=120), LGBMClassifier(verbose=-1)):
        with peak_memory() as memory:
            seconds = best_seconds(partial(classifier.fit, table, y), repeats=1)
        precision = average_precision_score(y_test, classifier.predict_proba(test)[:, 1])
        name = type(classifier).__name__
        rows.append(
            {
                "": name,
                "Seconds": seconds,
                "Peak MB": round(memory["peak"]),
                "Average precision": precision,
            }
        )
    print_table(rows)


if __name__ == "__main__":
    main()
