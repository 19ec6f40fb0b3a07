import re
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.tables_made import payments
from tests.versions_made import outcomes_of, rows_of

ALERTS = Path(__file__).parents[2] / "infra" / "alerts.yml"


def test_prometheus_sees_what_monitoring_shows_and_all_that_the_alert_rules_ask_for(http):
    table = payments(seed=1).assign(channel='"fax"\n')
    reply = http.post("/v1/models/fraud/predict", json={"rows": rows_of(table)})
    told = {"outcomes": outcomes_of(reply.json["predictions"], table["fraud"])}
    assert http.post("/v1/models/fraud/outcomes", json=told).json["recorded"] == 400
    body = http.get("/v1/models/fraud/monitoring").json
    families = {f.name: f for f in text_string_to_metric_families(http.get("/metrics").text)}

    def value(name, **labels):
        [found] = [s for s in families[name].samples if labels.items() <= s.labels.items()]
        return found.value

    assert value("rarefit_model_alarms", model="fraud", kind="column") == 1
    assert value("rarefit_model_column_unseen_rate", column="channel") == 1
    recall = value("rarefit_model_rate", rate="recall", figure="value")
    assert recall == body["performance"]["recall"]["value"]
    asked_for = re.findall(r"rarefit_\w+[a-z]\b", ALERTS.read_text())
    assert {re.sub("_(total|bucket|count)$", "", name) for name in asked_for} <= families.keys()
