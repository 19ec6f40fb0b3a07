"""`rarefit kb`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rarefit.errors import NotFound
from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect, finish
from rarefit_services.cli.terminal import page_table, progress_bar, say, show, table, write

if TYPE_CHECKING:
    from rarefit.bodies import Json, KnowledgeBody

app = shared.group("The knowledge base that recommendations come from.")
MoreCandidates = Annotated[
    list[str] | None, Option("--candidate", metavar="ID", help="Score this one too. Repeatable.")
]


@app.command("show")
def show_knowledge(
    datasets: Annotated[bool, Option("--datasets", help="List the datasets instead.")] = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show how each candidate does on the known datasets."""
    with connect(server) as api:
        show(api.get_knowledge(), _datasets if datasets else _candidates, as_json)


@app.command()
def add(
    file: shared.TableFile,
    target: shared.Target,
    positive: shared.Positive = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Replaces a known dataset of this name.")
    ] = None,
    family: Annotated[
        str | None, Option(metavar="NAME", help="Shared by datasets with rows in common.")
    ] = None,
    credit: Annotated[str | None, Option(metavar="TEXT", help="Whose data it is.")] = None,
    candidates: MoreCandidates = None,
    later: Annotated[bool, Option("--later", help="Leave it to the next rebuild.")] = False,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    cores: shared.Cores = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Learn a table, and publish a snapshot that knows it."""
    asked: Any = {"name": name, "family": family, "credit": credit, "candidates": candidates}
    with connect(server) as api:
        dataset_id = api.add_dataset(
            file, target, positive=positive, group=group, time=time, weight=weight, drop=drop
        )["id"]
        job = api.learn(dataset_id, later=later, n_jobs=cores, **asked)
        show(finish(api, job), views.publication, as_json)


@app.command()
def rebuild(
    from_shipped: Annotated[
        bool,
        Option("--from-shipped", help="Start from this release's snapshot, as after an upgrade."),
    ] = False,
    candidates: MoreCandidates = None,
    force: Annotated[bool, Option("--force", help="Publish even if regret is worse.")] = False,
    cores: shared.Cores = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Learn what is waiting, and publish if regret is no worse."""
    with connect(server) as api:
        job = api.rebuild(
            from_shipped=from_shipped, candidates=candidates, force=force, n_jobs=cores
        )
        show(finish(api, job), views.publication, as_json)


@app.command()
def prune(server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """Trace the paper's elimination of weak candidates."""
    with connect(server) as api:
        show(api.prune_candidates(), _pruning, as_json)


@app.command()
def snapshots(
    limit: shared.Limit = 50,
    offset: shared.Offset = 0,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """List the snapshots published here."""
    columns: Any = {"Snapshot": "id", "Datasets": "datasets", "Made": "created_at", "Note": "note"}
    columns["Current"] = lambda snapshot: "yes" if snapshot["current"] else ""
    with connect(server) as api:
        show(api.list_snapshots(limit, offset), lambda page: page_table(page, columns), as_json)


@app.command()
def export(
    file: Path,
    snapshot: Annotated[
        str | None, Option(metavar="ID", help="The current one by default.")
    ] = None,
    server: shared.Server = None,
) -> None:
    """Write a snapshot to a file. It holds no dataset's rows."""
    with connect(server) as api:
        file.write_bytes(api.export_snapshot(snapshot))
    say(f"Wrote {file}.")


@app.command("import")
def import_snapshot(
    file: Path, server: shared.Server = None, as_json: shared.AsJson = False
) -> None:
    """Make an exported snapshot the current one."""
    from rarefit.knowledge.snapshot import MOST_BYTES

    with file.open("rb") as stream, connect(server) as api:
        show(api.import_snapshot(stream.read(MOST_BYTES)), views.publication, as_json)


@app.command()
def rollback(server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """Go back to the snapshot before the current one."""
    with connect(server) as api:
        show(api.roll_back_knowledge(), views.publication, as_json)


@app.command()
def build(
    corpus: Annotated[Path, Argument(help="A folder of tables with a manifest.csv.")],
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the snapshot.")],
    grid: Annotated[
        bool, Option("--grid", help="Score the paper's whole grid on a sample.")
    ] = False,
    cores: shared.Cores = None,
) -> None:
    """Compute a snapshot from a corpus. A stopped build resumes."""
    from rarefit.knowledge.corpus import learn_corpus
    from rarefit.storage.system import System

    if not output.parent.is_dir():  # better said now than after hours
        raise NotFound(f"There is no folder {str(output.parent)!r} to write the snapshot in.")
    with System() as system, progress_bar() as progress:
        built = learn_corpus(corpus, cache=system.cache, grid=grid, n_jobs=cores, progress=progress)
    output.write_bytes(built.to_bytes())
    write(f"Wrote snapshot {built.id}, with {len(built.entries):,} datasets, to {output}.")


def _candidates(body: "KnowledgeBody") -> None:
    keys = ("id", "wins", "mean_regret", "fit_seconds", "failures")
    _heading(body)
    table(
        ["Candidate", "Wins", "Mean regret", "Fit (s)", "Failures"],
        [[each[key] for key in keys] for each in body["candidates"]],
    )


def _datasets(body: "KnowledgeBody") -> None:
    keys = ("name", "rows", "columns", "imbalance_ratio", "best", "best_composite", "credit")
    _heading(body)
    table(
        ["Dataset", "Rows", "Columns", "Imbalance", "Best candidate", "Composite", "Credit"],
        [[each[key] for key in keys] for each in body["datasets"]],
    )


def _heading(body: "KnowledgeBody") -> None:
    counts = f"{len(body['datasets']):,} datasets and {len(body['candidates']):,} candidates"
    write(f"Snapshot {body['id']} knows {counts}.")
    if body["waiting"]:
        write(f"Waiting for `rarefit kb rebuild`: {', '.join(body['waiting'])}.")
    write()


def _pruning(body: "Json") -> None:
    dropped = ("dropped_resamplers", "dropped_classifiers")
    table(
        ["Datasets", "Resamplers dropped", "Classifiers dropped", "Candidates left"],
        [
            [len(step["datasets"]), *(", ".join(step[key]) for key in dropped), step["remaining"]]
            for step in body["steps"]
        ],
    )
    write("\n".join(["\nKept:", *body["kept"]]))
