"""Queue long work, watch it and cancel it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rarefit.bodies import JobBody, JobStatus, Json, Page
from rarefit.progress import Progress
from rarefit.storage.system import System

# Work does what is slow and writes nothing. It returns the step that stores what it made and gives
# the job's result; that step runs in the transaction that ends the job, so it counts exactly once.
Commit = Callable[[], Mapping[str, Any]]
Work = Callable[[System, Json, Progress], Commit]


def submit(
    system: System,
    kind: str,
    request: Json,
    *,
    dataset_ids: Sequence[str] = (),
    idempotency_key: str | None = None,
) -> JobBody:
    """Queue a job of a kind in `running.WORK`. Its datasets cannot be deleted until it ends."""
    with system.database.write():
        for dataset_id in sorted(dataset_ids):
            system.datasets.hold(dataset_id)
        return system.jobs.submit(
            kind, request, dataset_ids=dataset_ids, idempotency_key=idempotency_key
        )


def get_job(system: System, job_id: str) -> JobBody:
    return system.jobs.find(job_id)


def list_jobs(
    system: System, status: JobStatus | None = None, limit: int = 50, offset: int = 0
) -> Page[JobBody]:
    return system.jobs.page(status, limit, offset)


def cancel_job(system: System, job_id: str) -> JobBody:
    return system.jobs.cancel(job_id)
