"""Time cold commands, and the same work on a warm server: `python -m benchmarks.commands`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import best_seconds, print_table
from rarefit import Client
from tests.servers import ADMIN_KEY, RAREFIT, environment, serving
from tests.tables_made import payments

LIBRARIES = "import imblearn, lightgbm, pandas, pyarrow, pymfe.mfe, sklearn.ensemble, xgboost"
BUDGET = 2


def cold(home, table):
    def run(*command):
        return partial(
            subprocess.run, command, env=environment(home), check=True, capture_output=True
        )

    target = (table, "--target", "fraud")
    yield "`rarefit --help`", run(*RAREFIT, "--help")
    yield "Importing the libraries alone", run(sys.executable, "-c", LIBRARIES)
    yield "`rarefit recommend`", run(*RAREFIT, "recommend", *target)
    training = run(*RAREFIT, "train", *target, "--name", "fraud", f"--budget={BUDGET}")
    yield f"`rarefit train --budget {BUDGET}`", training
    yield "`rarefit models decide`", run(*RAREFIT, "models", "decide", "fraud", "--objective=f2")


def warm(client, table):
    dataset_id = client.add_dataset(table, "fraud")["id"]
    recommendation_id = client.recommend(dataset_id)["id"]
    promote = partial(client.promote, recommendation_id, "fraud", budget=BUDGET)
    yield "HTTP: upload", partial(client.add_dataset, table, "fraud")
    yield "HTTP: recommend", partial(client.recommend, dataset_id)
    yield f"HTTP: promote with a budget of {BUDGET}, to its result", lambda: client.wait(promote())
    yield "HTTP: decide", partial(client.decide, "fraud", 1, objective="f2")


def timed(steps):
    return [{"On 5,000 rows": step, "Seconds": f"{best_seconds(work):.2f}"} for step, work in steps]


def main():
    with tempfile.TemporaryDirectory() as folder:
        home, table = Path(folder, "home"), Path(folder, "payments.csv")
        payments(rows=5000, rare=200).to_csv(table, index=False)
        rows = timed(cold(home, table))
        with serving(home, "up", "--workers=1") as up, Client(up.url, ADMIN_KEY) as client:
            rows += timed(warm(client, table))
    print_table(rows)


if __name__ == "__main__":
    main()
