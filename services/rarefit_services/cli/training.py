"""Commands that make a version: promote and train."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect, finish
from rarefit_services.cli.terminal import show

if TYPE_CHECKING:
    from rarefit.bodies import DatasetBody
    from rarefit.client import Client
    from rarefit_services.cli.local import Local

Name = Annotated[str, Option("--name", metavar="NAME", help="The model to add a version to.")]
Rank = Annotated[int | None, Option(metavar="K", help="Train only the candidate of this rank.")]
Candidate = Annotated[
    str | None, Option(metavar="ID", help="Train only this one, from `rarefit candidates`.")
]
Budget = Annotated[float | None, Option(metavar="SECONDS", help="For training; 30 by default.")]
Objective = Annotated[
    str | None, Option(metavar="TEXT", help=f"What to decide by: {shared.OBJECTIVES}")
]
Members = Annotated[int | None, Option(metavar="N", help="The most pipelines to blend.")]
Prevalence = Annotated[
    float | None, Option(metavar="SHARE", help="The positive class's true share, if it differs.")
]
Test = Annotated[
    str | None, Option(metavar="FILE", help="Labelled rows to score, and to judge the gate on.")
]
Seed = Annotated[int | None, Option(metavar="N", help="For folds and fits.")]


def promote(
    recommendation_id: Annotated[str, Argument(help="As `rarefit recommend` gave it.")],
    name: Name,
    rank: Rank = None,
    candidate: Candidate = None,
    budget: Budget = None,
    alias: shared.NewAlias = None,
    objective: Objective = None,
    max_members: Members = None,
    prevalence: Prevalence = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    test: Test = None,
    cores: shared.Cores = None,
    seed: Seed = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Train a recommendation, and register the version."""
    asked = _promotion(locals())
    with connect(server) as api:
        dataset = api.get_recommendation(recommendation_id)["dataset"]
        job = api.promote(recommendation_id, test_dataset_id=_add_test(api, test, dataset), **asked)
        show(finish(api, job), views.version, as_json)


def train(
    file: shared.TableFile,
    target: shared.Target,
    name: Name,
    positive: shared.Positive = None,
    rank: Rank = None,
    candidate: Candidate = None,
    budget: Budget = None,
    alias: shared.NewAlias = None,
    objective: Objective = None,
    max_members: Members = None,
    prevalence: Prevalence = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    test: Test = None,
    cores: shared.Cores = None,
    seed: Seed = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Recommend and promote in one step."""
    asked = _promotion(locals())
    roles = {role: asked.pop(role, None) for role in ("group", "time", "weight", "drop")}
    with connect(server) as api:
        dataset = api.add_dataset(file, target, positive=positive, **roles)
        recommendation_id = api.recommend(dataset["id"])["id"]
        job = api.promote(recommendation_id, test_dataset_id=_add_test(api, test, dataset), **asked)
        show(finish(api, job), views.version, as_json)


def _promotion(given: dict[str, Any]) -> dict[str, Any]:
    """The options that are fields of a promotion, checked before any table is read."""
    from rarefit.usecases.requests import PromotionRequest

    fields = {name: given[name] for name in PromotionRequest.model_fields if name in given}
    return PromotionRequest.of(n_jobs=given["cores"], **fields).model_dump(exclude_unset=True)


def _add_test(api: "Client | Local", file: str | None, training: "DatasetBody") -> str | None:
    return None if file is None else api.add_dataset(file, training["target"])["id"]
