"""The shipped base is stale when today's code would no longer compute it.

`probe.json` holds what the code that built the base learned from one generated table. After a
rebuild, `python -m tests.knowledge.test_staleness` writes it again.
"""

import json
from pathlib import Path

import pytest

from rarefit.knowledge.corpus import shipped_candidates
from rarefit.knowledge.learning import learn
from rarefit.knowledge.snapshot import shipped_snapshot
from rarefit.metafeatures.extraction import VERSION
from tests.tables_made import as_dataset, payments

PROBE = Path(__file__).with_name("probe.json")


def probe():
    table = payments(rows=300, rare=45)
    table.insert(0, "shop", [f"s{i % 40}" for i in range(300)])
    entry = learn(as_dataset(table), shipped_candidates(), name="probe")
    return {
        "snapshot": shipped_snapshot().id,
        "meta_features": {name: value or 0 for name, value in entry.meta_features.items()},
        "brier": {name: scores["brier"] for name, scores in entry.scores.items()},
        "composite": {name: scores["composite"] for name, scores in entry.scores.items()},
    }


def test_the_shipped_base_is_what_this_code_would_build():
    then, now = json.loads(PROBE.read_text()), probe()
    assert shipped_snapshot().meta_features_version == VERSION
    assert then["snapshot"] == now["snapshot"]
    assert now["meta_features"].keys() == shipped_snapshot().entries[0].meta_features.keys()
    for part in ("meta_features", "brier", "composite"):
        assert now[part].keys() == then[part].keys()
        moved = [
            n for n in now[part] if now[part][n] != pytest.approx(then[part][n], rel=1e-3, abs=1e-4)
        ]
        # Iterative solvers end a little differently on another processor.
        assert [name for name in moved if "MLP" not in name and "network" not in name] == []


if __name__ == "__main__":
    PROBE.write_text(json.dumps(probe(), indent=0) + "\n")
