"""`rarefit jobs`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from rarefit_services.cli import options as shared
from rarefit_services.cli import views
from rarefit_services.cli.connecting import connect
from rarefit_services.cli.terminal import page_table, show, write

if TYPE_CHECKING:
    from rarefit.bodies import JobBody

app = shared.group("Training, verifying and learning, queued or done.")
_RESULT_VIEWS: dict[str, Any] = {
    "promote": views.version,
    "retrain": views.version,
    "verify": views.recommendation,
    "evaluate": views.evaluation,
    "learn": views.publication,
    "rebuild": views.publication,
}


@app.command("list")
def list_jobs(
    status: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None,
        Option(help="Only these."),
    ] = None,
    limit: shared.Limit = 50,
    offset: shared.Offset = 0,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """List jobs, newest first."""
    columns: Any = {"Job": "id", "Kind": "kind", "Status": "status", "Asked": "created_at"}
    columns["State"] = _state
    with connect(server) as api:
        show(api.list_jobs(status, limit, offset), lambda page: page_table(page, columns), as_json)


@app.command("show")
def show_job(job_id: str, server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """Show a job's progress, result or error."""
    with connect(server) as api:
        show(api.get_job(job_id), _describe, as_json)


@app.command()
def cancel(job_id: str, server: shared.Server = None, as_json: shared.AsJson = False) -> None:
    """Cancel a job that is queued or running."""
    with connect(server) as api:
        show(api.cancel_job(job_id), _describe, as_json)


def _state(job: "JobBody") -> str:
    share = f"{job['progress']:.0%} " if job["status"] == "running" else ""
    return job["error"] or f"{share}{job['step']}"


def _describe(job: "JobBody") -> None:
    write(f"Job {job['id']} ({job['kind']}), {job['status']}: {_state(job)}")
    if job["result"] and (render := _RESULT_VIEWS.get(job["kind"])):
        write()
        render(job["result"])
