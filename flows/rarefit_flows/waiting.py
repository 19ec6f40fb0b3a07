"""Wait for a job that a trainer runs."""

import time

from prefect import task

from rarefit.bodies import Json
from rarefit.errors import JobFailed
from rarefit.storage.system import System
from rarefit_flows.retrying import PATIENT

POLL_SECONDS = 1


@task(task_run_name="wait for job {job_id}", **PATIENT)
def job_result(job_id: str) -> Json:
    with System() as system:
        while (job := system.jobs.find(job_id))["status"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
    if job["result"] is None:
        raise JobFailed(job["error"] or f"Job {job_id} was cancelled.")
    return job["result"]
