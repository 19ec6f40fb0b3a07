"""The part of `Local` that `rarefit predict` needs, which is quick to import."""

from rarefit.storage.system import System
from rarefit.usecases import file_scoring, predicting


class LocalScoring(System):
    predict_file = predicting.predict_file
    score_file = file_scoring.score_file
