"""What callers ask for, checked in the same way however it arrives."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from rarefit.bodies import Scope
from rarefit.errors import InvalidInput
from rarefit.recommender.options import RecommendOptions
from rarefit.storage.references import check_alias, check_model_name
from rarefit.training.options import TrainingOptions

ModelName = Annotated[str, AfterValidator(check_model_name), Field(examples=["churn"])]
Alias = Annotated[str, AfterValidator(check_alias), Field(examples=["production"])]
Cores = Annotated[int | None, Field(ge=-1, le=4096, description="All of them by default.")]
ShortText = Annotated[str, Field(min_length=1, max_length=200)]


def explain(faults: Iterable[tuple[str, str]]) -> str:
    """One message from the fields that pydantic refused and its reasons."""
    return " ".join(
        f"{field}: {reason.removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")
        for field, reason in list(faults)[:5]
    )


def invalid_input(error: ValidationError, prefix: str = "") -> InvalidInput:
    def fault(found: Mapping[str, Any]) -> tuple[str, str]:
        field = ".".join(map(str, found["loc"]))
        if prefix:  # a setting, whose value may be a secret
            return prefix + field.upper(), found["msg"]
        is_plain = found["type"] not in ("value_error", "missing", "extra_forbidden")
        return field, found["msg"] + (f", not {found['input']!r:.80}" if is_plain else "")

    return InvalidInput(explain(map(fault, error.errors())))


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Make one, with the default for each field that is None, or raise `InvalidInput`."""
        try:
            return cls(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise invalid_input(error) from None


class RecommendationRequest(Request, RecommendOptions):
    dataset_id: ShortText

    def options(self) -> RecommendOptions:
        return RecommendOptions(**self.model_dump(include=set(RecommendOptions.model_fields)))


class EvaluationRequest(Request):
    dataset_id: ShortText
    candidates: tuple[ShortText, ...] = Field(min_length=1, max_length=1000)
    protocol: Literal["default", "paper"] = "default"
    n_jobs: Cores = None


class PromotionRequest(Request, TrainingOptions):
    name: ModelName
    rank: int | None = Field(None, ge=1, le=10_000, description="Train only this one.")
    candidate: ShortText | None = Field(None, description="Train this one from the catalogue.")
    alias: Alias | None = Field(None, description="Given to the new version, gate or no gate.")
    test_dataset_id: ShortText | None = Field(None, description="Rows to score the version on.")
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    n_jobs: Cores = None

    def options(self) -> TrainingOptions:
        return TrainingOptions(**self.model_dump(include=set(TrainingOptions.model_fields)))


class DecisionRequest(Request):
    objective: ShortText = Field(examples=["recall:0.8"])
    alias: Alias | None = None


class LearningRequest(Request):
    dataset_id: ShortText
    name: ShortText | None = Field(None, description="Replaces the known dataset of that name.")
    family: ShortText | None = Field(None, description="Shared by datasets with rows in common.")
    credit: str = Field("", max_length=1000)
    candidates: tuple[ShortText, ...] = Field((), description="Scored beside the snapshot's own.")
    later: bool = Field(False, description="Leave the learning to the next rebuild.")
    n_jobs: Cores = None


class RebuildRequest(Request):
    from_shipped: bool = Field(False, description="Start again from the shipped snapshot.")
    candidates: tuple[ShortText, ...] = Field((), description="Scored beside the snapshot's own.")
    force: bool = Field(False, description="Publish even if left-out regret is worse.")
    n_jobs: Cores = None


class KeyRequest(Request):
    name: ShortText
    scope: Scope = "predict"
