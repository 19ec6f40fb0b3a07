import pytest

from rarefit.errors import JobFailed
from rarefit.usecases import rollouts
from rarefit.usecases.monitoring import monitor
from rarefit.usecases.outcomes import record_outcomes
from rarefit.usecases.retraining import check_model
from rarefit.usecases.running import run_claim
from tests.tables_made import payments
from tests.versions_made import fit, outcomes_of, register, send


@pytest.fixture(scope="module")
def quick():
    return fit(payments(1000, 100), budget=0.5)


@pytest.fixture
def live(system, quick, later):
    """Send a table to `fraud` an hour later, and then its labels."""
    register(system, "fraud", quick)

    def run(table):
        later(1)
        record_outcomes(system, "fraud", outcomes_of(send(system, "fraud", table), table["fraud"]))

    return run


def changed(rows, seed):
    """The fraud has moved to old cards, and to a channel that is new."""
    table = payments(rows, rows // 10, seed)
    return table.replace({"new_card": {"yes": "no", "no": "yes"}, "channel": {"web": "app"}})


def test_decay_leads_to_a_version_that_passes_the_gate_on_later_rows(system, live):
    rollouts.set_keeping(system, "fraud", True)
    live(changed(2000, 1))
    found = check_model(system, "fraud")
    assert found["status"] == "decay"
    assert check_model(system, "fraud")["job_id"] == found["job_id"]
    version = run_claim(system, system.jobs.claim_next())
    assert (version["aliases"], version["dataset"]["rows"]) == (["production"], 1400)
    assert (version["gate"]["figures"]["rows"], version["lineage"]["retrained_from"]) == (600, 1)
    live(changed(1000, 2))
    assert monitor(system, "fraud")["status"] == "ok"
    assert check_model(system, "fraud")["job_id"] is None


def test_a_retrained_version_that_fails_the_gate_is_not_tried_again_on_the_same_rows(system, live):
    rollouts.set_keeping(system, "fraud", True)
    live(changed(2100, 1))
    live(payments(900, 90, seed=2))  # the trouble has passed
    assert check_model(system, "fraud")["job_id"]
    assert run_claim(system, system.jobs.claim_next())["aliases"] == ["challenger"]
    live(payments(50, 5, seed=3))
    assert "Too few outcomes are new" in check_model(system, "fraud")["reason"]


def test_a_check_says_why_it_does_not_retrain(system, live, quick):
    def reason():
        found = check_model(system, "fraud")
        assert found["job_id"] is None
        return found["reason"]

    assert reason() == "There is no alarm."
    live(changed(1000, 1))
    assert "No rows are kept" in reason()
    rollouts.set_keeping(system, "fraud", True, retrain=False)
    assert "turned off" in reason()
    rollouts.set_keeping(system, "fraud", True)
    live(changed(300, 2))
    assert "Too few kept rows" in reason()
    register(system, "fraud", quick)
    rollouts.set_shadow(system, "fraud", 2)
    assert "under way" in reason()


def test_the_command_runs_the_retraining_itself(system, live, cli):
    cli("models", "keep", "fraud", "--rows")
    live(changed(2000, 1))
    assert "It passed the gate against version 1" in cli("models", "check", "fraud").out


def test_the_flow_waits_for_a_retraining_and_outlasts_a_model_that_fails(
    system, live, quick, monkeypatch
):
    """Its tasks run as plain functions here; the deployment's tests run it under Prefect."""
    from rarefit_flows import monitoring

    def check(name):
        return check_task("gone" if name == "broken" else name)

    check_task, tables = monitoring.check.fn, []
    monkeypatch.setattr(monitoring, "check", check)
    monkeypatch.setattr(monitoring, "purge_and_list", monitoring.purge_and_list.fn)
    monkeypatch.setattr(
        monitoring, "job_result", lambda _: run_claim(system, system.jobs.claim_next())
    )
    monkeypatch.setattr(monitoring, "create_table_artifact", lambda rows, key: tables.append(rows))
    register(system, "broken", quick)
    rollouts.set_keeping(system, "fraud", True)
    live(changed(2000, 1))
    with pytest.raises(JobFailed, match="broken"):
        monitoring.check_models.fn()
    assert tables[0][1]["result"].startswith("Version 2 is production. On 600 rows")
