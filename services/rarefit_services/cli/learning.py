"""Commands that look at a table: recommend, evaluate, candidates and meta-features."""

from typing import Annotated, Any, Literal

from typer import Option

from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect, finish
from rarefit_services.cli.terminal import page_table, show, table


def recommend(
    file: shared.TableFile,
    target: shared.Target,
    positive: shared.Positive = None,
    top: Annotated[int, Option(metavar="N", help="How many candidates to show.")] = 3,
    method: Annotated[Literal["learned", "paper"], Option(help="How to rank.")] = "learned",
    objective: Annotated[
        str, Option(metavar="METRIC", help="Such as f1, roc_auc, mcc or average_precision.")
    ] = "composite",
    resampler: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this resampler. Repeatable.")
    ] = None,
    classifier: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this classifier. Repeatable.")
    ] = None,
    verify: Annotated[
        bool, Option("--verify", help="Cross-validate the shortlist, beside a baseline.")
    ] = False,
    code: Annotated[
        bool, Option("--code", help="Print the best candidate as a plain pipeline.")
    ] = False,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Rank resampler + classifier pipelines for a table."""
    from rarefit.usecases.requests import RecommendationRequest

    asked: Any = {"top": top, "method": method, "objective": objective}
    asked |= {"resamplers": resampler, "classifiers": classifier}
    RecommendationRequest.of(dataset_id="to come", **asked)  # refused before the table is read
    with connect(server) as api:
        dataset_id = api.add_dataset(
            file, target, positive=positive, group=group, time=time, weight=weight, drop=drop
        )["id"]
        if verify:
            body = finish(api, api.verify(dataset_id, **asked))
        else:
            body = api.recommend(dataset_id, **asked)
    show(body, views.pipeline_code if code else views.recommendation, as_json)


def evaluate(
    file: shared.TableFile,
    target: shared.Target,
    candidate: Annotated[
        list[str], Option(metavar="ID", help="From `rarefit candidates`. Repeatable.")
    ],
    positive: shared.Positive = None,
    protocol: Annotated[
        Literal["default", "paper"], Option(help="How to fold and score.")
    ] = "default",
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    cores: shared.Cores = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Cross-validate candidates on a table."""
    with connect(server) as api:
        dataset_id = api.add_dataset(
            file, target, positive=positive, group=group, time=time, weight=weight, drop=drop
        )["id"]
        job = api.evaluate(dataset_id, candidates=candidate, protocol=protocol, n_jobs=cores)
        show(finish(api, job), views.evaluation, as_json)


def candidates(server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """List every pipeline that can be evaluated or trained."""
    columns: Any = {
        "Candidate": "id",
        "In the paper": lambda candidate: "yes" if candidate["in_paper_grid"] else "",
        "Classes": lambda candidate: "two" if candidate["binary_only"] else "any",
    }
    with connect(server) as api:
        show(api.list_candidates(), lambda page: page_table(page, columns), as_json)


def meta_features(
    file: shared.TableFile,
    target: shared.Target,
    positive: shared.Positive = None,
    drop: shared.Drop = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Measure a table as the knowledge base does."""
    with connect(server) as api:
        body = api.meta_features(file, target, positive=positive, drop=drop)
    show(body, lambda it: table(["Meta-feature", "Value"], it["meta_features"].items()), as_json)
