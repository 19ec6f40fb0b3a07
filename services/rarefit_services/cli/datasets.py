"""`rarefit datasets`."""

from typing import TYPE_CHECKING

from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect
from rarefit_services.cli.terminal import page_table, show, table, write

if TYPE_CHECKING:
    from rarefit.bodies import DatasetBody

app = shared.group("The tables that are kept for training.")


@app.command()
def add(
    file: shared.TableFile,
    target: shared.Target,
    positive: shared.Positive = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Keep a table, and show how it was read."""
    with connect(server) as api:
        body = api.add_dataset(
            file, target, positive=positive, group=group, time=time, weight=weight, drop=drop
        )
    show(body, _describe, as_json)


@app.command("list")
def list_datasets(
    limit: shared.Limit = 50,
    offset: shared.Offset = 0,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """List datasets, newest first."""
    columns = {"Dataset": "id", "Name": "name", "Rows": "rows", "Target": "target"}
    columns |= {"Added": "created_at"}
    with connect(server) as api:
        show(api.list_datasets(limit, offset), lambda page: page_table(page, columns), as_json)


@app.command("show")
def show_dataset(
    dataset_id: str, server: shared.Server = None, as_json: shared.AsJson = False
) -> None:
    """Show a dataset's classes and columns."""
    with connect(server) as api:
        show(api.get_dataset(dataset_id), _describe, as_json)


@app.command()
def delete(dataset_id: str, server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """Delete a dataset's rows and recommendations. Versions stay."""
    with connect(server) as api:
        show(api.delete_dataset(dataset_id), views.deleted, as_json)


def _describe(body: "DatasetBody") -> None:
    write(f"Dataset {body['id']}")
    views.dataset(body)
    write()
    table(["Class", "Rows"], [[str(each["label"]), each["rows"]] for each in body["classes"]])
    write()
    table(["Column", "Kind"], [[each["name"], each["kind"]] for each in body["columns"]])
