"""A candidate as an ordinary, unfitted pipeline that takes the user's own table and labels."""

from typing import Any, Self

import numpy as np
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from rarefit.candidates.building import build_classifier
from rarefit.candidates.catalogue import Candidate
from rarefit.candidates.fitting import class_scores, fit_classifier, trusting_own_input
from rarefit.candidates.presets import NO_RESAMPLER
from rarefit.candidates.resampling import resample
from rarefit.tables.binding import bind_frame
from rarefit.tables.encoder_fitting import fit_encoder
from rarefit.tables.loading import make_dataset
from rarefit.tables.schema import Floats


def build_pipeline(candidate: Candidate) -> Pipeline:
    steps: list[tuple[str, Any]] = [("encode", TableEncoder())]
    if candidate.resampler != NO_RESAMPLER:
        settings = {"resampler": candidate.resampler}
        steps.append(("resample", FunctionSampler(func=resample, kw_args=settings)))
    return Pipeline([*steps, ("classify", CodedLabels(build_classifier(candidate.preset)))])


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """rarefit's encoder as a scikit-learn transformer."""

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Floats:
        dataset = make_dataset(X, y, fewest_rare=1)
        self.schema_ = dataset.schema
        self.encoder_, matrix = fit_encoder(dataset)
        return matrix

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.encoder_.transform(bind_frame(self.schema_, X).values)


class CodedLabels(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Evens out the classifiers: XGBoost takes only coded labels, and SVC has no probabilities."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Floats, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        with trusting_own_input():
            self.estimator_ = fit_classifier(clone(self.estimator), X, codes)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        check_is_fitted(self)
        with trusting_own_input():
            return class_scores(self.estimator_, X)

    def predict(self, X: Floats) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
