"""Faults at the worst moment, which a lock on a table holds still for the test."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from rarefit.errors import NotFound, Unavailable
from tests.conftest import QUICK_CANDIDATE
from tests.deployment.stack import kill_all
from tests.deployment.test_gateway import ROW
from tests.servers import eventually

QUICKLY = {"candidate": QUICK_CANDIDATE, "n_jobs": 1}


def versions(api, name):
    return [each["version"] for each in api.get_model(name)["versions"]]


def test_a_web_worker_killed_mid_request_leaves_no_job_and_is_replaced(stack, api, recommendation):
    def promote():
        return api.promote(recommendation["id"], "killed", idempotency_key="once", **QUICKLY)

    jobs_before = api.list_jobs()["total"]
    with ThreadPoolExecutor(1) as pool, stack.holding_up("jobs") as until_held:
        request = pool.submit(promote)
        until_held()
        kill_all(stack["models"].children())
        with pytest.raises(Unavailable, match="The models service is unavailable"):
            request.result()
    assert api.list_jobs()["total"] == jobs_before

    job = promote()
    kill_all(stack["models"].children())  # an accepted job needs no web worker
    api.wait(job)
    assert promote()["id"] == job["id"]
    assert versions(api, "killed") == [1]


def test_a_database_crash_stops_no_prediction_and_loses_no_job(
    stack, api, gateway, recommendation, fraud
):
    def predict(url):
        reply = gateway.post(f"{url}/v1/models/fraud/predict", json={"rows": [ROW]})
        return reply.raise_for_status().json()["predictions"][0]["probability"]

    (expected,) = {predict(f"http://{each.address}:8000") for each in stack.all("serving")}
    living = [each for each in stack.containers if each.is_running()]
    with stack.holding_up("versions") as until_held:
        job = api.promote(recommendation["id"], "interrupted", **QUICKLY)
        until_held()  # the trainer is halfway through registering
        with pytest.raises(NotFound):
            api.get_model("interrupted")
        stack["postgres"].stop(signal.SIGQUIT)  # no checkpoint: the next start must recover
    try:
        assert {predict(stack.url) for _ in range(20)} == {expected}
        with pytest.raises(Unavailable, match="The database is unavailable"):
            api.list_models()
        assert httpx.get(f"{stack.url}/readyz", timeout=120).status_code == 503
    finally:
        stack.up("postgres")

    assert api.wait(job)["version"] == 1
    assert versions(api, "interrupted") == [1]
    eventually(lambda: all(each.is_ready() for each in living))
