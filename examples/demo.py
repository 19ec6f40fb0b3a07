"""A real table, from a recommendation to a prediction over HTTP. `make demo` runs it."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

TABLE = os.path.relpath(Path(__file__).with_name("thyroid.csv"))
TARGET = "diagnosis"


def main() -> None:
    for setting in [name for name in os.environ if name.startswith("RAREFIT_")]:
        del os.environ[setting]  # so that the demo never touches a real deployment
    with TemporaryDirectory(prefix="rarefit-demo-") as home:
        os.environ["RAREFIT_HOME"] = home
        ranking = rarefit("recommend", TABLE, "--target", TARGET)
        recommendation_id = re.findall(r"rarefit promote (\w+)", ranking)[-1]
        rarefit("promote", recommendation_id, "--name", "thyroid", "--budget", "10")
        with server(log=Path(home, "up.log")) as url:
            predict(url, key=Path(home, "admin.key").read_text().strip())
    print("\nThe server is stopped and the demo's files are gone. For a table of your own:")
    print(f"  {os.path.relpath(Path(sys.executable).with_name('rarefit'))} train --help")


def rarefit(*arguments: str) -> str:
    done = subprocess.run(announced(*arguments), stdout=subprocess.PIPE, text=True)
    print(done.stdout, end="")
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


@contextmanager
def server(log: Path) -> Iterator[str]:
    command = announced("up", "--port", "0")
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as up,
    ):
        try:
            if not (greeting := up.stdout.readline()):
                sys.exit(f"The server did not start:\n{log.read_text()}")
            print(greeting, end="")
            yield greeting.split()[-1]
        finally:
            up.terminate()
            up.wait()


def predict(url: str, key: str) -> None:
    """Ask about one patient of each diagnosis."""
    with open(TABLE, newline="") as table:
        patients = {row.pop(TARGET): row for row in csv.DictReader(table)}
    address = f"{url}/v1/models/thyroid/predict"
    reply = httpx.post(
        address,
        json={"rows": list(patients.values())},
        headers={"Authorization": f"Bearer {key}"},
        timeout=60,
        trust_env=False,  # no proxy stands between us and loopback
    )
    print(f"\nPOST {address}")
    for diagnosis, row in patients.items():
        shown = ", ".join(f"{name}={row[name]}" for name in ("age", "sex", "TSH", "TT4", "FTI"))
        print(f"  {shown}, ...  (recorded as {diagnosis})")
    print(json.dumps(reply.raise_for_status().json(), indent=2), flush=True)


def announced(*arguments: str) -> list[str]:
    print(f"\n$ rarefit {shlex.join(arguments)}", flush=True)
    return [sys.executable, "-m", "rarefit_services", *arguments]


if __name__ == "__main__":
    main()
