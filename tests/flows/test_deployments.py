"""`rarefit flows` before it meets Prefect. tests/deployment runs the flows themselves."""

import os
import subprocess
import sys

import orjson
import pytest

from rarefit_flows.files import delivered, fetched, is_same_file
from rarefit_flows.settings import FlowSettings
from tests.servers import environment

# In one process, as Prefect is slow to import, and not in ours, as it takes over the logging.
TRY_EACH = """
import os, sys
from rarefit_services.cli.main import main

for name, value in (setting.split("=", 1) for setting in sys.argv[1:]):
    os.environ[name] = value
    try:
        main(["flows"])
    except SystemExit as ended:
        print(ended.code)
    del os.environ[name]
"""


def test_schedules_have_defaults_and_can_be_added_or_turned_off(monkeypatch):
    weekly = {"flow": "score-batch", "cron": "0 6 * * 1", "parameters": {"model": "fraud"}}
    monkeypatch.setenv("RAREFIT_SCHEDULES", orjson.dumps([weekly]).decode())
    monkeypatch.setenv("RAREFIT_MONITORING_CRON", "off")
    of = FlowSettings().schedules_of
    assert [each.cron for each in of("rebuild-knowledge-base")] == ["0 3 * * *"]
    assert [each.parameters for each in of("score-batch")] == [{"model": "fraud"}]
    assert of("check-models") == of("retrain-model") == []


def test_a_bad_setting_gets_one_message(home):
    expected = {
        "RAREFIT_REBUILD_CRON=nightly": "cannot be read: 'nightly'",
        "RAREFIT_SCHEDULES=[{": "RAREFIT_SCHEDULES: Invalid JSON",
        'RAREFIT_SCHEDULES=[{"flow": "score", "cron": "0 6 * * 1"}]': "names the flow 'score'",
        "RAREFIT_REBUILD_CRON=off": "set PREFECT_API_URL",
    }
    variables = {name: value for name, value in environment(home).items() if "PREFECT" not in name}
    done = subprocess.run(
        [sys.executable, "-c", TRY_EACH, *expected],
        env=variables | {"PREFECT_HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout.split() == ["2"] * len(expected)
    for line, message in zip(done.stderr.splitlines(), expected.values(), strict=True):
        assert message in line


def test_a_file_reaches_a_url_only_if_all_went_well():
    url = f"memory://{os.urandom(4).hex()}/scores.csv"
    with delivered(url) as path:
        path.write_text("whole")
    with pytest.raises(ZeroDivisionError), delivered(url) as path:
        path.write_text("half")
        raise ZeroDivisionError
    with fetched(url) as copy:
        assert (copy.name, copy.read_text()) == ("scores.csv", "whole")


def test_a_file_is_known_as_itself_however_it_is_written(tmp_path):
    (link := tmp_path / "link.csv").symlink_to(table := tmp_path / "week.csv")
    assert is_same_file(f"file://{table}", str(link))
    assert is_same_file("s3://bucket/week.csv", "s3://bucket/week.csv")
    assert not is_same_file(f"s3:/{table}", str(table))
