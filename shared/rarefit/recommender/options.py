"""What a user may ask of a recommendation."""

from typing import Literal

from pydantic import Field

from rarefit.validation import Request

Metric = Literal[
    "composite",
    "average_precision",
    "roc_auc",
    "balanced_accuracy",
    "f1",
    "g_mean",
    "kappa",
    "mcc",
    "brier",
]


class RecommendOptions(Request):
    top: int = Field(3, ge=1, le=300, description="How many candidates to describe.")
    method: Literal["learned", "paper"] = "learned"
    objective: Metric = Field("composite", description="The metric to rank by.")
    resamplers: tuple[str, ...] = Field((), description="Keep only these resamplers.")
    classifiers: tuple[str, ...] = Field((), description="Keep only these classifiers.")
    verify: bool = Field(False, description="Cross-validate the shortlist on the table itself.")
