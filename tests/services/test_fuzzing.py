"""Requests generated from the OpenAPI description never get a 5xx."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from rarefit.errors import NotFound
from rarefit.tables.formats import openml
from tests.servers import ADMIN_KEY

KEY = {"Authorization": f"Bearer {ADMIN_KEY}"}
EXAMPLES = 8


def test_generated_requests_find_no_server_error(app, http, trained, system, monkeypatch):
    def offline(source, _limits):
        raise NotFound(f"There is no {source} here.")

    monkeypatch.setattr(openml, "fetch", offline)
    schema = schemathesis.openapi.from_wsgi("/openapi.json", app, headers=KEY)
    schema.validate()
    real = {
        "name": "fraud",
        "alias": "production",
        "version": "1",
        "dataset_id": trained.dataset_id,
        "recommendation_id": trained.recommendation_id,
        "job_id": system.jobs.page(None, 1, 0)["items"][0]["id"],
    }
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 30
    # Deletions come last, so that the others meet a real model and dataset.
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        fuzz(operation, real)


def fuzz(operation, real):
    modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

    @given(st.one_of(modes), st.booleans())
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(case, with_real_ids):
        for part in (case.path_parameters, case.body):
            if with_real_ids and isinstance(part, dict):
                part.update({name: real[name] for name in part.keys() & real.keys()})
        reply = case.call(headers=KEY)
        assert reply.status_code < 500, case.as_curl_command()

    check()
