"""Time cold commands beside the imports that they need: `python -m benchmarks.commands`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import best_seconds, print_table
from tests.servers import RAREFIT, environment
from tests.tables_made import payments

LIBRARIES = "import imblearn, lightgbm, pandas, pyarrow, pymfe.mfe, sklearn.ensemble, xgboost"


def main():
    with tempfile.TemporaryDirectory() as folder:
        payments(rows=5000, rare=200).to_csv(table := Path(folder, "payments.csv"), index=False)
        commands = {
            "`rarefit --help`": [*RAREFIT, "--help"],
            "Importing the libraries alone": [sys.executable, "-c", LIBRARIES],
            "`rarefit recommend`": [*RAREFIT, "recommend", table, "--target", "fraud"],
        }
        run = partial(subprocess.run, env=environment(folder), check=True, capture_output=True)
        seconds = {name: best_seconds(partial(run, words)) for name, words in commands.items()}
    print_table([{"On 5,000 rows": name, "Seconds": taken} for name, taken in seconds.items()])


if __name__ == "__main__":
    main()
