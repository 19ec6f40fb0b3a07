"""The `rarefit models` commands that roll a version out and watch it."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from rarefit.errors import InvalidInput
from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect, finish
from rarefit_services.cli.terminal import plain, say, show, table, write

if TYPE_CHECKING:
    from rarefit.serving_bodies import GateBody, MonitoringBody, Rate, RolloutBody

app = Typer()
Version = Annotated[str | None, Argument(metavar="[VERSION]", help="A number or an alias.")]
Stop = Annotated[bool, Option("--stop", help="End it instead.")]
_COLUMNS_SHOWN = 10


@app.command()
def rollout(
    name: shared.ModelName, server: shared.Server = None, as_json: shared.AsJson = False
) -> None:
    """Show the canary, the shadow, and whether rows are kept."""
    with connect(server) as api:
        show(api.get_rollout(name), _rollout, as_json)


@app.command()
def canary(
    name: shared.ModelName,
    version: Version = None,
    share: Annotated[float, Option("--share", metavar="SHARE", help="Of the requests.")] = 0.05,
    stop: Stop = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Let a version answer a share of the requests."""
    which = _version_or_stop(version, stop)
    with connect(server) as api:
        body = api.end_canary(name) if which is None else api.set_canary(name, which, share)
    show(body, _rollout, as_json)


@app.command()
def shadow(
    name: shared.ModelName,
    version: Version = None,
    stop: Stop = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Let a version score production's requests, for the log alone."""
    which = _version_or_stop(version, stop)
    with connect(server) as api:
        body = api.end_shadow(name) if which is None else api.set_shadow(name, which)
    show(body, _rollout, as_json)


@app.command()
def keep(
    name: shared.ModelName,
    rows: Annotated[
        bool, Option("--rows/--no-rows", help="--no-rows also deletes those kept so far.")
    ],
    retrain: Annotated[bool, Option(help="Whether a check may retrain on them.")] = True,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Choose whether the rows of predictions are kept."""
    with connect(server) as api:
        show(api.set_keeping(name, rows, retrain), _rollout, as_json)


@app.command()
def gate(
    reference: shared.Reference,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Labelled rows; outcomes are used without them.")
    ] = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Give a version, the challenger by default, production if it is no worse."""
    from rarefit.storage.references import CHALLENGER, parse_reference

    name, version = parse_reference(reference if "@" in reference else f"{reference}@{CHALLENGER}")
    with connect(server) as api:
        target = api.get_version(name, version)["dataset"]["target"]
        test_id = None if test is None else api.add_dataset(test, target)["id"]
        show(finish(api, api.submit_gate(name, version, test_id)), _gate, as_json)


@app.command()
def monitor(
    reference: shared.Reference,
    days: Annotated[int, Option(metavar="N", help="How far to look back.")] = 90,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show a version's drift, live performance and alarms."""
    from rarefit.storage.references import parse_reference

    with connect(server) as api:
        show(api.monitor(*parse_reference(reference), days=days), _monitoring, as_json)


@app.command()
def check(
    name: shared.ModelName, server: shared.Server = None, as_json: shared.AsJson = False
) -> None:
    """On drift or decay, retrain on the kept rows and send the result through the gate."""
    with connect(server) as api:
        body = api.check_model(name)
        show(body, lambda _: write(f"{name}: {body['status']}. {body['reason']}"), as_json)
        if body["job_id"] and (job := api.get_job(body["job_id"]))["status"] == "queued":
            version = finish(api, job)
            if not as_json:
                views.version(version)


def _version_or_stop(version: str | None, stop: bool) -> int | str | None:
    from rarefit.storage.references import parse_version

    if stop == (version is not None):
        raise InvalidInput("Give either a version, or --stop.")
    return None if version is None else parse_version(version)


def _rollout(body: "RolloutBody") -> None:
    write(f"{body['model']}: version {body['production']} is in production.")
    if share := body["canary_share"]:
        write(f"Version {body['canary']} answers {100 * share:g}% of the requests.")
    if body["shadow"]:
        write(f"Version {body['shadow']} scores in its shadow.")
    retraining = "and a check may retrain" if body["retrain"] else "but no check will retrain"
    write(f"Rows are kept, {retraining} on them." if body["keep_rows"] else "No rows are kept.")


def _gate(body: "GateBody") -> None:
    outcome = "passed" if body["passed"] else "did not pass"
    write(f"Version {body['version']} {outcome} the gate against version {body['against']}.")
    write(body["reason"])
    if measures := body["figures"].get("measures"):
        write()
        table(
            ["Measure", "Current", "Challenger", "Gain, at least"],
            [list(measure.values()) for measure in measures],
        )
    write("It is now in production." if body["promoted"] else "Production has not moved.")


def _monitoring(body: "MonitoringBody") -> None:
    drift, performance = body["drift"], body["performance"]
    write(
        f"{body['model']}, version {body['version']}: {body['status']}. "
        f"{body['predictions']:,} predictions, {body['outcomes']:,} outcomes."
    )
    for alarm in body["alarms"]:
        write(f"Alarm: {alarm['message']}")
    if (agreement := body["shadow_agreement"]) is not None:
        write(f"As a shadow, it agreed with production on {agreement:.2%} of rows.")
    write()
    table(
        [f"For {body['positive']}", "Live", "90% interval", "Held out", "Since"],
        [
            ["alert rate", *_rate(drift["alert_rate"]), drift["since"]],
            ["precision", *_rate(performance["precision"]), performance["since"]],
            ["recall", *_rate(performance["recall"]), performance["since"]],
            ["prevalence", *_rate(performance["prevalence"]), performance["since"]],
        ],
    )
    if calibration := performance["calibration"]:
        write()
        table(
            ["Probability", "Observed", "90% interval", "Outcomes"],
            [[b["probability"], *_rate(b["observed"])[:2], b["outcomes"]] for b in calibration],
        )
    if columns := drift["columns"][:_COLUMNS_SHOWN]:
        write()
        table(
            ["Column", "Distance", "Missing", "Unseen", "Drifted"],
            [
                [
                    c["column"],
                    c["distance"],
                    c["missing_rate"],
                    c["unseen_rate"],
                    "yes" * c["drifted"],
                ]
                for c in columns
            ],
        )
    for caution in body["cautions"]:
        say(f"Caution: {caution}")


def _rate(rate: "Rate") -> list[float | str | None]:
    interval = None if rate["value"] is None else f"{plain(rate['low'])} to {plain(rate['high'])}"
    return [rate["value"], interval, rate["expected"]]
