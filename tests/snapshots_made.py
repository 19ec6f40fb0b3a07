"""A knowledge base small enough to extend within a test."""

from dataclasses import replace
from functools import cache

from rarefit.knowledge.snapshot import shipped_snapshot


@cache
def small_snapshot():
    """Six families of the shipped base, with its logistic regressions alone."""
    shipped = shipped_snapshot()
    quick = [name for name in shipped.candidates if name.startswith("none+LogisticRegression")][:2]
    whole = {e.family: e for e in shipped.entries if e.classes == 2 and e.scores.keys() >= {*quick}}
    entries = [
        entry.model_copy(update={"scores": {n: entry.scores[n] for n in quick}, "failures": {}})
        for entry in list(whole.values())[:6]
    ]
    return replace(shipped, entries=tuple(entries))
