"""Recommending beside the paper's pymfe extraction and on large tables, and predicting one row.

python -m benchmarks.speed CORPUS
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from pymfe.mfe import MFE

import rarefit
from benchmarks.measuring import best_seconds, made_up, peak_memory, print_table
from rarefit.metafeatures.pymfe_measures import GROUPS, SUMMARIES


def papers_extraction(table, y):
    with warnings.catch_warnings(action="ignore"):
        extractor = MFE(groups=GROUPS, summary=SUMMARIES, random_state=42)
        extractor.fit(
            pd.get_dummies(table, drop_first=True, dtype=float).to_numpy(), y.to_numpy(dtype=str)
        )
        extractor.extract()


def against_pymfe(corpus):
    for name in ("universal-bank-loan", "mlc-churn", "bank32nh"):
        table = pd.read_parquet(corpus / f"{name}.parquet").head(5000)
        y = table.pop("target")
        ours = best_seconds(partial(rarefit.recommend, table, y))
        theirs = best_seconds(partial(papers_extraction, table, y), repeats=1)
        yield {
            "Table": f"{name}, 5,000 x {table.shape[1]}",
            "Recommend, s": ours,
            "pymfe, s": theirs,
            "Ratio": theirs / ours,
        }


def in_python():
    for rows, columns in ((1_000_000, 50), (2_000, 2_000)):
        table, y = made_up(rows, columns, 0.05)
        with peak_memory() as memory:
            seconds = best_seconds(partial(rarefit.recommend, table, y), repeats=2)
        yield {
            "Python": f"recommend, {rows:,} x {columns:,}",
            "Seconds": seconds,
            "MB added": round(memory["peak"] - memory["before"]),
        }
    table, y = made_up(5_000, 20, 0.05)
    classifier = rarefit.RarefitClassifier(time_budget=10).fit(table, y)
    predict = partial(classifier.predict, table.head(1))
    yield {"Python": "predict 1 row", "Seconds": best_seconds(predict, repeats=50), "MB added": ""}


def main(corpus):
    print_table(list(in_python()))
    print_table(list(against_pymfe(Path(corpus))))


if __name__ == "__main__":
    main(*sys.argv[1:])
