"""Landmarkers: a quick, small model of each kind, cross-validated on a sample.

How the kinds stand against each other here is the best sign of how the full candidates will.
"""

from rarefit.candidates.presets import Preset
from rarefit.tables.dataset import Dataset

FOLDS = 3
MOST_COLUMNS = 48
LANDMARKERS: dict[str, Preset] = {}


def landmark(sample: Dataset) -> dict[str, float]:
    return {}
