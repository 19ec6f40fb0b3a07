"""The services in their containers, as a caller meets them."""

import json
import re
from functools import partial

import httpx
import psycopg2
import pytest
from flask import Flask

from rarefit.errors import Unavailable
from rarefit_services.web.service import NAMES, find_service
from tests.servers import eventually

ROW = {"amount": 900, "age": 30, "hour": 3, "channel": "web", "new_card": "yes"}


def logged(container, request_id):
    def lines():
        return [json.loads(it) for it in container.log.read_text().splitlines() if request_id in it]

    return eventually(lines)[0]


def test_a_table_goes_from_upload_to_prediction(gateway, recommendation, fraud):
    assert fraud["lineage"]["recommendation"] == recommendation["id"]
    harmless = ROW | {"amount": 5, "channel": "shop", "new_card": "no"}
    reply = gateway.post("/v1/models/fraud/predict", json={"rows": [ROW, harmless]}).json()
    assert reply["version"] == 1
    assert [each["prediction"] for each in reply["predictions"]] == ["yes", "no"]


@pytest.mark.parametrize("name", NAMES)
def test_every_route_reaches_its_service_and_needs_a_key(stack, name):
    app, service = Flask(name, static_folder=None), find_service(name)
    for blueprint in service.blueprints:
        app.register_blueprint(blueprint)
    with httpx.Client(base_url=stack.url, timeout=120) as stranger:
        for rule in app.url_map.iter_rules():
            path, method = (
                re.sub("<[^>]+>", "1", rule.rule),
                min(rule.methods - {"HEAD", "OPTIONS"}),
            )
            reply = stranger.request(method, path)
            assert logged(stack["gateway"], reply.headers["X-Request-ID"])["service"] == name, path
            is_open = service.guards_itself or path.startswith("/v2/health")
            assert reply.status_code < 500 if is_open else reply.status_code == 401, path


def test_each_service_shows_its_readiness_and_metrics(gateway):
    def counts_its_probe(name):
        assert gateway.get(f"/readyz/{name}").json() == {"status": "ready"}
        return 'route="/readyz"' in gateway.get(f"/metrics/{name}").text

    for name in NAMES:
        eventually(partial(counts_its_probe, name))  # the two may reach different replicas
        assert gateway.get(f"/metrics/{name}", headers={"Authorization": ""}).status_code == 401
    assert "/v1/meta-features" in gateway.get("/openapi.json").json()["paths"]
    assert gateway.get("/docs/").status_code == 200


def test_a_request_keeps_its_id_from_service_to_service(stack, gateway, recommendation):
    asked = {"dataset_id": recommendation["dataset"]["id"]}
    gateway.post("/v1/recommendations", json=asked, headers={"X-Request-ID": "traced-1"})
    assert logged(stack["gateway"], "traced-1")["status"] == 201
    assert logged(stack["recommender"], "traced-1")["caller"] == "admin"
    assert logged(stack["metafeatures"], "traced-1")["caller"] == "service"


def test_a_large_upload_passes_and_a_strangers_is_refused(stack, gateway, payments_csv):
    header, _, rows = payments_csv.read_bytes().partition(b"\n")
    upload = {
        "data": {"target": "fraud"},
        "files": {"file": ("a.csv", header + b"\n" + rows * 200)},
    }
    assert gateway.post("/v1/datasets", **upload).json()["rows"] == 80_000
    assert httpx.post(f"{stack.url}/v1/datasets", **upload, timeout=120).status_code == 401


def test_a_service_that_is_down_is_named_and_found_again(stack, api, gateway, recommendation):
    stack["metafeatures"].stop()
    try:
        with pytest.raises(Unavailable, match="The meta-feature service is unavailable"):
            api.recommend(recommendation["dataset"]["id"])
        refusal = gateway.post("/v1/meta-features")
        assert refusal.status_code == 503
        assert refusal.headers["Content-Type"] == "application/problem+json"
        assert refusal.json()["detail"] == "The metafeatures service is unavailable."
    finally:
        stack.up("metafeatures")
    eventually(lambda: gateway.get("/readyz/metafeatures").is_success)


def test_scaled_serving_shares_the_requests_and_outlives_a_replica(stack, gateway, fraud):
    def answered_by():
        reply = gateway.post("/v1/models/fraud/predict", json={"rows": [ROW]}).raise_for_status()
        return logged(stack["gateway"], reply.headers["X-Request-ID"])["upstream"].split()[-1]

    first, second = stack.all("serving")
    for replica in (first, second):
        eventually(lambda replica=replica: answered_by() == f"{replica.address}:8000")
    first.kill()
    eventually(lambda: not first.is_listening(8000))  # a request that it had taken would be lost
    try:
        assert {answered_by() for _ in range(10)} == {f"{second.address}:8000"}
    finally:
        stack.up("serving")


def test_prefect_needs_its_password_and_its_role_cannot_enter_our_database(stack, prefect):
    assert prefect.post("/deployments/filter").status_code == 200
    assert prefect.post("/deployments/filter", auth=None).status_code == 401
    with pytest.raises(psycopg2.OperationalError, match="permission denied"):
        stack.connect(role="prefect", database="rarefit")


def test_no_secret_is_logged(stack, fraud):
    for container in stack.containers:
        log = container.log.read_text()
        assert not [name for name, secret in stack.secrets.items() if secret in log], container.name
