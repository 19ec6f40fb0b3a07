"""What the benchmarks share: timing, peak memory, made-up tables and Markdown."""

import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil


def best_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


@contextmanager
def peak_memory(pid=None):
    """Yields a dict whose `before` and `peak` are a process's resident megabytes."""
    process, over = psutil.Process(pid), threading.Event()
    found = dict.fromkeys(["before", "peak"], process.memory_info().rss / 2**20)

    def watch():
        with suppress(psutil.NoSuchProcess):
            while not over.wait(0.005):
                found["peak"] = max(found["peak"], process.memory_info().rss / 2**20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield found
    finally:
        over.set()
        watcher.join()


def made_up(rows, columns, positives, seed=0):
    """Normal columns, of which eight explain the label in part, some only together."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(columns, rows))
    risk = x[0] + 0.8 * x[1] * x[2] + np.abs(x[3]) + np.sin(2 * x[4]) + 0.4 * x[5:8].sum(axis=0)
    risk += random.normal(0, 0.8, rows)
    table = pd.DataFrame(x.T, columns=[f"c{i}" for i in range(columns)], copy=False)
    return table, (risk > np.quantile(risk, 1 - positives)).astype(int)


def print_table(rows):
    """Print dicts with the same keys as a Markdown table."""

    def line(cells):
        print(
            "| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    line(rows[0])
    line(["---"] * len(rows[0]))
    for row in rows:
        line(row.values())
    print(flush=True)
