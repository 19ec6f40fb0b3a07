"""How much of a dataset the knowledge base learns from."""

from rarefit.evaluation.protocols import Protocol
from rarefit.evaluation.sampling import Bounds

PROTOCOL = Protocol(as_paper=False, folds=3)
BASE_BOUNDS = Bounds(fewest_rows=600, most_rows=2_500, most_cells=50_000, keep_rare=80)
GRID_BOUNDS = Bounds(fewest_rows=300, most_rows=400, most_cells=8_000, keep_rare=50)
