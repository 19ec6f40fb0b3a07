"""`rarefit models`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rarefit.errors import InvalidInput
from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect
from rarefit_services.cli.terminal import page_table, show, table, write

if TYPE_CHECKING:
    from rarefit.bodies import ModelBody

app = shared.group("Registered models, their versions and aliases.")


@app.command("list")
def list_models(
    limit: shared.Limit = 50,
    offset: shared.Offset = 0,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """List models."""
    columns: Any = {
        "Model": "name",
        "Latest": "latest",
        "Aliases": lambda model: _pairs(model["aliases"]),
        "Composite": lambda model: (model["production"] or {}).get("metrics", {}).get("composite"),
    }
    with connect(server) as api:
        show(api.list_models(limit, offset), lambda page: page_table(page, columns), as_json)


@app.command("show")
def show_model(
    reference: shared.Reference, server: shared.Server = None, as_json: shared.AsJson = False
) -> None:
    """Show a model's versions, or one version in full."""
    from rarefit.storage.references import parse_reference

    with connect(server) as api:
        if "@" in reference:
            show(api.get_version(*parse_reference(reference)), views.version, as_json)
        else:
            show(api.get_model(reference), _versions, as_json)


@app.command("alias")
def set_alias(
    name: shared.ModelName,
    alias: str,
    version: Annotated[int | None, Argument(min=1)] = None,
    remove: Annotated[bool, Option("--remove", help="Remove the alias instead.")] = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Point an alias at a version."""
    if remove == (version is not None):
        raise InvalidInput("Give either the version for the alias, or --remove.")
    with connect(server) as api:
        move = api.set_alias(name, alias, version) if version else api.remove_alias(name, alias)
    show(move, views.alias_move, as_json)


@app.command()
def rollback(
    name: shared.ModelName,
    alias: Annotated[str, Option("--alias", metavar="ALIAS", help="Which alias.")] = "production",
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Undo an alias's last move."""
    with connect(server) as api:
        show(api.roll_back(name, alias), views.alias_move, as_json)


@app.command()
def decide(
    reference: shared.Reference,
    objective: Annotated[str, Option(metavar="TEXT", help=shared.OBJECTIVES)],
    alias: shared.NewAlias = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Make a version with another objective, without training again."""
    from rarefit.storage.references import parse_reference

    with connect(server) as api:
        body = api.decide(*parse_reference(reference), objective=objective, alias=alias)
    show(body, views.version, as_json)


@app.command()
def audit(
    name: shared.ModelName,
    limit: shared.Limit = 50,
    offset: shared.Offset = 0,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """List who changed what, newest first."""
    columns: Any = {"When": "at", "Who": "actor", "Action": "action"}
    columns["Detail"] = lambda entry: _pairs(entry["detail"])
    with connect(server) as api:
        show(api.audit_log(name, limit, offset), lambda page: page_table(page, columns), as_json)


@app.command()
def delete(
    reference: Annotated[str, Argument(metavar="NAME[@VERSION]")],
    yes: shared.Yes = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Delete a version that has no alias, or a whole model."""
    from rarefit.storage.references import parse_reference

    name, version = parse_reference(reference)
    with connect(server) as api:
        if isinstance(version, int):
            body = api.delete_version(name, version)
        elif "@" in reference:
            raise InvalidInput("Name the version to delete by its number.")
        else:
            count = len(api.get_model(name)["versions"])
            _confirm(f"This deletes all of {name}, {count} version(s), for good.", yes)
            body = api.delete_model(name)
    show(body, views.deleted, as_json)


def _confirm(consequence: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInput(f"{consequence} Add --yes to go on.")
    typer.confirm(f"{consequence} Go on?", abort=True, err=True)


def _versions(body: "ModelBody") -> None:
    metrics = ("composite", "average_precision", "precision", "recall")
    write(f"{body['name']}\n")
    table(
        ["Version", "Aliases", "Objective", "Threshold", *metrics, "Made"],
        [
            [
                *(
                    each["version"],
                    ", ".join(each["aliases"]),
                    each["objective"],
                    each["threshold"],
                ),
                *(each["metrics"].get(name) for name in metrics),
                each["created_at"],
            ]
            for each in body["versions"]
        ],
    )


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)
