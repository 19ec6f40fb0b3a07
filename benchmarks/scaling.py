"""Every feature through every interface, on five kinds of table and on ten times each.

python -m benchmarks.scaling [KIND...] [python|cli|http...]
"""

import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rarefit
from benchmarks.measuring import best_seconds, made_up, peak_memory, print_table
from tests.servers import ADMIN_KEY, RAREFIT, environment, serving

BUDGET = 3
CANDIDATE = "none+LGBMClassifier:shallow"
EXPLAINED_ROWS = 20


def numbers(rows, columns):
    table, y = made_up(rows, columns, 0.05, seed=rows + columns)
    return table.round(4).assign(label=y)


def categories(rows):
    """Six more columns, of words: from a level for every ten rows down to a handful."""
    table, random = numbers(rows, 8), np.random.default_rng(0)
    for i, levels in enumerate(np.geomspace(rows / 10, 4, 6).astype(int)):
        codes = (random.integers(levels, size=rows) + table["label"]) % levels
        table[f"word{i}"] = "w" + codes.astype(str)
    return table


def classes(count):
    table, shares = numbers(20_000, 20), np.linspace(0, 1, count + 1) ** 1.3
    labels = pd.qcut(table["c0"] + table["c1"].abs(), shares, labels=False)
    return table.assign(label="class " + labels.astype(str))


KINDS = {
    "small": lambda times: numbers(500 * times, 12),
    "tall": lambda times: numbers(100_000 * times, 20),
    "wide": lambda times: numbers(1_000, 300 * times),
    "categories": lambda times: categories(30_000 * times),
    "classes": lambda times: classes(10 * times),
}


def measured(work):
    with peak_memory() as memory:
        seconds = best_seconds(work, repeats=1)
    return f"{seconds:.2f} ({memory['peak'] - memory['before']:.0f})"


def in_python(table, path, home):
    """Seconds, and the megabytes added."""
    X, y = table.drop(columns="label"), table["label"]
    classifier = rarefit.RarefitClassifier(BUDGET)
    yield "Recommend", measured(partial(rarefit.recommend, X, y))
    yield "Train", measured(partial(classifier.fit, X, y))
    yield "Predict", measured(partial(classifier.predict, X))
    yield "Explain", measured(partial(classifier.explain, X.head(EXPLAINED_ROWS)))


def in_commands(table, path, home):
    """Cold seconds, and the peak megabytes of the command's own process."""

    def run(*words):
        quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        command = subprocess.Popen([*RAREFIT, *words], env=environment(home), **quiet)
        with peak_memory(command.pid) as memory:
            seconds = best_seconds(command.wait, repeats=1)
        assert command.returncode == 0, f"rarefit {words[0]} failed"
        return f"{seconds:.2f} ({memory['peak']:.0f})"

    target = (path, "--target=label")
    yield "Read", run("datasets", "add", *target)
    yield "Recommend", run("recommend", *target)
    yield "Meta-features", run("meta-features", *target)
    yield "Evaluate", run("evaluate", *target, "--candidate", CANDIDATE)
    yield "Train", run("train", *target, "--name=cold", f"--budget={BUDGET}")
    yield "Predict", run("predict", "cold", path)
    yield "Decide", run("models", "decide", "cold", "--objective=f2")
    yield "Card", run("report", "cold", "--output", home / "card.html")


def over_http(table, path, home):
    """Seconds on a warm server, to a job's result."""
    replies = {}

    def timed(feature, work):
        seconds = best_seconds(lambda: replies.update({feature: work()}), repeats=1)
        return feature, f"{seconds:.2f}"

    with serving(home, "up", "--workers=1") as up, rarefit.Client(up.url, ADMIN_KEY) as client:
        numbers(200, 8).to_csv(warming := home / "warming.csv", index=False)
        client.wait(client.evaluate(client.add_dataset(warming, "label")["id"], [CANDIDATE]))
        client.meta_features(warming, "label")
        yield timed("Read", partial(client.add_dataset, path, "label"))
        dataset = replies["Read"]["id"]
        yield timed("Recommend", partial(client.recommend, dataset))
        yield timed("Meta-features", partial(client.meta_features, path, "label"))
        yield timed("Evaluate", lambda: client.wait(client.evaluate(dataset, [CANDIDATE])))
        promote = partial(client.promote, replies["Recommend"]["id"], "warm", budget=BUDGET)
        yield timed("Train", lambda: client.wait(promote()))
        yield timed("Predict", partial(client.score_file, "warm", 1, path, io.BytesIO()))
        rows = table.head(EXPLAINED_ROWS)
        yield timed("Explain", partial(client.predict, "warm", rows, reasons=3))
        yield timed("Decide", partial(client.decide, "warm", 1, objective="f2"))
        yield timed("Card", partial(client.model_card, "warm"))


INTERFACES = {"python": in_python, "cli": in_commands, "http": over_http}


def main(*chosen):
    def among(options):
        return {name: it for name, it in options.items() if name in chosen} or options

    warming = numbers(200, 8)
    list(in_python(warming, None, None))
    rows = {interface: [] for interface in among(INTERFACES)}
    for kind, make in among(KINDS).items():
        for times in (1, 10):
            table = make(times)
            name = f"{kind} x{times}"
            with tempfile.TemporaryDirectory() as folder:
                table.to_csv(path := Path(folder, "table.csv"), index=False)
                for interface, found in rows.items():
                    timings = INTERFACES[interface](table, path, Path(folder, interface))
                    found.append({interface: name, **dict(timings)})
    for found in rows.values():
        print_table(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
