"""Promotion beside AutoGluon, FLAML, TPOT and the paper's pipeline.

    python -m benchmarks.promotion CORPUS WORK_FOLDER PEERS_FOLDER [small|large]

PEERS_FOLDER holds a virtual environment named after each peer. Every fit has one core. The run
resumes from what WORK_FOLDER holds.
"""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import print_table
from benchmarks.promotion.results import compare, honesty
from benchmarks.promotion.splits import write_splits

PEERS = ("autogluon", "flaml", "tpot")
TPOT_TASKS = 16
COMPARISONS = {
    "small": [
        ("quarter", "autogluon"),
        ("equal", "autogluon"),
        ("quarter", "flaml"),
        ("quarter", "tpot"),
        ("quarter", "paper"),
    ],
    "large": [("equal", "autogluon")],
}
ENVIRONMENT = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "DO_NOT_TRACK"], "1")


def run(system, folders, peers):
    command = [sys.executable, "-m", "benchmarks.promotion.ours"]
    if system in PEERS:
        command = [peers / system / "bin/python", Path(__file__).with_name("peer.py")]
    folders = sorted(folders)[:TPOT_TASKS] if system == "tpot" else folders
    cores = sorted(os.sched_getaffinity(0))
    running = [
        subprocess.Popen(
            [*command, system, str(core), *folders[i :: len(cores)]], env=os.environ | ENVIRONMENT
        )
        for i, core in enumerate(cores)
    ]
    if any([process.wait() for process in running]):  # noqa: C419 - wait for them all
        sys.exit(f"{system} failed.")


def main(corpus, work, peers, suite="small"):
    folders = write_splits(Path(corpus), Path(work), suite)
    pairs = COMPARISONS[suite]
    for system in dict.fromkeys(system for pair in pairs for system in reversed(pair)):
        run(system, folders, Path(peers))
    print_table([compare(folders, *pair) for pair in pairs])
    print_table([honesty(folders, ours) for ours in dict.fromkeys(ours for ours, _ in pairs)])


if __name__ == "__main__":
    main(*sys.argv[1:])
